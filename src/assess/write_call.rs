//! Reads who made a call, and from where, out of a CloudTrail record.

use std::fmt;

use jiff::Timestamp;
use serde_json::Value;

use crate::model::inquiry::CloudTrailEvent;

const CLOUDFORMATION: &str = "cloudformation.amazonaws.com";

/// A call that succeeded, and that could change something.
#[derive(Clone, Debug)]
pub struct WriteCall {
    pub id: String,
    pub at: Timestamp,
    pub name: String,
    /// A person where the record names one, then the role they held.
    pub principal: String,
    pub address: Option<String>,
    pub channel: Channel,
    /// Its parameters. They can hold secrets, so they are compared and never shown.
    pub request: Value,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Channel {
    Console,
    Cli,
    CloudFormation,
    Service(String),
    /// The start of its user agent.
    Program(String),
}

impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Console => f.write_str("console"),
            Self::Cli => f.write_str("CLI"),
            Self::CloudFormation => f.write_str("CloudFormation"),
            Self::Service(service) => write!(f, "service {service}"),
            Self::Program(agent) if agent.is_empty() => f.write_str("API"),
            Self::Program(agent) => write!(f, "API ({agent})"),
        }
    }
}

impl WriteCall {
    /// How the call was made, and from which address.
    pub fn origin(&self) -> String {
        match &self.address {
            Some(address) => format!("{} at {address}", self.channel),
            None => self.channel.to_string(),
        }
    }

    /// `None` for a read and for a call that failed.
    pub fn read(event: &CloudTrailEvent) -> Option<Self> {
        let mut record: Value = serde_json::from_str(&event.record).unwrap_or_default();
        let is_read = match &record["readOnly"] {
            Value::Null => ["Describe", "Get", "List", "Head", "Lookup", "BatchGet"]
                .iter()
                .any(|verb| event.name.starts_with(verb)),
            stated => is_true(stated),
        };
        if is_read || !record["errorCode"].is_null() {
            return None;
        }
        let address = record["sourceIPAddress"].as_str().filter(|it| !is_service(it));
        Some(Self {
            id: event.id.clone(),
            at: event.at,
            name: without_version(&event.name).to_owned(),
            principal: principal(&record["userIdentity"])
                .or_else(|| event.user_name.clone())
                .unwrap_or_else(|| "an unknown principal".to_owned()),
            address: address.map(str::to_owned),
            channel: channel(&record),
            request: record.get_mut("requestParameters").map(Value::take).unwrap_or_default(),
        })
    }
}

fn principal(identity: &Value) -> Option<String> {
    let arn = identity["arn"].as_str().unwrap_or_default();
    let name = match (identity["type"].as_str(), arn.split_once(":assumed-role/")) {
        (Some("Root"), _) => "the root user".to_owned(),
        (_, Some((_, session))) => {
            let (role, session) = session.split_once('/')?;
            let person = identity["sessionContext"]["sourceIdentity"].as_str().unwrap_or(session);
            format!("{person} (role {role})")
        }
        (Some("IAMUser"), _) => format!("{} (IAM user)", identity["userName"].as_str()?),
        _ if !arn.is_empty() => arn.to_owned(),
        _ => identity["invokedBy"].as_str().or(identity["accountId"].as_str())?.to_owned(),
    };
    Some(name)
}

fn channel(record: &Value) -> Channel {
    let agent = record["userAgent"].as_str().unwrap_or_default().trim_start_matches('[');
    let invoker = record["userIdentity"]["invokedBy"].as_str();
    let service = invoker.or(record["sourceIPAddress"].as_str()).filter(|it| is_service(it));
    let in_browser =
        ["Mozilla/", "console.", "signin.", "S3Console"].iter().any(|it| agent.starts_with(it));
    match service {
        Some(CLOUDFORMATION) => Channel::CloudFormation,
        Some(service) if !service.starts_with("signin.") => Channel::Service(service.to_owned()),
        // CloudShell uses the console's credentials, but the user ran the CLI.
        _ if agent.starts_with("aws-cli/") => Channel::Cli,
        _ if in_browser || is_true(&record["sessionCredentialFromConsole"]) => Channel::Console,
        _ if agent.contains("Terraform") => Channel::Program("Terraform".to_owned()),
        _ => Channel::Program(agent.split(['/', ' ']).next().unwrap_or_default().to_owned()),
    }
}

fn is_service(address: &str) -> bool {
    address.contains(".amazonaws.com")
}

fn is_true(value: &Value) -> bool {
    *value == true || *value == "true"
}

/// Lambda and CloudFront end their calls' names in a date: `UpdateFunctionCode20150331v2`.
fn without_version(name: &str) -> &str {
    name.split_once("20").map_or(name, |(name, _)| name)
}

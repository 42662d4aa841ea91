//! Reads who made a call, and from where, out of a CloudTrail record.

use serde_json::Value;

use crate::model::inquiry::CloudTrailEvent;
use crate::model::{Channel, Principal, WriteCall};

const CLOUDFORMATION: &str = "cloudformation.amazonaws.com";
const AWS_ITSELF: &str = "AWS Internal";

/// `None` for a read and for a call that failed.
pub fn read_call(event: &CloudTrailEvent) -> Option<WriteCall> {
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
    let source = record["eventSource"].as_str().unwrap_or(&event.source);
    let unknown = || named(event.user_name.as_deref().unwrap_or("an unknown principal"));
    Some(WriteCall {
        id: event.id.clone(),
        at: event.at,
        service: source.split(".amazonaws.com").next().unwrap_or(source).to_owned(),
        name: without_version(&event.name).to_owned(),
        principal: principal(&record["userIdentity"]).unwrap_or_else(unknown),
        address: address.map(str::to_owned),
        channel: channel(&record),
        request: record.get_mut("requestParameters").map(Value::take).unwrap_or_default(),
    })
}

fn named(name: &str) -> Principal {
    Principal { name: name.to_owned(), ..Principal::default() }
}

fn principal(identity: &Value) -> Option<Principal> {
    let arn = identity["arn"].as_str().unwrap_or_default();
    Some(match (identity["type"].as_str(), arn.split_once(":assumed-role/")) {
        (Some("Root"), _) => named("the root user"),
        (_, Some((_, session))) => {
            let (role, session) = session.split_once('/')?;
            let person = identity["sessionContext"]["sourceIdentity"].as_str().unwrap_or(session);
            Principal { role: Some(role.to_owned()), ..named(person) }
        }
        (Some("IAMUser"), _) => {
            Principal { is_iam_user: true, ..named(identity["userName"].as_str()?) }
        }
        _ if !arn.is_empty() => named(arn),
        _ => named(identity["invokedBy"].as_str().or(identity["accountId"].as_str())?),
    })
}

fn channel(record: &Value) -> Channel {
    let agent = record["userAgent"].as_str().unwrap_or_default().trim_start_matches('[');
    let invoker = record["userIdentity"]["invokedBy"].as_str();
    let service = invoker.or(record["sourceIPAddress"].as_str()).filter(|it| is_service(it));
    let in_browser =
        ["Mozilla/", "console.", "signin.", "S3Console"].iter().any(|it| agent.starts_with(it));
    match service {
        Some(CLOUDFORMATION) => Channel::CloudFormation,
        _ if invoker == Some(AWS_ITSELF) && record["userIdentity"]["type"].is_null() => {
            Channel::Service(AWS_ITSELF.to_owned())
        }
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

//! A call that CloudTrail logged, and the call that is held responsible for a finding.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A call that succeeded, and that could change something.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WriteCall {
    pub id: String,
    pub at: Timestamp,
    /// Such as `ec2`.
    pub service: String,
    pub name: String,
    pub principal: Principal,
    pub address: Option<String>,
    pub channel: Channel,
    /// Its parameters. They can hold secrets, so they are compared and never shown.
    pub request: Value,
}

impl WriteCall {
    pub fn is_by_service(&self) -> bool {
        matches!(self.channel, Channel::Service(_))
    }

    /// CloudTrail omits parameters of more than 100 kB.
    pub fn is_request_omitted(&self) -> bool {
        self.request["omitted"] == true
    }

    /// Whether its parameters do not show what it set. Cloud Control's patch is one string.
    pub fn hides_settings(&self) -> bool {
        self.request.get("patchDocument").is_some() || self.is_request_omitted()
    }

    /// How the call was made, and from which address.
    pub fn origin(&self) -> String {
        match &self.address {
            Some(address) => format!("{} at {address}", self.channel),
            None => self.channel.to_string(),
        }
    }
}

/// The calls that are known to name one resource.
#[derive(Clone, Debug, Default)]
pub struct ResourceCalls {
    /// Oldest first.
    pub calls: Vec<Arc<WriteCall>>,
    /// Those that are known to act on it, and not only to mention it. Oldest first.
    pub writes: Vec<Arc<WriteCall>>,
}

/// By logical id.
pub type StackCalls = HashMap<String, ResourceCalls>;

impl ResourceCalls {
    const KEPT: usize = 32;

    pub fn add(&mut self, call: Arc<WriteCall>, acts_on_it: bool) {
        if acts_on_it {
            Self::insert(&mut self.writes, call.clone());
        }
        Self::insert(&mut self.calls, call);
    }

    fn insert(calls: &mut Vec<Arc<WriteCall>>, call: Arc<WriteCall>) {
        if calls.iter().all(|known| known.id != call.id) {
            calls.insert(calls.partition_point(|known| known.at < call.at), call);
        }
        // What repeats goes first, so that scaling does not push out a person's call.
        if calls.len() > Self::KEPT {
            let is_repeated = |at: &usize| {
                let (call, later) = (&calls[*at], &calls[at + 1..]);
                later
                    .iter()
                    .any(|other| other.name == call.name && other.principal == call.principal)
            };
            let oldest = (0..Self::KEPT).find(is_repeated).unwrap_or(0);
            calls.remove(oldest);
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Principal {
    /// A person where the record names one. Else a session, a service or an account.
    pub name: String,
    pub role: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_iam_user: bool,
}

impl Principal {
    /// `text` is its name, its role, `role/name`, the ARN of either, or all of it as it is shown.
    pub fn is_named(&self, text: &str) -> bool {
        let text = text.trim();

        let last = text.rsplit('/').next().unwrap_or(text);
        let role = if text.contains(":role/") { last } else { text };
        self.name.eq_ignore_ascii_case(last)
            || self.to_string().eq_ignore_ascii_case(text)
            || self.role.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(role))
    }
}

impl fmt::Display for Principal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.role {
            Some(role) => write!(f, "{} (role {role})", self.name),
            None if self.is_iam_user => write!(f, "{} (IAM user)", self.name),
            None => f.write_str(&self.name),
        }
    }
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

/// How well a call matches a finding. Ordered weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MatchStrength {
    /// It names the resource, and was made while the finding can have begun.
    Candidate,
    /// It changes the property that drifted.
    Touches,
    /// It contains the values that drifted, or deletes the resource.
    Explains,
}

/// The call that most likely caused a finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Author {
    pub principal: Principal,
    pub event_name: String,
    pub time: Timestamp,
    /// See [`WriteCall::origin`].
    pub origin: String,
    pub strength: MatchStrength,
}

impl Author {
    /// `time` is the call's time in words.
    pub fn describe(&self, time: impl fmt::Display) -> String {
        let Self { principal, event_name, origin, .. } = self;
        let doubt = match self.strength {
            MatchStrength::Explains => "",
            MatchStrength::Touches => "Possibly: ",
            MatchStrength::Candidate => "Candidate, which does not show the change: ",
        };
        format!("{doubt}{principal} called {event_name} {time}, {origin}")
    }
}

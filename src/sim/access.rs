//! Who is calling, and what they may do.

use std::collections::HashMap;

use serde_json::Value;

use super::HOME_ACCOUNT;
use super::wire::{ApiError, ApiRequest};

const ISSUED: &str = "ASIASIM";
/// The parameters that name what a call acts on.
const TARGETS: &[&str] = &[
    "StackName",
    "StackSetName",
    "RoleName",
    "UserName",
    "GroupName",
    "Bucket",
    "QueueUrl",
    "TopicArn",
    "FunctionName",
    "HostedZoneId",
    "Filter.1.Value.1",
];

/// An access key with which the caller is in `account`. Any secret key is accepted with it.
pub fn access_key(account: &str) -> String {
    format!("{ISSUED}{account}")
}

pub(super) fn account_of(key: &str) -> &str {
    key.strip_prefix(ISSUED).and_then(|rest| rest.get(..12)).unwrap_or(HOME_ACCOUNT)
}

/// A permission that the caller lacks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Denial {
    action: String,
    account: Option<String>,
    region: Option<String>,
    target: Option<String>,
}

impl Denial {
    /// `action` has no service prefix and may hold `*`.
    pub fn of(action: &str) -> Self {
        Self { action: action.into(), ..Self::default() }
    }

    /// Only for callers in this account or, for `AssumeRole`, on its roles.
    pub fn in_account(mut self, account: &str) -> Self {
        self.account = Some(account.into());
        self
    }

    pub fn in_region(mut self, region: &str) -> Self {
        self.region = Some(region.into());
        self
    }

    /// Only on the stack, StackSet or resource with this name or id.
    pub fn on(mut self, name: &str) -> Self {
        self.target = Some(name.into());
        self
    }

    fn covers(&self, request: &ApiRequest) -> bool {
        let params = &request.params;
        let account = (params.get("RoleArn").and_then(|arn| arn.split(':').nth(4)))
            .unwrap_or(&request.scope.account);
        let target = TARGETS.iter().find_map(|name| params.get(name)).unwrap_or_default();
        matches(&self.action, &request.action)
            && self.account.as_ref().is_none_or(|only| only == account)
            && self.region.as_ref().is_none_or(|only| *only == request.scope.region)
            && (self.target.as_ref())
                .is_none_or(|only| target.split(['/', ':']).any(|part| part == only))
    }
}

impl From<&str> for Denial {
    fn from(action: &str) -> Self {
        Self::of(action)
    }
}

/// What `AssumeRole` granted.
#[derive(Debug)]
pub(super) struct RoleSession {
    pub role: String,
    pub name: String,
    pub policy: Option<Value>,
}

#[derive(Debug, Default)]
pub(super) struct AccessControl {
    pub denials: Vec<Denial>,
    pub all_expired: bool,
    pub expired_keys: Vec<String>,
    pub invalid_keys: Vec<String>,
    sessions: HashMap<String, RoleSession>,
}

impl AccessControl {
    /// Returns the access key of the new session.
    pub fn open_session(&mut self, account: &str, session: RoleSession) -> String {
        let key = format!("{}{:X}", access_key(account), self.sessions.len());
        self.sessions.insert(key.clone(), session);
        key
    }

    pub fn caller_arn(&self, request: &ApiRequest) -> String {
        let (role, name) = (self.sessions.get(&request.access_key))
            .map_or(("OnCall", "oncall"), |session| (&session.role, &session.name));
        request.scope.global_arn("sts", &format!("assumed-role/{role}/{name}"))
    }

    pub fn authenticate(&self, request: &ApiRequest) -> Result<(), ApiError> {
        if self.invalid_keys.contains(&request.access_key) {
            Err(ApiError::invalid_token(request.protocol))
        } else if self.all_expired || self.expired_keys.contains(&request.access_key) {
            Err(ApiError::expired_token(request.protocol))
        } else {
            Ok(())
        }
    }

    pub fn authorize(&self, request: &ApiRequest) -> Result<(), ApiError> {
        if request.action == "GetCallerIdentity" {
            return Ok(());
        }
        let policy = self.sessions.get(&request.access_key).and_then(|s| s.policy.as_ref());
        if self.denials.iter().any(|denial| denial.covers(request)) {
            Err(self.refuse(request, "identity-based"))
        } else if policy.is_some_and(|policy| !allows(policy, &request.iam_action())) {
            Err(self.refuse(request, "session"))
        } else {
            Ok(())
        }
    }

    /// For a call that a handler makes for the caller. Like a detection's, only a denial stops it.
    pub fn authorize_handler(&self, call: &ApiRequest) -> Result<(), ApiError> {
        match self.denials.iter().any(|denial| denial.covers(call)) {
            true => Err(self.refuse(call, "identity-based")),
            false => Ok(()),
        }
    }

    pub fn refuse(&self, request: &ApiRequest, policy_kind: &str) -> ApiError {
        let action = request.iam_action();
        let resource = (["RoleArn", "TopicArn", "StackName", "StackSetName"].iter())
            .find_map(|name| request.params.get(name))
            .map(|resource| format!(" on resource: {resource}"))
            .unwrap_or_default();
        let message = format!(
            "User: {} is not authorized to perform: {action}{resource} because no {policy_kind} \
             policy allows the {action} action",
            self.caller_arn(request)
        );
        ApiError::denied(request, message)
    }
}

/// Judges by action alone: resources and conditions are taken to match.
fn allows(policy: &Value, action: &str) -> bool {
    let names = |patterns: &Value| {
        one_or_many(patterns).iter().filter_map(Value::as_str).any(|p| matches(p, action))
    };
    let says = |effect: &str| {
        one_or_many(&policy["Statement"]).iter().any(|statement| {
            statement["Effect"] == effect
                && (statement.get("NotAction"))
                    .map_or_else(|| names(&statement["Action"]), |except| !names(except))
        })
    };
    says("Allow") && !says("Deny")
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// Whether `text` fits `pattern`, in which `*` stands for anything. Case does not matter.
pub(super) fn matches(pattern: &str, text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let pattern = pattern.to_ascii_lowercase();
    let mut pieces = pattern.split('*');
    let Some(mut rest) = pieces.next().and_then(|first| text.strip_prefix(first)) else {
        return false;
    };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    for piece in pieces {
        let Some((_, after)) = rest.split_once(piece) else { return false };
        rest = after;
    }
    rest.ends_with(last)
}

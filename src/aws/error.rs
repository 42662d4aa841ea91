//! Turns the SDK's errors into a cause and a message that says what to do.

use std::error::Error;
use std::time::Duration;

use aws_sdk_cloudformation::error::{ProvideErrorMetadata, SdkError};
use itertools::Itertools;

use super::ApiAction;
use super::action::Service;
use super::http::{BodyError, MAX_REPLY_MIB};
use super::outage::GIVE_UP_AFTER;
use crate::model::{Cause, Failure, Scope};

const THROTTLE_CODES: &[&str] =
    &["Throttl", "TooManyRequests", "RequestLimitExceeded", "SlowDown", "PriorRequestNotComplete"];
const CHECK: &str = "Check the network, the region's name, and any endpoint or proxy.";
const CHECK_ENDPOINT: &str = "Check that the endpoint, or any proxy, serves this API.";

/// What the SDK's error types have in common.
pub trait ServiceError: ProvideErrorMetadata + Error + Send + Sync + 'static {}

impl<E: ProvideErrorMetadata + Error + Send + Sync + 'static> ServiceError for E {}

/// What went wrong with one attempt at a call.
#[derive(Debug)]
pub(super) enum CallError {
    /// It was not sent: credentials could not be fetched, or the action is not allowed.
    NotSent(Failure),
    /// It was not sent, because the endpoint has stopped answering.
    EndpointDown,
    InvalidRequest(String),
    Unreachable(String),
    TimedOut(Duration),
    Body(BodyError),
    /// The reply is not in AWS's format.
    NotAws {
        status: u16,
    },
    Refused {
        status: u16,
        code: String,
        message: String,
    },
}

impl<E: ServiceError> From<SdkError<E>> for CallError {
    fn from(error: SdkError<E>) -> Self {
        if let Some(failure) = find_cause(&error) {
            return Self::NotSent(failure);
        }
        if let Some(body_error) = find_cause(&error) {
            return Self::Body(body_error);
        }
        match (error.raw_response().map(|it| it.status().as_u16()), error.code()) {
            (Some(status), Some(code)) => {
                let message = error.message().unwrap_or_default().to_owned();
                Self::Refused { status, code: code.to_owned(), message }
            }
            (Some(status), None) => Self::NotAws { status },
            (None, _) if matches!(error, SdkError::ConstructionFailure(_)) => {
                Self::InvalidRequest(root_cause(&error))
            }
            (None, _) => Self::Unreachable(root_cause(&error)),
        }
    }
}

impl CallError {
    /// For the log of calls.
    pub fn code(&self) -> &str {
        match self {
            Self::NotSent(_) | Self::EndpointDown | Self::InvalidRequest(_) => "NotSent",
            Self::Unreachable(_) => "Unreachable",
            Self::TimedOut(_) => "TimedOut",
            Self::Body(_) | Self::NotAws { .. } => "BadReply",
            Self::Refused { code, .. } => code,
        }
    }

    /// Whether the credentials are expired or missing, so that fetching them again may help.
    pub fn needs_renewal(&self) -> bool {
        match self {
            Self::NotSent(failure) => failure.cause == Cause::Credentials,
            other => is_expiry(other.code()),
        }
    }

    pub fn explain(&self, action: ApiAction, scope: &Scope) -> Failure {
        let (name, region) = (action.name(), &scope.region);
        let network = |what: String| (Cause::Transient, format!("{what}. {CHECK}"));
        let (cause, message) = match self {
            Self::NotSent(failure) => return failure.clone(),
            Self::EndpointDown => network(format!(
                "AWS has not answered in {region} for {} seconds",
                GIVE_UP_AFTER.as_secs()
            )),
            Self::InvalidRequest(why) => {
                (Cause::Other, format!("{name} could not be sent: {why}."))
            }
            Self::Unreachable(why) => {
                network(format!("AWS could not be reached in {region}: {why}"))
            }
            Self::TimedOut(limit) => {
                network(format!("{name} got no answer in {} seconds", limit.as_secs()))
            }
            Self::Body(BodyError::Truncated) => {
                network(format!("The reply to {name} was cut short"))
            }
            Self::Body(BodyError::Incomplete) => {
                network(format!("The reply to {name} lacks a part that it must have"))
            }
            Self::Body(BodyError::TooLarge) => {
                let what = format!("The reply to {name} is over the limit of {MAX_REPLY_MIB} MiB");
                (Cause::Other, format!("{what}. {CHECK_ENDPOINT}"))
            }
            Self::Body(BodyError::Foreign) => explain_foreign_reply(action, 200),
            Self::NotAws { status } => explain_foreign_reply(action, *status),
            Self::Refused { status, code, message } => {
                explain_service_error(action, scope, *status, code, message)
            }
        };
        Failure::new(cause, message)
    }
}

/// A complete reply in another protocol is not retried. A gateway's own error is.
fn explain_foreign_reply(action: ApiAction, status: u16) -> (Cause, String) {
    let (cause, remedy) = match status {
        429 => (Cause::Throttled, "Try again later, or with a lower --rate."),
        408 | 500.. => (Cause::Transient, CHECK),
        // The change set may have been created. Only a transient failure makes the caller delete
        // it.
        200..300 if matches!(action, ApiAction::CreateChangeSet) => {
            (Cause::Transient, CHECK_ENDPOINT)
        }
        _ => (Cause::Other, CHECK_ENDPOINT),
    };
    let name = action.name();
    (cause, format!("The reply to {name} (HTTP {status}) is not in AWS's format. {remedy}"))
}

/// EC2 has a code of its own for it.
fn is_expiry(code: &str) -> bool {
    code.starts_with("ExpiredToken") || ["TokenRefreshRequired", "RequestExpired"].contains(&code)
}

fn explain_service_error(
    action: ApiAction,
    scope: &Scope,
    status: u16,
    code: &str,
    message: &str,
) -> (Cause, String) {
    let is = |parts: &[&str]| parts.iter().any(|part| code.contains(part));
    let (name, region) = (action.name(), &scope.region);
    if is_expiry(code) {
        (Cause::Credentials, "The AWS credentials have expired.".to_owned())
    } else if is(&["InvalidClientTokenId", "UnrecognizedClient"]) {
        let what = format!("AWS does not accept these credentials in {region}");
        let why = "they are wrong, or the region is not enabled";
        (Cause::Credentials, format!("{what}: {why}."))
    } else if is(&["Signature", "RequestTimeTooSkewed"]) {
        // AWS's message is left out: it can quote the request, including the session token.
        let remedy = "Check the secret key and this machine's clock.";
        (Cause::Credentials, format!("AWS does not accept the request's signature. {remedy}"))
    } else if status == 429 || is(THROTTLE_CODES) {
        let remedy = "Try again later, or with a lower --rate.";
        (Cause::Throttled, format!("AWS kept throttling {name} in {region}. {remedy}"))
    } else if action.service() == Service::CloudControl
        && let Some(explained) = explain_handler_error(action, scope, code, message)
    {
        explained
    } else if is(&["AccessDenied", "Unauthorized", "AuthorizationError"]) {
        (Cause::Denied, explain_denial(action, scope, message))
    } else if is(&["InvalidAction", "UnknownOperation", "NotImplemented"]) {
        // For a re-check, `Unsupported` would mean that the resource's type is not supported.
        let is_recheck = matches!(action, ApiAction::DetectStackResourceDrift);
        let cause = if is_recheck { Cause::Other } else { Cause::Unsupported };
        (cause, format!("The endpoint does not support {name}."))
    } else if is(&["PermanentRedirect"]) {
        (
            Cause::Other,
            format!(
                "The bucket is not in {region}. It may have been deleted, and its name used again elsewhere."
            ),
        )
    } else if status >= 500 {
        (Cause::Transient, format!("AWS kept failing {name} with {code}. Try again later."))
    } else {
        explain_client_error(name, code, &clause(message))
    }
}

/// One call of Cloud Control makes many of the type's own service, whose errors it passes on.
fn explain_handler_error(
    action: ApiAction,
    scope: &Scope,
    code: &str,
    message: &str,
) -> Option<(Cause, String)> {
    let is = |parts: &[&str]| parts.iter().any(|part| code.contains(part));
    let lower = message.to_lowercase();
    let says = |words: &[&str]| words.iter().any(|word| lower.contains(word));
    let named = denied_action(message);
    let is_own_denial = named
        .map_or(is(&["AccessDenied"]) && !says(&["service:", "handler"]), |named| {
            named == action.iam_name()
        });
    let cannot_read =
        |cause| (cause, format!("Cloud Control could not read it ({code}): {}.", clause(message)));
    Some(match () {
        _ if is_own_denial => (Cause::Denied, explain_denial(action, scope, message)),
        _ if named.is_some() => (Cause::DeniedInHandler, explain_denial(action, scope, message)),
        _ if says(&["rate exceeded", "throttl", "too many requests"]) => {
            cannot_read(Cause::Throttled)
        }
        _ if is(&["AccessDenied"]) || says(&["denied", "not authorized", "forbidden"]) => {
            cannot_read(Cause::DeniedInHandler)
        }
        _ if is(&[
            "UnsupportedAction",
            "TypeNotFound",
            "InvalidRequest",
            "Validation",
            "PrivateType",
        ]) =>
        {
            cannot_read(Cause::Unsupported)
        }
        _ if is(&["ResourceNotFound"]) => {
            (Cause::NotFound, "Cloud Control does not find it.".to_owned())
        }
        _ if is(&["InternalFailure", "InternalError", "NetworkFailure"]) => {
            cannot_read(Cause::Transient)
        }
        _ if is(&["GeneralService", "Handler"]) => cannot_read(Cause::Other),
        _ => return None,
    })
}

/// The missing permission, which may not be the call's own.
fn denied_action(message: &str) -> Option<&str> {
    let (_, rest) = message.split_once("to perform: ")?;
    Some(rest.split(' ').next()?.trim_end_matches('.'))
}

fn explain_denial(action: ApiAction, scope: &Scope, message: &str) -> String {
    let permission = denied_action(message).map_or_else(|| action.iam_name(), str::to_owned);
    let remedy = if message.contains("service control policy") {
        "A service control policy forbids it: ask whoever manages the organization."
    } else if message.contains("explicit deny") {
        "A policy has an explicit Deny for it. Remove that, or use another --profile."
    } else {
        "Allow it in the caller's IAM policy, or use another --profile."
    };
    format!("{permission} is denied in {scope}. {remedy}")
}

/// The stack calls have no typed errors, so most are recognised by their message.
fn explain_client_error(action: &str, code: &str, message: &str) -> (Cause, String) {
    let is = |parts: &[&str]| parts.iter().any(|part| code.contains(part));
    let state = message.split_once("while it is in [").and_then(|(_, rest)| rest.split_once(']'));
    if let Some((state, _)) = state {
        let remedy = match state.ends_with("_IN_PROGRESS") {
            true => "Check again when the deployment ends.",
            false => "Get the stack to a status such as UPDATE_COMPLETE first.",
        };
        (Cause::WrongState, format!("AWS cannot check a stack that is {state}. {remedy}"))
    } else if message.contains("already in progress")
        || is(&["InProgress", "AlreadyExists", "InvalidChangeSetStatus"])
    {
        (Cause::Busy, format!("{message}. Try again when that has ended."))
    } else if message.contains("not a delegated administrator") {
        let why = "or may not call organizations:ListDelegatedAdministrators";
        (Cause::Denied, format!("This account is not a delegated administrator, {why}."))
    } else if is(&["OrganizationsNotInUse"]) {
        (Cause::Unsupported, "This account is not in an organization.".to_owned())
    } else if message.contains("is not supported") {
        (Cause::Unsupported, format!("{message}."))
    } else if message.contains("does not exist") || is(&["NotFound"]) {
        (Cause::NotFound, format!("{message}. Check the name, the account and the region."))
    } else {
        (Cause::Other, format!("AWS refused {action} ({code}): {message}."))
    }
}

/// The failure for a reply that lacks its main field.
pub(super) fn empty_reply(action: ApiAction) -> Failure {
    let message = format!("AWS's reply to {} was empty. Try again.", action.name());
    Failure::new(Cause::Transient, message)
}

/// The error and its sources, outermost first.
pub(super) fn causes<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |error| (*error).source())
}

pub(super) fn find_cause<T: Error + Clone + 'static>(error: &(dyn Error + 'static)) -> Option<T> {
    causes(error).find_map(|cause| cause.downcast_ref()).cloned()
}

pub(super) fn root_cause(error: &(dyn Error + 'static)) -> String {
    clause(&causes(error).last().unwrap_or(error).to_string())
}

/// Shortens foreign text to one line that fits inside a sentence.
pub(super) fn clause(text: &str) -> String {
    const LONGEST: usize = 400;
    text.split_whitespace().join(" ").trim_end_matches('.').chars().take(LONGEST).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_in_another_protocol_is_neither_retried_nor_blamed_on_the_network() {
        for status in [200, 400, 404] {
            let (cause, message) = explain_foreign_reply(ApiAction::ListRegions, status);
            assert!(cause == Cause::Other && !message.contains("network"), "{message}");
        }
        assert_eq!(explain_foreign_reply(ApiAction::ListRegions, 502).0, Cause::Transient);
    }
}

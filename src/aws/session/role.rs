//! Assuming a role, for a profile or in a member account.

use std::time::SystemTime;

use aws_config::SdkConfig;
use aws_credential_types::Credentials;

use super::cache::Fetched;
use super::in_region;
use super::sts::StsSender;
use crate::aws::error::{CallError, clause};
use crate::aws::runtime::CallInfo;
use crate::aws::{ApiAction, PriorityLevel, WorkPriority};
use crate::model::{Cause, Failure, Partition, Scope};

/// The session policy for member accounts. It denies only deploying and deleting stacks. An allow
/// list would lose coverage, because a detection reads every service.
const MEMBER_POLICY: &str = concat!(
    r#"{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"*","Resource":"*"},"#,
    r#"{"Effect":"Deny","Resource":"*","Action":["cloudformation:CreateStack*","#,
    r#""cloudformation:Update*","cloudformation:DeleteStack*","cloudformation:Execute*"]}]}"#,
);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct RoleRequest {
    pub arn: String,
    pub session_name: Option<String>,
    pub external_id: Option<String>,
    pub mfa_serial: Option<String>,
    pub seconds: Option<i32>,
    /// It is in a member account, and its session is limited by [`MEMBER_POLICY`].
    pub is_member: bool,
}

impl RoleRequest {
    pub fn in_member(scope: &Scope, name: &str) -> Self {
        let arn = format!("arn:{}:iam::{}:role/{name}", scope.partition(), scope.account);
        Self { arn, is_member: true, ..Self::default() }
    }

    pub async fn assume(&self, sts: &StsSender, with: &SdkConfig, code: Option<String>) -> Fetched {
        let region = with.region().map_or(Partition::of_arn(&self.arn).iam_region, AsRef::as_ref);
        let (scope, config) = (Scope::new("", region), in_region(with, region));
        // There may be thousands of member roles, but every call waits for a profile's own role.
        let level = if self.is_member { PriorityLevel::Normal } else { PriorityLevel::Interactive };
        let (action, priority) = (ApiAction::AssumeRole, &WorkPriority::new(level));
        let info = CallInfo { action, scope: &scope, subject: Some(&self.arn), priority };
        let reply = sts.send(&config, info, |sts| {
            sts.assume_role()
                .role_arn(&self.arn)
                .role_session_name(self.session_name.as_deref().unwrap_or("cfndrift"))
                .set_external_id(self.external_id.clone())
                .set_serial_number(self.mfa_serial.clone())
                .set_token_code(code.clone())
                .set_duration_seconds(self.seconds)
                .set_policy(self.is_member.then(|| MEMBER_POLICY.to_owned()))
                .send()
        });
        let reply = reply.await.map_err(|error| self.explain(error, &scope))?;
        let keys = reply.credentials.filter(|keys| !keys.access_key_id.is_empty());
        let keys = keys.ok_or_else(|| self.failure(Cause::Transient, "STS sent no keys."))?;
        let expiry = SystemTime::try_from(keys.expiration).ok();
        let token = Some(keys.session_token);
        Ok(Credentials::new(
            keys.access_key_id,
            keys.secret_access_key,
            token,
            expiry,
            "AssumeRole",
        ))
    }

    fn explain(&self, error: CallError, scope: &Scope) -> Failure {
        let failure = error.explain(ApiAction::AssumeRole, scope);
        match (error, failure.cause) {
            (CallError::NotSent(_), _) => failure,
            (_, Cause::Credentials) => {
                let remedy = "Renew the credentials that assume it.";
                self.failure(Cause::Credentials, &format!("{failure} {remedy}"))
            }
            (CallError::Refused { status: 400..500, message, .. }, cause)
                if cause != Cause::Throttled =>
            {
                let cause = if self.is_member { Cause::NoMemberAccess } else { Cause::Credentials };
                let remedy = match self.mfa_serial {
                    Some(_) => "Check the MFA code and the role's trust policy.",
                    None => "Check the role's name and its trust policy.",
                };
                self.failure(cause, &format!("{}. {remedy}", clause(&message)))
            }
            _ => self.failure(Cause::Transient, &failure.message),
        }
    }

    fn failure(&self, cause: Cause, why: &str) -> Failure {
        Failure::new(cause, format!("Cannot assume {}: {why}", self.arn))
    }
}

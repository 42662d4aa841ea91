//! Assuming a role, for a profile or in a member account.

use std::error::Error;
use std::time::{Duration, SystemTime};

use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{Region, SdkConfig};
use aws_credential_types::Credentials;
use aws_sdk_sts::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_sts::operation::assume_role::AssumeRoleError;

use super::cache::Fetched;
use crate::model::{Cause, Failure, Partition, Scope};

/// Detection reads every service, and AWS's ReadOnlyAccess misses some, so a list of what is
/// allowed would lose coverage. This one takes away only what would deploy or delete a stack.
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
    pub policy: Option<&'static str>,
}

impl RoleRequest {
    pub fn in_member(scope: &Scope, name: &str) -> Self {
        let arn = format!("arn:{}:iam::{}:role/{name}", scope.partition(), scope.account);
        Self { arn, policy: Some(MEMBER_POLICY), ..Self::default() }
    }

    /// `refused` is the cause to give if STS says no to this role, as opposed to these keys.
    pub async fn assume(&self, with: &SdkConfig, code: Option<String>, refused: Cause) -> Fetched {
        let region = with.region().cloned().unwrap_or_else(|| self.default_region());
        let reply = sts(&with.to_builder().region(region).build())
            .assume_role()
            .role_arn(&self.arn)
            .role_session_name(self.session_name.as_deref().unwrap_or("cfndrift"))
            .set_external_id(self.external_id.clone())
            .set_serial_number(self.mfa_serial.clone())
            .set_token_code(code)
            .set_duration_seconds(self.seconds)
            .set_policy(self.policy.map(str::to_owned))
            .send()
            .await
            .map_err(|error| self.explain(&error, refused))?;
        let keys = reply.credentials.filter(|keys| !keys.access_key_id.is_empty());
        let keys = keys.ok_or_else(|| self.failure(Cause::Transient, "STS sent no keys", ""))?;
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

    fn default_region(&self) -> Region {
        Region::from_static(Partition::of_arn(&self.arn).iam_region)
    }

    fn explain(&self, error: &SdkError<AssumeRoleError>, refused: Cause) -> Failure {
        if let Some(failure) = super::failure_in(error) {
            return failure;
        }
        let why = reason(error);
        let lasting = error.raw_response().is_some_and(|it| it.status().is_client_error());
        match error.code() {
            Some("ExpiredToken" | "InvalidClientTokenId" | "SignatureDoesNotMatch") => {
                self.failure(Cause::Credentials, &why, "Renew the credentials that assume it.")
            }
            Some(code) if lasting && !code.contains("Throttl") => {
                let remedy = match self.mfa_serial {
                    Some(_) => "Check the MFA code and the role's trust policy.",
                    None => "Check the role's name and its trust policy.",
                };
                self.failure(refused, &why, remedy)
            }
            _ => self.failure(Cause::Transient, &why, "Check the network and try again."),
        }
    }

    fn failure(&self, cause: Cause, why: &str, remedy: &str) -> Failure {
        Failure::new(cause, format!("Cannot assume {}: {why}. {remedy}", self.arn).trim_end())
    }
}

pub(super) fn sts(config: &SdkConfig) -> aws_sdk_sts::Client {
    let timeouts = TimeoutConfig::builder().operation_attempt_timeout(Duration::from_secs(10));
    let config = aws_sdk_sts::config::Builder::from(config)
        .retry_config(RetryConfig::standard().with_max_attempts(5))
        .timeout_config(timeouts.build());
    aws_sdk_sts::Client::from_conf(config.build())
}

/// What STS said, or else what kept the call from it.
pub(super) fn reason(error: &(impl Error + ProvideErrorMetadata + 'static)) -> String {
    let root_cause = || super::causes(error).last().map(ToString::to_string);
    let reason = error.message().map(str::to_owned).or_else(root_cause).unwrap_or_default();
    reason.trim().trim_end_matches('.').to_owned()
}

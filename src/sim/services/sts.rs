//! STS: who the caller is, and roles in member accounts.

use std::time::Duration;

use serde_json::{Value, json};

use crate::sim::access::RoleSession;
use crate::sim::ids::{self, AccountRegion};
use crate::sim::wire::{ApiError, ApiReply, ApiRequest};
use crate::sim::world::World;

const MAX_SESSION_POLICY: usize = 2048;

pub fn caller_identity(world: &World, request: &ApiRequest) -> Value {
    let arn = world.access.caller_arn(request);
    json!({ "UserId": user_id(&arn), "Account": request.scope.account, "Arn": arn })
}

pub fn assume_role(world: &mut World, request: &ApiRequest) -> ApiReply {
    let params = &request.params;
    let role_arn = params.require("RoleArn")?;
    let name = params.require("RoleSessionName")?;
    let lifetime = Duration::from_secs(params.number("DurationSeconds")?.unwrap_or(3600));
    let policy = params.get("Policy").map(session_policy).transpose()?;

    let account = role_arn.split(':').nth(4).unwrap_or_default();
    let role_name = role_arn.rsplit('/').next().unwrap_or_default();
    let active = world.directory.accounts.get(account).is_some_and(|account| !account.suspended);
    // Only CloudFormation is trusted by the roles that service-managed StackSets create.
    let open = active && !role_name.starts_with("stacksets-exec-");
    let role = (world.directory.roles.iter().find(|role| open && role.name == role_name))
        .ok_or_else(|| world.access.refuse(request, "identity-based"))?;
    match (&role.mfa, params.get("SerialNumber").zip(params.get("TokenCode"))) {
        (Some(_), None) => return Err(world.access.refuse(request, "identity-based")),
        (Some((serial, code)), Some(given)) if given != (serial.as_str(), code.as_str()) => {
            let message = "MultiFactorAuthentication failed with invalid MFA one time pass code.";
            return Err(ApiError::denied(request, message.into()));
        }
        _ => {}
    }

    let session = RoleSession { role: role_name.into(), name: name.into(), policy };
    let key = world.access.open_session(account, session);
    let arn = AccountRegion::new(account, &request.scope.region)
        .global_arn("sts", &format!("assumed-role/{role_name}/{name}"));
    Ok(json!({
        "Credentials": {
            "AccessKeyId": key,
            "SecretAccessKey": ids::hex((&key, "secret"), 40),
            "SessionToken": ids::hex((&key, "token"), 96),
            "Expiration": world.clock.iso(world.now + lifetime),
        },
        "AssumedRoleUser": { "AssumedRoleId": user_id(&arn), "Arn": arn },
    }))
}

fn session_policy(text: &str) -> Result<Value, ApiError> {
    if text.len() > MAX_SESSION_POLICY {
        let rule = format!("have length less than or equal to {MAX_SESSION_POLICY}");
        return Err(ApiError::constraint("Policy", &rule));
    }
    serde_json::from_str(text)
        .map_err(|_| ApiError::new(400, "MalformedPolicyDocument", "Syntax errors in policy."))
}

fn user_id(session_arn: &str) -> String {
    let (role, name) = session_arn.rsplit_once('/').unwrap_or_default();
    format!("AROA{}:{name}", ids::suffix(role))
}

//! What works in the AWS CLI works here: each kind of credentials, and each way to reach AWS.

mod network;

use std::collections::BTreeSet;

use cfndrift::internal::sim::{
    Account, HOME_ACCOUNT, Organization, Resource, Role, Stack, access_key,
};
use itertools::Itertools;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::support::{Ran, Sandbox, wait_until};

const MEMBER: &str = "222233334444";
const DEVICE: &str = "arn:aws:iam::111122223333:mfa/oncall";
const KEYS: &str = "[base]\naws_access_key_id = AKIABASE\naws_secret_access_key = base-secret\n";

/// The home account is in sync, and the member account has drifted.
fn sandbox(config: &str) -> Sandbox {
    let organization = Organization::new()
        .account(Account::new(MEMBER, "member"))
        .role(Role::new("Hub"))
        .role(Role::new("Guarded").requiring_mfa(DEVICE, "123456"))
        .stack(Stack::new("home").queues(1))
        .stack(Stack::new("away").in_account(MEMBER).resource(Resource::drifted_queue("Orders")));
    let sandbox = Sandbox::new(organization);
    sandbox.write(".aws/credentials", KEYS);
    sandbox.write(".aws/config", config);
    sandbox
}

fn role(profile: &str, account: &str, name: &str, source: &str) -> String {
    let arn = format!("arn:aws:iam::{account}:role/{name}");
    format!("[profile {profile}]\nrole_arn = {arn}\nsource_profile = {source}\n")
}

fn keys_used(sandbox: &Sandbox) -> Vec<String> {
    sandbox.aws.calls().into_iter().map(|call| call.access_key).dedup().collect()
}

#[test]
fn a_named_profile_beats_keys_in_the_environment() {
    let sandbox = sandbox("");
    sandbox.run("scan --profile base").exits(0);
    assert_eq!(keys_used(&sandbox), ["AKIABASE"]);
}

#[test]
fn aws_profile_yields_to_keys_in_the_environment_as_in_the_aws_cli() {
    let sandbox = sandbox("").env("AWS_PROFILE", "base");
    sandbox.run("scan").exits(0);
    let sandbox = sandbox.without_keys();
    sandbox.run("scan").exits(0);
    assert_eq!(keys_used(&sandbox), ["AKIADUMMY", "AKIABASE"]);
}

#[test]
fn a_profile_without_credentials_does_not_fall_back_on_the_environment() {
    let sandbox = sandbox("[profile bare]\nregion = eu-west-1\n");
    sandbox.run("scan --profile bare").exits(2).warns("No AWS credentials");
    assert!(sandbox.aws.calls().is_empty());
}

#[test]
fn the_profile_gives_the_region_when_nothing_else_does() {
    let sandbox = sandbox("[profile base]\nregion = us-east-2\n").without("AWS_REGION");
    sandbox.run("scan --profile base");
    assert_eq!(sandbox.aws.calls_to("ListStacks")[0].region, "us-east-2");
}

#[test]
fn mistakes_in_the_aws_configuration_are_named() {
    let looped = role("a", MEMBER, "Hub", "b") + &role("b", MEMBER, "Hub", "a");
    sandbox(&looped).run("scan --profile a").exits(2).warns("loop of source_profile");
    sandbox("").run("scan --profile bsae").exits(2).warns("Did you mean base?");
    sandbox("[profile cut\n").run("scan").exits(2).warns("line 1");
}

#[test]
fn a_chain_of_roles_is_assumed_once_with_its_settings() {
    let settings = "external_id = handshake\nduration_seconds = 900\nrole_session_name = night\n";
    let chain = role("hub", HOME_ACCOUNT, "Hub", "base") + &role("far", MEMBER, "Hub", "hub");
    let sandbox = sandbox(&(chain + settings));
    sandbox.run("scan --profile far --region eu-west-1,us-east-1").exits(1).prints("away");
    let [first, second] = &sandbox.aws.calls_to("AssumeRole")[..] else { panic!("not two roles") };
    assert_eq!(first.access_key, "AKIABASE");
    assert!(second.access_key.starts_with(&access_key(HOME_ACCOUNT)));
    let sent =
        ["ExternalId", "DurationSeconds", "RoleSessionName"].map(|it| &second.parameters[it]);
    assert_eq!(sent, ["handshake", "900", "night"]);
}

#[test]
fn one_mfa_code_serves_every_profile_behind_it() {
    let guarded = role("guarded", HOME_ACCOUNT, "Guarded", "base");
    let far = role("far", MEMBER, "Hub", "guarded");
    let sandbox = sandbox(&format!("{guarded}mfa_serial = {DEVICE}\n{far}"));
    let scan = "scan --profile guarded --profile far";
    sandbox.run_with_input(scan, "123456\n").exits(1).prints("away");
    assert_eq!(sandbox.aws.calls_to("AssumeRole").len(), 2);
    sandbox.run_with_input(scan, "000000\n").exits(2).warns("Check the MFA code");
    sandbox.run(scan).exits(2).warns("needs an MFA code");
}

#[cfg(unix)]
#[test]
fn a_credential_process_runs_once_and_its_complaint_is_passed_on() {
    let sandbox = sandbox(
        "[profile vault]\ncredential_process = sh vault.sh\n\
         [profile locked]\ncredential_process = echo the vault is locked >&2 && false\n",
    );
    let keys = json!({"Version": 1, "AccessKeyId": "AKIAVAULT", "SecretAccessKey": "secret"});
    sandbox.write("vault.sh", format!("echo ran >> runs\necho '{keys}'\n"));
    sandbox.run("scan --profile vault --region eu-west-1,us-east-1").exits(0);
    assert_eq!(
        (keys_used(&sandbox), sandbox.read("runs")),
        (vec!["AKIAVAULT".into()], "ran\n".into())
    );
    sandbox.run("scan --profile locked").exits(2).warns("locked failed: the vault is locked.");
}

fn sso_sandbox(expires: &str) -> Sandbox {
    let config = "[profile sso]\nsso_session = work\nsso_account_id = 111122223333\n\
        sso_role_name = OnCall\n[sso-session work]\nsso_region = eu-west-1\n\
        sso_start_url = https://example.invalid/start\n";
    let sandbox = sandbox(&(role("far", MEMBER, "Hub", "sso") + config));
    // The file is named by the SHA-1 of the session's name.
    let cache = ".aws/sso/cache/e274eeff768c6396088ec6eb091f4bf4d47ab1e0.json";
    sandbox.write(cache, json!({"accessToken": "sso-token", "expiresAt": expires}).to_string());
    sandbox
}

#[test]
fn an_sso_session_is_exchanged_for_keys() {
    let sandbox = sso_sandbox("2999-01-01T00:00:00Z");
    let keys = json!({"roleCredentials": {
        "accessKeyId": "ASIASSO", "secretAccessKey": "secret", "sessionToken": "token",
        "expiration": 32_000_000_000_000_u64,
    }});
    let portal = network::answering(&sandbox, keys.to_string());
    let sandbox = sandbox.env("AWS_ENDPOINT_URL_SSO", &portal);
    sandbox.run("scan --profile sso").exits(0);
    assert_eq!(keys_used(&sandbox), ["ASIASSO"]);
}

#[test]
fn an_expired_sso_session_names_the_profile_to_log_in_with() {
    let ran = sso_sandbox("2020-01-01T00:00:00Z").run("scan --profile far").exits(2);
    ran.warns("has expired").warns("Run `aws sso login --profile sso`.");
}

#[test]
fn aws_login_works_and_its_absence_names_the_command() {
    let session = "arn:aws:iam::111122223333:user/oncall";
    let sandbox = sandbox(&format!("[profile console]\nlogin_session = {session}\n"));
    sandbox.run("scan --profile console").exits(2).warns("Run `aws login --profile console`.");
    let token = json!({
        "accessToken": {
            "accessKeyId": "ASIALOGIN", "secretAccessKey": "secret", "sessionToken": "token",
            "accountId": HOME_ACCOUNT, "expiresAt": "2999-01-01T00:00:00Z",
        },
        "tokenType": "aws_sigv4", "refreshToken": "r", "idToken": "i", "clientId": "c", "dpopKey": "k",
    });
    let name = Sha256::digest(session).iter().map(|byte| format!("{byte:02x}")).join("");
    sandbox.write(&format!(".aws/login/cache/{name}.json"), token.to_string());
    sandbox.run("scan --profile console").exits(0);
    assert_eq!(keys_used(&sandbox), ["ASIALOGIN"]);
}

#[test]
fn a_containers_role_serves_when_nothing_is_configured() {
    let sandbox = sandbox("").without_keys();
    let keys = json!({
        "AccessKeyId": "ASIATASK", "SecretAccessKey": "secret", "Token": "token",
        "Expiration": "2999-01-01T00:00:00Z",
    });
    let agent = network::answering(&sandbox, keys.to_string());
    let sandbox = sandbox.env("AWS_CONTAINER_CREDENTIALS_FULL_URI", &agent);
    sandbox.run("scan").exits(0);
    assert_eq!(keys_used(&sandbox), ["ASIATASK"]);
}

#[test]
fn a_web_identity_in_the_environment_beats_the_default_profiles_keys() {
    let sandbox = sandbox("").without_keys();
    sandbox.write(".aws/credentials", KEYS.replace("[base]", "[default]"));
    sandbox.write("token", "web-token");
    let reply = "<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>\
        <AccessKeyId>ASIAWEB</AccessKeyId><SecretAccessKey>secret</SecretAccessKey>\
        <SessionToken>token</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration>\
        </Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>";
    let sts = network::answering(&sandbox, reply.to_owned());
    let sandbox = sandbox
        .env("AWS_ENDPOINT_URL_STS", &sts)
        .env("AWS_WEB_IDENTITY_TOKEN_FILE", "token")
        .env("AWS_ROLE_ARN", "arn:aws:iam::111122223333:role/Pod");
    sandbox.run(&format!("scan --endpoint-url {}", sandbox.url())).exits(0);
    assert_eq!(keys_used(&sandbox), ["ASIAWEB"]);
}

#[test]
fn half_a_key_in_the_environment_names_the_other_half() {
    let sandbox = sandbox("").without("AWS_SECRET_ACCESS_KEY");
    sandbox.run("scan").exits(2).warns("AWS_SECRET_ACCESS_KEY");
}

#[test]
fn keys_rewritten_on_disk_are_picked_up_by_a_running_command() {
    let keys = |id| format!("[away]\naws_access_key_id = {id}\naws_secret_access_key = secret\n");
    let (old, new) = (access_key(MEMBER) + "OLD", access_key(MEMBER) + "NEW");
    let sandbox = sandbox("");
    let path = sandbox.write(".aws/credentials", keys(&old));
    let check = sandbox.spawn("check away Orders --wait --profile away");
    sandbox.wait_for_calls("DetectStackResourceDrift", 1);
    std::fs::rename(sandbox.write("renewed", keys(&new)), path).unwrap();
    wait_until("the new key", || keys_used(&sandbox).contains(&new));
    sandbox.aws.fix("away", "Orders");
    Ran::of(check).exits(0);
}

#[test]
fn member_roles_are_in_the_partition_of_the_region() {
    for (region, partition) in [("us-gov-west-1", "aws-us-gov"), ("cn-north-1", "aws-cn")] {
        let stack = Stack::new("far").in_account(MEMBER).in_region(region).queues(1);
        let sandbox = Sandbox::with_stacks([stack]);
        let line = format!("scan --format json --org --member-role DriftReader --region {region}");
        sandbox.run(&line).exits(0).prints(&format!("arn:{partition}:cloudformation:{region}:"));
        let assumed = sandbox.aws.calls_to("AssumeRole");
        let roles: BTreeSet<_> = assumed.iter().map(|call| &call.parameters["RoleArn"]).collect();
        assert!(roles.contains(&format!("arn:{partition}:iam::{MEMBER}:role/DriftReader")));
        assert!(sandbox.aws.calls().iter().all(|call| call.region.get(..3) == region.get(..3)));
    }
}

#[test]
fn the_log_names_the_calls_and_holds_no_secret() {
    let properties = json!({"Environment": {"Variables": {"DB_PASSWORD": "old-hunter2"}}});
    let function = Resource::new("Api", "AWS::Lambda::Function", properties)
        .set("/Environment/Variables/DB_PASSWORD", "new-hunter2");
    let sandbox = Sandbox::with_stacks([Stack::new("api").in_account(MEMBER).resource(function)])
        .env("AWS_SESSION_TOKEN", "dummy-session-token")
        .env("RUST_LOG", "trace");
    let line = "scan --org --member-role DriftReader --show-secrets --log-file calls.log";
    sandbox.run(line).exits(1).prints("new-hunter2");
    let log = sandbox.read("calls.log");
    assert!(log.contains("DetectStackDrift"), "{log}");
    for secret in ["hunter2", "dummy-", "AKIA", "ASIA", "Signature", "\x1b"] {
        assert!(!log.contains(secret), "{secret:?} is in {log}");
    }
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        assert_eq!(sandbox.home().join("calls.log").metadata().unwrap().mode() & 0o077, 0);
    }
}

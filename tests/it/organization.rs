//! Scans of StackSets, and of many regions and accounts at once.

use cfndrift::internal::sim::{
    Account, Denial, Fault, HOME_ACCOUNT, HOME_REGION, Instance, Organization, Resource, Stack,
    StackSet, access_key,
};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::{Ran, Sandbox, entry, resource, stack};

const CALM: &str = "200000000001";
const DRIFTED: &str = "200000000002";
const THIRD: &str = "200000000003";
const SCAN: &str = "scan --format json";
const SCAN_SET: &str = "scan --format json --stack-set baseline --no-deep";

fn baseline() -> StackSet {
    let drift = Resource::declared("Queue0").set("/DelaySeconds", 50);
    StackSet::new("baseline", Stack::new("baseline").queues(2))
        .instance(Instance::new(CALM, HOME_REGION))
        .instance(Instance::new(DRIFTED, "us-east-1").resource(drift))
}

fn with_set(set: StackSet) -> Sandbox {
    Sandbox::new(Organization::new().stack(Stack::new("plain").queues(1)).stack_set(set))
}

/// A stack named after its place in each of these.
fn spread() -> Organization {
    let places = [(HOME_ACCOUNT, HOME_REGION), (HOME_ACCOUNT, "us-east-1"), (CALM, HOME_REGION)];
    Organization::new().stacks(places.map(|(account, region)| {
        Stack::new(&format!("in-{account}-{region}"))
            .in_account(account)
            .in_region(region)
            .queues(1)
    }))
}

fn places(report: &Value) -> Vec<(&str, &str)> {
    let stacks = report["stacks"].as_array().unwrap().iter();
    stacks
        .map(|it| (it["account"].as_str().unwrap(), it["region"].as_str().unwrap()))
        .sorted()
        .collect()
}

fn in_account<'a>(report: &'a Value, account: &str) -> &'a Value {
    entry(&report["stacks"], "account", account)
}

fn write_profiles(sandbox: &Sandbox, profiles: &[(&str, &str)]) {
    let sections = profiles.iter().map(|(name, account)| {
        format!(
            "[{name}]\naws_access_key_id = {}\naws_secret_access_key = s\n",
            access_key(account)
        )
    });
    sandbox.write(".aws/credentials", sections.collect::<String>());
}

#[test]
fn an_administrator_alone_gets_an_entry_for_each_instance_with_differences_only() {
    let sandbox = with_set(baseline());
    let report = sandbox.run(SCAN_SET).exits(1).json();
    assert_eq!(places(&report), [(CALM, HOME_REGION), (DRIFTED, "us-east-1")]);
    let drifted = in_account(&report, DRIFTED);
    assert_eq!((&drifted["stack_set"], &drifted["coverage"]), (&json!("baseline"), &Value::Null));
    assert_eq!(resource(drifted, "Queue0")["differences"][0]["actual"], "50");
    assert_eq!(in_account(&report, CALM)["status"], "IN_SYNC");
    assert!(sandbox.aws.calls_to("AssumeRole").is_empty(), "no role is ever guessed");
}

#[test]
fn an_accept_rule_for_a_unit_covers_its_accounts_in_a_scan_and_in_a_check() {
    let shop = |account| {
        Stack::new("shop").in_account(account).checked().resource(Resource::drifted_queue("Orders"))
    };
    let (play, prod) = ("500000000001", "500000000002");
    let organization = Organization::new().account(Account::new(play, "play").in_unit("Sandbox"));
    let sandbox = Sandbox::new(organization.stacks([shop(play), shop(prod)]));
    let rule = "format = 1\n[[accept]]\nou = 'Sandbox'\npath = '/DelaySeconds'\nreason = 'play'";
    sandbox.write("cfndrift.accept.toml", rule);
    let org = "--org --member-role DriftReader";
    let report = sandbox.run(&format!("scan --cached --format json {org}")).exits(1).json();
    for (account, status, code) in [(play, "IN_SYNC", 0), (prod, "DRIFTED", 1)] {
        let stack = entry(&report["stacks"], "account", account);
        assert_eq!(stack["status"], status);
        let id = stack["id"].as_str().unwrap();
        sandbox.run(&format!("check {id} Orders {org}")).exits(code);
    }
}

#[test]
fn a_plain_scan_takes_no_stack_set() {
    let sandbox = with_set(baseline());
    assert_eq!(places(&sandbox.run(SCAN).exits(0).json()), [(HOME_ACCOUNT, HOME_REGION)]);
    assert!(sandbox.aws.calls_to("DetectStackSetDrift").is_empty());
}

#[test]
fn a_member_role_brings_documents_and_coverage() {
    let sandbox = with_set(baseline());
    let report = sandbox.run(&format!("{SCAN_SET} --member-role DriftReader")).exits(1).json();
    let drifted = in_account(&report, DRIFTED);
    assert_eq!(drifted["coverage"], json!({"checked": 2, "total": 2, "live": 0}));
    assert_eq!(resource(drifted, "Queue0")["actual"]["VisibilityTimeout"], 30);
}

#[test]
fn a_member_role_that_is_refused_is_said_and_the_differences_still_come() {
    let ran = with_set(baseline()).run(&format!("{SCAN_SET} --member-role Typo"));
    let report = ran.warns("role/Typo").json();
    assert_eq!(resource(in_account(&report, DRIFTED), "Queue0")["status"], "MODIFIED");
}

#[test]
fn an_instances_resource_is_checked_by_arn_with_a_member_role_and_not_without() {
    let sandbox = with_set(baseline());
    let arn = sandbox.aws.instance_stack_id("baseline", DRIFTED, "us-east-1");
    sandbox.run(&format!("check {arn} Queue0")).exits(2).warns("--member-role");
    sandbox.run(&format!("check {arn} Queue0 --member-role DriftReader")).exits(1);
}

#[test]
fn the_account_map_reaches_the_accounts_it_names() {
    let sandbox = with_set(baseline());
    write_profiles(&sandbox, &[("member", DRIFTED)]);
    sandbox.write("config.toml", format!("[accounts]\n{DRIFTED} = 'member'"));
    let report = sandbox.run(&format!("{SCAN_SET} --config config.toml")).exits(1).json();
    assert!(in_account(&report, DRIFTED)["coverage"].is_object());
    assert!(in_account(&report, CALM)["coverage"].is_null());
}

#[cfg(unix)]
#[test]
fn a_mapped_profiles_expired_credentials_are_fetched_again() {
    let sandbox = Sandbox::new(spread());
    let (old, new) = (format!("{}OLD", access_key(CALM)), access_key(CALM));
    let keys = json!({"Version": 1, "AccessKeyId": "%s", "SecretAccessKey": "s"});
    sandbox.write("vault.sh", format!("printf '{keys}' $(cat key); echo {new} > key\n"));
    sandbox.write("key", &old);
    sandbox.write(".aws/config", "[profile member]\ncredential_process = sh vault.sh\n");
    sandbox.write("config.toml", format!("[accounts]\n{CALM} = 'member'"));
    sandbox.aws.expire_key(&old);
    let scan = format!("{SCAN} --org --config config.toml");
    assert_eq!(in_account(&sandbox.run(&scan).exits(0).json(), CALM)["status"], "IN_SYNC");

    sandbox.aws.expire_key(&new);
    sandbox.run(&scan).exits(2).warns("Sign in to the credential_process of profile member");
}

#[test]
fn assuming_a_member_role_is_retried_and_logged_like_any_call() {
    let sandbox = Sandbox::new(spread());
    sandbox.aws.inject("AssumeRole", Fault::Throttle, 1);
    sandbox.run("scan --org --member-role DriftReader --log-file calls.log").exits(0);
    let log = sandbox.read("calls.log");
    let attempts = log.lines().filter(|line| line.contains("AssumeRole")).collect_vec();
    assert_eq!(attempts.len(), sandbox.aws.calls_to("AssumeRole").len());
    assert!(
        attempts[0].contains("Throttling") && attempts[0].contains("role/DriftReader"),
        "{log}"
    );
}

#[test]
fn the_progress_line_counts_only_the_stacks_that_were_checked() {
    let failing = Stack::new("failing").queues(1).detection_fails("Internal Failure");
    let sandbox = Sandbox::new(Organization::new().stacks([Stack::new("calm").queues(1), failing]));
    sandbox.run("scan").exits(2).warns("1 of 2 stacks checked, 1 stack failed");
}

#[test]
fn a_mapped_profile_that_is_in_another_account_does_not_pass_for_it() {
    let sandbox = Sandbox::new(spread());
    write_profiles(&sandbox, &[("wrong", THIRD)]);
    let map = format!("[accounts]\n{CALM} = 'wrong'");
    sandbox.write("config.toml", map);
    sandbox.run("scan --org --config config.toml").exits(2).warns(THIRD);
}

#[test]
fn a_failed_instance_is_incomplete_and_never_in_sync() {
    let instance = || Instance::new(THIRD, HOME_REGION);
    for broken in [instance().failed("no execution role"), instance().detection_fails("no role")] {
        let report = with_set(baseline().instance(broken)).run(SCAN_SET).exits(2).json();
        let broken = in_account(&report, THIRD);
        assert!(broken["error"].as_str().unwrap().contains("role"), "{broken:#}");
        assert_ne!(broken["status"], "IN_SYNC");
        assert_eq!(in_account(&report, DRIFTED)["status"], "DRIFTED");
    }
}

#[test]
fn a_delegated_administrator_need_not_say_so() {
    let sandbox = with_set(baseline().service_managed());
    sandbox.run(SCAN_SET).exits(1);
    let [run] = &sandbox.aws.calls_to("DetectStackSetDrift")[..] else { panic!("not one run") };
    assert_eq!(run.parameters["CallAs"], "DELEGATED_ADMIN");
}

#[test]
fn an_account_that_is_no_delegate_still_scans_its_own_sets() {
    Sandbox::new(Organization::new().without_delegation().stack_set(baseline()))
        .run(SCAN_SET)
        .exits(1);
}

#[test]
fn a_mistyped_stack_set_gets_the_nearest() {
    with_set(baseline()).run("scan --stack-set basline").exits(2).warns("baseline");
}

#[test]
fn preferences_are_wide_unless_flags_lower_them() {
    let sandbox = with_set(baseline());
    sandbox.run(SCAN_SET).exits(1);
    let lower = "--stack-set-concurrency 10 --stack-set-tolerance 20 --stack-set-sequential";
    sandbox.run(&format!("{SCAN_SET} {lower}")).exits(1);
    let sent = sandbox.aws.calls_to("DetectStackSetDrift").into_iter().map(|call| {
        ["MaxConcurrentPercentage", "FailureTolerancePercentage", "RegionConcurrencyType"]
            .map(|name| call.parameters[&format!("OperationPreferences.{name}")].clone())
    });
    assert_eq!(sent.collect_vec(), [["100", "100", "PARALLEL"], ["10", "20", "SEQUENTIAL"]]);
}

#[test]
fn a_drift_run_under_way_is_joined() {
    let sandbox = with_set(baseline());
    sandbox.aws.hold_jobs();
    sandbox.aws.start_foreign_set_detection("baseline");
    let scan = sandbox.spawn(SCAN_SET);
    sandbox.wait_for_calls("DescribeStackSetOperation", 2);
    sandbox.aws.release_jobs();
    Ran::of(scan).exits(1).warns("had already started");
    assert!(sandbox.aws.calls_to("DetectStackSetDrift").iter().all(|call| call.outcome.is_err()));
}

#[test]
fn a_deployment_is_waited_for_and_never_stopped() {
    let sandbox = with_set(baseline());
    sandbox.aws.start_set_deployment("baseline");
    sandbox.run(&format!("{SCAN_SET} --timeout 2")).exits(2).warns("waiting for a deployment");
    assert!(sandbox.aws.calls_to("StopStackSetOperation").is_empty());
}

#[test]
fn profiles_and_regions_merge_and_a_stack_reached_twice_appears_once() {
    let sandbox = Sandbox::new(spread());
    write_profiles(&sandbox, &[("a", HOME_ACCOUNT), ("again", HOME_ACCOUNT), ("b", CALM)]);
    let line = "--profile a --region eu-west-1 scan --profile again --profile b --region us-east-1";
    let report = sandbox.run(&format!("{line} --format json")).exits(0).json();
    let expected = [(HOME_ACCOUNT, HOME_REGION), (HOME_ACCOUNT, "us-east-1"), (CALM, HOME_REGION)];
    assert_eq!(places(&report), expected);
    assert_eq!(sandbox.aws.calls_to("DetectStackDrift").len(), 3);
}

#[test]
fn a_denied_region_shows_its_error_and_spoils_no_other() {
    let sandbox = Sandbox::new(spread());
    sandbox.aws.deny(Denial::of("*").in_region(HOME_REGION));
    let report = sandbox.run(&format!("{SCAN} --region eu-west-1,us-east-1")).exits(2).json();
    assert_eq!(stack(&report, "in-111122223333-us-east-1")["status"], "IN_SYNC");
    assert!(report["errors"][0]["scope"].as_str().unwrap().contains(HOME_REGION));
}

#[test]
fn a_profile_whose_keys_are_refused_spoils_no_other() {
    let sandbox = Sandbox::new(spread());
    write_profiles(&sandbox, &[("a", HOME_ACCOUNT), ("b", CALM)]);
    sandbox.aws.expire_key(&access_key(HOME_ACCOUNT));
    let ran = sandbox.run(&format!("{SCAN} --profile a --profile b")).exits(2);
    assert_eq!(places(&ran.warns("aws configure --profile a").json()), [(CALM, HOME_REGION)]);
}

#[test]
fn all_regions_are_the_enabled_ones_or_else_the_default_ones_with_an_error() {
    let sandbox = Sandbox::new(spread()).without("AWS_REGION");
    let both = [(HOME_ACCOUNT, HOME_REGION), (HOME_ACCOUNT, "us-east-1")];
    let line = format!("{SCAN} --region all");
    assert_eq!(places(&sandbox.run(&line).exits(0).json()), both);
    sandbox.aws.deny("ListRegions");
    assert_eq!(places(&sandbox.run(&line).exits(2).prints("ListRegions").json()), both);
}

#[test]
fn org_covers_every_active_account_and_assumes_each_role_once() {
    let sandbox = Sandbox::new(spread().account(Account::new(THIRD, "closed").suspended()));
    let line = format!("{SCAN} --org --member-role DriftReader --region eu-west-1,us-east-1");
    assert_eq!(places(&sandbox.run(&line).exits(0).json()).len(), 3);
    let assumed = sandbox.aws.calls_to("AssumeRole");
    let accounts = assumed.iter().map(|call| call.parameters["RoleArn"].split(':').nth(4).unwrap());
    assert_eq!(accounts.sorted().collect_vec(), [CALM]);
    assert!(assumed[0].parameters["Policy"].contains("Deny"));
}

#[test]
fn a_member_that_refuses_the_role_is_incomplete_and_spoils_no_other() {
    let sandbox = Sandbox::new(spread());
    sandbox.aws.deny(Denial::of("AssumeRole").in_account(CALM));
    let ran = sandbox.run(&format!("{SCAN} --org --member-role DriftReader")).exits(2);
    assert_eq!(places(&ran.warns("trust policy").json()), [(HOME_ACCOUNT, HOME_REGION)]);
}

#[test]
fn one_mistake_in_many_accounts_does_not_flood_stderr() {
    let accounts = (10..40).map(|number| Account::new(&format!("3000000000{number}"), "member"));
    let sandbox = Sandbox::new(accounts.fold(Organization::new(), Organization::account));
    let ran = sandbox.run(&format!("{SCAN} --org --member-role Typo")).exits(2);
    assert!(ran.json()["errors"].as_array().unwrap().len() >= 30);
    assert!(ran.warns("further messages").stderr.lines().count() < 15);
}

#[test]
fn credentials_that_expire_in_mid_scan_end_it_with_the_remedy() {
    let sandbox = Sandbox::new(spread());
    sandbox.aws.hold_jobs();
    let scan = sandbox.spawn(SCAN);
    sandbox.wait_for_calls("DetectStackDrift", 1);
    sandbox.aws.expire_credentials();
    Ran::of(scan).exits(2).prints("expired");
}

#[test]
fn instances_whose_resources_were_not_read_get_one_note() {
    let sandbox = with_set(baseline().instance(Instance::new(THIRD, HOME_REGION)));
    let report = sandbox.run(SCAN_SET).exits(1).json();
    assert_eq!(report["notes"].to_string().matches("IN_SYNC were not read").count(), 1);
}

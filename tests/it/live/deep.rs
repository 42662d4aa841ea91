//! `--deep`.

use cfndrift::internal::sim::{
    HOME_REGION, Instance, ManualChange, Organization, Resource, Stack, StackSet,
};
use serde_json::{Value, json};

use super::differences;
use crate::support::{Sandbox, resource, stack};

const ADMINISTRATOR: &str = "arn:aws:iam::aws:policy/AdministratorAccess";

/// The stack that `.ci/interop` also deploys on ministack.
const TEMPLATE: &str = include_str!("../../../.ci/live-reads.yaml");

fn app() -> Stack {
    let unchecked = ["AssetsPolicy", "DefaultRoute", "Subscription"];
    Stack::new("app")
        .template(TEMPLATE)
        .resources(unchecked.map(|it| Resource::declared(it).unsupported()))
}

fn sandbox() -> Sandbox {
    Sandbox::with_stacks([app().checked()])
}

fn public_statement() -> Value {
    json!({"Effect": "Allow", "Principal": "*", "Action": "s3:*", "Resource": "*"})
}

fn attach_administrator(sandbox: &Sandbox) {
    sandbox.aws.manual("app", "Uploader", ManualChange::AttachPolicy(ADMINISTRATOR.into()));
}

#[test]
fn a_fresh_stack_gives_no_finding_from_its_events_or_from_its_template() {
    let sandbox = sandbox();
    for source in ["DescribeStackEvents", "GetTemplate"] {
        let report = sandbox.run("scan --cached --read-only --format json").exits(0).json();
        assert_eq!(differences(&report), [""; 0], "{source}");
        let app = stack(&report, "app");

        assert_eq!(app["coverage"], json!({"checked": 24, "total": 24, "live": 23}));
        let policy = resource(app, "RolePolicy");
        assert_eq!([&policy["status"], &policy["live"]["status"]], ["NOT_CHECKED", "IN_SYNC"]);
        assert!(!sandbox.aws.calls_to(source).is_empty());
        sandbox.aws.deny(source);
    }
    sandbox.run("scan --cached").exits(2).prints("cloudformation:GetTemplate");
}

#[test]
fn live_reads_can_be_turned_off_and_the_scan_says_what_they_would_add() {
    let sandbox = sandbox();
    attach_administrator(&sandbox);
    sandbox.run("scan --no-deep").exits(0).prints("23 resources had no live read");
    assert!(sandbox.aws.calls().iter().all(|call| !call.iam_action.starts_with("iam:")));
    sandbox.write("config.toml", "[defaults]\ndeep = false\n");
    sandbox.run("scan --config config.toml").exits(0);
    sandbox.run("scan --config config.toml --deep").exits(1);
}

#[test]
fn each_kind_of_change_is_one_finding_with_a_command_and_a_recheck_clears_it() {
    let public = || json!({"Version": "2012-10-17", "Statement": [public_statement()]});
    let ssh = json!({"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "CidrIp": "0.0.0.0/0"});
    let permission = json!({"Action": "lambda:InvokeFunction", "Principal": "*"});
    let route = json!({"DestinationCidrBlock": "10.9.0.0/16", "GatewayId": "igw-1"});
    let changes = [
        ("Uploader", ManualChange::AttachPolicy(ADMINISTRATOR.into()), "iam detach-role-policy"),
        ("Uploader", ManualChange::PutInlinePolicy("x".into(), public()), "iam delete-role-policy"),
        ("Uploads", ManualChange::PutPolicy(public()), "s3api delete-bucket-policy"),
        ("PlainTopic", ManualChange::PutPolicy(public()), "sns set-topic-attributes"),
        ("Group", ManualChange::AuthorizeEgress(ssh), "ec2 revoke-security-group-egress"),
        ("Function", ManualChange::AddPermission(permission), "lambda remove-permission"),
        (
            "Topic",
            ManualChange::Subscribe("sqs".into(), "arn:aws:sqs:eu-west-1:111122223333:q".into()),
            "sns unsubscribe",
        ),
        ("Routes", ManualChange::CreateRoute(route), "ec2 delete-route"),
    ];
    let sandbox = sandbox();
    for (logical_id, change, command) in changes {
        sandbox.aws.manual("app", logical_id, change);
        let check = format!("check app {logical_id} --deep --format json");
        let found = differences(&sandbox.run(&check).exits(1).json());
        assert!(matches!(&found[..], [only] if only.contains(" live real ")), "{found:?}");
        sandbox.run(&format!("undo app {logical_id} --deep")).exits(0).prints(command);
        sandbox.aws.fix("app", logical_id);
        sandbox.run(&check).exits(0);
    }
}

#[test]
fn check_reads_a_policy_live_without_being_asked() {
    let sandbox = sandbox();
    sandbox.run("check app RolePolicy --deep --read-only").exits(0).prints("RolePolicy is IN_SYNC");
    sandbox.aws.set("app", "RolePolicy", "/PolicyDocument/Statement/0/Action", "*");
    sandbox.run("check app RolePolicy").exits(1).prints("critical");
    sandbox.run("undo app").prints("iam put-role-policy").prints("sqs:SendMessage");
    sandbox.run("codify app RolePolicy").prints("+").prints("Action: \"*\"");
}

#[test]
fn a_missing_resource_is_deleted_also_in_the_saved_report() {
    let sandbox = sandbox();
    ["AssetsPolicy", "Record"].iter().for_each(|it| sandbox.aws.delete_resource("app", it));
    let report = sandbox.run("scan --format json").exits(1).json();
    assert_eq!(resource(stack(&report, "app"), "Record")["live"]["status"], "DELETED");
    let reopened =
        sandbox.run_with_input("open - --format json", report.to_string()).exits(1).json();
    assert_eq!(reopened["stacks"], report["stacks"]);
    sandbox.run("undo app").prints("s3api put-bucket-policy").warns("it was deleted");
}

#[test]
fn what_both_sources_find_shows_once() {
    let ssh = json!({"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "CidrIp": "0.0.0.0/0"});
    let sandbox = sandbox();
    sandbox.aws.set("app", "Group", "/SecurityGroupIngress/-", ssh);
    let report = sandbox.run("scan --format json").exits(1).json();
    assert_eq!(differences(&report), ["Group cloudformation real /SecurityGroupIngress/1"]);
    assert_eq!(resource(stack(&report, "app"), "Group")["live"]["status"], "MODIFIED");
}

#[test]
fn a_failed_read_is_a_gap_and_hides_nothing_else() {
    let sandbox = sandbox();
    attach_administrator(&sandbox);
    sandbox.aws.deny("ListRolePolicies");
    let report = sandbox.run("scan --format json").exits(2).json();
    let policy = resource(stack(&report, "app"), "RolePolicy");
    assert_eq!([&policy["gap"]["kind"], &policy["live"]["status"]], ["denied", "UNKNOWN"]);
    assert!(policy["gap"]["detail"].as_str().unwrap().contains("iam:ListRolePolicies"));
    assert_eq!(differences(&report), ["Uploader live real /ManagedPolicyArns/0"]);
}

#[test]
fn another_stacks_policy_is_no_drift_and_a_role_is_read_once() {
    let policy =
        json!({"PolicyName": "extra", "Roles": ["live-role"], "PolicyDocument": {"Statement": []}});
    let other = Stack::new("other").resource(Resource::new("Extra", "AWS::IAM::Policy", policy));
    let sandbox = Sandbox::with_stacks([app(), other]);
    sandbox.run("scan").exits(0);
    assert_eq!(sandbox.aws.calls_to("ListRolePolicies").len(), 2, "one for each role");
    let report = sandbox.run("scan --stack app --format json").exits(0).json();
    assert_eq!(differences(&report), [""; 0]);
}

#[test]
fn what_a_service_or_a_custom_resource_may_have_added_is_suspect() {
    let custom = Resource::new("Setup", "Custom::Setup", json!({"Bucket": "live-uploads"}));
    let sandbox = Sandbox::with_stacks([app().resource(custom)]);
    let quick_setup = "arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore";
    sandbox.aws.manual("app", "Uploader", ManualChange::AttachPolicy(quick_setup.into()));
    sandbox.aws.manual(
        "app",
        "Uploads",
        ManualChange::PutPolicy(json!({"Statement": [public_statement()]})),
    );
    assert_eq!(
        differences(&sandbox.run("scan --format json").exits(1).json()),
        [
            "Uploader live suspect /ManagedPolicyArns/0",
            "Uploads live suspect /PolicyDocument/Statement/0"
        ]
    );
}

#[test]
fn only_a_live_read_can_say_that_a_live_finding_is_fixed() {
    let sandbox = sandbox();
    attach_administrator(&sandbox);
    sandbox.run("scan --no-history --output first.json").exits(1);
    let counts = |line: &str, code| {
        let report = sandbox.run(&format!("{line} --format json")).exits(code).json();
        [&report["fixed"], &report["since"]["unverified"]].map(|it| it.as_array().unwrap().len())
    };
    assert_eq!(counts("scan --no-deep --since first.json", 2), [0, 1]);
    sandbox.run("scan --no-deep --since first.json --output plain.json").exits(2);
    sandbox.aws.fix("app", "Uploader");
    assert_eq!(counts("scan --since plain.json", 0), [1, 0]);
}

#[test]
fn a_live_finding_can_be_accepted_traced_and_codified() {
    // Made before the test starts, since CloudTrail shows a call only after some minutes.
    let role =
        Resource::declared("Uploader").manual(ManualChange::AttachPolicy(ADMINISTRATOR.into()));
    let sandbox = Sandbox::with_stacks([app().resource(role).checked()]);
    sandbox.run("who app Uploader").exits(0).prints("AttachRolePolicy").prints("Explains");
    sandbox.run("codify app Uploader").prints(ADMINISTRATOR).warns("critical change permanent");
    let rule = "format = 1\n[[accept]]\nresource = \"Uploader\"\npath = \"/ManagedPolicyArns/*\"\nreason = \"on purpose\"\n";
    sandbox.write("cfndrift.accept.toml", rule);
    sandbox.run("scan").exits(0);

    sandbox.aws.manual(
        "app",
        "Uploads",
        ManualChange::PutPolicy(json!({"Statement": [public_statement()]})),
    );
    let codify = sandbox.run("codify app Uploads --deep").warns("add an AWS::S3::BucketPolicy");
    assert_eq!(codify.stdout, "");
}

#[test]
fn an_instance_is_read_live_only_through_a_member_role() {
    let role =
        Resource::declared("Uploader").manual(ManualChange::AttachPolicy(ADMINISTRATOR.into()));
    let instance = Instance::new("200000000001", HOME_REGION).resource(role);
    let set = StackSet::new("baseline", app()).instance(instance);
    let sandbox = Sandbox::new(Organization::new().stack_set(set));
    let scan = "scan --stack-set baseline";
    sandbox.run(scan).exits(2).prints("No live read was made of 1 instance");
    let report =
        sandbox.run(&format!("{scan} --member-role DriftReader --format json")).exits(1).json();
    assert_eq!(differences(&report), ["Uploader live real /ManagedPolicyArns/0"]);
}

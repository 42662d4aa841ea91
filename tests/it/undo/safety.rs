//! Someone who is paged runs the script without reading it.

use std::process::{Command, Stdio};
use std::time::Duration;

use cfndrift::internal::sim::{Denial, Deployment, ManualChange, Resource, Stack};
use serde_json::{Value, json};

use super::commands;
use crate::support::{Ran, Sandbox};

const GROUP: &str = "sg-0123456789abcdef0";
const TOPIC: &str = "arn:aws:sns:eu-west-1:111122223333:news";
const NO_COMMAND: [&str; 0] = [];

fn rule(port: u16) -> Value {
    json!({"IpProtocol": "tcp", "FromPort": port, "ToPort": port, "CidrIp": "10.0.0.0/8"})
}

fn group() -> Resource {
    Resource::new("Group", "AWS::EC2::SecurityGroup", json!({"VpcId": "vpc-1"})).physical_id(GROUP)
}

fn opened_group() -> Resource {
    group().manual(ManualChange::AuthorizeIngress(rule(22)))
}

fn ingress(port: u16) -> Resource {
    let mut properties = rule(port);
    properties["GroupId"] = GROUP.into();
    Resource::new("Ingress", "AWS::EC2::SecurityGroupIngress", properties)
}

fn app(resources: impl IntoIterator<Item = Resource>) -> Sandbox {
    Sandbox::with_stacks([Stack::new("app").resources(resources)])
}

fn statement(principal: Value) -> Value {
    json!({"Effect": "Allow", "Principal": principal, "Action": "s3:PutObject", "Resource": "*"})
}

/// Runs a script with a stand-in for `aws` that is signed in to `account`, and prints its
/// arguments.
fn run_in(account: &str, script: &str) -> Ran {
    let stand_in =
        format!("aws() {{ if [ $1 = sts ]; then echo {account}; else echo \"$@\"; fi; }}");
    let mut shell = Command::new("sh");
    shell
        .args(["-c", &format!("{stand_in}\n{script}")])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    Ran::of(shell.spawn().unwrap())
}

#[test]
fn it_checks_first_unless_it_is_told_to_use_the_last_results() {
    let stack = Stack::new("app").resource(Resource::drifted_queue("Jobs").since_last_check());
    let sandbox = Sandbox::with_stacks([stack.checked_ago(Duration::from_hours(48))]);
    for flag in ["--cached", "--read-only"] {
        sandbox.run(&format!("undo app {flag}")).warns("Last checked 2d ago");
    }
    sandbox.run("undo app").exits(0).prints("DelaySeconds");
}

#[cfg(unix)]
#[test]
fn with_keys_from_the_environment_the_script_stops_in_another_account() {
    let script = app([opened_group()]).run("undo app").exits(0).stdout;
    run_in("111122223333", &script).exits(0).prints("revoke-security-group-ingress");
    assert_eq!(run_in("999999999999", &script).exits(1).warns("Nothing was run").stdout, "");
}

#[cfg(unix)]
#[test]
fn a_command_that_fails_does_not_stop_the_others_and_the_script_exits_1() {
    let script = app([opened_group(), Resource::drifted_queue("Jobs")]).run("undo app").stdout;
    run_in("111122223333", &script).exits(0);
    let failing = script.replace("\naws ec2 ", "\nfalse ");
    run_in("111122223333", &failing)
        .exits(1)
        .prints("set-queue-attributes")
        .warns("A command failed");
}

#[cfg(unix)]
#[test]
fn a_script_says_what_it_leaves_and_exits_1_after_an_incomplete_check() {
    let sandbox = app([Resource::queue("Gone").deleted(), opened_group()]);
    let run = |line| run_in("111122223333", &sandbox.run(line).stdout);
    run("undo app").exits(0).prints("revoke").warns("no command undoes 1 finding");
    run("undo app Gone").exits(1).warns("no command undoes 1 finding");
    sandbox.aws.deny("DescribeSecurityGroupRules");
    run("undo app Group --no-history").exits(1).warns("The check was incomplete");
}

#[cfg(unix)]
#[test]
fn a_failure_that_the_tagging_api_reports_in_its_output_fails_the_script() {
    let tags = json!({"Tags": [{"Key": "team", "Value": "shop"}]});
    let table = Resource::new("Orders", "AWS::DynamoDB::Table", tags).set("/Tags/0/Value", "other");
    let script = app([table]).run("undo app").exits(0).stdout;
    let answering = |output: &str| {
        let call = script.replace("$(aws resourcegroupstaggingapi", "$(tagging");
        run_in("111122223333", &format!("tagging() {{ echo {output}; }}\n{call}"))
    };
    answering("").exits(0);
    answering("None").exits(0);
    answering("Access denied").exits(1).warns("Access denied");
}

#[test]
fn the_profile_is_named_however_it_was_chosen() {
    let keys = "aws_access_key_id=AKIADUMMY\naws_secret_access_key=dummy";
    let sandbox = app([opened_group()]).without_keys();
    sandbox.write(".aws/credentials", format!("[default]\n{keys}\n[prod]\n{keys}\n"));
    sandbox.run("undo app").exits(0).prints("--profile default --region");
    sandbox.env("AWS_PROFILE", "prod").run("undo app").exits(0).prints("--profile prod --region");
}

#[cfg(unix)]
#[test]
fn a_script_with_a_doubtful_command_runs_the_others_and_exits_1() {
    let quarantine =
        ManualChange::AttachPolicy("arn:aws:iam::aws:policy/AWSCompromisedKeyQuarantineV3".into());
    let sandbox = app([
        opened_group(),
        Resource::new("Robot", "AWS::IAM::User", json!({})).manual(quarantine),
    ]);
    let script = sandbox
        .run("undo app")
        .exits(2)
        .prints("a key has leaked")
        .prints("# aws iam detach")
        .stdout;
    let ran = run_in("111122223333", &script).exits(1).warns("commented out").prints("revoke");
    assert!(!ran.stdout.contains("detach"), "{ran:?}");
}

#[test]
fn a_stack_that_is_being_deployed_gets_no_command() {
    let sandbox = Sandbox::with_stacks([Stack::new("app")
        .resource(Resource::drifted_queue("Jobs"))
        .checked()]);
    sandbox.aws.start_deployment("app");
    assert_eq!(commands(&sandbox.run("undo app").exits(2).prints("being deployed")), NO_COMMAND);
}

#[test]
fn another_accounts_subscription_gets_no_command() {
    let subscribe = |account| {
        ManualChange::Subscribe("sqs".into(), format!("arn:aws:sqs:eu-west-1:{account}:jobs"))
    };
    let topic =
        |account| Resource::new("News", "AWS::SNS::Topic", json!({})).manual(subscribe(account));
    assert_eq!(commands(&app([topic("111122223333")]).run("undo app").exits(0)).len(), 1);
    let ran =
        app([topic("444455556666")]).run("undo app").exits(2).prints("Account 444455556666 owns");
    assert_eq!(commands(&ran), NO_COMMAND);
}

#[test]
fn what_a_stack_in_another_region_declares_is_left_alone() {
    let document =
        json!({"Statement": [{"Effect": "Allow", "Action": "sqs:SendMessage", "Resource": "*"}]});
    let policy = json!({"PolicyName": "theirs", "Roles": ["web"], "PolicyDocument": document});
    let subscription = json!({"TopicArn": TOPIC, "Protocol": "email", "Endpoint": "a@example.com", "Region": "eu-west-1"});
    let sandbox = Sandbox::with_stacks([
        Stack::new("app").resources([
            Resource::new("Role", "AWS::IAM::Role", json!({})).physical_id("web"),
            Resource::new("News", "AWS::SNS::Topic", json!({}))
                .physical_id(TOPIC)
                .manual(ManualChange::Subscribe("email".into(), "a@example.com".into())),
        ]),
        Stack::new("far").in_region("us-east-1").resources([
            Resource::new("Policy", "AWS::IAM::Policy", policy),
            Resource::new("Mail", "AWS::SNS::Subscription", subscription),
        ]),
    ]);
    sandbox.run("undo app").exits(0).warns("nothing to undo");
    sandbox.aws.deny(Denial::of("ListStackResources").on("far"));
    assert_eq!(commands(&sandbox.run("undo app").exits(2).prints("far")), NO_COMMAND);
}

#[test]
fn a_deploying_stack_raises_doubt_only_about_what_it_may_declare() {
    let sandbox = Sandbox::with_stacks([
        Stack::new("app").resource(opened_group()),
        Stack::new("other").queues(1),
    ]);
    let deploy = |resource| {
        sandbox
            .aws
            .deploy(Deployment::of("other").resource(resource).lasting(Duration::from_mins(10)))
    };
    deploy(Resource::queue("Jobs"));
    assert_eq!(commands(&sandbox.run("undo app").exits(0)).len(), 1);

    sandbox.aws.finish_deployment("other");
    deploy(ingress(5432));
    let ran = sandbox.run("undo app").exits(2);
    assert!(matches!(commands(&ran)[..], [only] if only.contains("--port 22")), "{ran:?}");
}

#[test]
fn the_demos_undo_is_free_of_doubt() {
    let ran = Sandbox::empty().run("undo payments-prod --demo").exits(0);
    assert!(commands(&ran).iter().any(|command| command.contains("revoke")), "{ran:?}");
}

#[test]
fn a_policy_keeps_the_statements_that_are_accepted_or_a_services() {
    let partner = statement(json!({"AWS": "arn:aws:iam::444455556666:root"}));
    let delivery = statement(json!({"Service": "delivery.logs.amazonaws.com"}));
    let own = statement(json!({"AWS": "111122223333"}));
    let live = json!({"Statement": [own, partner, delivery, statement("*".into())]});
    let bucket = || Resource::new("Files", "AWS::S3::Bucket", json!({"BucketName": "files"}));
    let policy = Resource::new(
        "Access",
        "AWS::S3::BucketPolicy",
        json!({"Bucket": "files", "PolicyDocument": {"Statement": [own]}}),
    );
    for resources in [
        vec![bucket().manual(ManualChange::PutPolicy(live.clone()))],
        vec![bucket(), policy.unsupported().set("/PolicyDocument", live)],
    ] {
        let sandbox = app(resources);
        let rule = format!(
            "format = 1\n[[accept]]\nstack = 'app'\npath = '/PolicyDocument/Statement/*'\nactual = '{partner}'\nreason = 'agreed'"
        );
        sandbox.write("cfndrift.accept.toml", rule);
        let ran = sandbox.run("undo app").warns("it is accepted");
        let [command] = commands(&ran)[..] else { panic!("{ran:?}") };
        assert!(command.contains("444455556666") && command.contains("delivery.logs"), "{command}");
        assert!(!command.contains(r#""Principal":"*""#), "{command}");
    }
}

#[test]
fn a_managed_policy_is_not_detached_from_a_role_that_declares_it() {
    let arn = "arn:aws:iam::111122223333:policy/reader";
    let policy = Resource::new("Reader", "AWS::IAM::ManagedPolicy", json!({"Roles": ["own"]}))
        .physical_id(arn);
    let role = Resource::new("Web", "AWS::IAM::Role", json!({"ManagedPolicyArns": [arn]}))
        .physical_id("web");
    let sandbox = Sandbox::with_stacks([
        Stack::new("app").resource(policy.set("/Roles", json!(["own", "web", "stranger"]))),
        Stack::new("other").resource(role),
    ]);
    let ran = sandbox.run("undo app").exits(0);
    assert!(
        matches!(commands(&ran)[..], [only] if only.contains("--role-name stranger")),
        "{ran:?}"
    );
}

#[test]
fn no_policy_is_written_to_a_deleted_queue() {
    let properties = json!({"Queues": [{"Ref": "Jobs"}], "PolicyDocument": {"Statement": [statement("*".into())]}});
    let policy = Resource::new("Access", "AWS::SQS::QueuePolicy", properties).unsupported();
    let ran = app([Resource::queue("Jobs").deleted(), policy]).run("undo app");
    assert_eq!(commands(&ran.warns("no longer exists")), NO_COMMAND);
}

#[test]
fn a_revoked_rule_has_its_port_in_its_headline_and_gets_its_command() {
    let sandbox = app([group(), ingress(5432).unsupported().deleted()]);
    sandbox.run("scan").exits(1).prints("ingress tcp/5432 from 10.0.0.0/8");
    sandbox.run("undo app").exits(0).prints("authorize-security-group-ingress --group-id sg-0123");
}

#[test]
fn the_accept_file_is_looked_for_up_to_the_repositorys_root() {
    let sandbox = app([Resource::drifted_queue("Jobs")]);
    let rule =
        "format = 1\n[[accept]]\nresource = 'Jobs'\npath = '/DelaySeconds'\nreason = 'tuned'";
    let folder = sandbox.write("repository/infra/queues/template.yaml", "").with_file_name("");
    sandbox.write("repository/.git/HEAD", "");
    let undo = || Ran::of(sandbox.command(["undo", "app"]).current_dir(&folder).spawn().unwrap());
    sandbox.write("cfndrift.accept.toml", rule);
    undo().prints("DelaySeconds");
    sandbox.write("repository/cfndrift.accept.toml", rule);
    assert_eq!(undo().warns("it is accepted").stdout, "");
}

#[test]
fn an_item_that_must_stay_is_not_removed_in_place_of_a_declared_one_that_has_gone() {
    let policy = |name| format!("arn:aws:iam::aws:policy/{name}");
    let user = Resource::new(
        "Robot",
        "AWS::IAM::User",
        json!({"ManagedPolicyArns": [policy("PowerUserAccess")]}),
    );
    let quarantined = user.set("/ManagedPolicyArns/0", policy("AWSCompromisedKeyQuarantineV3"));
    let ran = app([quarantined]).run("undo app").exits(2).prints("a key has leaked");
    assert!(commands(&ran).iter().all(|command| !command.contains("detach")), "{ran:?}");

    let mut partners = rule(443);
    partners["CidrIp"] = "10.8.0.0/16".into();
    let properties = json!({"VpcId": "vpc-1", "SecurityGroupIngress": [rule(443)]});
    let group = Resource::new("Group", "AWS::EC2::SecurityGroup", properties).physical_id(GROUP);
    let as_edit = group.clone().set("/SecurityGroupIngress/0/CidrIp", "10.8.0.0/16");
    let as_two = group.set("/SecurityGroupIngress/0", partners.clone()).unsupported();
    for group in [as_edit, as_two] {
        let sandbox = app([group]);
        let revokes = || commands(&sandbox.run("undo app")).iter().any(|it| it.contains("revoke"));
        assert!(revokes());
        let rule =
            format!("resource = 'Group'\npath = '/SecurityGroupIngress/*'\nactual = '{partners}'");
        sandbox.write(
            "cfndrift.accept.toml",
            format!("format = 1\n[[accept]]\n{rule}\nreason = 'agreed'"),
        );
        assert!(!revokes());
    }
}

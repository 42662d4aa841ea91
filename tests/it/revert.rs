//! `cfndrift preview-revert` shows what a change set would do, and leaves none behind.

use cfndrift::internal::sim::{Fault, Instance, Organization, Resource, Stack, StackSet};
use cfndrift::internal::sim::{HOME_ACCOUNT, HOME_REGION};
use serde_json::json;

use crate::support::{Ran, Sandbox};

const TEMPLATE: &str = "\
Parameters:
  Stage: {Type: String, Default: dev}
  Token: {Type: String, NoEcho: true}
Resources:
  Orders: {Type: AWS::SQS::Queue, Properties: {DelaySeconds: 5, VisibilityTimeout: 30, Tags: [{Key: a, Value: b}]}}
  Api: {Type: AWS::IAM::Role, Properties: {Description: !Ref Stage}}
  Ledger:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    Properties: {TableName: ledger}
  Worker:
    Type: AWS::Lambda::Function
    Properties: {Environment: {Variables: {DB_PASSWORD: hunter2-old}}}
";

fn shop() -> Stack {
    let tag = json!({ "Key": "ticket", "Value": "42" });
    let orders = Resource::declared("Orders").set("/DelaySeconds", 50).set("/Tags/-", tag);
    let stack =
        Stack::new("shop").template(TEMPLATE).parameter("Stage", "prod").parameter("Token", "t");
    stack.resource(orders).checked()
}

#[test]
fn the_change_set_is_drift_aware_keeps_every_parameter_and_is_deleted() {
    let sandbox = Sandbox::with_stacks([shop()]);
    let ran = sandbox.run("preview-revert shop --yes").exits(0).warns("has been deleted");
    let page = ran.prints("/DelaySeconds  50 → 5").prints("nothing is replaced").stdout;
    assert!(!page.contains("execute-change-set") && !page.contains("Api"), "{page}");
    assert_eq!(sandbox.aws.change_sets(), Vec::<String>::new());

    let sent = &sandbox.aws.calls_to("CreateChangeSet")[0].parameters;
    assert_eq!((&*sent["DeploymentMode"], &*sent["UsePreviousTemplate"]), ("REVERT_DRIFT", "true"));
    assert_eq!(
        sent.iter().filter(|(key, it)| key.ends_with("UsePreviousValue") && *it == "true").count(),
        2
    );
}

#[test]
fn a_kept_change_set_comes_with_the_command_that_executes_it() {
    let sandbox = Sandbox::with_stacks([shop()]);
    let ran = sandbox.run("preview-revert shop --yes --keep").exits(0);
    let [kept] = &sandbox.aws.change_sets()[..] else { panic!("{ran:?}") };
    ran.prints("aws cloudformation execute-change-set --change-set-name arn:").prints(kept);
}

#[test]
fn what_is_destroyed_comes_first_and_nothing_it_touches_goes_unsaid() {
    let policy = json!({ "Statement": [
        { "Effect": "Allow", "Action": "Update:*", "Principal": "*", "Resource": "*" },
        { "Effect": "Deny", "Action": "Update:Replace", "Principal": "*", "Resource": "LogicalResourceId/Ledger" },
    ]});
    let stack = shop()
        .policy(policy)
        .resource(Resource::declared("Ledger").phantom_replacement("TableName"))
        .nested(Stack::new("Mail").checked().resource(Resource::drifted_queue("Outbox")));
    let organization = Organization::new()
        .hook("Acme::Guard::Tables", "FAIL", "AWS::DynamoDB::Table")
        .hook("Acme::Guard::Queues", "WARN", "AWS::SQS::Queue");
    let sandbox = Sandbox::new(organization.stack(stack));
    let rule =
        "[[accept]]\nresource = \"Outbox\"\npath = \"/DelaySeconds\"\nreason = \"slow on purpose\"";
    sandbox.write("cfndrift.accept.toml", format!("format = 1\n{rule}\n"));

    let page = sandbox.run("preview-revert shop --yes").exits(0).stdout.replace("\n  ", " ");
    let order = [
        "may DESTROY 1",
        "REPLACES Ledger",
        "stack policy forbids replacing Ledger",
        "ITS DATA IS LOST",
        "found it in sync",
        "slow on purpose",
        "Changed in place",
        "Left as it is",
        "Nested stacks",
        "FAIL  Acme::Guard::Tables",
        "WARN  Acme::Guard::Queues",
    ];
    assert!(order.map(|text| page.find(text).expect(&page)).is_sorted(), "{page}");
}

#[test]
fn a_nested_stack_is_reverted_through_its_root() {
    let child = Stack::new("Mail").checked().resource(Resource::drifted_queue("Outbox"));
    let sandbox = Sandbox::with_stacks([shop().nested(child)]);
    let ran = sandbox.run(&format!("preview-revert {} --yes", sandbox.aws.stack_id("shop/Mail")));
    ran.exits(0).prints("its root stack shop").prints("shop › Orders").prints("Outbox");
    assert_eq!(
        sandbox.aws.calls_to("CreateChangeSet")[0].parameters["StackName"],
        sandbox.aws.stack_id("shop")
    );
}

#[test]
fn values_are_masked_unless_asked_for() {
    let worker =
        Resource::declared("Worker").set("/Environment/Variables/DB_PASSWORD", "hunter2-new");
    let sandbox = Sandbox::with_stacks([shop().resource(worker.since_last_check())]);
    let ran = sandbox.run("preview-revert shop --yes").exits(0).prints("DB_PASSWORD  <masked>");
    assert!(!format!("{ran:?}").contains("hunter2"), "{ran:?}");
    sandbox.run("preview-revert shop --yes --show-secrets").prints("hunter2-new → hunter2-old");
}

#[test]
fn a_template_with_language_extensions_is_sent_again() {
    let template = format!("Transform: AWS::LanguageExtensions\n{TEMPLATE}");
    let sandbox = Sandbox::with_stacks([shop().template(&template).processed_template(TEMPLATE)]);
    sandbox.run("preview-revert shop --yes").exits(0);
    let sent = &sandbox.aws.calls_to("CreateChangeSet")[0].parameters;
    assert_eq!((&sent["TemplateBody"], sent.get("UsePreviousTemplate")), (&template, None));
}

#[test]
fn a_template_that_aws_may_have_damaged_is_not_sent_back() {
    let template = format!("Transform: AWS::LanguageExtensions\nDescription: Café\n{TEMPLATE}");
    let sandbox = Sandbox::with_stacks([shop().template(&template).processed_template(TEMPLATE)]);
    sandbox.run("preview-revert shop --yes").exits(2).warns("--template");
    assert!(sandbox.aws.calls_to("CreateChangeSet").is_empty());

    sandbox.write("shop.yaml", format!("\u{feff}{template}"));
    let ran = sandbox.run("preview-revert shop --yes --template shop.yaml").exits(0);
    assert!(!ran.prints("50 → 5").stdout.contains("differs"));
    assert_eq!(sandbox.aws.calls_to("CreateChangeSet")[0].parameters["TemplateBody"], template);
}

#[test]
fn a_copy_of_the_template_with_undeployed_edits_is_pointed_out() {
    let sandbox = Sandbox::with_stacks([shop()]);
    sandbox.write("shop.yaml", TEMPLATE.replace("Timeout: 30", "Timeout: 60"));
    let ran = sandbox.run("preview-revert shop --yes --template shop.yaml").exits(0);
    ran.prints("also deploys your edits").prints("30 → 60");
}

#[test]
fn a_replacement_that_aws_omits_when_asked_for_values_is_still_shown() {
    let ledger = Resource::declared("Ledger").phantom_replacement("TableName");
    let sandbox = Sandbox::with_stacks([shop().resource(ledger.omitted_with_values())]);
    let ran = sandbox.run("preview-revert shop --yes").exits(0).prints("REPLACES Ledger");
    assert_eq!(ran.prints("50 → 5").stdout.matches("/DelaySeconds").count(), 1);
}

#[test]
fn a_nested_stack_that_aws_did_not_examine_makes_the_preview_incomplete() {
    let child = Stack::new("Mail").checked().resource(Resource::drifted_queue("Outbox"));
    let sandbox = Sandbox::with_stacks([shop().nested(child.not_examined())]);
    let page =
        sandbox.run("preview-revert shop --yes").exits(2).prints("in Mail is not known").stdout;
    assert!(!page.contains("nothing is replaced") && !page.contains("Outbox"), "{page}");
    assert!(sandbox.aws.change_sets().is_empty());
}

#[cfg(unix)]
#[test]
fn the_change_set_is_named_even_if_the_process_is_killed() {
    use std::io::{BufRead, BufReader};

    let sandbox = Sandbox::with_stacks([shop()]);
    sandbox.aws.hold_jobs();
    let mut child = sandbox.spawn("preview-revert shop --yes");
    sandbox.wait_for_calls("DescribeChangeSet", 1);
    let announced = BufReader::new(child.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    crate::support::signal(&child, "HUP");
    sandbox.aws.release_jobs();
    child.wait().unwrap();
    let name = &sandbox.aws.calls_to("CreateChangeSet")[0].parameters["ChangeSetName"];
    assert!(announced.contains(name.as_str()), "{announced}");
}

#[test]
fn an_empty_change_set_is_not_kept() {
    let sandbox = Sandbox::with_stacks([Stack::new("calm").queues(1).checked()]);
    for line in ["preview-revert calm --yes", "preview-revert calm --yes --keep"] {
        let ran = sandbox.run(line).exits(0).prints("nothing to revert");
        assert!(!ran.stderr.contains("--keep"), "{ran:?}");
    }
    assert!(sandbox.aws.change_sets().is_empty());
}

#[test]
fn nothing_is_created_without_consent_or_under_read_only() {
    let sandbox = Sandbox::with_stacks([shop()]);
    sandbox.run("preview-revert shop").exits(2).warns("--yes");
    sandbox.run("preview-revert shop --yes --read-only").exits(2).warns("--read-only");
    assert!(sandbox.aws.calls_to("CreateChangeSet").is_empty());
}

#[test]
fn a_stack_set_instance_is_told_what_to_do_instead() {
    let set = StackSet::new("baseline", Stack::new("baseline").queues(1));
    let sandbox = Sandbox::new(
        Organization::new().stack_set(set.instance(Instance::new(HOME_ACCOUNT, HOME_REGION))),
    );
    let instance = sandbox.aws.instance_stack_id("baseline", HOME_ACCOUNT, HOME_REGION);
    sandbox
        .run(&format!("preview-revert {instance} --yes"))
        .exits(2)
        .prints("the StackSet baseline,");
    assert!(sandbox.aws.calls_to("CreateChangeSet").is_empty());
}

#[test]
fn a_lost_reply_neither_doubles_the_change_set_nor_leaves_it() {
    let sandbox = Sandbox::with_stacks([shop()]);
    sandbox.aws.inject("CreateChangeSet", Fault::DropReply, 1);
    sandbox.run("preview-revert shop --yes").exits(0);
    assert!(sandbox.aws.change_sets().is_empty());
}

#[test]
fn each_denial_is_named_and_a_change_set_that_remains_is_too() {
    let sandbox = Sandbox::with_stacks([shop()]);
    let denying = |action| {
        sandbox.aws.allow_everything();
        sandbox.aws.deny(action);
        sandbox.run("preview-revert shop --yes")
    };
    denying("CreateChangeSet").exits(2).warns("cloudformation:CreateChangeSet is denied");
    denying("DescribeChangeSet").exits(2).warns("cloudformation:DescribeChangeSet is denied");
    denying("DescribeChangeSetHooks").exits(0).prints("Could not read the Hooks").prints("50 → 5");
    assert!(sandbox.aws.change_sets().is_empty());
    denying("DeleteChangeSet")
        .exits(2)
        .warns("on the stack shop could not be deleted")
        .warns("delete-change-set --stack-name shop --change-set-name cfndrift-revert-");
}

#[cfg(unix)]
#[test]
fn an_interrupt_deletes_the_change_set_even_while_it_is_being_created() {
    for signal in ["INT", "TERM"] {
        let sandbox = Sandbox::with_stacks([shop()]);
        sandbox.aws.hold_jobs();
        let child = sandbox.spawn("preview-revert shop --yes --keep");
        sandbox.wait_for_calls("DescribeChangeSet", 1);
        crate::support::signal(&child, signal);
        sandbox.wait_for_calls("DeleteChangeSet", 1);
        assert_eq!(sandbox.aws.change_sets().len(), 1);
        sandbox.aws.release_jobs();
        Ran::of(child).exits(130);
        assert!(sandbox.aws.change_sets().is_empty());
    }
}

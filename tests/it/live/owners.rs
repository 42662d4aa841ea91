//! An addition that another resource declares, in commands that make no live read.

use cfndrift::internal::sim::{Denial, ManualChange, Resource, Stack};
use serde_json::{Value, json};

use super::differences;
use crate::support::{Sandbox, resource, stack};
use crate::undo::commands;

const GROUP: &str = "sg-0123456789abcdef0";

fn rule(port: u16) -> Value {
    json!({"IpProtocol": "tcp", "FromPort": port, "ToPort": port, "CidrIp": "10.0.0.0/8"})
}

fn group() -> Resource {
    let properties = json!({"GroupDescription": "data", "SecurityGroupIngress": [rule(443)]});
    Resource::new("Group", "AWS::EC2::SecurityGroup", properties)
        .physical_id(GROUP)
        .reports_attachments()
}

fn ingress(port: u16) -> Resource {
    let mut properties = rule(port);
    properties["GroupId"] = GROUP.into();
    Resource::new("Ingress", "AWS::EC2::SecurityGroupIngress", properties)
}

fn two_stacks(group: Resource) -> Sandbox {
    let app = Stack::new("app").resource(ingress(5432).unsupported());
    let sandbox = Sandbox::with_stacks([Stack::new("data").resource(group), app]);
    sandbox.run("scan --stack data");
    sandbox
}

#[test]
fn a_rule_of_a_stack_outside_the_selection_is_no_drift() {
    let sandbox = two_stacks(group());
    let report = sandbox.run("scan --stack data --format json").exits(0).json();
    assert_eq!(report["stacks"].as_array().unwrap().len(), 1);
    let group = resource(stack(&report, "data"), "Group");
    assert_eq!(group["status"], "MODIFIED");
    assert_eq!(group["differences"][0]["reason"], "declared by Ingress in stack app");
    sandbox.run("check data Group").exits(0);
    assert_eq!(sandbox.run("undo data").exits(0).warns("nothing to undo").stdout, "");
    assert_eq!(sandbox.run("codify data").exits(0).stdout, "");
}

#[test]
fn undo_revokes_only_the_rule_that_nobody_declares() {
    let sandbox = two_stacks(group().manual(ManualChange::AuthorizeIngress(rule(22))));
    let script = sandbox.run("undo data").exits(0).prints("--port 22").stdout;
    assert!(!script.contains("5432") && !script.contains("not read"), "{script}");
}

#[test]
fn a_removed_rule_is_not_taken_to_have_become_the_siblings() {
    let sandbox = two_stacks(group().set("/SecurityGroupIngress", json!([])));
    let script =
        sandbox.run("undo data").exits(0).prints("authorize-security-group-ingress").stdout;
    assert!(!script.contains("revoke"), "{script}");
}

#[test]
fn where_a_stack_is_unread_there_is_no_command_and_no_patch() {
    let sandbox = two_stacks(group());
    sandbox.aws.deny(Denial::of("ListStackResources").on("app"));
    let ran = sandbox.run("undo data").exits(2).prints("NOT RUN: The stack app may declare it");
    assert_eq!(commands(&ran), [""; 0]);
    assert_eq!(
        sandbox.run("codify data").exits(2).warns("The stack app may declare it").stdout,
        ""
    );
}

#[test]
fn a_siblings_policy_is_found_in_its_events_or_else_its_template() {
    let template = "
Resources:
  Role:
    Type: AWS::IAM::Role
    Properties: { Policies: [{ PolicyName: own, PolicyDocument: { Statement: [] } }] }
  Policy:
    Type: AWS::IAM::Policy
    Properties: { PolicyName: default, Roles: [!Ref Role], PolicyDocument: { Statement: [] } }";
    let role = Resource::declared("Role").reports_attachments();
    let sandbox = Sandbox::with_stacks([Stack::new("app").template(template).resource(role)]);
    let scan = |code| differences(&sandbox.run("scan --format json").exits(code).json());
    assert_eq!(scan(0), ["Role cloudformation equivalent /Policies/1"]);
    // The template is read only to mask the models.
    assert_eq!(sandbox.aws.calls_to("GetTemplate").len(), 1);
    sandbox.aws.deny("DescribeStackEvents");
    assert_eq!(scan(0), ["Role cloudformation equivalent /Policies/1"]);
    sandbox.aws.deny("GetTemplate");
    assert_eq!(scan(2), ["Role cloudformation suspect /Policies/1"]);
    assert_eq!(
        commands(&sandbox.run("undo app").exits(2).prints("GetTemplate is denied")),
        [""; 0]
    );
}

#[test]
fn two_empty_documents_are_a_gap_only_if_the_template_sets_properties() {
    let empty = json!({"ExpectedProperties": "{}", "ActualProperties": "{}"});
    let bare = Resource::new("Bare", "AWS::SNS::Topic", json!({}));
    let resources = [Resource::queue("Orders").verbatim(empty), bare];
    let sandbox = Sandbox::with_stacks([Stack::new("app").resources(resources)]);
    let report = sandbox.run("scan --no-deep --format json").exits(0).json();
    let gap = |name| resource(stack(&report, "app"), name)["gap"]["kind"].clone();
    assert_eq!([gap("Orders"), gap("Bare")], [json!("nothing_compared"), Value::Null]);
    let report = sandbox.run("scan --format json").exits(0).json();
    assert_eq!(resource(stack(&report, "app"), "Orders")["gap"], Value::Null);
    assert_eq!(report["notes"], json!([]));
}

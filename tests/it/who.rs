//! `cfndrift who` finds the call behind a change, or says why it cannot.

use std::time::Duration;

use cfndrift::internal::sim::{IndexedBy, Resource, Stack, TrailEvent, Via};
use serde_json::{Value, json};

use crate::support::Sandbox;

fn hours(count: u64) -> Duration {
    Duration::from_hours(count)
}

fn sandbox(resource: Resource) -> Sandbox {
    Sandbox::with_stacks([Stack::new("shop")
        .updated_ago(hours(48))
        .checked()
        .resource(resource.updated_ago(hours(48)))])
}

fn delaying(seconds: &str, age: u64) -> TrailEvent {
    let request =
        json!({ "queueUrl": { "Ref": "Orders" }, "attributes": { "DelaySeconds": seconds } });
    TrailEvent::new("SetQueueAttributes", hours(age), request)
}

#[test]
fn the_call_that_set_the_value_comes_first_and_reads_and_failures_not_at_all() {
    let by_stack = Via::Service("cloudformation.amazonaws.com".to_owned());
    let queue = Resource::drifted_queue("Orders")
        .event(delaying("9", 1).by("Admin/later"))
        .event(delaying("50", 2).by("Admin/refused").failed("AccessDenied"))
        .event(TrailEvent::new("GetQueueAttributes", hours(3), json!({})).by("Admin/reader"))
        .event(delaying("50", 4).by("Admin/oncall").via(Via::Cli).indexed_by(IndexedBy::Arn))
        .event(delaying("5", 47).by("ci-deploy").via(by_stack))
        .event(delaying("50", 100).by("Admin/earlier"));
    let page = sandbox(queue).run("who shop Orders").exits(0).prints("CLI at 203.0.113.").stdout;
    let order = [
        "Candidates since",
        "oncall (role Admin)",
        "later (",
        "before it",
        "earlier (",
        "CloudFormation's own",
        "ci-deploy",
    ];
    assert!(order.map(|text| page.find(text).unwrap()).is_sorted(), "{page}");
    assert!(!page.contains("refused") && !page.contains("reader"), "{page}");
}

#[test]
fn a_call_that_cloudtrail_did_not_index_is_found_by_its_parameters() {
    let other = json!({ "queueUrl": "https://sqs.eu-west-1.amazonaws.com/111122223333/other" });
    let queue = Resource::drifted_queue("Orders")
        .event(delaying("50", 4).indexed_by(IndexedBy::Nothing))
        .event(TrailEvent::new("PurgeQueue", hours(1), other).indexed_by(IndexedBy::Nothing));
    let sandbox = sandbox(queue);
    let page = sandbox.run("who shop Orders").exits(0).prints("oncall (role Admin) called").stdout;
    assert!(!page.contains("PurgeQueue"), "{page}");
    assert!(sandbox.aws.calls_to("LookupEvents").iter().all(|call| !call.throttled));
}

#[test]
fn a_global_services_events_are_read_in_us_east_1() {
    let deletion = TrailEvent::new("DeleteRole", hours(1), json!({ "roleName": { "Ref": "Api" } }));
    let sandbox =
        sandbox(Resource::new("Api", "AWS::IAM::Role", json!({})).deleted().event(deletion));
    sandbox.run("who shop Api").exits(0).prints("called DeleteRole").prints("region=us-east-1");
    assert!(sandbox.aws.calls_to("LookupEvents").iter().all(|call| call.region == "us-east-1"));
}

#[test]
fn a_member_accounts_events_are_read_in_that_account() {
    let queue = Resource::drifted_queue("Orders").event(delaying("50", 4));
    let sandbox = Sandbox::with_stacks([Stack::new("shop")
        .in_account("444455556666")
        .checked()
        .resource(queue)]);
    let line = format!("who {} Orders --member-role DriftReader", sandbox.aws.stack_id("shop"));
    sandbox.run(&line).exits(0).prints("oncall (role Admin) called");
}

#[test]
fn without_events_or_permission_it_says_why_and_links_to_the_console() {
    let (sandbox, link) =
        (sandbox(Resource::drifted_queue("Orders")), "/cloudtrailv2/home?region=eu-west-1");
    sandbox.run("who shop Orders").exits(0).prints("shows no change").prints(link);
    sandbox.aws.deny("LookupEvents");
    let ran = sandbox.run("who shop Orders").exits(2).prints(link);
    assert!(!ran.warns("cloudtrail:LookupEvents is denied").stdout.contains("shows no change"));
    sandbox.run("who shop Order").exits(2).warns("Did you mean Orders?");
}

/// An event that only a search of its service finds.
fn unindexed(name: &str, by: &str, request: Value) -> TrailEvent {
    TrailEvent::new(name, hours(2), request).by(by).indexed_by(IndexedBy::Nothing)
}

#[test]
fn a_resource_whose_id_has_several_parts_is_found_by_all_of_them() {
    let route = |cidr| json!({ "routeTableId": "rtb-0a1b", "destinationCidrBlock": cidr });
    let rule = |bus| json!({ "name": "nightly", "eventBusName": bus });
    let acl = |id| json!({ "name": "edge", "id": id });
    for (kind, id, call, own, other) in [
        (
            "EC2::Route",
            "rtb-0a1b|10.0.0.0/16",
            "DeleteRoute",
            route("10.0.0.0/16"),
            route("10.9.0.0/16"),
        ),
        ("Events::Rule", "orders|nightly", "DeleteRule", rule("orders"), rule("billing")),
        ("WAFv2::WebACL", "edge|0a1b-2c3d|REGIONAL", "DeleteWebACL", acl("0a1b-2c3d"), acl("9f8e")),
    ] {
        let resource = Resource::new("It", &format!("AWS::{kind}"), json!({})).physical_id(id);
        let resource = (resource.deleted().event(unindexed(call, "Admin/author", own)))
            .event(unindexed(call, "Admin/bystander", other));
        let ran = sandbox(resource).run("who shop It").exits(0).prints("◆ author (role Admin)");
        assert!(!ran.stdout.contains("bystander"), "{ran:?}");
    }
}

#[test]
fn a_security_group_rule_is_found_through_its_group() {
    let revoke = json!({ "groupId": "sg-0a1b2c3d", "ipPermissions": { "fromPort": 443 } });
    let group = Resource::new("Group", "AWS::EC2::SecurityGroup", json!({}))
        .physical_id("sg-0a1b2c3d")
        .event(TrailEvent::new("RevokeSecurityGroupIngress", hours(2), revoke));
    let rule = Resource::new(
        "Rule",
        "AWS::EC2::SecurityGroupIngress",
        json!({ "GroupId": "sg-0a1b2c3d" }),
    );
    let stack =
        Stack::new("shop").checked().resources([group, rule.physical_id("sgr-9f8e").deleted()]);
    Sandbox::with_stacks([stack])
        .run("who shop Rule")
        .exits(0)
        .prints("called RevokeSecurityGroupIngress");
}

#[test]
fn a_service_whose_prefix_is_not_its_namespace_is_searched() {
    for kind in [
        "AmazonMQ::Broker",
        "CertificateManager::Certificate",
        "CloudWatch::Alarm",
        "Cognito::IdentityPool",
        "NetworkFirewall::Firewall",
        "OpenSearchServerless::Collection",
    ] {
        let call = format!("Delete{}", kind.split_once("::").unwrap().1);
        let resource = Resource::new("It", &format!("AWS::{kind}"), json!({})).physical_id("it-1");
        let resource =
            resource.deleted().event(unindexed(&call, "Admin/author", json!({ "id": "it-1" })));
        sandbox(resource).run("who shop It").exits(0).prints(&call).prints("author (role Admin)");
    }
}

#[test]
fn each_partition_has_its_own_region_for_global_services() {
    for (region, kind, global, partition) in [
        ("cn-northwest-1", "IAM::Role", "cn-north-1", "aws-cn"),
        ("cn-north-1", "Route53::HostedZone", "cn-northwest-1", "aws-cn"),
        ("us-isob-west-1", "IAM::Role", "us-isob-east-1", "aws-iso-b"),
        ("eusc-de-east-1", "IAM::Role", "eusc-de-east-1", "aws-eusc"),
    ] {
        let event =
            TrailEvent::new("Delete", hours(2), json!({})).indexed_by(IndexedBy::PhysicalId);
        let resource =
            Resource::new("It", &format!("AWS::{kind}"), json!({})).deleted().event(event);
        let sandbox = Sandbox::with_stacks([Stack::new("shop")
            .in_region(region)
            .checked()
            .resource(resource)]);
        let json =
            sandbox.run(&format!("who shop It --region {region} --format json")).exits(0).json();
        assert_eq!(
            (&json["search"]["region"], &json["events"][0]["event_name"]),
            (&json!(global), &json!("Delete"))
        );
        let calls = format!("{:?}", sandbox.aws.calls_to("LookupEvents"));
        assert_eq!(
            calls.contains(&format!("arn:{partition}:iam::")),
            kind == "IAM::Role",
            "{calls}"
        );
    }
}

#[test]
fn json_has_the_ranked_events_without_their_parameters() {
    let secret = json!({ "queueUrl": { "Ref": "Orders" }, "token": "hunter2" });
    let queue = Resource::drifted_queue("Orders")
        .event(TrailEvent::new("TagQueue", hours(2), secret).by("Admin/\u{202e}later"))
        .event(delaying("50", 4));
    let sandbox = sandbox(queue);
    let ran = sandbox.run("who shop Orders --format json").exits(0);
    assert!(!ran.stdout.contains("hunter2") && !ran.stdout.contains('\u{202e}'), "{ran:?}");
    let json = ran.json();
    assert_eq!(json["search"]["complete"], true);
    assert_eq!(json["events"][0]["principal"], "oncall (role Admin)");
    assert_eq!(json["events"][0]["matches"][0]["strength"], "explains");
    assert_eq!(json["events"][1]["principal"], "\u{202e}later (role Admin)");

    sandbox.run("who shop Orders --format csv").exits(2).warns("text or --format json");
    sandbox.aws.deny("LookupEvents");
    assert_eq!(
        sandbox.run("who shop Orders --format json").exits(2).json()["search"]["complete"],
        false
    );
}

//! `cfndrift changes` lists the writes since a time, with what a check of each resource shows.

use std::time::Duration;

use cfndrift::internal::sim::{
    AccountCall, Fault, IndexedBy, Limits, ManualChange, Organization, Resource, Stack, TrailEvent,
    Via,
};
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::{Sandbox, entry};

fn call(name: &str, minutes_ago: u64, request: Value) -> TrailEvent {
    TrailEvent::new(name, Duration::from_mins(minutes_ago), request).indexed_by(IndexedBy::Nothing)
}

fn delaying(seconds: &str, minutes_ago: u64) -> TrailEvent {
    let request =
        json!({ "queueUrl": { "Ref": "Orders" }, "attributes": { "DelaySeconds": seconds } });
    call("SetQueueAttributes", minutes_ago, request)
}

/// In sync at its last check.
fn delayed_queue() -> Resource {
    Resource::drifted_queue("Orders").since_last_check().event(delaying("50", 30))
}

fn shop(resources: impl IntoIterator<Item = Resource>) -> Stack {
    Stack::new("shop").checked().resources(resources)
}

/// More than are all read to find one resource.
fn other_stacks() -> impl Iterator<Item = Stack> {
    (0..60).map(|number| Stack::new(&format!("other-{number}")).queues(1))
}

#[track_caller]
fn changes(sandbox: &Sandbox, flags: &str, exit_code: i32) -> Value {
    sandbox.run(&format!("changes --format json {flags}")).exits(exit_code).json()
}

/// Each change as its call, its place and its result.
fn rows(report: &Value) -> Vec<String> {
    let words = |change: &Value| {
        let fields = ["event_name", "stack", "logical_id", "result"];
        fields.iter().filter_map(|field| change[field].as_str()).join(" ")
    };
    report["changes"].as_array().unwrap().iter().map(words).collect()
}

#[test]
fn writes_and_deployments_are_listed_newest_first_and_each_resource_is_checked_once() {
    let by_stack = Via::Service("cloudformation.amazonaws.com".into());
    let queue = (delayed_queue().event(delaying("9", 40).by("Admin/other")))
        .event(delaying("7", 20).failed("AccessDenied"))
        .event(delaying("5", 89).via(by_stack))
        .event(delaying("8", 150));
    let policy = "arn:aws:iam::aws:policy/AdministratorAccess";
    let role = Resource::new("Api", "AWS::IAM::Role", json!({}))
        .manual(ManualChange::AttachPolicy(policy.into()))
        .event(call(
            "AttachRolePolicy",
            10,
            json!({ "roleName": { "Ref": "Api" }, "policyArn": policy }),
        ));
    let heartbeat = call("UpdateInstanceInformation", 100, json!({ "instanceId": "i-0a1b2c3d" }));
    let calls = [
        AccountCall::new("ssm", heartbeat).repeated_every(Duration::from_mins(11)),
        AccountCall::new("s3", call("PutBucketAcl", 5, json!({ "bucketName": "scratch" }))),
        AccountCall::new("s3", call("DeleteBucket", 5, json!({ "bucketName": "far" })))
            .in_region("us-east-1"),
    ];
    let stack = shop([queue, role]).updated_ago(Duration::from_mins(90));
    let sandbox =
        Sandbox::new(Organization::new().stack(stack).stacks(other_stacks()).calls(calls));
    let report = changes(&sandbox, "", 1);
    let expected = [
        "AttachRolePolicy shop Api needs_attention",
        "SetQueueAttributes shop Orders needs_attention",
        "SetQueueAttributes shop Orders needs_attention",
        "UpdateStack shop deployed",
        "PutBucketAcl no_stack",
    ];
    assert_eq!(rows(&report), expected);
    let [role, own, earlier, deployment, outside] =
        report["changes"].as_array().unwrap().iter().collect_array().unwrap();
    assert_eq!(
        (&role["region"], &role["principal"]),
        (&json!("eu-west-1"), &json!("oncall (role Admin)"))
    );
    assert_eq!(role["findings"][0]["severity"], "critical");
    assert_eq!(
        [own, earlier].map(|change| &change["findings"][0]["from_other_call"]),
        [false, true]
    );
    assert_eq!([deployment, outside].map(|change| &change["kind"]), ["deployment", "outside"]);
    assert_eq!((&report["complete"], &report["searched_from"]), (&json!(true), &report["from"]));
    assert_eq!(report["folded"], json!({ "routine": 9, "cloudformation": 1 }));
    assert_eq!(sandbox.aws.calls_to("DetectStackResourceDrift").len(), 2);
    assert!(sandbox.aws.calls_to("DetectStackDrift").is_empty());

    assert_eq!(rows(&changes(&sandbox, "--by OTHER", 1)), [expected[2]]);
    assert_eq!(
        rows(&changes(&sandbox, "--by arn:aws:iam::111122223333:role/ops/admin", 1))[..3],
        expected[..3]
    );
    assert_eq!(rows(&changes(&sandbox, "--from 15m", 1)), [expected[0], expected[4]]);
    sandbox
        .run("changes --by oncal")
        .exits(0)
        .prints("Left out: the writes of oncall, other, pipeline.");
}

#[test]
fn a_write_is_no_finding_and_silence_is_not_called_in_sync() {
    let sandbox =
        Sandbox::with_stacks([shop([Resource::queue("Orders").event(delaying("50", 30))])]);
    assert_eq!(rows(&changes(&sandbox, "", 0)), ["SetQueueAttributes shop Orders no_difference"]);
    let ran = sandbox
        .run("changes --from 10m")
        .exits(0)
        .prints("Only a scan shows that a stack is in sync");
    assert!(!ran.stdout.contains('✓'), "{ran:?}");
}

#[test]
fn the_history_says_which_stack_to_read_before_cloudformation_is_asked() {
    let sandbox =
        Sandbox::new(Organization::new().stack(shop([delayed_queue()])).stacks(other_stacks()));
    for _ in 0..2 {
        changes(&sandbox, "", 1);
        assert_eq!(sandbox.aws.calls_to("DescribeStackResources").len(), 1);
    }
    let listings = sandbox.aws.calls_to("ListStackResources");
    assert!(listings.iter().all(|call| call.parameter("StackName").unwrap().contains("/shop/")));
    sandbox.run("history").exits(0).prints("DelaySeconds");
}

#[test]
fn a_call_finds_its_resource_by_whatever_name_it_uses() {
    let service = "arn:aws:ecs:eu-west-1:111122223333:service/main/web";
    let secret = "arn:aws:secretsmanager:eu-west-1:111122223333:secret:db/login-Ab12Cd";
    let function =
        json!({ "functionName": "arn:aws:lambda:eu-west-1:111122223333:function:resize:live" });
    for (kind, id, name, request) in [
        ("Lambda::Function", "resize", "UpdateFunctionConfiguration20150331v2", function),
        ("ECS::Service", service, "UpdateService", json!({ "cluster": "main", "service": "web" })),
        (
            "ECS::TaskDefinition",
            "arn:aws:ecs:eu-west-1:111122223333:task-definition/web:7",
            "DeregisterTaskDefinition",
            json!({ "taskDefinition": "web:7" }),
        ),
        ("SecretsManager::Secret", secret, "UpdateSecret", json!({ "secretId": "db/login" })),
        (
            "RDS::DBInstance",
            "orders",
            "ModifyDBInstance",
            json!({ "dBInstanceIdentifier": "Orders" }),
        ),
        (
            "Route53::HostedZone",
            "Z0A1B",
            "UpdateHostedZoneComment",
            json!({ "id": "/hostedzone/Z0A1B" }),
        ),
        (
            "EC2::Instance",
            "i-0a1b2c3d",
            "StopInstances",
            json!({ "set": { "items": [{ "instanceId": "i-0a1b2c3d" }] } }),
        ),
        (
            "Events::Rule",
            "orders|nightly",
            "DisableRule",
            json!({ "name": "nightly", "eventBusName": "orders" }),
        ),
    ] {
        let resource = Resource::new("It", &format!("AWS::{kind}"), json!({ "Description": "a" }));
        let resource =
            resource.physical_id(id).set("/Description", "b").event(call(name, 30, request));
        let namesake = Resource::new("Logs", "AWS::Logs::LogGroup", json!({})).physical_id(id);
        let stacks = [Stack::new("decoy").resource(namesake), shop([resource])];
        let sandbox = Sandbox::new(Organization::new().stacks(stacks).stacks(other_stacks()));
        let found = rows(&changes(&sandbox, "--no-deep", 1));
        assert!(
            found.len() == 1 && found[0].ends_with("shop It needs_attention"),
            "{kind}: {found:?}"
        );
    }
}

#[test]
fn a_write_through_cloud_control_or_by_a_service_is_checked_too() {
    let id = "https://sqs.eu-west-1.amazonaws.com/111122223333/orders";
    let update =
        call("UpdateResource", 30, json!({ "typeName": "AWS::SQS::Queue", "identifier": id }));
    let stack = shop([Resource::drifted_queue("Orders").physical_id(id)]);
    let sandbox = Sandbox::new(
        Organization::new().stack(stack).calls([AccountCall::new("cloudcontrolapi", update)]),
    );
    assert_eq!(rows(&changes(&sandbox, "", 1)), ["UpdateResource shop Orders needs_attention"]);

    let automation = delaying("50", 30).via(Via::Service("ssm.amazonaws.com".into()));
    let sandbox =
        Sandbox::with_stacks([shop([Resource::drifted_queue("Orders").event(automation)])]);
    assert_eq!(rows(&changes(&sandbox, "", 1)).len(), 1);
    sandbox.aws.fix("shop", "Orders");
    let report = changes(&sandbox, "", 0);
    assert_eq!((rows(&report).len(), &report["folded"]["routine"]), (0, &json!(1)));
}

#[test]
fn a_policy_that_another_stack_declares_is_checked_when_a_call_names_only_its_role() {
    let deletion =
        call("DeleteRolePolicy", 30, json!({ "roleName": "api", "policyName": "guard" }));
    let role =
        Resource::new("Api", "AWS::IAM::Role", json!({ "RoleName": "api" })).physical_id("api");
    let document =
        json!({ "Statement": [{ "Effect": "Deny", "Action": "s3:*", "Resource": "*" }] });
    let policy = json!({ "PolicyName": "guard", "Roles": ["api"], "PolicyDocument": document });
    let policy = Resource::new("Guard", "AWS::IAM::Policy", policy).deleted();
    let sandbox =
        Sandbox::with_stacks([shop([role.event(deletion)]), Stack::new("guards").resource(policy)]);
    assert_eq!(rows(&changes(&sandbox, "", 1)), ["DeleteRolePolicy guards Guard needs_attention"]);
}

#[test]
fn a_policy_is_checked_although_its_role_is_in_no_stack() {
    let edit = call("PutRolePolicy", 30, json!({ "roleName": "legacy", "policyName": "guard" }));
    let document =
        json!({ "Statement": [{ "Effect": "Deny", "Action": "s3:*", "Resource": "*" }] });
    let policy = json!({ "PolicyName": "guard", "Roles": ["legacy"], "PolicyDocument": document });
    let policy = Resource::new("Guard", "AWS::IAM::Policy", policy)
        .set("/PolicyDocument/Statement/0/Effect", "Allow");
    let role = Resource::new("Old", "AWS::IAM::Role", json!({ "RoleName": "legacy" }))
        .physical_id("legacy");
    let sandbox =
        Sandbox::with_stacks([shop([policy]), Stack::new("roles").resource(role.event(edit))]);
    let report = changes(&sandbox, "--stack shop", 1);
    assert_eq!(rows(&report), ["PutRolePolicy shop Guard needs_attention"]);
}

#[test]
fn a_child_is_checked_although_the_call_hides_its_id() {
    let request = json!({ "userPoolId": "pool-1", "clientId": "HIDDEN_DUE_TO_SECURITY_REASONS" });
    let pool = Resource::new("Pool", "AWS::Cognito::UserPool", json!({})).physical_id("pool-1");
    let client =
        Resource::new("Web", "AWS::Cognito::UserPoolClient", json!({ "UserPoolId": "pool-1" }));
    let pool = pool.event(call("DeleteUserPoolClient", 30, request));
    let sandbox = Sandbox::with_stacks([shop([pool, client.deleted().since_last_check()])]);
    assert_eq!(rows(&changes(&sandbox, "", 1)), ["DeleteUserPoolClient shop Web needs_attention"]);
}

#[test]
fn a_write_whose_record_names_no_resource_is_not_called_outside_every_stack() {
    for request in [Value::Null, json!({ "omitted": true, "reason": "too large" })] {
        let write = AccountCall::new("states", call("UpdateStateMachine", 30, request));
        let sandbox = Sandbox::new(Organization::new().stack(shop([])).calls([write]));
        assert_eq!(rows(&changes(&sandbox, "", 2)), ["UpdateStateMachine not_checked"]);
    }
    for (service, exit_code) in [("ssm", 2), ("states", 0)] {
        let via = Via::Service(format!("{service}.amazonaws.com"));
        let write =
            AccountCall::new("states", call("UpdateStateMachine", 30, Value::Null).via(via));
        changes(&Sandbox::new(Organization::new().stack(shop([])).calls([write])), "", exit_code);
    }
}

#[test]
fn a_services_write_is_folded_only_when_it_is_known_to_be_in_no_stack() {
    let automation = delaying("50", 30).via(Via::Service("ssm.amazonaws.com".into()));
    let stack = shop([Resource::drifted_queue("Orders").event(automation)]);
    let sandbox = Sandbox::new(Organization::new().stack(stack).stacks(other_stacks()));
    sandbox.aws.deny("DescribeStackResources");
    assert_eq!(rows(&changes(&sandbox, "", 1)).len(), 1);
}

#[test]
fn a_setting_that_has_nothing_to_be_compared_with_is_not_checked() {
    let request = json!({ "targetGroupArn": { "Ref": "Web" }, "healthCheckPath": "/gone" });
    let group =
        Resource::new("Web", "AWS::ElasticLoadBalancingV2::TargetGroup", json!({ "Port": 80 }))
            .set("/HealthCheckPath", "/gone");
    let modify = call("ModifyTargetGroup", 30, request);
    let by_service = modify.clone().via(Via::Service("ecs.amazonaws.com".into()));
    Sandbox::with_stacks([shop([group.clone().event(by_service)])]).run("changes").exits(0);
    let tagging = call("AddTags", 10, json!({ "resourceArns": [{ "Ref": "Web" }] }));
    let modified = shop([group.clone().event(modify).event(tagging)]);
    for stack in [modified.clone(), modified.updated_ago(Duration::from_mins(5))] {
        let sandbox = Sandbox::with_stacks([stack]);
        for _ in 0..2 {
            sandbox.run("changes").exits(2).prints("It set HealthCheckPath");
        }
    }

    let arn = "arn:aws:elasticloadbalancing:eu-west-1:111122223333:targetgroup/web/0a1b";
    let patch = json!({
        "typeName": "AWS::ElasticLoadBalancingV2::TargetGroup",
        "identifier": arn,
        "patchDocument": "HIDDEN_DUE_TO_SECURITY_REASONS",
    });
    let update = AccountCall::new("cloudcontrolapi", call("UpdateResource", 30, patch));
    let account = Organization::new().stack(shop([group.physical_id(arn)])).calls([update]);
    Sandbox::new(account).run("changes").exits(2).prints("It may have set HealthCheckPath");
}

#[test]
fn a_resource_that_a_call_only_mentions_does_not_end_the_search() {
    let arn = "arn:aws:iam::111122223333:policy/clients";
    let attach = call("AttachRolePolicy", 30, json!({ "policyArn": arn, "roleName": "api" }));
    let role = Resource::new("Api", "AWS::IAM::Role", json!({ "RoleName": "api" }));
    let role = role.physical_id("api").manual(ManualChange::AttachPolicy(arn.into()));
    let policy = Resource::new("Clients", "AWS::IAM::ManagedPolicy", json!({})).physical_id(arn);
    let stacks = [shop([role.event(attach)]), Stack::new("policies").resource(policy)];
    for denied in [None, Some("DescribeStackResources")] {
        let sandbox =
            Sandbox::new(Organization::new().stacks(stacks.clone()).stacks(other_stacks()));
        sandbox.run("scan --stack policies").exits(0);
        if let Some(action) = denied {
            sandbox.aws.deny(action);
        }
        let found = rows(&changes(&sandbox, "", 1));
        assert!(found.contains(&"AttachRolePolicy shop Api needs_attention".into()), "{found:?}");
    }
}

#[test]
fn a_rule_of_a_group_in_no_stack_is_checked_although_its_source_is_in_one() {
    let (own, other) = ("sg-0a1b2c3d", "sg-0b2c3d4e");
    let request = json!({ "groupId": other, "ipPermissions": { "groups": [{ "groupId": own }] } });
    let source = Resource::new("Web", "AWS::EC2::SecurityGroup", json!({})).physical_id(own);
    let rule = json!({ "GroupId": other, "IpProtocol": "-1", "SourceSecurityGroupId": own });
    let rule = Resource::new("ToData", "AWS::EC2::SecurityGroupIngress", rule).deleted();
    let target = Resource::new("Data", "AWS::EC2::SecurityGroup", json!({})).physical_id(other);
    let target = target.event(call("RevokeSecurityGroupIngress", 30, request));
    let sandbox = Sandbox::with_stacks([shop([source, rule]), Stack::new("data").resource(target)]);
    let report = changes(&sandbox, "--stack shop", 1);
    assert_eq!(rows(&report), ["RevokeSecurityGroupIngress shop ToData needs_attention"]);
}

#[test]
fn a_parent_in_sync_does_not_speak_for_a_child_that_was_not_checked() {
    let delete = call("DeleteNetworkAclEntry", 30, json!({ "networkAclId": "acl-0a1b2c3d" }));
    let acl = Resource::new("Acl", "AWS::EC2::NetworkAcl", json!({ "VpcId": "vpc-1" }));
    let acl = acl.physical_id("acl-0a1b2c3d").event(delete);
    let rule = Resource::new("Rule", "AWS::EC2::NetworkAclEntry", json!({ "RuleAction": "deny" }));
    let apart = [shop([acl.clone()]), Stack::new("rules").resource(rule.clone().deleted())];
    let report = changes(&Sandbox::with_stacks(apart), "", 2);
    assert_eq!(rows(&report), ["DeleteNetworkAclEntry shop Acl not_checked"]);
    assert!(report["changes"][0]["detail"].as_str().unwrap().contains("rules has one"));

    let together = Sandbox::with_stacks([shop([acl.clone(), rule.unsupported()])]);
    assert_eq!(rows(&changes(&together, "", 2)), ["DeleteNetworkAclEntry shop Rule not_checked"]);
    changes(&Sandbox::with_stacks([shop([acl])]), "", 0);
}

#[test]
fn the_deletion_of_a_stack_that_a_pattern_matches_is_listed() {
    let deletions = ["shop-old", "other"].map(|name| {
        AccountCall::new("cloudformation", call("DeleteStack", 30, json!({ "stackName": name })))
    });
    let sandbox = Sandbox::new(Organization::new().stack(shop([])).calls(deletions));
    assert_eq!(rows(&changes(&sandbox, "--stack shop*", 0)), ["DeleteStack shop-old deployed"]);
}

#[test]
fn a_resource_whose_id_no_call_uses_is_found_beside_the_one_that_is_named() {
    let replace = call(
        "ReplaceNetworkAclEntry",
        30,
        json!({ "networkAclId": "acl-0a1b2c3d", "ruleNumber": 100 }),
    );
    let acl = Resource::new("Acl", "AWS::EC2::NetworkAcl", json!({ "VpcId": "vpc-1" }))
        .physical_id("acl-0a1b2c3d");
    let rule = Resource::new("Rule", "AWS::EC2::NetworkAclEntry", json!({ "RuleAction": "deny" }));
    let sandbox = Sandbox::with_stacks([shop([
        acl.event(replace),
        rule.set("/RuleAction", "allow").since_last_check(),
    ])]);
    assert_eq!(
        rows(&changes(&sandbox, "", 1)),
        ["ReplaceNetworkAclEntry shop Rule needs_attention"]
    );
}

#[test]
fn a_resource_that_nothing_can_check_gets_a_gap_that_names_the_call() {
    let update = call("UpdateApiKey", 30, json!({ "apiKey": "k1a2b3" })).by("Admin/tester");
    let key = Resource::new("Key", "AWS::ApiGateway::ApiKey", json!({ "Enabled": true }));
    let sandbox =
        Sandbox::with_stacks([shop([key.physical_id("k1a2b3").unsupported().event(update)])]);
    let report = changes(&sandbox, "", 2);
    let change = entry(&report["changes"], "result", "not_checked");
    let detail = change["detail"].as_str().unwrap();
    assert!(detail.contains("tester (role Admin) called UpdateApiKey on it at"), "{detail}");
    assert_eq!(change["findings"], json!([]));
}

#[test]
fn read_only_compares_what_the_template_sets_by_a_live_read() {
    let sandbox = Sandbox::with_stacks([shop([delayed_queue()])]);
    sandbox.run("changes --read-only").exits(1).prints("DelaySeconds changed from 5 to 50");
    sandbox.run("changes --read-only --no-deep --no-history").exits(2).prints("? not checked");
    assert!(sandbox.aws.calls().iter().all(|call| !call.action.starts_with("Detect")));
}

#[test]
fn a_search_that_stops_early_says_how_far_it_got_and_exits_2() {
    let heartbeat = call("UpdateInstanceInformation", 110, json!({ "instanceId": "i-0a1b2c3d" }));
    let heartbeat = AccountCall::new("ssm", heartbeat).repeated_every(Duration::from_secs(1));
    let sandbox =
        Sandbox::new(Organization::new().stack(shop([delayed_queue()])).calls([heartbeat]));
    let report = changes(&sandbox, "--timeout 1", 2);
    assert!(
        report["complete"] == false && report["searched_from"].as_str() > report["from"].as_str()
    );
    assert!(report["errors"][0]["message"].as_str().unwrap().contains("searched only back to"));

    let sandbox = Sandbox::with_stacks([shop([Resource::queue("Orders")])]);
    sandbox.run("changes --from 100d").exits(2).prints("only 90 days");
    sandbox.aws.deny("LookupEvents");
    assert_eq!(changes(&sandbox, "", 2)["searched_from"], Value::Null);
    for format in ["text", "markdown", "csv", "html"] {
        sandbox
            .run(&format!("changes --format {format}"))
            .exits(2)
            .prints("cloudtrail:LookupEvents is denied");
    }
}

#[test]
fn a_write_whose_stack_or_result_cannot_be_read_is_not_called_harmless() {
    for denied in ["ListStacks", "ListStackResources", "DetectStackResourceDrift", "GetResource"] {
        let sandbox =
            Sandbox::with_stacks([shop([Resource::queue("Orders").event(delaying("50", 30))])]);
        sandbox.aws.deny(denied);
        let report = changes(&sandbox, "", 2);
        assert!(!rows(&report)[0].ends_with("no_stack"), "{denied}: {report:#}");
    }
    let sandbox =
        Sandbox::new(Organization::new().stack(shop([delayed_queue()])).stacks(other_stacks()));
    sandbox.aws.deny("DescribeStackResources");
    sandbox.aws.inject("LookupEvents", Fault::Throttle, 2);
    sandbox.aws.set_limits(Limits { empty_pages: true, ..Limits::default() });
    changes(&sandbox, "", 1);
}

#[test]
fn a_member_accounts_writes_are_read_with_org() {
    let sandbox = Sandbox::with_stacks([shop([delayed_queue()]).in_account("444455556666")]);
    let report = changes(&sandbox, "--org --member-role DriftReader", 1);
    assert_eq!(report["changes"][0]["account"], "444455556666");
}

#[test]
fn no_format_has_a_parameter_a_variable_or_a_control_character() {
    let variables = json!({ "Environment": { "Variables": { "MODE": "plain-before" } } });
    let request = json!({ "functionName": { "Ref": "Api" }, "description": "hunter2" });
    let update = call("UpdateFunctionConfiguration", 30, request).by("Admin/=1<b>\u{1b}[2J");
    let function = Resource::new("Api", "AWS::Lambda::Function", variables);
    let function = function.set("/Environment/Variables/MODE", "plain-after").event(update);
    let sandbox = Sandbox::with_stacks([shop([function])]);
    for format in ["text", "json", "markdown", "csv", "html"] {
        let ran = sandbox.run(&format!("changes --format {format}")).exits(1).prints("MODE");
        let forbidden = ["hunter2", "plain-", "\u{1b}", ",=1", "<td>=1<b>"];
        assert!(!forbidden.iter().any(|text| ran.stdout.contains(text)), "{ran:?}");
    }
}

#[test]
fn a_time_of_day_is_local_and_a_bad_time_names_the_forms() {
    let sandbox = Sandbox::with_stacks([shop([])]).env("TZ", "JST-9");
    sandbox.run("changes --from 02:10").exits(0).prints("02:10 JST (17:10 UTC)");
    sandbox.run("history --from 02:10").exits(0).warns("02:10 JST (17:10 UTC)");
    sandbox.run("changes --from 210").exits(2).warns("a time such as 02:10");
    sandbox.run("changes --from 2999-01-01").exits(2).warns("is in the future");
    sandbox.run("changes --format sarif").exits(2).warns("Use text, json, csv, markdown or html");
}

#[test]
fn the_demo_has_a_nights_incident_and_its_history_agrees_with_cloudtrail() {
    let sandbox = Sandbox::empty();
    let report = changes(&sandbox, "--demo --from 30d", 1);
    assert!(
        rows(&report)
            .contains(&"UpdateFunctionConfiguration checkout-orders Worker needs_attention".into())
    );
    let history = sandbox.run("history --demo --format json").exits(0).json();
    let open = history["episodes"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|episode| episode["outcome"] == "open");
    let changes = report["changes"].as_array().unwrap();
    let mut compared = 0;
    for (episode, change) in open.cartesian_product(changes) {
        let finding = &change["findings"][0];
        if finding["id"] == episode["id"] && finding["from_other_call"] == false {
            let times = [&episode["last_clean_at"], &change["time"], &episode["first_seen_at"]];
            let [clean, changed, seen] =
                times.map(|time| time.as_str().unwrap().parse::<Timestamp>().unwrap());
            // Each run of the demo has a clock of its own.
            let margin = SignedDuration::from_mins(15);
            assert!((clean - margin..=seen + margin).contains(&changed), "{change:#} {episode:#}");
            compared += 1;
        }
    }
    assert!(compared >= 7, "{compared}");
}

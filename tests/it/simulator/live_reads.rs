//! The live reads against the simulator's services: what each returns, and how each fails.

use std::sync::Arc;

use cfndrift::internal::aws::session::{Members, Sessions};
use cfndrift::internal::aws::{AwsClient, AwsRuntime, CallPolicy, Login};
use cfndrift::internal::model::live::{IamIdentity, LiveItems, LiveRead};
use cfndrift::internal::model::{Cause, Scope};
use cfndrift::internal::sim::{Fault, Faults, HOME_ACCOUNT, Limits, ManualChange, Resource};
use itertools::Itertools;
use serde_json::{Value, json};

use super::*;

const TEMPLATE: &str = r#"
Parameters:
  Token: { Type: String, NoEcho: true, Default: hunter2 }
Resources:
  Alerts:
    Type: AWS::SNS::Subscription
    Properties: { TopicArn: !Ref Topic, Protocol: sqs, Endpoint: !GetAtt Queue.Arn, FilterPolicy: { kind: [a] } }
  Role:
    Type: AWS::IAM::Role
    Properties:
      RoleName: app
      Policies: [{ PolicyName: own, PolicyDocument: { Statement: [{ Resource: "a+b c%20é" }] } }]
  Policy:
    Type: AWS::IAM::Policy
    Properties: { PolicyName: default, Roles: [!Ref Role], PolicyDocument: { Statement: [] } }
  Bucket: { Type: AWS::S3::Bucket, Properties: { BucketName: files } }
  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Statement: { Principal: { AWS: ["444455556666"] }, Action: [s3:GetObject], Condition: { Bool: { a: true } } }
  Queue: { Type: AWS::SQS::Queue, Properties: { DelaySeconds: 5, Tags: [{ Key: a, Value: !Sub "x${Token}" }] } }
  Topic: { Type: AWS::SNS::Topic, Properties: { Subscription: [{ Protocol: email, Endpoint: a@example.com }] } }
  Function: { Type: AWS::Lambda::Function, Properties: { FunctionName: send } }
  Permission:
    Type: AWS::Lambda::Permission
    Properties:
      { FunctionName: !GetAtt Function.Arn, Action: lambda:InvokeFunction, Principal: sns.amazonaws.com, SourceArn: !Ref Topic }
  Group:
    Type: AWS::EC2::SecurityGroup
    Properties: { VpcId: vpc-1, SecurityGroupIngress: [{ IpProtocol: "6", FromPort: 443, ToPort: 443, CidrIp: 10.0.0.1/8 }] }
  Rule:
    Type: AWS::EC2::SecurityGroupIngress
    Properties: { GroupId: !Ref Group, IpProtocol: "-1", SourceSecurityGroupId: sg-1 }
  Table: { Type: AWS::EC2::RouteTable, Properties: { VpcId: vpc-1 } }
  Route:
    Type: AWS::EC2::Route
    Properties: { RouteTableId: !Ref Table, DestinationCidrBlock: 0.0.0.0/0, GatewayId: igw-1 }
  Zone: { Type: AWS::Route53::HostedZone, Properties: { Name: example.com } }
  Records:
    Type: AWS::Route53::RecordSetGroup
    Properties:
      HostedZoneId: !Ref Zone
      RecordSets:
        - { Name: "*.Example.com", Type: A, SetIdentifier: blue, Weight: 1, TTL: 60, ResourceRecords: [192.0.2.1] }
        - { Name: "*.Example.com", Type: A, SetIdentifier: green, Weight: 0, TTL: 60, ResourceRecords: [192.0.2.2] }
        - { Name: www.example.com, Type: A, TTL: 60, ResourceRecords: [192.0.2.3] }
Outputs:
  Queue: { Value: !GetAtt Queue.Arn, Export: { Name: !Sub "${AWS::StackName}-queue" } }
"#;

fn app() -> Stack {
    Stack::new("app").template(TEMPLATE)
}

/// A read-only client, since every live read must work under `--read-only`.
fn client(aws: &Simulator) -> AwsClient {
    let sessions = Sessions::in_process(aws.http_client(), HOME_REGION, Members::default());
    let policy = CallPolicy { read_only: true, ..CallPolicy::default() };
    let runtime = Arc::new(AwsRuntime::new(policy, tokio::sync::mpsc::unbounded_channel().0));
    let profile = sessions.profiles().remove(0);
    Login::new(runtime, sessions, profile).client(Scope::new(HOME_ACCOUNT, HOME_REGION))
}

async fn read(aws: &Simulator, read: &LiveRead) -> LiveItems {
    client(aws)
        .read_live(read, &|_| false)
        .await
        .unwrap_or_else(|failure| panic!("{read:?}: {failure}"))
}

async fn items(aws: &Simulator, target: LiveRead) -> Value {
    read(aws, &target).await.unwrap().into()
}

/// Each kind of read, with the resource that it reads and the first permission that it needs.
fn every_read(aws: &Simulator) -> Vec<(&'static str, &'static str, LiveRead)> {
    let id = |logical_id| aws.physical_id("app", logical_id);
    let records = LiveRead::RecordSets { zone: id("Zone"), name: "*.example.com.".into() };
    vec![
        ("Role", "iam:ListRolePolicies", LiveRead::InlinePolicies(IamIdentity::Role, id("Role"))),
        (
            "Role",
            "iam:ListAttachedRolePolicies",
            LiveRead::ManagedPolicies(IamIdentity::Role, id("Role")),
        ),
        ("Bucket", "s3:GetBucketPolicy", LiveRead::BucketPolicy(id("Bucket"))),
        ("Bucket", "s3:GetBucketPublicAccessBlock", LiveRead::PublicAccessBlock(id("Bucket"))),
        ("Queue", "sqs:GetQueueAttributes", LiveRead::QueuePolicy(id("Queue"))),
        ("Topic", "sns:GetTopicAttributes", LiveRead::TopicPolicy(id("Topic"))),
        ("Topic", "sns:ListSubscriptionsByTopic", LiveRead::Subscriptions(id("Topic"))),
        ("Alerts", "sns:GetSubscriptionAttributes", LiveRead::SubscriptionAttributes(id("Alerts"))),
        ("Function", "lambda:ListFunctionUrlConfigs", LiveRead::FunctionUrls(id("Function"))),
        ("Group", "ec2:DescribeSecurityGroupRules", LiveRead::SecurityGroupRules(id("Group"))),
        ("Table", "ec2:DescribeRouteTables", LiveRead::Routes(id("Table"))),
        ("Zone", "route53:ListResourceRecordSets", records),
        ("Function", "lambda:GetPolicy", LiveRead::FunctionPermissions(id("Function"))),
    ]
}

async fn read_everything(aws: &Simulator) -> Vec<LiveItems> {
    let mut all = Vec::new();
    for (.., target) in every_read(aws) {
        all.push(read(aws, &target).await);
    }
    all
}

#[tokio::test(start_paused = true)]
async fn policies_come_back_decoded_and_as_their_service_stores_them() {
    let aws = simulate(app());
    assert_eq!(
        items(&aws, LiveRead::InlinePolicies(IamIdentity::Role, "app".into())).await,
        json!([
            { "PolicyName": "default", "PolicyDocument": { "Statement": [] } },
            { "PolicyName": "own", "PolicyDocument": { "Statement": [{ "Resource": "a+b c%20é" }] } },
        ])
    );
    assert_eq!(aws.calls_to("GetRolePolicy")[0].region, "us-east-1");
    assert_eq!(
        items(&aws, LiveRead::BucketPolicy("files".into())).await,
        json!([{ "Version": "2008-10-17", "Statement": [{
            "Principal": { "AWS": "arn:aws:iam::444455556666:root" },
            "Action": "s3:GetObject",
            "Condition": { "Bool": { "a": "true" } },
        }]}])
    );
    let (topic, queue) = (aws.physical_id("app", "Topic"), aws.physical_id("app", "Queue"));
    assert_eq!(items(&aws, LiveRead::QueuePolicy(queue)).await, json!([]));
    assert_eq!(
        items(&aws, LiveRead::TopicPolicy(topic.clone())).await[0]["Id"],
        "__default_policy_ID"
    );
    let permissions = items(&aws, LiveRead::FunctionPermissions("send".into())).await;
    assert_eq!(permissions[0]["Sid"], aws.physical_id("app", "Permission"));
    assert_eq!(permissions[0]["Condition"], json!({ "ArnLike": { "AWS:SourceArn": topic } }));
    let subscription = LiveRead::SubscriptionAttributes(aws.physical_id("app", "Alerts"));
    assert_eq!(items(&aws, subscription.clone()).await[0]["FilterPolicy"], r#"{"kind":["a"]}"#);
    aws.set("app", "Alerts", "/FilterPolicy", "");
    assert_eq!(items(&aws, subscription).await[0].get("FilterPolicy"), None);
}

#[tokio::test(start_paused = true)]
async fn rules_routes_and_records_include_defaults_and_use_the_templates_names() {
    let aws = simulate(app());
    let (all, id) = ("0.0.0.0/0", |logical_id| aws.physical_id("app", logical_id));
    let group = id("Group");
    assert_eq!(
        items(&aws, LiveRead::SecurityGroupRules(group.clone())).await,
        json!([
            { "OfGroupId": group, "IsEgress": true, "IpProtocol": "-1", "FromPort": -1, "ToPort": -1, "CidrIp": all },
            { "OfGroupId": group, "IsEgress": false, "IpProtocol": "-1", "FromPort": -1, "ToPort": -1, "GroupId": "sg-1", "GroupOwnerId": HOME_ACCOUNT },
            { "OfGroupId": group, "IsEgress": false, "IpProtocol": "tcp", "FromPort": 443, "ToPort": 443, "CidrIp": "10.0.0.0/8" },
        ])
    );
    assert_eq!(
        items(&aws, LiveRead::Routes(id("Table"))).await,
        json!([
            { "Origin": "CreateRouteTable", "State": "active", "DestinationCidrBlock": "10.0.0.0/16", "GatewayId": "local" },
            { "Origin": "CreateRoute", "State": "active", "DestinationCidrBlock": all, "GatewayId": "igw-1" },
        ])
    );
    assert_eq!(id("Route"), format!("{}|{all}", id("Table")));
    let records =
        |name: &str| LiveRead::RecordSets { zone: "example.com.".into(), name: name.into() };
    assert_eq!(
        items(&aws, records("*.example.com.")).await,
        json!([
            { "Name": "*.example.com.", "Type": "A", "TTL": 60, "ResourceRecords": ["192.0.2.1"], "SetIdentifier": "blue", "Weight": 1 },
            { "Name": "*.example.com.", "Type": "A", "TTL": 60, "ResourceRecords": ["192.0.2.2"], "SetIdentifier": "green", "Weight": 0 },
        ])
    );
    // The listing starts at this name and goes on to www.
    assert_eq!(items(&aws, records("api.example.com.")).await, json!([]));
}

#[tokio::test(start_paused = true)]
async fn each_manual_change_shows_in_one_read_until_it_is_fixed() {
    let aws = simulate(app());
    let clean = read_everything(&aws).await;
    let policy = json!({ "Statement": [{ "Effect": "Allow", "Principal": "*", "Action": "*" }] });
    let rule = json!({ "IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "CidrIp": "0.0.0.0/0" });
    for (resource, change) in [
        ("Role", ManualChange::AttachPolicy("arn:aws:iam::aws:policy/AdministratorAccess".into())),
        ("Role", ManualChange::PutInlinePolicy("extra".into(), policy.clone())),
        ("Bucket", ManualChange::PutPolicy(policy.clone())),
        ("Queue", ManualChange::PutPolicy(policy.clone())),
        ("Topic", ManualChange::PutPolicy(policy)),
        ("Bucket", ManualChange::DisablePublicAccessBlock),
        ("Bucket", ManualChange::DeletePublicAccessBlock),
        ("Group", ManualChange::AuthorizeIngress(rule.clone())),
        ("Group", ManualChange::AuthorizeEgress(rule)),
        (
            "Function",
            ManualChange::AddPermission(json!({ "Action": "lambda:*", "Principal": "*" })),
        ),
        ("Function", ManualChange::CreateUrl("NONE".into())),
        ("Topic", ManualChange::Subscribe("https".into(), "https://example.com".into())),
        ("Table", ManualChange::CreateRoute(json!({ "DestinationCidrBlock": "192.0.2.0/24" }))),
    ] {
        aws.manual("app", resource, change.clone());
        let changed = read_everything(&aws).await;
        let differing = every_read(&aws).into_iter().zip(changed.iter().zip(&clean));
        let differing = differing.filter(|(_, (now, before))| now != before).map(|(it, _)| it.0);
        assert_eq!(differing.collect_vec(), [resource], "{change:?}");
        aws.fix("app", resource);
        assert_eq!(read_everything(&aws).await, clean, "{change:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_deleted_target_is_missing_and_a_denial_names_its_permission() {
    for position in 0..every_read(&simulate(app())).len() {
        let aws = simulate(app());
        let (resource, permission, target) = every_read(&aws).remove(position);
        aws.deny("*");
        let failure = client(&aws).read_live(&target, &|_| false).await.unwrap_err();
        assert_eq!(failure.cause, Cause::Denied);
        assert!(failure.message.starts_with(permission), "{failure}");

        aws.allow_everything();
        aws.delete_resource("app", resource);
        // Lambda does not tell a missing function from a missing policy.
        let missing = (permission == "lambda:GetPolicy").then(Vec::new);
        assert_eq!(read(&aws, &target).await, missing, "{target:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn short_pages_and_passing_faults_change_no_answer() {
    let aws = simulate(app());
    let expected = read_everything(&aws).await;
    let actions = aws.calls().into_iter().map(|call| call.action).unique().collect_vec();
    aws.set_limits(Limits { page_size: 1, empty_pages: true, ..Limits::default() });
    assert_eq!(read_everything(&aws).await, expected);
    for (action, fault) in actions.iter().cartesian_product(Fault::TRANSIENT) {
        aws.inject(action, *fault, 1);
    }
    assert_eq!(read_everything(&aws).await, expected);
}

#[tokio::test(start_paused = true)]
async fn a_lasting_throttle_is_a_failure_in_every_service() {
    let aws = simulate(app());
    aws.set_faults(Faults::new(1, 1.0, &[Fault::Throttle]));
    for (.., target) in every_read(&aws) {
        let failure = client(&aws).read_live(&target, &|_| false).await.unwrap_err();
        assert_eq!(failure.cause, Cause::Throttled, "{target:?}: {failure}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_target_elsewhere_is_read_there_or_fails_but_is_never_missing() {
    let aws = simulate(app().in_region("us-east-1"));
    let queue = aws.physical_id("app", "Queue");
    assert_eq!(items(&aws, LiveRead::QueuePolicy(queue.clone())).await, json!([]));
    let topic = LiveRead::Subscriptions(aws.physical_id("app", "Topic"));
    assert_eq!(read(&aws, &topic).await.unwrap().len(), 2);
    let foreign_queue = LiveRead::QueuePolicy(queue.replace(HOME_ACCOUNT, "444455556666"));
    for target in [LiveRead::BucketPolicy("files".into()), foreign_queue] {
        assert!(client(&aws).read_live(&target, &|_| false).await.is_err(), "{target:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn events_hold_resolved_properties_and_imports_follow_exports() {
    let consumer = "Resources: { Q: { Type: AWS::SQS::Queue, Properties: { Source: !ImportValue app-queue } } }";
    let stacks = [app(), Stack::new("consumer").template(consumer)];
    let client = cloudformation(&Simulator::new(Organization::new().stacks(stacks)));
    let properties = async |stack, id| {
        let events = client.describe_stack_events().stack_name(stack).send().await.unwrap();
        let event = events.stack_events().iter().find(|it| it.logical_resource_id() == Some(id));
        event.unwrap().resource_properties().unwrap().parse::<Value>().unwrap()
    };
    assert_eq!(
        properties("app", "Queue").await,
        json!({ "DelaySeconds": "5", "Tags": [{ "Key": "a", "Value": "x****" }] })
    );
    let exports = client.list_exports().send().await.unwrap();
    assert_eq!(exports.exports()[0].name(), Some("app-queue"));
    assert_eq!(properties("consumer", "Q").await["Source"].as_str(), exports.exports()[0].value());
}

#[tokio::test(start_paused = true)]
async fn a_detection_can_report_a_siblings_rule_as_added() {
    let aws = simulate(app().checked().resource(Resource::declared("Group").reports_attachments()));
    let client = cloudformation(&aws);
    assert!(statuses(&client, "app").await.contains(&"Group MODIFIED".into()));
    aws.delete_resource("app", "Rule");
    detect(&client, "app").await;
    assert!(statuses(&client, "app").await.contains(&"Group IN_SYNC".into()));
}

#[tokio::test(start_paused = true)]
async fn the_demo_holds_two_changes_that_aws_does_not_report() {
    let aws = Simulator::demo();
    let role =
        LiveRead::ManagedPolicies(IamIdentity::Role, aws.physical_id("payments-prod", "ApiRole"));
    assert_eq!(
        items(&aws, role.clone()).await,
        json!(["arn:aws:iam::aws:policy/AdministratorAccess"])
    );
    let bucket = LiveRead::BucketPolicy(aws.physical_id("customer-exports", "Bucket"));
    assert_eq!(items(&aws, bucket.clone()).await[0]["Statement"][1]["Principal"], "*");
    let client = cloudformation(&aws);
    assert!(statuses(&client, "payments-prod").await.contains(&"ApiRole IN_SYNC".into()));
    assert_eq!(statuses(&client, "customer-exports").await, ["Bucket IN_SYNC"]);

    assert!(aws.fix("payments-prod", "ApiRole") && aws.fix("customer-exports", "TlsOnly"));
    assert_eq!(items(&aws, role).await, json!([]));
    assert_eq!(items(&aws, bucket).await[0]["Statement"][1], Value::Null);
}

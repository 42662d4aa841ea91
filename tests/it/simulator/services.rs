//! STS, Organizations, the Account API, CloudTrail, CloudWatch and SNS.

use aws_sdk_account::types::RegionOptStatus;
use aws_sdk_cloudtrail::types::{LookupAttribute, LookupAttributeKey};
use aws_sdk_cloudwatch::types::{Dimension, MetricDatum};
use cfndrift::internal::sim::{
    Account, Denial, HOME_ACCOUNT, IndexedBy, MEMBER_ROLE, Resource, Role, TrailEvent,
};
use serde_json::json;

use super::*;

const MEMBER: &str = "444455556666";

fn organization() -> Organization {
    Organization::new().account(Account::new(MEMBER, "billing"))
}

fn assume(
    simulator: &Simulator,
    role: &str,
) -> aws_sdk_sts::operation::assume_role::builders::AssumeRoleFluentBuilder {
    let call = aws_sdk_sts::Client::new(&config(simulator)).assume_role();
    call.role_arn(format!("arn:aws:iam::{MEMBER}:role/{role}")).role_session_name("test")
}

#[tokio::test]
async fn an_assumed_role_acts_in_its_account_within_its_session_policy() {
    let simulator = Simulator::new(organization().stack(Stack::new("theirs").in_account(MEMBER)));
    let policy = json!({ "Statement": [{ "Effect": "Allow", "Action": "cloudformation:List*", "Resource": "*" }] });
    let granted = assume(&simulator, MEMBER_ROLE).policy(policy.to_string()).send().await.unwrap();
    let config = config_as(&simulator, granted.credentials().unwrap().access_key_id(), HOME_REGION);
    let identity = aws_sdk_sts::Client::new(&config).get_caller_identity().send().await.unwrap();
    assert_eq!(identity.account(), Some(MEMBER));
    let client = Client::new(&config);
    assert_eq!(client.list_stacks().send().await.unwrap().stack_summaries().len(), 1);
    assert!(refusal(client.describe_stacks().send().await).contains("no session policy allows"));
}

#[tokio::test]
async fn unknown_roles_stack_set_roles_and_wrong_codes_are_refused() {
    let guarded = Role::new("Guarded").requiring_mfa("serial-number", "123456");
    let simulator =
        Simulator::new(organization().role(guarded).role(Role::new("stacksets-exec-1")));
    for role in ["Unknown", "stacksets-exec-1", "Guarded"] {
        assert!(refusal(assume(&simulator, role).send().await).starts_with("AccessDenied"));
    }
    let with_code =
        |code| assume(&simulator, "Guarded").serial_number("serial-number").token_code(code);
    assert!(refusal(with_code("000000").send().await).contains("MultiFactorAuthentication"));
    with_code("123456").send().await.unwrap();
}

#[tokio::test]
async fn denials_and_disabled_regions_spare_the_other_regions() {
    let simulator = Simulator::new(organization());
    simulator.deny(Denial::of("List*").in_region("us-east-1"));
    let list = async |region| {
        Client::new(&config_as(&simulator, "test", region)).list_stacks().send().await
    };
    assert!(refusal(list("us-east-1").await).starts_with("AccessDenied"));
    assert!(refusal(list("af-south-1").await).starts_with("InvalidClientTokenId"));
    list(HOME_REGION).await.unwrap();
}

#[tokio::test]
async fn accounts_and_regions_can_be_listed() {
    let config =
        config(&Simulator::new(organization().stack(Stack::new("app").in_region("eu-south-1"))));
    let accounts =
        aws_sdk_organizations::Client::new(&config).list_accounts().send().await.unwrap();
    assert_eq!(accounts.accounts()[1].name(), Some("billing"));
    let regions = aws_sdk_account::Client::new(&config).list_regions();
    let opted_in =
        regions.region_opt_status_contains(RegionOptStatus::Enabled).send().await.unwrap();
    let names: Vec<_> =
        opted_in.regions().iter().filter_map(|region| region.region_name()).collect();
    assert_eq!(names, ["eu-south-1"]);
}

#[tokio::test(start_paused = true)]
async fn cloudtrail_keeps_iam_in_us_east_1_and_answers_twice_a_second() {
    let event =
        TrailEvent::new("PutRolePolicy", 10 * MINUTE, json!({ "roleName": { "Ref": "Role" } }));
    let role = Resource::new("Role", "AWS::IAM::Role", json!({ "RoleName": "app" }))
        .event(event.clone())
        .event(event.indexed_by(IndexedBy::Nothing));
    let simulator = simulate(Stack::new("app").resource(role));
    let lookup = async |region, key, value: &str| {
        let attribute =
            LookupAttribute::builder().attribute_key(key).attribute_value(value).build().unwrap();
        let client = aws_sdk_cloudtrail::Client::new(&config_as(&simulator, "test", region));
        client
            .lookup_events()
            .lookup_attributes(attribute)
            .send()
            .await
            .map(|page| page.events.unwrap())
    };
    assert!(lookup(HOME_REGION, LookupAttributeKey::ResourceName, "app").await.unwrap().is_empty());
    let by_name = lookup("us-east-1", LookupAttributeKey::ResourceName, "app").await.unwrap();
    assert_eq!(by_name.len(), 1);
    assert!(by_name[0].cloud_trail_event().unwrap().contains(r#""roleName":"app""#));
    let by_source = || lookup("us-east-1", LookupAttributeKey::EventSource, "iam.amazonaws.com");
    assert_eq!(by_source().await.unwrap().len(), 2);
    assert_eq!(refusal(by_source().await), "ThrottlingException: Rate exceeded");
}

#[tokio::test]
async fn metrics_arrive_compressed_or_not_up_to_a_thousand_a_call() {
    let simulator = Simulator::new(organization());
    let client = aws_sdk_cloudwatch::Client::new(&config(&simulator));
    let dimension = Dimension::builder().name("Stack").value("app").build();
    let datum =
        MetricDatum::builder().metric_name("Drifted").dimensions(dimension).value(2.0).build();
    let put = |count| {
        client.put_metric_data().namespace("test").set_metric_data(Some(vec![datum.clone(); count]))
    };
    put(1).send().await.unwrap();
    put(1000).send().await.unwrap();
    assert!(refusal(put(1001).send().await).starts_with("InvalidParameterValue"));
    let metrics = simulator.metrics();
    assert_eq!(metrics.len(), 1001);
    assert_eq!((metrics[1000].value, metrics[1000].dimensions["Stack"].as_str()), (2.0, "app"));
}

#[tokio::test]
async fn sns_enforces_its_limits_on_subject_and_size() {
    let simulator = Simulator::new(organization());
    let publish = aws_sdk_sns::Client::new(&config(&simulator)).publish();
    let publish = publish
        .topic_arn("arn:aws:sns:eu-west-1:111122223333:drift")
        .subject("drift")
        .message("a & b");
    assert!(refusal(publish.clone().subject("two\nlines").send().await).ends_with("Subject"));
    assert!(
        refusal(publish.clone().message("x".repeat(262_145)).send().await).ends_with("too long")
    );
    publish.send().await.unwrap();
    assert_eq!(
        simulator.messages().iter().map(|message| &message.body).collect::<Vec<_>>(),
        ["a & b"]
    );
}

#[tokio::test]
async fn one_stack_can_be_denied_and_one_key_unknown() {
    let simulator = Simulator::new(organization().stacks(["app", "app-2"].map(Stack::new)));
    simulator.deny(Denial::of("*").on("app"));
    let describe = cloudformation(&simulator).describe_stacks();
    let by_id = describe.clone().stack_name(simulator.stack_id("app"));
    assert!(refusal(by_id.send().await).starts_with("AccessDenied"));
    describe.clone().stack_name("app-2").send().await.unwrap();
    simulator.reject_key("test");
    assert!(refusal(describe.send().await).starts_with("InvalidClientTokenId"));
}

#[tokio::test]
async fn only_an_administrator_of_an_organization_lists_its_accounts() {
    let list = async |organization| {
        let config = config(&Simulator::new(organization));
        aws_sdk_organizations::Client::new(&config).list_accounts().send().await
    };
    let member = organization().without_delegation();
    assert!(refusal(list(member.clone()).await).starts_with("AccessDeniedException"));
    assert!(
        refusal(list(organization().standalone()).await).starts_with("AWSOrganizationsNotInUse")
    );
    list(member.managed_by(HOME_ACCOUNT)).await.unwrap();
}

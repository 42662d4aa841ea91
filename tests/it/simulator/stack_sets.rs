//! StackSets and their operations.

use aws_sdk_cloudformation::types::{
    CallAs, ConcurrencyMode, StackSetOperation, StackSetOperationPreferences,
};
use cfndrift::internal::sim::{Instance, Resource, StackSet, access_key};

use super::*;

const FAILED: &str = "100000000001";
const DRIFTED: &str = "100000000002";
const QUIET: &str = "100000000003";

fn baseline() -> StackSet {
    StackSet::new(
        "baseline",
        Stack::new("").resources([Resource::queue("Q"), Resource::custom("C")]),
    )
    .instances([
        Instance::new(FAILED, HOME_REGION).failed("no role"),
        Instance::new(DRIFTED, HOME_REGION)
            .resource(Resource::declared("Q").set("/DelaySeconds", 9)),
        Instance::new(QUIET, HOME_REGION),
    ])
}

fn serve(set: StackSet) -> (Simulator, Client) {
    let simulator = Simulator::new(Organization::new().stack_set(set));
    let client = cloudformation(&simulator);
    (simulator, client)
}

async fn run(client: &Client, tolerant: bool) -> String {
    let preferences = StackSetOperationPreferences::builder()
        .failure_tolerance_percentage(100)
        .concurrency_mode(ConcurrencyMode::SoftFailureTolerance);
    let call = client.detect_stack_set_drift().stack_set_name("baseline");
    let call = call.set_operation_preferences(tolerant.then(|| preferences.build()));
    call.send().await.unwrap().operation_id.unwrap()
}

/// The operation a minute later.
async fn later(client: &Client, id: &str) -> StackSetOperation {
    tokio::time::sleep(MINUTE).await;
    let call = client.describe_stack_set_operation().stack_set_name("baseline").operation_id(id);
    call.send().await.unwrap().stack_set_operation.unwrap()
}

async fn results(client: &Client, id: &str) -> Vec<String> {
    let call =
        client.list_stack_set_operation_results().stack_set_name("baseline").operation_id(id);
    call.send()
        .await
        .unwrap()
        .summaries()
        .iter()
        .map(|result| word(result.status()).into())
        .collect()
}

#[tokio::test(start_paused = true)]
async fn by_default_a_run_gives_up_at_the_first_failure() {
    let (_, client) = serve(baseline());
    let id = run(&client, false).await;
    assert_eq!(word(later(&client, &id).await.status()), "FAILED");
    assert_eq!(results(&client, &id).await, ["FAILED", "CANCELLED", "CANCELLED"]);
}

#[tokio::test(start_paused = true)]
async fn a_tolerant_run_succeeds_over_its_failures_and_finds_differences_only() {
    let (_, client) = serve(baseline());
    let id = run(&client, true).await;
    let operation = later(&client, &id).await;
    assert_eq!(word(operation.status()), "SUCCEEDED");
    let counts = operation.stack_set_drift_detection_details().unwrap();
    assert_eq!(counts.drifted_stack_instances_count(), Some(1));
    assert_eq!(counts.failed_stack_instances_count(), Some(1));

    let call =
        client.list_stack_instance_resource_drifts().stack_set_name("baseline").operation_id(id);
    let found = call
        .stack_instance_account(DRIFTED)
        .stack_instance_region(HOME_REGION)
        .send()
        .await
        .unwrap();
    let [queue] = found.summaries() else { panic!("{found:?}") };
    assert_eq!(queue.property_differences()[0].actual_value(), Some("9"));
}

#[tokio::test(start_paused = true)]
async fn a_deployment_refuses_a_run_or_queues_it_under_managed_execution() {
    let (simulator, client) = serve(baseline());
    let deployment = simulator.start_set_deployment("baseline");
    let refused = refusal(client.detect_stack_set_drift().stack_set_name("baseline").send().await);
    assert!(refused.starts_with("OperationInProgressException") && refused.ends_with(&deployment));
    let listed = client.list_stack_instances().stack_set_name("baseline").send().await.unwrap();
    assert!(listed.summaries().iter().all(|instance| word(instance.status()) == "OUTDATED"));

    let (simulator, client) = serve(baseline().managed_execution());
    simulator.start_set_deployment("baseline");
    let id = run(&client, true).await;
    assert_eq!(word(later(&client, &id).await.status()), "QUEUED");
    simulator.finish_set_deployment("baseline");
    assert_eq!(word(later(&client, &id).await.status()), "SUCCEEDED");
}

#[tokio::test(start_paused = true)]
async fn stopping_a_run_cancels_the_instances_it_has_not_reached() {
    let (_, client) = serve(baseline());
    let id = run(&client, true).await;
    tokio::time::sleep(Duration::from_millis(10)).await;
    client
        .stop_stack_set_operation()
        .stack_set_name("baseline")
        .operation_id(&id)
        .send()
        .await
        .unwrap();
    assert_eq!(word(later(&client, &id).await.status()), "STOPPED");
    assert_eq!(results(&client, &id).await, ["FAILED", "CANCELLED", "CANCELLED"]);
}

#[tokio::test]
async fn the_organizations_sets_need_a_delegated_administrator() {
    let organization = Organization::new().stack_set(baseline().service_managed());
    let client = cloudformation(&Simulator::new(organization.clone()));
    assert!(client.list_stack_sets().send().await.unwrap().summaries().is_empty());
    let delegated = async |client: &Client| {
        client.list_stack_sets().call_as(CallAs::DelegatedAdmin).send().await
    };
    assert_eq!(delegated(&client).await.unwrap().summaries().len(), 1);
    let member = cloudformation(&Simulator::new(organization.without_delegation()));
    assert!(refusal(delegated(&member).await).ends_with("not a delegated administrator"));
}

#[tokio::test]
async fn a_check_in_the_member_account_leaves_the_sets_record_alone() {
    let (simulator, client) = serve(baseline().checked());
    let stack = simulator.instance_stack_id("baseline", DRIFTED, HOME_REGION);
    assert!(
        refusal(client.describe_stacks().stack_name(&stack).send().await)
            .contains("does not exist")
    );

    let member = Client::new(&config_as(&simulator, &access_key(DRIFTED), HOME_REGION));
    simulator.fix(&stack, "Q");
    member
        .detect_stack_resource_drift()
        .stack_name(&stack)
        .logical_resource_id("Q")
        .send()
        .await
        .unwrap();
    assert_eq!(statuses(&member, &stack).await, ["Q IN_SYNC"]);
    let listed = client.list_stack_instances().stack_set_name("baseline").send().await.unwrap();
    let drift: Vec<_> =
        listed.summaries().iter().map(|instance| word(instance.drift_status())).collect();
    assert_eq!(drift, ["NOT_CHECKED", "DRIFTED", "IN_SYNC"]);
}

//! The demo organization holds the incidents that its documentation promises.

use aws_sdk_cloudformation::types::CallAs;
use itertools::Itertools;

use super::*;

#[tokio::test(start_paused = true)]
async fn every_function_in_the_templates_resolves() {
    let simulator = Simulator::demo();
    let mut checked = 0;
    for region in [HOME_REGION, "us-east-1", "eu-central-1", "ap-southeast-2"] {
        let client = Client::new(&config_as(&simulator, "demo", region));
        for stack in client.describe_stacks().send().await.unwrap().stacks() {
            let id = stack.stack_id().unwrap();
            if client.detect_stack_drift().stack_name(id).send().await.is_err() {
                continue;
            }
            tokio::time::sleep(MINUTE).await;
            for record in records(&client, id).await {
                let documents =
                    format!("{:?}{:?}", record.expected_properties(), record.actual_properties());
                assert!(
                    !["Fn::", "\\\"Ref", "${"].iter().any(|it| documents.contains(it)),
                    "{documents}"
                );
            }
            checked += 1;
        }
    }
    assert_eq!(checked, 39, "all forty-one but one in mid-deployment and one rolled back");
}

#[tokio::test(start_paused = true)]
async fn payments_has_an_open_port_a_slowed_queue_and_a_hook_failure() {
    let client = cloudformation(&Simulator::demo());
    let mut drifted = statuses(&client, "payments-prod").await;
    drifted.retain(|status| !status.ends_with("IN_SYNC"));
    assert_eq!(drifted, ["ApiGroup MODIFIED", "Orders MODIFIED"]);

    let events = client.describe_stack_events().stack_name("payments-prod").send().await.unwrap();
    assert_eq!(word(events.stack_events()[0].resource_status()), "UPDATE_COMPLETE");
    assert!(
        events
            .stack_events()
            .iter()
            .any(|event| word(event.hook_status()) == "HOOK_COMPLETE_FAILED")
    );
    let policy = client.get_stack_policy().stack_name("payments-prod").send().await.unwrap();
    assert!(policy.stack_policy_body().unwrap().contains("Update:Replace"));
    let summary = client.get_template_summary().stack_name("payments-prod").send().await.unwrap();
    assert_eq!(summary.parameters().len(), 4);
}

#[tokio::test(start_paused = true)]
async fn only_a_new_detection_finds_the_open_bucket() {
    let client = cloudformation(&Simulator::demo());
    assert_eq!(statuses(&client, "customer-exports").await[0], "Bucket IN_SYNC");
    detect(&client, "customer-exports").await;
    assert_eq!(statuses(&client, "customer-exports").await[0], "Bucket MODIFIED");
}

#[tokio::test(start_paused = true)]
async fn the_storefront_has_forty_one_differences() {
    let records = records(&cloudformation(&Simulator::demo()), "storefront").await;
    assert_eq!(records.iter().flat_map(|record| record.property_differences()).count(), 41);
}

#[tokio::test(start_paused = true)]
async fn three_of_three_hundred_accounts_drifted_and_two_failed() {
    let call = cloudformation(&Simulator::demo()).list_stack_instances();
    let pages =
        call.stack_set_name("security-baseline").call_as(CallAs::DelegatedAdmin).into_paginator();
    let instances = pages.items().send().try_collect().await.unwrap();
    let counts = instances
        .iter()
        .counts_by(|instance| (word(instance.status()), word(instance.drift_status())));
    let expected = [
        (("CURRENT", "IN_SYNC"), 295),
        (("CURRENT", "DRIFTED"), 3),
        (("OUTDATED", "NOT_CHECKED"), 2),
    ];
    assert_eq!(counts, expected.into());
}

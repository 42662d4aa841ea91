//! Deployments during a test, the events that they leave, and AWS's clock.

use cfndrift::internal::sim::{Deployment, Resource};
use jiff::Timestamp;
use serde_json::json;

use super::*;

fn queue(delay: u32) -> Resource {
    Resource::new("Queue", "AWS::SQS::Queue", json!({ "DelaySeconds": delay }))
}

async fn stack_status(client: &Client) -> String {
    let reply = client.describe_stacks().stack_name("app").send().await.unwrap();
    word(reply.stacks()[0].stack_status()).to_owned()
}

/// `STATUS properties` for each event of the resource, newest first.
async fn events(client: &Client, logical_id: &str) -> Vec<String> {
    let reply = client.describe_stack_events().stack_name("app").send().await.unwrap();
    let mut lines = Vec::new();
    for event in reply.stack_events() {
        if event.logical_resource_id() == Some(logical_id) {
            let properties = event.resource_properties().unwrap_or("-");
            lines.push(format!("{} {properties}", word(event.resource_status())));
        }
    }
    lines
}

#[tokio::test(start_paused = true)]
async fn a_deployment_adds_updates_and_removes_resources_and_leaves_no_drift() {
    let aws = simulate(Stack::new("app").resources([queue(5), Resource::queue("Old")]));
    let client = cloudformation(&aws);
    let deployment = Deployment::of("app").resource(queue(9)).resource(Resource::queue("New"));
    aws.deploy(deployment.without("Old").after(MINUTE).lasting(MINUTE));
    for status in ["CREATE_COMPLETE", "UPDATE_IN_PROGRESS", "UPDATE_COMPLETE"] {
        assert_eq!(stack_status(&client).await, status);
        tokio::time::sleep(MINUTE).await;
    }
    detect(&client, "app").await;
    assert_eq!(statuses(&client, "app").await, ["New IN_SYNC", "Queue IN_SYNC"]);
    assert_eq!(
        events(&client, "Queue").await,
        [r#"UPDATE_COMPLETE {"DelaySeconds":"9"}"#, r#"CREATE_COMPLETE {"DelaySeconds":"5"}"#]
    );
    let template = client.get_template().stack_name("app").send().await.unwrap();
    assert!(!template.template_body().unwrap().contains("Old"));
}

#[tokio::test(start_paused = true)]
async fn a_deployment_can_wait_for_a_call() {
    let aws = simulate(Stack::new("app").resource(queue(5)));
    let client = cloudformation(&aws);
    aws.deploy(Deployment::of("app").on_later_call("DescribeSt*", 1));
    assert_eq!(stack_status(&client).await, "CREATE_COMPLETE");
    assert_eq!(stack_status(&client).await, "UPDATE_IN_PROGRESS");
}

#[tokio::test(start_paused = true)]
async fn events_keep_dynamic_references_and_may_lack_properties() {
    let reference = "{{resolve:ssm:/owner}}";
    let tagged = Resource::new("Tagged", "AWS::SQS::Queue", json!({ "Owner": reference }));
    let stack = Stack::new("app").resources([tagged, queue(5).imported()]).checked();
    let client = cloudformation(&simulate(stack.clone().dynamic_reference(reference, "ada")));
    let created = format!(r#"CREATE_COMPLETE {{"Owner":"{reference}"}}"#);
    assert_eq!(events(&client, "Tagged").await, [created]);
    assert_eq!(records(&client, "app").await[1].actual_properties(), Some(r#"{"Owner":"ada"}"#));
    assert_eq!(events(&client, "Queue").await, ["IMPORT_COMPLETE -"]);

    let client = cloudformation(&simulate(stack.events_lack_properties()));
    assert_eq!(events(&client, "Tagged").await, ["CREATE_COMPLETE -"]);
}

#[tokio::test(start_paused = true)]
async fn the_clock_can_be_set_and_a_denial_lifted() {
    let aws = simulate(Stack::new("app").resource(queue(5)));
    let client = cloudformation(&aws);
    aws.set_time(Timestamp::constant(1_000_000_000, 0));
    assert_eq!(detect(&client, "app").await.timestamp().unwrap().secs(), 1_000_000_000);

    aws.deny("ListStacks");
    aws.deny("ListExports");
    aws.allow("ListStacks");
    client.list_stacks().send().await.unwrap();
    assert!(refusal(client.list_exports().send().await).starts_with("AccessDenied"));
}

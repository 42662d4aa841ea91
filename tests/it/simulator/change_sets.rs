//! Drift-aware change sets.

use aws_sdk_cloudformation::operation::create_change_set::builders::CreateChangeSetFluentBuilder as Create;
use aws_sdk_cloudformation::types::{DeploymentMode, Parameter, ResourceChange};
use cfndrift::internal::sim::Resource;

use super::*;

fn revert(client: &Client) -> Create {
    let call = client.create_change_set().stack_name("app").change_set_name("revert");
    call.use_previous_template(true).deployment_mode(DeploymentMode::RevertDrift)
}

async fn changes(client: &Client, name: &str) -> Vec<ResourceChange> {
    tokio::time::sleep(MINUTE).await;
    let call = client.describe_change_set().stack_name("app").change_set_name(name);
    let described = call.include_property_values(true).send().await.unwrap();
    described.changes.unwrap().into_iter().filter_map(|change| change.resource_change).collect()
}

#[tokio::test(start_paused = true)]
async fn reverting_shows_live_and_template_values_and_the_hooks_it_would_meet() {
    let stack = Stack::new("app").resource(Resource::drifted_queue("Q")).queues(1);
    let organization =
        Organization::new().stack(stack).hook("My::Guard::Queues", "WARN", "AWS::SQS::Queue");
    let client = cloudformation(&Simulator::new(organization));
    let id = revert(&client).send().await.unwrap().id.unwrap();
    let [queue] = &changes(&client, &id).await[..] else { panic!("expected one change") };
    let target = queue.details()[0].target().unwrap();
    assert_eq!(target.path(), Some("/Properties/DelaySeconds"));
    assert_eq!((target.before_value(), target.after_value()), (Some("50"), Some("5")));
    let hooks = client.describe_change_set_hooks().change_set_name(id).send().await.unwrap();
    assert_eq!(word(hooks.hooks()[0].failure_mode()), "WARN");
}

#[tokio::test(start_paused = true)]
async fn a_parameter_left_out_falls_back_to_its_default_and_can_replace_a_resource() {
    let template = "
Parameters:
  Name: { Type: String, Default: dev }
Resources:
  Q: { Type: 'AWS::SQS::Queue', Properties: { QueueName: !Ref Name } }
";
    let client =
        cloudformation(&simulate(Stack::new("app").template(template).parameter("Name", "prod")));
    revert(&client).send().await.unwrap();
    assert_eq!(word(changes(&client, "revert").await[0].replacement()), "True");

    let previous = Parameter::builder().parameter_key("Name").use_previous_value(true).build();
    let id =
        revert(&client).change_set_name("careful").parameters(previous).send().await.unwrap().id;
    assert!(changes(&client, "careful").await.is_empty());
    let described = client.describe_change_set().set_change_set_name(id).send().await.unwrap();
    assert!(described.status_reason().unwrap().contains("didn't contain changes"));
}

#[tokio::test(start_paused = true)]
async fn a_description_with_values_can_omit_a_resource() {
    let queue = Resource::drifted_queue("Q").omitted_with_values();
    let client = cloudformation(&simulate(Stack::new("app").resource(queue)));
    let id = revert(&client).send().await.unwrap().id.unwrap();
    assert!(changes(&client, &id).await.is_empty());
    let without_values = client.describe_change_set().change_set_name(id).send().await.unwrap();
    assert_eq!(without_values.changes().len(), 1);
}

#[tokio::test]
async fn iam_resources_need_their_capability() {
    let role = Resource::new("Role", "AWS::IAM::Role", serde_json::json!({}));
    let client = cloudformation(&simulate(Stack::new("app").resource(role)));
    assert!(refusal(revert(&client).send().await).ends_with("[CAPABILITY_IAM]"));
}

#[tokio::test(start_paused = true)]
async fn a_change_set_is_deleted_with_its_nested_ones_but_only_once_it_is_ready() {
    let simulator = simulate(
        Stack::new("app").nested(Stack::new("Db").resource(Resource::queue("Q").deleted())),
    );
    let client = cloudformation(&simulator);
    let id = revert(&client).include_nested_stacks(true).send().await.unwrap().id.unwrap();
    let delete = client.delete_change_set().change_set_name(&id);
    assert!(refusal(delete.clone().send().await).starts_with("InvalidChangeSetStatus"));

    let nested = changes(&client, &id).await[0].change_set_id.clone().unwrap();
    assert_eq!(word(changes(&client, &nested).await[0].action()), "Add");
    delete.send().await.unwrap();
    assert!(simulator.change_sets().is_empty());
}

//! Stacks, detections and drift records.

use cfndrift::internal::sim::{Limits, ReasonStyle, Resource};
use serde_json::{Value, json};

use super::*;

/// `KIND path expected actual` for each difference that AWS finds in the resource.
async fn differences(resource: Resource) -> Vec<String> {
    let client = cloudformation(&simulate(Stack::new("app").resource(resource).checked()));
    (records(&client, "app").await[0].property_differences().iter())
        .map(|it| {
            let values =
                [it.property_path(), it.expected_value(), it.actual_value()].map(Option::unwrap);
            format!("{} {}", word(it.difference_type()), values.join(" "))
        })
        .collect()
}

#[tokio::test(start_paused = true)]
async fn a_detection_takes_time_and_leaves_unchecked_resources_out() {
    let resources = [
        Resource::drifted_queue("A"),
        Resource::queue("B").deleted(),
        Resource::queue("C"),
        Resource::custom("D"),
    ];
    let client = cloudformation(&simulate(Stack::new("app").resources(resources)));
    let id = start(&client, "app").await;
    assert_eq!(word(poll(&client, &id).await.detection_status()), "DETECTION_IN_PROGRESS");
    assert!(records(&client, "app").await.is_empty());
    let second = client.detect_stack_drift().stack_name("app").send().await;
    assert!(refusal(second).contains("already in progress"));

    tokio::time::sleep(MINUTE).await;
    let detection = poll(&client, &id).await;
    assert_eq!(word(detection.detection_status()), "DETECTION_COMPLETE");
    assert_eq!(detection.drifted_stack_resource_count(), Some(2));
    assert_eq!(statuses(&client, "app").await, ["A MODIFIED", "B DELETED", "C IN_SYNC"]);
    assert_eq!(records(&client, "app").await[1].expected_properties(), None);
}

#[tokio::test]
async fn a_changed_rule_keeps_its_expected_index_when_the_live_list_is_reordered() {
    let rule = |port, cidr| json!({ "IpProtocol": "tcp", "FromPort": port, "ToPort": port, "CidrIp": cidr });
    let rules = |rules: [Value; 2]| json!({ "SecurityGroupIngress": rules });
    let group =
        Resource::new("G", "AWS::EC2::SecurityGroup", rules([rule(22, "a"), rule(80, "a")]))
            .live(rules([rule(80, "a"), rule(22, "b")]));
    assert_eq!(differences(group).await, ["NOT_EQUAL /SecurityGroupIngress/0/CidrIp a b"]);
}

#[tokio::test]
async fn only_declared_and_readable_properties_are_compared() {
    let properties =
        json!({ "Code": { "S3Key": "1" }, "Environment": { "Variables": { "A": "<1>" } } });
    let function = Resource::new("F", "AWS::Lambda::Function", properties)
        .set("/Code/S3Key", "2")
        .set("/Timeout", 9)
        .remove("/Environment/Variables");
    assert_eq!(differences(function).await, [r#"REMOVE /Environment/Variables {"A":"<1>"} null"#]);
}

#[tokio::test]
async fn every_published_case_comes_back_verbatim() {
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).unwrap() {
        let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
        let Ok(case) = serde_json::from_str::<Value>(&text) else { continue };
        let drift = &case["drift"];
        let stack = Stack::new("app").resource(Resource::from_record(drift)).checked();
        let record = &records(&cloudformation(&simulate(stack)), "app").await[0];
        assert_eq!(word(record.stack_resource_drift_status()), drift["StackResourceDriftStatus"]);
        assert_eq!(record.actual_properties(), drift["ActualProperties"].as_str());
        let published = drift["PropertyDifferences"].as_array().map_or(0, Vec::len);
        assert_eq!(record.property_differences().len(), published);
    }
}

#[tokio::test(start_paused = true)]
async fn a_single_check_sees_a_fix_once_it_has_settled_and_moves_the_roll_up() {
    let simulator = simulate(Stack::new("app").resource(Resource::drifted_queue("Q")).checked())
        .with_limits(Limits { read_lag: MINUTE, ..Limits::default() });
    let client = cloudformation(&simulator);
    assert!(simulator.fix("app", "Q") && !simulator.fix("app", "Nothing"));
    for roll_up in ["DRIFTED", "IN_SYNC"] {
        client
            .detect_stack_resource_drift()
            .stack_name("app")
            .logical_resource_id("Q")
            .send()
            .await
            .unwrap();
        let listed = client.list_stacks().send().await.unwrap();
        assert_eq!(
            word(listed.stack_summaries()[0].drift_information().unwrap().stack_drift_status()),
            roll_up
        );
        tokio::time::sleep(MINUTE).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_detection_keeps_the_other_results_and_may_still_say_in_sync() {
    let stack =
        Stack::new("app").resources([Resource::queue("A"), Resource::queue("B").failing("denied")]);
    let client = cloudformation(&simulate(stack.clone()));
    let detection = detect(&client, "app").await;
    assert_eq!(word(detection.detection_status()), "DETECTION_FAILED");
    assert_eq!(word(detection.stack_drift_status()), "IN_SYNC");
    let reason: Value = serde_json::from_str(detection.detection_status_reason().unwrap()).unwrap();
    assert_eq!(reason["Failures"], json!([{ "Resource": "B", "FailureReason": "denied" }]));
    assert_eq!(statuses(&client, "app").await, ["A IN_SYNC"]);

    let plain =
        detect(&cloudformation(&simulate(stack.reason_style(ReasonStyle::Plain))), "app").await;
    assert_eq!(plain.detection_status_reason(), Some("Failed to detect drift on resources [B]"));
}

#[tokio::test(start_paused = true)]
async fn a_job_over_the_limit_loses_a_fifth_of_its_resources() {
    let stacks = ["first", "second"].map(|name| Stack::new(name).queues(20));
    let limits = Limits { concurrent_jobs: Some(1), ..Limits::default() };
    let client =
        cloudformation(&Simulator::new(Organization::new().stacks(stacks)).with_limits(limits));
    start(&client, "first").await;
    detect(&client, "second").await;
    for (stack, lost) in [("first", 0), ("second", 4)] {
        let records = records(&client, stack).await;
        assert_eq!(
            records.iter().filter(|it| it.drift_status_reason() == Some("Rate exceeded")).count(),
            lost
        );
    }
}

#[tokio::test(start_paused = true)]
async fn calls_over_the_rate_are_throttled_until_the_allowance_refills() {
    let limits = Limits { calls_per_second: Some(2), ..Limits::default() };
    let simulator = simulate(Stack::new("app")).with_limits(limits);
    let client = cloudformation(&simulator);
    client.list_stacks().send().await.unwrap();
    client.list_stacks().send().await.unwrap();
    assert_eq!(refusal(client.list_stacks().send().await), "Throttling: Rate exceeded");
    tokio::time::sleep(Duration::from_millis(500)).await;
    client.list_stacks().send().await.unwrap();
    let throttled: Vec<_> = simulator.calls().iter().map(|call| call.throttled).collect();
    assert_eq!(throttled, [false, false, true, false]);
}

#[tokio::test]
async fn rows_follow_empty_pages() {
    let limits = Limits { page_size: 2, empty_pages: true, ..Limits::default() };
    let simulator = simulate(Stack::new("app").queues(5).checked()).with_limits(limits);
    assert_eq!(records(&cloudformation(&simulator), "app").await.len(), 5);
    assert_eq!(simulator.calls().len(), 6);
}

#[tokio::test(start_paused = true)]
async fn a_nested_stack_is_a_stack_of_its_own() {
    let child = Stack::new("Db").resource(Resource::drifted_queue("Q"));
    let simulator = simulate(Stack::new("app").nested(child));
    let client = cloudformation(&simulator);
    assert_eq!(word(detect(&client, "app").await.stack_drift_status()), "IN_SYNC");
    let child = simulator.stack_id("app/Db");
    assert_eq!(simulator.physical_id("app", "Db"), child);
    assert_eq!(word(detect(&client, &child).await.stack_drift_status()), "DRIFTED");
    let described = client.describe_stacks().stack_name(child).send().await.unwrap();
    assert_eq!(described.stacks()[0].root_id(), Some(simulator.stack_id("app").as_str()));
}

#[tokio::test(start_paused = true)]
async fn deployments_and_deletions_stop_detections() {
    let simulator = simulate(Stack::new("app").queues(1));
    let client = cloudformation(&simulator);
    let attempt =
        async |name: &str| refusal(client.detect_stack_drift().stack_name(name).send().await);
    let running = start(&client, "app").await;
    simulator.start_deployment("app");
    tokio::time::sleep(MINUTE).await;
    assert_eq!(word(poll(&client, &running).await.detection_status()), "DETECTION_FAILED");
    assert!(attempt("app").await.ends_with("while it is in [UPDATE_IN_PROGRESS] state"));

    let id = simulator.stack_id("app");
    simulator.delete_stack("app");
    assert_eq!(attempt("app").await, "ValidationError: Stack [app] does not exist");
    assert!(attempt(&id).await.ends_with("[DELETE_COMPLETE] state"));
}

#[tokio::test]
async fn expected_properties_come_from_the_template() {
    let template = "
Parameters:
  Delay: { Type: Number, Default: 1 }
Conditions:
  Slow: !Equals [!Ref Delay, 7]
Resources:
  Dead: { Type: 'AWS::SQS::Queue', Properties: { QueueName: !Sub '${AWS::StackName}-dead' } }
  Main:
    Type: AWS::SQS::Queue
    Properties:
      DelaySeconds: !Ref Delay
      VisibilityTimeout: !If [Slow, !Ref 'AWS::NoValue', 30]
      RedrivePolicy: { deadLetterTargetArn: !GetAtt Dead.Arn }
";
    let client = cloudformation(&simulate(
        Stack::new("app").template(template).parameter("Delay", "7").checked(),
    ));
    let expected = r#"{"DelaySeconds":7,"RedrivePolicy":{"deadLetterTargetArn":"arn:aws:sqs:eu-west-1:111122223333:app-dead"}}"#;
    assert_eq!(records(&client, "app").await[1].expected_properties(), Some(expected));
    let fetched = client.get_template().stack_name("app").send().await.unwrap();
    assert_eq!(fetched.template_body(), Some(template));
}

#[tokio::test(start_paused = true)]
async fn records_lag_behind_the_stack_until_the_next_detection() {
    let resources = [
        Resource::queue("Kept"),
        Resource::queue("New").added_since_check(),
        Resource::queue("Old").removed_since_check(),
    ];
    let simulator = simulate(Stack::new("app").resources(resources).checked());
    let client = cloudformation(&simulator);
    simulator.delete_resource("app", "Kept");
    assert_eq!(statuses(&client, "app").await, ["Kept IN_SYNC", "Old IN_SYNC"]);
    detect(&client, "app").await;
    assert_eq!(statuses(&client, "app").await, ["Kept DELETED", "New IN_SYNC", "Old IN_SYNC"]);
}

//! What the estate makes of what it is told. Unknown must never look in sync.

use cfndrift::internal::model::*;

use cfndrift::internal::assess::accept::Rules;
use cfndrift::internal::assess::{assess, utc_date};

use super::driver::NOW;
use super::scene::*;
use crate::support::RecordMut;

fn stack(events: impl IntoIterator<Item = Event>) -> Stack {
    let mut estate = Estate::default();
    events.into_iter().for_each(|event| estate.apply(event));
    assess(&estate, &Rules::default(), utc_date(NOW)).stack(&id("app")).unwrap().clone()
}

fn app(drift: DriftStatus, resources: Vec<ObservedResource>) -> [Event; 2] {
    [listed("app", listing(drift)), loaded("app", resources)]
}

fn gap(stack: &Stack, logical_id: &str) -> Option<(GapKind, bool)> {
    stack.resource(logical_id).unwrap().gap.as_ref().map(|gap| (gap.kind, gap.inferred))
}

#[test]
fn resources_outrank_the_roll_up_whichever_way_they_disagree() {
    let drifted = stack(app(DriftStatus::InSync, vec![queue("Orders", 50)]));
    assert_eq!(drifted.drift_status, StackDriftStatus::Drifted);
    assert_eq!(drifted.flags.to_vec(), [Flag::RollUpDisagrees(DriftStatus::InSync)]);
    let unexplained = stack(app(DriftStatus::Drifted, vec![queue("Orders", 5)]));
    assert_eq!(unexplained.drift_status, StackDriftStatus::Unknown);
    assert!(unexplained.incomplete.is_some());
}

#[test]
fn a_slow_page_cannot_undo_a_newer_recheck() {
    let [listed, slow] = app(DriftStatus::Drifted, vec![queue("Orders", 50)]);
    let fixed = stack([listed, rechecked("app", queue("Orders", 5)), slow]);
    assert_eq!((fixed.drift_status, fixed.flags.to_vec()), (StackDriftStatus::InSync, vec![]));
}

#[test]
fn one_recheck_does_not_make_an_unchecked_stack_in_sync() {
    let others =
        vec![unchecked("Orders", "AWS::SQS::Queue"), unchecked("Rule", "AWS::Events::Rule")];
    let events = app(DriftStatus::NotChecked, others)
        .into_iter()
        .chain([rechecked("app", queue("Orders", 5))]);
    let stack = stack(events);
    assert_eq!(gap(&stack, "Rule").unwrap().0, GapKind::NeverRun);
    assert_eq!(stack.drift_status, StackDriftStatus::NotChecked);
}

#[test]
fn each_gap_has_its_reason_and_says_if_that_is_inferred() {
    let unknown = |logical_id, reason: &str| {
        let mut resource = with_status(logical_id, "AWS::KMS::Key", ResourceStatus::Unknown);
        resource.record_mut().reason = Some(reason.into());
        resource
    };
    let stack = stack(app(
        DriftStatus::Unknown,
        vec![
            queue("Checked", 5),
            unchecked("Custom", "Custom::Seed"),
            unchecked("Unsupported", "AWS::CloudWatch::Dashboard"),
            ObservedResource {
                physical_id: None,
                ..unchecked("Nested", "AWS::CloudFormation::Stack")
            },
            unchecked("Telemetry", "AWS::CDK::Metadata"),
            ObservedResource { updated_at: Some(ago(2)), ..unchecked("Added", "AWS::SQS::Queue") },
            ObservedResource { updated_at: Some(ago(2)), ..queue("Updated", 5) },
            unknown("Denied", "AccessDenied: kms:DescribeKey"),
            unknown("Throttled", "Rate exceeded"),
            with_status("Strange", "AWS::SQS::Queue", ResourceStatus::parse("QUARANTINED")),
        ],
    ));
    assert_eq!(gap(&stack, "Checked"), None);
    for (logical_id, kind, inferred) in [
        ("Custom", GapKind::CustomResource, false),
        ("Unsupported", GapKind::Unsupported, true),
        ("Nested", GapKind::NestedNotChecked, false),
        ("Added", GapKind::ChangedSinceCheck, true),
        ("Updated", GapKind::ChangedSinceCheck, true),
        ("Denied", GapKind::Denied, false),
        ("Throttled", GapKind::Throttled, false),
        ("Strange", GapKind::Unreadable, false),
    ] {
        assert_eq!(gap(&stack, logical_id), Some((kind, inferred)), "{logical_id}");
    }
    assert_eq!(stack.coverage(), Some(Coverage { checked: 1, total: 9, live: 0 }));
}

#[test]
fn a_resource_named_only_in_a_detections_failure_is_unknown_until_it_is_read() {
    let misses = [("Orders".to_owned(), "Rate exceeded".to_owned())].into();
    let failed =
        Detection { started_at: Some(ago(2)), ended_at: NOW, misses, ..Detection::default() };
    let events = app(DriftStatus::InSync, vec![queue("Orders", 5)])
        .into_iter()
        .chain([Event::Detected(id("app"), failed)]);
    assert_eq!(stack(events.clone()).drift_status, StackDriftStatus::Unknown);
    assert_eq!(
        stack(events.chain([rechecked("app", queue("Orders", 5))])).drift_status,
        StackDriftStatus::InSync
    );
}

#[test]
fn old_deploying_and_unreadable_stacks_are_not_in_sync() {
    let drift_status = |listing| stack([listed("app", listing)]).drift_status;
    let in_sync = listing(DriftStatus::InSync);
    assert_eq!(drift_status(in_sync.clone()), StackDriftStatus::InSync);
    assert_eq!(
        drift_status(StackSummary { deployed_at: Some(ago(2)), ..in_sync.clone() }),
        StackDriftStatus::Outdated
    );
    let state = |word: &str| StackSummary { state: StackState(word.into()), ..in_sync.clone() };
    assert_eq!(drift_status(state("UPDATE_IN_PROGRESS")), StackDriftStatus::Unknown);
    assert_eq!(drift_status(state("REVIEW_IN_PROGRESS")), StackDriftStatus::Skipped);
    let denied = Event::Loaded(id("app"), Err(Failure::new(Cause::Denied, "Denied.")));
    assert_eq!(stack([listed("app", in_sync), denied]).drift_status, StackDriftStatus::Unknown);
}

#[test]
fn an_instance_shows_both_facts_after_a_recheck_and_never_counts_as_in_sync_when_it_failed() {
    let Event::Instances(page) = instances(96..97) else { unreachable!() };
    let instance = |instance: Instance| Event::Instances(vec![(id("app"), instance.into())]);
    let drifted = Instance::clone(&page[0].1);
    let fixed = stack([
        instance(drifted.clone()),
        loaded("app", vec![queue("Orders", 50)]),
        rechecked("app", queue("Orders", 5)),
    ]);
    assert_eq!(
        (fixed.drift_status, fixed.flags.to_vec()),
        (StackDriftStatus::InSync, vec![Flag::SetRecordOlder(DriftStatus::Drifted)])
    );
    for deployment in ["FAILED", "CANCELLED", "SKIPPED_SUSPENDED_ACCOUNT", "INOPERABLE"] {
        let failed = Instance {
            deployment: deployment.into(),
            drift: DriftStatus::InSync,
            ..drifted.clone()
        };
        assert_eq!(
            stack([instance(failed)]).drift_status,
            StackDriftStatus::Unknown,
            "{deployment}"
        );
    }
}

#[test]
fn console_links_follow_the_partition() {
    let link = |region| id("app").console_url(&Scope::new(ACCOUNT, region)).unwrap();
    assert!(
        link("eu-west-1")
            .starts_with("https://console.aws.amazon.com/cloudformation/home?region=eu-west-1#")
    );
    assert!(link("us-gov-west-1").starts_with("https://console.amazonaws-us-gov.com/"));
    assert!(link("cn-north-1").starts_with("https://console.amazonaws.cn/"));
}

#[test]
fn the_reply_to_a_recheck_wins_whatever_time_aws_gives_it() {
    for checked_at in [None, Some(ago(5)), Some(ago(9_000))] {
        let mut reply = rechecked("app", queue("Orders", 50));
        if let Event::Rechecked { result: Ok(resource), .. } = &mut reply {
            resource.record_mut().checked_at = checked_at;
        }
        let stack =
            stack(app(DriftStatus::InSync, vec![queue("Orders", 5)]).into_iter().chain([reply]));
        assert_eq!((stack.drift_status, gap(&stack, "Orders")), (StackDriftStatus::Drifted, None));
    }
}

#[test]
fn a_slow_local_clock_does_not_turn_an_old_record_into_an_answer() {
    let misses = [("Orders".to_owned(), "AccessDenied".to_owned())].into();
    let failed =
        Detection { started_at: Some(ago(2)), ended_at: ago(60), misses, ..Detection::default() };
    let events = app(DriftStatus::InSync, vec![queue("Orders", 5)]).into_iter();
    assert_eq!(
        stack(events.chain([Event::Detected(id("app"), failed)])).drift_status,
        StackDriftStatus::Unknown
    );
}

#[test]
fn last_results_are_incomplete_after_only_a_recheck_or_when_all_are_overtaken() {
    let database = unchecked("Database", "AWS::RDS::DBInstance");
    assert!(
        stack(app(DriftStatus::InSync, vec![queue("Orders", 5), database])).incomplete.is_some()
    );
    let updated = ObservedResource { updated_at: Some(ago(2)), ..queue("Orders", 5) };
    assert!(stack(app(DriftStatus::InSync, vec![updated])).incomplete.is_some());
}

#[test]
fn an_instance_that_was_edited_directly_does_not_look_in_sync() {
    let edited = Event::Compared { stack: id("app"), diverged: true };
    let events = app(DriftStatus::InSync, vec![queue("Orders", 5)]).into_iter().chain([edited]);
    assert_eq!(stack(events).drift_status, StackDriftStatus::Outdated);
}

#[test]
fn a_checkable_type_without_a_record_is_unsupported_only_after_a_refusal() {
    let group = unchecked("Group", "AWS::EC2::SecurityGroup");
    let [listed, loaded] = app(DriftStatus::InSync, vec![queue("Orders", 5), group]);
    let events = [listed, loaded, detected("app", DriftStatus::InSync)];
    assert_eq!(stack(events.clone()).drift_status, StackDriftStatus::Unknown);
    let result = Err(Failure::new(Cause::Unsupported, "Not supported."));
    let refused =
        Event::Rechecked { stack: id("app"), logical_id: "Group".into(), result, at: NOW };
    let stack = stack(events.into_iter().chain([refused]));
    assert_eq!(
        (gap(&stack, "Group"), stack.incomplete.clone()),
        (Some((GapKind::Unsupported, false)), None)
    );
}

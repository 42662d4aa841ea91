//! When a report is complete, and its exit code, before and after it is saved.

use cfndrift::internal::model::About;
use cfndrift::internal::report::Baseline;

use super::*;
use ResourceStatus::{Deleted, InSync, NotChecked};

#[track_caller]
fn assert_outcome(report: &Report, code: u8, error: Option<&str>) {
    assert_eq!(report.exit_code(), code, "{:?}", report.errors());
    let messages: Vec<_> = report.errors().iter().map(|error| &error.message).collect();
    match error {
        Some(error) => assert!(messages.iter().any(|it| it.contains(error)), "{messages:?}"),
        None => assert!(messages.is_empty(), "{messages:?}"),
    }
    assert_reopens(report);
}

fn report(estate: &Scene) -> Report {
    Report::new(estate.assessed(), &options())
}

fn check(estate: &Scene, logical_id: &str, options: &Options) -> Report {
    let id = ResourceId { stack: id("a"), logical_id: logical_id.to_owned() };
    Report::of_resource(&estate.assessed(), &id, options)
}

#[test]
fn gaps_and_equivalent_differences_pass() {
    let seed = resource("Seed", "Custom::Seed", NotChecked);
    assert_outcome(&report(&estate([("a", vec![delayed("5"), seed])])), 0, None);
}

#[test]
fn a_deleted_resource_alone_is_drift() {
    assert_outcome(&report(&estate([("a", vec![queue(Deleted)])])), 1, None);
}

#[test]
fn an_incomplete_answer_beats_drift_and_an_interruption_beats_both() {
    assert_outcome(&report(&busy_estate()), 2, Some("Listing was denied."));
    let interrupted =
        Report::new(busy_estate().assessed(), &Options { interrupted: true, ..options() });
    assert_outcome(&interrupted, 130, Some("interrupted"));
}

#[test]
fn accepted_deletions_and_unreadable_resources_pass() {
    let rule = |status| {
        format!("[[accept]]\ntype = 'AWS::SQS::Queue'\nstatus = '{status}'\nreason = 'known'\n")
    };
    let mut estate = estate_with(&format!("format = 1\n{}{}", rule("DELETED"), rule("UNKNOWN")));
    add(&mut estate, "a", vec![queue(Deleted), unreadable("Index")]);
    assert_outcome(&report(&estate), 0, None);
}

#[test]
fn work_under_way_is_never_complete() {
    let quiet = || estate([("a", vec![queue(InSync)])]);
    let source = ScanStep { kind: ScanStepKind::Stacks, about: About::Named("eu-west-2".into()) };
    let run = Run { state: RunState::Running, joined: false, since: at(0), counts: None };
    let unread = StackSummary {
        drift: DriftStatus::InSync,
        checked_at: Some(at(1)),
        ..StackSummary::default()
    };
    for (event, error) in [
        (Event::Step(source, ScanStepState::Loading), "Not all stacks"),
        (Event::Detecting(id("a"), Activity::Queued), "has not finished"),
        (Event::Running(stack_set(), run), "drift run had not finished"),
        (Event::StackSetLoading(stack_set()), "Not all of its instances"),
        (Event::Stacks(vec![(id("b"), unread)]), "have not been read"),
    ] {
        let mut estate = quiet();
        add_instance(&mut estate, 1, DriftStatus::InSync, "SUCCEEDED");
        estate.apply(event);
        assert_outcome(&report(&estate), 2, Some(error));
    }
}

#[test]
fn old_results_do_not_pass_for_those_of_a_refused_detection() {
    let mut estate = estate([("a", vec![queue(InSync)])]);
    refuse(&mut estate, "a");
    assert_eq!(as_json(&report(&estate))["stacks"][0]["status"], "UNKNOWN");
    assert_outcome(&report(&estate), 2, Some("refused"));
}

#[test]
fn coverage_must_reach_the_minimum_and_unknown_coverage_never_does() {
    let mut estate =
        estate([("a", vec![queue(InSync), resource("Seed", "Custom::Seed", NotChecked)])]);
    let gated = |estate: &Scene, minimum| {
        Report::new(estate.assessed(), &Options { min_coverage: Some(minimum), ..options() })
    };
    assert_outcome(&gated(&estate, 50.0), 0, None);
    assert_outcome(&gated(&estate, 50.1), 2, Some("Coverage is 50% (1 of 2 resources)"));
    add_instance(&mut estate, 1, DriftStatus::InSync, "SUCCEEDED");
    assert_outcome(&gated(&estate, 1.0), 2, Some("Coverage is unknown for 1 stack"));
}

#[test]
fn a_report_on_one_resource_ignores_the_rest_of_its_stack() {
    let seed = resource("Seed", "Custom::Seed", NotChecked);
    let estate = estate([("a", vec![queue(InSync), opened(&[22]), unreadable("Index"), seed])]);
    let of = |logical_id| check(&estate, logical_id, &options());
    assert_outcome(&of("Orders"), 0, None);
    assert_outcome(&of("Seed"), 2, Some("Seed was not checked"));
    assert_outcome(&of("Web"), 1, None);
    assert_outcome(&of("Index"), 2, Some("Access denied."));
    assert_outcome(&of("Missing"), 2, Some("no result"));
}

#[test]
fn a_later_check_of_one_resource_hides_and_fixes_no_other() {
    let scan = report(&estate([("a", vec![delayed(6), opened(&[22])])]));
    let later = Options { now: at(20), ..options() };
    let check = check(&estate([("a", vec![queue(InSync)])]), "Orders", &later);
    assert_eq!(check.headline(), "a › Orders is IN_SYNC.");

    let both = open(written(&check, Format::Json) + &written(&scan, Format::Json));
    assert_eq!(both.headline(), "1 finding in 1 of 1 stack.");

    let baseline = Baseline::from(&scan);
    let check = Snapshot::parse("check.json", written(&check, Format::Json).as_bytes()).unwrap();
    let compared = as_json(&check.report(&Options { baseline: Some(&baseline), ..options() }));
    assert_eq!(compared["fixed"][0]["logical_id"], "Orders");
    assert_eq!(compared["since"]["unverified"][0]["logical_id"], "Web");
}

#[test]
fn finding_no_stack_is_said_with_the_place_and_without_a_tick() {
    let mut estate = estate([]);
    estate.apply(Event::Connected(Caller {
        profile: None,
        account: ACCOUNT.into(),
        arn: format!("arn:aws:iam::{ACCOUNT}:user/oncall"),
        regions: vec!["eu-west-1".into()],
        endpoint: Endpoint::Configured,
    }));
    let text = written(&report(&estate), Format::Text);
    assert!(text.ends_with("\n· No stack was found in 111122223333 (eu-west-1).\n"), "{text}");
    assert_outcome(&report(&estate), 0, None);
}

fn unlisted(mut resource: ObservedResource, status: ResourceStatus) -> Report {
    let record = resource.record_mut();
    (record.status, record.differences) = (status, Vec::new());
    report(&estate([("a", vec![resource])]))
}

#[test]
fn a_difference_that_aws_does_not_list_is_drift() {
    assert_outcome(&unlisted(delayed(50), InSync), 1, None);
    assert_outcome(&unlisted(delayed(50), ResourceStatus::Modified), 1, None);

    let open_port = unlisted(opened(&[22]), InSync);
    assert_eq!(open_port.headline(), "1 finding in 1 of 1 stack.");
    assert_eq!(as_json(&open_port)["stacks"][0]["status"], "DRIFTED");
    assert!(written(&open_port, Format::Asff).contains("CRITICAL"));
    assert_outcome(&open_port, 1, None);
}

#[test]
fn an_older_report_keeps_its_outcome_where_todays_rules_are_stricter() {
    let mut saved = as_json(&unlisted(opened(&[22]), InSync));
    let stack = &mut saved["stacks"][0];
    (stack["status"], stack["flags"]) = ("IN_SYNC".into(), json!(["older_than_deployment"]));
    let difference = stack["resources"][0]["differences"][0].as_object_mut().unwrap();
    let id = difference.remove("id").unwrap();
    difference.remove("needs_attention").unwrap();
    let reopened = open(saved.to_string());
    assert_outcome(&reopened, 0, None);
    let stack = &as_json(&reopened)["stacks"][0];
    assert_eq!(stack["status"], "IN_SYNC");
    assert_eq!(stack["resources"][0]["differences"][0]["id"], id);
}

#[test]
fn an_id_survives_reordering_and_another_value_and_holds_no_secret() {
    let ids = |resource| {
        let saved = as_json(&report(&estate([("a", vec![resource])])))["stacks"][0].take();
        let resource = &saved["resources"][0];
        let findings = resource["differences"].as_array().unwrap().iter().chain([resource]);
        let mut ids: Vec<_> =
            findings.filter_map(|it| Some(it["id"].as_str()?.to_owned())).collect();
        ids.sort();
        ids
    };
    assert_eq!(ids(delayed(50)), [format!("{}#Orders/DelaySeconds", id("a"))]);
    assert_eq!(ids(delayed(60)), ids(delayed(50)));
    assert_eq!(ids(queue(Deleted)), [format!("{}#Orders:DELETED", id("a"))]);
    assert_eq!(ids(opened(&[22, 3389])), ids(opened(&[3389, 22])));
    assert_ne!(ids(opened(&[22])), ids(opened(&[3389])));
    assert_eq!(ids(function(SECRET)), ids(function("another-one")));
}

//! Chains of scans, each compared with the saved report of the one before.

use cfndrift::internal::report::alert::RouteDelivery;
use cfndrift::internal::report::{Baseline, Masking};

use super::*;
use ResourceStatus::{Deleted, InSync, Modified};

fn only(resource: ObservedResource) -> Scene {
    estate([("a", vec![resource])])
}

fn first(estate: &Scene) -> Report {
    Report::new(estate.assessed(), &options())
}

fn after(earlier: &Report, estate: &Scene) -> Report {
    let file = tempfile::NamedTempFile::new().unwrap();
    earlier.write_file(Format::Json, file.path()).unwrap();
    let baseline = Baseline::load(file.path()).unwrap();
    Report::new(estate.assessed(), &Options { baseline: Some(&baseline), ..options() })
}

fn alerted(mut report: Report, delivered: bool) -> Report {
    report.record_alert(vec![RouteDelivery {
        route: "a route".into(),
        delivered,
        ..RouteDelivery::default()
    }]);
    report
}

fn changes(report: &Report) -> Vec<String> {
    let resource = as_json(report)["stacks"][0]["resources"][0].take();
    let findings = resource["differences"].as_array().unwrap().iter().chain([&resource]);
    findings.filter_map(|finding| Some(finding["change"].as_str()?.to_owned())).collect()
}

/// How many earlier findings are fixed, and how many unverified.
fn gone(report: &Report) -> (usize, usize) {
    let json = as_json(report);
    (json["fixed"].as_array().unwrap().len(), json["since"]["unverified"].as_array().unwrap().len())
}

#[test]
fn findings_are_new_changed_unchanged_or_fixed() {
    let before = first(&only(delayed(50)));
    assert_eq!(changes(&after(&before, &only(delayed(50)))), ["unchanged"]);
    assert_eq!(changes(&after(&before, &only(delayed(60)))), ["changed"]);
    assert_eq!(changes(&after(&before, &only(queue(Deleted)))), ["new"]);
    let fixed = after(&before, &only(queue(InSync)));
    assert_eq!(as_json(&fixed)["fixed"][0]["path"], "/DelaySeconds");
    assert!(written(&fixed, Format::Asff).contains("ARCHIVED"));
    assert_reopens(&fixed);
    assert!(as_json(&before).get("fixed").is_none());
}

#[test]
fn a_rule_that_moves_in_its_list_is_not_news() {
    let report = after(&first(&only(opened(&[22]))), &only(opened(&[3389, 22])));
    assert_eq!(changes(&report), ["new", "unchanged"]);
    assert_eq!(gone(&report), (0, 0));
}

#[test]
fn deleting_a_resource_does_not_fix_its_differences() {
    assert_eq!(gone(&after(&first(&only(delayed(50))), &only(queue(Deleted)))), (0, 0));
}

#[test]
fn what_could_not_be_checked_is_neither_fixed_nor_forgotten() {
    let mut refused = only(queue(InSync));
    refuse(&mut refused, "a");
    let mut stale = queue(InSync);
    stale.record_mut().checked_at = Some(at(1));
    for blind in
        [only(unreadable("Orders")), only(queue(Modified)), only(stale), refused, estate([])]
    {
        let second = after(&first(&only(delayed(50))), &blind);
        let third = after(&second, &blind);
        assert_eq!([gone(&second), gone(&third)], [(0, 1); 2]);
        assert_eq!(changes(&after(&third, &only(delayed(50)))), ["unchanged"]);
        let fixed = as_json(&after(&third, &only(queue(InSync))))["fixed"].take();
        assert!(fixed.as_array().unwrap().iter().any(|it| it["path"] == "/DelaySeconds"));
    }
}

#[test]
fn an_instance_is_fixed_by_its_stack_sets_word_but_not_by_a_failure() {
    let instance = |drift, deployment, resources| {
        let mut estate = estate([]);
        let id = add_instance(&mut estate, 1, drift, deployment);
        let reading = Reading { extent: Extent::RecordsOnly, read_at: at(11) };
        estate.apply(Event::Loaded(id, Ok(Inventory { reading, resources })));
        estate
    };
    let before = first(&instance(DriftStatus::Drifted, "CURRENT", vec![delayed(50)]));
    assert_eq!(gone(&after(&before, &instance(DriftStatus::InSync, "CURRENT", vec![]))), (1, 0));
    assert_eq!(gone(&after(&before, &instance(DriftStatus::InSync, "INOPERABLE", vec![]))), (0, 1));
}

#[test]
fn an_undelivered_alert_stays_news_until_one_is_delivered() {
    let drifted = only(delayed(50));
    let failed_twice = alerted(after(&alerted(first(&drifted), false), &drifted), false);
    let without_alert = after(&failed_twice, &drifted);
    let retried = after(&without_alert, &drifted);
    assert_eq!(changes(&retried), ["new"]);
    assert!(message(&retried).unwrap().contains("/DelaySeconds"));
    assert_eq!(message(&after(&alerted(retried, true), &drifted)), None);
}

#[test]
fn a_failed_alert_does_not_revive_what_was_announced_before_it() {
    let announced = alerted(first(&only(opened(&[22]))), true);
    let failed = alerted(after(&announced, &only(opened(&[22, 3389]))), false);
    assert_eq!(changes(&after(&failed, &only(opened(&[22, 3389])))), ["unchanged", "new"]);
}

#[test]
fn an_undelivered_finding_is_announced_even_if_it_cannot_be_checked_again() {
    let blind = after(&alerted(first(&only(delayed(50))), false), &estate([]));
    assert!(message(&blind).unwrap().contains("a › Orders"));
    assert_eq!(message(&after(&alerted(blind, true), &estate([]))), None);
}

#[test]
fn a_fix_is_announced_once_and_says_if_its_finding_never_was() {
    let (drifted, fixed) = (only(delayed(50)), only(queue(InSync)));
    let announced = message(&after(&alerted(first(&drifted), true), &fixed)).unwrap();
    assert!(announced.contains("Fixed") && !announced.contains("before an alert"), "{announced}");

    let failed_twice = alerted(after(&alerted(first(&drifted), false), &fixed), false);
    let retried = after(&failed_twice, &fixed);
    assert!(message(&retried).unwrap().contains("fixed before an alert announced it"));
    assert_eq!(message(&after(&alerted(retried, true), &fixed)), None);
}

#[test]
fn an_error_or_drift_without_details_is_announced_once() {
    let mut bare = estate([]);
    add_instance(&mut bare, 1, DriftStatus::Drifted, "CURRENT");
    for estate in [bare, only(unreadable("Orders"))] {
        assert!(message(&after(&alerted(first(&estate), false), &estate)).is_some());
        assert_eq!(message(&after(&alerted(first(&estate), true), &estate)), None);
    }
}

#[test]
fn an_acceptance_that_ends_is_news() {
    let rule =
        "format = 1\n[[accept]]\nresource = 'Orders'\npath = '/DelaySeconds'\nreason = 'for now'";
    let mut accepted = estate_with(rule);
    add(&mut accepted, "a", vec![delayed(50)]);
    assert_eq!(changes(&after(&first(&accepted), &only(delayed(50)))), ["changed"]);
}

#[test]
fn without_a_key_a_masked_value_is_compared_only_with_a_clear_one() {
    let shown = Report::new(
        only(function(SECRET)).assessed(),
        &Options { masking: Masking::Off, ..options() },
    );
    for (before, change) in [(first(&only(function(SECRET))), "unknown"), (shown, "changed")] {
        let report = after(&before, &only(function("yet-another")));
        assert_eq!(changes(&report), [change]);
        assert_eq!(
            written(&report, Format::Text).contains("not known whether"),
            change == "unknown"
        );
        assert!(!written(&after(&before, &estate([])), Format::Json).contains(SECRET));
    }
}

#[test]
fn on_a_first_run_everything_is_new() {
    let folder = tempfile::tempdir().unwrap();
    let baseline = Baseline::load(&folder.path().join("latest.json")).unwrap();
    let report = Report::new(
        only(delayed(50)).assessed(),
        &Options { baseline: Some(&baseline), ..options() },
    );
    assert_eq!(changes(&report), ["new"]);
    assert!(written(&report, Format::Text).contains("latest.json does not exist"));
}

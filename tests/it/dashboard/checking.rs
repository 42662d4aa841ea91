//! Detections, re-checks, watches and accepting.

use std::time::Duration;

use cfndrift::internal::assess::accept::Rules;
use cfndrift::internal::model::*;
use cfndrift::internal::tui::app::{Effect, Mode, Msg, RuleChange, Setup, update};
use jiff::SignedDuration;

use super::driver::NOW;
use super::scene::*;
use super::{Driver, checks};

fn recheck(name: &str, logical_id: &str) -> Request {
    Request::Recheck { stack: id(name), logical_id: logical_id.into() }
}

fn tick(driver: &mut Driver, seconds: i64) -> Vec<Request> {
    checks(update(&mut driver.app, Msg::Tick(NOW + SignedDuration::from_secs(seconds))))
}

#[test]
fn a_stack_is_checked_with_its_nested_stacks_and_shows_time_but_no_percentage() {
    let mut driver = Driver::settled(Setup::default());
    let detect = |name| Request::Detect(id(name), Priority::Key);
    assert_eq!(checks(driver.press("r")), [detect("payments"), detect("payments-Database-1A2B")]);
    driver.receive([Event::Detecting(id("payments"), Activity::Detecting { since: NOW })]);
    tick(&mut driver, 12);
    assert!(driver.selected_row().contains("checking 0:12"));
    assert_eq!(checks(driver.press("r")), []);
}

#[test]
fn check_all_asks_first_and_then_counts_what_has_ended() {
    let mut driver = Driver::settled(Setup::default());
    assert_eq!(checks(driver.press("R n")), []);
    assert_eq!(checks(driver.press("R y")).len(), 5);
    driver.receive([
        Event::Detecting(id("search"), Activity::Queued),
        detected("auth", DriftStatus::InSync),
    ]);
    driver.shows(" 1/5");
    assert_eq!(checks(driver.press("X")), [Request::EmptyQueue]);
}

#[test]
fn a_recheck_is_one_request_and_its_row_stays_under_a_filter_that_would_hide_it() {
    let mut driver = Driver::new(Setup::default(), 160, 45);
    driver.receive([listed("app", listing(DriftStatus::Drifted))]);
    driver.receive([loaded("app", vec![queue("Orders", 50), queue("Refunds", 5)])]);
    assert_eq!(checks(driver.press("enter f r r")), [recheck("app", "Orders")]);
    driver.receive([rechecked("app", queue("Orders", 5))]);
    let row = driver.selected_row();
    assert!(row.contains("Orders") && row.contains("MODIFIED → IN_SYNC at 03:14:07 UTC"), "{row}");
    driver.press("esc");
    assert!(driver.selected_row().contains("✓ IN_SYNC"));
}

#[test]
fn a_recheck_shows_what_it_changed_also_when_a_load_brings_its_result_first() {
    let mut driver = Driver::new(Setup::default(), 160, 45);
    driver.receive([listed("app", listing(DriftStatus::Drifted))]);
    driver.receive([loaded("app", vec![queue("Orders", 50)])]);
    driver.press("enter r");
    let Event::Rechecked { result: Ok(fixed), .. } = rechecked("app", queue("Orders", 5)) else {
        unreachable!()
    };
    driver.receive([
        Event::Rechecking(ResourceId { stack: id("app"), logical_id: "Orders".into() }),
        loaded("app", vec![*fixed]),
        rechecked("app", queue("Orders", 5)),
    ]);
    driver.shows("Orders: MODIFIED → IN_SYNC");
}

#[test]
fn a_watch_repeats_until_nothing_needs_attention() {
    let mut driver = Driver::settled(Setup::default());
    assert_eq!(
        checks(driver.press("enter / O r d e r s enter W")),
        [recheck("payments", "Orders")]
    );
    assert_eq!(tick(&mut driver, 10), [], "the first re-check is still out");
    driver.receive([rechecked_at(ago(1), "payments", queue("Orders", 50))]);
    assert_eq!(tick(&mut driver, 20), [recheck("payments", "Orders")]);
    driver.receive([rechecked("payments", queue("Orders", 5))]);
    driver.shows("MODIFIED → IN_SYNC");
    assert_eq!(tick(&mut driver, 60), []);
}

#[test]
fn a_watch_ends_at_its_deadline_and_says_so() {
    let mut driver =
        Driver::settled(Setup { watch_for: Some(Duration::from_secs(30)), ..Setup::default() });
    driver.press("enter / O r d e r s enter W");
    tick(&mut driver, 31);
    driver.receive([rechecked("payments", queue("Orders", 50))]);
    driver.shows("The watch timed out");
    assert_eq!(tick(&mut driver, 60), []);
}

#[test]
fn a_finding_in_many_places_is_one_row_and_rechecks_them_all() {
    let mut driver = Driver::new(Setup::default(), 160, 45);
    for name in ["a", "b", "c"] {
        driver.receive([
            listed(name, listing(DriftStatus::Drifted)),
            loaded(name, vec![queue("Orders", 50)]),
        ]);
    }
    assert_eq!(checks(driver.press("3 r")), ["a", "b", "c"].map(|name| recheck(name, "Orders")));
    assert!(driver.selected_row().contains("3 stacks"));
}

#[test]
fn coverage_retries_only_what_can_be_retried() {
    let mut driver = Driver::settled(Setup::default());
    let retries = [Request::Detect(id("checkout"), Priority::Key), recheck("search", "Key")];
    assert_eq!(checks(driver.press("4 R y")), retries);
    assert_eq!(checks(driver.press("/ c u s t o m space r e s enter r")), []);
    driver.shows("nothing here that a check would read");
}

#[test]
fn a_stack_set_run_and_its_stop_each_need_a_confirmation() {
    let mut driver = Driver::settled(Setup::default());
    assert_eq!(checks(driver.press("2 r")), []);
    driver.shows("may hold up deployments");
    assert_eq!(checks(driver.press("y")), [Request::DetectStackSet(set_id())]);
    let run =
        |state, counts| Event::Running(set_id(), Run { state, joined: false, since: NOW, counts });
    driver.receive([run(RunState::Queued, None)]);
    driver.shows("the run starts when");
    let counts = RunCounts { total: 300, drifted: 1, in_sync: 119, in_progress: 180, failed: 0 };
    driver.receive([run(RunState::Running, Some(counts))]);
    driver.shows("120/300");
    assert_eq!(checks(driver.press("X")), []);
    assert_eq!(checks(driver.press("y")), [Request::StopStackSet(set_id())]);
}

#[test]
fn an_instance_out_of_reach_says_what_to_set_and_starts_no_run() {
    let mut driver = Driver::settled(Setup::default());
    let [Request::Detect(instance, _)] = &checks(driver.press("2 enter G r"))[..] else {
        panic!("only the instance is asked for");
    };
    let failure = Some(Failure::new(Cause::NoMemberAccess, "Pass --member-role NAME."));
    driver.receive([Event::Detected(
        instance.clone(),
        Detection { failure, ..Detection::default() },
    )]);
    driver.shows("Pass --member-role NAME.");
    assert!(driver.selected_row().contains("IN_SYNC"));
}

#[test]
fn read_only_and_snapshots_start_nothing_and_say_why() {
    let snapshot = Mode::Snapshot { files: "drift.json".into(), taken_at: Some(ago(90)) };
    for (setup, why) in [
        (Setup { read_only: true, ..Setup::default() }, "Read-only"),
        (Setup { mode: snapshot, ..Setup::default() }, "These are saved results"),
    ] {
        let mut driver = Driver::settled(setup);
        driver.hides("r check");
        assert_eq!(checks(driver.press("r R y enter r W 2 r y 3 r")), []);
        driver.shows(why);
    }
}

#[test]
fn accepting_needs_a_reason_folds_the_finding_and_can_be_undone() {
    let mut driver = Driver::settled(Setup::default());
    assert!(
        !driver
            .press("3 / D e l a y enter a enter")
            .iter()
            .any(|it| matches!(it, Effect::Rules(_)))
    );
    let [Effect::Rules(change @ RuleChange::Add(added))] = &driver.press("o k tab 3 0 d enter")[..]
    else {
        panic!("no rule was added");
    };
    let text = format!("format = 1\n{}", added[0]);
    assert!(text.contains("actual = \"50\"") && text.contains("expires = 2027-02-03"), "{text}");

    update(&mut driver.app, Msg::Failed("The file is read-only.".into()));
    driver.shows("30d");
    let rules = Rules::parse(&text).unwrap();
    update(&mut driver.app, Msg::Rules { change: change.clone(), rules });
    driver.shows("1 accepted folded");
    assert_eq!(driver.press("U"), [Effect::Rules(RuleChange::Remove(added.clone()))]);
    let change = RuleChange::Remove(added.clone());
    update(&mut driver.app, Msg::Rules { change, rules: Rules::default() });
    driver.hides("1 accepted folded");
}

#[test]
fn a_fixed_finding_stays_under_the_cursor_and_offers_nothing_more() {
    let mut driver = Driver::settled(Setup::default());
    driver.press("3 / D e l a y enter r");
    driver.receive([rechecked("payments", queue("Orders", 5))]);
    let row = driver.selected_row();
    assert!(row.contains("✓ fixed") && row.contains("DelaySeconds"), "{row}");
    driver.press("a");
    driver.hides("Reason");
}

/// Submits the open accept form, answers as the accept file would, and returns the rule's text.
fn submit_accept_form(driver: &mut Driver) -> String {
    let [Effect::Rules(change @ RuleChange::Add(added))] = &driver.press("o k enter")[..] else {
        panic!("no rule was added");
    };
    let text = format!("format = 1\n{}", added[0]);
    let rules = Rules::parse(&text).unwrap();
    update(&mut driver.app, Msg::Rules { change: change.clone(), rules });
    text
}

#[test]
fn a_finding_that_is_rechecked_and_then_accepted_is_not_called_fixed() {
    let mut driver = Driver::settled(Setup::default());
    driver.press("3 / D e l a y enter r");
    driver.receive([rechecked("payments", queue("Orders", 50))]);
    driver.press("a");
    submit_accept_form(&mut driver);
    driver.hides("fixed");
    assert!(driver.selected_row().contains("accepted"), "{}", driver.screen());
}

#[test]
fn the_accept_form_keeps_its_finding_when_others_arrive() {
    let mut driver = Driver::settled(Setup::default());
    driver.press("3 / D e l a y enter a");
    let sides =
        [(1, 5), (2, 50)].map(|(a, delay)| serde_json::json!({"A": a, "DelaySeconds": delay}));
    let both = compared("Orders", "AWS::SQS::Queue", sides, &["/A", "/DelaySeconds"]);
    driver.receive([rechecked("payments", both)]);
    let rule = submit_accept_form(&mut driver);
    assert!(rule.contains("path = \"/DelaySeconds\""), "{rule}");
}

#[test]
fn a_check_that_fails_does_not_leave_the_old_result_in_sync() {
    let failure = Failure::new(Cause::NoMemberAccess, "The role cannot be assumed.");
    let refused = Detection { ended_at: NOW, failure: Some(failure.clone()), ..<_>::default() };
    let (stack, logical_id) = (id("auth"), "Logins".to_owned());
    for event in [
        Event::Detected(id("auth"), refused),
        Event::Rechecked { stack, logical_id, result: Err(failure), at: NOW },
    ] {
        let mut driver = Driver::settled(Setup::default());
        driver.press("/ a u t h enter");
        assert!(driver.selected_row().contains("✓ IN_SYNC"));
        driver.receive([event]);
        assert!(driver.selected_row().contains("? UNKNOWN"), "{}", driver.screen());
    }
}

#[test]
fn a_stack_set_that_is_being_deployed_is_not_in_sync() {
    let mut driver = Driver::new(Setup::default(), 160, 45);
    driver.receive([stack_set(), instances(0..3), Event::StackSetLoaded(set_id(), Ok(()))]);
    driver.press("2");
    assert!(driver.selected_row().contains("✓ IN_SYNC"));
    driver.receive([last_operation("UPDATE", "RUNNING")]);
    assert!(driver.selected_row().contains("? UNKNOWN"), "{}", driver.screen());
    driver.press("enter");
    driver.shows("A deployment is under way");
    driver.hides("✓ IN_SYNC");
}

#[test]
fn a_watch_on_a_nested_stack_detects_drift_in_that_stack() {
    let mut driver = Driver::settled(Setup::default());
    let child = id("payments-Database-1A2B");
    let requests = checks(driver.press("enter / D a t a b a s e enter W"));
    assert_eq!(requests, [Request::Detect(child, Priority::Key)]);
}

//! The dashboard, `scan` and `open` give the same answer, in whatever order the events arrive.

use cfndrift::internal::assess::accept::Rules;
use cfndrift::internal::assess::{self, assess, utc_date};
use cfndrift::internal::model::*;
use cfndrift::internal::report::{Document, Format, Options, Report, Snapshot};
use cfndrift::internal::tui::app::{Msg, RuleChange, Setup, update};
use fastrand::Rng;
use itertools::Itertools;

use super::driver::{Driver, NOW};
use super::scene::*;

const RULES: &str = "format = 1
    [[accept]]
    path = '/DelaySeconds'
    actual = '60'
    reason = 'tuned'
    [[accept]]
    resource = 'R2'
    status = 'UNKNOWN'
    reason = 'never readable'";
const OTHER_RULES: &str = "format = 1
    [[accept]]
    resource = 'R*'
    path = '/**'
    reason = 'anything'
    [[accept]]
    resource = 'R*'
    status = 'UNKNOWN'
    reason = 'never readable'
    [[accept]]
    stack = '*'
    status = 'NOT_CHECKED'
    expires = 2999-01-01
    reason = 'never checked'";

fn pick<T>(rng: &mut Rng, choices: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>) -> T {
    rng.choice(choices).unwrap()
}

fn random_resource(rng: &mut Rng, name: &str) -> ObservedResource {
    let resource = match rng.u8(..10) {
        0 => with_status(name, "AWS::SQS::Queue", ResourceStatus::Deleted),
        1 => with_status(name, "AWS::SQS::Queue", ResourceStatus::Unknown),
        2 => unchecked(name, pick(rng, ["AWS::SQS::Queue", "Custom::Seed", "AWS::New::Type"])),
        3 => ObservedResource { logical_id: name.into(), ..function_with_secret() },
        4 | 5 => queue(name, pick(rng, [50, 60])),
        _ => queue(name, 5),
    };
    match rng.u8(..12) {
        0 => ObservedResource { updated_at: Some(ago(2)), ..resource },
        1 => ObservedResource { removed: true, ..resource },
        _ => resource,
    }
}

/// The events of one stack. Some are left out, as if their replies had not come yet.
fn random_stack(rng: &mut Rng, name: &str, parent: Option<&str>, child: &str) -> Vec<Event> {
    let states =
        ["UPDATE_COMPLETE"; 6].into_iter().chain(["UPDATE_IN_PROGRESS", "DELETE_COMPLETE"]);
    let drifts = [DriftStatus::InSync, DriftStatus::Drifted, DriftStatus::NotChecked];
    let summary = StackSummary {
        state: StackState(pick(rng, states.collect_vec()).into()),
        parent: parent.map(id),
        deployed_at: Some(ago(pick(rng, [900, 900, 900, 2]))),
        ..listing(pick(rng, drifts))
    };
    let mut resources = ["R1", "R2", "R3"].map(|it| random_resource(rng, it)).to_vec();
    if rng.bool() {
        let physical_id = Some(id(child).to_string());
        let nested = unchecked("Child", "AWS::CloudFormation::Stack");
        resources.push(ObservedResource { physical_id, ..nested });
    }
    let failure = Failure::new(Cause::Denied, "The call was denied.");
    let refused = Detection { ended_at: ago(3), failure: Some(failure.clone()), ..<_>::default() };
    let (stack, logical_id) = (id(name), "R2".to_owned());
    let events = [
        (10, listed(name, summary)),
        (9, loaded(name, resources)),
        (3, detected(name, pick(rng, drifts))),
        (1, Event::Detected(id(name), refused)),
        (3, rechecked(name, queue("R1", pick(rng, [5, 50])))),
        (1, Event::Rechecked { stack, logical_id, result: Err(failure), at: NOW }),
    ];
    events.into_iter().filter(|(tenths, _)| rng.u8(..10) < *tenths).map(|(_, it)| it).collect()
}

fn random_events(rng: &mut Rng) -> Vec<Event> {
    let failure = Failure::new(Cause::Denied, "The run was denied.");
    let run = Run { state: RunState::Failed(failure), joined: false, since: ago(5), counts: None };
    let of_set = [
        last_operation("UPDATE", "RUNNING"),
        last_operation("DETECT_DRIFT", "STOPPED"),
        last_operation("DETECT_DRIFT", "SUCCEEDED"),
        Event::Running(set_id(), run),
    ];
    let set = vec![instances(95..98), Event::StackSetLoaded(set_id(), Ok(())), pick(rng, of_set)];
    let parent = random_stack(rng, "parent", None, "child");
    [parent, random_stack(rng, "child", Some("parent"), "missing"), set].concat()
}

/// Every status, gap, finding and reason for being incomplete, one to a line.
fn answer(mut assessment: Assessment) -> Vec<String> {
    assessment.stacks.values_mut().for_each(assess::stop_waiting);
    let mut lines = Vec::new();
    for stack in assessment.stacks() {
        let Stack { id, drift_status, flags, .. } = stack;
        lines.push(format!("{id} {drift_status:?} {flags:?} {:?}", stack.coverage()));
        for resource in &stack.resources {
            let Resource { logical_id, gap, gap_accepted, .. } = resource;
            lines.push(format!(
                "{id} {logical_id} {:?} {gap:?} {gap_accepted:?}",
                resource.status()
            ));
            let line = |it: &Finding| format!("{} {:?} {}", it.id, it.rank(), it.needs_attention());
            lines.extend(resource.findings.iter().map(line));
        }
    }
    lines
        .extend(assess::problems(&assessment).into_iter().map(|problem| problem.about.to_string()));
    lines.into_iter().sorted().dedup().collect()
}

#[test]
fn the_dashboard_a_scan_and_a_saved_report_agree() {
    let [rules, other] = [RULES, OTHER_RULES].map(|text| Rules::parse(text).unwrap());
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let mut events = random_events(rng);

        // A StackSet is always listed before anything else is asked about it.
        let mut estate = Estate::default();
        [stack_set()].into_iter().chain(events.clone()).for_each(|event| estate.apply(event));
        let scan = assess(&estate, &rules, utc_date(NOW));

        // It starts with other rules, and gets these at some point.
        let mut dashboard = Driver::new(Setup { rules: other.clone(), ..<_>::default() }, 80, 24);
        dashboard.receive([stack_set()]);
        rng.shuffle(&mut events);
        let mut messages =
            events.chunks(rng.usize(1..4)).map(|it| Msg::Engine(it.to_vec())).collect_vec();
        let reload = Msg::Rules { change: RuleChange::Reload, rules: rules.clone() };
        messages.insert(rng.usize(..=messages.len()), reload);
        messages.into_iter().for_each(|message| drop(update(&mut dashboard.app, message)));

        let report = Report::new(scan.clone(), &Options { now: NOW, ..Options::default() });
        let mut json = Vec::new();
        report.write(Format::Json, &mut json).unwrap();
        let snapshot = Snapshot::parse("saved.json", &json).unwrap();
        assert_eq!(snapshot.report(&Options::default()).exit_code(), report.exit_code(), "{seed}");
        let saved = Some(snapshot.assessment);
        let opened = Driver::new(Setup { saved, ..Setup::default() }, 80, 24);

        let expected = answer(scan).join("\n");
        for (name, other) in [("dashboard", dashboard), ("open", opened)] {
            let actual = answer(other.app.assessment).join("\n");
            let diff = similar::TextDiff::from_lines(&expected, &actual);
            assert!(expected == actual, "{name}, seed {seed}:\n{}", diff.unified_diff());
        }
    }
}

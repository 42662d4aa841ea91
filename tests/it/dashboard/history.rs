//! Remembered rows, the age of findings and the History tab.

use cfndrift::internal::history::{History, HistoryLocation, Timeline};
use cfndrift::internal::model::*;
use cfndrift::internal::report::{Options, Report};
use cfndrift::internal::tui::app::{Effect, HistoryReply, HistoryRequest, Msg, Setup, update};

use super::driver::NOW;
use super::hand_over::{saved, section};
use super::scene::*;
use super::{Driver, requests};
use crate::support::RecordMut;

const DAY: i64 = 24 * 60;

fn dashboard() -> Driver {
    Driver::new(Setup { has_history: true, ..Setup::default() }, 160, 45)
}

fn recorded(effects: Vec<Effect>) -> Vec<Timeline> {
    let timelines = effects.into_iter().filter_map(|effect| match effect {
        Effect::History(HistoryRequest::Record(timelines)) => Some(timelines),
        _ => None,
    });
    timelines.flatten().collect()
}

/// What dashboards recorded on five earlier days: Orders drifted, was fixed and drifted again.
fn history() -> History {
    let history = History::new(HistoryLocation::Memory(Box::new(Vec::new)), Some(400));
    for (days, delay) in [(9, 5), (8, 70), (6, 5), (3, 5), (2, 50)] {
        let mut events = Vec::new();
        for (name, mut queue) in
            [("payments", queue("Orders", delay)), ("retired", queue("Jobs", 5))]
        {
            (queue.updated_at, queue.record_mut().checked_at) = (None, Some(ago(days * DAY)));
            let drift =
                if queue.status().is_drift() { DriftStatus::Drifted } else { DriftStatus::InSync };
            let summary = StackSummary {
                deployed_at: None,
                checked_at: queue.checked_at(),
                ..listing(drift)
            };
            events.extend([listed(name, summary), loaded(name, vec![queue])]);
        }
        history.record(recorded(dashboard().receive(events)), None, NOW).unwrap();
    }
    history
}

/// A dashboard to which AWS has said nothing yet.
fn remembering() -> (Driver, Vec<Effect>) {
    let (history, mut driver) = (history(), dashboard());
    let stacks = history.latest(|_| true).unwrap().iter().map(Timeline::remembered).collect();
    let episodes = vec![(id("payments"), history.episodes(&id("payments"), NOW).unwrap())];
    let replies = [HistoryReply::Remembered(stacks), HistoryReply::Episodes(episodes)];
    let effects =
        replies.into_iter().flat_map(|it| update(&mut driver.app, Msg::History(it))).collect();
    (driver, effects)
}

#[test]
fn remembered_rows_are_marked_and_count_as_no_check() {
    let (mut driver, effects) = remembering();
    let row = driver.selected_row();
    assert!(
        row.contains("payments") && row.contains("remembered") && row.contains("2d ago"),
        "{row}"
    );
    driver.hides("IN_SYNC");
    assert_eq!((recorded(effects.clone()), requests(effects)), (vec![], vec![]));
    driver.press("3");
    driver.shows("[2d old] DelaySeconds");

    let exit_code = |driver: &Driver| {
        Report::new(driver.app.assessment.clone(), &Options::default()).exit_code()
    };
    assert_eq!(exit_code(&driver), 0);
    driver.receive([listed("payments", listing(DriftStatus::InSync))]);
    assert_eq!(exit_code(&driver), 2);
}

#[test]
fn the_hand_over_lists_a_remembered_finding_as_not_read_again() {
    let (mut driver, _) = remembering();
    let markdown = saved(&mut driver, "H enter", "md");
    let remembered = section(&markdown, "Open at an earlier check and not read again");
    assert!(remembered.contains("payments › Orders"), "{markdown}");
    assert!(markdown.contains("Incomplete: 0 open, 0 fixed"), "{markdown}");
}

#[test]
fn answers_replace_remembered_rows_and_a_listing_removes_the_stacks_that_it_lacks() {
    let (mut driver, _) = remembering();
    driver.receive([listed("payments", listing(DriftStatus::InSync))]);
    driver.shows("retired");
    driver.receive([source(ScanStepKind::Stacks, ScanStepState::Done)]);
    driver.hides("retired");
    driver.shows("remembered");
    let effects = driver.receive([loaded("payments", vec![queue("Orders", 5)])]);
    assert_eq!(recorded(effects).len(), 1);
    driver.hides("remembered");
    assert!(driver.selected_row().contains("✓ IN_SYNC"));
}

#[test]
fn a_finding_shows_its_age_and_when_it_began() {
    let (mut driver, _) = remembering();
    driver.receive([
        listed("payments", listing(DriftStatus::Drifted)),
        loaded("payments", vec![queue("Orders", 50)]),
    ]);
    driver.press("3");
    assert!(driver.selected_row().contains(" 2d "), "{}", driver.screen());
    driver.press("enter");
    driver.shows("began between Fri 03:14 and Sat 03:14 UTC · second time");
}

#[test]
fn the_history_tab_lists_filters_and_opens_episodes() {
    let (mut driver, _) = remembering();
    driver.press("5");
    for text in [
        "Episodes 2",
        "1 open · 1 fixed · median time to fix 2d",
        "Open findings",
        "2× DelaySeconds",
    ] {
        driver.shows(text);
    }
    driver.press("f f enter");
    for text in ["after 2d", "Values of /DelaySeconds", "70"] {
        driver.shows(text);
    }
}

#[test]
fn the_keys_for_a_resource_work_on_an_episode() {
    let (mut driver, _) = remembering();
    driver.receive([listed("payments", listing(DriftStatus::Drifted))]);
    driver.receive([loaded("payments", vec![queue("Orders", 50)])]);
    driver.press("5 / p a y m enter");
    let recheck = Request::Recheck { stack: id("payments"), logical_id: "Orders".into() };
    assert_eq!(requests(driver.press("r")), [recheck]);
    assert!(matches!(&driver.press("y")[..], [Effect::Copy(text)] if text.contains("Orders")));
    assert!(matches!(&driver.press("o")[..], [Effect::Open(_)]));
    driver.press("i");
    driver.shows("Details and guardrails of Orders");
}

//! Finding one's way: order, filters, loading on demand, the mouse, and what leaves the screen.

use cfndrift::internal::model::*;
use cfndrift::internal::tui::app::{Effect, Msg, Setup, Switch, update};

use super::scene::*;
use super::{Driver, checks, requests};

fn many_stacks(setup: Setup) -> (Driver, Vec<Request>) {
    let mut driver = Driver::new(setup, 80, 24);
    let stacks = (0..100).map(|n| listed(&format!("app-{n:03}"), listing(DriftStatus::InSync)));
    let effects = driver.receive(stacks.chain([source(ScanStepKind::Stacks, ScanStepState::Done)]));
    (driver, requests(effects))
}

#[test]
fn the_cursor_rests_on_the_worst_stack_until_the_user_moves_and_then_stays_with_its_stack() {
    let mut driver = Driver::new(Setup::default(), 160, 45);
    driver.receive([
        listed("b", listing(DriftStatus::InSync)),
        listed("c", listing(DriftStatus::InSync)),
    ]);
    driver.receive([listed("worst", listing(DriftStatus::Drifted))]);
    assert!(driver.selected_row().contains("worst"));
    driver.press("G");
    driver.receive([
        listed("a", listing(DriftStatus::Drifted)),
        listed("d", listing(DriftStatus::InSync)),
    ]);
    assert!(driver.selected_row().contains("▶ c "));
}

#[test]
fn drift_in_a_nested_stack_is_counted_in_its_parent() {
    let mut driver = Driver::new(Setup::default(), 160, 45);
    let child = StackSummary { parent: Some(id("app")), ..listing(DriftStatus::Drifted) };
    driver.receive([listed("app", listing(DriftStatus::InSync)), listed("app-Db-1A", child)]);
    driver.receive([loaded("app", vec![queue("A", 5)]), loaded("app-Db-1A", vec![queue("B", 9)])]);
    let row = driver.selected_row();
    assert!(row.contains("app ") && row.contains("DRIFTED") && row.contains("2/2"), "{row}");
    driver.shows("└ Db ");
}

#[test]
fn only_rows_in_view_are_read_until_a_view_needs_them_all() {
    let (mut driver, first) = many_stacks(Setup::default());
    assert_eq!(first.len(), driver.app.geometry().rows);
    assert_eq!(requests(driver.press("j")), []);
    let mut rest = requests(driver.press("4"));
    rest.retain(|request| *request != Request::ListUnmanaged);
    assert!(rest.iter().all(|it| matches!(it, Request::Load(_, Priority::Background))));
    driver.shows("Partial: 100 stacks still to read");
    assert!(first.len() + rest.len() < 100, "the background reads are not limited");
    let results = (0..80).map(|number| loaded(&format!("app-{number:03}"), Vec::new()));
    assert_eq!(first.len() + rest.len() + requests(driver.receive(results)).len(), 100);
}

#[test]
fn a_filter_says_what_it_hides_and_esc_clears_it_without_quitting() {
    let (mut driver, _) = many_stacks(Setup::default());
    driver.press("/ p p - 0 1 enter");
    driver.shows("/pp-01 · 90 hidden");
    assert!(!driver.press("esc esc esc").contains(&Effect::Quit));
    driver.hides("hidden");
}

#[test]
fn find_lands_on_a_stack_lists_a_repeated_logical_id_and_says_when_nothing_matches() {
    let finding = |text: &str| {
        let mut driver =
            Driver::new(Setup { find: Some(text.into()), ..Setup::default() }, 160, 45);
        driver.receive(stacks());
        driver.receive([located(text, Ok(Vec::new()))]);
        driver.receive(resources().into_iter().chain([loaded("auth", vec![queue("Index", 5)])]));
        driver
    };
    assert!(finding("search").selected_row().contains("Key"));
    finding("Index").shows("Resources 2");
    finding("nowhere").shows("Not found: nowhere. Searched 5 stacks in 111122223333 / eu-west-1.");
}

#[test]
fn a_failed_listing_never_looks_like_an_empty_account() {
    let mut driver = Driver::new(Setup::default(), 80, 24);
    driver.shows("Listing stacks");
    let denied = Failure::new(Cause::Denied, "cloudformation:ListStacks was denied.");
    driver.receive([source(ScanStepKind::Stacks, ScanStepState::Failed(denied))]);
    driver.shows("ListStacks was denied");
    driver.press("3");
    driver.hides("Nothing needs attention");
    driver.hides("Findings 0 ");
}

#[test]
fn expired_credentials_keep_the_data_and_the_place() {
    let mut driver = Driver::settled(Setup::default());
    driver.press("enter j");
    let row = driver.selected_row();
    let expired = Failure::new(Cause::Credentials, "Run `aws sso login --profile prod`.");
    driver.receive([source(ScanStepKind::Credentials, ScanStepState::Failed(expired))]);
    driver.shows("aws sso login --profile prod");
    assert_eq!(driver.selected_row(), row);
    driver.receive([source(ScanStepKind::Credentials, ScanStepState::Done)]);
    driver.hides("aws sso login");
}

#[test]
fn a_click_selects_and_a_second_opens() {
    let mut driver = Driver::settled(Setup::default());
    driver.click(" search ");
    assert!(driver.selected_row().contains("search"));
    driver.click(" search ");
    driver.shows("kms:DescribeKey");
    driver.click("2 StackSets");
    driver.shows("baseline");
}

#[test]
fn a_secret_is_revealed_on_screen_only() {
    let mut driver = Driver::settled(Setup::default());
    driver.press("enter / W o r k e r enter enter");
    driver.hides("hunter2");
    driver.press("v");
    driver.shows("hunter2-after");
    let [Effect::Copy(copied)] = &driver.press("y")[..] else { panic!("nothing was copied") };
    assert!(copied.contains("DB_PASSWORD") && !copied.contains("hunter2"), "{copied}");
}

#[test]
fn text_from_aws_stays_text() {
    let mut driver = Driver::settled(Setup::default());
    driver.receive([loaded("payments", vec![queue("Evil\u{1b}[2J\u{202e}", 50)])]);
    for keys in ["g", "enter", "enter", "3"] {
        driver.press(keys);
        let screen = driver.screen();
        assert!(screen.contains("Evil\\") && !screen.contains(['\u{1b}', '\u{202e}']), "{screen}");
    }
}

#[test]
fn pasted_text_is_never_taken_for_keys() {
    let mut driver = Driver::settled(Setup::default());
    assert_eq!(checks(update(&mut driver.app, Msg::Paste("Ry".into()))), []);
    driver.press("/");
    update(&mut driver.app, Msg::Paste("apigroup-0a1b2c\n".into()));
    assert!(driver.selected_row().contains("has ApiGroup"));
}

#[test]
fn the_palette_switches_region_and_the_old_scope_is_forgotten() {
    let mut driver = Driver::settled(Setup::default());
    driver.press(":");
    update(&mut driver.app, Msg::Paste("region af-south-1,us-east-1".into()));
    let regions = vec!["af-south-1".to_owned(), "us-east-1".to_owned()];
    assert_eq!(driver.press("enter"), [Effect::Switch(Switch::Regions(regions))]);
    driver.shows("payments");
    assert_eq!(
        requests(update(&mut driver.app, Msg::Switched(Box::default()))),
        [Request::ListStacks]
    );
    driver.hides("payments");
}

#[test]
fn the_grid_and_the_list_share_their_selection() {
    let mut driver = Driver::settled(Setup::default());
    driver.press("2 enter m g l l m");
    assert!(driver.selected_row().contains("IN_SYNC"));
    driver.press("g m enter");
    driver.shows("✗ DRIFTED · checked");
}

#[test]
fn an_idle_dashboard_asks_for_no_frames_but_for_ages() {
    let mut driver = Driver::settled(Setup::default());
    let idle = driver.app.next_tick();
    driver.press("r");
    assert!(idle.as_secs() >= 30 && driver.app.next_tick().as_millis() <= 100);
}

#[test]
fn the_status_filter_reads_every_stack_since_a_roll_up_can_hide_drift() {
    let (mut driver, first) = many_stacks(Setup::default());
    driver.shows("100 not read yet");
    let asked = first.len() + requests(driver.press("f")).len();
    let results = (0..asked).map(|number| loaded(&format!("app-{number:03}"), Vec::new()));
    assert_eq!(asked + requests(driver.receive(results)).len(), 100);
}

#[test]
fn coverage_opens_on_the_stack_that_is_open_and_backs_out_to_it() {
    let mut driver = Driver::settled(Setup::default());
    driver.press("enter 4");
    driver.shows("Coverage of payments · 6 of 7 checked");
    driver.press("esc");
    assert!(driver.selected_row().contains("ApiGroup"));
}

#[test]
fn owners_are_shown_and_a_tag_filters_the_lists_and_what_is_saved() {
    let mut driver =
        Driver::new(Setup { owner_tag: Some("team".into()), ..Setup::default() }, 80, 24);
    for (name, team) in [("orders", "pay"), ("ledger", "payments")] {
        let tags = Some(StackTags::new([("team".to_owned(), team.to_owned())].into()));
        let summary = StackSummary { tags, ..listing(DriftStatus::Drifted) };
        driver.receive([listed(name, summary), loaded(name, vec![queue("Jobs", 9)])]);
    }
    driver.shows("ledger · owner payments");
    driver.resize(120, 32);
    driver.shows("OWNER");
    assert_eq!(driver.press("ctrl-s"), [Effect::SaveReport(None)]);
    let only_orders = [Effect::SaveReport(Some([id("orders")].into()))];
    driver.press("/ t e a m = p a y enter");
    driver.hides("ledger");
    driver.press("ctrl-s");
    driver.shows("Save only the 1 stack");
    assert_eq!(driver.press("y"), only_orders);
    assert_eq!(driver.press("ctrl-s a"), [Effect::SaveReport(None)]);

    driver.press("3");
    driver.shows("2 owners");
    driver.press("/ t e a m = p a y enter");
    assert_eq!(driver.press("ctrl-s y"), only_orders);
}

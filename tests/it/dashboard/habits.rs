//! What people expect from other terminal programs.

use cfndrift::internal::model::*;
use cfndrift::internal::tui::app::action::{Action, bindings};
use cfndrift::internal::tui::app::{Effect, Setup};
use serde_json::json;

use super::scene::*;
use super::{Driver, checks};

#[test]
fn the_palette_goes_to_a_stack_a_resource_or_a_construct() {
    let mut driver = Driver::settled(Setup::default());
    driver.receive([loaded("auth", vec![queue("LoginsQueue5E7490E8", 5)])]);
    let path = ConstructPath::new("Auth/Logins/Queue/Resource", "LoginsQueue5E7490E8");
    let paths = ConstructPaths::from([("LoginsQueue5E7490E8".to_owned(), path)]);
    driver.receive([Event::ConstructPaths(id("auth"), paths.into())]);
    driver.press("3");
    for (typed, place) in [
        ("search", "Stacks › search "),
        ("apigroup-0a1b2c", "payments › ApiGroup "),
        ("Refunds", "payments › Refunds "),
        ("Auth/Logins/Queue/Resource", "auth › Logins/Queue "),
    ] {
        driver.run(typed);
        assert!(driver.screen().lines().nth(2).unwrap().contains(place), "{}", driver.screen());
    }
}

#[test]
fn a_name_that_has_not_been_read_is_searched_for_and_runs_no_command() {
    let mut driver = Driver::settled(Setup::default());
    // Its letters are all in `region eu-west-1`.
    let locate = Request::Locate { text: "Rest".into(), scope: Scope::new(ACCOUNT, REGION) };
    assert!(driver.run("Rest").contains(&Effect::Engine(locate)));
}

#[test]
fn the_help_can_be_searched() {
    let mut driver = Driver::settled(Setup::default());
    driver.press("? / q u i t");
    driver.shows("ctrl-c");
    driver.hides("Check the selection");
    driver.press("esc");
    driver.shows("Check the selection");
}

#[test]
fn arrows_and_backspace_open_and_go_back_and_control_keys_page() {
    let mut driver = Driver::settled(Setup::default());
    driver.press("right right");
    driver.shows("Stacks › payments › ApiGroup");
    driver.press("left");
    driver.shows("Resources 6");
    driver.press("backspace");
    driver.shows("Stacks 5");
    driver.press("2 right");
    let page = driver.app.geometry().rows;
    for (key, row) in [("ctrl-f", page), ("ctrl-f", 2 * page), ("ctrl-b", page), ("ctrl-u", 0)] {
        driver.press(key);
        driver.shows(&format!(" {}/300 ", row + 1));
    }
}

#[test]
fn a_click_sorts_by_a_column_follows_a_breadcrumb_and_presses_a_hint() {
    let mut driver = Driver::settled(Setup::default());
    driver.click("STACK ");
    assert!(driver.selected_row().contains("auth"));
    driver.click("STACK ");
    assert!(driver.selected_row().contains("search"));
    driver.shows("by name, reversed");
    driver.click("enter resources");
    driver.press("enter");
    driver.click("search › Key");
    driver.shows("Resources 2");
    driver.click("? help");
    driver.click("esc close");
    driver.click("Stacks › search");
    driver.shows("Stacks 5");
}

#[test]
fn no_listed_key_is_silent() {
    use Action::*;
    let places =
        ["1", "enter", "enter enter", "j j enter enter", "2", "2 enter", "3", "4", "5", "6", "?"];
    for (binding, place) in itertools::iproduct!(bindings(), places) {
        let is_at_rest = matches!(binding.action, Up | Down | Top | Bottom | PageUp | PageDown)
            || binding.keys == [place]
            || place == "?" && matches!(binding.action, PreviousTab);
        if is_at_rest {
            continue;
        }
        let mut driver = Driver::new(Setup::default(), 80, 24);
        driver
            .receive(stacks().into_iter().chain(resources()).chain([stack_set(), instances(0..3)]));
        driver.press(place);
        driver.draw();
        let before = driver.terminal.backend().buffer().clone();
        let effects = driver.press(binding.keys[0]);
        driver.draw();
        let has_answered = !effects.is_empty() || *driver.terminal.backend().buffer() != before;
        assert!(has_answered, "{} after {place}:\n{}", binding.name, driver.screen());
    }
}

#[test]
fn the_console_opens_on_the_resource_where_its_page_is_known() {
    let mut driver = Driver::new(Setup::default(), 160, 45);
    let resources = vec![function_with_secret(), unchecked("Seed", "Custom::Seed")];
    driver.receive([listed("app", listing(DriftStatus::Drifted)), loaded("app", resources)]);
    for (keys, page) in [("enter o", "/lambda/"), ("j o", "/cloudformation/"), ("3 o", "/lambda/")]
    {
        let effects = driver.press(keys);
        assert!(
            matches!(effects.last(), Some(Effect::Open(url)) if url.contains(page)),
            "{effects:?}"
        );
    }
}

#[test]
fn after_a_fix_the_next_row_down_still_needs_attention() {
    let mut driver = Driver::new(Setup::default(), 160, 45);
    for name in ["a", "b"] {
        let resources = vec![queue("Fine", 5), queue("Orders", 50), queue("Refunds", 9)];
        driver.receive([listed(name, listing(DriftStatus::Drifted)), loaded(name, resources)]);
    }
    assert_eq!(checks(driver.press("enter enter r esc")).len(), 1);
    driver.receive([rechecked("a", queue("Orders", 5))]);
    assert!(driver.selected_row().contains("→ IN_SYNC"));
    driver.press("j r");
    assert!(driver.selected_row().contains("Refunds"));
    driver.receive([rechecked("a", queue("Refunds", 5))]);
    driver.press("esc");
    assert!(driver.selected_row().contains("IN_SYNC"));
    driver.press("j");
    assert!(driver.selected_row().contains("▶ b "));
}

#[test]
fn without_a_configuration_the_first_screen_names_the_profiles_and_the_demo() {
    let setup = Setup { profiles: vec!["prod".into(), "staging".into()], ..Setup::default() };
    let mut driver = Driver::new(setup, 80, 24);
    let failure = Failure::new(Cause::Credentials, "No region is set.");
    driver.receive([source(ScanStepKind::Credentials, ScanStepState::Failed(failure))]);
    driver.shows_all(&["prod, staging", ":profile prod", "cfndrift --demo"]);
}

/// Two stacks whose queues share two changes.
fn two_shared_changes() -> Driver {
    let mut driver = Driver::new(Setup::default(), 160, 45);
    for name in ["a", "b"] {
        let sides = [
            json!({"DelaySeconds": 5, "Tags": []}),
            json!({"DelaySeconds": 50, "Tags": [{"Key": "note", "Value": "x"}]}),
        ];
        let mut queue = compared("Jobs", "AWS::SQS::Queue", sides, &["/DelaySeconds", "/Tags/0"]);
        queue.physical_id = Some(format!("https://sqs.{REGION}.amazonaws.com/{ACCOUNT}/{name}"));
        driver.receive([listed(name, listing(DriftStatus::Drifted)), loaded(name, vec![queue])]);
    }
    driver
}

#[test]
fn the_undo_and_the_accept_are_those_of_the_selected_change() {
    let commands = ["set-queue-attributes", "untag-queue"];
    for (row, (keys, path)) in [("3", "/DelaySeconds"), ("3 j", "/Tags")].into_iter().enumerate() {
        let mut driver = two_shared_changes();
        // The finding's row, the list of its resources, and the page of one.
        for keys in [keys, "enter", "enter"] {
            driver.press(keys);
            driver.wait(200);
            driver.shows(commands[row]);
            driver.hides(commands[1 - row]);
        }
        driver.press("esc a");
        let screen = driver.screen();
        assert!(
            screen.lines().any(|line| line.contains("path = ") && line.contains(path)),
            "{screen}"
        );
        driver.shows("Adds 1 rule ");
    }
}

#[test]
fn when_the_only_match_of_a_filter_goes_no_fuzzy_match_takes_its_place() {
    let mut driver = Driver::settled(Setup::default());
    // The letters are scattered in other rows too.
    driver.press("3 / d e r s enter");
    assert!(driver.selected_row().contains("Orders"));
    driver.receive([rechecked("payments", queue("Orders", 5))]);
    driver.shows("Nothing matches the filter");
}

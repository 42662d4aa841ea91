//! From an id to its story: the search, the check on arrival, and acting on many resources.

use cfndrift::internal::model::inquiry::QuestionKind;
use cfndrift::internal::model::*;
use cfndrift::internal::tui::app::{App, Effect, HistoryReply, HistoryRequest, Msg, Setup, update};

use super::driver::NOW;
use super::scene::*;
use super::{Driver, checks, requests};

const GROUP: &str = "sg-0a1b2c3d";

fn hundred_stacks() -> impl Iterator<Item = Event> {
    let stacks = (0..100).map(|n| listed(&format!("app-{n:03}"), listing(DriftStatus::InSync)));
    stacks.chain([source(ScanStepKind::Stacks, ScanStepState::Done)])
}

fn finding(text: &str, read_only: bool) -> (Driver, Vec<Request>) {
    let setup = Setup { find: Some(text.into()), read_only, ..Setup::default() };
    let mut driver = Driver::new(setup, 80, 24);
    let effects = driver.receive(hundred_stacks());
    (driver, requests(effects))
}

fn group(delay: u32) -> ObservedResource {
    ObservedResource { physical_id: Some(GROUP.into()), ..queue("Api", delay) }
}

fn locate(text: &str) -> Request {
    Request::Locate { text: text.into(), scope: Scope::new(ACCOUNT, REGION) }
}

fn recheck() -> Request {
    Request::Recheck { stack: id("app-077"), logical_id: "Api".into() }
}

fn cloudtrail_searches(effects: Vec<Effect>) -> usize {
    let is_search = |it: &Request| matches!(it, Request::Ask(it) if matches!(it.kind, QuestionKind::CloudTrail(_)));
    requests(effects).iter().filter(|it| is_search(it)).count()
}

#[test]
fn find_asks_cloudformation_reads_one_stack_and_checks_the_resource_again() {
    let (mut driver, asked) = finding(GROUP, false);
    assert_eq!(asked, [locate(GROUP)]);
    driver.shows("Searching for sg-0a1b2c3d. Asking CloudFormation: 0 of 1 region");
    let reads = requests(driver.receive([located(GROUP, Ok(vec![id("app-077")]))]));
    assert_eq!(reads, [Request::Load(id("app-077"), Priority::Key)]);
    assert_eq!(requests(driver.receive([loaded("app-077", vec![group(5)])])), [recheck()]);
    driver.hides("IN_SYNC");
    driver.hides("No difference");
    let Event::Rechecked { result: Ok(early), .. } = rechecked("app-077", group(50)) else {
        unreachable!()
    };
    driver.receive([Event::RecheckFoundDrift(id("app-077"), early)]);
    driver.shows(r#""DelaySeconds": 50"#);
    driver.receive([rechecked("app-077", group(50))]);
    driver.shows("IN_SYNC → MODIFIED");
    driver.shows("Since");
    driver.hides("Owner");
    driver.press("esc esc");
    assert!(driver.selected_row().contains("app-077"));
}

#[test]
fn the_history_names_the_stack_before_cloudformation_does() {
    let setup = Setup { find: Some(GROUP.into()), has_history: true, ..Setup::default() };
    let mut driver = Driver { app: App::new(setup, NOW), ..Driver::new(Setup::default(), 80, 24) };
    assert!(driver.resize(80, 24).contains(&Effect::History(HistoryRequest::Find(GROUP.into()))));
    driver.receive(hundred_stacks());
    let found = Msg::History(HistoryReply::Found(GROUP.into(), vec![id("app-077")]));
    assert_eq!(
        requests(update(&mut driver.app, found)),
        [Request::Load(id("app-077"), Priority::Key)]
    );
    assert_eq!(checks(driver.receive([loaded("app-077", vec![group(5)])])), [recheck()]);
}

#[test]
fn a_refusal_falls_back_to_reading_every_stack_and_read_only_says_the_result_is_old() {
    let (mut driver, _) = finding(GROUP, true);
    let refused = Err(Failure::new(Cause::Other, "refused"));
    let mut unread = requests(driver.receive([located(GROUP, refused)]));
    driver.shows("Reading every stack: 0 of 100");
    while let Some(Request::Load(stack, _)) = unread.pop() {
        let resources = if stack == id("app-077") { vec![group(5)] } else { Vec::new() };
        let asked = requests(driver.receive([loaded(stack.name(), resources)]));
        assert!(!asked.contains(&recheck()));
        unread.extend(asked);
    }
    driver.shows("app-077 › Api");
    driver.shows("this is the last result");
}

#[test]
fn a_filter_that_looks_like_an_id_is_searched_after_a_pause_and_opens_on_enter() {
    let mut driver = Driver::new(Setup::default(), 160, 45);
    driver.receive(hundred_stacks());
    let url = format!("https://console.aws.amazon.com/ec2/home#SecurityGroup:groupId={GROUP}");
    driver.press("/");
    assert_eq!(requests(update(&mut driver.app, Msg::Paste(url.clone()))), []);
    driver.hides("Nothing matches");
    assert_eq!(requests(driver.wait(500)), [locate(&url)]);
    driver.receive([located(&url, Ok(vec![id("app-077")]))]);
    assert_eq!(checks(driver.receive([loaded("app-077", vec![group(5)])])), []);
    assert!(driver.selected_row().contains("has Api"));
    assert_eq!(checks(driver.press("enter")), [recheck()]);
    driver.shows("app-077 › Api");
}

#[test]
fn the_story_loads_after_a_moment_and_its_search_ends_with_the_screen() {
    let mut driver = Driver::settled(Setup::default());
    assert_eq!(cloudtrail_searches(driver.press("enter enter esc esc")), 0);
    assert_eq!(cloudtrail_searches(driver.wait(1000)), 0);
    driver.press("enter enter");
    assert_eq!(cloudtrail_searches(driver.wait(1000)), 1);
    assert_eq!(cloudtrail_searches(driver.wait(1000)), 0);
    driver.shows("aws ec2 revoke-security-group-ingress");
    let ending = requests(driver.press("esc"));
    assert!(matches!(&ending[..], [Request::Ask(it)] if it.kind == QuestionKind::Close));
}

#[test]
fn the_copied_story_is_masked_while_secrets_are_shown() {
    let mut driver = Driver::new(Setup::default(), 160, 45);
    let resources = loaded("app", vec![function_with_secret()]);
    driver.receive([listed("app", listing(DriftStatus::Drifted)), resources]);
    let effects = driver.press("enter enter v Y");
    driver.shows("hunter2");
    let Some(Effect::Copy(story)) = effects.last() else { panic!("{effects:?}") };
    assert!(
        story.starts_with("**MODIFIED**: `Worker` in `app`") && !story.contains("hunter2"),
        "{story}"
    );
    assert!(
        ["Who", "Since", "Undo", "Writes"].iter().all(|it| story.contains(&format!("**{it}:**")))
    );
}

/// The Findings tab, with one finding in 30 stacks.
fn one_finding_in_many_stacks(setup: Setup) -> Driver {
    let mut driver = Driver::new(setup, 160, 45);
    driver.receive((0..30).flat_map(|number| {
        let name = format!("app-{number:03}");
        let physical_id = Some(format!("https://sqs.{REGION}.amazonaws.com/{ACCOUNT}/{name}"));
        let orders = ObservedResource { physical_id, ..queue("Orders", 50) };
        [listed(&name, listing(DriftStatus::Drifted)), loaded(&name, vec![orders])]
    }));
    driver.press("3");
    driver
}

#[test]
fn who_and_fix_cover_a_whole_group_and_the_other_keys_say_that_they_do_not() {
    let mut driver = one_finding_in_many_stacks(Setup::default());
    assert_eq!(cloudtrail_searches(driver.press("w")), 30);
    driver.press("esc x");
    driver.shows("The script covers 30 of 30");
    let [Effect::SaveScript(script)] = &driver.press("enter")[..] else { panic!("not saved") };
    assert_eq!(script.matches("aws sqs set-queue-attributes").count(), 30);
    driver.press("i");
    driver.shows("(1 of 30)");
    driver.press("esc enter enter x");
    driver.shows("(1 of 30)");
}

#[test]
fn many_rechecks_ask_first_obey_the_concurrency_and_stop() {
    let mut driver = one_finding_in_many_stacks(Setup { concurrency: Some(3), ..Setup::default() });
    assert_eq!(checks(driver.press("r")), []);
    driver.shows("Check 30 resources?");
    assert_eq!(checks(driver.press("y")).len(), 3);
    assert_eq!(checks(driver.receive([rechecked("app-000", queue("Orders", 50))])).len(), 1);
    driver.press("X");
    for name in ["app-001", "app-002", "app-003"] {
        assert_eq!(checks(driver.receive([rechecked(name, queue("Orders", 50))])), []);
    }
    driver.shows("4 checks ended");
}

#[test]
fn an_instance_that_was_read_in_a_member_account_stays_out_of_the_stacks_tab() {
    let mut driver = Driver::new(Setup::default(), 160, 45);
    let Event::Instances(page) = instances(0..10) else { unreachable!() };
    let read = page.iter().map(|(id, _)| (id.clone(), listing(DriftStatus::InSync))).collect();
    driver.receive(hundred_stacks().chain([
        stack_set(),
        Event::Instances(page),
        Event::Stacks(read),
    ]));
    driver.shows("Stacks 100 ");
}

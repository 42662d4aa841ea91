//! The hand-over of a shift.

use cfndrift::internal::assess::accept::Rules;
use cfndrift::internal::model::*;
use cfndrift::internal::tui::app::{Effect, Msg, RuleChange, Setup, update};
use serde_json::json;

use super::Driver;
use super::scene::*;

pub fn saved(driver: &mut Driver, keys: &str, format: &str) -> String {
    match driver.press(keys).pop() {
        Some(Effect::SaveHandOver { extension, text }) if extension == format => text,
        other => panic!("{other:?} on\n{}", driver.screen()),
    }
}

pub fn section<'a>(markdown: &'a str, heading: &str) -> &'a str {
    markdown.split("\n## ").find(|section| section.starts_with(heading)).unwrap_or_default()
}

/// Orders has been fixed, and the finding of Worker accepted.
fn shift() -> Driver {
    let mut driver = Driver::settled(Setup::default());
    driver.wait(60_000);
    driver.receive([rechecked("payments", queue("Orders", 5))]);
    let effects = driver.press("3 G a o k enter");
    let Some(Effect::Rules(change @ RuleChange::Add(added))) = effects.last() else { panic!() };
    let rules = Rules::parse(&format!("format = 1\n{}", added[0])).unwrap();
    update(&mut driver.app, Msg::Rules { change: change.clone(), rules });
    driver
}

#[test]
fn it_lists_what_is_open_fixed_and_accepted_with_absolute_times_and_no_secret() {
    let mut driver = shift();
    driver.press("v");
    let markdown = saved(&mut driver, "H enter", "md");
    assert!(markdown.contains("Incomplete: 2 open, 1 fixed, 1 accepted."), "{markdown}");
    assert!(section(&markdown, "Why there may be more").contains("kms:DescribeKey"), "{markdown}");
    assert!(section(&markdown, "Open").contains("aws ec2 revoke-security-group-ingress"));
    assert!(
        section(&markdown, "Fixed").contains("**Ended:** 2027-01-04 03:15:07 UTC"),
        "{markdown}"
    );
    assert!(section(&markdown, "Accepted").contains("DB_PASSWORD"), "{markdown}");
    let html = saved(&mut driver, "j enter", "html");
    assert!(html.contains("DelaySeconds changed from 5 to 50"));
    assert!(
        [markdown, html].iter().all(|text| !text.contains("hunter2") && !text.contains(" ago"))
    );
}

#[test]
fn it_can_start_at_another_time() {
    let mut driver = shift();
    driver.wait(3_600_000);
    driver.run("hand-over 04:00");
    assert!(saved(&mut driver, "enter", "md").contains("2 open, 0 fixed, 0 accepted."));
}

#[test]
fn a_finding_that_leaves_with_its_resource_is_not_called_fixed() {
    let mut driver = Driver::new(Setup::default(), 160, 45);
    driver.receive([
        listed("app", listing(DriftStatus::Drifted)),
        loaded("app", vec![queue("Orders", 50)]),
    ]);
    let reading = Reading { extent: Extent::Inventory, read_at: ago(0) };
    driver.receive([Event::Loaded(id("app"), Ok(Inventory { reading, resources: Vec::new() }))]);
    let markdown = saved(&mut driver, "H enter", "md");
    assert!(markdown.contains("0 fixed"), "{markdown}");
    assert!(
        section(&markdown, "Gone without a verified fix").contains("app › Orders"),
        "{markdown}"
    );
}

#[test]
fn text_from_aws_stays_text_in_both_formats() {
    let mut driver = Driver::settled(Setup::default());
    driver.receive([loaded("payments", vec![queue("<script>@here", 50)])]);
    assert!(!saved(&mut driver, "H j enter", "html").contains("<script>"));
    assert!(saved(&mut driver, "k enter", "md").contains("`<script>@here`"));
}

#[test]
fn it_says_how_old_the_results_are_and_that_stacks_were_left_out() {
    let mut driver = Driver::new(Setup { is_narrowed: true, ..Setup::default() }, 160, 45);
    let steps = [ScanStepKind::Stacks, ScanStepKind::StackSets];
    driver.receive([
        listed("app", listing(DriftStatus::InSync)),
        loaded("app", vec![queue("Jobs", 5)]),
    ]);
    driver.receive(steps.map(|step| source(step, ScanStepState::Done)));
    let markdown = saved(&mut driver, "H enter", "md");
    for text in [
        "Incomplete: 0 open",
        "the command line selects",
        "oldest result is from 2027-01-04 03:10:07",
    ] {
        assert!(markdown.contains(text), "{markdown}");
    }
    driver.shows("the command line selects");
}

#[test]
fn a_value_that_turns_out_to_be_a_secret_is_masked_also_once_it_is_fixed() {
    let rule = |name, sides: [&str; 2]| {
        let paths: &[_] = if sides[0] == sides[1] { &[] } else { &["/Description"] };
        compared(name, "AWS::Events::Rule", sides.map(|text| json!({"Description": text})), paths)
    };
    let mut driver = Driver::new(Setup::default(), 160, 45);
    driver.receive([listed("app", listing(DriftStatus::Drifted))]);
    driver.receive([loaded("app", vec![rule("Copy", ["none", "copy qqq222rrr333"])])]);
    let owner = rule("Owner", ["{{resolve:secretsmanager:key}}", "qqq222rrr333"]);
    driver.receive([rechecked("app", rule("Copy", ["none", "none"])), rechecked("app", owner)]);
    let markdown = saved(&mut driver, "H enter", "md");
    assert!(markdown.contains("1 fixed") && !markdown.contains("qqq222"), "{markdown}");
}

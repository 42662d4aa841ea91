//! What gets the room: the finding, its story in the pane, and totals that hold still.

use cfndrift::internal::model::*;
use cfndrift::internal::tui::app::Setup;
use ratatui::style::{Color, Modifier};
use serde_json::{Value, json};

use super::Driver;
use super::scene::*;

/// It has 45 characters.
const HEADLINE: &str = "ingress tcp/22 from 203.0.113.20/32 was added";

fn one_stack(resources: Vec<ObservedResource>, width: u16, height: u16) -> Driver {
    let (mut driver, name) =
        (Driver::new(Setup::default(), width, height), "payments-production-eu");
    driver.receive([
        listed(name, listing(DriftStatus::Drifted)),
        source(ScanStepKind::Stacks, ScanStepState::Done),
        loaded(name, resources),
    ]);
    driver
}

fn opened_port() -> ObservedResource {
    let rule =
        json!({"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "CidrIp": "203.0.113.20/32"});
    let sides = [json!([]), json!([rule])].map(|rules| json!({"SecurityGroupIngress": rules}));
    compared(
        "ApiSecurityGroup5E7490E8",
        "AWS::EC2::SecurityGroup",
        sides,
        &["/SecurityGroupIngress/0"],
    )
}

fn queue_with_settings(count: usize) -> ObservedResource {
    let sides = [5, 50].map(|delay| {
        let settings = (0..count).map(|number| (format!("Setting{number}"), json!(number)));
        Value::from_iter([("DelaySeconds".to_owned(), json!(delay))].into_iter().chain(settings))
    });
    compared("Orders", "AWS::SQS::Queue", sides, &["/DelaySeconds"])
}

#[test]
fn the_headline_is_whole_at_120_columns_and_the_severity_shows_at_80() {
    for keys in ["1", "enter", "3"] {
        let mut driver = one_stack(vec![opened_port()], 120, 32);
        driver.press(keys);
        let severity = driver.app.overview.inbox.rows[0].finding.severity.as_str();
        let row = driver.selected_row();
        assert!(row.contains(HEADLINE) && row.contains(severity), "{row}");
        driver.resize(80, 24);
        let row = driver.selected_row();
        assert!(row.contains("ingress tcp/22") && row.contains(severity), "{row}");
    }
}

#[test]
fn the_age_of_a_result_is_never_pushed_off_a_narrow_screen() {
    let mut driver = Driver::settled(Setup::default());
    driver.resize(70, 24);
    for (keys, age) in [("1", "4m ago"), ("2", "1h ago"), ("enter", "1h ago")] {
        driver.press(keys);
        assert!(driver.selected_row().contains(age), "{}", driver.screen());
    }
}

#[test]
fn ordinary_rows_leave_out_what_tells_nothing() {
    let mut driver = Driver::settled(Setup::default());
    for keys in ["1", "3", "2 enter"] {
        driver.press(keys);
        driver.hides_all(&["UPDATE_COMPLETE", "SUCCEEDED", " real ", "━", "Owner"]);
    }
    driver.shows("FAILED: The role already exists");
}

#[test]
fn the_whole_selected_row_is_highlighted() {
    let mut driver = Driver::settled(Setup::default());
    let (_, row) = driver.position_of("▶");
    let buffer = driver.terminal.backend().buffer();
    assert!((1..159).all(|column| buffer[(column, row)].modifier == Modifier::REVERSED));
}

#[test]
fn the_story_follows_the_cursor_beside_a_wide_list_and_below_a_narrow_one() {
    let mut driver = Driver::settled(Setup::default());
    for (width, height) in [(160, 45), (120, 32), (80, 24)] {
        driver.resize(width, height);
        driver.press("3 G");
        driver.shows(r#"+ "DelaySeconds": 50"#);
        driver.wait(200);
        let ((_, list_row), (column, row)) =
            (driver.position_of("▶"), driver.position_of("Undo  "));
        assert!(if width >= 140 { column > 100 } else { column < 5 && row > list_row });
        driver.shows_all(&["Who  ", "Since  "]);
        driver.press("k");
        driver.shows("DB_PASSWORD\"");
        driver.hides_all(&["\"DelaySeconds", "hunter2"]);
    }
}

#[test]
fn a_command_in_the_pane_is_whole_or_absent() {
    let mut driver = Driver::settled(Setup::default());
    driver.resize(80, 24);
    driver.press("3 j");
    driver.wait(200);
    driver.shows("Has a warning, see x");
    driver.hides("aws ec2");
    let physical_id = Some(format!("https://sqs.{REGION}.amazonaws.com/{ACCOUNT}/orders"));
    let mut driver =
        one_stack(vec![ObservedResource { physical_id, ..queue("Orders", 50) }], 80, 24);
    driver.press("3");
    driver.wait(200);
    driver.shows("(x shows the command)");
    driver.hides("aws sqs");
    driver.resize(100, 40);
    driver.shows("aws sqs");
    driver.press("U");
    driver.shows("Nothing has been accepted");
    driver.hides("aws sqs");
}

#[test]
fn large_documents_wait_until_the_cursor_rests() {
    let mut driver = one_stack(vec![queue_with_settings(1000)], 160, 45);
    driver.press("3");
    driver.hides("\"DelaySeconds\"");
    driver.wait(200);
    driver.shows(r#"+ "DelaySeconds": 50"#);
}

#[test]
fn the_diff_unfolds_its_context_into_free_rows() {
    let mut driver = one_stack(vec![queue_with_settings(20)], 160, 45);
    driver.press("enter enter");
    driver.shows("Setting19");
    driver.hides("⋯");
    driver.resize(160, 24);
    driver.shows_all(&["Setting0", "more unchanged lines", "Undo"]);
    driver.press("z G");
    driver.shows("Setting19");
    driver.press("z");
    driver.shows("⋯ 20 unchanged properties");
}

#[test]
fn a_public_access_block_turned_off_is_one_row_that_stands_for_all_its_findings() {
    let keys =
        ["BlockPublicAcls", "BlockPublicPolicy", "IgnorePublicAcls", "RestrictPublicBuckets"];
    let block = "PublicAccessBlockConfiguration";
    let sides = [true, false].map(|on| json!({block: Value::from_iter(keys.map(|key| (key, on)))}));
    let paths = keys.map(|key| format!("/{block}/{key}"));
    let bucket =
        compared("Exports", "AWS::S3::Bucket", sides, &paths.each_ref().map(String::as_str));
    let mut driver = one_stack(vec![bucket], 120, 32);
    driver.press("3");
    driver.shows("· 1/1 ");
    driver.press("enter");
    driver.shows("1 difference");
    assert_eq!(driver.screen().matches("▌~").count(), 8, "both sides of all four are marked");
    driver.press("a");
    driver.shows("Adds 4 rules");
}

#[test]
fn only_what_needs_attention_is_counted() {
    let sides = ["6", "tcp"].map(|protocol| json!({"IpProtocol": protocol}));
    let harmless = compared("Rule", "AWS::EC2::SecurityGroupIngress", sides, &["/IpProtocol"]);
    let mut driver = one_stack(vec![harmless, queue("Orders", 50), queue("Refunds", 9)], 160, 45);
    assert!(driver.selected_row().contains("DRIFTED 2 "));
    driver.press("enter");
    driver.shows("2 to look at · 1 harmless");
}

#[test]
fn a_total_is_shown_only_once_it_is_known() {
    let mut driver = Driver::new(Setup::default(), 160, 45);
    let mut resources = resources();
    let last = resources.pop();
    driver.receive(stacks().into_iter().chain(resources));
    driver.receive([source(ScanStepKind::StackSets, ScanStepState::Done)]);
    driver.shows_all(&["3 Findings   4 Coverage   5", "4 of 5 stacks read"]);
    driver.receive(last);
    driver.shows("3 Findings 4   4 Coverage 66%");
    driver.hides("stacks read");
}

#[test]
fn a_stack_set_is_not_in_sync_before_its_instances_are_listed() {
    let Event::StackSets(mut sets) = stack_set() else { unreachable!() };
    sets[0].drift = DriftStatus::InSync;
    let mut driver = Driver::new(Setup::default(), 160, 45);
    driver.receive([Event::StackSets(sets), instances(0..10)]);
    driver.press("2");
    driver.hides("IN_SYNC");
    driver.receive([Event::StackSetLoaded(set_id(), Ok(()))]);
    assert!(driver.selected_row().contains("10 in sync by its record; stacks not read"));
}

#[test]
fn critical_is_bold_red_in_a_list_and_on_a_page() {
    let mut driver = Driver::settled(Setup::default());
    for keys in ["G", "3 G", "g x"] {
        driver.press(keys);
        let position = driver.position_of(if keys == "g x" { "(critical)" } else { "critical" });
        let cell = &driver.terminal.backend().buffer()[position];
        assert_eq!((cell.fg, cell.modifier), (Color::Red, Modifier::BOLD), "after {keys}");
    }
}

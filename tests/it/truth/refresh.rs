//! An open dashboard keeps itself current, and says who made each change and when.

use std::time::Duration;

use cfndrift::internal::sim::{Limits, Organization, Resource, Simulator, Stack, TrailEvent, Via};
use itertools::Itertools;
use serde_json::json;

use super::adapter::{Dashboard, Program};
use super::dashboard::start;

/// Long enough for CloudTrail to deliver an event, and for the next refresh.
const A_WHILE: Duration = Duration::from_mins(4);

fn shops() -> (Program, Simulator) {
    let shop = |name| Stack::new(name).resource(Resource::queue("Orders")).checked();
    start(Organization::new().stacks(["auth", "shop"].map(shop)))
}

fn set_delay(aws: &Simulator, stack: &str, seconds: u32, by: &str) {
    aws.set(stack, "Orders", "/DelaySeconds", seconds);
    let request = json!({ "queueUrl": aws.physical_id(stack, "Orders"), "attributes": { "DelaySeconds": seconds } });
    aws.log_call(
        stack,
        "Orders",
        TrailEvent::new("SetQueueAttributes", Duration::ZERO, request).by(by),
    );
}

impl Dashboard {
    async fn after_a_while(&mut self) -> String {
        self.run_for(A_WHILE).await;
        self.screen().join("\n")
    }

    fn row_with(&self, text: &str) -> String {
        let screen = self.screen();
        let row = screen.iter().find(|row| row.contains(text));
        row.unwrap_or_else(|| panic!("no {text} in\n{}", screen.join("\n"))).clone()
    }
}

#[tokio::test(start_paused = true)]
async fn drift_and_its_fix_show_without_a_key_and_the_cursor_stays_on_its_row() {
    for flags in ["", "--read-only"] {
        let (mut program, aws) = shops();
        let mut dashboard = program.dashboard(flags, &aws).await;
        assert!(dashboard.after("").await.contains("read "));
        set_delay(&aws, "shop", 50, "Admin/tester");
        let screen = dashboard.after_a_while().await;
        assert!(
            dashboard.row_with(" NEW  Delay").contains("shop") && screen.contains("1 new"),
            "{screen}"
        );
        assert!(dashboard.row_with("▶").contains("auth"), "{screen}");
        assert!(dashboard.after("3").await.contains(" NEW  DelaySeconds"));
        assert!(!dashboard.after("j").await.contains("NEW"));

        set_delay(&aws, "shop", 5, "Admin/tester");
        let screen = dashboard.after_a_while().await;
        assert!(
            dashboard.row_with("▶").contains("✓ fixed") && screen.contains("1 fixed"),
            "{screen}"
        );
        dashboard.after("1").await;
        assert!(dashboard.row_with(" FIXED ").contains("shop"));
        let detections = aws.calls().into_iter().filter(|call| call.action.starts_with("Detect"));
        let expected =
            if flags.is_empty() { vec!["DetectStackResourceDrift"; 2] } else { Vec::new() };
        assert_eq!(detections.map(|call| call.action).collect_vec(), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_deployment_shows_and_an_event_that_is_ten_minutes_late_is_not_missed() {
    let (mut program, aws) = shops();
    aws.set_limits(Limits { trail_delay: Duration::from_mins(10), ..Limits::default() });
    let mut dashboard = program.dashboard("", &aws).await;
    dashboard.after("").await;
    set_delay(&aws, "shop", 50, "Admin/tester");
    aws.start_deployment("auth");
    dashboard.run_for(A_WHILE * 3).await;
    assert!(
        dashboard.row_with("auth").contains("UNKNOWN")
            && dashboard.row_with("shop").contains("DRIFTED")
    );
}

#[tokio::test(start_paused = true)]
async fn refresh_0_makes_no_call_until_the_changes_are_opened() {
    let (mut program, aws) = shops();
    program.write("config.toml", "[defaults]\nrefresh = 0");
    let mut dashboard = program.dashboard("", &aws).await;
    dashboard.after("").await;
    set_delay(&aws, "shop", 50, "Admin/tester");
    let calls = aws.calls().len();
    dashboard.after_a_while().await;
    assert_eq!((aws.calls().len(), aws.calls_to("LookupEvents").len()), (calls, 0));
    assert!(dashboard.after("6").await.contains("DelaySeconds"));
}

#[tokio::test(start_paused = true)]
async fn a_denied_cloudtrail_is_said_once_and_the_statuses_are_still_read() {
    let (mut program, aws) = shops();
    aws.deny("LookupEvents");
    let mut dashboard = program.dashboard("", &aws).await;
    assert!(dashboard.after("").await.contains("New drift will not show"));
    dashboard.after("j").await;
    aws.start_deployment("auth");
    let screen = dashboard.after_a_while().await;
    assert!(!screen.contains("New drift") && screen.contains("CloudTrail unread"), "{screen}");
    assert!(dashboard.row_with("auth").contains("UNKNOWN"));
    assert_eq!(
        aws.calls_to("LookupEvents").len(),
        2,
        "once in its own region and once in the global one"
    );
}

#[tokio::test(start_paused = true)]
async fn a_large_estate_is_refreshed_with_a_tenth_of_the_rate() {
    let stacks = (0..100).map(|number| Stack::new(&format!("app-{number}")));
    let (mut program, aws) = start(Organization::new().stacks(stacks));
    aws.set_limits(Limits { page_size: 5, ..Limits::default() });
    let mut dashboard = program.dashboard("--rate 1", &aws).await;
    dashboard.after_a_while().await;
    let before = aws.calls_to("ListStacks").len();
    dashboard.run_for(Duration::from_secs(2000)).await;
    let calls = aws.calls_to("ListStacks").len() - before;
    assert!((160..=200).contains(&calls), "{calls}");
    dashboard.row_with("every 3m");
}

#[tokio::test(start_paused = true)]
async fn the_tab_takes_a_start_a_filter_and_one_person() {
    let (mut program, aws) = shops();
    set_delay(&aws, "auth", 70, "Admin/early");
    tokio::time::sleep(Duration::from_hours(3)).await;
    set_delay(&aws, "shop", 60, "Admin/early");
    tokio::time::sleep(A_WHILE).await;
    set_delay(&aws, "shop", 50, "Admin/late");
    tokio::time::sleep(A_WHILE).await;
    let mut dashboard = program.dashboard("", &aws).await;
    assert!(!dashboard.after("6").await.contains("auth"));
    assert!(dashboard.after(": f r o m space 4 h enter").await.contains("auth › Orders"));
    let screen = dashboard.after("G p").await;
    assert!(
        screen.contains("only early") && screen.contains("1 hidden") && !screen.contains(" late "),
        "{screen}"
    );
    assert!(dashboard.after("esc / l a t e enter").await.contains("2 hidden"));
    let screen = dashboard.after("enter").await;
    assert!(
        screen.contains("late (role Admin) called") && screen.contains("Since         at "),
        "{screen}"
    );
}

#[tokio::test(start_paused = true)]
async fn findings_have_the_person_and_the_age_of_the_change_and_a_saved_report_keeps_them() {
    let days = |count: u64| Duration::from_hours(24 * count);
    let request = |attributes| json!({ "queueUrl": { "Ref": "Orders" }, "attributes": attributes });
    let set =
        TrailEvent::new("SetQueueAttributes", days(3), request(json!({ "DelaySeconds": "50" })));
    let purge = TrailEvent::new("PurgeQueue", days(2), request(json!({})));
    let stacks = [
        Stack::new("shop")
            .checked()
            .resource(Resource::drifted_queue("Orders").event(set.by("Admin/author"))),
        Stack::new("auth").checked().resource(
            Resource::queue("Orders").set("/DelaySeconds", 9).event(purge.by("Admin/near")),
        ),
    ];
    let (mut program, aws) = start(Organization::new().stacks(stacks));
    let mut dashboard = program.dashboard("", &aws).await;
    dashboard.resize(120, 30);
    dashboard.after("3").await;
    assert!(
        dashboard.row_with("author").contains(" 3d ")
            && dashboard.row_with("near?").contains(" 1h ")
    );
    let screen = dashboard.after("/ n e a r enter enter").await;
    assert!(
        screen.contains(
            "Candidate, which does not show the change: near (role Admin) called PurgeQueue"
        ),
        "{screen}"
    );

    let report = program.saved_report(&dashboard);
    let orders = &crate::support::stack(&report, "shop")["resources"][0];
    assert_eq!(orders["differences"][0]["who"]["principal"]["name"], "author");
    assert!(
        orders["undo"]["commands"][0]["command"].as_str().unwrap().contains("set-queue-attributes")
    );
    program.write("saved.json", &report.to_string());
    assert_eq!(
        program.run("open saved.json --format json", &aws).await.json["stacks"],
        report["stacks"]
    );
    program.print("open saved.json --output page.html", &aws).await;
    let page = program.read("page.html");
    assert!(
        page.contains("author (role Admin) called SetQueueAttributes at ")
            && page.contains("set-queue-attributes")
    );
}

#[tokio::test(start_paused = true)]
async fn a_saved_report_masks_a_secret_in_a_name_and_says_that_an_undo_is_partial() {
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let queue = Resource::new(
        "Orders",
        "AWS::SQS::Queue",
        json!({ "DelaySeconds": 5, "QueueName": "orders" }),
    );
    let shop = Stack::new("shop").checked().resource(queue.set("/QueueName", "renamed"));
    let (mut program, aws) = start(Organization::new().stack(shop));
    set_delay(&aws, "shop", 50, &format!("Admin/{token}"));
    let mut dashboard = program.dashboard("", &aws).await;
    dashboard.after_a_while().await;
    let report = program.saved_report(&dashboard);
    let orders = crate::support::stack(&report, "shop")["resources"][0].to_string();
    assert!(orders.contains("SetQueueAttributes") && !report.to_string().contains(&token));
    assert!(orders.contains("These commands do not undo 1 finding"), "{orders}");
}

#[tokio::test(start_paused = true)]
async fn a_search_from_another_time_marks_no_old_write_as_new() {
    let (mut program, aws) = shops();
    aws.set("shop", "Orders", "/DelaySeconds", 50);
    let request = json!({ "queueUrl": aws.physical_id("shop", "Orders") });
    let by_service = Via::Service("ssm.amazonaws.com".into());
    let write = TrailEvent::new("SetQueueAttributes", Duration::ZERO, request).via(by_service);
    aws.log_call("shop", "Orders", write);
    let mut dashboard = program.dashboard("", &aws).await;
    dashboard.after_a_while().await;
    let screen = dashboard.after(": f r o m space 3 h enter").await;
    assert!(screen.contains("DelaySeconds") && !screen.contains("NEW"), "{screen}");
}

#[tokio::test(start_paused = true)]
async fn the_story_says_when_the_history_contradicts_an_event() {
    let (mut program, aws) = shops();
    set_delay(&aws, "shop", 50, "Admin/tester");
    aws.fix("shop", "Orders");
    tokio::time::sleep(A_WHILE).await;
    assert_eq!(program.run("scan", &aws).await.exit_code, 0);
    tokio::time::sleep(A_WHILE).await;
    aws.set("shop", "Orders", "/DelaySeconds", 50);
    let screen = program.dashboard("", &aws).await.after("3 enter").await;
    assert!(screen.contains("but the history has it in sync at"), "{screen}");
}

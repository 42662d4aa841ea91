//! The history: what scans record, `cfndrift history`, and a store that cannot be used.

use std::path::PathBuf;

use cfndrift::internal::sim::{Resource, Stack};
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::{Ran, Sandbox, resource, stack};

const SECRET: &str = "hunter2-correct-horse";
const FORMAT_1: &[u8] = include_bytes!("../fixtures/history-format-1.db");
const FORMAT_2: &[u8] = include_bytes!("../fixtures/history-format-2.db");
const FORMAT_3: &[u8] = include_bytes!("../fixtures/history-format-3.db");
const FORMAT_4: &[u8] = include_bytes!("../fixtures/history-format-4.db");

fn sandbox() -> Sandbox {
    let app = Stack::new("app").resources([Resource::queue("Orders"), Resource::queue("Refunds")]);
    Sandbox::with_stacks([app.tag("team", "shop"), Stack::new("other").queues(1)])
}

pub fn store(sandbox: &Sandbox) -> PathBuf {
    let endpoint = sandbox.url().replace("http://", "").replace(':', "-");
    sandbox.home().join(format!(".local/state/cfndrift/history-{endpoint}.db"))
}

pub fn episodes(sandbox: &Sandbox, arguments: &str) -> Vec<Value> {
    let history = sandbox.run(format!("history --format json {arguments}").trim()).exits(0).json();
    history["episodes"].as_array().unwrap().clone()
}

pub fn outcomes(episodes: &[Value]) -> Vec<String> {
    episodes
        .iter()
        .map(|it| format!("{} {}", it["outcome"].as_str().unwrap(), it["recurrence"]))
        .collect()
}

fn delay(sandbox: &Sandbox, seconds: u32) {
    sandbox.aws.set("app", "Orders", "/DelaySeconds", seconds);
}

fn orders(ran: &Ran) -> Value {
    resource(stack(&ran.json(), "app"), "Orders").clone()
}

#[test]
fn an_episode_runs_from_its_first_sighting_to_its_fix_and_can_recur() {
    let sandbox = sandbox();
    let scan = |code| orders(&sandbox.run("scan --format json").exits(code));
    let clean = scan(0);
    delay(&sandbox, 50);
    let first = scan(1);
    delay(&sandbox, 60);
    let changed = scan(1);
    assert_eq!(changed["differences"][0]["first_seen_at"], first["checked_at"]);
    sandbox.aws.fix("app", "Orders");
    let fixed = orders(&sandbox.run("check app Orders --format json").exits(0));
    delay(&sandbox, 50);
    assert_eq!(scan(1)["differences"][0]["recurrence"], 1);

    let calls = sandbox.aws.calls().len();
    let all = episodes(&sandbox, "");
    assert_eq!(sandbox.aws.calls().len(), calls);
    assert_eq!(outcomes(&all), ["open 1", "fixed 0"]);
    let times =
        ["last_clean_at", "first_seen_at", "last_seen_at", "ended_at"].map(|it| &all[1][it]);
    assert_eq!(times, [&clean, &first, &changed, &fixed].map(|it| &it["checked_at"]));
    assert_eq!(all[1]["id"], first["differences"][0]["id"]);
    assert_eq!(
        all[1]["values"].as_array().unwrap().iter().map(|it| &it["actual"]).collect_vec(),
        ["50", "60"]
    );
    sandbox.run("history").exits(0).prints("2 episodes: 1 open, 1 fixed.").prints("(2 times)");
}

#[test]
fn only_a_new_check_of_the_resource_ends_or_extends_an_episode() {
    let sandbox = sandbox();
    delay(&sandbox, 50);
    sandbox.run("scan").exits(1);
    let before = episodes(&sandbox, "");
    sandbox.aws.fix("app", "Orders");
    for (command, code) in [
        ("scan --cached", 1),
        ("scan --cached", 1),
        ("scan --stack other", 0),
        ("check app Refunds", 0),
    ] {
        sandbox.run(command).exits(code);
    }
    sandbox.aws.set_unreadable("app", "Orders", Some("Access denied."));
    sandbox.run("scan").exits(2);
    assert_eq!(episodes(&sandbox, ""), before);
}

#[test]
fn who_first_searches_the_time_in_which_the_drift_began() {
    let sandbox = sandbox();
    sandbox.run("scan").exits(0);
    delay(&sandbox, 50);
    sandbox.run("scan").exits(1);
    sandbox.run("who app Orders").exits(0).prints("searched first");
    let lookups = sandbox.aws.calls_to("LookupEvents");
    let is_limited = lookups.iter().map(|call| call.parameter("EndTime").is_some());
    assert_eq!(is_limited.dedup().collect_vec(), [true, false]);
}

#[test]
fn the_episodes_of_a_deleted_stack_end_as_removed() {
    let sandbox = sandbox();
    delay(&sandbox, 50);
    sandbox.run("scan").exits(1);
    sandbox.aws.delete_stack("app");
    sandbox.run("scan --stack other").exits(0);
    assert_eq!(outcomes(&episodes(&sandbox, "")), ["open 0"]);
    sandbox.run("scan").exits(0);
    assert_eq!(outcomes(&episodes(&sandbox, "")), ["removed 0"]);
}

#[test]
fn a_plain_scan_does_not_fix_what_a_live_read_found() {
    let sandbox = Sandbox::empty();
    let deep = sandbox.run("--demo scan --stack payments-prod --format json").stdout;
    let mut plain = sandbox.run("--demo scan --no-deep --stack payments-prod --format json").stdout;
    plain = plain.replace(&format!("\"{}-", Timestamp::now().strftime("%Y")), "\"2999-");
    assert!(deep.contains("\"source\": \"live\""), "the demo has no live finding here");
    sandbox.write("deep.json", deep);
    sandbox.write("plain.json", plain);
    let all = episodes(&sandbox, "--import deep.json plain.json");
    assert!(!all.is_empty() && all.iter().all(|it| it["outcome"] == "open"), "{all:#?}");
}

/// A report from `days` ago, in which Orders has this delay or is in sync.
pub fn nightly(days: i64, delay: Option<u32>) -> String {
    let today = Timestamp::now().as_second() / 86_400 * 86_400;
    let at = Timestamp::from_second(today).unwrap() - SignedDuration::from_hours(24 * days);
    let differences = delay.map(|delay| json!({
        "path": "/DelaySeconds", "kind": "NOT_EQUAL", "expected": "5", "actual": delay.to_string(),
        "verdict": "real", "reason": null, "severity": "medium", "accepted": false,
    }));
    let (status, stack_status) =
        if delay.is_some() { ("MODIFIED", "DRIFTED") } else { ("IN_SYNC", "IN_SYNC") };
    let orders = json!({
        "logical_id": "Orders", "physical_id": "orders-1", "type": "AWS::SQS::Queue", "status": status,
        "checked_at": at, "differences": Vec::from_iter(differences),
    });
    json!({"format": 1, "generated_at": at, "complete": true, "errors": [], "stacks": [{
        "name": "app", "id": "arn:aws:cloudformation:eu-west-1:111122223333:stack/app/1",
        "account": "111122223333", "region": "eu-west-1", "status": stack_status,
        "coverage": {"checked": 1, "total": 1}, "resources": [orders],
    }]})
    .to_string()
}

const NIGHTS: [Option<u32>; 9] =
    [None, None, Some(50), Some(50), Some(60), None, Some(50), Some(50), Some(50)];

fn with_nightly_reports() -> Sandbox {
    let sandbox = Sandbox::empty();
    for (delay, night) in NIGHTS.into_iter().zip(0..) {
        sandbox.write(&format!("nightly/{night}.json"), nightly(20 - night, delay));
    }
    sandbox
}

#[test]
fn reports_import_in_any_order_and_any_number_of_times() {
    let sandbox = with_nightly_reports();
    sandbox.run("history --import nightly").exits(0).warns("Imported 9 reports");
    let expected = sandbox.run("history --format json").json();
    assert_eq!(
        expected["summary"],
        json!({"open": 1, "fixed": 1, "ended_by_deployment": 0, "median_seconds_to_fix": 3 * 86_400})
    );
    for seed in 0..3 {
        let mut order = (0..NIGHTS.len()).chain(2..5).collect_vec();
        fastrand::Rng::with_seed(seed).shuffle(&mut order);
        for night in order {
            sandbox
                .run(&format!("history --history {seed}.db --import nightly/{night}.json"))
                .exits(0);
        }
        assert_eq!(
            sandbox.run(&format!("history --history {seed}.db --format json")).json(),
            expected
        );
    }
}

#[test]
fn an_import_ends_the_episodes_of_a_stack_that_a_full_listing_lacks() {
    let sandbox = sandbox();
    delay(&sandbox, 50);
    sandbox.aws.set("other", "Queue0", "/DelaySeconds", 50);
    let save = |name: &str, flags: &str, days: i64| {
        let mut report = sandbox.run(&format!("scan --no-history --format json {flags}")).json();
        let at = json!(Timestamp::now() + SignedDuration::from_hours(24 * days));
        report["generated_at"] = at.clone();
        report.get_mut("full_listing").into_iter().for_each(|it| it["started_at"] = at.clone());
        sandbox.write(name, report.to_string());
    };
    save("both.json", "", 0);
    sandbox.aws.delete_stack("app");
    save("narrow.json", "--stack other", 1);
    sandbox.run("open both.json --stack other --output part.json").exits(1);
    assert!(!sandbox.read("part.json").contains("full_listing"));
    // The stack that remains is listed, but has no result.
    sandbox.aws.deny("DetectStackDrift");
    sandbox.aws.deny("DescribeStackResourceDrifts");
    save("full.json", "", 2);

    let narrow = episodes(&sandbox, "--history narrow.db --import both.json narrow.json");
    assert_eq!(outcomes(&narrow), ["open 0", "open 0"]);
    let in_order = episodes(&sandbox, "--history a.db --import both.json full.json");
    assert_eq!(outcomes(&episodes(&sandbox, "app --history a.db")), ["removed 0"]);
    assert_eq!(outcomes(&episodes(&sandbox, "other --history a.db")), ["open 0"]);
    sandbox.run("history --import full.json").exits(0);
    assert_eq!(episodes(&sandbox, "--import both.json"), in_order);
}

#[test]
fn a_live_read_that_fails_does_not_hold_open_what_cloudformation_found() {
    let sandbox = sandbox();
    sandbox.aws.deny("GetQueueAttributes");
    delay(&sandbox, 50);
    sandbox.run("scan").exits(2).warns("0 of 2 stacks checked");
    sandbox.aws.fix("app", "Orders");
    sandbox.run("scan").exits(2);
    assert_eq!(outcomes(&episodes(&sandbox, "")), ["fixed 0"]);
}

#[test]
fn an_episode_that_ended_long_ago_is_removed_from_the_file() {
    let sandbox = sandbox();
    for (days, delay) in [(30, Some(50)), (29, None), (3, None)] {
        sandbox.write(&format!("nightly/{days}.json"), nightly(days, delay));
    }
    assert_eq!(outcomes(&episodes(&sandbox, "--import nightly")), ["fixed 0"]);
    sandbox.run("scan --stack other --history-days 5").exits(0);
    assert_eq!(episodes(&sandbox, "").len(), 0);
}

#[test]
fn a_bad_file_imports_nothing() {
    let sandbox = with_nightly_reports();
    sandbox.write("nightly/cut.json", "{\"format\": 1,");
    sandbox
        .run("history --import nightly")
        .exits(2)
        .warns("cut.json")
        .warns("Nothing was imported");
    assert!(!store(&sandbox).exists());
}

#[test]
fn arguments_and_flags_choose_episodes() {
    let sandbox = with_nightly_reports();
    sandbox.run("history --import nightly").exits(0);
    let ten_days_ago = (Timestamp::now() - SignedDuration::from_hours(240)).strftime("%F");
    for (arguments, count) in [
        ("app", 2),
        ("app Orders", 2),
        ("orders-1", 2),
        ("--stack a*", 2),
        ("--region us-east-1", 0),
        (&format!("--from {ten_days_ago}"), 1),
    ] {
        assert_eq!(episodes(&sandbox, arguments).len(), count, "{arguments}");
    }
    sandbox.run("history ap").exits(2).warns("Did you mean app?");
    sandbox.run("history app Order").exits(2).warns("Did you mean Orders?");
    sandbox.run("history --from soon").exits(2).warns("2027-");
}

#[test]
fn every_format_lists_the_episodes_and_keeps_text_as_text() {
    let sandbox = Sandbox::empty();
    sandbox.write("a.json", nightly(2, Some(50)).replace("\"Orders\"", "\"=<b>@x\""));
    sandbox.run("history --import a.json").exits(0);
    let written = |format| sandbox.run(&format!("history --format {format}")).exits(0).stdout;
    assert!(
        written("csv").starts_with("id,account,region,stack,")
            && written("csv").contains(",'=<b>@x,")
    );
    assert!(written("markdown").contains("`=<b>@x`"));
    let html = written("html");
    assert!(html.contains("<rect class=\"medium\"") && html.contains("&lt;b&gt;@x"), "{html}");
    sandbox.run("history --format asff").exits(2).warns("csv");
}

#[test]
fn secrets_are_masked_before_they_are_stored() {
    let variables = json!({"Environment": {"Variables": {"DB_PASSWORD": "the-old-one"}}});
    let function = Resource::new("Api", "AWS::Lambda::Function", variables);
    let function = function.set("/Environment/Variables/DB_PASSWORD", SECRET);
    let sandbox = Sandbox::with_stacks([Stack::new("app").resource(function)]);
    sandbox.run("scan --show-secrets --output shown.json").exits(1);
    sandbox.run("history --import shown.json").exits(0);
    let all = episodes(&sandbox, "");
    assert_eq!((all.len(), &all[0]["actual"]), (1, &json!("<masked>")));
    assert!(!String::from_utf8_lossy(&std::fs::read(store(&sandbox)).unwrap()).contains(SECRET));
}

#[cfg(unix)]
#[test]
fn the_store_is_private_and_only_scans_and_checks_write_it() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = sandbox();
    sandbox.write("off.toml", "[defaults]\nno-history = true");
    for command in [
        "scan --no-history --output a.json",
        "scan --config off.toml",
        "open a.json --format text",
        "history",
    ] {
        sandbox.run(command).exits(0);
    }
    sandbox.run("--demo history").exits(0).prints("fixed");
    assert!(!store(&sandbox).exists());
    sandbox.run("scan --config off.toml --history mine.db").exits(0);
    assert!(sandbox.home().join("mine.db").exists());
    sandbox.run("scan").exits(0);
    let empty = sandbox.write("empty.db", "");
    sandbox.run("scan --history empty.db").exits(0);
    for file in [store(&sandbox), empty] {
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn a_store_that_cannot_be_read_makes_a_check_incomplete_and_is_left_untouched() {
    let sandbox = sandbox();
    delay(&sandbox, 50);
    sandbox.run("scan").exits(1);
    let good = std::fs::read(store(&sandbox)).unwrap();
    let sql = |name: &str, bytes: &[u8], sql: &str| {
        let connection = rusqlite::Connection::open(sandbox.write(name, bytes)).unwrap();
        connection.execute_batch(sql).unwrap();
        connection
    };
    sandbox.write("garbage.db", "This is not a database, whatever its name says.");
    sandbox.write("byte.db", "\n");
    sandbox.write("cut.db", &good[..good.len() / 2]);
    sandbox.write("cut-format-1.db", &FORMAT_1[..FORMAT_1.len() - 4096]);
    sql("newer.db", &good, "PRAGMA user_version = 99");
    sql("foreign.db", b"", "CREATE TABLE notes (text)");
    let causes = [
        ("garbage.db", "damaged"),
        ("byte.db", "damaged"),
        ("cut.db", "damaged"),
        ("cut-format-1.db", "damaged"),
        ("newer.db", "Upgrade"),
        ("foreign.db", "another program"),
    ];
    let scan = |name: &str, cause: &str| {
        let ran = sandbox.run(&format!("scan --cached --format json --history {name}")).exits(2);
        let report = ran.json();
        let message = crate::support::entry(&report["errors"], "scope", "history")["message"]
            .as_str()
            .unwrap();
        assert!([name, cause, "--no-history"].iter().all(|part| message.contains(part)), "{ran:?}");
        assert_eq!(report["stacks"][0]["status"], "DRIFTED");
    };
    for (name, cause) in causes {
        let before = std::fs::read(sandbox.home().join(name)).unwrap();
        scan(name, cause);
        assert_eq!(std::fs::read(sandbox.home().join(name)).unwrap(), before, "{name}");
    }
    let _lock = sql("locked.db", &good, "BEGIN EXCLUSIVE");
    scan("locked.db", "locked");

    // A history that cannot be created hides nothing.
    sandbox.run("scan --history garbage.db/inside.db").exits(1).warns("permissions");
    delay(&sandbox, 5);
    sandbox.run("scan --no-history").exits(0);
    for command in ["scan", "check app Orders", "undo app", "undo app Orders", "codify app"] {
        sandbox.run(&format!("{command} --history garbage.db")).exits(2);
    }
    let report = sandbox.run("scan --format json --history garbage.db").json();
    assert_eq!(report["stacks"][0]["status"], "NOT_CHECKED");
    assert_eq!(report["stacks"][0]["resources"][0]["live"]["complete"], false);
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("unmounted/history.db", sandbox.home().join("link.db")).unwrap();
        sandbox.run("scan --history link.db").exits(2);
    }
}

#[test]
fn several_processes_write_at_once_and_a_killed_one_leaves_the_store_whole() {
    let sandbox = Sandbox::empty();
    let import = |name: &str| {
        sandbox
            .write(name, nightly(1, Some(50)).replace("stack/app/1", &format!("stack/app/{name}")));
        sandbox.spawn(&format!("history --import {name}"))
    };
    let (writers, mut victims): (Vec<_>, Vec<_>) =
        (0..8).map(|it| (import(&format!("kept{it}")), import(&format!("killed{it}")))).unzip();
    crate::support::wait_until("the store exists", || store(&sandbox).exists());
    victims.iter_mut().for_each(|victim| victim.kill().unwrap());
    victims.iter_mut().for_each(|victim| drop(victim.wait()));
    writers.into_iter().for_each(|writer| drop(Ran::of(writer).exits(0)));
    let kept =
        episodes(&sandbox, "").into_iter().filter(|it| it["id"].as_str().unwrap().contains("kept"));
    assert_eq!(kept.count(), 8);
}

#[test]
fn every_format_opens_for_ever() {
    for (store, episodes) in [
        (FORMAT_1, include_str!("../fixtures/history-format-1.json")),
        (FORMAT_2, include_str!("../fixtures/history-format-2.json")),
        (FORMAT_3, include_str!("../fixtures/history-format-3.json")),
        (FORMAT_4, include_str!("../fixtures/history-format-4.json")),
    ] {
        let sandbox = Sandbox::empty();
        sandbox.write("old.db", store);
        let history =
            sandbox.run("history --history old.db --history-days 36500 --format json").exits(0);
        crate::report::assert_keeps(&serde_json::from_str(episodes).unwrap(), &history.json());
    }
}

#[test]
fn a_scan_does_not_leave_for_last_the_stack_that_took_longest() {
    let names = ["one", "two", "three"];
    let sandbox = Sandbox::with_stacks(names.map(|name| Stack::new(name).queues(1)));
    sandbox.run("scan").exits(0);
    for name in names {
        let id = sandbox.aws.stack_id(name);
        let slow = "UPDATE job_times SET job_time_us = 600000000 WHERE stack_id = ?1";
        let updated = rusqlite::Connection::open(store(&sandbox)).unwrap().execute(slow, [&id]);
        assert_eq!(updated.unwrap(), 1);
        sandbox.run("scan --concurrency 1").exits(0);
        let last = sandbox.aws.calls_to("DetectStackDrift").pop().unwrap();
        assert_ne!(last.parameter("StackName"), Some(id.as_str()));
    }
}

#[test]
fn a_history_that_can_be_read_but_not_written_still_shows_a_second_change_to_a_secret() {
    let function = serde_json::json!({"Environment": {"Variables": {"DB_PASSWORD": "declared"}}});
    let function = Resource::new("Api", "AWS::Lambda::Function", function);
    let sandbox = Sandbox::with_stacks([Stack::new("app").resource(function)]);
    let change = |to| sandbox.aws.set("app", "Api", "/Environment/Variables/DB_PASSWORD", to);
    change("first-value");
    sandbox.run("scan --output last.json").exits(1);
    change("second-value");
    let writer = rusqlite::Connection::open(store(&sandbox)).unwrap();
    writer.execute_batch("BEGIN IMMEDIATE").unwrap();
    sandbox.run("scan --since last.json --fail-on new").exits(1).warns("locked");
}

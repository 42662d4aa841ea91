//! A year of nightly scans of 2,000 stacks, with 50,000 episodes. A debug build uses a twentieth.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cfndrift::internal::assess::accept::Rules;
use cfndrift::internal::assess::{assess, utc_date};
use cfndrift::internal::history::{History, HistoryLocation, Timeline};
use cfndrift::internal::model::*;
use cfndrift::internal::sim::{self, HOME_ACCOUNT, HOME_REGION, Limits};
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::support::Sandbox;
use crate::window::Window;
use crate::{report, usage};

const STACKS: usize = if cfg!(debug_assertions) { 100 } else { 2_000 };
const RESOURCES: usize = 20;
/// Each stack has an episode of three nights in every 14, so 26 in a year.
const CYCLE: i64 = 14;

fn drifted_resource(stack: usize, night: i64) -> Option<usize> {
    let day = night + stack as i64;
    (day % CYCLE < 3).then_some((day / CYCLE) as usize % RESOURCES)
}

fn nightly_check(stack: usize, night: i64, today: Timestamp) -> [Event; 2] {
    let at = today
        - SignedDuration::from_hours(24 * night)
        - SignedDuration::from_millis(fastrand::i64(0..60_000));
    checked_stack(stack, at, drifted_resource(stack, night), &["/DelaySeconds".to_owned()])
}

fn checked_stack(
    stack: usize,
    at: Timestamp,
    drifted: Option<usize>,
    paths: &[String],
) -> [Event; 2] {
    let queue = |number| {
        let difference = |path: &String| Difference {
            path: path.as_str().into(),
            kind: DifferenceKind::NotEqual,
            expected: "5".into(),
            actual: "50".into(),
        };
        let (status, differences) = match drifted == Some(number) {
            true => (ResourceStatus::Modified, paths.iter().map(difference).collect()),
            false => (ResourceStatus::InSync, Vec::new()),
        };
        ObservedResource {
            logical_id: format!("Queue{number}"),
            physical_id: Some(format!(
                "https://sqs.{HOME_REGION}.amazonaws.com/{HOME_ACCOUNT}/s{stack}-{number}"
            )),
            resource_type: "AWS::SQS::Queue".into(),
            record: Some(Arc::new(ResourceDrift {
                status,
                differences,
                checked_at: Some(at),
                ..<_>::default()
            })),
            ..ObservedResource::default()
        }
    };
    let id = StackId::new(format!(
        "arn:aws:cloudformation:{HOME_REGION}:{HOME_ACCOUNT}:stack/app-{stack}/1"
    ));
    let drift = if drifted.is_some() { DriftStatus::Drifted } else { DriftStatus::InSync };
    let inventory = Inventory {
        reading: Reading { extent: Extent::Inventory, read_at: at },
        resources: (0..RESOURCES).map(queue).collect(),
    };
    [
        Event::Stacks(vec![(id.clone(), StackSummary { drift, ..<_>::default() })]),
        Event::Loaded(id, Ok(inventory)),
    ]
}

/// Records one night's scan, as `scan` does. Returns the time and the processor time that it took.
fn record(
    path: &Path,
    stacks: impl Iterator<Item = usize>,
    night: i64,
    today: Timestamp,
) -> (Duration, Duration) {
    let mut estate = Estate::default();
    stacks
        .flat_map(|stack| nightly_check(stack, night, today))
        .for_each(|event| estate.apply(event));
    let mut assessment = assess(&estate, &Rules::default(), utc_date(today));
    let job_times = estate.stacks.keys().map(|id| (id.clone(), Duration::from_secs(9))).collect();
    let pacing = LearnedPacing { job_times, ..LearnedPacing::default() };
    let now = today - SignedDuration::from_hours(24 * night);
    let (start, used) = (Instant::now(), usage::processor_time(std::process::id()));
    let history = History::new(HistoryLocation::File(path.to_owned()), Some(400));
    let timelines =
        assessment.stacks().filter_map(|it| Timeline::of(&assessment, it, now)).collect();
    history.record_pacing(&pacing, now).unwrap();
    let histories = history.record(timelines, None, now).unwrap();
    assessment.stacks.values_mut().for_each(|stack| stack.set_history(&histories));
    (start.elapsed(), usage::processor_time(std::process::id()) - used)
}

pub fn run() {
    if !cfg!(target_os = "linux") {
        return;
    }
    fastrand::seed(13);
    let sandbox = Sandbox::with_stacks([sim::Stack::new("app")]);
    let (path, today) = (sandbox.home().join("year.db"), Timestamp::now());
    churn(&sandbox.home().join("churn.db"), today);
    // A scan that changes nothing only moves the last time, so those nights are left out here.
    for night in (8..365).rev() {
        let changes = |&stack: &usize| {
            night == 364 || drifted_resource(stack, night) != drifted_resource(stack, night + 1)
        };
        record(&path, (0..STACKS).filter(changes), night, today);
    }
    let nights = (1..8).rev().map(|night| record(&path, 0..STACKS, night, today));
    let (time, used) = nights.sorted().nth(3).unwrap();
    println!(" recording a night's scan must meet the target for time or that for processor time");
    report("time", time.as_secs_f64() * 1000.0, 200.0, "ms");
    let highest_limits = Limits {
        latency: Duration::from_millis(40),
        calls_per_second: Some(100),
        concurrent_jobs: Some(100),
        job_time: Duration::from_secs(2)..=Duration::from_secs(6),
        ..Limits::default()
    };
    for (name, limits, flags) in [
        ("detections of 2 to 6 s", highest_limits, "--rate 100"),
        ("instant answers", Limits::default(), "--rate 1000"),
    ] {
        let scan = processor_time_of_scan(limits, flags);
        let name = format!("share of a scan with {name} ({:.1} s)", scan.as_secs_f64());
        report(&name, used.div_duration_f64(scan) * 100.0, 5.0, "%");
    }
    println!(" the file and the dashboard");
    let size = || path.metadata().unwrap().len() as f64 / 1e6;
    report("size of the file", size(), 100.0, "MB");
    let before = size();
    (0..20).for_each(|hour| {
        _ = record(&path, 0..STACKS, 1, today + SignedDuration::from_hours(hour + 1))
    });
    report("  growth over 20 scans that change nothing", size() - before, 0.1, "MB");
    dashboard(&sandbox);
}

/// One resource that has ten new findings at each check.
fn churn(path: &Path, today: Timestamp) {
    let history = History::new(HistoryLocation::File(path.to_owned()), Some(400));
    let checked = |number: i64| {
        let at = today + SignedDuration::from_mins(number);
        let paths = (0..10).map(|it| format!("/Attributes/Key{number}x{it}")).collect_vec();
        let mut estate = Estate::default();
        checked_stack(0, at, Some(0), &paths).into_iter().for_each(|event| estate.apply(event));
        let assessment = assess(&estate, &Rules::default(), utc_date(today));
        Timeline::of(&assessment, &assessment.stacks[0], at).unwrap()
    };
    // The checks up to the measured ones are recorded at once, which leaves the same file.
    let median = |numbers: std::ops::Range<i64>| {
        let mut earlier = Timeline::default();
        (numbers.start..numbers.end - 7).for_each(|number| earlier.merge(checked(number)));
        history.record(vec![earlier], None, today).unwrap();
        let time = |number| {
            let (timeline, start) = (checked(number), Instant::now());
            let now = today + SignedDuration::from_mins(number);
            history.record(vec![timeline], None, now).unwrap();
            start.elapsed()
        };
        (numbers.end - 7..numbers.end).map(time).sorted().nth(3).unwrap()
    };
    let (early, late) = (median(0..300), median(300..1_500));
    let growth = late.div_duration_f64(early);
    report("ten new findings a check: check 1,500 against check 300", growth, 6.0, "×");
}

/// A scan of such stacks without a history or live reads.
fn processor_time_of_scan(limits: Limits, flags: &str) -> Duration {
    // About 200 bytes, which is usual for a resource's properties.
    let tags = json!([{"Key": "team", "Value": "payments"}, {"Key": "stage", "Value": "prod"}]);
    let properties = json!({
        "DelaySeconds": 5, "MessageRetentionPeriod": 345_600, "SqsManagedSseEnabled": true,
        "Tags": tags, "VisibilityTimeout": 30,
    });
    let stack = |number| {
        let queues = (0..RESOURCES).map(|at| {
            let queue =
                sim::Resource::new(&format!("Queue{at}"), "AWS::SQS::Queue", properties.clone());
            match drifted_resource(number, 0) == Some(at) {
                true => queue.set("/DelaySeconds", 50),
                false => queue,
            }
        });
        sim::Stack::new(&format!("app-{number}")).resources(queues)
    };
    let organization = sim::Organization::new().stacks((0..STACKS).map(stack));
    let sandbox = Sandbox::serving(sim::Simulator::new(organization).with_limits(limits));
    let usage =
        usage::of(&sandbox, &format!("scan --no-history --no-deep --output out.json {flags}"));
    usage.ran.exits(1);
    usage.processor_time
}

/// The simulator has none of the stacks, so it must not be able to say that they are gone.
fn dashboard(sandbox: &Sandbox) {
    sandbox.aws.deny("ListStacks");
    sandbox.aws.deny("DescribeStacks");
    let open = || Window::open(sandbox, "--history year.db");
    let first_frame = |_| {
        let (start, mut window) = (Instant::now(), open());
        window.shows("StackSets");
        start.elapsed()
    };
    let frame = (0..7).map(first_frame).sorted().nth(3).unwrap();
    report("start to first frame", frame.as_secs_f64() * 1000.0, 50.0, "ms");
    let mut window = open();
    window.shows(HOME_ACCOUNT);
    let start = Instant::now();
    window.shows("remembered");
    report("account known to remembered rows", start.elapsed().as_secs_f64() * 1000.0, 300.0, "ms");
    window.press("3").until("an age", |it| {
        let text = it.text().replace("d ago", "");
        [" 1d ", " 2d ", " 3d "].iter().any(|age| text.contains(age))
    });
    println!(
        "  (the episodes had been read {} ms after the account was known)",
        start.elapsed().as_millis()
    );
    let start = Instant::now();
    window.press("5").shows("Keeps coming back");
    report("key to the History tab", start.elapsed().as_secs_f64() * 1000.0, 100.0, "ms");
}

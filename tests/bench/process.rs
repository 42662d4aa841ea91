//! The whole program in a pseudo-terminal, against a simulator on loopback: start-up, memory and
//! idling. Memory and processor time are read from Linux's `/proc`.

use std::time::{Duration, Instant};

use cfndrift::internal::sim::{
    Instance, Limits, Organization, Resource, Simulator, Stack, StackSet,
};
use serde_json::json;

use crate::support::Sandbox;
use crate::sweep::scenario::REGIONS;
use crate::window::{ENTER, Window};
use crate::{report, usage};

const ROUND_TRIP: Duration = Duration::from_millis(40);
const IDLE: Duration = Duration::from_secs(20);

pub fn run() {
    start_up();
    if cfg!(target_os = "linux") {
        idling();
        rechecks();
        instances(10_000);
        instances(100_000);
        findings(20_000);
    }
}

fn shop() -> Stack {
    Stack::new("shop").checked().resource(Resource::drifted_queue("Orders"))
}

fn start_up() {
    let limits = Limits { latency: ROUND_TRIP, ..Limits::default() };
    let sandbox =
        Sandbox::serving(Simulator::new(Organization::new().stack(shop())).with_limits(limits));
    let time = |_| {
        let start = Instant::now();
        let mut window = Window::open(&sandbox, "");
        window.shows("StackSets");
        let frame = start.elapsed();
        window.shows("shop");
        (frame, start.elapsed() - frame)
    };
    let (mut frames, mut rows): (Vec<_>, Vec<_>) = (0..15).map(time).unzip();
    frames.sort();
    rows.sort();
    report("start to first frame", frames[7].as_secs_f64() * 1000.0, 50.0, "ms");
    // Less than two, since the second would be a second call.
    report(
        "  then to first rows, in round trips of 40 ms",
        rows[7].div_duration_f64(ROUND_TRIP),
        1.9,
        "×",
    );
}

fn idling() {
    let sandbox = Sandbox::with_stacks([shop()]);
    let mut window = Window::open(&sandbox, "");
    window.shows("DelaySeconds");
    std::thread::sleep(Duration::from_secs(1));
    window.take_bytes_written();
    let before = usage::processor_time(window.process_id());
    std::thread::sleep(IDLE);
    let share = (usage::processor_time(window.process_id()) - before).div_duration_f64(IDLE);
    report("idle for 20 s: bytes written", window.take_bytes_written() as f64, 0.0, "B");
    report("  share of one core", share * 100.0, 0.1, "%");
}

fn rechecks() {
    let sandbox = Sandbox::with_stacks([shop()]);
    let mut window = Window::open(&sandbox, "--rate 1000");
    window.opens("shop").opens("Orders");
    let mut delay = 1_000;
    let mut memory_after = |rechecks| {
        for _ in 0..rechecks {
            delay += 1;
            sandbox.aws.set("shop", "Orders", "/DelaySeconds", delay);
            window.press("r").shows(&format!(r#""DelaySeconds": {delay}"#));
            window.stops_showing("checking");
        }
        megabytes(&window, "VmRSS:")
    };
    // The first ones fill the log of calls, which is bounded.
    let (settled, later) = (memory_after(500), memory_after(1_000));
    report("memory gained over 1,000 re-checks", later - settled, 1.0, "MB");
}

fn instances(count: usize) {
    let places = (0..count / REGIONS.len()).flat_map(|account| {
        REGIONS.map(|region| Instance::new(&format!("5{account:011}"), region))
    });
    let set =
        StackSet::new("baseline", Stack::new("baseline").queues(1)).checked().instances(places);
    let sandbox = Sandbox::new(Organization::new().stack_set(set));
    let mut window = Window::open(&sandbox, "--rate 1000");
    window.shows("StackSets").press("2").shows("baseline").press(ENTER);
    for loaded in (1..=10).map(|tenths| count / 10 * tenths) {
        window.until("more instances", |window| counted(window, "Instances ") >= loaded);
    }
    let measure = format!("peak memory with {} instances", cfndrift::internal::text::number(count));
    report(&measure, megabytes(&window, "VmHWM:"), 175.0, "MB");
}

/// It is measured early, while nearly all the stacks are still to be read.
fn findings(count: usize) {
    let stacks = (0..count).map(|number| Stack::new(&format!("app-{number}")).checked().queues(1));
    let sandbox = Sandbox::with_stacks(stacks);
    let mut window = Window::open(&sandbox, "--rate 1000");
    for listed in (1..=10).map(|tenths| count / 10 * tenths) {
        window.until("more stacks", |window| counted(window, "╭ Stacks ") >= listed);
    }
    window.press("3").shows("still to read");
    sandbox.wait_for_calls("ListStackResources", 100);
    report(
        "peak memory on opening Findings, 20,000 stacks",
        megabytes(&window, "VmHWM:"),
        100.0,
        "MB",
    );
}

/// From the start of the program to the diff of an open port that no check has seen yet.
pub fn find() {
    const STACKS: usize = 400;
    let rule = |port: u16| json!({"IpProtocol": "tcp", "FromPort": port, "ToPort": port, "CidrIp": "0.0.0.0/0"});
    let time = |position: usize| {
        let stack = |number| Stack::new(&format!("app-{number}")).checked().queues(5);
        let properties = json!({"GroupDescription": "API", "VpcId": "vpc-1", "SecurityGroupIngress": [rule(443)]});
        let group = Resource::new("Api", "AWS::EC2::SecurityGroup", properties);
        let stacks = (0..STACKS)
            .map(|at| if at == position { stack(at).resource(group.clone()) } else { stack(at) });
        let limits = Limits { latency: ROUND_TRIP, calls_per_second: Some(5), ..Limits::default() };
        let sandbox = Sandbox::serving(
            Simulator::new(Organization::new().stacks(stacks)).with_limits(limits),
        );
        let name = format!("app-{position}");
        let id = sandbox.aws.physical_id(&name, "Api");
        sandbox.aws.set(&name, "Api", "/SecurityGroupIngress/-", rule(22));
        let start = Instant::now();
        Window::open(&sandbox, &format!("--find {id}")).shows("tcp/22");
        start.elapsed().as_secs_f64()
    };
    let slowest = [0, 133, 266, STACKS - 1].map(time).into_iter().fold(0.0, f64::max);
    report("--find to a fresh diff, 400 stacks at 5 calls a second", slowest, 3.0, "s");
}

/// The number that follows `title` on the screen.
fn counted(window: &Window, title: &str) -> usize {
    let text = window.text().replace(',', "");
    let count = text.split_once(title).and_then(|(_, rest)| rest.split(' ').next());
    count.and_then(|count| count.parse().ok()).unwrap_or(0)
}

fn megabytes(window: &Window, field: &str) -> f64 {
    usage::memory(window.process_id(), field).unwrap() / 1e6
}

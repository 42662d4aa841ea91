//! How soon the dashboard answers "what changed?", and what a day of refreshes does to its memory.

use std::time::Duration;

use cfndrift::internal::sim::{
    AccountCall, Limits, ManualChange, Organization, Resource, Simulator, Stack, TrailEvent, Via,
};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::adapter::Program;
use crate::{report, usage};

const STACKS: usize = 2_000;
const CALLS_PER_SECOND: u32 = 5;
const DRAWS: u64 = 20;

const TEMPLATE: &str = "
Resources:
  Queue: { Type: AWS::SQS::Queue, Properties: { DelaySeconds: 5 } }
  Role: { Type: AWS::IAM::Role }
  Group: { Type: AWS::EC2::SecurityGroup, Properties: { VpcId: vpc-1 } }
  Function: { Type: AWS::Lambda::Function, Properties: { Timeout: 60, Role: !GetAtt Role.Arn } }
";

pub fn run() {
    println!(
        " on the paused clock: {STACKS} stacks, {CALLS_PER_SECOND} calls/s of 40 ms, no history"
    );
    let mut times: Vec<_> = (0..DRAWS).map(|seed| paused(time_to_findings(seed))).collect();
    times.sort();
    let floor = (STACKS * 4) as f64 / f64::from(CALLS_PER_SECOND);
    let (median, worst) =
        (times[times.len() / 2].as_secs_f64(), times[times.len() - 1].as_secs_f64());
    report("three findings on screen among 600 other events, median", median, 15.0, "s");
    report(&format!("  the worst of {DRAWS} draws"), worst, 15.0, "s");
    report("  that against a sweep's floor", worst / floor * 100.0, 1.0, "%");
    if cfg!(target_os = "linux") {
        let (early, late, share) = paused(day());
        println!(
            "  resident memory after 4 and 24 hours: {:.1} and {:.1} MB",
            early / 1e6,
            late / 1e6
        );
        report("a day against its first four hours", late / early * 100.0, 105.0, "%");
        report("its share of CloudFormation's rate", share * 100.0, 10.0, "%");
    }
}

fn paused<T>(work: impl Future<Output = T>) -> T {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().start_paused(true).build().unwrap().block_on(work)
}

fn start(changed: Vec<(usize, Resource)>, calls: Vec<AccountCall>) -> (Program, Simulator) {
    let stacks = (0..STACKS).map(|number| {
        let own =
            changed.iter().filter(|(at, _)| *at == number).map(|(_, resource)| resource.clone());
        Stack::new(&format!("app-{number}")).template(TEMPLATE).checked().resources(own)
    });
    let limits = Limits {
        latency: Duration::from_millis(40),
        calls_per_second: Some(CALLS_PER_SECOND),
        ..Limits::default()
    };
    let (program, aws) = (
        Program::new(),
        Simulator::new(Organization::new().stacks(stacks).calls(calls)).with_limits(limits),
    );
    program.set_clock(aws.now());
    (program, aws)
}

/// One in a hundred is a person's write to a resource in no stack.
fn other_event(number: usize, age: Duration) -> AccountCall {
    let event = |name, request| TrailEvent::new(name, age, request);
    let by = |service: &str| Via::Service(format!("{service}.amazonaws.com"));
    match number % 100 {
        0 => AccountCall::new(
            "s3",
            event("PutBucketTagging", json!({ "bucketName": format!("scratch-{number}") })),
        ),
        1..40 => AccountCall::new(
            "ssm",
            event("UpdateInstanceInformation", json!({ "instanceId": "i-0a1b2c3d" })),
        ),
        40..70 => {
            AccountCall::new("logs", event("CreateLogStream", json!({ "logGroupName": "/app" })))
        }
        70..85 => AccountCall::new(
            "kms",
            event("CreateGrant", json!({ "keyId": "alias/aws/rds" })).via(by("rds")),
        ),
        _ => AccountCall::new(
            "ec2",
            event("RunInstances", json!({ "subnetId": "subnet-0a1b2c3d" })).via(by("autoscaling")),
        ),
    }
}

/// Each with a word of its finding's headline.
fn changes(mut age: impl FnMut() -> Duration) -> Vec<(&'static str, Resource)> {
    let mut event = |name, request: Value| TrailEvent::new(name, age(), request);
    let policy = "arn:aws:iam::aws:policy/AdministratorAccess";
    let rule = json!({ "IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "CidrIp": "0.0.0.0/0" });
    let delay = event("SetQueueAttributes", json!({ "queueUrl": { "Ref": "Queue" } }));
    let timeout = event(
        "UpdateFunctionConfiguration20150331v2",
        json!({ "functionName": { "Ref": "Function" } }),
    );
    let attach =
        event("AttachRolePolicy", json!({ "roleName": { "Ref": "Role" }, "policyArn": policy }));
    let open = event("AuthorizeSecurityGroupIngress", json!({ "groupId": { "Ref": "Group" } }));
    vec![
        (
            "DelaySeconds",
            Resource::declared("Queue").set("/DelaySeconds", 50).since_last_check().event(delay),
        ),
        (
            "Timeout",
            Resource::declared("Function").set("/Timeout", 3).since_last_check().event(timeout),
        ),
        (
            "broad",
            Resource::declared("Role")
                .manual(ManualChange::AttachPolicy(policy.into()))
                .event(attach),
        ),
        (
            "tcp/22",
            Resource::declared("Group")
                .manual(ManualChange::AuthorizeIngress(rule))
                .since_last_check()
                .event(open),
        ),
    ]
}

/// From the start of the dashboard, with `6` pressed at once.
async fn time_to_findings(seed: u64) -> Duration {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut age = || Duration::from_secs(rng.u64(150..7_100));
    let others = (0..600).map(|number| other_event(number, age())).collect();
    let mut changed = changes(age);
    changed.remove(rng.usize(..changed.len()));
    let (words, changed): (Vec<_>, Vec<_>) =
        changed.into_iter().map(|(word, resource)| (word, (rng.usize(..STACKS), resource))).unzip();
    let (mut program, aws) = start(changed, others);
    let (began, mut dashboard) = (Instant::now(), program.dashboard("", &aws).await);
    dashboard.resize(160, 45);
    dashboard.press("6");
    loop {
        let screen = dashboard.screen().join("\n");
        if words.iter().all(|word| screen.contains(word)) {
            return began.elapsed();
        }
        assert!(began.elapsed() < Duration::from_mins(10), "{screen}");
        dashboard.run_for(Duration::from_millis(100)).await;
    }
}

/// A heartbeat every 10 s, and every 20 minutes a write to a resource in no stack and a change or
/// its fix. Returns the memory early and late, and the share of the rate that was used.
async fn day() -> (f64, f64, f64) {
    let every = |number, seconds| {
        other_event(number, Duration::from_hours(3)).repeated_every(Duration::from_secs(seconds))
    };
    let (mut program, aws) = start(Vec::new(), vec![every(1, 10), every(0, 1_200)]);
    let mut dashboard = program.dashboard("", &aws).await;
    let (mut memory, mut calls) = (Vec::new(), 0);
    for step in 0..72 {
        let stack = format!("app-{}", step / 2 * 50);
        aws.set(&stack, "Queue", "/DelaySeconds", [50, 5][step % 2]);
        let request = json!({ "queueUrl": aws.physical_id(&stack, "Queue") });
        aws.log_call(
            &stack,
            "Queue",
            TrailEvent::new("SetQueueAttributes", Duration::ZERO, request),
        );
        dashboard.run_for(Duration::from_mins(20)).await;
        assert_eq!(dashboard.screen()[0].contains("1 new"), step % 2 == 0, "at step {step}");
        calls += aws
            .take_calls()
            .iter()
            .filter(|call| call.iam_action.starts_with("cloudformation:"))
            .count();
        memory.push(usage::memory(std::process::id(), "VmRSS:").unwrap());
    }
    (memory[11], memory[71], calls as f64 / f64::from(CALLS_PER_SECOND * 86_400))
}

//! What it costs to search for who declares an addition.

use std::time::Duration;

use crate::paused;
use cfndrift::internal::sim::{Limits, ManualChange, Organization, Resource, Stack};
use serde_json::json;

use crate::support::Sandbox;
use crate::{report, usage};

const OTHER_RESOURCES: &str = "
  Queue: { Type: AWS::SQS::Queue }
";

pub fn run() {
    println!(" on the paused clock, with calls of 40 ms and jobs of 2-6 s");
    for (stacks, calls_per_second) in [(400, None), (400, Some(20)), (150, Some(5))] {
        let seconds = |changed| paused_scan(estate(stacks, changed), calls_per_second);
        let clean = seconds(0);
        let rate = calls_per_second.map_or("any number of".to_owned(), |rate| rate.to_string());
        println!("  {stacks} stacks at {rate} calls/s: {clean:.1} s clean");
        for changed in [1, stacks / 10, stacks] {
            report(
                &format!("  a policy added in {changed}, against clean"),
                seconds(changed) / clean,
                1.25,
                "×",
            );
        }
    }
    if cfg!(target_os = "linux") {
        println!(" the program, on loopback");
        many_stacks(2_000);
        let [few, many] = [50, 499].map(one_group);
        report("499 separate rules of a group, against 50", many.div_duration_f64(few), 15.0, "×");
    }
}

fn estate(stacks: usize, changed: usize) -> Organization {
    let document = json!({"Statement": [{"Effect": "Allow", "Action": "s3:*", "Resource": "*"}]});
    let added = || ManualChange::PutInlinePolicy("debug".into(), document.clone());
    let template = [paused::ROLE_WITH_POLICY, OTHER_RESOURCES].concat();
    let stack = |at| {
        let stack = Stack::new(&format!("app-{at}")).template(&template);
        if at < changed {
            stack.resource(Resource::declared("Role").manual(added()))
        } else {
            stack
        }
    };
    Organization::new().stacks((0..stacks).map(stack))
}

fn paused_scan(organization: Organization, calls_per_second: Option<u32>) -> f64 {
    let limits = Limits {
        latency: Duration::from_millis(40),
        calls_per_second,
        live_calls_per_second: calls_per_second,
        job_time: Duration::from_secs(2)..=Duration::from_secs(6),
        ..Limits::default()
    };
    paused::scan(organization, limits, true).1
}

fn many_stacks(stacks: usize) {
    let scan = |changed: usize| {
        let usage = usage::of(&Sandbox::new(estate(stacks, changed)), "scan --output report.json");
        assert_eq!(usage.ran.code, changed.min(1) as i32, "{:?}", usage.ran);
        usage
    };
    let (clean, changed) = (scan(0), scan(stacks));
    println!("  {stacks} stacks: {:.1} s clean", clean.elapsed.as_secs_f64());
    report(
        "  a policy added in each, against clean",
        changed.elapsed.div_duration_f64(clean.elapsed),
        1.25,
        "×",
    );
    report("  peak memory", changed.peak_bytes / 1e6, 400.0, "MB");
}

/// The processor time of ten scans. AWS does not check the rules, so each is compared live.
fn one_group(rules: u16) -> Duration {
    const GROUP: &str = "sg-0123456789abcdef0";
    let group = Resource::new("Group", "AWS::EC2::SecurityGroup", json!({"VpcId": "vpc-1"}));
    let rule = |at: u16| {
        let cidr = format!("10.{}.{}.0/24", at / 250, at % 250);
        let properties = json!({"GroupId": GROUP, "IpProtocol": "tcp", "FromPort": 443, "ToPort": 443, "CidrIp": cidr});
        Resource::new(&format!("Rule{at}"), "AWS::EC2::SecurityGroupIngress", properties)
            .unsupported()
    };
    let stack =
        Stack::new("app").resource(group.physical_id(GROUP)).resources((0..rules).map(rule));
    let sandbox = Sandbox::with_stacks([stack]);
    let scan = |_| {
        let usage = usage::of(&sandbox, "scan --output report.json");
        usage.ran.exits(0);
        usage.processor_time
    };
    (0..10).map(scan).sum()
}

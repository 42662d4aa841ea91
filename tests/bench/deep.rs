//! How much longer a scan takes with live reads than with `--no-deep`.

use std::time::Duration;

use crate::paused;
use cfndrift::internal::sim::{Limits, Organization, Stack};

use crate::report;

const STACKS: usize = 100;
/// Each draws other job times.
const DRAWS: usize = 5;

const OTHER_RESOURCES: &str = "
  Bucket: { Type: AWS::S3::Bucket }
  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties: { Bucket: !Ref Bucket, PolicyDocument: { Statement: [] } }
  Group: { Type: AWS::EC2::SecurityGroup, Properties: { VpcId: vpc-1 } }
";
const READ_LIVE: usize = 5;

pub fn run() {
    println!(" on the paused clock, over {DRAWS} draws of job times");
    compare("jobs of 2-6 s, 20 calls/s to each service", (2, 6), 20);
    compare("jobs of 10-40 s, 10 calls/s to each service", (10, 40), 10);
}

fn compare(name: &str, job_seconds: (u64, u64), calls_per_second: u32) {
    let limits = Limits {
        latency: Duration::from_millis(40),
        calls_per_second: Some(calls_per_second),
        live_calls_per_second: Some(calls_per_second),
        concurrent_jobs: Some(25),
        job_time: Duration::from_secs(job_seconds.0)..=Duration::from_secs(job_seconds.1),
        ..Limits::default()
    };
    let both = |draw| [false, true].map(|live| seconds(draw, &limits, live));
    let times: Vec<_> = (0..DRAWS).map(both).collect();
    let [plain, deep] = [0, 1].map(|at| times.iter().map(|it| it[at]).sum::<f64>() / DRAWS as f64);
    let worst = times.iter().map(|[plain, deep]| deep / plain).fold(0.0, f64::max);
    println!(
        "  {name}: {plain:.1} s without, {deep:.1} s with live reads, {:.2}x, at worst {worst:.2}x",
        deep / plain
    );
    report("  at worst, against a plain scan", worst, 1.25, "x");
}

fn seconds(draw: usize, limits: &Limits, live_reads: bool) -> f64 {
    let template = [paused::ROLE_WITH_POLICY, OTHER_RESOURCES].concat();
    let stacks = (0..STACKS).map(|at| Stack::new(&format!("app{draw}-{at}")).template(&template));
    let (estate, seconds) =
        paused::scan(Organization::new().stacks(stacks), limits.clone(), live_reads);

    let reads = estate.stacks.values().flat_map(|stack| stack.inspections.values());
    let reads = reads.filter_map(|it| it.live.as_ref());
    let answered =
        reads.filter(|it| it.replies.as_ref().is_ok_and(|it| it.values().all(Result::is_ok)));
    assert_eq!(answered.count(), if live_reads { STACKS * READ_LIVE } else { 0 });
    seconds
}

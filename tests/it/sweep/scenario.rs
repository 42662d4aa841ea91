//! The estates and limits that a sweep is measured on. The limits are assumptions: AWS publishes none.

use std::time::Duration;

use cfndrift::internal::engine::{EngineSettings, Regions};
use cfndrift::internal::sim::{Limits, Organization, Simulator, Stack};

pub const RESOURCES: usize = 20;
pub const REGIONS: [&str; 10] = [
    "eu-west-1",
    "eu-west-2",
    "eu-west-3",
    "eu-central-1",
    "eu-north-1",
    "us-east-1",
    "us-east-2",
    "us-west-1",
    "us-west-2",
    "ca-central-1",
];

#[derive(Clone, Copy, Debug)]
pub struct Scenario {
    pub regions: usize,
    /// In each region, as are the limits.
    pub stacks: u32,
    pub calls_per_second: u32,
    pub jobs_at_once: u32,
    pub job_seconds: (u64, u64),
}

impl Scenario {
    pub const USUAL: Self = Self {
        regions: 1,
        stacks: 100,
        calls_per_second: 20,
        jobs_at_once: 25,
        job_seconds: (2, 6),
    };
    pub const TIGHT: Self = Self { calls_per_second: 5, jobs_at_once: 4, ..Self::USUAL };
    pub const SLOW: Self = Self { job_seconds: (30, 120), ..Self::USUAL };

    /// Job times follow from the stacks' names, so another `prefix` draws others.
    pub fn simulator(self, prefix: &str) -> Simulator {
        let stacks =
            itertools::iproduct!(self.regions(), 0..self.stacks).map(|(region, number)| {
                Stack::new(&format!("{prefix}-{number}")).in_region(&region).queues(RESOURCES)
            });
        let (shortest, longest) = self.job_seconds;
        Simulator::new(Organization::new().stacks(stacks)).with_limits(Limits {
            latency: Duration::from_millis(40),
            calls_per_second: Some(self.calls_per_second),
            concurrent_jobs: Some(self.jobs_at_once as usize),
            job_time: Duration::from_secs(shortest)..=Duration::from_secs(longest),
            ..Limits::default()
        })
    }

    pub fn regions(self) -> Vec<String> {
        REGIONS[..self.regions].iter().map(|&region| region.to_owned()).collect()
    }

    pub fn settings(self) -> EngineSettings {
        EngineSettings { regions: Regions::Named(self.regions()), ..EngineSettings::default() }
    }

    /// In seconds: four calls a stack after the first second's burst, or the jobs back to back.
    pub fn floor(self) -> f64 {
        let (stacks, (shortest, longest)) = (f64::from(self.stacks), self.job_seconds);
        let calls = 4.0 * stacks / f64::from(self.calls_per_second) - 1.0;
        let jobs = stacks * (shortest + longest) as f64 / 2.0 / f64::from(self.jobs_at_once);
        calls.max(jobs)
    }
}

pub fn percent_throttled(aws: &Simulator) -> f64 {
    let calls = aws.calls();
    calls.iter().filter(|call| call.throttled).count() as f64 * 100.0 / calls.len() as f64
}

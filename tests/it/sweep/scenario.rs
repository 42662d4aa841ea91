//! The estates and limits that a sweep is measured on. The limits are assumptions: AWS publishes
//! none.

use std::time::Duration;

use cfndrift::internal::engine::{EngineSettings, Regions};
use cfndrift::internal::sim::{Limits, Organization, Simulator, Stack};
use fastrand::Rng;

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
    /// Jobs take from half of this to one and a half times this.
    pub job_seconds: f64,
    /// One job in twenty takes two to five times as long.
    pub has_long_tail: bool,
    /// Decides each stack's job time.
    pub seed: u64,
}

impl Scenario {
    pub const USUAL: Self = Self::new(100, 20, 25, 4.0);

    pub const fn new(
        stacks: u32,
        calls_per_second: u32,
        jobs_at_once: u32,
        job_seconds: f64,
    ) -> Self {
        let (regions, has_long_tail, seed) = (1, false, 0);
        Self { regions, stacks, calls_per_second, jobs_at_once, job_seconds, has_long_tail, seed }
    }

    /// Each figure is drawn evenly on a logarithmic scale. One scenario in three has a long tail.
    pub fn draw(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut between = |low: f64, high: f64| low * (high / low).powf(rng.f64());
        let [stacks, rate, jobs] =
            [(20.0, 2000.0), (1.0, 100.0), (3.0, 100.0)].map(|(a, b)| between(a, b).round() as u32);
        let drawn = Self::new(stacks, rate, jobs, between(2.0, 120.0));
        Self { has_long_tail: rng.u8(..3) == 0, seed, ..drawn }
    }

    /// In seconds, for each stack. On another `day`, each differs by up to 15%.
    fn job_times(self, day: u64) -> Vec<f64> {
        let (mut rng, mut daily) = (Rng::with_seed(!self.seed), Rng::with_seed(day));
        let time = |_| {
            let tail =
                if self.has_long_tail && rng.u8(..20) == 0 { 2.0 + 3.0 * rng.f64() } else { 1.0 };
            let noise = if day == 0 { 1.0 } else { 0.85 + 0.3 * daily.f64() };
            // Below the default --timeout.
            (self.job_seconds * (0.5 + rng.f64()) * tail * noise).min(840.0)
        };
        (0..self.stacks).map(time).collect()
    }

    pub fn simulator(self, day: u64) -> Simulator {
        let times = self.job_times(day).into_iter().map(Duration::from_secs_f64).enumerate();
        let stacks = itertools::iproduct!(self.regions(), times).map(|(region, (number, time))| {
            let stack = Stack::new(&format!("app-{number}")).in_region(&region);
            stack.queues(RESOURCES).detection_takes(time)
        });
        Simulator::new(Organization::new().stacks(stacks)).with_limits(Limits {
            latency: Duration::from_millis(40),
            calls_per_second: Some(self.calls_per_second),
            concurrent_jobs: Some(self.jobs_at_once as usize),
            ..Limits::default()
        })
    }

    pub fn regions(self) -> Vec<String> {
        REGIONS[..self.regions].iter().map(|&region| region.to_owned()).collect()
    }

    pub fn settings(self) -> EngineSettings {
        EngineSettings { regions: Regions::Named(self.regions()), ..EngineSettings::default() }
    }

    /// The least time within the limits, in seconds. It is the largest of: four calls a stack after
    /// the first second's burst, all jobs back to back, and the longest job.
    pub fn floor(self, day: u64) -> f64 {
        let times = self.job_times(day);
        let calls = 4.0 * f64::from(self.stacks) / f64::from(self.calls_per_second) - 1.0;
        let jobs = times.iter().sum::<f64>() / f64::from(self.jobs_at_once);
        times.into_iter().fold(calls.max(jobs), f64::max)
    }
}

//! Simulated time, which follows tokio's clock so that tests can pause it.

use std::ops::Add;
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use tokio::time::Instant;

/// Milliseconds since the simulator started; history is negative.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct SimulatedTime(i64);

impl SimulatedTime {
    pub const NEVER: Self = Self(i64::MAX);

    pub fn ago(age: Duration) -> Self {
        Self(-millis(age))
    }

    pub fn days_ago(days: u64) -> Self {
        Self::ago(Duration::from_hours(24 * days))
    }

    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0).try_into().unwrap_or(0))
    }
}

impl Add<Duration> for SimulatedTime {
    type Output = Self;

    fn add(self, wait: Duration) -> Self {
        Self(self.0.saturating_add(millis(wait)))
    }
}

/// Reads the demo's way to write a time: `40m ago`, `3h ago`, `6d ago`.
impl TryFrom<String> for SimulatedTime {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        [("m ago", 1), ("h ago", 60), ("d ago", 24 * 60)]
            .into_iter()
            .find_map(|(unit, minutes)| {
                let count: u32 = text.strip_suffix(unit)?.parse().ok()?;
                Some(Self::ago(Duration::from_mins(u64::from(count) * minutes)))
            })
            .ok_or_else(|| format!("`{text}` is not a time such as `3h ago`"))
    }
}

fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}

#[derive(Clone, Copy, Debug)]
pub struct Clock {
    wall: Timestamp,
    started: Instant,
}

impl Clock {
    pub fn start() -> Self {
        Self { wall: Timestamp::now(), started: Instant::now() }
    }

    /// Moves every time, past ones too, so that `moment` is `time`.
    pub fn set(&mut self, moment: SimulatedTime, time: Timestamp) {
        let wall = Timestamp::from_millisecond(time.as_millisecond().saturating_sub(moment.0));
        self.wall = wall.unwrap_or(time);
    }

    pub fn now(&self) -> SimulatedTime {
        SimulatedTime::default() + self.started.elapsed()
    }

    pub fn timestamp(&self, moment: SimulatedTime) -> Timestamp {
        Timestamp::from_millisecond(self.wall.as_millisecond().saturating_add(moment.0))
            .unwrap_or(Timestamp::MAX)
    }

    /// A time as awsQuery writes it.
    pub fn iso(&self, moment: SimulatedTime) -> String {
        format!("{:.3}", self.timestamp(moment))
    }
}

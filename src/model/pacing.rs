//! What a run learns about AWS's limits, for the next run to start from.

use std::collections::HashMap;
use std::time::Duration;

use super::{Scope, StackId};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LearnedPacing {
    pub limits: HashMap<Scope, ScopeLimits>,
    /// How long each stack's last detection took.
    pub job_times: HashMap<StackId, Duration>,
}

/// The limits of one account and region. Each is `None` if the run did not find it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ScopeLimits {
    /// The time between two CloudFormation calls.
    pub call_interval: Option<Duration>,
    pub detections_at_once: Option<u32>,
    /// The time by which nine detections in ten have ended.
    pub usual_job_time: Option<Duration>,
}

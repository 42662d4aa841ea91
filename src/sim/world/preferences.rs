//! `StackSetOperationPreferences`, whose defaults are slow and give up at the first failure.

use serde::Serialize;

use crate::sim::wire::{ApiError, Params};

/// However many are allowed, AWS works on no more than this in a region.
const MOST_AT_ONCE: usize = 100;

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct OperationPreferences {
    region_concurrency_type: Option<String>,
    failure_tolerance_count: Option<usize>,
    failure_tolerance_percentage: Option<usize>,
    max_concurrent_count: Option<usize>,
    max_concurrent_percentage: Option<usize>,
    concurrency_mode: Option<String>,
}

impl OperationPreferences {
    pub fn all_at_once() -> Self {
        Self {
            region_concurrency_type: Some("PARALLEL".into()),
            failure_tolerance_percentage: Some(100),
            max_concurrent_percentage: Some(100),
            concurrency_mode: Some("SOFT_FAILURE_TOLERANCE".into()),
            ..Self::default()
        }
    }

    pub fn read(params: &Params) -> Result<Self, ApiError> {
        let text = |name| params.get(&format!("OperationPreferences.{name}")).map(str::to_owned);
        let amount = |name: &str, least: usize| {
            let count = params.number::<usize>(&format!("OperationPreferences.{name}Count"))?;
            let percentage =
                params.number::<usize>(&format!("OperationPreferences.{name}Percentage"))?;
            if count.is_some() && percentage.is_some() {
                let message =
                    format!("Exactly one of {name}Count or {name}Percentage must be specified");
                return Err(ApiError::validation(message));
            }
            if count.or(percentage).is_some_and(|amount| amount < least) || percentage > Some(100) {
                return Err(ApiError::constraint(name, "be in range"));
            }
            Ok((count, percentage))
        };
        let (failure_tolerance_count, failure_tolerance_percentage) =
            amount("FailureTolerance", 0)?;
        let (max_concurrent_count, max_concurrent_percentage) = amount("MaxConcurrent", 1)?;
        Ok(Self {
            region_concurrency_type: text("RegionConcurrencyType"),
            failure_tolerance_count,
            failure_tolerance_percentage,
            max_concurrent_count,
            max_concurrent_percentage,
            concurrency_mode: text("ConcurrencyMode"),
        })
    }

    pub fn regions_in_parallel(&self) -> bool {
        self.region_concurrency_type.as_deref() == Some("PARALLEL")
    }

    /// How many of a region's `accounts` may fail.
    pub fn tolerance(&self, accounts: usize) -> usize {
        let share = self.failure_tolerance_percentage.map(|percent| accounts * percent / 100);
        self.failure_tolerance_count.or(share).unwrap_or(0)
    }

    /// How many of a region's `accounts` are worked on at once.
    pub fn concurrency(&self, accounts: usize) -> usize {
        let share = self.max_concurrent_percentage.map(|percent| accounts * percent / 100);
        let asked = self.max_concurrent_count.or(share).unwrap_or(1).clamp(1, MOST_AT_ONCE);
        match self.concurrency_mode.as_deref() {
            Some("SOFT_FAILURE_TOLERANCE") => asked,
            _ => asked.min(self.tolerance(accounts).saturating_add(1)),
        }
    }
}

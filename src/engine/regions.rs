//! The regions that `--region all` stands for.

use std::sync::Arc;

use crate::aws::AwsClient;
use crate::model::{Cause, Failure, Partition, ScanStep, ScanStepState, Scope};

/// Where to ask when the profile has no region.
pub(super) const FIRST: &str = "us-east-1";

/// The enabled regions of the client's account. If they cannot be listed, the step fails, and the
/// default regions are still covered.
pub(super) async fn enabled(client: &AwsClient, step: ScanStep) -> Result<Vec<Arc<str>>, Failure> {
    client.runtime().report(step.clone(), ScanStepState::Loading);
    match client.enabled_regions().await {
        Err(failure) if !matches!(failure.cause, Cause::Credentials | Cause::NoMemberAccess) => {
            let regions = by_default(client.scope());
            let message = format!(
                "account:ListRegions failed, so only {} default regions are covered. Name any \
                 opt-in region with --region. {failure}",
                regions.len()
            );
            client
                .runtime()
                .report(step, ScanStepState::Failed(Failure::new(failure.cause, message)));
            Ok(regions)
        }
        outcome => client.runtime().report_outcome(step, outcome),
    }
}

fn by_default(home: &Scope) -> Vec<Arc<str>> {
    let names = Partition::of_region(&home.region).default_regions();
    let mut regions: Vec<Arc<str>> = names.map(Arc::from).collect();
    if !regions.contains(&home.region) {
        regions.push(home.region.clone());
    }
    regions
}

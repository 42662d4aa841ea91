//! The regions that `--region all` stands for.

use std::sync::Arc;

use crate::aws::AwsClient;
use crate::model::{Cause, Failure, ScanStep, ScanStepState, Scope};

/// Where to ask when the profile has no region.
pub(super) const FIRST: &str = "us-east-1";

/// Those that every account has, without opting in.
const COMMERCIAL: &[&str] = &[
    "ap-northeast-1",
    "ap-northeast-2",
    "ap-northeast-3",
    "ap-south-1",
    "ap-southeast-1",
    "ap-southeast-2",
    "ca-central-1",
    "eu-central-1",
    "eu-north-1",
    "eu-west-1",
    "eu-west-2",
    "eu-west-3",
    "sa-east-1",
    "us-east-1",
    "us-east-2",
    "us-west-1",
    "us-west-2",
];
const GOV_CLOUD: &[&str] = &["us-gov-east-1", "us-gov-west-1"];
const CHINA: &[&str] = &["cn-north-1", "cn-northwest-1"];

/// The enabled regions of the link's account, or the default ones if it cannot learn them.
pub(super) async fn enabled(client: &AwsClient, step: ScanStep) -> Result<Vec<Arc<str>>, Failure> {
    client.runtime().report(step.clone(), ScanStepState::Loading);
    match client.enabled_regions().await {
        Err(failure) if !matches!(failure.cause, Cause::Credentials | Cause::NoMemberAccess) => {
            let regions = by_default(client.scope());
            let note = format!(
                "account:ListRegions failed, so only {} default regions are covered. Name any \
                 opt-in region with --region. {failure}",
                regions.len()
            );
            client.runtime().report(step, ScanStepState::Noted(note));
            Ok(regions)
        }
        outcome => client.runtime().report_outcome(step, outcome),
    }
}

fn by_default(home: &Scope) -> Vec<Arc<str>> {
    let names = match home.partition() {
        "aws-us-gov" => GOV_CLOUD,
        "aws-cn" => CHINA,
        _ => COMMERCIAL,
    };
    let mut regions: Vec<Arc<str>> = names.iter().map(|&name| name.into()).collect();
    if !regions.contains(&home.region) {
        regions.push(home.region.clone());
    }
    regions
}

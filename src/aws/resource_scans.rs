//! CloudFormation's resource scans: inventories of one account and region.

use std::collections::BTreeSet;
use std::time::Duration;

use aws_sdk_cloudformation::types::{ResourceScanStatus, ResourceScanSummary};

use super::{ApiAction, AwsClient, convert};
use crate::model::unmanaged::{ResourceScan, UnmanagedResource};
use crate::model::{Cause, Failure};

const FIRST_POLL: Duration = Duration::from_millis(500);
const LONGEST_POLL: Duration = Duration::from_secs(20);
const START_HINT: &str = "To start one: cfndrift unmanaged --start";

impl AwsClient {
    /// Joins a scan that is already running.
    pub async fn start_resource_scan(&self) -> Result<(), Failure> {
        // The token keeps a retry from using up the quota a second time.
        let token = format!("cfndrift-{}", fastrand::u64(..));
        let started = self.send(ApiAction::StartResourceScan, None, |aws| {
            aws.cloudformation().start_resource_scan().client_request_token(&token).send()
        });
        match started.await {
            Err(failure) if failure.cause != Cause::Busy => Err(failure),
            _ => Ok(()),
        }
    }

    /// Waits until no scan is running. Returns whether the newest one is complete.
    pub async fn await_resource_scan(&self) -> Result<bool, Failure> {
        let mut pause = FIRST_POLL;
        loop {
            match self.resource_scans().await?.into_iter().next().and_then(|scan| scan.status) {
                Some(ResourceScanStatus::InProgress) => tokio::time::sleep(pause).await,
                status => return Ok(status == Some(ResourceScanStatus::Complete)),
            }
            pause = (pause * 2).min(LONGEST_POLL);
        }
    }

    /// The newest complete scan.
    pub async fn read_resource_scan(&self) -> Result<ResourceScan, Failure> {
        let scans = self.resource_scans().await?;
        let mut notes = Vec::from_iter(scans.first().and_then(why_unusable));
        let is_complete =
            |it: &&ResourceScanSummary| it.status == Some(ResourceScanStatus::Complete);
        let Some(scan) = scans.iter().find(is_complete) else {
            let message = notes.pop().unwrap_or(format!("There is no resource scan. {START_HINT}"));
            return Err(Failure::new(Cause::NotFound, message));
        };

        let (mut in_stacks, mut others) = (0, Vec::new());
        self.each_page(
            ApiAction::ListResourceScanResources,
            None,
            |aws, token| {
                let call = aws.cloudformation().list_resource_scan_resources();
                call.set_resource_scan_id(scan.resource_scan_id.clone())
                    .set_next_token(token)
                    .send()
            },
            |page| page.next_token(),
            |page, _| {
                for resource in page.resources.unwrap_or_default() {
                    match resource.managed_by_stack {
                        Some(true) => in_stacks += 1,
                        _ => others.push(resource),
                    }
                }
            },
        )
        .await?;

        let network = self.default_network().await.unwrap_or_else(|failure| {
            notes.push(format!("The default VPC may be listed here. {failure}"));
            BTreeSet::new()
        });
        let unmanaged = others.into_iter().map(|it| {
            let identifier = it.resource_identifier.into_iter().flatten().collect();
            UnmanagedResource::new(it.resource_type.unwrap_or_default(), identifier, &network)
        });
        Ok(ResourceScan {
            started_at: scan.start_time.and_then(convert::timestamp),
            in_stacks,
            unmanaged: BTreeSet::from_iter(unmanaged).into_iter().collect(),
            notes,
        })
    }

    /// Newest first. AWS lists only scans of the whole region, unless it is asked for partial ones.
    async fn resource_scans(&self) -> Result<Vec<ResourceScanSummary>, Failure> {
        let mut scans = Vec::new();
        self.each_page(
            ApiAction::ListResourceScans,
            None,
            |aws, token| {
                aws.cloudformation()
                    .list_resource_scans()
                    .max_results(100)
                    .set_next_token(token)
                    .send()
            },
            |page| page.next_token(),
            |page, _| scans.extend(page.resource_scan_summaries.unwrap_or_default()),
        )
        .await?;
        Ok(scans)
    }
}

fn why_unusable(scan: &ResourceScanSummary) -> Option<String> {
    match convert::word(&scan.status) {
        "COMPLETE" => None,
        "IN_PROGRESS" => {
            let percent = scan.percentage_completed.unwrap_or_default();
            Some(format!("A new scan is running, and is {percent:.0}% done."))
        }
        "EXPIRED" => Some(format!("The last resource scan has expired. {START_HINT}")),
        status => {
            let reason = scan.status_reason().unwrap_or("AWS gave no reason").trim_end_matches('.');
            Some(format!("The last resource scan is {status}: {reason}. {START_HINT}"))
        }
    }
}

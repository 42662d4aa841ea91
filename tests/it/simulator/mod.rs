//! The simulator, as the real SDK sees it. Every other test trusts what is shown here.

mod change_sets;
mod demo;
mod deployments;
mod faults;
mod live_reads;
mod replies;
mod services;
mod stack_sets;
mod stacks;

use std::fmt::Debug;
use std::time::Duration;

use aws_config::retry::RetryConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::provider::SharedCredentialsProvider;
use aws_sdk_cloudformation::Client;
use aws_sdk_cloudformation::error::ProvideErrorMetadata;
use aws_sdk_cloudformation::operation::describe_stack_drift_detection_status::DescribeStackDriftDetectionStatusOutput as Detection;
use aws_sdk_cloudformation::types::StackResourceDrift;
use cfndrift::internal::sim::{HOME_REGION, Organization, Simulator, Stack};

const MINUTE: Duration = Duration::from_secs(60);

fn simulate(stack: Stack) -> Simulator {
    Simulator::new(Organization::new().stack(stack))
}

/// Without retries, so that each call is one request.
fn config_as(simulator: &Simulator, key: &str, region: &'static str) -> SdkConfig {
    let credentials = Credentials::new(key, "secret", None, None, "test");
    SdkConfig::builder()
        .behavior_version(BehaviorVersion::latest())
        .region(Region::new(region))
        .credentials_provider(SharedCredentialsProvider::new(credentials))
        .retry_config(RetryConfig::disabled())
        .http_client(simulator.http_client())
        .build()
}

fn config(simulator: &Simulator) -> SdkConfig {
    config_as(simulator, "test", HOME_REGION)
}

fn cloudformation(simulator: &Simulator) -> Client {
    Client::new(&config(simulator))
}

/// `Code: message`
fn refusal<T: Debug>(result: Result<T, impl ProvideErrorMetadata>) -> String {
    let error = result.unwrap_err();
    format!("{}: {}", error.code().unwrap(), error.message().unwrap())
}

/// The wire value of one of the SDK's enums.
fn word(value: Option<&impl AsRef<str>>) -> &str {
    value.map_or("", AsRef::as_ref)
}

async fn start(client: &Client, stack: &str) -> String {
    let started = client.detect_stack_drift().stack_name(stack).send().await.unwrap();
    started.stack_drift_detection_id.unwrap()
}

async fn poll(client: &Client, id: &str) -> Detection {
    client
        .describe_stack_drift_detection_status()
        .stack_drift_detection_id(id)
        .send()
        .await
        .unwrap()
}

async fn detect(client: &Client, stack: &str) -> Detection {
    let id = start(client, stack).await;
    tokio::time::sleep(MINUTE).await;
    poll(client, &id).await
}

async fn records(client: &Client, stack: &str) -> Vec<StackResourceDrift> {
    let pages = client.describe_stack_resource_drifts().stack_name(stack).into_paginator();
    let pages = pages.send().try_collect().await.unwrap();
    pages.into_iter().flat_map(|page| page.stack_resource_drifts.unwrap()).collect()
}

/// `LogicalId STATUS` for each record.
async fn statuses(client: &Client, stack: &str) -> Vec<String> {
    let line = |record: &StackResourceDrift| {
        format!(
            "{} {}",
            record.logical_resource_id().unwrap(),
            word(record.stack_resource_drift_status())
        )
    };
    records(client, stack).await.iter().map(line).collect()
}

//! The only user of the AWS SDK.
//!
//! An [`AwsClient`] stands for one account and region. It sends each call through the shared
//! [`AwsRuntime`], which paces, times, logs and retries it. `session` finds the credentials. Most
//! other files add the calls for one part of AWS to the client.

mod action;
mod alerts;
mod client;
pub mod clock;
pub mod convert;
mod deployed;
mod drift;
mod endpoint;
mod error;
mod http;
pub mod inquiry;
mod live;
mod locked;
mod login;
mod operations;
mod organization;
mod outage;
mod pacer;
mod pages;
mod priority_queue;
mod resource_scans;
mod runtime;
mod sdk_clients;
pub mod session;
mod signed;
mod stack_sets;
mod stacks;
mod webhook;

pub use action::ApiAction;
pub use alerts::TopicArn;
pub use client::AwsClient;
pub use drift::{DetectionId, DetectionPhase, DetectionResult};
pub use locked::Locked;
pub use login::Login;
pub use operations::{Amount, OperationStatus, RunPreferences};
pub use organization::OrganizationAccount;
pub use pacer::Pacer;
pub use priority_queue::{Admission, PriorityLevel, PriorityQueue, WorkPriority};
pub use runtime::{AwsRuntime, CallPolicy};
pub use sdk_clients::SdkClients;
pub use stack_sets::StackSetDescription;
pub use stacks::{StackPage, StackRow};
pub use webhook::{Webhook, is_loopback};

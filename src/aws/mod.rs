//! The only user of the AWS SDK.
//!
//! Every call goes through a [`AwsClient`], which paces, retries and logs it, and turns an error into a
//! sentence. `session` finds the credentials; the other files each speak to one part of AWS.

mod action;
mod alerts;
mod clients;
mod clock;
pub mod convert;
mod drift;
mod gate;
mod hub;
pub mod inquiry;
mod link;
mod locked;
mod login;
mod operations;
mod organization;
mod pacer;
mod pages;
mod rejection;
pub mod session;
mod stack_sets;
mod stacks;

pub use action::Action;
pub use alerts::TopicArn;
pub use clients::Clients;
pub use drift::{DetectionId, Ending, Phase};
pub use gate::{Admission, Gate, Rank, Urgency};
pub use hub::{Conduct, Hub};
pub use link::AwsClient;
pub use locked::Locked;
pub use login::Login;
pub use operations::{Amount, OperationStatus, RunPreferences};
pub use stack_sets::Description;
pub use stacks::{StackPage, StackRow};

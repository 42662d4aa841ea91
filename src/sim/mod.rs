//! A simulated organization that speaks AWS's wire protocols.
//!
//! A request crosses these modules in order:
//!
//! - `transport` takes it from the SDK, in process or over loopback;
//! - `wire` decodes it, and later encodes the reply;
//! - `gateway` applies credentials, permissions, rate limits and faults;
//! - `services` answers it from the `world`, which was deployed from a `blueprint`.
//!
//! It copies AWS, including its surprising behaviour, and uses no other module of the crate.

mod access;
mod blueprint;
mod clock;
mod control;
mod demo;
mod faults;
mod gateway;
mod ids;
mod limits;
mod services;
mod simulator;
mod template;
mod transport;
mod wire;
mod world;

pub use access::{Denial, access_key};
pub use blueprint::{
    AccountBlueprint, AccountCall, Deployment, IndexedBy, InstanceBlueprint, ManualChange,
    Organization, ReasonStyle, ResourceBlueprint, ResourceScanBlueprint, RoleBlueprint,
    StackBlueprint, StackSetBlueprint, TrailEvent, Via,
};
pub use faults::{Fault, Faults};
pub use gateway::ReceivedCall;
pub use limits::Limits;
pub use services::{PublishedMessage, PublishedMetric};
pub use simulator::Simulator;
pub use transport::Server;

// Shorter names for the tests, which describe many stacks each.
pub use blueprint::{
    AccountBlueprint as Account, InstanceBlueprint as Instance, ResourceBlueprint as Resource,
    RoleBlueprint as Role, StackBlueprint as Stack, StackSetBlueprint as StackSet,
};

/// The account of any access key that the simulator did not issue.
pub const HOME_ACCOUNT: &str = "111122223333";
/// Where stacks and StackSets are, unless they say otherwise.
pub const HOME_REGION: &str = "eu-west-1";
/// The organization's management account, unless the blueprint names another.
pub const MANAGEMENT_ACCOUNT: &str = "999988887777";
/// The role that can be assumed in every active account.
pub const MEMBER_ROLE: &str = "DriftReader";

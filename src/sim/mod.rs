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
//!
//! A test describes stacks and their past with `blueprint`, and acts on them through `control`: a
//! `Deployment`, a `ManualChange`, a denial, a call in CloudTrail, another time. `Limits` sets
//! latency, rates and paging. `Faults` fails calls, or sends replies that can pass for "there is
//! nothing".
//!
//! It follows AWS's API models, guides and published responses, and has never been compared with a
//! real account. Where AWS's behaviour is unknown it picks one:
//! - Rate limits and job times are assumptions; AWS publishes none. A detection fails to read some
//!   resources, with `Rate exceeded`, only if it starts when the limit on concurrent detections has
//!   been reached.
//! - Tags, security group rules, attached policies and attribute definitions are compared as sets,
//!   other lists by position.
//! - A detection fails if its stack is being deployed or is deleted when it ends.
//! - A drift-aware change set recreates a deleted resource, and expands no transform but the
//!   stack's own.
//! - IAM, S3, SQS, SNS, Lambda, EC2 and Route 53 answer from the live properties of the stacks'
//!   resources. A role, bucket or zone that no stack holds exists if a template attaches something
//!   to it.
//! - Cloud Control returns a resource's live properties over the values that AWS adds, without the
//!   write-only ones. It only reads: `update-resource` and `delete-resource` are not simulated.
//! - Bucket, queue and topic policies come back rewritten: lists of one as single values, account
//!   ids as ARNs, and `Version` filled in. A bucket that declares no public access block has all
//!   four flags on, unless it `predates_default_block`. Of two policies for one bucket, queue or
//!   topic, the one written last counts.
//! - A `Deployment` changes the template and the live resources at its start, and replaces no
//!   resource. It writes only the properties that changed, and keeps what was added to a list by
//!   hand.
//! - Events show a `NoEcho` value as `****` and keep a dynamic reference. Drift records have the
//!   real value of both. The event of an import has no properties.
//! - A security group without `VpcId` is in the default VPC, and its physical id is its name.
//! - A detection does not check policy resources or record sets. It does check security group
//!   rules, routes and subscriptions that are separate resources. It reports them as additions to
//!   their group, table or topic only if the test sets `reports_attachments` on that resource.
//! - A resource scan lists the resources as they are now, whenever it ran. Ten are allowed a day.
//! - Signatures are not verified, and only the actions of a session policy are evaluated.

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

//! Descriptions of what to simulate. Tests build them; the demo deserializes them.

mod deployment;
mod history;
mod manual;
mod organization;
mod resource;
mod resource_scan;
mod stack;
mod stack_set;

pub use deployment::{Deployment, DeploymentStart};
pub use history::{AccountCall, HookBlueprint, HookFailure, IndexedBy, TrailEvent, Via};
pub use manual::ManualChange;
pub use organization::{AccountBlueprint, Organization, RoleBlueprint};
pub use resource::{PropertyEdit, ReadFailure, ResourceBlueprint, StackMembership};
pub use resource_scan::ResourceScanBlueprint;
pub use stack::{ReasonStyle, StackBlueprint};
pub use stack_set::{InstanceBlueprint, StackSetBlueprint};

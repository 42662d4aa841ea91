//! Descriptions of what to simulate. Tests build them; the demo deserializes them.

mod history;
mod manual;
mod organization;
mod resource;
mod resource_scan;
mod stack;
mod stack_set;

pub use history::{Hook, HookFailure, IndexedBy, TrailEvent, Via};
pub use manual::ManualChange;
pub use organization::{Account, Organization, Role};
pub use resource::{Change, Membership, Resource, Unreadable};
pub use resource_scan::ResourceScanBlueprint;
pub use stack::{ReasonStyle, Stack};
pub use stack_set::{Instance, StackSet};

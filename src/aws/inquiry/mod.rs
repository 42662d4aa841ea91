//! The calls on the way from a finding to its fix.

mod change_set;
mod stack;
mod trail;

pub use change_set::{ChangeSetDescription, ChangeSetRequest, ChangeSetStatus};
pub use trail::CloudTrailLookup;

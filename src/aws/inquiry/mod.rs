//! The calls behind `who`, `codify`, the guardrails page and the revert preview.

mod change_set;
mod stack;
mod trail;

pub use change_set::{ChangeSetDescription, ChangeSetRequest, ChangeSetStatus};
pub use trail::CloudTrailLookup;

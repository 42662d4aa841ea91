//! Observations: what each source said, and when. Nothing here is a conclusion.
//!
//! Each reply carries its own time, and the newer one wins. So the order in which replies arrive
//! does not matter, and a slow page cannot undo a later re-check.

mod estate;
mod resource;
mod stack;

pub use estate::{Estate, Transition};
pub use resource::{FailedCheck, ObservedResource};
pub use stack::{
    Activity, Detection, Extent, Inventory, Load, ObservedStack, Reading, StackState, StackSummary,
    StackTags,
};

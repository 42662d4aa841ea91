//! Descriptions of what to simulate. Tests build them; the demo deserializes them.

mod organization;
mod resource;
mod stack;

pub use organization::{Account, Organization, Role};
pub use resource::{Change, Membership, Resource, Unreadable};
pub use stack::{ReasonStyle, Stack};

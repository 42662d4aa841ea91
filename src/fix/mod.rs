//! From a finding to its fix: who made the change, and how to revert or keep it.
//!
//! Nothing here calls AWS or changes anything. It prepares the fix, and the person runs it.

mod inquiry;

pub use inquiry::{Inquiry, View, revert_question};

//! Verdicts, severity, masking and accept rules.
//!
//! [`classify`] turns a drift record into findings. It calls a difference equivalent only on proof,
//! and real whenever in doubt. What it knows of AWS's services is in the tables of `assets/rules/`.

mod accept;
mod action;
mod classify;
mod equivalence;
mod evidence;
mod impact;
pub mod inbox;
pub mod mask;
mod stable_path;
mod suspicion;
mod table;
#[cfg(test)]
mod tests;

pub use accept::{
    AcceptError, AcceptFile, DraftError, Rule, RuleNotice, RuleOptions, RulePreview,
    RuleSyntaxError, Rules, preview,
};
pub use classify::classify;
pub use stable_path::stable_paths;

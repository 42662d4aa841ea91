//! Turns differences into findings, each with a verdict.
//!
//! [`classify`] calls a difference equivalent only on proof, and real whenever in doubt. What it
//! knows of AWS's services is in the tables of `assets/rules/`.

pub(super) mod action;
mod classify;
pub(super) mod equivalence;
mod stable_path;
mod suspicion;
#[cfg(test)]
pub(super) mod tests;

pub use classify::{classify, classify_with};
pub use stable_path::stable_paths;
pub(super) use stable_path::{element_name, own_name};

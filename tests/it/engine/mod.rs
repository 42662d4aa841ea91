//! The engine against the simulator, in process and on the paused clock.

mod credentials;
mod detection;
mod incomplete_results;
mod listing;
mod live;
mod network;
mod requests;
pub mod rig;
mod stack_sets;
mod tamper;

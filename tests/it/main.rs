//! Tests of the whole program, in one binary because each binary links the AWS SDK again.
#![allow(clippy::unwrap_used)]

mod architecture;
mod dashboard;
mod check;
mod config;
mod credentials;
mod diff;
mod install;
mod organization;
mod scan;
mod support;
mod simulator;

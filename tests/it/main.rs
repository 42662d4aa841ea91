//! Tests of the whole program, in one binary because each binary links the AWS SDK again.
#![allow(clippy::unwrap_used)]

mod architecture;
mod check;
mod config;
mod credentials;
mod dashboard;
mod diff;
mod install;
mod organization;
mod pty;
mod scan;
mod support;
mod simulator;

//! Tests of the whole program, in one binary because each binary links the AWS SDK again.
#![allow(clippy::unwrap_used)]

mod actions;
mod alerts;
mod architecture;
mod check;
mod codify;
mod config;
mod credentials;
mod dashboard;
mod diff;
mod engine;
mod false_clean;
mod faults;
mod find;
mod gate;
mod guardrails;
mod history;
mod install;
mod live;
mod notify;
mod open;
mod organization;
mod overwrite;
mod owners;
mod pty;
mod report;
mod revert;
mod scan;
mod secrets;
mod simulator;
mod support;
mod sweep;
mod triage;
mod undo;
mod unmanaged;
mod who;

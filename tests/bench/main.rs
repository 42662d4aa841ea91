//! Benchmarks: `cargo bench` runs them all, `cargo bench -- diff` one. Each prints its figures
//! beside their targets.
#![allow(clippy::print_stdout, clippy::unwrap_used)]

#[allow(dead_code, reason = "the tests use the rest of it")]
#[path = "../it/truth/adapter.rs"]
mod adapter;
mod additions;
mod changes;
mod codify;
mod deep;
mod diff;
mod growth;
mod history;
mod models;
mod paused;
mod process;
mod screen;
#[allow(dead_code, reason = "the tests use the rest of it")]
#[path = "../it/support.rs"]
mod support;
mod sweep;
mod usage;
#[allow(dead_code, reason = "the tests use the rest of it")]
#[path = "../it/pty/window.rs"]
mod window;

use std::hint::black_box;
use std::process::ExitCode;
use std::time::{Duration, Instant};

const BENCHMARKS: &[(&str, fn())] = &[
    ("diff", diff::run),
    ("codify", codify::run),
    ("screen", screen::run),
    ("growth", growth::run),
    ("process", process::run),
    ("find", process::find),
    ("history", history::run),
    ("pacing", sweep::paused),
    ("sweep", sweep::run),
    ("deep", deep::run),
    ("models", models::run),
    ("additions", additions::run),
    ("changes", changes::run),
];

fn main() -> ExitCode {
    let (flags, names): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|argument| argument.starts_with('-'));
    // `cargo test --all-targets` runs this file too, unoptimised and without the flag.
    if names.is_empty() && !flags.iter().any(|flag| flag == "--bench") {
        return ExitCode::SUCCESS;
    }
    let known: Vec<_> = BENCHMARKS.iter().map(|(name, _)| *name).collect();
    if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
        println!("There is no benchmark {name:?}. Choose from: {}.", known.join(", "));
        return ExitCode::FAILURE;
    }
    for (name, run) in BENCHMARKS {
        if names.is_empty() || names.iter().any(|chosen| chosen == name) {
            println!("\n{name}");
            run();
        }
    }
    ExitCode::SUCCESS
}

/// The middle time of `runs` runs, so that one interruption does not count.
fn median<T>(runs: usize, mut work: impl FnMut() -> T) -> Duration {
    let time = |_| {
        let start = Instant::now();
        black_box(work());
        start.elapsed()
    };
    let mut times: Vec<_> = (0..runs).map(time).collect();
    times.sort();
    times[runs / 2]
}

/// Prints a figure beside the most that it may be.
fn report(measure: &str, figure: f64, target: f64, unit: &str) {
    let outcome = if figure <= target { "met" } else { "MISSED" };
    println!("  {measure:<58} {figure:>8.1} {unit:<3} target {target:>4} {unit:<3} {outcome}");
}

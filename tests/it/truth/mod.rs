//! A seeded simulation that knows what is really different, and holds cfndrift's answers to it.
//!
//! Each seed draws an `estate`, then a few `steps`: `changes` by hand and by deployments, faults,
//! commands and key presses. The `simulation` makes each change both in the simulated AWS and in
//! the `model`, which uses no code of the product. It runs cfndrift through the `adapter`, reads
//! its `answers`, and checks them against the model by the `rules`, of which those on `advice`,
//! `alerts`, `episodes` and `predeploy` have files of their own.
//!
//! `CFNDRIFT_SEEDS=20000` or `CFNDRIFT_SEEDS=100..200` chooses the seeds. A new kind of change or
//! step gives every seed another story.
//!
//! The rules are:
//! 1. Exit code 0, a complete report or IN_SYNC on screen hides nothing that it covers.
//! 2. "Fixed" means that the value is back, and DELETED that the resource is gone.
//! 3. A verified `real` finding is a real difference, and never what a stack declares or a
//!    deployment did.
//! 4. `undo` removes nothing that is declared or accepted, and stays in its account.
//! 5. No planted secret is in any output or store.
//! 6. Every finding is announced once.
//! 7. The history holds exactly the episodes that happened.
//! 8. Whatever `predeploy` called kept is still there after the deployment.
//!
//! Besides the findings that the history holds open, an answer covers:
//! - for `scan` and `check`, what a detection or a live read can see while the command runs;
//! - with `--no-deep`, what a detection can see;
//! - with `--cached`, what AWS's last check saw, and what a live read can see now;
//! - in the dashboard, what AWS's last check saw when it started, and what its own undisturbed
//!   checks can see;
//! - for `open`, what the reports covered, without the history.
//!
//! A gap excuses only a change to a value that is hidden from every reader, such as a `NoEcho`
//! principal.

mod adapter;
mod advice;
mod alerts;
mod answers;
mod changes;
mod dashboard;
mod episodes;
mod estate;
mod instances;
mod model;
mod predeploy;
mod refresh;
mod rules;
mod simulation;
mod steps;

use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use itertools::Itertools;

use self::adapter::Program;
use self::rules::{Breach, Rule};
use self::simulation::Simulation;

const USUAL_SEEDS: Range<u64> = 0..300;
/// Each of these once found a fault that the usual seeds miss.
const RARE_SEEDS: [u64; 18] = [
    390, 768, 934, 1119, 3630, 3681, 4237, 5440, 6748, 12212, 12762, 13079, 14548, 15108, 16800,
    17926, 20053, 20494,
];
/// For each rule.
const STORIES_SHOWN: usize = 3;

/// The first breach of one kind in one seed, with all that led to it.
struct Failure {
    seed: u64,
    breach: Breach,
    story: Vec<String>,
}

#[test]
fn every_answer_agrees_with_what_is_true() {
    let seeds = chosen_seeds();
    let next = AtomicU64::new(seeds.start);
    let work = || {
        let mut program = Program::new();
        let taken = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let taken = taken.take_while(|seed| seeds.contains(seed));
        taken.flat_map(|seed| run(seed, &mut program)).collect_vec()
    };
    let mut failures = thread::scope(|scope| {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let workers = (0..cores).map(|_| scope.spawn(work)).collect_vec();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect_vec()
    });
    failures.sort_by_key(|failure| (failure.breach.rule, failure.seed));
    assert!(failures.is_empty(), "\n{}", summary(&failures, &seeds));
}

#[test]
fn the_rare_stories_agree_with_it_too() {
    let mut program = Program::new();
    let failures = RARE_SEEDS.into_iter().flat_map(|seed| run(seed, &mut program)).collect_vec();
    assert!(failures.is_empty(), "\n{}", failures.iter().map(story).join("\n"));
}

fn chosen_seeds() -> Range<u64> {
    let Ok(text) = std::env::var("CFNDRIFT_SEEDS") else { return USUAL_SEEDS };
    let (start, end) = text.split_once("..").unwrap_or(("0", &text));
    let number = |text: &str| text.parse().expect("CFNDRIFT_SEEDS is a count, or FIRST..END");
    number(start)..number(end)
}

fn run(seed: u64, program: &mut Program) -> Vec<Failure> {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().start_paused(true).build().unwrap();
    let _entered = runtime.enter();
    let mut simulation = Simulation::new(seed, program);
    if panic::catch_unwind(AssertUnwindSafe(|| runtime.block_on(simulation.run()))).is_err() {
        simulation.record([Breach::new(Rule::NoPanic, "a panic", "Its message is above.")]);
    }
    simulation.failures
}

/// The first stories for each rule, then how often each kind of breach came up.
fn summary(failures: &[Failure], seeds: &Range<u64>) -> String {
    let (mut stories, mut counts) = (Vec::new(), Vec::new());
    for of_rule in failures.chunk_by(|a, b| a.breach.rule == b.breach.rule) {
        let distinct = of_rule.iter().unique_by(|failure| failure.seed);
        let distinct = distinct.unique_by(|failure| &failure.breach.kind);
        stories.extend(distinct.take(STORIES_SHOWN).map(story));
        counts.push(format!("{:>6}  {}", count_seeds(of_rule), of_rule[0].breach.rule));
        let by_kind = of_rule.iter().into_group_map_by(|failure| &failure.breach.kind);
        for (kind, of_kind) in by_kind.into_iter().sorted_by_key(|(kind, _)| *kind) {
            let examples = of_kind.iter().take(4).map(|failure| failure.seed).join(", ");
            counts.push(format!("{:>10}  {kind} (seed {examples})", of_kind.len()));
        }
    }
    let (failed, total) = (count_seeds(failures), seeds.end - seeds.start);
    format!("{}\n{failed} of {total} seeds failed:\n{}\n", stories.join("\n"), counts.join("\n"))
}

fn count_seeds(failures: &[Failure]) -> usize {
    failures.iter().unique_by(|failure| failure.seed).count()
}

fn story(Failure { seed, breach, story }: &Failure) -> String {
    format!(
        "Seed {seed} breaks the rule: {}\n  {}\n  => {}. {}\n  \
         Run it again: CFNDRIFT_SEEDS={seed}..{} cargo test --test it truth\n",
        breach.rule,
        story.join("\n  "),
        breach.kind,
        breach.detail,
        seed + 1
    )
}

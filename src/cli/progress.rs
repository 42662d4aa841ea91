//! A scan's progress on standard error: a bar on a terminal, and a line now and then in a log.

use std::collections::{HashMap, HashSet};
use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};
use tokio::sync::mpsc::UnboundedReceiver;

use super::console;
use super::context::Context;
use crate::assess;
use crate::aws::session::TerminalRequest;
use crate::engine::SweepMode;
use crate::model::{Activity, Event, Run, RunCounts, RunState, ScanStepState, StackId, StackSetId};
use crate::text;

const LOG_INTERVAL: Duration = Duration::from_secs(15);
/// One mistyped role fails in every account. The report has them all.
const MOST_SAID: usize = 10;

pub struct Progress {
    plan: SweepMode,
    bar: ProgressBar,
    /// When the last line was written. `None` where the bar is shown instead.
    logged_at: Option<Instant>,
    /// The report will not be on this screen, so its errors are said here too.
    echoes_errors: bool,
    allows_missing: bool,
    begun: HashSet<StackId>,
    ended: HashSet<StackId>,
    /// The stacks whose detection, results or live reads failed.
    failed: HashSet<StackId>,
    runs: HashMap<StackSetId, RunCounts>,
    said: HashSet<String>,
}

impl Progress {
    pub fn start(
        plan: SweepMode,
        context: &Context,
        loans: UnboundedReceiver<TerminalRequest>,
    ) -> Self {
        let bar = ProgressBar::hidden();
        let style = ProgressStyle::with_template("{spinner} {elapsed} {bar:24} {wide_msg}");
        bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        let screen = MultiProgress::new();
        let has_bar = io::stderr().is_terminal() && !screen.is_hidden();
        if has_bar {
            screen.add(bar.clone());
            bar.set_length(1);
            bar.set_message("listing");
            bar.enable_steady_tick(Duration::from_millis(100));
            tokio::spawn(lend(screen, loans));
        }
        Self {
            plan,
            bar,
            logged_at: (!has_bar).then(Instant::now),
            echoes_errors: !context.is_report_on_screen(),
            allows_missing: context.flags.allow_missing,
            begun: HashSet::new(),
            ended: HashSet::new(),
            failed: HashSet::new(),
            runs: HashMap::new(),
            said: HashSet::new(),
        }
    }

    pub fn show(&mut self, event: &Event) {
        match (event, self.plan) {
            (Event::Step(source, ScanStepState::Failed(failure)), _) if self.echoes_errors => {
                let is_allowed = self.allows_missing && assess::is_missing_name(source, failure);
                let level = if is_allowed { "note" } else { "error" };
                self.say(format!("{level}: {}: {failure}", source.about));
            }
            (Event::Step(source, ScanStepState::Noted(note)), _) if self.echoes_errors => {
                self.say(format!("note: {}: {note}", source.about));
            }
            (Event::Detecting(id, Activity::Waiting { .. }), _) => {
                let name = id.name();
                self.say(format!("{name}: waiting for someone else's detection to end."));
            }
            (Event::Detecting(id, _), _) | (Event::Loading(id), SweepMode::Cached) => {
                self.begun.insert(id.clone());
            }
            (Event::Detected(id, detection), _) => self.end(id, detection.failure.is_none()),
            (Event::Loaded(id, result), SweepMode::Cached) => self.end(id, result.is_ok()),
            (Event::Loaded(id, Err(_)), _) => {
                self.failed.insert(id.clone());
            }
            (Event::ReadLive(id, read), _) if read.has_failed() => {
                self.failed.insert(id.clone());
            }
            (Event::ReadModels(id, reads), _)
                if reads
                    .iter()
                    .filter_map(|read| read.reply.as_ref().err())
                    .any(|it| !it.cause.is_limit_of_handler()) =>
            {
                self.failed.insert(id.clone());
            }
            (Event::Running(id, run), _) => self.follow(id, run),
            _ => return,
        }
        self.draw();
    }

    fn end(&mut self, id: &StackId, succeeded: bool) {
        self.begun.insert(id.clone());
        self.ended.insert(id.clone());
        if !succeeded {
            self.failed.insert(id.clone());
        }
        tracing::info!(stack = id.as_str(), "finished");
    }

    fn follow(&mut self, id: &StackSetId, run: &Run) {
        self.runs.extend(run.counts.map(|counts| (id.clone(), counts)));
        let news = match run.state {
            RunState::AwaitingDeployment => "waiting for a deployment to end",
            RunState::Queued => "queued behind the set's other operations",
            RunState::Running if run.joined => "following a drift run that had already started",
            _ => return,
        };
        self.say(format!("StackSet {}: {news}.", id.name()));
    }

    fn say(&mut self, message: String) {
        if self.said.insert(message.clone()) && self.said.len() <= MOST_SAID {
            self.bar.suspend(|| console::note(message));
        }
    }

    /// The done and the total of stacks, then of instances.
    fn counts(&self) -> [(usize, usize); 2] {
        let sum =
            |part: fn(RunCounts) -> u32| self.runs.values().map(|&it| part(it) as usize).sum();
        [(self.ended.len(), self.begun.len()), (sum(RunCounts::done), sum(|it| it.total))]
    }

    fn line(&self) -> Option<String> {
        let [(ended, begun), instances] = self.counts();
        let failed = self.failed.intersection(&self.ended).count();
        let parts = [(ended - failed, begun), instances].into_iter().zip(["stack", "instance"]);
        let parts = parts.filter(|((_, total), _)| *total > 0).map(|((done, total), noun)| {
            format!("{} of {}", text::number(done), text::count(total, noun))
        });
        let verb = match self.plan {
            SweepMode::Detect => "checked",
            SweepMode::Cached => "read",
        };
        let parts = parts.reduce(|a, b| format!("{a} and {b}"))?;
        Some(match failed {
            0 => format!("{parts} {verb}"),
            _ => format!("{parts} {verb}, {} failed", text::count(failed, "stack")),
        })
    }

    fn draw(&mut self) {
        match self.logged_at {
            Some(at) if at.elapsed() >= LOG_INTERVAL => self.log(),
            Some(_) => {}
            None => {
                let [stacks, instances] = self.counts();
                self.bar.set_length((stacks.1 + instances.1) as u64);
                self.bar.set_position((stacks.0 + instances.0) as u64);
                self.bar.set_message(self.line().unwrap_or_default());
            }
        }
    }

    fn log(&mut self) {
        self.logged_at = Some(Instant::now());
        self.line().into_iter().for_each(console::note);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.logged_at.is_some() {
            self.log();
        }
        self.bar.finish_and_clear();
        if let unsaid @ 1.. = self.said.len().saturating_sub(MOST_SAID) {
            console::note(format_args!(
                "{} not shown here.",
                text::count(unsaid, "further message")
            ));
        }
    }
}

/// Takes the bar off the screen while a prompt needs it.
pub async fn lend(screen: MultiProgress, mut loans: UnboundedReceiver<TerminalRequest>) {
    while let Some(loan) = loans.recv().await {
        let _ = screen.clear();
        screen.set_draw_target(ProgressDrawTarget::hidden());
        loan.grant().await;
        screen.set_draw_target(ProgressDrawTarget::stderr());
    }
}

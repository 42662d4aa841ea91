//! `cfndrift scan`.

use eyre::Result;
use tokio::time::Instant;

use super::alerts::{AlertArgs, Alerts, ScanConnection};
use super::context::Context;
use super::overwrite;
use super::progress::Progress;
use super::signals::{self, Interrupts};
use super::{Outcome, console, flags, recording, today};
use crate::assess::accept::RuleNotice;
use crate::assess::{self, assess};
use crate::aws::clock;
use crate::engine::{self, Engine, EngineSettings, SweepMode};
use crate::model::{About, Cause, Estate, Event, Failure, ScanStep, ScanStepKind, ScanStepState};
use crate::report::{self, Baseline, Format, Masking, Report};

#[derive(Clone, Debug, clap::Args)]
pub struct ScanArgs {
    #[command(flatten)]
    alerts: AlertArgs,
}

pub async fn run(args: ScanArgs, context: &Context) -> Outcome {
    let rules = context.rules()?;
    let mut baseline = context.baseline()?;
    context.check_fail_on(false)?;
    context.check_output()?;
    let mut alerts = Alerts::new(&args.alerts, context)?;
    let mut notes = Vec::new();
    if context.flags.read_only && !context.flags.cached {
        notes.push("--read-only starts no detection: these are the last results.".to_owned());
    }
    let plan = context.sweep_mode();
    if plan == SweepMode::Cached {
        context.warn_of_idle(&["concurrency", "timeout"], "when no detection is started");
    }
    if plan == SweepMode::Cached || context.flags.stack_sets.is_empty() {
        context.warn_of_idle(&flags::RUN_PREFERENCES, "when no StackSet run is started");
    }

    let mut interrupts = Interrupts::listen()?;
    signals::exit_on_second_interrupt()?;
    let (started, mut estate) = (Instant::now(), Estate::default());
    let mut aws = None;
    let swept = tokio::select! {
        swept = sweep(context, plan, &mut estate, &mut aws) => Some(swept),
        () = interrupts.next() => None,
    };
    match &swept {
        Some(Ok(())) => {}
        // A scheduled job needs a report even if the scan could not start.
        Some(Err(error)) => {
            if !context.is_report_on_screen() {
                console::note(format_args!("error: {error:#}"));
            }
            let source = ScanStep {
                kind: ScanStepKind::Report,
                about: About::Named("configuration".to_owned()),
            };
            let failure = Failure::new(Cause::Other, format!("{error:#}"));
            estate.apply(Event::Step(source, ScanStepState::Failed(failure)));
        }
        None if plan == SweepMode::Detect && aws.is_some() => {
            console::note("Interrupted. Detections that have started will finish in AWS.");
        }
        None => {}
    }

    let started_at = clock::at(started);
    recording::add_known(context, &mut estate, started_at);
    estate.reported_findings = baseline.iter().flat_map(|since| since.findings().open()).collect();
    let mut assessment = assess(&estate, &rules, today());
    let pacing = std::mem::take(&mut estate.pacing);
    drop(estate);
    let listing = assess::full_listing(&assessment.steps, started_at)
        .filter(|_| context.flags.tags.is_empty());
    match context.flags.stacks.clone() {
        names if names.is_empty() => assessment.full_listing = listing,
        names => assessment.named_listing = listing.zip(Some(names)),
    }
    recording::record(context, &mut assessment);
    recording::record_pacing(context, &pacing);
    if context.flags.allow_missing {
        assess::allow_missing(&mut assessment);
    } else if swept.is_some() {
        assess::require_stacks(&mut assessment);
    }
    let (mut context, mut is_narrowed) = (context.clone(), context.is_narrowed());
    let is_mistyped = baseline.is_none()
        && assess::has_unmatched_selection(&assessment)
        && context.format() == Format::Json;
    if (assessment.has_no_result() || is_mistyped)
        && let Some(kept) = overwrite::keep_findings(&mut context, &mut notes)
    {
        (baseline, is_narrowed) = (Some(kept), false);
    }
    let accept_path = context.accept_path();
    let mut notices = rules.notices(&assessment, today());
    notices.retain(|notice| {
        !(context.is_narrowed() && matches!(notice, RuleNotice::OutOfScope { .. }))
    });
    notes.extend(notices.iter().map(|notice| format!("{}: {notice}", accept_path.display())));

    notes.iter().for_each(|note| context.warn(note));
    let mut options = report::Options {
        baseline: baseline.as_ref(),
        interrupted: swept.is_none(),
        notes,
        is_narrowed,
        masking: context.masking(),
        ..context.report_options()
    };
    if alerts.has_routes() && options.masking == Masking::Screen {
        options.masking = Masking::Stored;
    }
    alerts.keep_unmasked(&assessment);
    let mut report = Report::new(assessment, &options);
    if baseline.is_none()
        && !alerts.has_routes()
        && let Some(replaced) =
            overwrite::replaced_report(&context).and_then(|path| Baseline::load_if_alerted(path))
    {
        report.keep_routes_of(&replaced);
    }
    tokio::select! {
        biased;
        () = alerts.send(&mut report, aws.as_mut()) => {}
        () = interrupts.next() => report.interrupt(),
    }
    context.deliver(&report)
}

/// Leaves the engine in `started`, so that it outlives an interruption.
async fn sweep(
    context: &Context,
    plan: SweepMode,
    estate: &mut Estate,
    started: &mut Option<ScanConnection>,
) -> Result<()> {
    let sessions = context.sessions().await?;
    sessions.sign_in().await;
    let mut progress = Progress::start(plan, context, sessions.terminal_requests());
    let remembered = recording::pacing(context).into();
    let settings = EngineSettings { remembered, ..context.settings() };
    let (engine, events) = Engine::start(sessions.clone(), settings);
    let ScanConnection { engine, events, .. } =
        started.insert(ScanConnection { sessions, engine, events });
    engine::sweep(engine, events, estate, plan, |event| progress.show(event)).await;
    Ok(())
}

//! `cfndrift scan`.

use std::collections::BTreeSet;

use color_eyre::eyre::Result;
use jiff::Timestamp;

use super::alerts::{AlertArgs, Alerts, ScanConnection};
use super::context::Context;
use super::progress::Progress;
use super::signals::{self, Interrupts};
use super::{Outcome, console, flags, recording, today};
use crate::assess::{self, assess};
use crate::engine::{self, Engine, EngineSettings, SweepMode};
use crate::model::{
    Assessment, Cause, Estate, Event, Failure, FullListing, ScanStep, ScanStepKind, ScanStepState,
    Scope, Stack, StackDriftStatus,
};
use crate::report::{self, Baseline, Format, Report};

#[derive(Debug, clap::Args)]
pub struct ScanArgs {
    /// Read the results of the last detections and start none
    #[arg(long)]
    cached: bool,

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
    if context.flags.read_only && !args.cached {
        notes.push("--read-only starts no detection: these are the last results.".to_owned());
    }
    let plan =
        if args.cached || context.flags.read_only { SweepMode::Cached } else { SweepMode::Detect };
    if plan == SweepMode::Cached {
        context.warn_of_idle(&["concurrency", "timeout"], "when no detection is started");
    }
    if plan == SweepMode::Cached || context.flags.stack_sets.is_empty() {
        context.warn_of_idle(&flags::RUN_PREFERENCES, "when no StackSet run is started");
    }

    let mut interrupts = Interrupts::listen()?;
    signals::exit_on_second_interrupt()?;
    let (started_at, mut estate) = (Timestamp::now(), Estate::default());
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
            let source = ScanStep { kind: ScanStepKind::Report, label: "configuration".to_owned() };
            let failure = Failure::new(Cause::Other, format!("{error:#}"));
            estate.apply(Event::Step(source, ScanStepState::Failed(failure)));
        }
        None if plan == SweepMode::Detect && aws.is_some() => {
            console::note("Interrupted. Detections that have started will finish in AWS.");
        }
        None => {}
    }

    let mut assessment = assess(&estate, &rules, today());
    recording::record_pacing(context, &estate.pacing);
    drop(estate);
    if context.flags.stacks.is_empty() && context.flags.tags.is_empty() {
        assessment.full_listing = full_listing(&assessment, started_at);
    }
    recording::record(context, &mut assessment);
    if context.flags.allow_missing {
        assess::allow_missing(&mut assessment);
    }
    // The report of a scan that read nothing must not take the place of earlier findings.
    let mut context = context.clone();
    if let Some(path) = context.output().filter(|it| it.is_file() && has_read_nothing(&assessment))
    {
        if context.format() == Format::Json {
            baseline = Baseline::load(path).ok().or(baseline);
        } else {
            notes.push(format!(
                "{} was not replaced, because this scan read nothing.",
                path.display()
            ));
            (context.flags.output, context.flags.format) = (None, None);
        }
    }
    let accept_path = context.accept_path();
    let notices = rules.notices(&assessment, today());
    notes.extend(notices.iter().map(|notice| format!("{}: {notice}", accept_path.display())));
    notes.extend(unread_instances(&assessment));
    notes.iter().for_each(|note| context.warn(note));
    let options = report::Options {
        baseline: baseline.as_ref(),
        interrupted: swept.is_none(),
        notes,
        ..context.report_options()
    };
    alerts.keep_unmasked(&assessment);
    let mut report = Report::new(assessment, &options);
    tokio::select! {
        biased;
        () = alerts.send(&mut report, aws.as_mut()) => {}
        () = interrupts.next() => report.interrupt(),
    }
    context.deliver(&report)
}

/// `None` if no listing of stacks succeeded.
fn full_listing(assessment: &Assessment, started_at: Timestamp) -> Option<FullListing> {
    let listed = assessment.steps.iter().filter(|(step, state)| {
        step.kind == ScanStepKind::Stacks && **state == ScanStepState::Done
    });
    let labels = listed.filter_map(|(step, _)| step.label.split_once('/'));
    let scopes: BTreeSet<_> = labels.map(|(account, region)| Scope::new(account, region)).collect();
    let started_at = Timestamp::from_second(started_at.as_second()).ok()?;
    (!scopes.is_empty()).then_some(FullListing { started_at, scopes })
}

/// Whether no stack has a result. A scan that listed the stacks and found none did read something.
fn has_read_nothing(assessment: &Assessment) -> bool {
    let is_listed = |(step, state): (&ScanStep, &ScanStepState)| {
        matches!(step.kind, ScanStepKind::Stacks | ScanStepKind::StackSets)
            && *state == ScanStepState::Done
    };
    let is_unread = |stack: &Stack| stack.error.is_some() && stack.extent.is_none();
    match assessment.live_stacks().next() {
        Some(_) => assessment.live_stacks().all(is_unread),
        None => !assessment.steps.iter().any(is_listed),
    }
}

/// One note for all the instances whose resources were not read.
fn unread_instances(assessment: &Assessment) -> Option<String> {
    let is_unseen = |stack: &Stack| {
        stack.instance.is_some()
            && stack.drift_status == StackDriftStatus::InSync
            && !stack.has_inventory()
    };
    assessment.stacks().any(is_unseen).then(|| {
        "The resources of instances that AWS calls IN_SYNC were not read. To read them, give \
         access to their accounts with --member-role."
            .to_owned()
    })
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
    engine::sweep(engine, events, estate, plan, |event, _| progress.show(event)).await;
    Ok(())
}

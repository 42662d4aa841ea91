//! `cfndrift check`.

use std::time::Duration;

use eyre::{Result, bail};
use tokio::time::{sleep, timeout};

use super::context::Context;
use super::lookup::{self, LoadedStack};
use super::overwrite;
use super::signals::Interrupts;
use super::{Exit, Outcome, console, recording};
use crate::assess::{self, Watch};
use crate::aws::clock;
use crate::catalog::{live, models};
use crate::model::{About, Assessment, Cause, Failure, ResourceId, ResourceStatus};
use crate::report::{self, Format, Report};
use crate::text;

/// However short `--timeout` is, a call that was sent gets this long to be answered.
const SHORTEST_CALL: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, clap::Args)]
pub struct CheckArgs {
    /// The stack's name or ARN; or a resource's physical id, ARN or console URL
    #[arg(value_name = "STACK_OR_ID")]
    stack: String,
    /// The resource's logical id, after a stack
    logical_id: Option<String>,
    /// Repeat until nothing needs attention or --timeout passes [default timeout: 900]
    #[arg(long)]
    wait: bool,
}

pub async fn run(args: CheckArgs, context: &Context) -> Outcome {
    if context.flags.read_only && context.flags.no_deep {
        return refuse(&args.stack);
    }
    context.check_fail_on(false)?;
    context.check_output()?;
    let mut interrupts = Interrupts::listen()?;
    let found = tokio::select! {
        found = find(&args, context) => found,
        () = interrupts.next() => return report_nothing(context, None),
    };
    let (mut found, logical_id) = match found {
        Ok(found) => found,
        Err(error) => return report_nothing(context, Some((&args.stack, format!("{error:#}")))),
    };
    let id = ResourceId { stack: found.stack.clone(), logical_id };
    recording::add_known(context, &mut found.estate, clock::now());
    let limit = context.settings().timeout;
    let mut watch =
        Watch::new(id.clone(), clock::now(), if args.wait { limit } else { Duration::ZERO });
    let interrupted = tokio::select! {
        _ = timeout(limit.saturating_add(SHORTEST_CALL), follow(&mut watch, &mut found)) => false,
        () = interrupts.next() => true,
    };
    if args.wait && watch.has_timed_out() {
        let waited = text::elapsed(limit.as_secs().try_into().unwrap_or(i64::MAX));
        console::note(format_args!("Gave up after {waited}: {}", obstacle(&watch, &found)));
    }
    found.assess();
    recording::record(context, &mut found.assessment);
    let (mut context, mut notes) = (context.clone(), Vec::new());
    let has_failed = watch.result.is_none() || watch.failure.is_some();
    let baseline = has_failed.then(|| overwrite::keep_findings(&mut context, &mut notes)).flatten();
    notes.iter().for_each(|note| context.warn(note));
    let options = report::Options {
        interrupted,
        baseline: baseline.as_ref(),
        notes,
        masking: context.masking(),
        ..context.report_options()
    };
    let mut report = Report::of_resource(&found.assessment, &id, &options);
    if let Some(failure) = &watch.failure {
        context.warn(&failure.message);
    }
    if watch.result.is_none() || watch.failure.is_some() && report.is_complete() {
        let unanswered = || {
            Failure::new(Cause::Interrupted, "The check ended before AWS answered. Run it again.")
        };
        let about = About::Named(format!("{}/{}", id.stack.name(), id.logical_id));
        report.add_problem(about, watch.failure.unwrap_or_else(unanswered));
    }
    context.deliver(&report)
}

async fn find(args: &CheckArgs, context: &Context) -> Result<(LoadedStack, String)> {
    let (found, logical_id) =
        lookup::resource(context, &args.stack, &args.logical_id, lookup::Inspect::Nothing).await?;
    let resource = found.resource(&logical_id)?;
    let (resource_type, record) =
        (&resource.resource_type, found.estate.record(&found.stack, &logical_id));
    let is_checked_by_aws =
        record.is_some_and(|record| record.status != ResourceStatus::Unsupported);
    let is_read_live = live::checking(resource_type).is_some()
        && live::can_read(resource_type, record)
        || models::can_check(resource_type) && !is_checked_by_aws;
    if context.flags.read_only && !is_read_live {
        return refuse(&found.stack()?.name);
    }
    Ok((found, logical_id))
}

fn refuse<T>(stack: &str) -> Result<T> {
    bail!(
        "A check starts a detection, which --read-only forbids. \
         `cfndrift scan --cached --stack {stack}` shows the last results."
    )
}

/// Ends a check that never reached its resource. A program that asked for a report still gets one.
fn report_nothing(context: &Context, error: Option<(&str, String)>) -> Outcome {
    let (mut context, mut notes) = (context.clone(), Vec::new());
    let baseline = overwrite::keep_findings(&mut context, &mut notes);
    notes.iter().for_each(|note| console::note(format_args!("warning: {note}")));
    let options = report::Options {
        interrupted: error.is_none(),
        baseline: baseline.as_ref(),
        ..context.report_options()
    };
    let mut report = Report::new(Assessment::default(), &options);
    if let Some((scope, message)) = &error {
        console::note(format_args!("error: {message}"));
        report.add_problem(About::Named((*scope).to_owned()), Failure::new(Cause::Other, message));
    }
    match (context.format(), context.output()) {
        (Format::Text, None) => Ok(Exit(report.exit_code())),
        _ => context.deliver(&report),
    }
}

/// Passes the watch's requests to the engine and the engine's events back, until the watch ends.
async fn follow(watch: &mut Watch, found: &mut LoadedStack) {
    let mut said = None;
    loop {
        let now = clock::now();
        watch.advance(&found.assessment, now).into_iter().for_each(|it| found.engine.send(it));
        if watch.has_ended() {
            return;
        } else if let Some(due) = watch.next_check {
            let obstacle = obstacle(watch, found);
            if said.as_ref() != Some(&obstacle) {
                console::note(format_args!("Waiting: {obstacle}"));
                said = Some(obstacle);
            }
            sleep(due.duration_since(now).unsigned_abs()).await;
        } else {
            found.wait_for(|event| watch.observe(event).then_some(())).await;
            found.assess();
        }
    }
}

/// Why the last check was not clean.
fn obstacle(watch: &Watch, found: &LoadedStack) -> String {
    let stacks = assess::narrow(&found.assessment, &watch.resource);
    let mut resources = stacks.iter().flat_map(|stack| &stack.resources);
    let drifted = resources.find(|resource| resource.needs_attention());
    let drifted = drifted.map(|it| format!("{} is {}.", it.logical_id, it.shown_status().as_str()));
    (watch.failure.as_ref().map(ToString::to_string))
        .or_else(|| stacks.iter().find_map(|stack| Some(stack.incomplete.as_ref()?.to_string())))
        .or(drifted)
        .unwrap_or_default()
}

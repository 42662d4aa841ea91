//! `cfndrift check`.

use std::time::Duration;

use color_eyre::eyre::{Result, bail};
use tokio::time::{Instant, sleep_until, timeout};

use super::context::Context;
use super::lookup::{self, Found};
use super::signals::Interrupts;
use super::{Exit, Outcome, console};
use crate::model::{Cause, Estate, Event, Failure, Request, Resource};
use crate::report::{self, Format, Report};
use crate::text;

/// However short the wait, a call that was sent gets this long to be answered.
const SHORTEST_CALL: Duration = Duration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

#[derive(Debug, clap::Args)]
pub struct CheckArgs {
    /// The stack's name or ARN
    stack: String,
    /// The resource's logical id
    logical_id: String,
    /// Repeat until nothing needs attention or --timeout passes [default timeout: 900]
    #[arg(long)]
    wait: bool,
}

pub async fn run(args: CheckArgs, context: &Context) -> Outcome {
    if context.flags.read_only {
        bail!(
            "A check starts a detection, which --read-only forbids. \
             `cfndrift scan --cached --stack {}` shows the last results.",
            args.stack
        );
    }
    context.check_output()?;
    let mut interrupts = Interrupts::listen()?;
    let found = tokio::select! {
        found = find(&args, context) => found,
        () = interrupts.next() => return report_nothing(context, None),
    };
    let mut check = match found {
        Ok(found) => Check { found, logical_id: args.logical_id, failure: Some(unanswered()) },
        Err(error) => return report_nothing(context, Some((&args.stack, format!("{error:#}")))),
    };
    let interrupted = tokio::select! {
        () = check.repeat(args.wait, context.settings().timeout) => false,
        () = interrupts.next() => true,
    };
    let Check { found, logical_id, failure } = check;
    let options = report::Options { interrupted, ..context.report_options() };
    let mut report = Report::of_resource(&found.estate, &found.stack, &logical_id, &options);
    if let Some(failure) = failure {
        context.warn(&failure.message);
        report.add_error(&format!("{}/{logical_id}", found.stack()?.name), &failure.message);
    }
    context.deliver(&report)
}

async fn find(args: &CheckArgs, context: &Context) -> Result<Found> {
    let found = lookup::stack(context, &args.stack).await?;
    found.resource(&args.logical_id)?;
    Ok(found)
}

/// Ends a check that never reached its resource. A program that asked for a report still gets one.
fn report_nothing(context: &Context, error: Option<(&str, String)>) -> Outcome {
    let options = report::Options { interrupted: error.is_none(), ..context.report_options() };
    let mut report = Report::new(&Estate::default(), &options);
    if let Some((scope, message)) = &error {
        console::note(format_args!("error: {message}"));
        report.add_error(scope, message);
    }
    match (context.format(), context.output()) {
        (Format::Text, None) => Ok(Exit(report.exit_code())),
        _ => context.deliver(&report),
    }
}

struct Check {
    found: Found,
    logical_id: String,
    /// Why the last re-check has no answer. Until there is one, what is known is an old result.
    failure: Option<Failure>,
}

impl Check {
    async fn repeat(&mut self, wait: bool, limit: Duration) {
        let deadline = Instant::now() + limit;
        let mut pause = FIRST_PAUSE;
        let mut said = None;
        // The last look is taken at the deadline, so that the answer is not a pause old.
        loop {
            let answer = timeout(limit.max(SHORTEST_CALL), self.once()).await;
            self.failure = answer.unwrap_or_else(|_| Some(unanswered()));
            let Some(obstacle) = self.obstacle().filter(|_| wait) else { return };
            if Instant::now() >= deadline {
                let waited = text::elapsed(limit.as_secs().try_into().unwrap_or(i64::MAX));
                return console::note(format_args!("Gave up after {waited}: {obstacle}"));
            }
            if said.as_ref() != Some(&obstacle) {
                console::note(format_args!("Waiting: {obstacle}"));
                said = Some(obstacle);
            }
            sleep_until(deadline.min(Instant::now() + pause)).await;
            pause = LONGEST_PAUSE.min(pause.mul_f32(1.5));
        }
    }

    async fn once(&mut self) -> Option<Failure> {
        let Found { engine, events, estate, stack } = &mut self.found;
        engine.send(Request::Recheck { stack: stack.clone(), logical_id: self.logical_id.clone() });
        while let Some(event) = events.recv().await {
            let answer = match &event {
                Event::Rechecked { result, .. } => Some(result.as_ref().err().cloned()),
                _ => None,
            };
            estate.apply(event);
            if let Some(failure) = answer {
                return failure;
            }
        }
        Some(unanswered())
    }

    /// What is wrong that waiting may mend.
    fn obstacle(&self) -> Option<String> {
        use Cause::{Busy, Throttled, TimedOut, Transient, WrongState};
        if let Some(failure) = &self.failure {
            let passing =
                matches!(failure.cause, Busy | Throttled | TimedOut | Transient | WrongState);
            return passing.then(|| failure.message.clone());
        }
        let unsettled = |it: &&Resource| {
            it.needs_attention() || (it.is_unreadable() && it.gap_accepted.is_none())
        };
        let resource = self.found.resource(&self.logical_id).ok().filter(unsettled)?;
        Some(format!("{} is {}.", self.logical_id, resource.shown_status().as_str()))
    }
}

fn unanswered() -> Failure {
    Failure::new(Cause::TimedOut, "The check ended before AWS answered. Run it again.")
}

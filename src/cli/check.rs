//! `cfndrift check`.

use std::time::Duration;

use color_eyre::eyre::{Result, bail};
use tokio::time::{Instant, sleep_until, timeout};

use super::context::Context;
use super::lookup::{self, Found};
use super::signals::Interrupts;
use super::{Exit, Outcome, console};
use crate::model::{Cause, Estate, Event, Failure, Request, Resource, ResourceStatus, Stack};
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
                Event::Rechecked { result, .. } => {
                    Some(result.as_ref().map(|it| it.status()).map_err(Failure::clone))
                }
                _ => None,
            };
            estate.apply(event);
            if let Some((answer, stack)) = answer.zip(estate.stack(stack)) {
                return shortfall(answer, stack, &self.logical_id);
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

/// Why the reply to a re-check is no answer. That AWS never checks the type is one, as in a scan.
fn shortfall(
    reply: Result<ResourceStatus, Failure>,
    stack: &Stack,
    logical_id: &str,
) -> Option<Failure> {
    let gap = stack.resource(logical_id).and_then(|resource| resource.gap.as_ref());
    let is_uncheckable = gap.is_some_and(|gap| !gap.kind.can_retry());
    match reply {
        Err(failure) if !(failure.cause == Cause::Unsupported && is_uncheckable) => Some(failure),
        _ if stack.state().is_some_and(|state| state.is_deploying()) => {
            let message = "A deployment is under way. Check again when it ends.";
            Some(Failure::new(Cause::WrongState, message))
        }
        Ok(ResourceStatus::NotChecked) => {
            let message = "AWS answered NOT_CHECKED and gave no reason. Try a scan of the stack.";
            Some(Failure::new(Cause::Other, message))
        }
        _ => None,
    }
}

fn unanswered() -> Failure {
    Failure::new(Cause::TimedOut, "The check ended before AWS answered. Run it again.")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{StackId, StackState, StackSummary};

    fn cause(reply: Result<ResourceStatus, Failure>, state: &str) -> Option<Cause> {
        let listing =
            StackSummary { state: StackState(state.to_owned()), ..StackSummary::default() };
        let stack = Stack { summary: Some(Box::new(listing)), ..Stack::new(StackId::new("app")) };
        shortfall(reply, &stack, "Queue").map(|failure| failure.cause)
    }

    #[test]
    fn only_a_result_from_a_stack_at_rest_is_an_answer() {
        use ResourceStatus::{InSync, NotChecked};
        assert_eq!(cause(Ok(InSync), "UPDATE_COMPLETE"), None);
        assert_eq!(cause(Ok(InSync), "UPDATE_IN_PROGRESS"), Some(Cause::WrongState));
        assert_eq!(cause(Ok(NotChecked), "UPDATE_COMPLETE"), Some(Cause::Other));
        let refusal = Failure::new(Cause::Unsupported, "A refusal that left no gap.");
        assert_eq!(cause(Err(refusal), "UPDATE_COMPLETE"), Some(Cause::Unsupported));
    }
}

//! Starts or joins a StackSet's drift run and follows it. It waits for a deployment and never stops
//! one.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep};

use super::{load, verify};
use crate::aws::{AwsClient, OperationStatus, PriorityLevel, WorkPriority};
use crate::engine::context::EngineContext;
use crate::engine::stack_set_registry::KnownStackSet;
use crate::model::{
    About, Cause, DriftStatus, Event, Failure, Operation, Run, RunCounts, RunState, ScanStep,
    ScanStepKind, ScanStepState, StackSetId,
};

const SHORTEST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// While a run goes on, a set larger than this lists only its drifted instances.
const LARGE_SET: u32 = 2_000;
/// The pause after listing the instances, as a multiple of the time that the listing took.
const REST: u32 = 4;
const SHORTEST_REST: Duration = Duration::from_secs(1);

/// Emits `Starting` at once. The future returns the final `Running` event.
pub(in crate::engine) fn run(
    context: Arc<EngineContext>,
    id: StackSetId,
    join: Option<String>,
) -> impl Future<Output = Event> {
    let (joined, since) = (join.is_some(), context.now());
    let mut run = Run { state: RunState::Starting, joined, since, counts: None };
    context.emit(Event::Running(id.clone(), run.clone()));
    // Discard a stop that was requested while nothing was running.
    context.stack_sets.update(&id, |set| set.stop = Arc::new(Notify::new()));
    async move {
        let priority = WorkPriority::new(PriorityLevel::Normal);
        let mut followed = None;
        let outcome = async {
            let set = context.stack_sets.get(&id)?;
            let client = set.client.with(&priority);
            let mut monitor = RunMonitor { context: &context, set, client, run: &mut run };
            let operation = match join {
                Some(operation) => operation,
                None => monitor.begin().await?,
            };
            monitor.follow(&operation, &mut followed).await
        };
        let outcome = Box::pin(outcome).await;
        let read = load::read(&context, &id, followed.as_ref(), &priority).await;
        let outcome = match read {
            Ok(()) => outcome.and_then(|()| verify::verify_run(&context, &id, run.counts)),
            Err(_) => outcome,
        };
        context.emit(Event::StackSetLoaded(id.clone(), read));

        run.state = outcome.map_or_else(RunState::Failed, |()| RunState::Succeeded);
        Event::Running(id, run)
    }
}

struct RunMonitor<'a> {
    context: &'a EngineContext,
    set: KnownStackSet,
    client: AwsClient,
    run: &'a mut Run,
}

impl RunMonitor<'_> {
    /// Returns the id of a drift run: its own, or one that it found under way.
    async fn begin(&mut self) -> Result<String, Failure> {
        let settings = &self.context.settings;
        let own = format!("cfndrift-{:032x}", fastrand::u128(..));
        let (began, mut refused) = (Instant::now(), false);
        loop {
            let operations = self.client.operations(&self.set.summary).await?;
            let joinable = |it: &&Operation| it.id == own || it.is_drift_run() && it.is_under_way();
            if let Some(operation) = operations.iter().find(joinable) {
                self.run.joined = operation.id != own;
                return Ok(operation.id.clone());
            }
            let holder = operations.iter().find(|operation| !operation.has_ended());
            // With managed execution AWS queues the run, so try once even if another operation is
            // running.
            if holder.is_none() || !refused {
                match self.client.start_run(&self.set.summary, &own, settings.preferences).await {
                    Err(failure) if failure.cause == Cause::Busy => refused = true,
                    started => return started,
                }
            }
            if holder.is_some_and(|operation| !operation.is_drift_run()) {
                self.announce(RunState::AwaitingDeployment, None);
            }
            if began.elapsed() >= settings.timeout {
                let reason = "Another operation was still running on the StackSet";
                return Err(settings.timed_out(reason));
            }
            if self.is_stopped_while_waiting(began).await {
                let message = "Stopped waiting. The deployment goes on, and nothing was checked.";
                return Err(Failure::new(Cause::Interrupted, message));
            }
        }
    }

    /// Polls the operation until it ends, and stores its last description in `seen`.
    async fn follow(&mut self, id: &str, seen: &mut Option<Operation>) -> Result<(), Failure> {
        let began = Instant::now();
        let (mut moved_at, mut listing_due, mut listed) = (began, began, 0);
        loop {
            let status = self.client.operation_status(&self.set.summary, id).await?;
            let OperationStatus { operation, reason, counts } = status;
            self.context.stack_sets.note_run(&self.set.summary.id, &operation);
            *seen = Some(operation.clone());
            // The instances' times are compared with it, so it must come from the same clock.
            self.run.since = operation.created_at.unwrap_or(self.run.since);
            let state = match &*operation.status {
                _ if operation.has_ended() => {
                    self.run.counts = counts.or(self.run.counts);
                    return ending(&operation.status, reason);
                }
                "QUEUED" => RunState::Queued,
                "RUNNING" => RunState::Running,
                "STOPPING" => RunState::Stopping,
                _ => self.run.state.clone(),
            };
            if self.announce(state, counts) {
                moved_at = Instant::now();
            } else if moved_at.elapsed() >= self.context.settings.timeout {
                return Err(self.context.settings.timed_out("The drift run had made no progress"));
            }

            if let Some(counts) = counts.filter(|counts| counts.done() != listed)
                && listing_due <= Instant::now()
            {
                let asked = Instant::now();
                // A failure only delays some rows: all are read again when the run ends.
                let _ = self.refresh(&operation, counts).await;
                listing_due = Instant::now() + (asked.elapsed() * REST).max(SHORTEST_REST);
                listed = counts.done();
            }
            if self.is_stopped_while_waiting(began).await && operation.is_drift_run() {
                self.stop(id).await;
            }
        }
    }

    async fn refresh(&self, run: &Operation, counts: RunCounts) -> Result<(), Failure> {
        let (context, summary) = (self.context, &self.set.summary);
        if counts.failed > 0 {
            let failed = self.client.unchecked_instances(summary, &run.id).await?;
            let note = |set: &mut KnownStackSet| Arc::make_mut(&mut set.unchecked).extend(failed);
            context.stack_sets.update(&summary.id, note);
        }
        let only = (counts.total > LARGE_SET).then_some(DriftStatus::Drifted);
        load::list_instances(context, &summary.id, &self.client, only).await
    }

    /// Whether or not the stop succeeds, the run is followed to its end.
    async fn stop(&mut self, operation: &str) {
        let summary = &self.set.summary;
        let about = About::StackSet(summary.id.name().into());
        let stopped = self
            .client
            .with(&WorkPriority::new(PriorityLevel::Interactive))
            .stop_run(summary, operation)
            .await;
        let state = match stopped {
            Ok(()) => {
                self.announce(RunState::Stopping, None);
                ScanStepState::Done
            }
            Err(failure) => ScanStepState::Noted(format!("The drift run goes on. {failure}")),
        };
        self.context.report(ScanStep { kind: ScanStepKind::Stop, about }, state);
    }

    /// Emits the run's state if it has changed, and returns whether it has.
    fn announce(&mut self, state: RunState, counts: Option<RunCounts>) -> bool {
        let next = Run { state, counts: counts.or(self.run.counts), ..self.run.clone() };
        let news = next != *self.run;
        if news {
            self.context.emit(Event::Running(self.set.summary.id.clone(), next.clone()));
            *self.run = next;
        }
        news
    }

    /// Waits until the next poll, for a tenth of the time so far. True if a stop was requested.
    async fn is_stopped_while_waiting(&self, began: Instant) -> bool {
        tokio::select! {
            () = self.set.stop.notified() => true,
            () = sleep((began.elapsed() / 10).clamp(SHORTEST_WAIT, LONGEST_WAIT)) => false,
        }
    }
}

fn ending(status: &str, reason: Option<String>) -> Result<(), Failure> {
    let (cause, message) = match (status, reason) {
        ("SUCCEEDED", _) => return Ok(()),
        ("STOPPED", _) => (Cause::Interrupted, "The drift run was stopped before its end.".into()),
        (_, Some(reason)) => (Cause::Other, format!("The drift run failed: {reason}")),
        (_, None) => (Cause::Other, "The drift run failed. Its instances say why.".into()),
    };
    Err(Failure::new(cause, message))
}

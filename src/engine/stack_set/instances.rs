//! Reads the instances of a StackSet after its drift run, which makes no live read.

use std::sync::Arc;

use futures_util::{StreamExt, stream};

use crate::engine::context::EngineContext;
use crate::engine::load;
use crate::model::{
    About, Cause, DriftStatus, Event, Failure, RunState, ScanStep, ScanStepKind, ScanStepState,
    StackId, StackSetId,
};
use crate::text;

/// A set may have 100,000 instances, each in a scope with a pace of its own.
const INSTANCES_AT_ONCE: usize = 48;

pub(in crate::engine) async fn read_instances<F: Future<Output = ()>>(
    context: &EngineContext,
    set: &StackSetId,
    load: impl FnMut(StackId) -> F,
) {
    let sets = &context.stack_sets;
    let has_news = |drift| matches!(drift, DriftStatus::Drifted | DriftStatus::Unknown);
    let mut wanted = sets.instances(set, |instance| has_news(instance.drift));
    // The others have more to say only in their own accounts.
    for id in sets.instances(set, |instance| !has_news(instance.drift)) {
        match context.scheduler(&id).await {
            Ok(_) => wanted.push(id),
            Err(failure) => sets.note_access(&id, Some(failure)),
        }
    }
    stream::iter(wanted).for_each_concurrent(INSTANCES_AT_ONCE, load).await;
    if context.settings.live_reads {
        report_unreachable(context, set);
    }
}

/// Returns `ended`, the last event of the set's run, as a failure if the user stops the reads.
pub(super) async fn read_until_stopped(
    context: &Arc<EngineContext>,
    set: StackSetId,
    mut ended: Event,
) -> Event {
    let Ok(known) = context.stack_sets.get(&set) else { return ended };
    let is_stopped = tokio::select! {
        () = known.stop.notified() => true,
        () = read_instances(context, &set, |id| load_to_its_end(context, id)) => false,
    };
    if is_stopped && let Event::Running(_, run) = &mut ended {
        let message = "The check was stopped before every instance had its live reads.";
        run.state = RunState::Failed(Failure::new(Cause::Interrupted, message));
    }
    ended
}

/// The load goes on if this is dropped, so that no instance stays loading.
fn load_to_its_end(context: &Arc<EngineContext>, id: StackId) -> impl Future<Output = ()> + use<> {
    let (done, ended) = tokio::sync::oneshot::channel::<()>();
    let loaded = load::and_inspect(context.clone(), id);
    context.spawn(async move {
        loaded.await;
        drop(done);
    });
    async { _ = ended.await }
}

/// A StackSet's own results need no access to its accounts, but live reads do.
fn report_unreachable(context: &EngineContext, set: &StackSetId) {
    let failures = context.stack_sets.access_failures(set);
    let state = failures.first().map_or(ScanStepState::Done, |failure| {
        let remedy = "To check without live reads, pass --no-deep.";
        let instances = text::count(failures.len(), "instance");
        let message = format!("No live read was made of {instances}. {failure} {remedy}");
        ScanStepState::Failed(Failure::new(failure.cause, message))
    });
    context.report(
        ScanStep { kind: ScanStepKind::Report, about: About::StackSet(set.name().into()) },
        state,
    );
}

//! Checks everything that is selected and ends: the engine as a command uses it.

use std::pin::pin;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::context::EngineContext;
use super::inspect::{self, Moment};
use super::{Engine, Events, Selection, detection, list_stacks, load, stack_set};
use crate::aws::{PriorityLevel, WorkPriority};
use crate::model::{
    Cause, Detection, DriftStatus, Estate, Event, Failure, Load, ObservedStack, Run, RunState,
    ScanStep, ScanStepKind, ScanStepState, StackId, StackSetId,
};

/// A set may have 100,000 instances, each in a scope with a pace of its own.
const INSTANCES_AT_ONCE: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SweepMode {
    Detect,
    /// Read the last results and start nothing.
    Cached,
}

/// Folds all that is learnt into `estate`; `on_event` sees each event just before. If this is
/// dropped half-way, the estate shows whatever was unfinished as interrupted.
pub async fn sweep(
    engine: &Engine,
    events: &mut Events,
    estate: &mut Estate,
    plan: SweepMode,
    on_event: impl FnMut(&Event, &Estate),
) {
    let context = engine.context.clone();
    let mut guard =
        UnfinishedWorkGuard { context: context.clone(), events, estate, plan, finished: false };
    let (tasks, dropped) = (TaskTracker::new(), CancellationToken::new());
    let _stop_tasks = dropped.clone().drop_guard();
    let work = Box::pin(SweepRun { context, plan, tasks, dropped }.run());
    fold(work, guard.events, guard.estate, on_event).await;
    guard.finished = true;
}

/// Runs `work`, and applies the events that it causes as they come.
pub(super) async fn fold<T>(
    work: impl Future<Output = T>,
    events: &mut Events,
    estate: &mut Estate,
    mut on_event: impl FnMut(&Event, &Estate),
) -> T {
    let mut apply = |event| {
        on_event(&event, estate);
        estate.apply(event);
    };
    let mut work = pin!(work);
    let output = loop {
        tokio::select! {
            output = &mut work => break output,
            Some(event) = events.recv() => apply(event),
        }
    };
    std::iter::from_fn(|| events.try_recv().ok()).for_each(apply);
    output
}

#[derive(Clone)]
struct SweepRun {
    context: Arc<EngineContext>,
    plan: SweepMode,
    tasks: TaskTracker,
    dropped: CancellationToken,
}

impl SweepRun {
    async fn run(self) {
        let Selection { stacks, tags, stack_sets } = &self.context.settings.selection;
        if stack_sets.is_empty() || !stacks.is_empty() || !tags.is_empty() {
            let sweep = self.clone();
            self.spawn(async move {
                list_stacks::selected(&sweep.context, &|id| sweep.stack(id)).await
            });
        }
        if !stack_sets.is_empty() {
            for id in stack_set::list(&self.context).await {
                self.spawn(self.clone().stack_set(id));
            }
        }
        self.tasks.close();
        self.tasks.wait().await;
    }

    fn stack(&self, id: StackId) {
        match self.plan {
            SweepMode::Detect => self.spawn(self.detect(id)),
            SweepMode::Cached => self.spawn(self.load(id)),
        }
    }

    async fn stack_set(self, id: StackSetId) {
        let context = &self.context;
        context.emit(match self.plan {
            SweepMode::Detect => stack_set::run(context.clone(), id.clone(), None).await,
            SweepMode::Cached => {
                let read =
                    stack_set::read(context, &id, None, &WorkPriority::new(PriorityLevel::Normal))
                        .await;
                Event::StackSetLoaded(id.clone(), read)
            }
        });
        let sets = &context.stack_sets;
        let has_news = |drift| matches!(drift, DriftStatus::Drifted | DriftStatus::Unknown);
        let mut wanted = sets.instances(&id, |it| has_news(it.drift));
        // Other instances are read only with member access, for their coverage and template.
        for id in sets.instances(&id, |it| !has_news(it.drift)) {
            if context.scheduler(&id).await.is_ok() {
                wanted.push(id);
            }
        }
        stream::iter(wanted).for_each_concurrent(INSTANCES_AT_ONCE, |id| self.load(id)).await;
        if context.settings.live.is_deep() {
            inspect::report_unreachable_instances(context, &id).await;
        }
    }

    fn load(&self, id: StackId) -> impl Future<Output = ()> + use<> {
        let (sweep, priority) = (self.clone(), WorkPriority::new(PriorityLevel::Normal));
        let (since, loaded) =
            (Moment::now(), Box::pin(load::run(self.context.clone(), id, priority.clone())));
        async move {
            inspect::emit_and_inspect(&sweep.context, loaded.await, since, &priority).await;
            sweep.add_unlisted_nested();
        }
    }

    fn detect(&self, id: StackId) -> impl Future<Output = ()> + use<> {
        let (sweep, priority) = (self.clone(), WorkPriority::new(PriorityLevel::Normal));
        let detected = Box::pin(detection::queue(self.context.clone(), id, priority));
        async move {
            sweep.context.emit(detected.await);
            sweep.add_unlisted_nested();
        }
    }

    /// Adds to the sweep the nested stacks that were found only through their parent.
    fn add_unlisted_nested(&self) {
        let nested = std::mem::take(&mut *self.context.unlisted_nested.lock());
        nested.into_iter().for_each(|id| self.stack(id));
    }

    fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(self.dropped.clone().run_until_cancelled_owned(Box::pin(work)));
    }
}

/// Marks unfinished work as interrupted, however the sweep ends.
struct UnfinishedWorkGuard<'a> {
    context: Arc<EngineContext>,
    events: &'a mut Events,
    estate: &'a mut Estate,
    plan: SweepMode,
    finished: bool,
}

impl UnfinishedWorkGuard<'_> {
    fn unfinished(&self) -> Vec<Event> {
        let (estate, failure) = (&*self.estate, interrupted());
        let loading = estate.steps.iter().filter(|(_, state)| **state == ScanStepState::Loading);
        let whole = ScanStep { kind: ScanStepKind::Report, label: "scan".to_owned() };
        let sources = loading.map(|(source, _)| source.clone());
        let mut events: Vec<_> = (sources.chain((!self.finished).then_some(whole)))
            .map(|source| Event::Step(source, ScanStepState::Failed(failure.clone())))
            .collect();
        for (id, set) in &estate.stack_sets {
            if let Some(run) = set.run.clone().filter(|run| !run.is_over()) {
                let run = Run { state: RunState::Failed(failure.clone()), ..run };
                events.push(Event::Running(id.clone(), run));
            } else if set.load == Load::Loading || (set.load == Load::Idle && !set.listed) {
                events.push(Event::StackSetLoaded(id.clone(), Err(failure.clone())));
            }
        }
        events.extend(estate.stacks.iter().filter_map(|(id, stack)| self.cut_short(id, stack)));
        events
    }

    fn cut_short(&self, id: &StackId, stack: &ObservedStack) -> Option<Event> {
        let is_selected = stack.summary.is_some() && stack.instance.is_none();
        let never_started =
            is_selected && self.plan == SweepMode::Detect && stack.detection.is_none();
        if stack.activity.is_some() || never_started && !stack.has_nothing_live() {
            let (ended_at, failure) = (self.context.now(), Some(interrupted()));
            return Some(Event::Detected(
                id.clone(),
                Detection { ended_at, failure, ..<_>::default() },
            ));
        }
        let is_unread = is_selected && stack.reading.is_none() && stack.load == Load::Idle;
        (stack.load == Load::Loading || is_unread && self.plan == SweepMode::Cached)
            .then(|| Event::Loaded(id.clone(), Err(interrupted())))
    }
}

impl Drop for UnfinishedWorkGuard<'_> {
    fn drop(&mut self) {
        while let Ok(event) = self.events.try_recv() {
            self.estate.apply(event);
        }
        self.unfinished().into_iter().for_each(|event| self.estate.apply(event));
    }
}

fn interrupted() -> Failure {
    Failure::new(Cause::Interrupted, "The scan was interrupted before this was done. Run it again.")
}

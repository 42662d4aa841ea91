//! Checks everything that is selected and ends: the engine as a command uses it.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::context::EngineContext;
use super::{Engine, Events, Selection, detection, list_stacks, load, run_until, stack_set};
use crate::aws::{PriorityLevel, WorkPriority};
use crate::model::{
    About, Cause, Detection, Estate, Event, Failure, Load, ObservedStack, Run, RunState, ScanStep,
    ScanStepKind, ScanStepState, StackId, StackSetId,
};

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
    mut on_event: impl FnMut(&Event),
) {
    let context = engine.context.clone();
    let mut guard =
        UnfinishedWorkGuard { context: context.clone(), events, estate, plan, finished: false };
    let (tasks, dropped) = (TaskTracker::new(), CancellationToken::new());
    let _stop_tasks = dropped.clone().drop_guard();
    let work = Box::pin(SweepRun { context, plan, tasks, dropped }.run());
    let show = |event: &Event| {
        on_event(event);
        None
    };
    run_until(work, guard.events, guard.estate, show).await;
    guard.finished = true;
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
                list_stacks::selected(&sweep.context, &|id| sweep.stack(id)).await;
                if sweep.context.settings.selection == Selection::default() {
                    stack_set::count_left_out(&sweep.context).await;
                }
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
        stack_set::read_instances(context, &id, |id| self.load(id)).await;
    }

    fn load(&self, id: StackId) -> impl Future<Output = ()> + use<> {
        let (sweep, loaded) = (self.clone(), load::and_inspect(self.context.clone(), id));
        async move {
            loaded.await;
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
        let whole = ScanStep { kind: ScanStepKind::Report, about: About::Scan };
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
        if stack.activity.is_some() || never_started && !stack.has_no_resources() {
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

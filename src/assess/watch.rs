//! Checks one resource, once or until it is clean: `check`, `check --wait` and the dashboard's
//! watch.

use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};

use super::conclude;

use crate::model::{
    Assessment, Event, Extent, Failure, Flag, Gap, Note, Priority, Reason, Request, ResourceId,
    Stack, StackDriftStatus, StackId,
};

const FIRST_PAUSE: SignedDuration = SignedDuration::from_secs(1);
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_secs(10);

/// How a check ended. Ordered worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CheckResult {
    Drifted,
    Unknown,
    Clean,
}

impl CheckResult {
    /// The worst result of these stacks. It is unknown if there is none, or if the check failed.
    pub fn of<'a>(stacks: impl IntoIterator<Item = &'a Stack>, failure: Option<&Failure>) -> Self {
        let result = |stack: &Stack| match stack.drift_status {
            StackDriftStatus::Drifted => Self::Drifted,
            StackDriftStatus::Unknown | StackDriftStatus::NotChecked => Self::Unknown,
            _ if stack.incomplete.is_some() => Self::Unknown,
            _ => Self::Clean,
        };
        stacks.into_iter().map(result).min().filter(|_| failure.is_none()).unwrap_or(Self::Unknown)
    }
}

/// The stacks that answer for one resource: its own stack without the other resources, or for a
/// nested stack, that stack and all that is nested in it. Empty if the resource is not known.
pub fn narrow(assessment: &Assessment, id: &ResourceId) -> Vec<Stack> {
    let Some((stack, resource)) = assessment.resource(id) else { return Vec::new() };
    if let Some(nested) = assessment.nested_stack(resource).filter(|nested| nested.exists()) {
        return assessment.family(&nested.id).cloned().collect();
    }
    let is_deploying = stack.state().is_some_and(|state| state.is_deploying());
    let unchecked = resource.blocking_gap().filter(|gap| !gap.kind.is_failure());
    let error = match unchecked {
        _ if is_deploying => Some(Reason::Deploying),
        gap => gap
            .map(|gap| Reason::NotChecked { logical_id: id.logical_id.clone(), gap: gap.clone() }),
    };
    let mut narrowed = Stack {
        name: stack.name.clone(),
        scope: stack.scope.clone(),
        units: stack.units.clone(),
        summary: stack.summary.clone(),
        instance: stack.instance.clone(),
        resources: vec![resource.clone()],
        extent: Some(Extent::OneResource),
        aws_status: stack.aws_status,
        checked_at: assessment
            .transitions
            .get(id)
            .map(|recheck| recheck.at)
            .max(resource.last_checked_at()),
        flags: is_deploying.then_some(Flag::Deploying).into_iter().collect(),
        error: error.map(Into::into),
        ..Stack::new(stack.id.clone())
    };
    let names_it = |note: &&Note| note.resources.contains(&id.logical_id);
    narrowed.notes = stack.notes.iter().filter(names_it).cloned().collect();
    conclude(&mut narrowed);
    vec![narrowed]
}

/// Repeats a check until the resource is clean, waiting cannot help, or the time is up.
///
/// It sends nothing itself. The caller passes it every event, calls [`Watch::advance`] after each
/// batch of events and at [`Watch::next_check`], and sends the requests that this returns.
#[derive(Clone, Debug)]
pub struct Watch {
    pub resource: ResourceId,
    pub since: Timestamp,
    /// `None` while a check is under way, and once the watch has ended.
    pub next_check: Option<Timestamp>,
    /// The result of the last check that ended.
    pub result: Option<CheckResult>,
    /// Why a request of the last check failed.
    pub failure: Option<Failure>,
    deadline: Timestamp,
    pause: SignedDuration,
    state: WatchState,
    /// The stacks that the present check has sent a request for, and those yet to answer.
    asked: HashSet<StackId>,
    unanswered: HashSet<StackId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum WatchState {
    Running,
    Ended,
    TimedOut,
}

impl Watch {
    /// With a `limit` of zero it checks once.
    pub fn new(resource: ResourceId, now: Timestamp, limit: std::time::Duration) -> Self {
        Self {
            resource,
            since: now,
            next_check: Some(now),
            result: None,
            failure: None,
            deadline: now.checked_add(limit).unwrap_or(Timestamp::MAX),
            pause: FIRST_PAUSE,
            state: WatchState::Running,
            asked: HashSet::new(),
            unanswered: HashSet::new(),
        }
    }

    pub fn has_ended(&self) -> bool {
        self.state != WatchState::Running
    }

    pub fn has_timed_out(&self) -> bool {
        self.state == WatchState::TimedOut
    }

    /// Returns whether the event answers one of its requests.
    pub fn observe(&mut self, event: &Event) -> bool {
        let is_own_stack = |id: &StackId| *id == self.resource.stack;
        let (id, failure) = match event {
            Event::Rechecked { stack, logical_id, result, .. }
                if is_own_stack(stack) && *logical_id == self.resource.logical_id =>
            {
                (stack, result.as_ref().err())
            }
            Event::Detected(id, detection) if !is_own_stack(id) => (id, detection.failure.as_ref()),
            Event::Dequeued(id) if !is_own_stack(id) => (id, None),
            _ => return false,
        };
        let is_answer = self.unanswered.remove(id);
        if is_answer && failure.is_some() {
            self.failure = failure.cloned();
        }
        is_answer
    }

    /// Starts a check that is due, or ends one that has all its answers.
    pub fn advance(&mut self, assessment: &Assessment, now: Timestamp) -> Vec<Request> {
        if self.next_check.take_if(|due| *due <= now).is_some() {
            self.asked.clear();
            self.failure = None;
        }
        if self.has_ended() || self.next_check.is_some() || !self.unanswered.is_empty() {
            return Vec::new();
        }
        let requests = self.requests(assessment);
        if requests.is_empty() {
            self.end_check(assessment, now);
        }
        requests
    }

    /// What the present check has not asked yet. A detection can reveal further nested stacks.
    fn requests(&mut self, assessment: &Assessment) -> Vec<Request> {
        let ResourceId { stack, logical_id } = self.resource.clone();
        let nested = assessment.resource(&self.resource).and_then(|(_, it)| it.nested_stack_id());
        let ids = match &nested {
            None => vec![stack.clone()],
            Some(head) => (assessment.family(head).flat_map(|stack| &stack.resources))
                .filter_map(|resource| resource.nested_stack_id())
                .chain([head.clone()])
                .collect(),
        };
        self.unanswered = ids.into_iter().filter(|id| self.asked.insert(id.clone())).collect();
        let request = |id: &StackId| match nested {
            None => Request::Recheck { stack: stack.clone(), logical_id: logical_id.clone() },
            Some(_) => Request::Detect(id.clone(), Priority::Key),
        };
        self.unanswered.iter().map(request).collect()
    }

    fn end_check(&mut self, assessment: &Assessment, now: Timestamp) {
        let stacks = narrow(assessment, &self.resource);
        let result = CheckResult::of(&stacks, self.failure.as_ref());
        let resources = stacks.iter().flat_map(|stack| &stack.resources);
        let can_improve = match &self.failure {
            Some(failure) => failure.cause.is_temporary(),
            None => {
                result == CheckResult::Drifted
                    || stacks.iter().any(|stack| stack.flags.contains(&Flag::Deploying))
                    || resources.filter_map(|it| it.gap.as_ref()).any(Gap::may_pass)
            }
        };
        self.result = Some(result);
        if result == CheckResult::Clean || !can_improve {
            self.state = WatchState::Ended;
        } else if now >= self.deadline {
            self.state = WatchState::TimedOut;
        } else {
            // The last check is made at the deadline, so that the final answer is fresh.
            self.next_check = now.checked_add(self.pause).ok().map(|at| at.min(self.deadline));
            self.pause = LONGEST_PAUSE.min(self.pause * 3 / 2);
        }
    }
}

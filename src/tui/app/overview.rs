//! Totals over all stacks, computed once for each batch of events.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;

use crate::assess;
use crate::assess::changes::{ChangeRow, Changes};
use crate::assess::inbox::{self, Inbox};
use crate::model::{
    Activity, Assessment, Coverage, DriftStatus, Load, ScanStepKind, ScanStepState, Stack,
    StackDriftStatus, StackSet, StackSetId,
};
use crate::tui::screen::changes::ChangeKey;

pub const STACK_STATUSES: [StackDriftStatus; 7] = [
    StackDriftStatus::Drifted,
    StackDriftStatus::Unknown,
    StackDriftStatus::NotChecked,
    StackDriftStatus::Outdated,
    StackDriftStatus::NoAction,
    StackDriftStatus::InSync,
    StackDriftStatus::Skipped,
];

/// How many stacks have each status.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StatusCounts([usize; STACK_STATUSES.len()]);

impl StatusCounts {
    pub fn add(&mut self, drift_status: StackDriftStatus) {
        self.0[drift_status as usize] += 1;
    }

    pub fn of(self, drift_status: StackDriftStatus) -> usize {
        self.0[drift_status as usize]
    }

    pub fn total(self) -> usize {
        self.0.iter().sum()
    }

    /// The statuses that occur, worst first.
    pub fn present(self) -> impl Iterator<Item = (StackDriftStatus, usize)> {
        STACK_STATUSES.into_iter().zip(self.0).filter(|&(_, count)| count > 0)
    }

    /// The status filter after `current`: each status that occurs, then none.
    pub fn after(self, current: Option<StackDriftStatus>) -> Option<StackDriftStatus> {
        self.present()
            .map(|(drift_status, _)| drift_status)
            .find(|&drift_status| Some(drift_status) > current)
    }
}

pub struct Overview {
    pub inbox: Inbox,
    inbox_rows: HashMap<inbox::InboxKey, usize>,
    pub changes: Changes,
    change_rows: HashMap<ChangeKey, usize>,
    /// Of the stacks whose inventory has been read.
    pub coverage: Coverage,
    /// Every stack and instance.
    pub status_counts: StatusCounts,
    /// Stacks whose resources matter to the totals.
    pub readable: usize,
    /// Those of them that have not been read.
    pub unread: usize,
    /// Those of them whose read has not failed.
    pub pending: usize,
    pub loading: usize,
    /// Stacks that are shown from the history.
    pub remembered: usize,
    /// Live stacks and instances that `coverage` leaves out.
    pub uncovered: usize,
    pub running_sets: usize,
    /// Rows of the inbox that are not folded.
    pub findings: usize,
    /// The latest check of all.
    pub newest: Option<Timestamp>,
    pub detecting: usize,
    pub queued: usize,
    /// The first listing has not ended.
    pub listing: bool,
    is_live: bool,
    /// A scope could not be listed.
    has_failed_step: bool,
    /// StackSets that may hold findings have not been listed, or not all their instances.
    pub sets_unread: bool,
    /// Those in scope; in a snapshot, those that its stacks are in.
    pub accounts: BTreeSet<Arc<str>>,
    pub regions: BTreeSet<Arc<str>>,
    /// The StackSets with an instance whose stack has not been read.
    pub sets_by_record: Vec<StackSetId>,
    /// For each set, its instances by status and the time of their oldest check.
    instances: HashMap<StackSetId, (StatusCounts, Option<Timestamp>)>,
}

impl Overview {
    pub fn new(assessment: &Assessment, live: bool) -> Self {
        let inbox = Inbox::by_change(assessment);
        let inbox_rows = inbox.rows.iter().enumerate().map(|(at, row)| (row.key.clone(), at));
        let sets = assessment.stack_sets.values();
        let changes = Changes::of(assessment);
        let mut overview = Self {
            change_rows: ChangeKey::of_rows(&changes.rows).zip(0..).collect(),
            changes,
            inbox_rows: inbox_rows.collect(),
            findings: inbox.open().len(),
            inbox,
            accounts: assessment.callers.iter().map(|caller| Arc::clone(&caller.account)).collect(),
            regions: assessment.callers.iter().flat_map(|caller| caller.regions.clone()).collect(),
            coverage: assessment.stacks().filter_map(Stack::coverage).sum(),
            status_counts: StatusCounts::default(),
            readable: 0,
            unread: 0,
            pending: 0,
            remembered: 0,
            uncovered: 0,
            loading: sets.clone().filter(|set| set.load == Load::Loading).count(),
            running_sets: sets
                .filter_map(|set| set.run.as_ref())
                .filter(|run| !run.is_over())
                .count(),
            newest: None,
            detecting: 0,
            queued: 0,
            listing: live && is_listing(assessment),
            is_live: live,
            has_failed_step: assessment
                .steps
                .values()
                .any(|state| matches!(state, ScanStepState::Failed(_))),
            sets_unread: live && has_unread_sets(assessment),
            sets_by_record: Vec::new(),
            instances: HashMap::new(),
        };
        assessment.stacks().for_each(|stack| overview.count(stack));
        // Instances come in long runs of one set, so its entry is looked up once for each run.
        for (set, run) in
            &assessment.instance_statuses().chunk_by(|(instance, _)| &instance.stack_set)
        {
            let (status_counts, oldest) = overview.instances.entry(set.clone()).or_default();
            for (instance, drift_status) in run {
                status_counts.add(drift_status);
                *oldest = instance.checked_at.into_iter().chain(*oldest).min();
            }
        }
        overview
    }

    fn count(&mut self, stack: &Stack) {
        self.status_counts.add(stack.drift_status);
        self.remembered += usize::from(stack.remembered.is_some() && stack.exists());
        let unread = is_worth_reading(stack) && stack.extent.is_none();
        self.readable += usize::from(is_worth_reading(stack));
        self.unread += usize::from(unread);
        self.pending += usize::from(unread && !matches!(stack.load, Load::Failed(_)));
        self.uncovered += usize::from(!stack.has_inventory() && stack.exists());
        self.loading += usize::from(stack.load == Load::Loading);
        self.newest = self.newest.max(stack.checked_at);
        match stack.activity {
            Some(Activity::Queued) => self.queued += 1,
            Some(_) => self.detecting += 1,
            None => {}
        }
        if let Some(instance) = stack.instance.as_ref().filter(|_| stack.extent.is_none())
            && !self.sets_by_record.iter().rev().contains(&instance.stack_set)
        {
            self.sets_by_record.push(instance.stack_set.clone());
        }
        if stack.instance.is_none() {
            self.accounts.insert(Arc::clone(&stack.scope.account));
            self.regions.insert(Arc::clone(&stack.scope.region));
        }
    }

    pub fn finding(&self, key: &inbox::InboxKey) -> Option<&inbox::InboxRow> {
        self.inbox.rows.get(*self.inbox_rows.get(key)?)
    }

    pub fn change(&self, key: &ChangeKey) -> Option<&ChangeRow> {
        self.changes.rows.get(*self.change_rows.get(key)?)
    }

    /// Whether the totals leave out stacks that have not been listed or read.
    pub fn is_partial(&self) -> bool {
        self.listing || self.has_failed_step || self.unread > 0
    }

    /// Whether stacks are still to be listed or read. What could not be read does not count.
    pub fn is_reading(&self) -> bool {
        self.is_live && (self.listing || self.pending > 0)
    }

    /// Whether there may be more findings, which also come from StackSet instances.
    pub fn may_find_more(&self) -> bool {
        self.is_partial() || self.sets_unread || self.remembered > 0
    }

    pub fn instances(&self, set: &StackSet) -> StatusCounts {
        self.instances
            .get(&set.summary.id)
            .map(|&(status_counts, _)| status_counts)
            .unwrap_or_default()
    }

    pub fn checked_at(&self, set: &StackSet) -> Option<Timestamp> {
        self.instances
            .get(&set.summary.id)
            .and_then(|&(_, oldest)| oldest)
            .or(set.summary.checked_at)
    }

    pub fn drift_status(&self, set: &StackSet) -> StackDriftStatus {
        assess::stack_set::status(set, self.instances(set).present().next().map(|(it, _)| it))
    }
}

/// Whether reading the stack's resources can add anything to a list or a total. An instance
/// that its StackSet records as in sync has nothing to show until the user opens it.
pub fn is_worth_reading(stack: &Stack) -> bool {
    match stack.drift_status {
        _ if stack.is_unlisted() => false,
        StackDriftStatus::Skipped => false,
        StackDriftStatus::Drifted => true,
        _ => stack.summary.is_some(),
    }
}

fn has_unread_sets(assessment: &Assessment) -> bool {
    let listings =
        assessment.steps.iter().filter(|(source, _)| source.kind == ScanStepKind::StackSets);
    listings.clone().next().is_none()
        || listings.clone().any(|(_, state)| *state == ScanStepState::Loading)
        || assessment.stack_sets.values().any(|set| !set.listed && may_hold_findings(set))
}

pub fn may_hold_findings(set: &StackSet) -> bool {
    set.summary.drift != DriftStatus::InSync
}

fn is_listing(assessment: &Assessment) -> bool {
    let mut sources =
        assessment.steps.iter().filter(|(source, _)| source.kind != ScanStepKind::StackSets);
    let begun = sources.clone().any(|(source, state)| {
        source.kind == ScanStepKind::Stacks || matches!(state, ScanStepState::Failed(_))
    });
    !begun || sources.any(|(_, state)| *state == ScanStepState::Loading)
}

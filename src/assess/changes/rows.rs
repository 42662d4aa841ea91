//! The list of changes: each write and deployment, with what a check of its resource shows.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use crate::assess::problems::of_step;
use crate::catalog::{calls, live};
use crate::model::{
    About, Assessment, ConstructPath, Finding, Folded, LoggedWrite, MOST_WRITES, MatchStrength,
    Problem, Reason, Resource, ResourceId, ScanStepKind, Scope, Stack, StackId, WriteTarget,
};

/// A stack's own time of deployment is this close to that of the call that started it.
const SAME_DEPLOYMENT: SignedDuration = SignedDuration::from_mins(5);

#[derive(Clone, Debug, Default)]
pub struct Changes {
    /// Newest first, and those in no stack last.
    pub rows: Vec<ChangeRow>,
    /// How many writes services made by themselves, or change no setting.
    pub routine: usize,
    pub by_cloudformation: usize,
    /// Why the list or one of its results is incomplete.
    pub problems: Vec<Problem>,
}

#[derive(Clone, Debug)]
pub struct ChangeRow {
    pub at: Timestamp,
    pub kind: ChangeKind,
    /// `None` for a deployment that only the stack's status shows.
    pub write: Option<Arc<LoggedWrite>>,
    /// The stack's, or else where the call was logged.
    pub scope: Scope,
    pub stack: Option<StackId>,
    pub stack_name: Option<String>,
    pub logical_id: Option<String>,
    pub construct_path: Option<Arc<ConstructPath>>,
    pub result: ChangeResult,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Outside,
    Deployment,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ChangeResult {
    /// Its stack is being looked for, or its resource is being checked.
    Pending,
    NeedsAttention,
    /// All that differs is equivalent or accepted.
    NoAction,
    NoDifference,
    NotChecked(Reason),
    NoStack,
    /// It concerns the stack itself, and no check compares that.
    StackSetting,
    /// With the stack's status now, if that is known and this is its last deployment.
    Deployed(Option<String>),
}

impl Changes {
    pub fn of(assessment: &Assessment) -> Self {
        let log = &assessment.changes;
        let Some(query) = &log.query else {
            return Self { problems: search_problems(assessment), ..Self::default() };
        };
        let count = |kind| log.folded.get(&kind).copied().unwrap_or(0);
        let mut changes = Self {
            routine: count(Folded::Routine),
            by_cloudformation: count(Folded::ByCloudFormation),
            problems: search_problems(assessment),
            rows: Vec::new(),
        };
        let deployed = assessment.stacks().filter(|stack| deployed_at(stack) >= Some(query.from));
        let deployed = deployed.collect_vec();
        for write in log.writes.values() {
            changes.add(assessment, write, &deployed);
        }
        // CloudTrail is minutes late, and has no event for a StackSet's own deployments.
        let is_logged = |stack: &Stack| {
            changes
                .rows
                .iter()
                .any(|row| row.kind == ChangeKind::Deployment && row.is_last_of(stack))
        };
        let unlogged = deployed.into_iter().filter(|stack| query.by.is_none() && !is_logged(stack));
        let unlogged = unlogged.filter(|stack| stack.parent().is_none());
        changes.rows.extend(unlogged.filter_map(ChangeRow::of_status).collect_vec());
        changes.rows.sort_by_key(|row| (row.result == ChangeResult::NoStack, Reverse(row.at)));
        changes.problems = changes
            .problems
            .iter()
            .unique_by(|it| (&it.about, it.reason.to_string()))
            .cloned()
            .collect();
        changes
    }

    pub fn is_pending(&self) -> bool {
        self.problems.iter().any(|problem| problem.reason == Reason::WriteNotChecked)
    }

    /// A write that names several resources counts once.
    pub fn count(&self, kind: ChangeKind) -> usize {
        let rows = self.rows.iter().filter(|row| row.kind == kind);
        rows.dedup_by(|a, b| a.write.is_some() && a.write == b.write).count()
    }

    /// The resources that need attention, each once.
    pub fn needing_attention(&self) -> usize {
        let rows = self.rows.iter().filter(|row| row.result == ChangeResult::NeedsAttention);
        rows.unique_by(|row| (&row.stack, &row.logical_id)).count()
    }

    fn add(&mut self, assessment: &Assessment, write: &Arc<LoggedWrite>, deployed: &[&Stack]) {
        let row = |result| ChangeRow::of_write(write, result);
        let about_call = || About::Named(format!("{} in {}", write.event_name, write.scope));
        match &write.target {
            WriteTarget::Searching => {
                self.problems
                    .push(Problem { about: about_call(), reason: Reason::WriteNotChecked });
                self.rows.push(row(ChangeResult::Pending));
            }
            WriteTarget::StackSetting(name) => self.rows.push(ChangeRow {
                stack_name: Some(name.clone()),
                ..row(ChangeResult::StackSetting)
            }),
            WriteTarget::NoStack => self.rows.push(row(ChangeResult::NoStack)),
            WriteTarget::Unknown(failure) => {
                let reason = Reason::from(failure.clone());
                self.problems.push(Problem { about: about_call(), reason: reason.clone() });
                self.rows.push(row(ChangeResult::NotChecked(reason)));
            }
            WriteTarget::Deployment(name) => {
                let mut row = ChangeRow {
                    kind: ChangeKind::Deployment,
                    stack_name: name.clone(),
                    ..row(ChangeResult::Deployed(None))
                };
                if let Some(stack) = deployed.iter().find(|stack| row.is_of(stack)) {
                    let state = stack.state().filter(|_| row.is_last_of(stack));
                    row.result = ChangeResult::Deployed(state.map(|state| state.0.clone()));
                    row.stack = Some(stack.id.clone());
                }
                self.rows.push(row);
            }
            WriteTarget::Resources { named, related, is_checked, failure } => {
                let failure = failure.clone().map(Reason::from);
                let reason = failure.clone().or((!is_checked).then_some(Reason::WriteNotChecked));
                self.problems.extend(reason.map(|reason| Problem { about: about_call(), reason }));
                let first = self.rows.len();
                self.add_resources(assessment, write, [named, related], *is_checked);
                let Some(failure) = failure else { return };
                for row in &mut self.rows[first..] {
                    if matches!(row.result, ChangeResult::NoDifference | ChangeResult::NoAction) {
                        row.result = ChangeResult::NotChecked(failure.clone());
                    }
                }
            }
        }
    }

    /// A related resource is listed only if it has something to show, and then in the place of a
    /// named one that has not.
    fn add_resources(
        &mut self,
        assessment: &Assessment,
        write: &Arc<LoggedWrite>,
        [named, related]: [&Vec<ResourceId>; 2],
        is_checked: bool,
    ) {
        let has_news = |id: &&ResourceId| {
            let Some((_, resource)) = assessment.resource(id) else { return false };
            let is_own = |finding: &Finding| {
                finding.needs_attention() && !is_from_other_call(finding, write)
            };
            let may_be_edited = live::is_attachment(&resource.resource_type)
                || calls::is_for_type(&write.event_name, &resource.resource_type);
            resource.findings.iter().any(is_own)
                || resource.is_unreadable()
                || may_be_edited && is_checked && resource.blocking_gap().is_some()
        };
        let news = related.iter().filter(has_news).collect_vec();
        let may_be_quiet = news.is_empty() && !write.is_by_service;
        let related =
            if named.is_empty() && news.is_empty() { related.iter().collect() } else { news };
        let before = self.rows.len();
        for id in named.iter().chain(related) {
            let (result, doubt) = result_of(assessment, id, write.at, is_checked);
            if let Some(reason) = doubt {
                let label = format!("{}/{}", id.stack.name(), id.logical_id);
                self.problems.push(Problem { about: About::Named(label), reason });
            }
            if may_be_quiet
                || matches!(result, ChangeResult::NeedsAttention | ChangeResult::NotChecked(_))
            {
                self.rows.push(ChangeRow {
                    scope: id.stack.parts().map_or_else(|| write.scope.clone(), |(scope, _)| scope),
                    stack: Some(id.stack.clone()),
                    stack_name: Some(id.stack.name().to_owned()),
                    logical_id: Some(id.logical_id.clone()),
                    construct_path: assessment
                        .resource(id)
                        .and_then(|(_, named)| named.construct_path.clone()),
                    ..ChangeRow::of_write(write, result)
                });
            }
        }
        self.routine += usize::from(write.is_by_service && self.rows.len() == before);
    }
}

impl ChangeRow {
    fn of_write(write: &Arc<LoggedWrite>, result: ChangeResult) -> Self {
        Self {
            at: write.at,
            kind: ChangeKind::Outside,
            write: Some(write.clone()),
            scope: write.scope.clone(),
            stack: None,
            stack_name: None,
            logical_id: None,
            construct_path: None,
            result,
        }
    }

    fn of_status(stack: &Stack) -> Option<Self> {
        Some(Self {
            at: deployed_at(stack)?,
            kind: ChangeKind::Deployment,
            write: None,
            scope: stack.scope.clone(),
            stack: Some(stack.id.clone()),
            stack_name: Some(stack.name.to_string()),
            logical_id: None,
            construct_path: None,
            result: ChangeResult::Deployed(stack.state().map(|state| state.0.clone())),
        })
    }

    /// See [`Resource::name`](crate::model::Resource::name).
    pub fn resource_name(&self) -> Option<&str> {
        self.construct_path.as_ref().map(|path| path.within_stack()).or(self.logical_id.as_deref())
    }

    pub fn resource_id(&self) -> Option<ResourceId> {
        Some(ResourceId { stack: self.stack.clone()?, logical_id: self.logical_id.clone()? })
    }

    /// The findings of its resource that need attention: the worst first, and last those that
    /// another call explains.
    pub fn findings<'a>(&self, assessment: &'a Assessment) -> Vec<&'a Finding> {
        let id = self.resource_id().filter(|_| self.result == ChangeResult::NeedsAttention);
        let resource = id.and_then(|id| assessment.resource(&id));
        let findings = resource.into_iter().flat_map(|(_, resource)| &resource.findings);
        findings
            .filter(|finding| finding.needs_attention())
            .sorted_by_key(|finding| (self.is_from_other_call(finding), finding.rank()))
            .collect()
    }

    pub fn is_from_other_call(&self, finding: &Finding) -> bool {
        self.write.as_ref().is_some_and(|write| is_from_other_call(finding, write))
    }

    fn is_of(&self, stack: &Stack) -> bool {
        self.scope == stack.scope && self.stack_name.as_deref() == Some(&stack.name)
    }

    fn is_last_of(&self, stack: &Stack) -> bool {
        let is_close = |at: Timestamp| at.duration_since(self.at).abs() < SAME_DEPLOYMENT;
        self.is_of(stack) && deployed_at(stack).is_some_and(is_close)
    }
}

fn is_from_other_call(finding: &Finding, write: &LoggedWrite) -> bool {
    finding.author.as_ref().is_some_and(|author| {
        author.strength == MatchStrength::Explains
            && (author.time, &author.event_name) != (write.at, &write.event_name)
    })
}

fn deployed_at(stack: &Stack) -> Option<Timestamp> {
    stack.summary.as_ref()?.deployed_at
}

/// The result, and why it cannot be relied on.
fn result_of(
    assessment: &Assessment,
    id: &ResourceId,
    written_at: Timestamp,
    is_checked: bool,
) -> (ChangeResult, Option<Reason>) {
    let Some((stack, resource)) = assessment.resource(id) else {
        // A deployment has removed it since.
        return (ChangeResult::NoStack, None);
    };
    let doubt = doubt_of(stack, resource).filter(|_| is_checked);
    let is_fresh = |finding: &Finding| {
        resource
            .comparison(finding.source)
            .is_some_and(|found| found.checked_at >= Some(written_at))
    };
    let mut open = resource.findings.iter().filter(|finding| finding.needs_attention());
    let result = match &doubt {
        _ if open.any(|finding| is_checked || is_fresh(finding)) => ChangeResult::NeedsAttention,
        _ if !is_checked => ChangeResult::Pending,
        Some(reason) => ChangeResult::NotChecked(reason.clone()),
        None if resource.findings.is_empty() => ChangeResult::NoDifference,
        None => ChangeResult::NoAction,
    };
    // What cannot be compared does not make a finding any less certain.
    let is_limit = |reason: &Reason| matches!(reason, Reason::NotChecked { gap, .. } if !gap.kind.is_failure());
    let doubt = doubt.filter(|reason| result != ChangeResult::NeedsAttention || !is_limit(reason));
    (result, doubt)
}

fn doubt_of(stack: &Stack, resource: &Resource) -> Option<Reason> {
    let logical_id = resource.logical_id.clone();
    let mut open = resource.findings.iter().filter(|finding| finding.needs_attention());
    if stack.state().is_some_and(|state| state.is_deploying()) {
        Some(Reason::Deploying)
    } else if let Some(gap) = resource.blocking_gap() {
        Some(Reason::NotChecked { logical_id, gap: gap.clone() })
    } else {
        let why = open.find_map(|finding| finding.unverified.as_deref())?.clone();
        Some(Reason::NotVerified { logical_id, more: 0, why })
    }
}

fn search_problems(assessment: &Assessment) -> Vec<Problem> {
    let log = &assessment.changes;
    let steps = assessment.steps.iter().filter(|(step, _)| {
        !matches!(step.kind, ScanStepKind::StackSets | ScanStepKind::Stop | ScanStepKind::Report)
    });
    let mut problems = steps.filter_map(of_step).collect_vec();
    for (scope, search) in &log.searches {
        if let Some((since, failure)) = search.until.zip(search.refresh_failure.clone()) {
            problems.push(Problem {
                about: About::Scope(scope.clone()),
                reason: Reason::NotRefreshed { since, failure },
            });
        }
        if search.is_running || search.failure.is_some() {
            let reason =
                Reason::SearchStopped { reached: search.reached, failure: search.failure.clone() };
            problems.push(Problem { about: About::Scope(scope.clone()), reason });
        }
    }
    let about = || About::Named("CloudTrail".to_owned());
    if let Some(until) = log.forgotten_until {
        problems.push(Problem {
            about: about(),
            reason: Reason::TooManyWrites { kept: MOST_WRITES, until },
        });
    }
    if problems.is_empty() && (!log.is_read || log.searches.is_empty()) {
        problems.push(Problem {
            about: about(),
            reason: Reason::SearchStopped { reached: None, failure: None },
        });
    }
    problems.extend(assessment.problems.iter().cloned());
    problems
}

//! What a report holds, and the exit code that follows from it.

use std::borrow::Cow;
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;

use super::alert::{Delivery, RouteDelivery};
use super::saved::SavedError;
use super::{Baseline, SinceReport};
use crate::assess::{self, EarlierFinding, FailOn};
use crate::mask;
use crate::model::{
    About, Assessment, Change, Extent, Finding, Load, Reason, Resource, ResourceId, Stack,
    StackDriftStatus, StackId, StackSetSummary,
};
use crate::text;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Masking {
    /// Secrets, and the values of variables and parameters.
    #[default]
    Stored,
    /// Only secrets.
    Screen,
    Off,
}

#[derive(Clone, Default)]
pub struct Options<'a> {
    pub now: Timestamp,
    pub masking: Masking,
    /// In percent.
    pub min_coverage: Option<f64>,
    /// `None` counts every finding, or keeps the choice of a saved report.
    pub fail_on: Option<FailOn>,
    /// The key of the tag that names a stack's owner.
    pub owner_tag: Option<String>,
    pub baseline: Option<&'a Baseline>,
    pub interrupted: bool,
    /// Only some stacks were selected.
    pub is_narrowed: bool,
    /// The assessment comes from a saved report, with the notes that it had.
    pub is_reopened: bool,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Report {
    pub(super) generated_at: Timestamp,
    pub(super) interrupted: bool,
    /// Sorted, and masked unless secrets are shown. Its StackSets are those that were read.
    pub(super) assessment: Assessment,
    /// The assessment's problems and notes, in words.
    pub(super) errors: Vec<SavedError>,
    pub(super) notes: Vec<String>,
    pub(super) since: Option<SinceReport>,
    pub(super) alert: Option<Delivery>,
    pub(super) fail_on: FailOn,
    pub(super) owner_tag: Option<String>,
    min_coverage: Option<f64>,
    pub(super) masking: Masking,
}

impl Report {
    pub fn new(mut assessment: Assessment, options: &Options) -> Self {
        assessment
            .stack_sets
            .retain(|_, it| it.listed || it.load != Load::Idle || it.run.is_some());
        assessment.stacks.retain(|_, stack| !stack.is_unlisted());
        assessment.stack_sets.sort_keys();
        assessment.stacks.sort_by(|_, a, _, b| order(a).cmp(&order(b)));
        for stack in assessment.stacks.values_mut() {
            assess::stop_waiting(stack);
            options.baseline.inspect(|baseline| baseline.findings().mark(stack));
            match options.masking {
                Masking::Stored => mask_stack(stack, mask::stored),
                Masking::Screen => mask_stack(stack, mask::resource),
                Masking::Off => {}
            }
        }
        assessment.notes.extend(own_notes(&assessment, options));
        if options.interrupted {
            assessment.add_problem(About::Scan, Reason::Interrupted);
        }
        let mut report = Self {
            generated_at: Timestamp::from_second(options.now.as_second()).unwrap_or(options.now),
            interrupted: options.interrupted,
            errors: Vec::new(),
            notes: Vec::new(),
            masking: options.masking,
            assessment,
            since: None,
            alert: None,
            fail_on: options.fail_on.unwrap_or_default(),
            owner_tag: options.owner_tag.clone(),
            min_coverage: options.min_coverage,
        };
        report.describe();
        report.since =
            options.baseline.map(|baseline| baseline.compare(&report, options.is_narrowed));
        report.alert = options.baseline.and_then(|baseline| baseline.outstanding_alert(&report));
        report
    }

    /// A report on one resource. The rest of its stack has no effect on the outcome.
    pub fn of_resource(whole: &Assessment, id: &ResourceId, options: &Options) -> Self {
        let stacks = assess::narrow(whole, id)
            .into_iter()
            .map(|stack| (stack.id.clone(), Stack { excused: None, ..stack }));
        let transition = whole.transitions.get(id).map(|it| (id.clone(), it.clone()));
        let narrowed = Assessment {
            callers: whole.callers.clone(),
            steps: whole.steps.clone(),
            transitions: transition.into_iter().collect(),
            stacks: stacks.collect(),
            ..Assessment::default()
        };
        let mut options = options.clone();
        options
            .notes
            .push(format!("This covers only {}, not the rest of its stack.", id.logical_id));
        let mut report = Self::new(narrowed, &options);
        if report.assessment.stacks.is_empty() && report.is_complete() {
            report.add_problem(About::Named(id.logical_id.clone()), Reason::NoResult);
        }
        report
    }

    /// Leaves out the other stacks, with their errors, notes and earlier findings. Errors that
    /// belong to no stack stay.
    pub fn retain_stacks(&mut self, keep: impl Fn(&StackId) -> bool) {
        self.assessment.retain_stacks(&keep);
        self.describe();
        if let Some(since) = &mut self.since {
            let keeps_error = |error: &SavedError| {
                error.stack_id.as_deref().is_none_or(|id| keep(&StackId::new(id)))
            };
            let keeps_finding = |it: &EarlierFinding| keep(&StackId::new(it.stack_id.as_str()));
            since.fixed.retain(keeps_finding);
            since.unverified.retain(keeps_finding);
            since.not_selected.retain(keeps_finding);
            since.accepted.retain(keeps_finding);
            since.removed.retain(keeps_finding);
            since.cleared.retain(keeps_error);
        }
    }

    pub fn assessment(&self) -> &Assessment {
        &self.assessment
    }

    pub(super) fn owner<'a>(&self, stack: &'a Stack) -> Option<&'a str> {
        stack.tag(self.owner_tag.as_ref()?)
    }

    /// `None` if the report has no Owner column.
    pub(super) fn owner_cell<'a>(&self, stack: &'a Stack) -> Option<&'a str> {
        self.owner_tag.as_ref().map(|tag| stack.owner(tag))
    }

    /// Such as ` (owner payments)`, to follow the stack's name.
    pub(super) fn owner_suffix(&self, stack: &Stack) -> String {
        self.owner(stack).map(|owner| format!(" (owner {owner})")).unwrap_or_default()
    }

    pub fn add_problem(&mut self, about: About, reason: impl Into<Reason>) {
        self.assessment.add_problem(about, reason);
        self.describe();
    }

    /// Puts the assessment's problems and notes into words. The widest errors come first, and there
    /// is one for each thing that has any.
    fn describe(&mut self) {
        let words = |text: String| {
            if self.masking == Masking::Off { text } else { mask::text(&text).into_owned() }
        };
        let coverage = self
            .min_coverage
            .and_then(|minimum| assess::coverage_problem(&self.assessment, minimum));
        let problems = assess::problems(&self.assessment).into_iter().chain(coverage);
        let by_subject = problems.into_group_map_by(|problem| {
            let stack_id = problem.about.stack_id().map(StackId::to_string);
            (stack_id.is_some(), problem.about.to_string(), stack_id)
        });
        let errors = by_subject.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)).map(
            |((_, scope, stack_id), problems)| {
                let message =
                    problems.iter().map(|problem| problem.reason.to_string()).unique().join(" ");
                SavedError { scope, message: words(message), stack_id }
            },
        );
        let (errors, notes) = (
            errors.collect(),
            assess::notes(&self.assessment).map(words).sorted().dedup().collect(),
        );
        (self.errors, self.notes) = (errors, notes);
    }

    /// For an interruption that comes after the checks, while alerts are being sent.
    pub fn interrupt(&mut self) {
        self.interrupted = true;
        self.add_problem(About::Scan, Reason::InterruptedWhileAlerting);
    }

    /// The routes of the earlier report that are not among these stay, with their backlogs.
    pub fn record_alert(&mut self, routes: Vec<RouteDelivery>) {
        let earlier = self.alert.take().map(|alert| alert.routes).unwrap_or_default();
        let is_idle =
            |earlier: &RouteDelivery| routes.iter().all(|route| route.route != earlier.route);
        let idle = earlier.into_iter().filter(is_idle).collect_vec();
        let mut delivery = Delivery::of(routes);
        delivery.routes.extend(idle);
        self.alert = Some(delivery);
    }

    /// For a report that takes the place of one with alerts, and is not compared with it.
    pub fn keep_routes_of(&mut self, replaced: &Baseline) {
        let options = Options {
            now: self.generated_at,
            baseline: Some(replaced),
            masking: Masking::Off,
            ..Options::default()
        };
        self.alert = Self::new(self.assessment.clone(), &options).alert;
    }

    /// Before this scan's alerts are recorded, that is the earlier report's delivery.
    pub fn delivery_to(&self, route: &str) -> Option<&RouteDelivery> {
        self.alert.as_ref()?.routes.iter().find(|delivery| delivery.route == route)
    }

    pub fn errors(&self) -> &[SavedError] {
        &self.errors
    }

    /// Tell one error from another between scans, whatever AWS's words. The error of a whole stack
    /// has its scope as its key, and that of some resources has a key for each. So has each
    /// finding that could not be verified.
    pub(super) fn error_keys(&self, error: &SavedError) -> Vec<String> {
        let stack =
            error.stack_id.as_deref().and_then(|id| self.assessment.stack(&StackId::new(id)));
        let findings = stack.iter().flat_map(|stack| &stack.resources).flat_map(|it| &it.findings);
        let mut keys = findings.filter_map(unverified_key).collect_vec();
        let Some(stack) = stack.filter(|stack| stack.error.is_none()) else {
            keys.push(error.scope.clone());
            return keys;
        };
        let unreadable = stack.resources.iter().filter(|resource| resource.is_unreadable());
        let logical_ids = unreadable.map(|resource| resource.logical_id.as_str()).chain([""]);
        keys.extend(logical_ids.map(|logical_id| format!("{}#{logical_id}", error.scope)));
        keys
    }

    pub fn is_complete(&self) -> bool {
        self.errors.is_empty()
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted
    }

    pub fn exit_code(&self) -> u8 {
        if self.interrupted {
            130
        } else if !self.is_complete() {
            2
        } else {
            self.assessment.stacks().any(|stack| self.fail_on.fails(stack)).into()
        }
    }

    /// The logical id of its only resource, if the rest of the stack was left out.
    pub(super) fn narrowed_to(&self) -> Option<&str> {
        let stack = self.assessment.stacks().exactly_one().ok()?;
        let resource =
            stack.resources.first().filter(|_| stack.extent == Some(Extent::OneResource));
        Some(&resource?.logical_id)
    }

    /// It checked no resource although there is no error. That is not good news.
    pub(super) fn has_no_result(&self) -> bool {
        let (coverage, unknown) = self.assessment.coverage();
        self.assessment.stacks.is_empty()
            || coverage.checked == 0 && coverage.total > 0 && unknown == 0
    }

    /// It may exit 0 although a stack has drifted or was not checked.
    pub(super) fn has_exceptions(&self) -> bool {
        self.drifted().chain(self.assessment.excused_stacks()).next().is_some()
            || self.since.as_ref().is_some_and(|since| !since.unverified.is_empty())
    }

    /// The earlier findings that were not checked this time, and that no stack here lists.
    pub(super) fn unlisted_findings(&self) -> impl Iterator<Item = &EarlierFinding> {
        let unverified = self.since.iter().flat_map(|since| &since.unverified);
        unverified.filter(|earlier| earlier.find_in(&self.assessment).is_none())
    }

    pub(super) fn stack_sets(&self) -> impl Iterator<Item = &StackSetSummary> {
        self.assessment.stack_sets.values().map(|set| &set.summary)
    }

    pub(super) fn drifted(&self) -> impl Iterator<Item = &Stack> {
        self.assessment
            .existing_stacks()
            .filter(|stack| stack.drift_status == StackDriftStatus::Drifted)
    }

    /// The stacks that AWS calls drifted without a record to say how.
    pub(super) fn drifted_without_detail(&self) -> impl Iterator<Item = &Stack> {
        self.drifted().filter(|stack| stack.tally.attention == 0)
    }
}

/// The error key of a finding that this scan saw and could not verify.
pub(super) fn unverified_key(finding: &Finding) -> Option<String> {
    let is_unverified = !finding.is_verified() && !finding.is_carried_over();
    (is_unverified && finding.needs_attention()).then(|| finding.id.to_string())
}

fn order(stack: &Stack) -> impl Ord {
    let stack_set = stack.instance.as_ref().map(|instance| &instance.stack_set);
    (stack_set, &stack.scope, &stack.name, &stack.id)
}

fn own_notes(assessment: &Assessment, options: &Options) -> Vec<String> {
    let unknown =
        assessment.findings().filter(|found| found.finding.change == Some(Change::Unknown));
    let unknown = Some(unknown.count()).filter(|&count| count > 0).map(|count| {
        format!(
            "It is not known whether {} changed again. That needs the same history in both scans.",
            text::count(count, "masked value")
        )
    });
    let mut notes = options.notes.clone();
    notes.extend(options.baseline.and_then(Baseline::note).into_iter().chain(unknown));
    if !options.is_reopened {
        notes.extend(assess::unread_notes(assessment));
    }
    notes
}

fn mask_stack(stack: &mut Stack, masked: fn(&Resource) -> Resource) {
    stack.resources.iter_mut().for_each(|resource| *resource = masked(resource));
    if let Some(summary) = stack.summary.as_mut().map(Arc::make_mut) {
        summary.state_reason.iter_mut().for_each(mask_text);
        summary.tags = summary.tags.as_ref().map(mask::tags);
    }
    if let Some(instance) = stack.instance.as_mut().map(Arc::make_mut) {
        instance
            .deployment_reason
            .iter_mut()
            .chain(&mut instance.check_failure)
            .for_each(mask_text);
    }
    for reason in stack.error.iter_mut().chain(&mut stack.incomplete) {
        if let Cow::Owned(masked) = mask::text(&reason.to_string()) {
            *reason = Reason::Quoted(masked).into();
        }
    }
}

fn mask_text(text: &mut String) {
    *text = mask::text(text).into_owned();
}

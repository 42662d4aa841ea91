//! What a report holds, and the exit code that follows from it.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;

use super::alert::{Delivery, RouteDelivery};
use super::{Baseline, Comparison};
use crate::assess::{self, EarlierFinding, FailOn, Problem};
use crate::model::{
    Assessment, Coverage, Extent, Load, ResourceId, Stack, StackDriftStatus, StackId,
    StackSetSummary,
};
use crate::text;
use crate::triage::mask;

#[derive(Clone, Default)]
pub struct Options<'a> {
    pub now: Timestamp,
    pub show_secrets: bool,
    /// In percent.
    pub min_coverage: Option<f64>,
    /// `None` counts every finding, or keeps the choice of a saved report.
    pub fail_on: Option<FailOn>,
    /// The key of the tag that names a stack's owner.
    pub owner_tag: Option<String>,
    pub baseline: Option<&'a Baseline>,
    pub interrupted: bool,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Report {
    pub(super) generated_at: Timestamp,
    pub(super) interrupted: bool,
    /// Sorted, and masked unless secrets are shown. Its StackSets are those that were read.
    pub(super) assessment: Assessment,
    pub(super) errors: Vec<Problem>,
    pub(super) notes: Vec<String>,
    pub(super) since: Option<Comparison>,
    pub(super) alert: Option<Delivery>,
    pub(super) fail_on: FailOn,
    pub(super) owner_tag: Option<String>,
    min_coverage: Option<f64>,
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
            if !options.show_secrets {
                mask_stack(stack);
            }
        }
        let mut report = Self {
            generated_at: Timestamp::from_second(options.now.as_second()).unwrap_or(options.now),
            interrupted: options.interrupted,
            errors: assess::problems(&assessment),
            notes: notes(&assessment, options),
            assessment,
            since: None,
            alert: options.baseline.and_then(Baseline::outstanding_alert),
            fail_on: options.fail_on.unwrap_or_default(),
            owner_tag: options.owner_tag.clone(),
            min_coverage: options.min_coverage,
        };
        report.errors.extend(options.min_coverage.and_then(|it| report.coverage_problem(it)));
        if options.interrupted {
            let message =
                "It was interrupted, so this report holds only what was learnt until then.";
            report.errors.push(Problem::new("scan", message));
        }
        if !options.show_secrets {
            let messages = report.errors.iter_mut().map(|error| &mut error.message);
            messages.chain(&mut report.notes).for_each(mask_text);
        }
        report.merge_errors();
        report.since = options.baseline.map(|baseline| baseline.compare(&report));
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
            report.add_error(&id.logical_id, "AWS gave no result for this resource.");
        }
        report
    }

    /// Leaves out the other stacks, with their errors, notes and earlier findings. Errors that
    /// belong to no stack stay.
    pub fn retain_stacks(&mut self, keep: impl Fn(&StackId) -> bool) {
        let others = self.assessment.stacks().filter(|stack| !keep(&stack.id));
        let others: HashSet<_> = others.map(Stack::label).collect();
        self.notes.retain(|note| note.split_once(": ").is_none_or(|it| !others.contains(it.0)));
        self.assessment.retain_stacks(&keep);
        let keeps_error =
            |it: &Problem| it.stack_id.as_deref().is_none_or(|id| keep(&StackId::new(id)));
        self.errors.retain(keeps_error);
        if let Some(since) = &mut self.since {
            let keeps_finding = |it: &EarlierFinding| keep(&StackId::new(it.stack_id.as_str()));
            since.fixed.retain(keeps_finding);
            since.unverified.retain(keeps_finding);
            since.cleared.retain(keeps_error);
        }
        if let Some(minimum) = self.min_coverage {
            self.errors.retain(|error| error.scope != "coverage");
            self.errors.extend(self.coverage_problem(minimum));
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

    pub fn add_error(&mut self, scope: &str, message: &str) {
        self.errors.push(Problem::new(scope, &mask::text(message)));
        self.merge_errors();
    }

    /// Puts the widest errors first, and leaves one entry for each scope.
    fn merge_errors(&mut self) {
        let order = |it: &Problem| (it.stack_id.is_some(), it.scope.clone(), it.stack_id.clone());
        self.errors.sort_by_cached_key(order);
        self.errors.dedup_by(|later, kept| {
            let same = later.scope == kept.scope && later.stack_id == kept.stack_id;
            if same && !kept.message.contains(&later.message) {
                kept.message = format!("{} {}", kept.message, later.message);
            }
            same
        });
    }

    fn coverage_problem(&self, minimum: f64) -> Option<Problem> {
        let (coverage, unknown) = self.coverage();
        let message = if unknown > 0 && minimum > 0.0 {
            format!(
                "Coverage is unknown for {}, so the minimum of {minimum}% is not met. It is known \
                 only to a scan with credentials in the stack's own account.",
                text::count(unknown, "stack")
            )
        } else if f64::from(coverage.checked) * 100.0 < f64::from(coverage.total) * minimum {
            format!(
                "Coverage is {}% ({} of {} resources), under the minimum of {minimum}%.",
                coverage.percent(),
                coverage.checked,
                coverage.total
            )
        } else {
            return None;
        };
        Some(Problem::new("coverage", &message))
    }

    /// For an interruption that comes after the checks, while alerts are being sent.
    pub fn interrupt(&mut self) {
        self.interrupted = true;
        self.add_error("scan", "It was interrupted while sending its alerts.");
    }

    pub fn record_alert(&mut self, delivery: Delivery) {
        self.alert = Some(delivery);
    }

    /// Before this scan's alerts are recorded, that is the earlier report's delivery.
    pub fn delivery_to(&self, route: &str) -> Option<&RouteDelivery> {
        self.alert.as_ref()?.routes.iter().find(|delivery| delivery.route == route)
    }

    pub fn errors(&self) -> &[Problem] {
        &self.errors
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
        let (coverage, unknown) = self.coverage();
        self.assessment.stacks.is_empty()
            || coverage.checked == 0 && coverage.total > 0 && unknown == 0
    }

    /// It may exit 0 although a stack has drifted or was not checked.
    pub(super) fn has_exceptions(&self) -> bool {
        self.drifted().chain(self.assessment.excused_stacks()).next().is_some()
    }

    pub(super) fn stack_sets(&self) -> impl Iterator<Item = &StackSetSummary> {
        self.assessment.stack_sets.values().map(|set| &set.summary)
    }

    pub(super) fn drifted(&self) -> impl Iterator<Item = &Stack> {
        self.assessment
            .live_stacks()
            .filter(|stack| stack.drift_status == StackDriftStatus::Drifted)
    }

    /// The stacks that AWS calls drifted without a record to say how.
    pub(super) fn drifted_without_detail(&self) -> impl Iterator<Item = &Stack> {
        self.drifted().filter(|stack| stack.tally.attention == 0)
    }

    /// The coverage of the stacks whose inventory is known, and the number of the others.
    pub(super) fn coverage(&self) -> (Coverage, usize) {
        let unknown =
            self.assessment.live_stacks().filter(|stack| stack.coverage().is_none()).count();
        (self.assessment.live_stacks().filter_map(Stack::coverage).sum(), unknown)
    }
}

fn order(stack: &Stack) -> impl Ord {
    let stack_set = stack.instance.as_ref().map(|instance| &instance.stack_set);
    (stack_set, &stack.scope, &stack.name, &stack.id)
}

fn notes(assessment: &Assessment, options: &Options) -> Vec<String> {
    let mut findings = assessment.findings().map(|it| it.finding);
    let by_path = findings.any(|finding| finding.secret && finding.change.is_some()).then(|| {
        "Masked values are compared with the earlier report by path only: a secret that was \
         changed again reads as unchanged."
            .to_owned()
    });
    (assess::notes(assessment).chain(options.notes.iter().cloned()))
        .chain(options.baseline.and_then(Baseline::note))
        .chain(by_path)
        .sorted()
        .dedup()
        .collect()
}

fn mask_stack(stack: &mut Stack) {
    stack.resources.iter_mut().for_each(|resource| *resource = mask::resource(resource));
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
        *reason = mask::text(reason).into();
    }
}

fn mask_text(text: &mut String) {
    *text = mask::text(text).into_owned();
}

//! What a report holds, and the exit code that follows from it.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::problems::{self, Problem};
use super::{Baseline, Comparison, saved};
use crate::model::{
    Caller, Cause, Coverage, Detection, DriftStatus, Estate, Extent, Failure, Finding, Load,
    Reading, Resource, Stack, StackDriftStatus, StackId, StackSetSummary, Transition, Verdict,
};
use crate::triage::{self, mask};

#[derive(Clone, Default)]
pub struct Options<'a> {
    pub now: Timestamp,
    pub show_secrets: bool,
    /// In percent.
    pub min_coverage: Option<f64>,
    pub baseline: Option<&'a Baseline>,
    pub interrupted: bool,
    pub notes: Vec<String>,
}

/// What became of a report's alert.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delivery {
    /// Nothing in the report is still waiting to be announced.
    pub delivered: bool,
    pub detail: String,
}

#[derive(Clone, Debug)]
pub struct Report {
    pub(super) generated_at: Timestamp,
    pub(super) interrupted: bool,
    /// The logical id of its only resource, if the rest of the stack was left out.
    pub(super) narrowed_to: Option<String>,
    /// AWS's word on that whole stack. It is kept apart, since it has no say in the outcome.
    pub(super) roll_up: Option<DriftStatus>,
    pub(super) errors: Vec<Problem>,
    pub(super) notes: Vec<String>,
    pub(super) callers: Vec<Caller>,
    pub(super) account_names: BTreeMap<Arc<str>, String>,
    /// Those whose instances were asked for.
    pub(super) stack_sets: Vec<StackSetSummary>,
    pub(super) stacks: IndexMap<StackId, Stack>,
    pub(super) rechecks: BTreeMap<(StackId, String), Transition>,
    pub(super) since: Option<Comparison>,
    pub(super) alert: Option<Delivery>,
}

impl Report {
    pub fn new(estate: &Estate, options: &Options) -> Self {
        Self::narrowed(estate, options, None)
    }

    pub(super) fn narrowed(
        estate: &Estate,
        options: &Options,
        narrowed_to: Option<String>,
    ) -> Self {
        let stacks: IndexMap<_, _> = (estate.stacks())
            .sorted_by(|a, b| order(a).cmp(&order(b)))
            .map(|stack| (stack.id.clone(), prepare(stack.clone(), options)))
            .collect();
        let name = |stack: &Stack| {
            let account = &stack.scope.account;
            Some((account.clone(), estate.account_name(account)?.to_owned()))
        };
        let stack_sets = (estate.stack_sets.values())
            .filter(|set| set.listed || set.load != Load::Idle || set.run.is_some())
            .map(|set| set.summary.clone())
            .sorted_by(|a, b| a.id.cmp(&b.id));
        let mut report = Self {
            generated_at: whole_second(options.now),
            interrupted: options.interrupted,
            narrowed_to,
            roll_up: None,
            errors: Vec::new(),
            notes: Vec::new(),
            callers: estate.callers.iter().cloned().collect(),
            account_names: stacks.values().filter_map(name).collect(),
            stack_sets: stack_sets.collect(),
            stacks,
            rechecks: estate.transitions.clone(),
            since: None,
            alert: options.baseline.and_then(Baseline::outstanding_alert),
        };
        report.errors = problems::errors(estate, &report, options);
        report.since = options.baseline.map(|baseline| baseline.compare(&report));
        report.notes = problems::notes(estate, &report, options);
        report
    }

    /// A report on one resource, which the rest of its stack can neither fail nor pass.
    pub fn of_resource(estate: &Estate, id: &StackId, logical_id: &str, options: &Options) -> Self {
        let mut narrowed = Estate::default();
        narrowed.callers = estate.callers.clone();
        narrowed.steps = estate.steps.clone();
        let key = (id.clone(), logical_id.to_owned());
        narrowed.transitions.extend(estate.transitions.get(&key).map(|it| (key, it.clone())));
        let resource = estate.stack(id).and_then(|stack| stack.resource(logical_id));
        if let Some(resource) = resource {
            narrowed.change(id.clone(), |stack| {
                let started_at = resource.checked_at().or(Some(options.now));
                stack.detection = Some(Box::new(Detection { started_at, ..Detection::default() }));
                stack.reading = Some(Reading { extent: Extent::Inventory, read_at: options.now });
                stack.resources =
                    vec![Resource { stated_gap: resource.gap.clone(), ..resource.clone() }];
            });
        }
        let mut report = Self::narrowed(&narrowed, options, Some(logical_id.to_owned()));
        report.roll_up = estate.stack(id).and_then(Stack::aws_status);
        report.notes.push(format!("This covers only {logical_id}, not the rest of its stack."));
        if resource.is_none() && report.is_complete() {
            report.add_error(logical_id, "AWS gave no result for this resource.");
        }
        report
    }

    pub fn add_error(&mut self, scope: &str, message: &str) {
        self.errors.push(Problem::new(scope, &mask::text(message)));
        problems::tidy(&mut self.errors);
    }

    /// For an interruption that comes after the checks, while alerts are being sent.
    pub fn interrupt(&mut self) {
        self.interrupted = true;
        self.add_error("scan", "It was interrupted while sending its alerts.");
    }

    pub fn record_alert(&mut self, delivery: Delivery) {
        self.alert = Some(delivery);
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
            self.drifted().next().is_some().into()
        }
    }

    /// It found no stack, or only a resource that AWS cannot check: no error, but no good news.
    pub(super) fn has_no_result(&self) -> bool {
        self.stacks.is_empty() || self.narrowed_to.is_some() && self.coverage().0.checked == 0
    }

    /// The stacks that have something live.
    pub(super) fn live(&self) -> impl Iterator<Item = &Stack> + Clone {
        self.stacks.values().filter(|stack| stack.drift_status != StackDriftStatus::Skipped)
    }

    pub(super) fn drifted(&self) -> impl Iterator<Item = &Stack> {
        self.live().filter(|stack| stack.drift_status == StackDriftStatus::Drifted)
    }

    /// The stacks that AWS calls drifted without a record to say how.
    pub(super) fn drifted_without_detail(&self) -> impl Iterator<Item = &Stack> {
        self.drifted().filter(|stack| stack.tally.attention == 0)
    }

    /// The coverage of the stacks whose inventory is known, and the number of the others.
    pub(super) fn coverage(&self) -> (Coverage, usize) {
        let unknown = self.live().filter(|stack| !stack.has_inventory()).count();
        (self.live().filter_map(Stack::coverage).sum(), unknown)
    }
}

fn order(stack: &Stack) -> impl Ord {
    let stack_set = stack.instance.as_ref().map(|instance| &instance.stack_set);
    (stack_set, &stack.scope, &stack.name, &stack.id)
}

fn whole_second(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or(time)
}

fn prepare(mut stack: Stack, options: &Options) -> Stack {
    give_up_waiting(&mut stack);
    for resource in &mut stack.resources {
        let is_unjudged = resource.record.as_ref().is_some_and(|it| it.findings.is_none());
        let assessed = is_unjudged.then(|| triage::classify(&stack.scope, resource));
        if let Some(record) = &mut resource.record {
            let mut findings = assessed.or(record.findings.take()).unwrap_or_default();
            findings.sort_by(|a, b| finding_order(a).cmp(&finding_order(b)));
            record.differences = saved::reported_differences(&findings);
            record.findings = Some(findings);
        }
    }
    if let Some(baseline) = options.baseline {
        baseline.mark(&mut stack);
    }
    if !options.show_secrets {
        mask_stack(&mut stack);
    }
    stack
}

/// AWS's order of differences is not stable, and two reports should diff cleanly.
fn finding_order(finding: &Finding) -> impl Ord {
    let difference = finding.difference().map(|it| (&it.path, it.kind, &it.expected, &it.actual));
    (finding.verdict == Verdict::Unreported, difference)
}

/// A report cannot wait, so what is known of a stack so far must not pass for its result.
fn give_up_waiting(stack: &mut Stack) {
    let message = if stack.drift_status == StackDriftStatus::Skipped {
        return;
    } else if stack.activity.is_some() {
        "Its detection had not finished."
    } else if stack.reading.is_none() && stack.instance.is_none() && stack.doubt().is_none() {
        // AWS's roll-up can say IN_SYNC over a MODIFIED resource.
        "Its resources had not been read yet."
    } else {
        return;
    };
    let failure = Failure::new(Cause::Interrupted, stack.error().unwrap_or_else(|| message.into()));
    stack.detection.get_or_insert_default().failure = Some(failure);
    stack.drift_status = stack.drift_status.min(StackDriftStatus::Unknown);
}

fn mask_stack(stack: &mut Stack) {
    stack.resources.iter_mut().for_each(|resource| *resource = mask::resource(resource));
    let mut texts = Vec::new();
    texts.extend(stack.summary.as_mut().and_then(|listing| listing.state_reason.as_mut()));
    if let Some(instance) = stack.instance.as_deref_mut() {
        texts.extend(instance.deployment_reason.iter_mut().chain(&mut instance.check_failure));
    }
    let failure = stack.detection.as_mut().and_then(|detection| detection.failure.as_mut());
    texts.extend(failure.map(|failure| &mut failure.message));
    if let Load::Failed(failure) = &mut stack.load {
        texts.push(&mut failure.message);
    }
    texts.into_iter().for_each(|text| *text = mask::text(text).into_owned());
}

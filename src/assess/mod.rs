//! Turns observations into conclusions. No other module decides a status, a gap or a finding.
//!
//! [`assess`] is a pure function from an [`Estate`] to an [`Assessment`]. For each stack:
//!
//! 1. `stack` finds its gaps, findings, flags and error. A result counts as clean only on evidence:
//!    a comparison that is complete, and newer than the last deployment.
//! 2. The accept rules mark what they accept.
//! 3. `status` derives its status, and whether its result is complete, from the first two steps.
//!
//! The dashboard gets the same result from an [`Assessor`], which assesses only the stacks that
//! changed. [`EarlierFindings`] compares an assessment with an earlier one, and alone says "fixed".

mod assessor;
mod compare;
mod gap;
mod gate;
mod live;
mod problems;
mod remembered;
mod select;
mod stack;
pub mod stack_set;
mod status;
mod watch;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

pub use assessor::Assessor;
pub use compare::{CheckEvidence, EarlierFinding, EarlierFindings, Fate, canonical_value};
pub use gate::FailOn;
pub use problems::{Problem, allow_missing, is_missing_name, notes, problems};
pub use select::{Selected, StackSelector};
pub use stack::identify;
pub use status::{conclude, stop_waiting};
pub use watch::{CheckResult, Watch, narrow};

use crate::model::{Assessment, Estate, Stack};
use crate::triage::Rules;

pub fn assess(estate: &Estate, rules: &Rules, today: Date) -> Assessment {
    let mut assessment = Assessment::default();
    update(&mut assessment, estate, 0..estate.stacks.len(), rules, today);
    assessment
}

/// The date on which accept rules are applied. It is in UTC, so that a team agrees on what has expired.
pub fn utc_date(now: Timestamp) -> Date {
    TimeZone::UTC.to_datetime(now).date()
}

/// Assesses the stacks at these positions of the estate, which must be in ascending order.
fn update(
    assessment: &mut Assessment,
    estate: &Estate,
    positions: impl Iterator<Item = usize>,
    rules: &Rules,
    today: Date,
) {
    assessment.callers.clone_from(&estate.callers);
    assessment.steps.clone_from(&estate.steps);
    assessment.stack_sets.clone_from(&estate.stack_sets);
    assessment.transitions.clone_from(&estate.transitions);
    assessment.account_names.clone_from(&estate.account_names);
    for (id, observed) in positions.filter_map(|at| estate.stacks.get_index(at)) {
        let mut stack = stack::assess(estate, id, observed, assessment.stack(id));
        apply_rules(&mut stack, rules, today);
        remembered::add(&mut stack, observed, estate);
        assessment.stacks.insert(id.clone(), stack);
    }
}

/// Steps 2 and 3. What earlier rules accepted no longer counts.
fn apply_rules(stack: &mut Stack, rules: &Rules, today: Date) {
    stack.excused = None;
    stack.acceptances_mut().for_each(|acceptance| *acceptance = None);
    rules.accept(stack, today);
    conclude(stack);
    rules.excuse(stack, today);
}

/// Adds acceptances to an assessment that was read from files. The other stacks stay as saved.
pub fn add_acceptances(assessment: &mut Assessment, rules: &Rules, today: Date) {
    for stack in assessment.stacks.values_mut() {
        if rules.accept(stack, today) {
            conclude(stack);
        }
        rules.excuse(stack, today);
    }
}

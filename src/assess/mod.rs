//! Turns observations into conclusions. No other module decides a status, a gap or a finding.
//!
//! [`assess`] is a pure function from an [`Estate`] to an [`Assessment`]. For each stack:
//!
//! 1. `stack` makes a comparison for each source, and finds its gaps, findings, flags and error. A
//!    result counts as clean only on evidence: a comparison that covers it, and is newer than the
//!    last deployment. `open` adds the earlier findings that no comparison has closed.
//! 2. The accept rules mark what they accept.
//! 3. `status` derives its status, and whether its result is complete, from the first two steps.
//!    `whole_change` marks the findings that are one change.
//!
//! The dashboard gets the same result from an [`Assessor`], which assesses only the stacks that
//! changed. `fate` alone says that an earlier finding is fixed.

mod absences;
pub mod accept;
mod assessor;
pub mod changes;
mod copies;
pub mod deployment;
mod digest;
mod doubt;
mod fate;
mod gap;
mod gate;
pub mod inbox;
pub mod live;
pub mod models;
mod open;
mod problems;
mod remembered;
mod select;
mod severity;
mod since;
mod stack;
pub mod stack_set;
mod status;
pub mod verdict;
mod watch;
mod whole_change;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

pub use absences::Absences;
pub use assessor::Assessor;
pub use digest::of_value as value_digest;
pub use doubt::Doubt;
pub use fate::{CheckEvidence, Fate, LaterCheck, Sighting};
pub use gate::FailOn;
pub use open::keep_open;
pub use problems::{
    allow_missing, coverage_problem, full_listing, has_unmatched_selection, is_missing_name,
    lacks_live_reads, notes, problems, require_stacks, unread_notes,
};
pub use select::{Selected, StackSelector};
pub use since::{EarlierFinding, EarlierFindings};
pub use stack::{identify, set_covers};
pub use status::{conclude, stop_waiting};
pub use watch::{CheckResult, Watch, narrow};

use self::accept::Rules;
use crate::model::{Assessment, Estate, Stack};

pub fn assess(estate: &Estate, rules: &Rules, today: Date) -> Assessment {
    let mut assessment = Assessment::default();
    update(&mut assessment, estate, 0..estate.stacks.len(), rules, today);
    assessment
}

/// The date on which accept rules are applied. It is in UTC, so that a team agrees on what has
/// expired.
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
    assessment.changes.clone_from(&estate.changes);
    for (id, observed) in positions.filter_map(|at| estate.stacks.get_index(at)) {
        let mut stack = stack::assess(estate, id, observed, assessment.stack(id));
        conclude(&mut stack);
        if !remembered::is_shown(&stack, observed) {
            let reported = estate.reported_findings.get(id).map_or(&[][..], Vec::as_slice);
            open::add_latest(&mut stack, estate.open_findings_of(id), reported);
        }
        apply_rules(&mut stack, rules, today);
        remembered::add(&mut stack, observed, estate);
        changes::authors::mark_authors(&mut stack, estate.calls.get(id));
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

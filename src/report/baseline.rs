//! What has changed since an earlier report.
//!
//! Each report holds what the next one needs, so a chain of scans loses nothing. A finding whose
//! alert was not delivered is reported as new again, and one that was not checked is remembered.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use jiff::{SignedDuration, Timestamp};

use super::{Delivery, Options, ReadError, Report, Snapshot};
use crate::assess::{EarlierFinding, EarlierFindings, Fate, Problem};
use crate::model::{Assessment, StackId};

/// How long an announced finding is remembered once its stack is out of sight. Forgetting is safe:
/// if it comes back, it is new.
const MEMORY: SignedDuration = SignedDuration::from_hours(90 * 24);

/// The report given with `--since`.
#[derive(Clone, Debug, Default)]
pub struct Baseline {
    /// `None` on a first run.
    taken_at: Option<Timestamp>,
    note: Option<String>,
    /// Its alert, if that was not delivered to every route.
    undelivered: Option<Delivery>,
    findings: EarlierFindings,
    /// Fixes that no alert has announced.
    fixed: EarlierFindings,
    errors: Vec<Problem>,
    drifted_without_detail: HashSet<StackId>,
}

/// What a report says of an earlier one, beyond the marks on its findings.
#[derive(Clone, Debug, Default)]
pub(super) struct Comparison {
    pub(super) taken_at: Option<Timestamp>,
    pub(super) fixed: Vec<EarlierFinding>,
    /// Found earlier, and not checked this time.
    pub(super) unverified: Vec<EarlierFinding>,
    /// The earlier errors whose scopes have none now.
    pub(super) cleared: Vec<Problem>,
    /// What an earlier alert has said: the scopes of errors, and drift without detail.
    pub(super) announced_errors: BTreeSet<String>,
    pub(super) announced_stacks: HashSet<StackId>,
}

impl Baseline {
    /// A file that does not exist yet is a first run, on which everything is new.
    pub fn load(path: &Path) -> Result<Self, ReadError> {
        if path != Path::new("-") && matches!(path.try_exists(), Ok(false)) {
            let note = format!("{} does not exist, so every finding is new.", path.display());
            return Ok(Self { note: Some(note), ..Self::default() });
        }
        Ok(Self::from(&Snapshot::load(&[path.to_owned()])?.report(&Options::default())))
    }

    pub fn findings(&self) -> &EarlierFindings {
        &self.findings
    }

    /// The earlier findings that needed attention and are gone for certain.
    pub fn fixed(&self, later: &Assessment) -> Vec<EarlierFinding> {
        self.gone(later, &[Fate::Fixed, Fate::ResourceRemoved]).collect()
    }

    fn gone<'a>(
        &'a self,
        later: &'a Assessment,
        fates: &'a [Fate],
    ) -> impl Iterator<Item = EarlierFinding> {
        (self.findings.compare(later))
            .filter(|(earlier, fate)| earlier.needed_attention() && fates.contains(fate))
            .map(|(earlier, _)| earlier.clone())
    }

    pub(super) fn note(&self) -> Option<String> {
        self.note.clone()
    }

    /// An alert that was not delivered stays so in each later report, until one is sent.
    pub(super) fn outstanding_alert(&self) -> Option<Delivery> {
        let detail = "An earlier alert was not delivered, and none has been sent since.".to_owned();
        self.undelivered.clone().map(|alert| Delivery { detail, ..alert })
    }

    pub(super) fn compare(&self, report: &Report) -> Comparison {
        let later = &report.assessment;
        let is_worth_keeping = |earlier: &EarlierFinding| {
            let is_recent = |at| report.generated_at.duration_since(at) < MEMORY;
            earlier.pending.is_some()
                || later.stack(&StackId::new(earlier.stack_id.as_str())).is_some()
                || earlier.checked_at.is_some_and(is_recent)
        };
        let still_fixed = self.fixed.compare(later).map(|(earlier, _)| earlier.clone());
        let fixed = still_fixed.chain(self.fixed(later)).collect();
        let unverified = self.gone(later, &[Fate::Unverified]).filter(is_worth_keeping).collect();
        let failing: HashSet<_> = report.errors.iter().map(|error| &error.scope).collect();
        let cleared = self.errors.iter().filter(|error| !failing.contains(&error.scope));
        let mut comparison = Comparison {
            taken_at: self.taken_at,
            fixed,
            unverified,
            cleared: cleared.cloned().collect(),
            ..Comparison::default()
        };
        if self.undelivered.is_none() {
            comparison.announced_errors = self.errors.iter().map(|it| it.scope.clone()).collect();
            comparison.announced_stacks = self.drifted_without_detail.clone();
        }
        comparison
    }
}

impl From<&Report> for Baseline {
    fn from(report: &Report) -> Self {
        let undelivered = report.alert.clone().filter(|alert| !alert.delivered);
        let is_undelivered = undelivered.is_some();
        let since = || report.since.iter();
        let found = report.assessment.findings().map(EarlierFinding::new);
        let findings = found.chain(since().flat_map(|since| since.unverified.iter().cloned()));
        let fixed = since().filter(|_| is_undelivered).flat_map(|since| &since.fixed);
        let note =
            "The earlier report's alert was not delivered, so its findings count as new again.";
        Self {
            taken_at: Some(report.generated_at),
            note: is_undelivered.then(|| note.to_owned()),
            undelivered,
            findings: findings
                .map(|it| EarlierFinding { pending: it.pending.filter(|_| is_undelivered), ..it })
                .collect(),
            fixed: fixed.cloned().collect(),
            errors: report.errors.clone(),
            drifted_without_detail: report
                .drifted_without_detail()
                .map(|it| it.id.clone())
                .collect(),
        }
    }
}

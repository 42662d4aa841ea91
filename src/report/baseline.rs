//! What has changed since an earlier report.
//!
//! Each report holds what the next one needs, so a chain of scans loses nothing. A finding whose
//! alert was not delivered is reported as new again, and one that was not checked is remembered.

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use jiff::{SignedDuration, Timestamp};

use super::alert::Backlog;
use super::{Delivery, Options, ReadError, Report, Snapshot};
use crate::assess::{EarlierFinding, EarlierFindings, Fate};
use crate::model::{Assessment, ScanStepKind, ScanStepState, StackId};
use crate::report::saved::SavedError;

/// How long an announced finding is remembered once its stack is out of sight. Forgetting is safe:
/// if it comes back, it is new.
pub(super) const MEMORY: SignedDuration = SignedDuration::from_hours(90 * 24);

/// The report given with `--since`.
#[derive(Clone, Debug, Default)]
pub struct Baseline {
    /// `None` on a first run.
    taken_at: Option<Timestamp>,
    note: Option<String>,
    alert: Option<Delivery>,
    findings: EarlierFindings,
    /// Fixes that no alert has announced.
    fixed: EarlierFindings,
    errors: Vec<SavedError>,
    error_keys: BTreeSet<String>,
    drifted_without_detail: HashSet<StackId>,
}

/// What a report says of an earlier one, beyond the marks on its findings.
#[derive(Clone, Debug, Default)]
pub(super) struct SinceReport {
    pub(super) taken_at: Option<Timestamp>,
    pub(super) fixed: Vec<EarlierFinding>,
    /// Found earlier, and not checked this time.
    pub(super) unverified: Vec<EarlierFinding>,
    /// Found earlier in stacks that this scan was told to leave out.
    pub(super) not_selected: Vec<EarlierFinding>,
    /// Accepted earlier, and not checked this time. Their rules may end before they are.
    pub(super) accepted: Vec<EarlierFinding>,
    /// Found earlier in stacks that have been deleted since.
    pub(super) removed: Vec<EarlierFinding>,
    /// The earlier errors whose scopes have none now.
    pub(super) cleared: Vec<SavedError>,
    /// What an earlier alert has said: the keys of errors, and that a stack has drifted.
    pub(super) announced_errors: BTreeSet<String>,
    pub(super) announced_stacks: HashSet<StackId>,
}

impl SinceReport {
    /// The earlier findings that the next report must still know.
    pub(super) fn unchecked(&self) -> impl Iterator<Item = &EarlierFinding> {
        self.unverified.iter().chain(&self.not_selected).chain(&self.accepted)
    }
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

    /// `None` unless the file is a JSON report that records alerts.
    pub fn load_if_alerted(path: &Path) -> Option<Self> {
        #[derive(serde::Deserialize)]
        struct Head {
            alert: Option<serde::de::IgnoredAny>,
        }
        let head: Head = serde_json::from_reader(BufReader::new(File::open(path).ok()?)).ok()?;
        head.alert.and_then(|_| Self::load(path).ok())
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

    fn is_undelivered(&self) -> bool {
        self.alert.as_ref().is_some_and(|alert| !alert.delivered)
    }

    /// The routes as they stand if `report` is sent to none. An alert that was not delivered stays
    /// so.
    pub(super) fn outstanding_alert(&self, report: &Report) -> Option<Delivery> {
        let mut alert = self.alert.clone()?;
        for route in &mut alert.routes {
            route
                .backlog
                .get_or_insert_with(|| Backlog::new(report.generated_at))
                .add(report, &self.findings);
        }
        alert.routes.retain(|route| {
            route.backlog.as_ref().is_some_and(|backlog| backlog.is_recent(report.generated_at))
        });
        alert.detail = match alert.delivered {
            true => "None was sent. The next scan that alerts sends what is new here.",
            false => "An earlier alert was not delivered, and none has been sent since.",
        }
        .to_owned();
        (!alert.delivered || !alert.routes.is_empty()).then_some(alert)
    }

    /// With `is_narrowed`, a stack that the report lacks was left out on purpose.
    pub(super) fn compare(&self, report: &Report, is_narrowed: bool) -> SinceReport {
        let later = &report.assessment;
        let is_worth_keeping = |earlier: &EarlierFinding| {
            let is_recent = |at| report.generated_at.duration_since(at) < MEMORY;
            earlier.pending.is_some()
                || later.stack(&StackId::new(earlier.stack_id.as_str())).is_some()
                || earlier.checked_at.is_some_and(is_recent)
        };
        let still_fixed = self.fixed.compare(later).map(|(earlier, _)| earlier.clone());
        let fixed = still_fixed.chain(self.fixed(later)).collect();
        let has_failed_listing = later.steps.iter().any(|(step, state)| {
            step.kind < ScanStepKind::Stop && matches!(state, ScanStepState::Failed(_))
        });
        let is_left_out = |earlier: &EarlierFinding| {
            is_narrowed
                && !has_failed_listing
                && later.stack(&StackId::new(earlier.stack_id.as_str())).is_none()
        };
        let (unchecked, accepted): (Vec<_>, _) = (self.findings.compare(later))
            .filter(|(earlier, fate)| *fate == Fate::Unverified && earlier.counts_as_drift())
            .map(|(earlier, _)| earlier.under_rules_of(later))
            .filter(is_worth_keeping)
            .partition(EarlierFinding::needed_attention);
        let (not_selected, unverified): (_, Vec<_>) = unchecked.into_iter().partition(is_left_out);
        let known_stacks = unverified.iter().filter(|earlier| earlier.pending.is_none());
        let announced_stacks = known_stacks.map(|earlier| StackId::new(earlier.stack_id.as_str()));
        let announced_stacks = announced_stacks
            .filter(|id| later.stack(id).is_some_and(|stack| stack.error.is_some()))
            .collect();
        let failing: HashSet<_> = report.errors.iter().map(|error| &error.scope).collect();
        let cleared = self.errors.iter().filter(|error| !failing.contains(&error.scope));
        let mut comparison = SinceReport {
            taken_at: self.taken_at,
            fixed,
            unverified,
            not_selected,
            accepted,
            announced_stacks,
            removed: self.gone(later, &[Fate::StackRemoved]).collect(),
            cleared: cleared.cloned().collect(),
            ..SinceReport::default()
        };
        if !self.is_undelivered() {
            comparison.announced_errors.clone_from(&self.error_keys);
            comparison.announced_stacks.extend(self.drifted_without_detail.iter().cloned());
        }
        comparison
    }
}

impl From<&Report> for Baseline {
    fn from(report: &Report) -> Self {
        let is_undelivered = report.alert.as_ref().is_some_and(|alert| !alert.delivered);
        let since = || report.since.iter();
        let found = report
            .assessment
            .findings()
            .filter(|found| found.finding.is_verified())
            .map(EarlierFinding::new);
        let findings = found.chain(since().flat_map(|since| since.unchecked().cloned()));
        let fixed = since().filter(|_| is_undelivered).flat_map(|since| &since.fixed);
        let note =
            "The earlier report's alert was not delivered, so its findings count as new again.";
        Self {
            taken_at: Some(report.generated_at),
            note: is_undelivered.then(|| note.to_owned()),
            alert: report.alert.clone(),
            error_keys: report.errors.iter().flat_map(|error| report.error_keys(error)).collect(),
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

//! What has changed since an earlier report.
//!
//! Each report hands on what the next one needs, so a chain of scans loses nothing: findings whose
//! alert was not delivered stay news, and findings that could not be checked are remembered.

mod earlier;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

pub use self::earlier::Earlier;
use self::earlier::{Fate, Likeness};
use super::{Delivery, Options, Problem, ReadError, Report, Snapshot};
use crate::model::{Change, Estate, Judge, Resource, Stack, StackId};
use crate::triage::{Rules, mask};

/// How long an announced finding is remembered once its stack is out of sight. Forgetting is safe:
/// if it comes back, it is new.
const MEMORY: SignedDuration = SignedDuration::from_hours(90 * 24);

#[derive(Clone, Debug, Default)]
pub struct Baseline(Arc<Known>);

#[derive(Debug, Default)]
struct Known {
    /// `None` on a first run.
    taken_at: Option<Timestamp>,
    note: Option<String>,
    is_undelivered: bool,
    /// By stack and logical id.
    findings: BTreeMap<StackId, BTreeMap<String, Vec<Earlier>>>,
    /// Fixes that no alert has announced.
    fixed: Vec<Earlier>,
    errors: Vec<Problem>,
    drifted_without_detail: HashSet<StackId>,
}

/// What a report says of an earlier one, beyond the marks on its findings.
#[derive(Clone, Debug, Default)]
pub(super) struct Comparison {
    pub(super) taken_at: Option<Timestamp>,
    pub(super) fixed: Vec<Earlier>,
    /// Found earlier, and not checked this time.
    pub(super) unverified: Vec<Earlier>,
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
            return Ok(Self(Arc::new(Known { note: Some(note), ..Known::default() })));
        }
        let mut snapshot = Snapshot::load(&[path.to_owned()])?;
        snapshot.estate.set_judge(Rules::default().into_saved_judge(jiff::civil::Date::MIN));
        Ok(Self::from(&snapshot.report(&Options::default())))
    }

    /// A judge that does what `judge` does, and then marks the findings.
    pub fn after(&self, judge: Judge) -> Judge {
        let baseline = self.clone();
        Arc::new(move |stack| {
            judge(stack);
            baseline.mark(stack);
        })
    }

    pub fn mark(&self, stack: &mut Stack) {
        let known = self.0.findings.get(&stack.id);
        for resource in &mut stack.resources {
            let earlier = known.and_then(|known| known.get(&resource.logical_id));
            let (changes, _) = pair(earlier.map_or(&[], Vec::as_slice), resource);
            let findings =
                resource.record.iter_mut().flat_map(|it| it.findings.iter_mut().flatten());
            findings.zip(changes).for_each(|(finding, change)| finding.change = Some(change));
        }
    }

    pub fn fixed(&self, estate: &Estate) -> Vec<Earlier> {
        let gone = self.unmatched(|id| estate.stack(id));
        gone.filter(|(_, fate)| *fate == Fate::Fixed).map(|(it, _)| it.clone()).collect()
    }

    pub(super) fn note(&self) -> Option<String> {
        self.0.note.clone()
    }

    /// A report that sends no alert of its own inherits the debt of the one before.
    pub(super) fn outstanding_alert(&self) -> Option<Delivery> {
        let detail = "An earlier alert was not delivered, and none has been sent since.".to_owned();
        self.0.is_undelivered.then_some(Delivery { delivered: false, detail })
    }

    pub(super) fn compare(&self, report: &Report) -> Comparison {
        let known = &self.0;
        let stack = |id: &str| report.stacks.get(&StackId::new(id));
        let is_still_fixed = |earlier: &&Earlier| {
            let resource = stack(&earlier.stack_id).and_then(|it| it.resource(&earlier.logical_id));
            resource.is_none_or(|it| !pair(std::slice::from_ref(earlier), it).1.is_empty())
        };
        let is_worth_keeping = |earlier: &Earlier| {
            let is_recent = |at| report.generated_at.duration_since(at) < MEMORY;
            earlier.pending.is_some()
                || stack(&earlier.stack_id).is_some()
                || earlier.checked_at.is_some_and(is_recent)
        };
        let mut fixed: Vec<_> = known.fixed.iter().filter(is_still_fixed).cloned().collect();
        let mut unverified = Vec::new();
        for (earlier, fate) in self.unmatched(|id| report.stacks.get(id)) {
            let was_left_out =
                report.narrowed_to.as_ref().is_some_and(|it| *it != earlier.logical_id);
            match if was_left_out { Fate::Unverified } else { fate } {
                Fate::Fixed => fixed.push(earlier.clone()),
                Fate::Unverified if is_worth_keeping(earlier) => unverified.push(earlier.clone()),
                Fate::Unverified | Fate::Superseded => {}
            }
        }
        let failing: HashSet<_> = report.errors.iter().map(|error| &error.scope).collect();
        let cleared = known.errors.iter().filter(|error| !failing.contains(&error.scope));
        let mut comparison = Comparison {
            taken_at: known.taken_at,
            fixed,
            unverified,
            cleared: cleared.cloned().collect(),
            ..Comparison::default()
        };
        if !known.is_undelivered {
            comparison.announced_errors = known.errors.iter().map(|it| it.scope.clone()).collect();
            comparison.announced_stacks = known.drifted_without_detail.clone();
        }
        comparison
    }

    /// The earlier findings that needed attention and that no present finding matches.
    fn unmatched<'a, 's>(
        &'a self,
        find: impl Fn(&StackId) -> Option<&'s Stack>,
    ) -> impl Iterator<Item = (&'a Earlier, Fate)> {
        self.0.findings.iter().flat_map(move |(id, resources)| {
            let stack = find(id);
            let left = resources.iter().flat_map(move |(logical_id, earlier)| {
                match stack.and_then(|stack| stack.resource(logical_id)) {
                    Some(resource) => pair(earlier, resource).1,
                    None => earlier.iter().collect(),
                }
            });
            left.filter(|it| it.needed_attention()).map(move |it| (it, it.fate(stack)))
        })
    }
}

impl From<&Report> for Baseline {
    fn from(report: &Report) -> Self {
        let is_undelivered = report.alert.as_ref().is_some_and(|alert| !alert.delivered);
        let mut known = Known {
            taken_at: Some(report.generated_at),
            is_undelivered,
            errors: report.errors.clone(),
            drifted_without_detail: report
                .drifted_without_detail()
                .map(|it| it.id.clone())
                .collect(),
            ..Known::default()
        };
        let remembered = report.since.iter().flat_map(|since| since.unverified.iter().cloned());
        let found = report.places().map(|it| Earlier::new(it.stack, it.resource, it.finding));
        for mut earlier in found.chain(remembered) {
            earlier.pending = earlier.pending.filter(|_| is_undelivered);
            let stack = known.findings.entry(StackId::new(earlier.stack_id.as_str())).or_default();
            stack.entry(earlier.logical_id.clone()).or_default().push(earlier);
        }
        if is_undelivered {
            known.fixed.extend(report.since.iter().flat_map(|since| since.fixed.iter().cloned()));
            let note = "The earlier report's alert was not delivered, so its news is still news.";
            known.note = Some(note.to_owned());
        }
        Self(Arc::new(known))
    }
}

/// The change of each of the resource's findings, and the earlier findings that are left over.
fn pair<'a>(earlier: &'a [Earlier], resource: &Resource) -> (Vec<Change>, Vec<&'a Earlier>) {
    let has_secret = !earlier.is_empty() && resource.findings().iter().any(|it| it.secret);
    let masked = has_secret.then(|| mask::resource(resource));
    let findings = masked.as_ref().unwrap_or(resource).findings();
    let mut changes = vec![None; findings.len()];
    let mut left: Vec<_> = earlier.iter().collect();
    for likeness in [Likeness::Identical, Likeness::Moved, Likeness::SamePath] {
        for (finding, change) in findings.iter().zip(&mut changes).filter(|(_, it)| it.is_none()) {
            let at = left.iter().position(|earlier| earlier.is(likeness, finding));
            *change = at.map(|at| left.remove(at).change(likeness, finding));
        }
    }
    (changes.into_iter().map(|change| change.unwrap_or(Change::New)).collect(), left)
}

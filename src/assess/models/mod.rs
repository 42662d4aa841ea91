//! What a resource's model adds to the assessment: changes to all that other checks leave out.
//!
//! `changes` walks the model and gives each changed value a basis. `compare` drops those that a
//! deployment or another role explains, and `moves` folds those that AWS made. [`ModelEvidence`]
//! turns the rest into findings, and says which paths the history must hold at their earlier value.
//! `earlier` makes what the history keeps, and `reported` corrects it from an earlier report.

mod caution;
mod changes;
mod compare;
mod earlier;
mod moves;
mod reported;
mod uncompared;

use std::sync::Arc;

use itertools::Itertools;

pub use self::caution::removal_may_weaken;
use self::changes::Change;
pub use self::compare::ModelComparison;
use self::compare::unit;
use self::earlier::Baseline;
pub use self::earlier::{renewed, settable};
use self::moves::Circumstances;
pub(super) use self::moves::is_for_person;
pub use self::reported::ReportedChange;
pub(super) use self::uncompared::uncompared_settings;
use super::live::record::difference;
use super::verdict;

use crate::catalog::models::{self, CODE_HASH};
use crate::catalog::values::is_open;
use crate::mask;
use crate::model::{
    Basis, Cause, CodeOrigin, Compared, ComparedModel, Comparison, Covers, Difference, Documents,
    Earlier, Failure, Finding, Gap, GapKind, ModelObservation, ObservedResource, ObservedStack,
    PathToHold, PropertyPath, Resource, ResourceStatus, Scope, Severity, Source, Verdict,
    short_time,
};

/// Elastic Beanstalk lists every setting here. Some defaults, such as `public`, look severe.
const ALL_SETTINGS: &str = "OptionSettings";

/// The read of one resource's model.
pub(super) struct ModelEvidence<'a> {
    stack: &'a ObservedStack,
    observed: &'a ObservedResource,
    observation: &'a Arc<ModelObservation>,
}

/// Whether the read shows that a resource which it could read before has been deleted.
pub fn shows_deletion(observation: &ModelObservation) -> bool {
    observation.reply.as_ref().is_err_and(|failure| failure.cause == Cause::NotFound)
        && Baseline::of(observation)
            .is_some_and(|baseline| baseline.had_identifier(&observation.identifier))
}

impl<'a> ModelEvidence<'a> {
    pub fn of(stack: &'a ObservedStack, observed: &'a ObservedResource) -> Option<Self> {
        let observation = stack.inspections.get(&observed.logical_id)?.model.as_ref()?;
        let is_current = observation.deployed_at == observed.updated_at
            && observed.physical_id.as_ref() == Some(&observation.physical_id)
            && models::is_worth_reading(&observed.resource_type, observed.record.as_deref());
        is_current.then_some(Self { stack, observed, observation })
    }

    /// Adds its comparison and its findings after those of the other sources.
    pub fn classify(&self, scope: &Scope, resource: &mut Resource) {
        if resource.is_deleted() {
            return;
        }
        let comparison = Comparison {
            source: Source::CloudControl,
            status: ResourceStatus::Unknown,
            checked_at: Some(self.observation.read_at),
            ..Comparison::default()
        };
        if let Some(model) = ModelComparison::new(self.observation, self.observed) {
            self.add_changes(scope, resource, comparison, model);
        } else if shows_deletion(self.observation) {
            let covers = Covers::Properties { except: Vec::new() };
            resource.comparisons.push(Comparison {
                status: ResourceStatus::Deleted,
                covers,
                ..comparison
            });
            resource.findings.extend(verdict::classify(scope, resource, Source::CloudControl));
        } else {
            let detail = self.observation.reply.as_ref().err().map(super::live::advice);
            let detail = detail.or_else(|| Some("Its model could not be parsed.".to_owned()));
            resource.comparisons.push(Comparison { detail, ..comparison });
        }
    }

    fn add_changes(
        &self,
        scope: &Scope,
        resource: &mut Resource,
        mut comparison: Comparison,
        mut model: ModelComparison,
    ) {
        let observation = self.observation;
        if observation.earlier == Earlier::Unreadable {
            let detail = "The history cannot be read, so no earlier read was compared.";
            model.detail.get_or_insert_with(|| detail.to_owned());
        }
        let reported =
            resource.findings.iter().filter(|finding| finding.verdict != Verdict::Equivalent);
        let reported = reported.filter_map(Finding::difference).map(|found| &found.path);
        let of_own = model
            .changes
            .iter()
            .filter(|change| !change.needs_earlier)
            .map(|change| unit(&change.path));
        let drifted = reported
            .clone()
            .map(|path| unit(&path.segments()))
            .chain(of_own)
            .unique()
            .collect_vec();
        let (repeated, changes): (Vec<_>, Vec<_>) = (model.changes.iter())
            .filter(|change| !is_repair(&model, change, &drifted))
            .cloned()
            .partition(|change| {
                reported.clone().any(|path| path.overlaps(&PropertyPath::of(&change.path)))
            });

        comparison.hidden_values = self.hidden_values(&model);
        comparison.documents = model.documents(&changes);
        comparison.differences = changes.iter().map(as_difference).collect();
        resource.comparisons.push(comparison);
        let mut found = self.findings(scope, resource, &model, &changes);
        // A service may return a declared value in a form of its own. Only a later change to that
        // form says anything.
        let is_new = model.continued().is_none();
        let respelled = found.extract_if(.., |(finding, change)| {
            let is_minor = finding.severity >= Severity::Medium
                || change.expected.is_none() && change.keys == [ALL_SETTINGS];
            let is_known_form = finding.verdict == Verdict::Suspect && is_minor;
            is_known_form
                && change.basis.is_template()
                && change.actual.is_some()
                && (is_new || change.is_as_before)
        });
        let respelled = respelled.map(|(_, change)| &change.path).collect_vec();
        model.skip_declared(
            respelled.into_iter().filter(|_| is_new),
            "The service has a form of its own for the value",
        );
        let counted = found
            .iter()
            .filter(|(finding, _)| finding.counts_as_drift)
            .map(|(_, change)| *change)
            .collect_vec();

        let is_unchanged =
            !counted.iter().copied().chain(&repeated).any(|change| change.needs_earlier);
        let continued = model.continued().filter(|_| {
            is_unchanged
                && model
                    .baseline
                    .is_some_and(|it| it.read.held.iter().all(|held| held.seen_by.is_none()))
        });
        let unchanged_since =
            continued.map_or(observation.read_at, |baseline| baseline.read.unchanged_since);
        let was_drifted =
            |keys: &Vec<String>| model.continued().is_none_or(|it| it.read.drifted.contains(keys));
        let kept = ComparedModel {
            observation: observation.clone(),
            held: held(&model, counted.iter().copied().chain(&repeated)),
            drifted: drifted.into_iter().filter(was_drifted).collect(),
            unchanged_since,
            code: model.code,
        };
        let compared = Compared {
            template: model.compares_template,
            defaults: model.has_defaults,
            earlier_reads_since: observation.earlier.read().map(|read| read.first_read_at),
            unchanged_since: (is_unchanged && counted.is_empty() && observation.earlier.is_kept())
                .then_some(unchanged_since),
        };
        let status = match model.detail {
            _ if !counted.is_empty() => ResourceStatus::Modified,
            Some(_) => ResourceStatus::Unknown,
            None => ResourceStatus::InSync,
        };
        let shown = found.iter().map(|(_, change)| (*change).clone()).collect_vec();
        if let Some(comparison) = resource.comparisons.last_mut() {
            comparison.status = status;
            comparison.documents = model.documents(&shown);
            comparison.differences = shown.iter().map(as_difference).collect();
            comparison.covers = Covers::Properties { except: model.not_compared.clone() };
            comparison.detail.clone_from(&model.detail);
            comparison.compared = Some(Box::new(compared));
            comparison.model = Some(Arc::new(kept));
        }
        resource.findings.extend(found.into_iter().map(|(finding, _)| finding));
    }

    /// The values behind `NoEcho` parameters and references to secrets.
    fn hidden_values(&self, model: &ModelComparison) -> Vec<String> {
        let mut hidden = model.hidden_values.clone();
        hidden.retain(|value| !mask::is_readable(value) && !is_open(value));
        if let Some(template) = self.stack.hidden_properties.get(&self.observed.logical_id) {
            let live = self.observation.reply.iter().map(|model| &model.properties);
            for document in live.chain([&self.observation.declared]) {
                let documents = Documents { expected: Some(document.clone()), actual: None };
                hidden.extend(mask::hidden_in(&documents, template));
            }
        }
        hidden
    }

    /// One for each change that is more than another spelling. `resource` has their comparison.
    fn findings<'c>(
        &self,
        scope: &Scope,
        resource: &Resource,
        model: &ModelComparison,
        changes: &'c [Change],
    ) -> Vec<(Finding, &'c Change)> {
        let change_of = |found: &Difference| {
            let same = changes.iter().find(|change| as_difference(change) == *found);
            same.or_else(|| {
                changes.iter().find(|change| found.path.overlaps(&PropertyPath::of(&change.path)))
            })
        };
        let is_exact = |found: &Difference| {
            change_of(found)
                .is_some_and(|change| change.needs_earlier || change.basis != Basis::Template)
        };
        let calls = model.calls().collect_vec();
        let mut found = Vec::new();
        for mut finding in verdict::classify_with(scope, resource, Source::CloudControl, &is_exact)
        {
            let Some(change) = finding.difference().and_then(change_of) else { continue };
            if finding.verdict == Verdict::Equivalent {
                continue;
            }
            let since = model.since(change);
            finding.basis = change.basis;
            let circumstances = Circumstances {
                resource_type: model.resource_type,
                account: &scope.account,
                model: &model.live,
                stack: self.stack,
                calls: &calls,
                since,
            };
            if let Some(reason) = circumstances.explain(change, finding.severity) {
                (finding.verdict, finding.severity) = (Verdict::Equivalent, Severity::Low);
                (finding.reason, finding.counts_as_drift) = (Some(reason), false);
            } else if change.keys == [CODE_HASH] {
                finding.severity = Severity::High;
                finding.headline = "code replaced outside CloudFormation".to_owned();
            } else if let Some(custom) =
                self.observation.given_name_to.as_ref().filter(|_| !change.basis.is_template())
            {
                let reason =
                    format!("{custom} is given this resource's name, and may have changed it");
                finding.caution = Some(format!("It may be needed: {reason}."));
                (finding.verdict, finding.reason) = (Verdict::Suspect, Some(reason));
            } else if !change.basis.is_template() {
                finding.caution = caution::of_undo(
                    change,
                    finding.severity,
                    severity_of_undo(scope, model, change),
                );
            }
            if change.basis == Basis::EarlierRead {
                finding.changed_since = Some(since);
                finding.headline = format!(
                    "{}, changed since {}",
                    finding.headline,
                    short_time(since, self.observation.read_at)
                );
            }
            found.push((finding, change));
        }
        found
    }

    /// Changes the gap that the other sources leave.
    pub fn adjust_gap(&self, resource: &mut Resource) {
        let Some(comparison) = resource.comparison(Source::CloudControl) else { return };
        let detail = comparison.detail.clone();
        let is_read = comparison.covers != Covers::Nothing;
        let stands_in = comparison.status == ResourceStatus::Deleted
            || comparison.compared.as_ref().is_some_and(|compared| compared.template);
        let is_unchecked = |gap: &Gap| {
            matches!(gap.kind, GapKind::Unsupported | GapKind::NothingCompared | GapKind::NeverRun)
        };
        // A detection would compare what this read left out, so it is still due.
        let is_due = |gap: &Gap| gap.kind == GapKind::NeverRun && detail.is_some();
        resource.gap.take_if(|gap| stands_in && is_unchecked(gap) && !is_due(gap));
        let Some(detail) = detail else { return };
        let kind = match self
            .failure(resource.model().map(|model| model.code).unwrap_or_default())
            .map(|failure| failure.cause)
        {
            None => GapKind::LiveReadIncomplete,
            Some(Cause::Denied | Cause::DeniedInHandler) => GapKind::Denied,
            Some(Cause::Throttled) => GapKind::Throttled,
            Some(_) => GapKind::Unreadable,
        };
        match &mut resource.gap {
            Some(gap) if gap.kind.is_failure() => {}
            Some(gap) if !kind.is_failure() => {
                if !is_read && is_unchecked(gap) {
                    gap.detail = format!("{} {detail}", gap.detail);
                }
            }
            gap => *gap = Some(Gap { source: Source::CloudControl, ..Gap::stated(kind, detail) }),
        }
    }

    /// The failed call that makes the result incomplete. Some resources can never be read, so that
    /// is no failure unless this one was read before.
    fn failure(&self, code: CodeOrigin) -> Option<&Failure> {
        match &self.observation.reply {
            Err(failure) => Some(failure).filter(|it| {
                !it.cause.is_limit_of_handler() || Baseline::of(self.observation).is_some()
            }),
            Ok(_) => {
                let trail = self.observation.trail.as_ref().filter(|_| code == CodeOrigin::Unknown);
                trail?.failure.as_ref().filter(|failure| failure.cause != Cause::Unsupported)
            }
        }
    }
}

/// Whether the change may be the fix of a finding that the earlier read had already. `drifted` are
/// the paths that have findings now.
fn is_repair(model: &ModelComparison, change: &Change, drifted: &[Vec<String>]) -> bool {
    let own = unit(&change.path);
    let baseline =
        model.baseline.filter(|it| change.basis == Basis::EarlierRead && it.held(&own).is_none());
    baseline.iter().flat_map(|baseline| &baseline.read.drifted).any(|was| {
        let (is_removal, is_fixed) = (change.actual.is_none(), !drifted.contains(was));
        // A setting can bring others with it, as point-in-time recovery brings its period.
        let came_or_went_with_it =
            is_fixed && was.first() == own.first() && (is_removal || change.expected.is_none());
        (own.starts_with(was) || was.starts_with(&own)) && is_removal || came_or_went_with_it
    })
}

fn held<'c>(model: &ModelComparison, open: impl Iterator<Item = &'c Change>) -> Vec<PathToHold> {
    let mut held = model.held.clone();
    for change in open.filter(|change| change.needs_earlier || model.continued().is_some()) {
        let keys = unit(&change.path);
        let path = match held.iter().position(|path| path.keys == keys) {
            Some(at) => &mut held[at],
            None => held.push_mut(PathToHold {
                keys,
                since: model.since(change),
                seen_by: None,
                opaque: Vec::new(),
            }),
        };
        path.seen_by = Some(model.observation.role.clone());
        path.opaque.extend(model.opaque(change));
    }
    held
}

fn as_difference(change: &Change) -> Difference {
    difference(&PropertyPath::of(&change.path), change.expected.as_ref(), change.actual.as_ref())
}

/// How the change back would be rated.
fn severity_of_undo(scope: &Scope, model: &ModelComparison, change: &Change) -> Severity {
    let Documents { expected, actual } = model.documents(std::slice::from_ref(change));
    let reverse = Comparison {
        source: Source::CloudControl,
        documents: Documents { expected: actual, actual: expected },
        differences: vec![difference(
            &PropertyPath::of(&change.path),
            change.actual.as_ref(),
            change.expected.as_ref(),
        )],
        ..Comparison::default()
    };
    let resource = Resource {
        resource_type: model.resource_type.to_owned(),
        comparisons: vec![reverse],
        ..Resource::default()
    };
    let findings = verdict::classify_with(scope, &resource, Source::CloudControl, &|_| true);
    findings.iter().map(|finding| finding.severity).min().unwrap_or(Severity::Low)
}

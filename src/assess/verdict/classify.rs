//! Turns a comparison into findings.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::action;
use super::equivalence::{Mismatch, MismatchKind, ResourceContext, mismatches};
use super::suspicion::{Suspicion, suspect};
use crate::assess::severity::{self, Impact, ResourceRater};
use crate::catalog::rule_table::PropertySite;
use crate::catalog::schema::SchemaFlag;
use crate::diff::evidence::{Evidence, Examiner, ParsedDocuments, bare, is_key};
use crate::diff::{Location, ValueAt, descend};
use crate::mask::Secrets;
use crate::model::{
    Comparison, Difference, DifferenceKind, Finding, PropertyPath, Resource, ResourceStatus, Scope,
    Segment, Severity, Source, Subject, Verdict,
};

/// One finding for each of the source's differences, in its order, then those that only
/// CloudFormation's documents show. A deletion, and a MODIFIED that nothing explains, are one
/// finding each.
pub fn classify(scope: &Scope, resource: &Resource, source: Source) -> Vec<Finding> {
    let is_gone = |found: &Difference| found.kind == DifferenceKind::Remove;
    // CloudFormation fails to read some values. One that a live read misses is really gone.
    classify_with(scope, resource, source, &|found| source == Source::Live && is_gone(found))
}

/// The same, where a difference that `is_exact` cannot be one of the known false alarms.
pub fn classify_with(
    scope: &Scope,
    resource: &Resource,
    source: Source,
    is_exact: &dyn Fn(&Difference) -> bool,
) -> Vec<Finding> {
    let Some(comparison) = resource.comparison(source) else { return Vec::new() };
    let Comparison { status, documents, .. } = comparison;
    let mut findings = Vec::new();
    let may_hide_more = documents.expected != documents.actual
        && match source {
            Source::CloudFormation => {
                matches!(status, ResourceStatus::Modified | ResourceStatus::InSync)
            }
            Source::Live | Source::CloudControl => !comparison.differences.is_empty(),
        };
    if may_hide_more || !comparison.differences.is_empty() {
        let documents = ParsedDocuments::of(documents);
        let context = ResourceContext { scope, resource, documents: documents.as_ref() };
        findings.extend(differences(context, comparison, may_hide_more, is_exact));
    }
    if *status == ResourceStatus::Modified
        && source == Source::CloudFormation
        && findings.is_empty()
    {
        let headline = "modified, but AWS does not say how".to_owned();
        let impact = Impact { severity: Severity::Medium, headline };
        let reason = "AWS names no difference, so nothing shows it to be harmless";
        findings.push(finding(Subject::Unexplained, Verdict::Suspect, Some(reason), impact));
    }
    // A policy that is gone from its targets has a difference, which says more.
    if *status == ResourceStatus::Deleted
        && (source == Source::CloudFormation || findings.is_empty())
    {
        let declared = documents.expected.as_deref().and_then(crate::diff::embedded);
        let impact = severity::of_deletion(&resource.resource_type, declared.as_ref());
        findings.push(finding(Subject::Deleted, Verdict::Real, None, impact));
    }
    findings.iter_mut().for_each(|finding| finding.source = source);
    findings
}

fn differences(
    context: ResourceContext<'_>,
    comparison: &Comparison,
    may_hide_more: bool,
    is_exact: &dyn Fn(&Difference) -> bool,
) -> Vec<Finding> {
    let documents = context.documents.filter(|_| may_hide_more);
    let mismatches = documents.map(|it| mismatches(context, it)).unwrap_or_default();
    if comparison.differences.is_empty() && mismatches.is_empty() {
        return Vec::new();
    }

    let mut examiner = Examiner::new(context.documents);
    let mut reported = MarkedPaths::default();
    let differences = action::join_differences(&comparison.differences);
    let examined: Vec<_> = (differences.iter())
        .map(|difference| {
            let evidence = examiner.examine(difference);
            let proof = context.prove(&evidence);
            if proof.is_none() {
                reported.mark_difference(difference, &evidence.location);
            }
            (difference, evidence, proof)
        })
        .collect();
    let unreported: Vec<_> =
        mismatches.iter().filter(|it| !reported.touches(&it.location)).collect();
    let lists = ListComparison::new(context, &mismatches, &unreported);

    let ResourceContext { scope, resource, .. } = context;
    let secrets = Secrets::of(resource);
    let rater = ResourceRater::new(&resource.resource_type, &scope.account, !secrets.is_empty());
    let mut builder = FindingBuilder { context, is_exact, secrets, rater };
    let mut findings: Vec<_> = (examined.iter())
        .map(|(difference, evidence, proof)| {
            builder.reported(
                difference,
                evidence,
                proof.or_else(|| lists.prove(evidence)),
                lists.suspect(evidence),
            )
        })
        .collect();
    if comparison.source == Source::CloudFormation {
        findings.extend(unreported.iter().filter_map(|mismatch| builder.unreported(mismatch)));
    }
    findings
}

/// Judges a difference by what is left of it after both documents are normalized. AWS compares many
/// lists by position, so one moved or added element can cause many differences.
struct ListComparison<'a> {
    context: ResourceContext<'a>,
    mismatched: MarkedPaths,
    /// Properties with a change that AWS does not name. One of its differences may stand for it.
    in_doubt: HashSet<PropertyPath>,
    /// For each list with mismatches, a suspicion if every one of them is suspect.
    suspicions: HashMap<PropertyPath, Option<Suspicion>>,
}

impl<'a> ListComparison<'a> {
    fn new(
        context: ResourceContext<'a>,
        mismatches: &[Mismatch<'_>],
        unreported: &[&Mismatch<'_>],
    ) -> Self {
        let list_of = |it: &Mismatch<'_>| PropertyPath::of(outermost_list(&it.location));
        let (mut mismatched, mut suspicions) = (MarkedPaths::default(), HashMap::new());
        for mismatch in mismatches {
            mismatched.mark(&mismatch.location);
            let judge = || {
                suspect(context, &Evidence::found(context.documents?, mismatch.location.clone()))
            };
            (suspicions.entry(list_of(mismatch)))
                .and_modify(|first: &mut Option<Suspicion>| {
                    *first = first.filter(|_| judge().is_some())
                })
                .or_insert_with(judge);
        }
        Self {
            context,
            mismatched,
            in_doubt: unreported.iter().map(|it| list_of(it)).collect(),
            suspicions,
        }
    }

    fn prove(&self, evidence: &Evidence<'_>) -> Option<&'static str> {
        let documents = evidence.confirmed_by?;
        let list = outermost_list(&evidence.location);
        let is_proved = descend(&documents.expected, list) != descend(&documents.actual, list)
            && !self.mismatched.touches(&evidence.location)
            && !self.in_doubt.contains(&PropertyPath::of(list));
        let reason = if evidence.is_element && evidence.sides().values().count() == 1 {
            "both sides hold this element; its place, spelling or repetition does not matter"
        } else {
            "the same elements in another order, which does not matter here"
        };
        is_proved.then(|| self.context.explain_by_siblings(evidence).unwrap_or(reason))
    }

    fn suspect(&self, evidence: &Evidence<'_>) -> Option<Suspicion> {
        let list = outermost_list(&evidence.location);
        let is_list = descend(&evidence.confirmed_by?.expected, list).is_some_and(Value::is_array);
        self.suspicions.get(&PropertyPath::of(list)).copied()?.filter(|_| is_list)
    }
}

/// The path as far as its first index: the part that is the same in both documents.
fn outermost_list<'l>(location: &'l Location<'_>) -> &'l [Segment] {
    let place = location.expected.as_ref().or(location.actual.as_ref());
    place.and_then(|place| place.path.split(|it| !is_key(it)).next()).unwrap_or_default()
}

/// Paths in the expected and the actual document.
#[derive(Default)]
struct MarkedPaths([PathSet; 2]);

impl MarkedPaths {
    fn mark(&mut self, location: &Location<'_>) {
        for (paths, place) in self.0.iter_mut().zip([&location.expected, &location.actual]) {
            place.iter().for_each(|place| paths.insert(&place.path));
        }
    }

    fn mark_difference(&mut self, difference: &Difference, location: &Location<'_>) {
        if location.expected.is_none() && location.actual.is_none() {
            self.0.iter_mut().for_each(|paths| paths.insert(&difference.path.segments()));
        }
        self.mark(location);
    }

    fn touches(&self, location: &Location<'_>) -> bool {
        (self.0.iter().zip([&location.expected, &location.actual]))
            .any(|(paths, place)| place.as_ref().is_some_and(|it| paths.touch(&it.path)))
    }
}

#[derive(Default)]
struct PathSet {
    marked: HashSet<PropertyPath>,
    above: HashSet<PropertyPath>,
}

impl PathSet {
    fn insert(&mut self, path: &[Segment]) {
        self.above.extend(ancestors(path));
        self.marked.insert(PropertyPath::of(path));
    }

    /// Whether a marked path is this one, leads to it or leads through it.
    fn touch(&self, path: &[Segment]) -> bool {
        let whole = PropertyPath::of(path);
        self.above.contains(&whole)
            || ancestors(path).chain([whole]).any(|it| self.marked.contains(&it))
    }
}

fn ancestors(path: &[Segment]) -> impl Iterator<Item = PropertyPath> {
    (0..path.len()).map(|length| PropertyPath::of(&path[..length]))
}

struct FindingBuilder<'a> {
    context: ResourceContext<'a>,
    is_exact: &'a dyn Fn(&Difference) -> bool,
    secrets: Secrets,
    rater: ResourceRater<'a>,
}

impl FindingBuilder<'_> {
    fn reported(
        &mut self,
        difference: &Difference,
        evidence: &Evidence<'_>,
        proof: Option<&str>,
        of_list: Option<Suspicion>,
    ) -> Finding {
        let (verdict, reason, severity) = if proof.is_some() {
            (Verdict::Equivalent, proof, None)
        } else if let Some(suspicion) =
            suspect(self.context, evidence).or(of_list).filter(|_| !(self.is_exact)(difference))
        {
            (Verdict::Suspect, Some(suspicion.reason), suspicion.severity)
        } else {
            (Verdict::Real, None, None)
        };
        self.write(difference.clone(), evidence, verdict, reason, severity)
    }

    fn unreported(&mut self, mismatch: &Mismatch<'_>) -> Option<Finding> {
        let ResourceContext { resource, documents, .. } = self.context;
        let evidence = Evidence::found(documents?, mismatch.location.clone());
        if mismatch.kind == MismatchKind::Possible
            || suspect(self.context, &evidence).is_some_and(|it| !it.even_in_sync)
        {
            return None;
        }
        let Location { expected, actual } = &mismatch.location;
        let (kind, place) = match (expected, actual) {
            (Some(place), Some(_)) => (DifferenceKind::NotEqual, place),
            (Some(place), None) => (DifferenceKind::Remove, place),
            (None, place) => (DifferenceKind::Add, place.as_ref()?),
        };
        let text = |place: &Option<ValueAt<'_>>| {
            place.as_ref().map_or("null".into(), |place| bare(place.value)).into_owned()
        };
        let path = PropertyPath::of(&place.path);
        let difference = Difference { path, kind, expected: text(expected), actual: text(actual) };
        // AWS has said that something changed, and this may be it.
        if resource.status() == ResourceStatus::Modified {
            return Some(self.reported(&difference, &evidence, None, None));
        }
        let reason = "the live value differs from the template, though AWS does not report it";
        let finding = self.write(difference, &evidence, Verdict::Unreported, Some(reason), None);
        // AWS may have found the two equal by a transformation that cfndrift does not know.
        let site = PropertySite {
            resource_type: &resource.resource_type,
            keys: evidence.keys().collect(),
        };
        let counts_as_drift =
            finding.severity <= Severity::High || !site.has(SchemaFlag::Transformed);
        Some(Finding { counts_as_drift, ..finding })
    }

    /// A suspected false alarm with its own `severity` gets a headline that only gives the values.
    fn write(
        &mut self,
        difference: Difference,
        evidence: &Evidence<'_>,
        verdict: Verdict,
        reason: Option<&str>,
        severity: Option<Severity>,
    ) -> Finding {
        let secret = self.secrets.are_in(&difference, evidence);
        let resource_type = &self.context.resource.resource_type;
        let mut impact = match severity {
            _ if verdict == Verdict::Equivalent => {
                severity::of_equivalence(resource_type, evidence, secret)
            }
            Some(severity) => Impact {
                severity,
                headline: severity::plain_headline(resource_type, evidence, secret),
            },
            None => self.rater.rate(evidence, secret),
        };
        impact.headline = self.secrets.mask_text(&impact.headline);
        Finding { secret, ..finding(Subject::Difference(difference), verdict, reason, impact) }
    }
}

fn finding(subject: Subject, verdict: Verdict, reason: Option<&str>, impact: Impact) -> Finding {
    Finding {
        reason: reason.map(str::to_owned),
        ..Finding::new(subject, verdict, impact.severity, impact.headline)
    }
}

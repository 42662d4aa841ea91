//! What live reads add to the assessment, and who declares what.
//!
//! The engine sends each resource's declared properties and its services' replies as an
//! observation. [`compare`] makes a comparison of that. [`LiveEvidence`] puts it beside
//! CloudFormation's, and asks [`Owners`] whether another resource declares what looks added.

mod addition;
mod compare;
mod explain;
mod hidden;
mod index;
mod items;
mod owners;
pub(super) mod record;
#[cfg(test)]
mod tests;
mod unknown;

use std::cell::OnceCell;
use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;

pub use self::addition::Addition;
pub use self::compare::{LiveComparison, compare};
use self::explain::{
    being_deployed, caution_for_replacement, excuse_statement, explain, overwrite, suspect,
    unread_stacks, unverify,
};
pub use self::index::DeclarationIndex;
pub use self::owners::{Explanation, Owners, is_given_name, lacks_id, may_match, targets};
use super::verdict;
use crate::catalog::live::{self, LiveCoverage};
use crate::catalog::readers::children::Children;
use crate::catalog::values;
use crate::model::{
    Cause, Comparison, Covers, Declaration, DifferenceKind, Documents, Failure, Finding, Gap,
    GapKind, LiveObservation, ObservedResource, ObservedStack, OpenFinding, OwnerSearch, Reason,
    Resource, ResourceDrift, ResourceStatus, Source, Stack, StackId, Unverified, Verdict,
};
use crate::{diff, mask, text};

/// What the resources of one stack share.
pub(super) struct StackEvidence<'a> {
    id: &'a StackId,
    observed: &'a ObservedStack,
    open_findings: &'a [OpenFinding],
    /// The attachments that have a drift record, and so need no search.
    recorded: OnceCell<DeclarationIndex>,
}

/// What is known of one resource besides its drift record.
pub(super) struct LiveEvidence<'a> {
    stack: &'a StackEvidence<'a>,
    observed: &'a ObservedResource,
    read: Option<(&'a LiveObservation, LiveComparison)>,
    may_have_additions: bool,
}

impl<'a> StackEvidence<'a> {
    pub fn new(
        id: &'a StackId,
        observed: &'a ObservedStack,
        open_findings: &'a [OpenFinding],
    ) -> Self {
        Self { id, observed, open_findings, recorded: OnceCell::new() }
    }

    pub fn of(&'a self, observed: &'a ObservedResource) -> LiveEvidence<'a> {
        let (resource_type, record) = (&observed.resource_type, observed.record.as_deref());
        let inspection = self.observed.inspections.get(&observed.logical_id);
        let observation =
            inspection.and_then(|inspection| inspection.live.as_deref()).filter(|observation| {
                observation.deployed_at == observed.updated_at
                    && observed.physical_id.as_ref() == Some(&observation.declared.physical_id)
                    && live::can_read(resource_type, record)
            });
        let read = observation.map(|observation| {
            let open = self.open_findings.iter().filter(|open| {
                open.finding.id.resource.logical_id == observed.logical_id
                    && open.physical_id == observed.physical_id
            });
            let known_paths = open.filter_map(|open| Some(&open.finding.difference()?.path));
            (observation, compare(observation, record, &known_paths.collect_vec()))
        });
        let may_have_additions =
            record.is_some_and(|record| live::may_have_additions(resource_type, record));
        LiveEvidence { stack: self, observed, read, may_have_additions }
    }

    fn recorded_attachments(&self) -> &DeclarationIndex {
        self.recorded.get_or_init(|| {
            let present = self.observed.resources.iter().filter(|resource| !resource.removed);
            (present.filter(|resource| live::is_attachment(&resource.resource_type)))
                .map(|resource| {
                    live::declaration(self.id, resource, live::recorded_properties(resource))
                })
                .filter(|declared| {
                    live::has_needed_properties(&declared.resource_type, &declared.properties)
                })
                .map(Arc::new)
                .collect()
        })
    }
}

impl LiveEvidence<'_> {
    /// Whether the findings can differ from those of the drift record alone.
    pub fn affects_findings(&self) -> bool {
        let is_edited_policy = live::is_policy_type(&self.observed.resource_type)
            && self.observed.status() == ResourceStatus::Modified;
        self.may_have_additions || is_edited_policy || self.read.is_some()
    }

    pub fn observation(&self) -> Option<&LiveObservation> {
        self.read.as_ref().map(|(observation, _)| *observation)
    }

    /// What the live read found in the place of hidden values.
    pub fn hidden_values(&self) -> &[String] {
        self.read.as_ref().map_or(&[], |(_, live)| &live.hidden_values)
    }

    /// The values that the expected document has in clear text, although the template hides them.
    pub fn hidden_in(&self, documents: &Documents) -> Vec<String> {
        let template = self.stack.observed.hidden_properties.get(&self.observed.logical_id);
        template.map(|template| mask::hidden_in(documents, template)).unwrap_or_default()
    }

    /// Adds the live read's comparison to CloudFormation's, and sets the findings of both.
    pub fn classify(&self, stack: &Stack, resource: &mut Resource) {
        resource.comparisons.extend(self.comparison());
        let mut findings = self.findings_of_record(stack, resource);
        if let Some((observation, live)) = &self.read {
            // In the lists that it reads, the live read's word replaces a guess from AWS's
            // documents.
            let lists = live::lists(&observation.declared).filter(|list| {
                live.has_result && !live.not_compared.iter().any(|path| *path == list.path)
            });
            let lists = lists.collect_vec();
            findings.retain(|finding| {
                let is_read = finding
                    .difference()
                    .is_some_and(|found| lists.iter().any(|list| list.contains(found)));
                finding.verdict != Verdict::Unreported || !is_read
            });
            findings.extend(findings_of_read(stack, resource, observation, live));
        }
        let differs = findings.iter().any(|finding| finding.source == Source::Live);
        if let Some(live) =
            resource.comparisons.last_mut().filter(|last| last.source == Source::Live)
        {
            live.differences
                .retain(|kept| findings.iter().any(|finding| finding.difference() == Some(kept)));
            if differs && live.status != ResourceStatus::Deleted {
                live.status = ResourceStatus::Modified;
            }
        }
        resource.findings = findings;
    }

    /// It is MODIFIED too if any of its differences turns out to be more than a spelling.
    fn comparison(&self) -> Option<Comparison> {
        let (observation, live) = self.read.as_ref()?;
        let detail = live.failure.as_ref().map(advice).or_else(|| live.unknown.clone());
        Some(Comparison {
            source: Source::Live,
            status: match detail {
                _ if live.is_absent => ResourceStatus::Deleted,
                _ if live.confirms_record => ResourceStatus::Modified,
                Some(_) => ResourceStatus::Unknown,
                None => ResourceStatus::InSync,
            },
            checked_at: Some(observation.read_at),
            documents: live.documents.clone(),
            differences: live.differences.clone(),
            covers: match live.has_result {
                true => Covers::Properties { except: live.not_compared.clone() },
                false => Covers::Nothing,
            },

            detail,
            missing_targets: missing_targets(observation),
            hidden_values: self.hidden_in(&live.documents),
            ..Comparison::default()
        })
    }

    fn findings_of_record(&self, stack: &Stack, resource: &mut Resource) -> Vec<Finding> {
        let Some(record) = self.observed.record.as_deref().filter(|_| self.may_have_additions)
        else {
            let mut findings = verdict::classify(&stack.scope, resource, Source::CloudFormation);
            let policy = self.recorded_declaration(stack);
            let owners = Owners::new(&policy, [], None);
            findings.iter_mut().for_each(|finding| excuse_statement(finding, &owners));
            return findings;
        };
        let holder = self.recorded_declaration(stack);
        let observation = self.observation();
        let replies = observation.and_then(|observation| observation.replies.as_ref().ok());
        let declarations =
            self.stack.recorded_attachments().possibly_on(&targets(&holder, replies));
        let recorded = OwnerSearch { declarations, ..OwnerSearch::default() };
        let inspection = self.stack.observed.inspections.get(&resource.logical_id);
        let prevented = self.search_failure().map(|failure| OwnerSearch {
            unfinished: Some(Unverified::Failed(failure)),
            ..OwnerSearch::default()
        });
        let search =
            inspection.and_then(|inspection| inspection.owners.as_deref()).or(prevented.as_ref());
        let searches =
            [Some(&recorded), search, observation.map(|observation| &observation.owners)];
        let owners = Owners::new(&holder, searches.into_iter().flatten(), replies);

        if let Some(comparison) = resource.comparisons.first_mut() {
            comparison.differences = owners.separate(record);
            // What the holder itself declares is on both sides of the record, even of an old one.
            let expected = record.documents.expected.as_deref().and_then(diff::embedded);
            owners.hidden_values(&expected.unwrap_or_default()).mask_additions(comparison);
        }
        let mut findings = verdict::classify(&stack.scope, resource, Source::CloudFormation);
        let named: HashSet<_> = (findings.iter().filter_map(Finding::difference))
            .filter_map(|found| Some(Addition::of(&holder, found)?.key()))
            .collect();
        let mut replacements = Addition::in_record(&holder, record);
        replacements.retain(|addition| !named.contains(&addition.key()));
        for finding in &mut findings {
            if let Some(addition) =
                finding.difference().and_then(|found| Addition::of(&holder, found))
            {
                explain(finding, &addition, &owners, search, replies);
                if finding.verdict == Verdict::Real && !addition.owner_types().is_empty() {
                    self.mark_outdated(finding, &addition, record);
                }
            } else if let Some(rival) =
                finding.difference().and_then(|found| owners.rival_at(found))
            {
                overwrite(finding, rival.to_string());
            } else {
                let caution =
                    |addition| caution_for_replacement(finding, addition, &owners, search, replies);
                let mut replacing = replacements.iter().filter(|addition| {
                    finding.difference().is_some_and(|found| {
                        found.kind != DifferenceKind::Remove && addition.list.contains(found)
                    })
                });
                finding.caution = replacing.find_map(caution);
            }
        }
        findings
    }

    fn recorded_declaration(&self, stack: &Stack) -> Declaration {
        live::declaration(&stack.id, self.observed, live::recorded_properties(self.observed))
    }

    /// What would have kept the engine from searching for the owners of the record's additions.
    fn search_failure(&self) -> Option<Failure> {
        let stack = self.stack.observed;
        if stack.summary.as_ref()?.state.is_deploying() {
            return Some(Failure::new(Cause::WrongState, Reason::Deploying.to_string()));
        }

        let detection = stack.detection.as_ref().and_then(|detection| detection.failure.as_ref());
        stack
            .load
            .failure()
            .or(detection)
            .or(self.observed.failed_check.as_ref().map(|check| &check.failure))
            .cloned()
    }

    /// A resource that declared the addition may have left its stack since the record was made.
    fn mark_outdated(&self, finding: &mut Finding, addition: &Addition, record: &ResourceDrift) {
        let later = self.read.as_ref().filter(|(read, _)| read.read_at >= record.read_at);
        let deployed_at = self.stack.observed.summary.as_ref().and_then(|stack| stack.deployed_at);
        let is_older = record.valid_at().is_some_and(|at| Some(at) < deployed_at);
        match later.and_then(|(read, _)| addition.is_in(read.replies.as_ref().ok()?)) {
            Some(false) => suspect(finding, "a later live read does not show it".to_owned()),
            None if is_older => {
                finding.unverified = Some(Box::new(Unverified::OlderThanDeployment))
            }
            Some(true) | None => {}
        }
    }

    /// Changes the gap that CloudFormation's results leave.
    pub fn adjust_gap(&self, resource: &mut Resource) {
        let Some((_, live)) = &self.read else { return };
        let is_partial =
            resource.comparison(Source::Live).is_some_and(|read| read.detail.is_some());
        resource.gap.take_if(|gap| match live::coverage(&resource.resource_type) {
            LiveCoverage::AllButTags if gap.kind == GapKind::NeverRun => !is_partial,
            LiveCoverage::Whole => true,
            LiveCoverage::AllButTags => {
                matches!(gap.kind, GapKind::NothingCompared | GapKind::Unsupported)
            }
            LiveCoverage::Additions | LiveCoverage::Nothing => false,
        });
        let kind = match live.failure.as_ref().map(|failure| failure.cause) {
            Some(Cause::Denied) => GapKind::Denied,
            Some(Cause::Throttled) => GapKind::Throttled,
            Some(_) => GapKind::Unreadable,
            None => GapKind::LiveReadIncomplete,
        };
        if let Some(detail) = resource.comparison(Source::Live).and_then(|live| live.detail.clone())
            && (resource.gap.is_none() || kind.is_failure())
        {
            resource.gap = Some(Gap { source: Source::Live, ..Gap::stated(kind, detail) });
        }
    }
}

fn findings_of_read(
    stack: &Stack,
    resource: &Resource,
    observation: &LiveObservation,
    live: &LiveComparison,
) -> Vec<Finding> {
    let mut findings = verdict::classify(&stack.scope, resource, Source::Live);
    if findings.is_empty() {
        return findings;
    }
    let (declared, search) = (&*observation.declared, &observation.owners);
    let replies = observation.replies.as_ref().ok();
    let owners = Owners::new(declared, [search], replies);
    for finding in findings.iter_mut().filter(|finding| finding.verdict != Verdict::Equivalent) {
        let difference = finding.difference().cloned();
        if let Some(addition) = difference.as_ref().and_then(|found| Addition::of(declared, found))
        {
            describe_child(finding, declared, &addition);
            explain(finding, &addition, &owners, Some(search), replies);
        } else if let Some(rival) = live
            .overwritten_by
            .clone()
            .or_else(|| Some(owners.rival_at(difference.as_ref()?)?.to_string()))
        {
            overwrite(finding, rival);
        } else if live::is_policy_type(&declared.resource_type) {
            excuse_statement(finding, &owners);
            finding.caution = finding.caution.take().or_else(|| unread_stacks(Some(search)));
            let deploying = owners.rival_being_deployed().map(being_deployed);
            unverify(finding, deploying.or_else(|| search.unfinished.clone()));
        }
        if difference.is_some_and(|found| live.doubtful.contains(&found)) {
            suspect(
                finding,
                "the template has a hidden or unresolved value here, which may explain it"
                    .to_owned(),
            );
            unverify(finding, observation.declarations_failure.clone().map(Unverified::Failed));
        }
        unverify(finding, observation.unconfirmed.clone().map(Unverified::Failed));
    }
    // A service's own spelling of what was deployed is not worth showing.
    findings.retain(|finding| finding.verdict != Verdict::Equivalent);
    findings
}

/// The rules for severities know properties, and an added child is none.
fn describe_child(finding: &mut Finding, parent: &Declaration, addition: &Addition) {
    let row = Children::at(&parent.resource_type, addition.list.path.trim_start_matches('/'));
    if let Some(row) = row.filter(|row| row.severity <= finding.severity) {
        let name = row.name(&addition.item).filter(|_| !finding.secret);
        let name = name.map(|name| format!(": {}", text::cut(&name, 60))).unwrap_or_default();
        (finding.severity, finding.headline) = (row.severity, format!("{} added{name}", row.noun));
    }
}

/// The targets whose services say that they do not exist.
fn missing_targets(observation: &LiveObservation) -> Vec<String> {
    let replies = observation.replies.iter().flatten();
    let missing =
        replies.filter(|(_, reply)| reply.as_ref().is_ok_and(|reply| reply.items.is_none()));
    let names = missing.flat_map(|(read, _)| values::names_in(read));
    let is_attachment = live::checking(&observation.declared.resource_type).is_some();
    names.filter(|_| is_attachment).map(str::to_owned).collect()
}

pub(super) fn advice(failure: &Failure) -> String {
    match failure.cause {
        Cause::Denied => format!("{failure} To check without live reads, pass --no-deep."),
        _ => failure.message.clone(),
    }
}

//! What a route has missed, because scans that sent it nothing have marked it as known.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::assess::EarlierFinding;
use crate::assess::EarlierFindings;
use crate::model::{Change, StackId, ValueDigest};
use crate::report::Report;
use crate::report::baseline::MEMORY;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Backlog {
    /// The time of the first of those scans.
    since: Timestamp,
    /// The ids of findings, and of stacks that drifted without details.
    findings: BTreeSet<String>,
    fixed: Vec<EarlierFinding>,
    /// The keys of errors.
    errors: BTreeSet<String>,
    /// By id, the digest that a masked value had before a scan with another history replaced it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    digests: BTreeMap<String, String>,
}

impl Backlog {
    pub(in crate::report) fn new(since: Timestamp) -> Self {
        Self {
            since,
            findings: BTreeSet::new(),
            fixed: Vec::new(),
            errors: BTreeSet::new(),
            digests: BTreeMap::new(),
        }
    }

    /// A route that has had no alert for longer is taken to be out of use.
    pub(in crate::report) fn is_recent(&self, now: Timestamp) -> bool {
        now.duration_since(self.since) < MEMORY
    }

    /// Adds the report's news, and drops what it shows to be out of date.
    pub(in crate::report) fn add(&mut self, report: &Report, earlier: &EarlierFindings) {
        let Some(since) = &report.since else { return };
        let findings = || {
            report
                .assessment
                .findings()
                .map(|found| found.finding)
                .filter(|finding| finding.needs_attention())
        };
        let present: BTreeSet<_> = findings().map(|finding| finding.id.to_string()).collect();
        let is_fixed_again = |old: &EarlierFinding| since.fixed.iter().any(|new| new.id == old.id);
        self.fixed.retain(|old| {
            !is_fixed_again(old) && old.id.as_ref().is_none_or(|id| !present.contains(id))
        });
        for fixed in &since.fixed {
            let was_waiting = fixed.id.as_ref().is_some_and(|id| self.findings.remove(id));
            self.fixed.push(EarlierFinding {
                pending: fixed.pending.or(was_waiting.then_some(Change::New)),
                ..fixed.clone()
            });
        }

        let news = findings()
            .filter(|finding| finding.is_verified() && finding.change.is_some_and(Change::is_news));
        self.findings.extend(news.map(|finding| finding.id.to_string()));
        for finding in findings().filter(|finding| finding.change == Some(Change::Unknown)) {
            if let Some(digest) = earlier.keyed_digest(&finding.id) {
                self.digests.entry(finding.id.to_string()).or_insert_with(|| digest.to_owned());
            }
        }
        let stacks = report
            .drifted_without_detail()
            .filter(|stack| !since.announced_stacks.contains(&stack.id));
        self.findings.extend(stacks.map(|stack| stack.id.to_string()));

        let errors: BTreeSet<_> =
            report.errors.iter().flat_map(|error| report.error_keys(error)).collect();
        self.errors.retain(|key| errors.contains(key));
        self.errors.extend(errors.difference(&since.announced_errors).cloned());
    }

    /// The report as the route is to see it. The backlog holds the report's own news too.
    pub fn marked(&self, report: &Report) -> Report {
        let mut report = report.clone();
        let resources =
            report.assessment.stacks.values_mut().flat_map(|stack| &mut stack.resources);
        for finding in resources.flat_map(|resource| &mut resource.findings) {
            if self.findings.contains(&finding.id.to_string()) {
                finding.change =
                    finding.change.filter(|change| change.is_news()).or(Some(Change::New));
            }
            let known = self.digests.get(&finding.id.to_string());
            let known = ValueDigest::stored(known.map(|digest| digest.as_str().into()));
            if known.is_same(&finding.digest) == Some(false) {
                finding.change = finding.change.min(Some(Change::Changed));
            }
        }
        if let Some(since) = &mut report.since {
            for earlier in since.unverified.iter_mut().chain(&mut since.not_selected) {
                if earlier.id.as_ref().is_some_and(|id| self.findings.contains(id)) {
                    earlier.pending = earlier.pending.or(Some(Change::New));
                }
            }
            since.fixed.clone_from(&self.fixed);
            since.announced_errors.retain(|key| !self.errors.contains(key));
            since.announced_stacks.retain(|id: &StackId| !self.findings.contains(id.as_str()));
        }
        report
    }
}

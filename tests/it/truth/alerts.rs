//! The rule for alerts: along a chain of reports, a route hears of each finding once.

use std::collections::{HashMap, HashSet};

use super::answers::{Finding, Report};
use super::rules::{Breach, Rule};

pub const ROUTE: &str = "--notify-sns arn:aws:sns:eu-west-1:111122223333:drift";

/// What the route knows after a report, by the findings' ids.
#[derive(Clone, Debug, Default)]
pub struct Heard {
    /// The value that it was told. `None` where the finding may or may not be announced again.
    values: HashMap<String, Option<String>>,
    /// An alerting scan is part of the chain.
    has_route: bool,
    /// A deployment can change the expected value, and so the headline, which is news.
    headlines: HashSet<String>,
}

impl Heard {
    /// After a scan that did not alert, or whose alert met a fault.
    pub fn after_silent(&self, report: &Report, was_tried: bool) -> Self {
        let mut next = self.clone();
        for (id, value) in &mut next.values {
            let is_same =
                |finding: &Finding| finding.id == *id && Some(&finding.value) == value.as_ref();
            if was_tried || !open(report).any(is_same) && !report.unchecked.contains(id) {
                *value = None;
            }
        }
        // What was found before the route's first scan is that scan's baseline.
        if was_tried || !self.has_route {
            next.values.extend(open(report).map(|finding| (finding.id.clone(), None)));
        }
        next
    }

    /// `message` is empty if nothing was sent.
    pub fn after_alert(&self, report: &Report, message: &str) -> (Self, Vec<Breach>) {
        let listed = message.split_once("\nFindings\n").map_or("", |(_, rest)| rest);
        let listed = listed
            .split("\nErrors\n")
            .next()
            .and_then(|part| part.split("\nFixed\n").next())
            .unwrap_or_default();
        let is_known =
            |finding: &Finding| self.values.get(&finding.id) == Some(&Some(finding.value.clone()));
        let mut breaches = Vec::new();
        for finding in open(report) {
            let is_listed = listed.contains(&finding.headline);
            let is_optional = self.values.get(&finding.id) == Some(&None);
            let all_alike_are_known = open(report)
                .filter(|other| other.headline.contains(&finding.headline))
                .all(is_known);
            if !is_listed && !is_known(finding) && !is_optional {
                breaches.push(Breach::new(
                    Rule::AnnouncedOnce,
                    "a finding is not announced",
                    &finding.text,
                ));
            } else if is_listed
                && all_alike_are_known
                && self.headlines.contains(&finding.headline)
                && report.unchecked.is_empty()
            {
                breaches.push(Breach::new(
                    Rule::AnnouncedOnce,
                    "a finding is announced again",
                    &finding.text,
                ));
            }
        }
        let mut values = self.values.clone();
        values.retain(|id, _| report.unchecked.contains(id));
        values.extend(
            report
                .unchecked
                .iter()
                .filter(|id| !self.values.contains_key(*id))
                .map(|id| (id.clone(), None)),
        );
        values
            .extend(open(report).map(|finding| (finding.id.clone(), Some(finding.value.clone()))));
        let headlines = open(report).map(|finding| finding.headline.clone()).collect();
        (Self { values, has_route: true, headlines }, breaches)
    }
}

fn open(report: &Report) -> impl Iterator<Item = &Finding> {
    report.findings.iter().filter(|finding| finding.needs_attention && finding.is_verified)
}

//! The inbox of findings over every stack and instance.

use itertools::Itertools;

use crate::app::list::List;
use crate::app::overview::Overview;
use crate::app::search::EXACT_ONLY;
use crate::model::Severity;
use crate::report::Earlier;
use crate::triage::inbox::{Key, Row};

#[derive(Default)]
pub struct FindingsScreen {
    pub list: List<Key>,
    pub severity: Option<Severity>,
    /// Equivalent and accepted findings are listed too.
    pub unfolded: bool,
    pub by_spread: bool,
    /// Since the earlier report.
    pub fixed: Vec<Earlier>,
}

impl FindingsScreen {
    fn all<'a>(&self, overview: &'a Overview) -> &'a [Row] {
        if self.unfolded { &overview.inbox.rows } else { overview.inbox.open() }
    }

    pub fn refresh(&mut self, overview: &Overview) {
        let all = self.all(overview);
        let rows = (all.iter())
            .filter(|row| self.severity.is_none_or(|it| it == row.finding.severity))
            .sorted_by_key(|row| self.by_spread.then_some(row.places.len()))
            .map(|row| row.key.clone());
        self.list.fill(rows.collect(), all.len(), |key| text(overview, key));
    }

    pub fn search(&mut self, overview: &Overview) {
        self.list.search(|key| text(overview, key));
    }

    /// Filters by the next severity that occurs, and after the last by none.
    pub fn cycle_severity(&mut self, overview: &Overview) {
        let severities = self.all(overview).iter().map(|row| row.finding.severity);
        self.severity = severities.filter(|&it| Some(it) > self.severity).min();
    }
}

fn text(overview: &Overview, key: &Key) -> String {
    let Some(Row { finding, label, resource_type, places, .. }) = overview.finding(key) else {
        return String::new();
    };
    let (severity, verdict) = (finding.severity.as_str(), finding.verdict.as_str());
    let change = finding.change.map_or("", |change| change.as_str());
    let path = finding.difference().map_or("", |difference| &difference.path);
    let places = places.iter().map(|it| format!("{} {}", it.stack, it.logical_id)).join(" ");
    format!(
        "{} {label} {resource_type}{EXACT_ONLY}{severity} {verdict} {change} {path} {places}",
        finding.headline
    )
}

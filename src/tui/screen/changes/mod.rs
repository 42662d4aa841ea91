//! The Changes tab: the writes and deployments since a time, newest first.

mod draw;

use jiff::Timestamp;

use crate::assess::changes::{ChangeKind, ChangeResult, ChangeRow};
use crate::model::{Assessment, ResourceId, StackId};
use crate::tui::app::list::{List, RowKey, cycle};
use crate::tui::app::overview::Overview;
use crate::tui::app::search::{self, EXACT_ONLY};

/// A row stays the same when its resource is found, so the cursor stays on it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ChangeKey {
    /// The event's id, and the row's position among those of the event.
    Write(String, usize),
    Deployment(Option<StackId>, Timestamp),
}

impl RowKey for ChangeKey {}

impl ChangeKey {
    /// One for each row.
    pub fn of_rows(rows: &[ChangeRow]) -> impl Iterator<Item = Self> {
        let of_one_write = rows.chunk_by(|a, b| a.write.is_some() && a.write == b.write);
        of_one_write.flat_map(|rows| rows.iter().enumerate()).map(|(nth, row)| match &row.write {
            Some(write) => Self::Write(write.id.clone(), nth),
            None => Self::Deployment(row.stack.clone(), row.at),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeFilter {
    NeedsAttention,
    Outside,
    Deployments,
}

impl ChangeFilter {
    pub fn label(self) -> &'static str {
        match self {
            Self::NeedsAttention => "what needs attention",
            Self::Outside => "outside CloudFormation",
            Self::Deployments => "deployments",
        }
    }

    fn keeps(self, row: &ChangeRow) -> bool {
        match self {
            Self::NeedsAttention => row.result == ChangeResult::NeedsAttention,
            Self::Outside => row.kind == ChangeKind::Outside,
            Self::Deployments => row.kind == ChangeKind::Deployment,
        }
    }
}

#[derive(Default)]
pub struct ChangesScreen {
    pub list: List<ChangeKey>,
    pub filter: Option<ChangeFilter>,
    /// Only what the principals with this name did, in any role.
    pub person: Option<String>,
}

impl ChangesScreen {
    pub fn refresh(&mut self, overview: &Overview, assessment: &Assessment) {
        let all = &overview.changes.rows;
        let is_by_person = |row: &ChangeRow| {
            self.person.is_none()
                || self.person.as_ref() == row.write.as_ref().map(|write| &write.principal.name)
        };
        let rows = ChangeKey::of_rows(all).zip(all).filter(|(_, row)| {
            is_by_person(row) && self.filter.is_none_or(|filter| filter.keeps(row))
        });
        let rows = rows.map(|(key, _)| key).collect();
        self.list
            .fill(rows, all.len(), |key, out| write_text(overview.change(key), assessment, out));
    }

    pub fn search(&mut self, overview: &Overview, assessment: &Assessment) {
        self.list.search(|key, out| write_text(overview.change(key), assessment, out));
    }

    pub fn cycle_filter(&mut self) {
        use ChangeFilter::*;
        self.filter =
            cycle(&[None, Some(NeedsAttention), Some(Outside), Some(Deployments)], self.filter);
    }

    pub fn selected<'a>(&self, overview: &'a Overview) -> Option<&'a ChangeRow> {
        overview.change(self.list.selected()?)
    }

    /// The resources of all rows, or of those that are marked or selected.
    pub fn resource_ids(&self, overview: &Overview, all: bool) -> Vec<ResourceId> {
        self.list.chosen(all).iter().filter_map(|key| overview.change(key)?.resource_id()).collect()
    }
}

fn write_text(row: Option<&ChangeRow>, assessment: &Assessment, out: &mut String) {
    let Some(row) = row else { return };
    if let Some(write) = &row.write {
        search::write_words(
            out,
            [&*write.principal.to_string(), &write.event_name, &write.service],
        );
    }
    search::write_words(out, row.stack_name.iter().chain(&row.logical_id).map(String::as_str));
    out.push(EXACT_ONLY);
    let kind = if row.kind == ChangeKind::Deployment { "deployment" } else { "outside" };
    search::write_words(out, [kind, &row.scope.account, &row.scope.region]);
    for finding in row.findings(assessment) {
        search::write_words(out, [finding.severity.as_str(), &finding.headline]);
    }
    if let Some(stack) = row.stack.as_ref().and_then(|id| assessment.stack(id)) {
        search::write_tags(out, stack);
    }
}

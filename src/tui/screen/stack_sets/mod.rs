//! The list of StackSets.

mod draw;

use itertools::Itertools;

use crate::model::{Assessment, StackDriftStatus, StackSetId};
use crate::tui::app::list::{List, RowKey};
use crate::tui::app::overview::{Overview, StatusCounts};

#[derive(Default)]
pub struct StackSetsScreen {
    pub list: List<StackSetId>,
    pub status: Option<StackDriftStatus>,
    pub by_name: bool,
    pub status_counts: StatusCounts,
}

impl RowKey for StackSetId {}

impl StackSetsScreen {
    pub fn refresh(&mut self, assessment: &Assessment, overview: &Overview) {
        let sets =
            assessment.stack_sets.values().map(|set| (overview.drift_status(set), &set.summary.id));
        self.status_counts = StatusCounts::default();
        sets.clone().for_each(|(drift_status, _)| self.status_counts.add(drift_status));
        let rows = sets
            .filter(|&(drift_status, id)| {
                self.status.is_none_or(|it| it == drift_status) || self.list.pinned() == Some(id)
            })
            .sorted_by_key(|&(drift_status, id)| ((!self.by_name).then_some(drift_status), id))
            .map(|(_, id)| id.clone())
            .collect();
        self.list.fill(rows, self.status_counts.total(), |id, out| *out += &text(assessment, id));
    }

    pub fn search(&mut self, assessment: &Assessment) {
        self.list.search(|id, out| *out += &text(assessment, id));
    }
}

fn text(assessment: &Assessment, id: &StackSetId) -> String {
    let summary = assessment.stack_sets.get(id).map(|set| &set.summary);
    let model = summary.and_then(|it| it.permission_model.as_deref()).unwrap_or_default();
    [id.name(), summary.map_or("", |it| &it.scope.region), model].join(" ")
}

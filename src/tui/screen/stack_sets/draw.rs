//! The list of StackSets.

use ratatui::text::{Line, Span};

use super::{StackSetsScreen, model};
use crate::model::{Load, RunState, ScanStepKind, ScanStepState, StackDriftStatus, StackSet};
use crate::text;
use crate::tui::app::order::Order;
use crate::tui::draw::cells::joined;
use crate::tui::draw::table::{Column, Table};
use crate::tui::draw::{Canvas, View, plain, span};

impl View<'_> {
    pub(super) fn stack_sets(self, canvas: &mut Canvas<'_>, screen: &StackSetsScreen) {
        let (assessment, overview) = (&self.app.assessment, &self.app.overview);
        let status_counts =
            self.status_counts(screen.status_counts, self.geometry.inner_width.saturating_sub(18));
        self.frame(canvas, self.title("StackSets", screen.status_counts.total(), status_counts));
        self.list_status(canvas, &screen.list, screen.status.map(StackDriftStatus::word), None);
        let sets = assessment.stack_sets.values();
        let longest_name = sets.clone().map(|set| set.summary.id.name().len()).max();
        let longest_region = sets.map(|set| set.summary.scope.region.len()).max();
        let columns = [
            Column::text("STACKSET", longest_name.unwrap_or(0), 16, 40).sorts(Order::Name),
            Column::fixed("DRIFT", 13).sorts(Order::Worst),
            Column::headline("INSTANCES").sorts(Order::Severity),
            Column::fixed("REGION", longest_region.unwrap_or(0).max(6))
                .optional(0)
                .sorts(Order::Region),
            Column::fixed("MODEL", 21).optional(1).sorts(Order::Type),
            Column::number("CHECKED", 7).sorts(Order::OldestCheck),
        ];
        let table = Table::new(columns, self.geometry.inner_width);
        self.table(canvas, &screen.list, &table, |_, id| {
            let set = assessment.stack_sets.get(id)?;
            Some([
                plain(id.name()).into(),
                self.set_state(set).into(),
                self.run(set).unwrap_or_else(|| self.instance_counts(set, table.width_of(2))),
                plain(&set.summary.scope.region).into(),
                self.dim(model(set)),
                self.age(overview.checked_at(set)).into(),
            ])
        });
        self.empty_list(canvas, &screen.list, || {
            let mut listings = assessment
                .steps
                .iter()
                .filter(|(it, _)| it.kind == ScanStepKind::StackSets)
                .peekable();
            let unbegun = listings.peek().is_none();
            match self.app.is_connected()
                && (unbegun || listings.any(|(_, it)| *it == ScanStepState::Loading))
            {
                true => format!("{} Listing StackSets…", self.spinner()),
                false => "No StackSet was listed. Use the account and region where it was created."
                    .to_owned(),
            }
        });
        let selected = screen.list.selected().and_then(|id| assessment.stack_sets.get(id));
        let room = self.geometry.inner_width.saturating_sub(2);
        self.pane(canvas, selected.map(|set| self.instance_counts(set, room)));
    }

    /// AWS's own status ignores the instances that failed, so only drift is shown before they are
    /// listed.
    pub(in crate::tui) fn set_state(self, set: &StackSet) -> Span<'static> {
        match self.app.overview.drift_status(set) {
            StackDriftStatus::NotChecked if !set.listed && self.app.is_connected() => {
                span("… listing", self.theme.accent())
            }
            status => self.drift_status(status),
        }
    }

    fn instance_counts(self, set: &StackSet, room: usize) -> Line<'static> {
        let status_counts = self.app.overview.instances(set);
        match &set.load {
            Load::Failed(_) => span("could not be listed", self.theme.warning()).into(),
            _ if !set.listed && self.app.is_connected() => {
                self.dim(format!("{} listed so far", text::number(status_counts.total())))
            }
            _ if status_counts.total() == 0 => self.dim("none"),
            // An instance's own stack may have been deployed, edited or changed by hand since.
            _ if self.app.overview.drift_status(set) == StackDriftStatus::InSync
                && self.app.overview.sets_by_record.contains(&set.summary.id) =>
            {
                let caveat = span(" by its record; stacks not read", self.theme.warning());
                joined([self.status_counts(status_counts, room), caveat.into()])
            }
            _ => self.status_counts(status_counts, room),
        }
    }

    /// The set's drift run with AWS's own counts, while there is one.
    pub(in crate::tui) fn run(self, set: &StackSet) -> Option<Line<'static>> {
        let run = set.run.as_ref()?;
        let verb = match run.state {
            RunState::Starting => "starting",
            RunState::AwaitingDeployment => "awaiting a deployment",
            RunState::Queued => "QUEUED",
            RunState::Running => "checking",
            RunState::Stopping => "stopping",
            RunState::Succeeded | RunState::Failed(_) => return None,
        };
        let mut line = Line::from(self.under_way(verb, run.since));
        if let Some(counts) = run.counts.filter(|counts| counts.total > 0) {
            let (done, total) = (counts.done() as usize, counts.total as usize);
            line.push_span(plain(" "));
            line.extend(self.bar(done, total, self.geometry.inner_width / 14, self.theme.accent()));
            line.push_span(plain(format!(" {}/{}", text::number(done), text::number(total))));
            for (count, drift_status) in [
                (counts.drifted, StackDriftStatus::Drifted),
                (counts.failed, StackDriftStatus::Unknown),
            ] {
                let (mark, style) = self.mark_of(drift_status);
                line.extend((count > 0).then(|| span(format!(" {mark} {count}"), style)));
            }
        }
        Some(line)
    }
}

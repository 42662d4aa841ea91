//! The list of StackSets.

use ratatui::text::Line;

use crate::model::{
    CallAs, Load, RunState, ScanStepKind, ScanStepState, StackDriftStatus, StackSet,
};
use crate::text;
use crate::tui::app::stack_set_notes;
use crate::tui::draw::frame::ListSettings;
use crate::tui::draw::table::Column;
use crate::tui::draw::{Canvas, View, plain, span};
use crate::tui::screen::stack_sets::StackSetsScreen;

impl View<'_> {
    pub(in crate::tui) fn stack_sets(self, canvas: &mut Canvas<'_>, screen: &StackSetsScreen) {
        let (assessment, overview) = (&self.app.assessment, &self.app.overview);
        let status_counts =
            self.status_counts(screen.status_counts, self.geometry.inner_width.saturating_sub(18));
        self.frame(canvas, self.title("StackSets", screen.status_counts.total(), status_counts));
        let order = if screen.by_name { "by name" } else { "worst first" };
        self.list_status(
            canvas,
            &screen.list,
            &ListSettings { status: screen.status.map(StackDriftStatus::word), order },
        );
        let columns = [
            Column::growing("STACKSET", 16, 32).name(),
            Column::fixed("REGION", 12).from(110),
            Column::fixed("MODEL", 25).from(130),
            Column::fixed("DRIFT", 13),
            Column::fixed("CHECKED", 8),
            Column::growing("INSTANCES", 26, usize::MAX),
        ];
        self.table(canvas, &screen.list, &columns, |_, id| {
            let set = assessment.stack_sets.get(id)?;
            Some([
                plain(id.name()).into(),
                plain(&set.summary.scope.region).into(),
                self.dim(model(set)),
                self.drift_status(overview.drift_status(set)).into(),
                self.age(overview.checked_at(set)).into(),
                self.run(set).unwrap_or_else(|| self.instance_counts(set)),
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
        self.row_details(canvas, || {
            let set = assessment.stack_sets.get(screen.list.selected()?)?;
            let mut lines =
                vec![self.status_counts(overview.instances(set), self.geometry.inner_width)];
            for (tone, note) in stack_set_notes(set) {
                lines.extend(self.wrapped(&note, self.tone(tone)));
            }
            let description = set.summary.description.as_deref().unwrap_or(set.summary.id.as_str());
            lines.push(self.prose(description, self.theme.dim()).into());
            lines.truncate(self.geometry.details_height);
            Some(lines)
        });
    }

    fn instance_counts(self, set: &StackSet) -> Line<'static> {
        let status_counts = self.app.overview.instances(set);
        match &set.load {
            Load::Failed(_) => span("could not be listed", self.theme.warning()).into(),
            _ if !set.listed && self.app.is_connected() => {
                self.dim(format!("… {}", text::number(status_counts.total())))
            }
            _ if status_counts.total() == 0 => self.dim("none"),
            _ => self
                .status_counts(status_counts, self.geometry.inner_width.saturating_sub(60).min(50)),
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

fn model(set: &StackSet) -> String {
    let model = set.summary.permission_model.as_deref().unwrap_or_default();
    let delegated = if set.summary.call_as == CallAs::DelegatedAdmin { " (org)" } else { "" };
    model.to_lowercase().replace('_', "-") + delegated
}

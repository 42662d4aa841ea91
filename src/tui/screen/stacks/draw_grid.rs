//! A StackSet at a glance: one symbol for each instance.

use ratatui::text::Line;

use crate::model::StackDriftStatus;
use crate::text;
use crate::tui::app::Click;
use crate::tui::draw::{Canvas, View, plain, span};
use crate::tui::screen::stacks::StacksScreen;
use crate::tui::screen::stacks::grid::{Grid, LABEL_WIDTH};

impl View<'_> {
    pub(super) fn grid(self, canvas: &mut Canvas<'_>, screen: &StacksScreen, grid: &Grid) {
        let (assessment, theme, geometry) = (&self.app.assessment, self.theme, self.geometry);
        let stack = |row: usize| assessment.stack_at(*screen.list.row(row)?);
        let status = |row| {
            Some(screen.family(assessment, assessment.position(&stack(row)?.id)?)?.drift_status)
        };
        let (left, room) = (1 + LABEL_WIDTH, geometry.inner_width.saturating_sub(LABEL_WIDTH));
        if geometry.inner_height > 0 {
            let headings =
                grid.headings.iter().map(|it| span(text::pad(it, grid.cell_width), theme.dim()));
            canvas.render(
                (left, geometry.frame_top + 1),
                (room, 1),
                headings.collect::<Line<'_>>(),
            );
        }
        for (y, at) in (geometry.first_row()..).zip(grid.cursor.window(geometry.rows)) {
            let Some(line) = grid.lines.get(at) else { continue };
            canvas.line((4, y), LABEL_WIDTH - 4, plain(&line.label).into());
            if let Some(caption) = &line.caption {
                canvas.line((left, y), room, self.dim(caption));
            }
            for (column, &row) in line.cells.iter().enumerate() {
                let Some((row, status)) = row.and_then(|row| Some((row, status(row)?))) else {
                    continue;
                };
                let (mark, style) = match self.mark_of(status) {
                    // What is wrong must stand out among hundreds that are not.
                    (mark, style) if status <= StackDriftStatus::Unknown => {
                        (mark, theme.badge(style))
                    }
                    mark => mark,
                };
                let selected = row == screen.list.cursor.at;
                let style = if selected { theme.badge(theme.accent()).underlined() } else { style };
                let shown =
                    if grid.headings.is_empty() { mark.to_owned() } else { format!(" {mark} ") };
                canvas.line(
                    (left + column * grid.cell_width, y),
                    grid.cell_width,
                    span(shown, style).into(),
                );
                canvas.on_click(
                    (left + column * grid.cell_width, y),
                    grid.cell_width,
                    Click::Row(row),
                );
                if selected {
                    canvas.line((1, y), 1, span("▶", theme.accent()).into());
                }
            }
        }
        let selected = stack(screen.list.cursor.at).zip(status(screen.list.cursor.at));
        let title = selected.map(|(stack, status)| {
            let account = assessment.account_label(&stack.scope.account);
            let name = span(format!("{account} {}", stack.scope.region), theme.strong());
            self.dotted([vec![name], vec![self.stack_state(stack, status)]])
        });
        self.pane(canvas, title);
    }
}

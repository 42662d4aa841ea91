//! One resource: its findings, and expected against actual.

use ratatui::text::Line;

use super::draw_diff::DiffView;
use crate::diff::Layout;
use crate::model::{Finding, ResourceStatus};
use crate::text;
use crate::tui::draw::cells::{joined, padded};
use crate::tui::draw::{Canvas, View, plain, span};
use crate::tui::screen::detail::{DetailBody, DetailScreen};

impl View<'_> {
    pub(in crate::tui) fn detail(self, canvas: &mut Canvas<'_>, screen: &DetailScreen) {
        let geometry = self.geometry;
        self.frame(canvas, self.detail_title(screen));
        let header = screen.header_height().min(geometry.inner_height);
        let top = geometry.frame_top + 1 + header;
        let size = (geometry.inner_width, screen.height);
        if header > 0 {
            self.finding_list(canvas, screen, top - 1);
            self.divider(canvas, top - 1);
        }
        match &screen.body {
            DetailBody::Diff { diff, layout: Some(layout), equivalent } => {
                let selected = screen.selected_difference();
                let view = DiffView {
                    diff,
                    layout,
                    scroll: screen.scroll,
                    selected,
                    equivalent,
                    theme: self.theme,
                };
                canvas.render((1, top), size, view);
                self.pane_titles(canvas, layout, &screen.shown.bases(), top - 1);
            }
            DetailBody::Diff { layout: None, .. } => {}
            DetailBody::Explanation { lines, .. } => {
                let shown = lines.iter().skip(screen.scroll).take(size.1.saturating_sub(1));
                for (y, line) in (top + 1..).zip(shown) {
                    canvas.line((3, y), size.0.saturating_sub(2), self.page_line(line));
                }
            }
        }
        self.story(canvas, screen, top + size.1);
        if screen.lines() > size.1 {
            let last = (screen.scroll + size.1).min(screen.lines());
            self.corner(
                canvas,
                self.dim(format!("lines {}–{last} of {}", screen.scroll + 1, screen.lines())),
            );
        }
    }

    /// Draws the story under a divider at line `y`.
    fn story(self, canvas: &mut Canvas<'_>, screen: &DetailScreen, y: usize) {
        let has_story = !screen.story.is_empty();
        if has_story {
            self.divider(canvas, y);
        }
        // A notice lies between the panes and the bottom border.
        if let DetailBody::Diff { layout: Some(layout), .. } = &screen.body
            && let Some(divider) = layout.divider()
            && (has_story || self.app.notice.is_none())
        {
            canvas.line((1 + divider, y), 1, self.dim("┴"));
        }
        for (y, line) in (y + 1..).zip(&screen.story) {
            canvas.line((2, y), self.geometry.inner_width.saturating_sub(2), self.page_line(line));
        }
    }

    fn detail_title(self, screen: &DetailScreen) -> Line<'static> {
        let (resource, theme) = (&screen.shown, self.theme);
        let differences = resource.findings.iter().filter_map(Finding::difference).count();
        let title = match resource.shown_status() {
            _ if differences > 0 => text::count(differences, "difference"),
            _ if self.is_rechecking(&screen.resource_id) => "Checking it again".to_owned(),
            ResourceStatus::InSync => "No difference".to_owned(),
            status => status.as_str().to_owned(),
        };
        let position =
            (screen.order.len() > screen.listed).then(|| format!("at {}", screen.cursor.at + 1));
        let gap = resource.gap.as_ref().filter(|_| screen.diff().is_some());
        let masked = resource.findings.iter().any(|it| it.secret) && !self.app.reveal;
        let parts = [
            Some(span(title, theme.strong())),
            position.map(|it| span(it, theme.dim())),
            gap.map(|gap| span(gap.kind.label(), theme.warning())),
            masked.then(|| span("secrets masked", theme.dim())),
        ];
        self.dotted(parts.into_iter().flatten().map(|part| vec![part]))
    }

    fn finding_list(self, canvas: &mut Canvas<'_>, screen: &DetailScreen, end: usize) {
        let (theme, width) = (self.theme, self.geometry.inner_width.saturating_sub(1));
        let mut rows = self.geometry.frame_top + 1..end;
        for at in screen.cursor.window(screen.listed) {
            let Some(finding) = screen.order.get(at).and_then(|&it| screen.shown.findings.get(it))
            else {
                continue;
            };
            let selected = at == screen.cursor.at;
            let opening = Line::from(vec![
                span(if selected { "▶ " } else { "  " }, theme.accent()),
                self.sign(finding),
                plain(" "),
                padded(self.severity(finding), 9),
                padded(self.verdict(finding), 11),
            ]);
            let mut headline = self.headline(finding);
            if selected {
                headline.spans.iter_mut().for_each(|it| it.style = it.style.patch(theme.strong()));
            }
            let Some(y) = rows.next() else { return };
            let line = joined([opening, headline]);
            let path = finding.difference().map_or("", |it| &it.path);
            let path = self.dim(path);
            if line.width() + path.width() + 2 <= width && !selected {
                canvas.line((1 + width - path.width(), y), path.width(), path);
            }
            canvas.line((1, y), width, line);
            for (line, y) in screen.about.iter().filter(|_| selected).zip(&mut rows) {
                canvas.line((5, y), width.saturating_sub(4), self.page_line(line));
            }
        }
    }

    /// Names the sides in the border above them.
    fn pane_titles(self, canvas: &mut Canvas<'_>, layout: &Layout, bases: &str, y: usize) {
        let (theme, width) = (self.theme, self.geometry.inner_width);
        let Some(divider) = layout.divider() else {
            let sides = [
                span(format!("- expected ({bases})"), theme.expected()),
                span("+ actual (live)", theme.changed()),
            ];
            return canvas.caption((1, y), width, self.dotted(sides.map(|side| vec![side])));
        };
        canvas.line((1 + divider, y), 1, self.dim("┬"));
        canvas.caption(
            (1, y),
            divider,
            span(format!("Expected ({bases})"), theme.expected().patch(theme.strong())).into(),
        );
        canvas.caption(
            (2 + divider, y),
            divider,
            span("Actual (live)", theme.changed().patch(theme.strong())).into(),
        );
    }
}

//! One resource: its findings, expected against actual, and its story.

use itertools::Itertools;
use ratatui::text::Line;

use super::draw_diff::DiffView;
use super::fit::HEADLINE_LEFT;
use super::{DetailBody, DetailForm, DetailScreen};
use crate::diff::Layout;
use crate::mask;
use crate::model::{Finding, ResourceStatus};
use crate::text;
use crate::text::page::{PageLine, Tone};
use crate::tui::app::Click;
use crate::tui::draw::cells::joined;
use crate::tui::draw::{Canvas, View, plain, span};
use crate::tui::screen::words::resource_label;

impl View<'_> {
    pub(super) fn detail(self, canvas: &mut Canvas<'_>, screen: &DetailScreen) {
        let id = &screen.resource_id;
        let (mut identity, mut state) = Default::default();
        if let Some((_, resource)) = self.app.assessment.resource(id) {
            let physical_id = mask::physical_id(resource).unwrap_or_default();
            let logical_id = resource.construct_path.as_ref().map(|_| &resource.logical_id);
            let parts = [Some(&resource.resource_type), logical_id, Some(&physical_id)];
            identity = parts.into_iter().flatten().join("   ");
            state = match self.transition(id) {
                Some(transition) if !self.is_rechecking(id) => transition.into(),
                _ => self.checked(self.resource_state(id, resource), resource.last_checked_at()),
            };
        }
        self.breadcrumb(canvas, &identity, state);
        self.frame(canvas, self.detail_title(screen));
        self.detail_content(canvas, screen, self.geometry.frame_top + 1);
    }

    /// The title of the pane.
    pub(in crate::tui) fn resource_title(self, page: &DetailScreen) -> Option<Line<'static>> {
        let (stack, resource) = self.app.assessment.resource(&page.resource_id)?;
        let name = match page.form {
            DetailForm::Below => resource_label(&self.app.assessment, stack, &resource.logical_id),
            _ => resource.full_name().to_owned(),
        };
        let checked =
            vec![span("checked ", self.theme.dim()), self.age(resource.last_checked_at())];
        let resource_type = self.dim(resource.resource_type.trim_start_matches("AWS::")).spans;
        let owner = self.owner_in_title(stack).filter(|_| page.form == DetailForm::Below);
        let parts = [vec![span(name, self.theme.strong())], checked].into_iter().chain(owner);
        Some(self.dotted(parts.chain([resource_type])))
    }

    /// Draws the page in this frame, from line `top` on.
    pub(in crate::tui) fn detail_content(
        self,
        canvas: &mut Canvas<'_>,
        screen: &DetailScreen,
        top: usize,
    ) {
        let geometry = self.geometry;
        let body = (top + screen.header_height()).min(geometry.bottom());
        let has_header = screen.has_dividers() && body > top;
        self.finding_list(canvas, screen, top..body - usize::from(has_header));
        if has_header {
            self.divider(canvas, body - 1);
        }
        let (left, story) = (geometry.frame_left + 1, body + screen.height);
        let has_story = screen.has_dividers() && !screen.story.is_empty();
        if has_story {
            self.divider(canvas, story);
        }
        // A command must not be shown if a notice covers its end or its warnings.
        let first = story + usize::from(has_story);
        let has_tone = |line: &PageLine, wanted| line.spans.iter().any(|(tone, _)| *tone == wanted);
        let command = screen.story.iter().position(|line| has_tone(line, Tone::Code));
        let command = command.unwrap_or(screen.story.len());
        let is_part =
            |line: &&PageLine| has_tone(line, Tone::Code) || has_tone(line, Tone::Warning);
        let end = first + command + screen.story.iter().skip(command).take_while(is_part).count();
        let is_covered = self.notice_top().is_some_and(|top| top < end);
        self.page_lines(
            canvas,
            first,
            screen.story.iter().take(if is_covered { command } else { usize::MAX }),
        );
        match &screen.body {
            DetailBody::Diff { diff, layout, equivalent } => {
                let (scroll, selected) = (screen.scroll, &screen.selected_differences());
                let view =
                    DiffView { diff, layout, scroll, selected, equivalent, theme: self.theme };
                canvas.render((left, body), (geometry.inner_width, screen.height), view);
                if has_header {
                    self.side_titles(canvas, layout, &screen.shown.bases(), body - 1);
                }
                if let Some(divider) = layout.divider() {
                    canvas.line((left + divider, story), 1, self.dim("┴"));
                }
            }
            DetailBody::Text { lines, .. } => {
                let shown = lines.iter().skip(screen.scroll).take(screen.height);
                self.page_lines(canvas, body, shown);
            }
        }
        if screen.lines() > screen.height && screen.form != DetailForm::Below {
            let (first, last) = (screen.scroll + 1, screen.scroll + screen.height);
            self.corner(canvas, self.dim(format!("lines {first}–{last} of {}", screen.lines())));
        }
    }

    fn detail_title(self, screen: &DetailScreen) -> Line<'static> {
        let (resource, theme) = (&screen.shown, self.theme);
        let differences = screen.changes.iter().filter_map(Finding::difference).count();
        let title = match resource.shown_status() {
            _ if differences > 0 => text::count(differences, "difference"),
            _ if self.is_rechecking(&screen.resource_id) => "Checking it again".to_owned(),
            ResourceStatus::InSync => "No difference".to_owned(),
            status => status.as_str().to_owned(),
        };
        let position =
            (screen.changes.len() > screen.listed).then(|| format!("at {}", screen.cursor.at + 1));
        let gap = resource.gap.as_ref().filter(|_| screen.has_diff());
        let masked = resource.findings.iter().any(|finding| finding.secret) && !self.app.reveal;
        let parts = [
            Some(span(title, theme.strong())),
            position.map(|position| span(position, theme.dim())),
            gap.map(|gap| span(gap.kind.label(), theme.warning())),
            masked.then(|| span("secrets masked", theme.dim())),
        ];
        self.dotted(parts.into_iter().flatten().map(|part| vec![part]))
    }

    /// The findings, with more about the selected one under it.
    fn finding_list(
        self,
        canvas: &mut Canvas<'_>,
        screen: &DetailScreen,
        mut lines: std::ops::Range<usize>,
    ) {
        let (theme, left) = (self.theme, self.geometry.frame_left + 1);
        let width = self.geometry.inner_width.saturating_sub(1);
        let is_whole = screen.form == DetailForm::Whole;
        let about = |canvas: &mut Canvas<'_>, lines: &mut std::ops::Range<usize>| {
            let (x, width) = (left + screen.indent(), width.saturating_sub(screen.indent()));
            for (line, y) in screen.about.iter().zip(lines) {
                canvas.line((x, y), width, self.page_line(line));
            }
        };
        if screen.listed == 0 {
            return about(canvas, &mut lines);
        }
        for at in screen.cursor.window(screen.listed) {
            let (Some(finding), Some(y)) = (screen.changes.get(at), lines.next()) else { return };
            let is_selected = at == screen.cursor.at;
            let pointer = match (is_whole, is_selected) {
                (true, true) => "▶ ",
                (true, false) => "  ",
                (false, true) if screen.changes.len() > 1 => "▌",
                (false, _) => " ",
            };
            let wrapped =
                screen.headline.split_first().filter(|(_, rest)| is_selected && !rest.is_empty());
            let mut headline =
                wrapped.map_or_else(|| self.headline(finding), |(first, _)| plain(first).into());
            if is_selected {
                for span in &mut headline.spans {
                    span.style = span.style.patch(theme.strong());
                }
            }
            let pointer = span(pointer, theme.accent()).into();
            let severity = self.signed_severity(finding);
            let gap = plain(" ".repeat(11_usize.saturating_sub(severity.width()) + 1)).into();
            let line = joined([pointer, severity, gap, headline]);
            let path = finding.difference().filter(|_| finding.part_of.is_none());
            let path = self.dim(path.map_or("", |difference| &difference.path));
            if is_whole && !is_selected && line.width() + path.width() + 2 <= width {
                canvas.line((left + width - path.width(), y), path.width(), path);
            }
            canvas.line((left, y), width, line);
            if is_whole {
                canvas.on_click((left, y), width, Click::Row(at));
            }
            for (rest, y) in wrapped.into_iter().flat_map(|(_, rest)| rest).zip(&mut lines) {
                let room = width.saturating_sub(HEADLINE_LEFT);
                canvas.line((left + HEADLINE_LEFT, y), room, span(rest, theme.strong()).into());
            }
            if is_selected {
                about(canvas, &mut lines);
            }
        }
    }

    fn legend(self, bases: &str) -> Line<'static> {
        let expected = span(format!("- expected ({bases})"), self.theme.expected());
        self.dotted([vec![expected], vec![span("+ actual (live)", self.theme.changed())]])
    }

    /// Below a list, the pane's only border also says what its lines are, and whether it has all.
    pub(in crate::tui) fn pane_legend(self, page: &DetailScreen, room: usize) -> Line<'static> {
        let more = page.lines().saturating_sub(page.height);
        let more = (more > 0).then(|| self.dim(text::count(more, "more line")).spans);
        let legend = page.has_diff().then(|| self.legend(&page.shown.bases()).spans);
        let whole = self.dotted(legend.into_iter().chain(more.clone()));
        if whole.width() <= room { whole } else { self.dotted(more) }
    }

    /// Names the sides in the border above them.
    fn side_titles(self, canvas: &mut Canvas<'_>, layout: &Layout, bases: &str, y: usize) {
        let (theme, left) = (self.theme, self.geometry.frame_left + 1);
        let Some(divider) = layout.divider() else {
            return canvas.caption((left, y), self.geometry.inner_width, self.legend(bases));
        };
        canvas.line((left + divider, y), 1, self.dim("┬"));
        let expected = span(format!("Expected ({bases})"), theme.expected().patch(theme.strong()));
        canvas.caption((left, y), divider, expected.into());
        let actual = span("Actual (live)", theme.changed().patch(theme.strong()));
        canvas.caption((left + 1 + divider, y), divider, actual.into());
    }
}

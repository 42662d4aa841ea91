//! The header and footer: account and region, the tabs, running work, and the available keys.

use std::time::Duration;

use itertools::{Itertools, Position};
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::Clear;

use super::cells::joined;
use super::{Canvas, View, plain, span};
use crate::mask;
use crate::text;
use crate::text::page::Tone;
use crate::tui::app::{Click, Hint, Mode};
use crate::tui::screen::Tab;

const TAB_LINE: usize = 1;
const BREADCRUMB_LINE: usize = 2;
/// A narrower screen has no room for the six tabs with their padding.
const PADDED_TABS_FROM: usize = 90;

/// A refresh that is later than this has probably stalled.
const LONGEST_READ: Duration = Duration::from_secs(30);

impl View<'_> {
    pub(in crate::tui) fn header(self, canvas: &mut Canvas<'_>) {
        self.ends(canvas, 0, self.identity(), self.activity());
        self.tabs(canvas);
        let top = self.geometry.frame_top - self.app.banner.len();
        for (y, (tone, line)) in (top..).zip(&self.app.banner) {
            canvas.line((1, y), canvas.width(), span(line, self.tone(*tone)).into());
        }
    }

    /// One line with text at both ends. If they do not fit, the left is cut first.
    fn ends(self, canvas: &mut Canvas<'_>, y: usize, left: Line<'_>, right: Line<'_>) {
        let width = canvas.width().saturating_sub(2);
        let taken = right.width().min(width * 3 / 5);
        canvas.line((1, y), width.saturating_sub(taken + usize::from(taken > 0)), left);
        canvas.line((1 + width - taken, y), taken, right);
    }

    fn identity(self) -> Line<'static> {
        let (app, theme) = (self.app, self.theme);
        let mut line = Line::from(span("cfndrift ", theme.strong()));
        let badges = [
            (app.setup.mode == Mode::Demo).then(|| (" DEMO ", theme.unknown())),
            (!app.is_connected()).then(|| (" SNAPSHOT ", theme.warning())),
            (app.setup.read_only && app.is_connected()).then(|| (" READ-ONLY ", theme.warning())),
            app.reveal.then(|| (" SECRETS SHOWN ", theme.danger())),
        ];
        for (badge, style) in badges.into_iter().flatten() {
            line.extend([span(badge, theme.badge(style)), plain(" ")]);
        }
        line.push_span(plain(" "));
        let several = |names: &[&str], noun| match names {
            [] => None,
            [_] | [_, _] => Some(names.join(", ")),
            _ => Some(text::count(names.len(), noun)),
        };
        let accounts = app.overview.accounts.iter().map(|it| &**it).collect_vec();
        let regions = app.overview.regions.iter().map(|it| &**it).collect_vec();
        let caller = app.assessment.callers.iter().exactly_one().ok();
        let account = match accounts[..] {
            [id] => {
                let profile = caller.and_then(|it| it.profile.as_deref());
                let name = app.assessment.account_name(id).or(profile);
                Some(name.map_or_else(|| id.to_owned(), |name| format!("{name} ({id})")))
            }
            _ => several(&accounts, "account"),
        };
        let who = match &app.setup.mode {
            Mode::Snapshot { files, .. } => Some(files.clone()),
            _ => caller.map(|it| it.arn.split('/').nth(1).unwrap_or("root").to_owned()),
        };
        let parts = [account, several(&regions, "region"), who].into_iter().flatten();
        joined([line, self.dotted(parts.map(|part| vec![plain(part)]))])
    }

    fn activity(self) -> Line<'static> {
        let (app, theme) = (self.app, self.theme);
        if let Mode::Snapshot { taken_at, .. } = app.setup.mode {
            let saved = taken_at.map(|at| format!("saved {}", text::age(app.seconds_since(at))));
            return span(saved.unwrap_or_default(), theme.warning()).into();
        }
        let (overview, batch) = (&app.overview, &app.work.batch);
        let counted =
            |count: usize, word| (count > 0).then(|| format!("{} {word}", text::number(count)));
        let checking = overview.detecting + overview.running_sets + app.work.rechecks();
        let watching = app
            .work
            .watches
            .first()
            .map(|watch| format!("watching {}", text::elapsed(app.seconds_since(watch.since))));
        let mut parts = [
            counted(checking, "checking"),
            counted(overview.queued + app.work.queued_rechecks(), "queued"),
            watching,
        ]
        .into_iter()
        .flatten()
        .join(" · ");
        if parts.is_empty() && (overview.listing || overview.loading > 0) {
            parts = if overview.listing { "listing" } else { "reading" }.to_owned();
        }
        if parts.is_empty() {
            return self.last_read();
        }
        // On a small terminal the bar says enough, and the account and region must stay in view.
        if batch.total > 1 && self.app.data().width < 112 {
            parts.clear();
        }
        let mut line =
            Line::from(span(format!("{} {parts}", self.spinner()).trim_end(), theme.accent()));
        if batch.total > 1 {
            line.push_span(plain("  "));
            line.extend(self.bar(
                batch.done,
                batch.total,
                self.app.data().width / 10,
                theme.accent(),
            ));
            line.push_span(plain(format!(" {}/{}", batch.done, batch.total)));
        }
        line
    }

    /// When it last read, what it could not, and what that brought.
    fn last_read(self) -> Line<'static> {
        let (app, theme) = (self.app, self.theme);
        let Some(listed_at) = app.refresh.listed_at else { return Line::default() };
        let counted = |count: usize, word, style| {
            (count > 0).then(|| span(format!("{} {word}", text::number(count)), style))
        };
        let mut searches = app.assessment.changes.searches.values();
        let is_partial = searches.any(|search| search.last_failure().is_some());
        let interval = app.refresh.slowed_to.or(app.setup.refresh);
        let is_overdue = interval.is_some_and(|interval| {
            app.now.duration_since(listed_at).unsigned_abs() > interval * 2 + LONGEST_READ
        });
        let time = text::local_time(listed_at, app.now, &app.time_zone());
        let every = app.refresh.slowed_to.map(|pause| {
            format!(", every {}", text::duration(pause.as_secs().try_into().unwrap_or(i64::MAX)))
        });
        let parts = [
            counted(app.news.new.len(), "new", theme.warning()),
            counted(app.news.fixed.len(), "fixed", theme.good()),
            is_partial.then(|| span("CloudTrail unread", theme.warning())),
            Some(span(
                format!("read {time}{}", every.unwrap_or_default()),
                if is_overdue { theme.warning() } else { theme.dim() },
            )),
        ];
        self.dotted(parts.into_iter().flatten().map(|part| vec![part]))
    }

    fn tabs(self, canvas: &mut Canvas<'_>) {
        let (theme, mut x) = (self.theme, 1);
        let padding = if canvas.width() < PADDED_TABS_FROM { "" } else { " " };
        for (number, tab) in (1..).zip(Tab::ALL) {
            let total = self.total_of(tab).map(|total| format!(" {total}")).unwrap_or_default();
            let style =
                if tab == self.app.tab { theme.badge(theme.accent()) } else { Style::new() };
            let label = span(format!("{padding}{number} {}{total} ", tab.name()), style);
            let width = label.width();
            canvas.render((x, TAB_LINE), (width, 1), label);
            canvas.on_click((x, TAB_LINE), width + 1, Click::Tab(tab));
            x += width + 1;
        }
        let overview = &self.app.overview;
        if overview.is_reading() && !overview.listing {
            let read = text::number(overview.readable - overview.unread);
            let progress =
                self.dim(format!("{read} of {} read", text::count(overview.readable, "stack")));
            if let Some(left) =
                canvas.width().checked_sub(progress.width() + 1).filter(|&left| left > x)
            {
                canvas.line((left, TAB_LINE), progress.width(), progress);
            }
        }
    }

    /// A tab's total, once it is known. Where stacks could not be read, it is a lower bound.
    fn total_of(self, tab: Tab) -> Option<String> {
        let overview = &self.app.overview;
        match tab {
            _ if overview.is_reading() => None,
            Tab::Findings if !overview.may_find_more() => Some(text::number(overview.findings)),
            Tab::Findings if !overview.sets_unread && overview.findings > 0 => {
                Some(format!("≥{}", text::number(overview.findings)))
            }
            Tab::Coverage if !overview.is_partial() && overview.uncovered == 0 => {
                (overview.coverage.total > 0).then(|| format!("{}%", overview.coverage.percent()))
            }
            _ => None,
        }
    }

    /// The way to this screen, each part of which leads back; then `aside`, and `state` at the right.
    pub(in crate::tui) fn breadcrumb(self, canvas: &mut Canvas<'_>, aside: &str, state: Line<'_>) {
        let (screens, theme) = (self.app.tab_screens(), self.theme);
        let mut parts = vec![(0, self.app.tab.name().to_owned())];
        let mut earlier = Vec::new();
        for (depth, screen) in (1..).zip(screens.opened()) {
            let path = screen.path(self.app.data());
            let shared =
                path.iter().zip(&earlier).take_while(|(part, other)| part == other).count();
            parts.extend(path.iter().skip(shared).map(|part| (depth, part.clone())));
            earlier = path;
        }
        // The screen's own name comes before the way to it.
        let room = canvas.width().saturating_sub(state.width() + 3);
        let length = |parts: &[(usize, String)]| -> usize {
            parts.iter().map(|(_, part)| text::width(part) + 3).sum()
        };
        while parts.len() > 2 && length(&parts) > room {
            parts.remove(0);
        }
        let mut line = Line::default();
        for (position, (depth, part)) in parts.into_iter().with_position() {
            if let Position::Last | Position::Only = position {
                line.push_span(span(part, theme.strong()));
                break;
            }
            canvas.on_click(
                (1 + line.width(), BREADCRUMB_LINE),
                text::width(&part),
                Click::Breadcrumb(depth),
            );
            line.extend([plain(part), span(" › ", theme.dim())]);
        }
        line.push_span(span(format!("   {aside}"), theme.dim()));
        self.ends(canvas, BREADCRUMB_LINE, line, state);
    }

    pub(in crate::tui) fn footer(self, canvas: &mut Canvas<'_>) {
        let (theme, width) = (self.theme, canvas.width());
        let Some(y) = canvas.height().checked_sub(1) else { return };
        let mut hints = self.app.hints();
        let length = |hint: &Hint| text::width(&hint.key) + hint.does.len() + 3;
        while hints.len() > 1 && hints.iter().map(length).sum::<usize>() > width {
            hints.remove(hints.len().saturating_sub(3));
        }
        canvas.render((0, y), (width, 1), Clear);
        let mut x = 1;
        for hint in hints {
            let key = span(&hint.key, theme.accent().patch(theme.strong()));
            let line = Line::from(vec![key, span(format!(" {}", hint.does), theme.dim())]);
            if let Some(click) = hint.click {
                canvas.on_click((x, y), line.width(), click);
            }
            canvas.render((x, y), (line.width(), 1), line);
            x += length(&hint);
        }
        self.notice(canvas);
    }

    fn notice_lines(self) -> Vec<String> {
        let Some(notice) = &self.app.notice else { return Vec::new() };
        let width = self.geometry.inner_width.saturating_sub(4);
        let mut lines = text::wrap(&text::visible(&mask::text(&notice.text)), width);
        lines.truncate((self.geometry.inner_height / 2).max(1));
        lines
    }

    /// The line from which a notice covers this frame. It never covers a pane beside the list.
    pub(in crate::tui) fn notice_top(self) -> Option<usize> {
        let lines = self.notice_lines().len();
        (lines > 0 && self.geometry.frame_left == 0)
            .then(|| self.geometry.bottom().saturating_sub(lines + 1))
    }

    /// The notice covers the bottom of the frame, so that no row moves.
    fn notice(self, canvas: &mut Canvas<'_>) {
        let Some(notice) = &self.app.notice else { return };
        let (lines, width) = (self.notice_lines(), self.geometry.inner_width.saturating_sub(4));
        let top = self.geometry.bottom().saturating_sub(lines.len());
        let (mark, style) = match notice.tone {
            Tone::Good => ("✓", self.theme.good()),
            Tone::Danger => ("!", self.theme.danger()),
            Tone::Warning => ("!", self.theme.warning()),
            _ => ("·", self.theme.accent()),
        };
        canvas.render((1, top), (self.geometry.inner_width, self.geometry.bottom() - top), Clear);
        self.divider(canvas, top.saturating_sub(1));
        canvas.line((2, top), 1, span(mark, style).into());
        for (y, line) in (top..).zip(lines) {
            canvas.line((4, y), width, span(line, style.patch(self.theme.strong())).into());
        }
    }
}

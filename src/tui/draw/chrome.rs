//! The header and footer: account and region, the tabs, running work, and the available keys.

use std::time::Duration;

use itertools::Itertools;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Clear;

use super::cells::joined;
use super::{Canvas, View, plain, span};
use crate::mask;
use crate::model::Stack;
use crate::text;
use crate::text::page::Tone;
use crate::tui::app::{Geometry, Mode};
use crate::tui::screen::resources::ResourceSet;
use crate::tui::screen::{Screen, stack_label};

/// A refresh that is later than this has probably stalled.
const LONGEST_READ: Duration = Duration::from_secs(30);

impl View<'_> {
    pub(in crate::tui) fn header(self, canvas: &mut Canvas<'_>) {
        let theme = self.theme;
        self.ends(canvas, 0, self.identity(), self.activity());
        let tabs = self.app.tab_labels().into_iter().flat_map(|(tab, label)| {
            let style =
                if tab == self.app.tab { theme.badge(theme.accent()) } else { Style::new() };
            [plain(" "), span(label, style)]
        });
        canvas.line((0, Geometry::TAB_LINE), canvas.width(), tabs.collect());
        if self.geometry.has_breadcrumb {
            let (location, state) = self.breadcrumb();
            self.ends(canvas, 2, location, state);
        }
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
        if batch.total > 1 && self.geometry.inner_width < 110 {
            parts.clear();
        }
        let mut line =
            Line::from(span(format!("{} {parts}", self.spinner()).trim_end(), theme.accent()));
        if batch.total > 1 {
            line.push_span(plain("  "));
            line.extend(self.bar(
                batch.done,
                batch.total,
                self.geometry.inner_width / 10,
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

    /// The name of the open stack or resource, and its status.
    fn breadcrumb(self) -> (Line<'static>, Line<'static>) {
        let (assessment, theme) = (&self.app.assessment, self.theme);
        let name = |text: &str| span(text, theme.strong());
        let aside = |text: &str| span(format!("   {text}"), theme.dim());
        let home =
            |stack: &Stack| aside(&format!("{} · {}", stack.scope.account, stack.scope.region));
        let checked = |state: Span<'static>, at| {
            self.dotted([vec![state], vec![span("checked ", theme.dim()), self.age(at)]])
        };
        let crumb = match self.app.screen() {
            Screen::Stacks(screen) => {
                (screen.set.as_ref()).and_then(|id| assessment.stack_sets.get(id)).map(|set| {
                    let location = Line::from(vec![
                        name(set.summary.id.name()),
                        aside(&set.summary.scope.region),
                    ]);
                    let drift_status = self.drift_status(self.app.overview.drift_status(set));
                    (
                        location,
                        self.run(set).unwrap_or_else(|| {
                            checked(drift_status, self.app.overview.checked_at(set))
                        }),
                    )
                })
            }
            Screen::Resources(screen) => match &screen.resource_set {
                ResourceSet::Listed { title, .. } => Some((name(title).into(), Line::default())),
                ResourceSet::Stack(id) => assessment.stack(id).map(|stack| {
                    let location =
                        Line::from(vec![name(&stack_label(assessment, stack)), home(stack)]);
                    (
                        location,
                        checked(self.stack_state(stack, stack.drift_status), stack.result_at()),
                    )
                }),
            },
            Screen::Detail(screen) => {
                assessment.resource(&screen.resource_id).map(|(stack, resource)| {
                    let physical_id =
                        mask::text(resource.physical_id.as_deref().unwrap_or_default());
                    let location = Line::from(vec![
                        plain(format!("{} › ", stack_label(assessment, stack))),
                        name(&resource.logical_id),
                        aside(&resource.resource_type),
                        aside(&physical_id),
                    ]);
                    let state = self.resource_state(&screen.resource_id, resource);
                    match self.transition(&screen.resource_id) {
                        Some(transition) if !self.is_rechecking(&screen.resource_id) => {
                            (location, transition.into())
                        }
                        _ => (location, checked(state, resource.last_checked_at())),
                    }
                })
            }
            _ => None,
        };
        crumb.unwrap_or_default()
    }

    pub(in crate::tui) fn footer(self, canvas: &mut Canvas<'_>) {
        let (theme, width) = (self.theme, canvas.width().saturating_sub(2));
        let Some(y) = canvas.height().checked_sub(1) else { return };
        let mut hints = self.app.hints();
        let length = |hints: &[(String, &str)]| -> usize {
            hints.iter().map(|(key, does)| text::width(key) + does.len() + 3).sum()
        };
        while hints.len() > 1 && length(&hints) > width + 2 {
            hints.remove(hints.len() - 2);
        }
        let hints = hints.into_iter().flat_map(|(key, does)| {
            [
                span(key, theme.accent().patch(theme.strong())),
                span(format!(" {does}  "), theme.dim()),
            ]
        });
        canvas.render((0, y), (width + 2, 1), Clear);
        canvas.render((1, y), (width + 1, 1), hints.collect::<Line<'_>>());
        self.notice(canvas);
    }

    /// The notice covers the bottom of the frame, so that no row moves.
    fn notice(self, canvas: &mut Canvas<'_>) {
        let Some(notice) = &self.app.notice else { return };
        let width = self.geometry.inner_width.saturating_sub(4);
        let mut lines = text::wrap(&text::visible(&mask::text(&notice.text)), width);
        lines.truncate((self.geometry.inner_height / 2).max(1));
        let top = self.bottom().saturating_sub(lines.len().max(self.geometry.details_height));
        let (mark, style) = match notice.tone {
            Tone::Good => ("✓", self.theme.good()),
            Tone::Danger => ("!", self.theme.danger()),
            Tone::Warning => ("!", self.theme.warning()),
            _ => ("·", self.theme.accent()),
        };
        canvas.render((1, top), (self.geometry.inner_width, self.bottom() - top), Clear);
        self.divider(canvas, top.saturating_sub(1));
        canvas.line((2, top), 1, span(mark, style).into());
        for (y, line) in (top..).zip(lines) {
            canvas.line((4, y), width, span(line, style.patch(self.theme.strong())).into());
        }
    }
}

//! Shares the room of a resource's page between its findings, its body and its story.

use super::explanation::{about_finding, pair};
use super::{DetailBody, DetailForm, DetailScreen, story};
use crate::diff::{Layout, LayoutOptions};
use crate::model::Finding;
use crate::text;
use crate::text::page::{PageLine, Tone};
use crate::tui::app::action::Action;
use crate::tui::app::list::Motion;
use crate::tui::screen::{Data, Screen};

/// Below this many columns, two sides are too narrow to read.
const SIDE_BY_SIDE_FROM: usize = 96;

/// The columns before a headline in the pane.
pub(super) const HEADLINE_LEFT: usize = 13;

/// Lines kept above a difference when jumping to it.
const CONTEXT: usize = 3;

/// The story never leaves the body fewer lines than this, unless it is below a list.
const SHORTEST_BODY: usize = 5;

impl DetailScreen {
    pub fn fit_to(&mut self, data: Data, width: usize, height: usize) {
        if self.fitted.replace((width, height)) == Some((width, height)) {
            return;
        }
        self.fit_findings(width, height);
        let room = height.saturating_sub(self.header_height());
        self.lay_out_body(width, 0);
        self.fit_story(data, width.saturating_sub(2), room);
        let room = room - self.story_height();
        self.lay_out_body(width, room);
        self.height = match self.form {
            DetailForm::Below => room,
            _ if self.story.is_empty() => room,
            _ => room.min(self.lines() + 1),
        };
        if let DetailBody::Diff { layout, .. } = &self.body
            && let Some(line) =
                self.selected_differences().first().and_then(|&at| layout.line_of(at))
            && (self.form != DetailForm::Whole
                || self.follow && !(self.scroll..self.scroll + self.height * 2 / 3).contains(&line))
        {
            let context = if self.form == DetailForm::Below { 0 } else { self.height / 4 };
            self.scroll = line.saturating_sub(CONTEXT.min(context));
        }
        self.follow = false;
        self.go(Motion::By(0));
    }

    /// Below a list, the row itself says which finding is meant.
    fn fit_findings(&mut self, width: usize, height: usize) {
        let open = self.changes.iter().filter(|finding| !finding.is_folded()).count();
        let wanted = match self.form {
            _ if self.source.is_none() => 0,
            DetailForm::Whole => self.changes.len(),
            DetailForm::Beside => open.max(self.changes.len().min(1)),
            DetailForm::Below => 0,
        };
        self.listed = wanted.min((height / 4).max(1));
        self.cursor.reveal(self.listed);
        let finding = self.selected().filter(|_| self.source.is_some());
        let about = finding.map(|finding| about_finding(&self.shown, finding, self.form));
        let mut about = about.unwrap_or_default();
        let headline =
            finding.filter(|_| self.form == DetailForm::Beside).map(Finding::row_headline);
        let room = width.saturating_sub(HEADLINE_LEFT + 1);
        self.headline = headline.map(|headline| text::wrap(headline, room)).unwrap_or_default();
        self.headline.truncate(height / 8);
        if let Some(gap) = self.shown.gap.as_ref().filter(|_| self.has_diff()) {
            about.field(gap.kind.label(), Tone::Warning, &gap.detail);
        }
        self.about = about.lines(width.saturating_sub(self.indent() + 1));
        self.about.truncate(height / 4);
    }

    /// Folded rows are shown as far as `room` has lines for them.
    fn lay_out_body(&mut self, width: usize, room: usize) {
        let view = LayoutOptions {
            width,
            unified: self
                .unified
                .unwrap_or(width < SIDE_BY_SIDE_FROM || self.form != DetailForm::Whole),
            unfolded: self.unfolded.unwrap_or(self.changes.is_empty()),
            room: if self.unfolded.is_some() || self.form == DetailForm::Below { 0 } else { room },
        };
        match &mut self.body {
            DetailBody::Diff { diff, layout, .. } => *layout = Layout::new(diff, view),
            DetailBody::Text { page, lines } => {
                *lines = page.lines(width.saturating_sub(2).min(100));
                if let Some(live) = &self.live {
                    let pages = [("Deployed (template)", &self.deployed), ("Live", live)];
                    lines.push(PageLine::default());
                    lines.extend(pair(pages, width.saturating_sub(2), !view.unified));
                }
            }
        }
    }

    /// The story takes more than a line for each fact only where the folded body leaves room, and
    /// is left out if the body would become too short.
    fn fit_story(&mut self, data: Data, width: usize, room: usize) {
        let fix_key = data.setup.keymap.label(Action::Fix);
        let [full, without_more, short] = story::layouts(&self.facts, width, &fix_key);
        let (needed, shortest) = match self.form {
            DetailForm::Below => (self.lines().min(2), 1),
            _ => (self.lines().min(room / 2) + 1, self.lines().min(SHORTEST_BODY) + 1),
        };
        let forms = [(full, needed), (without_more, needed), (short, shortest)];
        let fitting = forms.into_iter().find(|(lines, body)| lines.len() + body <= room);
        self.story = fitting.map(|(lines, _)| lines).unwrap_or_default();
    }

    /// The columns before the lines about the selected finding.
    pub(super) fn indent(&self) -> usize {
        if self.form == DetailForm::Whole { 4 } else { 1 }
    }

    pub(super) fn has_dividers(&self) -> bool {
        self.form != DetailForm::Below
    }

    /// The findings, the lines about the selected one, and the divider under them.
    pub(super) fn header_height(&self) -> usize {
        let has_divider = self.has_dividers() && (self.listed > 0 || self.has_diff());
        self.listed
            + self.headline.len().saturating_sub(1)
            + self.about.len()
            + usize::from(has_divider)
    }

    fn story_height(&self) -> usize {
        self.story.len() + usize::from(self.has_dividers() && !self.story.is_empty())
    }

    pub(super) fn lines(&self) -> usize {
        match &self.body {
            DetailBody::Diff { layout, .. } => layout.len(),
            DetailBody::Text { lines, .. } => lines.len(),
        }
    }
}

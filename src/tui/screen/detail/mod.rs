//! One resource: its findings above, and expected against actual below.

mod draw;
mod draw_diff;
mod explanation;

use itertools::Itertools;

use self::explanation::{about_finding, explain};
use crate::diff::{Diff, Layout, LayoutOptions};
use crate::mask;
use crate::model::{Assessment, Difference, Finding, FindingId, Resource, ResourceId, Verdict};
use crate::text::page::{Page, PageLine};
use crate::tui::app::Keymap;
use crate::tui::app::list::{Cursor, Motion};

/// Below this many columns, two panes are too narrow to read.
const SIDE_BY_SIDE_FROM: usize = 96;

/// Lines kept above a difference when jumping to it.
const CONTEXT: usize = 3;

/// The story never leaves the diff fewer lines than this.
const SHORTEST_BODY: usize = 5;

pub struct DetailScreen {
    pub resource_id: ResourceId,
    /// Positions among the resource's findings, worst first.
    pub order: Vec<usize>,
    /// Over `order`.
    pub cursor: Cursor,
    /// How many findings are listed at once.
    pub listed: usize,
    /// More about the selected finding.
    pub about: Vec<PageLine>,
    pub body: DetailBody,
    pub scroll: usize,
    /// The lines of `body` that are in view.
    pub height: usize,
    /// The story's lines, as many as fit under the diff.
    pub story: Vec<PageLine>,
    /// The story with one row for each fact, and in full.
    story_pages: [Page; 2],
    /// The resource as it is shown: masked, unless the user has asked otherwise.
    pub shown: Resource,
    /// What `shown` was made from. The diff is computed again only when this changes.
    source: Option<(Resource, bool)>,
    wanted: Option<FindingId>,
    unified: Option<bool>,
    unfolded: Option<bool>,
    follow: bool,
}

pub enum DetailBody {
    Diff {
        diff: Diff,
        layout: Option<Layout>,
        /// For each difference, whether it is equivalent.
        equivalent: Vec<bool>,
    },
    /// There are no documents to compare, and this says why.
    Explanation { page: Page, lines: Vec<PageLine> },
}

impl DetailScreen {
    pub fn new(resource_id: ResourceId, finding: Option<FindingId>) -> Self {
        Self {
            resource_id,
            order: Vec::new(),
            cursor: Cursor::default(),
            listed: 0,
            about: Vec::new(),
            body: DetailBody::Explanation { page: Page::new(""), lines: Vec::new() },
            scroll: 0,
            story: Vec::new(),
            story_pages: Default::default(),
            shown: Resource::default(),
            source: None,
            wanted: finding,
            unified: None,
            unfolded: None,
            height: 0,
            follow: true,
        }
    }

    pub fn refresh(&mut self, assessment: &Assessment, reveal: bool, keymap: &Keymap) {
        let Some((_, resource)) = assessment.resource(&self.resource_id) else {
            let mut page = Page::new("");
            page.heading("This resource is no longer in the stack");
            *self = Self::new(self.resource_id.clone(), None);
            self.body = DetailBody::Explanation { page, lines: Vec::new() };
            return;
        };
        if self.source.as_ref().is_some_and(|it| it.0 == *resource && it.1 == reveal) {
            return;
        }
        let selected = self.wanted.take().or_else(|| Some(self.selected()?.id.clone()));
        let shown = if reveal { resource.clone() } else { mask::resource(resource) };
        let is_same_diff = shown.documents() == self.shown.documents() && self.diff().is_some();
        self.source = Some((resource.clone(), reveal));
        self.shown = shown;

        let findings = &self.shown.findings;
        let ranked = findings.iter().enumerate().sorted_by_key(|(_, finding)| finding.rank());
        let (order, ranked): (Vec<_>, Vec<_>) = ranked.unzip();
        self.cursor.at =
            ranked.iter().position(|it| Some(&it.id) == selected.as_ref()).unwrap_or(0);
        self.cursor.shown = order.len();
        self.order = order;
        self.follow |= !is_same_diff;
        self.body = body(&self.shown, keymap);
    }

    /// Lays the screen out within the frame.
    pub fn fit(&mut self, width: usize, height: usize) {
        self.listed = self.order.len().min((height / 4).max(1));
        self.cursor.reveal(self.listed);
        let about = self.selected().map(about_finding);
        self.about = about.map(|page| page.lines(width.saturating_sub(6))).unwrap_or_default();
        self.about.truncate(height / 4);

        let view = LayoutOptions {
            width,
            unified: self.unified.unwrap_or(width < SIDE_BY_SIDE_FROM),
            unfolded: self.unfolded.unwrap_or(self.order.is_empty()),
        };
        match &mut self.body {
            DetailBody::Explanation { page, lines } => {
                *lines = page.lines(width.saturating_sub(4).min(100))
            }
            DetailBody::Diff { diff, layout, .. } => {
                self.follow |= layout.take_if(|layout| layout.view() != view).is_some();
                layout.get_or_insert_with(|| Layout::new(diff, view));
            }
        }
        self.fit_story(width.saturating_sub(2), height.saturating_sub(self.header_height()));
        if let DetailBody::Diff { layout: Some(layout), .. } = &self.body
            && let Some(line) = self.selected_difference().and_then(|at| layout.line_of(at))
            && self.follow
            && !(self.scroll..self.scroll + self.height * 2 / 3).contains(&line)
        {
            self.scroll = line.saturating_sub(CONTEXT.min(self.height / 3));
        }
        self.follow = false;
        self.scroll_by(Motion::By(0));
    }

    pub fn set_story(&mut self, pages: [Page; 2]) {
        self.story_pages = pages;
    }

    /// Shares `room` between the body and the story. The story is shown in full only in lines that
    /// the body does not need, and not at all if the body would become too short.
    fn fit_story(&mut self, width: usize, room: usize) {
        let [short, full] = &self.story_pages;
        // Rows that are wider than the screen are cut when they are drawn.
        let (short, full) = (short.lines(usize::MAX), full.lines(width));
        self.story = if self.lines() + full.len() < room {
            full
        } else if self.lines().min(SHORTEST_BODY) + short.len() < room {
            short
        } else {
            Vec::new()
        };
        self.height = match self.story.len() {
            0 => room,
            lines => (room - lines - 1).min(self.lines() + 1),
        };
    }

    /// The findings, the lines about the selected one, and the divider under them.
    pub fn header_height(&self) -> usize {
        let has_divider = !self.order.is_empty() || self.diff().is_some();
        self.listed + self.about.len() + usize::from(has_divider)
    }

    pub fn lines(&self) -> usize {
        match &self.body {
            DetailBody::Diff { layout, .. } => layout.as_ref().map_or(0, Layout::len),
            DetailBody::Explanation { lines, .. } => lines.len() + 1,
        }
    }

    pub fn diff(&self) -> Option<&Diff> {
        match &self.body {
            DetailBody::Diff { diff, .. } => Some(diff),
            DetailBody::Explanation { .. } => None,
        }
    }

    fn view(&self) -> Option<LayoutOptions> {
        match &self.body {
            DetailBody::Diff { layout, .. } => layout.as_ref().map(Layout::view),
            DetailBody::Explanation { .. } => None,
        }
    }

    /// The selected finding's position among the resource's.
    fn selected_index(&self) -> Option<usize> {
        self.order.get(self.cursor.at).copied()
    }

    pub fn selected(&self) -> Option<&Finding> {
        self.shown.findings.get(self.selected_index()?)
    }

    /// The selected finding's position among the diff's differences.
    pub fn selected_difference(&self) -> Option<usize> {
        self.selected()?.difference()?;
        let earlier = self.shown.findings.iter().take(self.selected_index()?);
        Some(earlier.filter_map(Finding::difference).count())
    }

    pub fn scroll_by(&mut self, motion: Motion) {
        self.scroll = motion.from(self.scroll, self.lines().saturating_sub(self.height));
    }

    pub fn step(&mut self, forwards: bool) {
        let count = self.order.len().max(1);
        self.cursor.at = (self.cursor.at + if forwards { 1 } else { count - 1 }) % count;
        self.follow = true;
    }

    /// Selects the finding on this line of the frame.
    pub fn point(&mut self, line: usize) {
        if line < self.listed {
            self.cursor.go(Motion::To(self.cursor.top + line));
            self.follow = true;
        }
    }

    pub fn toggle_folds(&mut self) {
        self.unfolded = self.view().map(|view| !view.unfolded);
    }

    pub fn toggle_unified(&mut self) {
        self.unified = self.view().map(|view| !view.unified);
    }
}

fn body(resource: &Resource, keymap: &Keymap) -> DetailBody {
    let documents = resource.documents();
    let (expected, actual) = (documents.expected.as_deref(), documents.actual.as_deref());
    let differing =
        resource.findings.iter().filter_map(|it| Some((it.difference()?.clone(), it.verdict)));
    let (differences, verdicts): (Vec<Difference>, Vec<Verdict>) = differing.unzip();
    let comparable = expected.is_some() && actual.is_some() && !resource.is_unreadable();
    if differences.is_empty() && !comparable {
        return DetailBody::Explanation { page: explain(resource, keymap), lines: Vec::new() };
    }
    let equivalent = verdicts.into_iter().map(|verdict| verdict == Verdict::Equivalent).collect();
    DetailBody::Diff { diff: Diff::new(expected, actual, &differences), layout: None, equivalent }
}

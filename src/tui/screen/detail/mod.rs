//! One resource: its findings, expected against actual, and its story. The pane beside or below a
//! list holds a smaller form of the same page.

mod draw;
mod draw_diff;
mod explanation;
mod fit;
mod story;

use itertools::Itertools;

use self::explanation::{explain, live_properties};
use super::words::{changes_of, same_change, stack_notes, stack_path};
use super::{Data, Focus, Hints, Need, Notes, Screen, ScreenLayout};
use crate::diff::{Diff, Layout};
use crate::mask;
use crate::model::{Difference, Finding, FindingId, Resource, ResourceId, Verdict};
use crate::report::StoryFact;
use crate::text::page::{Page, PageLine};
use crate::tui::app::action::Action;
use crate::tui::app::list::{Cursor, Motion, Rows};
use crate::tui::app::{App, Geometry};
use crate::tui::draw::{Canvas, View};

/// The pane compares documents of this size while the cursor moves.
const PANE_BYTES_AT_ONCE: usize = 8 * 1024;
/// It compares those of this size once the cursor has stopped.
const PANE_BYTES_AT_MOST: usize = 256 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DetailForm {
    Whole,
    Beside,
    Below,
}

pub struct DetailScreen {
    pub resource_id: ResourceId,
    pub form: DetailForm,
    /// The resource as it is shown: masked, unless the user has asked otherwise.
    shown: Resource,
    /// What `shown` was made from. The diff is computed again only when this changes.
    source: Option<(Resource, bool)>,
    /// One finding for each change, worst first.
    changes: Vec<Finding>,
    /// Over `changes`.
    cursor: Cursor,
    wanted: Option<FindingId>,
    /// How many findings are listed at once.
    listed: usize,
    /// The selected finding's headline, where it is wrapped: beside a list.
    headline: Vec<String>,
    /// More about the selected finding.
    about: Vec<PageLine>,
    body: DetailBody,
    scroll: usize,
    /// The lines of `body` that are in view.
    height: usize,
    facts: Vec<StoryFact>,
    /// The resource's definition in its template, or why that is not known.
    deployed: Page,
    /// The same for its live properties. `None` where the diff has them, and in the pane.
    live: Option<Page>,
    /// The lines of `facts`, as many as fit under the body.
    story: Vec<PageLine>,
    unified: Option<bool>,
    unfolded: Option<bool>,
    /// The selected difference is to be scrolled into view.
    follow: bool,
    /// The room that all this was laid out for. `None` when that must be done again.
    fitted: Option<(usize, usize)>,
}

enum DetailBody {
    Diff {
        diff: Diff,
        layout: Layout,
        /// For each difference, whether it is equivalent.
        equivalent: Vec<bool>,
    },
    /// There is no diff, and this says why.
    Text { page: Page, lines: Vec<PageLine> },
}

impl DetailBody {
    fn text(page: Page) -> Self {
        Self::Text { page, lines: Vec::new() }
    }

    fn of(resource: &Resource, data: Data) -> Self {
        let documents = resource.documents();
        let (expected, actual) = (documents.expected.as_deref(), documents.actual.as_deref());
        let findings = resource.findings.iter();
        let differing = findings.filter_map(|finding| {
            Some((finding.difference()?.clone(), finding.verdict == Verdict::Equivalent))
        });
        let (differences, equivalent): (Vec<Difference>, Vec<bool>) = differing.unzip();
        let is_compared = expected.is_some()
            && actual.is_some()
            && !documents.are_empty()
            && !resource.is_unreadable();
        if differences.is_empty() && !is_compared {
            return Self::text(explain(resource, &data.setup.keymap));
        }
        let diff = Diff::new(expected, actual, &differences);
        Self::Diff { diff, layout: Layout::default(), equivalent }
    }
}

impl DetailScreen {
    pub fn new(resource_id: ResourceId, finding: Option<FindingId>, form: DetailForm) -> Self {
        Self {
            resource_id,
            form,
            shown: Resource::default(),
            source: None,
            changes: Vec::new(),
            cursor: Cursor::default(),
            wanted: finding,
            listed: 0,
            headline: Vec::new(),
            about: Vec::new(),
            body: DetailBody::text(Page::default()),
            scroll: 0,
            height: 0,
            facts: Vec::new(),
            deployed: Page::default(),
            live: None,
            story: Vec::new(),
            unified: None,
            unfolded: None,
            follow: true,
            fitted: None,
        }
    }

    /// Brings the pane up to date, with `finding` selected. Large documents are left for later, so
    /// that no key waits for them.
    pub fn show_in_pane(&mut self, data: Data, finding: Option<FindingId>, has_rested: bool) {
        let Some((_, resource)) = data.assessment.resource(&self.resource_id) else { return };
        let documents = resource.comparisons.iter().flat_map(|compared| compared.documents.iter());
        let size: usize = documents.map(str::len).sum();
        let limit = if has_rested { PANE_BYTES_AT_MOST } else { PANE_BYTES_AT_ONCE };
        if size <= limit {
            self.refresh(data);
            return self.select_finding(finding.as_ref());
        }
        let mut page = Page::default();
        match has_rested {
            true => page.note("Its properties are too large for this pane. Open it to see them."),
            false => page.loading("Comparing"),
        };
        (self.body, self.source, self.fitted) = (DetailBody::text(page), None, None);
        // The story needs to know the selected finding, whose values are not drawn.
        self.changes = resource
            .findings
            .iter()
            .filter(|own| Some(&own.id) == finding.as_ref())
            .cloned()
            .collect();
        self.cursor = Cursor::default();
    }

    pub fn set_story(&mut self, facts: Vec<StoryFact>, deployed: Page) {
        (self.facts, self.deployed, self.fitted) = (facts, deployed, None);
    }

    pub fn selected(&self) -> Option<&Finding> {
        self.changes.get(self.cursor.at)
    }

    fn select_finding(&mut self, id: Option<&FindingId>) {
        let is_wanted = |change: &Finding| {
            same_change(&self.shown, change).any(|finding| Some(&finding.id) == id)
        };
        let at = self.changes.iter().position(is_wanted).unwrap_or(0);
        if at != self.cursor.at {
            self.select(at);
        }
    }

    /// The positions of the selected change's differences among those of the diff.
    fn selected_differences(&self) -> Vec<usize> {
        let Some(selected) = self.selected() else { return Vec::new() };
        let ids = same_change(&self.shown, selected).map(|finding| &finding.id).collect_vec();
        let differing = self.shown.findings.iter().filter(|finding| finding.difference().is_some());
        differing.positions(|finding| ids.contains(&&finding.id)).collect()
    }

    fn has_diff(&self) -> bool {
        matches!(self.body, DetailBody::Diff { .. })
    }
}

impl Screen for DetailScreen {
    fn rows(&self) -> Option<&dyn Rows> {
        None
    }

    fn rows_mut(&mut self) -> Option<&mut dyn Rows> {
        None
    }

    fn refresh(&mut self, data: Data) {
        let Some((stack, resource)) = data.assessment.resource(&self.resource_id) else {
            let mut page = Page::default();
            page.heading("This resource is no longer in the stack");
            *self = Self::new(self.resource_id.clone(), None, self.form);
            return self.body = DetailBody::text(page);
        };
        if self
            .source
            .as_ref()
            .is_some_and(|(source, reveal)| source == resource && *reveal == data.reveal)
        {
            return;
        }
        let selected = self.wanted.take().or_else(|| Some(self.selected()?.id.clone()));
        let shown = if data.reveal { resource.clone() } else { mask::resource(resource) };
        self.follow |= shown.documents() != self.shown.documents() || !self.has_diff();
        self.body = DetailBody::of(&shown, data);
        let shows_live = self.form == DetailForm::Whole && !self.has_diff();
        self.live = shows_live.then(|| live_properties(data, stack, resource));
        self.changes = changes_of(&shown).cloned().collect();
        self.cursor.shown = self.changes.len();
        (self.shown, self.fitted) = (shown, None);
        self.source = Some((resource.clone(), data.reveal));
        self.select_finding(selected.as_ref());
    }

    fn layout(&self) -> ScreenLayout {
        ScreenLayout::Whole
    }

    fn fit(&mut self, data: Data, geometry: Geometry) {
        self.follow |= self.fitted.is_some_and(|(width, _)| width != geometry.inner_width);
        self.fit_to(data, geometry.inner_width, geometry.inner_height);
    }

    fn draw(&self, view: View, canvas: &mut Canvas) {
        view.detail(canvas, self);
    }

    fn path(&self, data: Data) -> Vec<String> {
        let stack = data.assessment.stack(&self.resource_id.stack);
        let mut path = stack.map(|stack| stack_path(data.assessment, stack)).unwrap_or_default();
        let logical_id = &self.resource_id.logical_id;
        path.push(stack.map_or(&**logical_id, |stack| stack.name_of(logical_id)).to_owned());
        path
    }

    fn notes(&self, app: &App) -> Notes {
        app.assessment.stack(&self.resource_id.stack).map(stack_notes).unwrap_or_default()
    }

    fn needs(&self, data: Data) -> Vec<Need> {
        let stack = data.assessment.stack(&self.resource_id.stack);
        let remembered = stack.filter(|stack| stack.remembered.is_some());
        Vec::from_iter(remembered.map(|stack| Need::Family(stack.id.clone())))
    }

    fn focus<'a>(&self, data: Data<'a>) -> Focus<'a> {
        Focus::of(data.assessment, &self.resource_id)
    }

    fn finding(&self, _: Data) -> Option<FindingId> {
        Some(self.selected()?.id.clone())
    }

    /// Once no finding is open, the resource itself is meant: its being unreadable can be accepted.
    fn chosen_findings(&self, _: Data) -> Option<Vec<FindingId>> {
        let is_settled = self.shown.can_accept_gap() && self.changes.iter().all(Finding::is_folded);
        let selected = self.selected().filter(|_| !is_settled)?;
        Some(same_change(&self.shown, selected).map(|finding| finding.id.clone()).collect())
    }

    #[rustfmt::skip]
    fn hints(&self) -> Hints {
        use Action::*;
        &[
            (Check, "re-check"), (DemoFix, "demo fix"), (Who, "who"), (Fix, "fix"),
            (CopyStory, "copy story"), (Watch, "watch"), (Accept, "accept"), (Unaccept, "undo"),
            (Next, "next"), (Back, "back"), (Console, "console"), (Unfold, "unfold"),
            (Unified, "unified"), (Reveal, "reveal"), (Copy, "copy"), (Details, "details"),
        ]
    }

    fn offers(&self, action: Action) -> bool {
        match (action, &self.body) {
            (Action::Next | Action::Previous, _) => self.changes.len() > 1,
            (Action::Unfold, DetailBody::Diff { diff, .. }) => !diff.folds().is_empty(),
            (Action::Unified, _) => self.has_diff(),
            _ => false,
        }
    }

    fn perform(&mut self, action: Action, _: Data) {
        let (at, count) = (self.cursor.at, self.changes.len());
        match (action, &self.body) {
            (Action::Next, _) => self.select((at + 1) % count),
            (Action::Previous, _) => self.select((at + count - 1) % count),
            (Action::Unfold, DetailBody::Diff { layout, .. }) => {
                self.unfolded = Some(layout.has_folds());
            }
            (Action::Unified, DetailBody::Diff { layout, .. }) => {
                self.unified = Some(!layout.view().unified);
            }
            _ => {}
        }
        (self.follow, self.fitted) = (true, None);
    }

    fn go(&mut self, motion: Motion) {
        self.scroll = motion.from(self.scroll, self.lines().saturating_sub(self.height));
    }

    fn select(&mut self, row: usize) {
        self.cursor.go(Motion::To(row));
        (self.follow, self.fitted) = (true, None);
    }
}

//! Moving within a screen, drilling in and backing out.

use itertools::Itertools;

use super::App;
use super::focus::Focus;
use super::list::Motion;
use super::overlay::PagerContent;
use crate::model::{FindingId, ResourceId, Stack, StackId};
use crate::tui::screen::coverage::{CoverageGroup, CoverageScreen};
use crate::tui::screen::detail::DetailScreen;
use crate::tui::screen::history::episode_page;
use crate::tui::screen::resources::{ResourceSet, ResourcesScreen};
use crate::tui::screen::stacks::StacksScreen;
use crate::tui::screen::{Screen, Tab};

impl App {
    pub(super) fn go(&mut self, motion: Motion) {
        match self.screen_mut() {
            Screen::Detail(screen) => screen.scroll_by(motion),
            Screen::Stacks(StacksScreen { grid: Some(grid), list, .. }) => {
                if let Some(row) = grid.go_vertically(motion) {
                    list.cursor.go(Motion::To(row));
                }
            }
            screen => screen.rows_mut().into_iter().for_each(|rows| rows.cursor_mut().go(motion)),
        }
    }

    pub(super) fn go_sideways(&mut self, rightwards: bool) {
        if let Screen::Stacks(StacksScreen { grid: Some(grid), list, .. }) = self.screen_mut()
            && let Some(row) = grid.go_sideways(rightwards)
        {
            list.cursor.go(Motion::To(row));
        }
    }

    /// Each tab remembers its open screens. Asking for the tab that is showing returns to its first
    /// screen.
    pub(super) fn show_tab(&mut self, tab: Tab) {
        if tab == Tab::Coverage && self.tab != tab {
            self.aim_coverage();
        }
        if self.tab == tab {
            self.tab_screens_mut().rewind();
        }
        self.tab = tab;
        self.screen_changed();
    }

    /// Coverage opens on the stack that the user is inside, and otherwise on all.
    fn aim_coverage(&mut self) {
        let stack = match self.focus() {
            Focus::Stack(stack) | Focus::Resource(stack, _) => Some(stack.id.clone()),
            Focus::StackSet(_) | Focus::Nothing => None,
        };
        let narrowed = matches!(self.screen(), Screen::Resources(_) | Screen::Detail(_));
        let came_from = narrowed.then_some(self.tab);
        let tab_screens = &mut self.tabs[Tab::Coverage as usize];
        tab_screens.rewind();
        tab_screens.invalidate();
        tab_screens.top_mut().screen = Screen::Coverage(CoverageScreen {
            stack,
            narrowed,
            came_from,
            ..CoverageScreen::default()
        });
    }

    pub(super) fn back(&mut self) {
        match self.screen_mut().rows_mut() {
            Some(rows) if rows.cursor().is_filtered() => self.set_query(""),
            Some(rows) if rows.marked() > 0 => rows.clear_marks(),
            _ => {
                match self.screen() {
                    Screen::Coverage(CoverageScreen { came_from: Some(tab), .. }) => {
                        self.tab = *tab
                    }
                    Screen::Changes(_) => self.show_person(),
                    _ => self.tab_screens_mut().pop(),
                }
                self.screen_changed();
            }
        }
    }

    fn screen_changed(&mut self) {
        if !self.tab_screens().top().stale {
            self.banner = self.compose_banner();
        }
    }

    pub(super) fn open(&mut self) {
        let screen = match (self.screen(), self.focus()) {
            (Screen::Stacks(screen), Focus::Stack(stack)) => {
                let hit = screen.hit(stack).map(|resource| ResourceId::of(stack, resource));
                return self.open_stack(stack.id.clone(), hit);
            }
            (Screen::StackSets(_), Focus::StackSet(set)) => {
                Screen::Stacks(StacksScreen::new(Some(set.summary.id.clone())))
            }
            (Screen::Resources(_), Focus::Resource(stack, resource)) => {
                match self.assessment.nested_stack(resource).filter(|_| resource.record().is_none())
                {
                    Some(nested) => resources_of(nested),
                    None => detail(ResourceId::of(stack, resource), None),
                }
            }
            (Screen::Findings(screen), _) => {
                let Some(row) =
                    screen.list.selected().and_then(|it| screen.row(&self.overview, it))
                else {
                    return;
                };
                match &row.members[..] {
                    [only] => detail(only.resource.clone(), Some(only.clone())),
                    many => resource_list(
                        &row.finding.headline,
                        many.iter().map(|id| id.resource.clone()).collect(),
                    ),
                }
            }
            (Screen::Changes(screen), Focus::Resource(stack, resource)) => {
                let findings =
                    screen.selected(&self.overview).map(|row| row.findings(&self.assessment));
                let first = findings.and_then(|findings| Some(findings.first()?.id.clone()));
                detail(ResourceId::of(stack, resource), first)
            }
            (Screen::Changes(_), Focus::Stack(stack)) => resources_of(stack),
            (Screen::History(screen), _) => {
                let episode = screen
                    .list
                    .selected()
                    .map(|row| PagerContent::Fixed(episode_page(&row.0, self.now)));
                return episode.into_iter().for_each(|episode| self.show(episode));
            }
            (Screen::Coverage(screen), _) => {
                let Some(group) = screen.list.selected() else { return };
                if let CoverageGroup::Unmanaged(only) = group {
                    return self.show(PagerContent::Unmanaged(only.clone()));
                }
                resource_list(
                    group.label(),
                    screen.resource_ids(&self.assessment, std::slice::from_ref(group)),
                )
            }
            _ => return,
        };
        self.tab_screens_mut().push(screen);
    }

    /// Opens a stack's resources, with the cursor on one of them if given.
    pub(super) fn open_stack(&mut self, id: StackId, at: Option<ResourceId>) {
        let mut screen = ResourcesScreen::new(ResourceSet::Stack(id));
        if let Some(resource_id) = at {
            screen.refresh(&self.assessment);
            screen.list.select(&resource_id);
        }
        self.tab_screens_mut().push(Screen::Resources(screen));
    }
}

fn resources_of(stack: &Stack) -> Screen {
    Screen::Resources(ResourcesScreen::new(ResourceSet::Stack(stack.id.clone())))
}

pub(super) fn resource_list(title: &str, resource_ids: Vec<ResourceId>) -> Screen {
    let resource_ids = resource_ids.into_iter().unique().collect();
    Screen::Resources(ResourcesScreen::new(ResourceSet::Listed {
        title: title.to_owned(),
        resource_ids,
    }))
}

pub(super) fn detail(resource_id: ResourceId, finding: Option<FindingId>) -> Screen {
    Screen::Detail(Box::new(DetailScreen::new(resource_id, finding)))
}

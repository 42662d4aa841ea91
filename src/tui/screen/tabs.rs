//! The tabs, and the screens that are open in each.

use super::Screen;
use super::changes::ChangesScreen;
use super::coverage::CoverageScreen;
use super::findings::FindingsScreen;
use super::history::HistoryScreen;
use super::stack_sets::StackSetsScreen;
use super::stacks::StacksScreen;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tab {
    Stacks,
    StackSets,
    Findings,
    Coverage,
    History,
    Changes,
}

impl Tab {
    pub const ALL: [Self; 6] = [
        Self::Stacks,
        Self::StackSets,
        Self::Findings,
        Self::Coverage,
        Self::History,
        Self::Changes,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Stacks => "Stacks",
            Self::StackSets => "StackSets",
            Self::Findings => "Findings",
            Self::Coverage => "Coverage",
            Self::History => "History",
            Self::Changes => "Changes",
        }
    }

    fn first_screen(self) -> Box<dyn Screen> {
        match self {
            Self::Stacks => Box::new(StacksScreen::new(None)),
            Self::StackSets => Box::<StackSetsScreen>::default(),
            Self::Findings => Box::new(FindingsScreen::new()),
            Self::Coverage => Box::<CoverageScreen>::default(),
            Self::History => Box::new(HistoryScreen::new()),
            Self::Changes => Box::new(ChangesScreen::new()),
        }
    }
}

/// A screen, and whether its rows must be computed again.
pub(in crate::tui) struct OpenScreen {
    pub screen: Box<dyn Screen>,
    pub stale: bool,
}

/// The screens that are open in one tab. The first cannot be closed.
pub(in crate::tui) struct TabScreens {
    root: OpenScreen,
    above: Vec<OpenScreen>,
}

impl TabScreens {
    pub fn new(tab: Tab) -> Self {
        Self::with_root(tab.first_screen())
    }

    pub fn with_root(screen: Box<dyn Screen>) -> Self {
        Self { root: OpenScreen { screen, stale: true }, above: Vec::new() }
    }

    pub fn top(&self) -> &OpenScreen {
        self.above.last().unwrap_or(&self.root)
    }

    pub fn top_mut(&mut self) -> &mut OpenScreen {
        self.above.last_mut().unwrap_or(&mut self.root)
    }

    pub fn root_mut(&mut self) -> &mut OpenScreen {
        &mut self.root
    }

    /// The screens that the user has opened from the first, in that order.
    pub fn opened(&self) -> impl Iterator<Item = &dyn Screen> {
        self.above.iter().map(|open| &*open.screen)
    }

    /// How many screens are open above the first.
    pub fn depth(&self) -> usize {
        self.above.len()
    }

    pub fn push(&mut self, screen: Box<dyn Screen>) {
        self.above.push(OpenScreen { screen, stale: true });
    }

    pub fn close_above(&mut self, depth: usize) {
        self.above.truncate(depth);
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut OpenScreen> {
        [&mut self.root].into_iter().chain(&mut self.above)
    }

    pub fn invalidate(&mut self) {
        self.iter_mut().for_each(|open| open.stale = true);
    }
}

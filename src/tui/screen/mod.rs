//! The screens, and those that are open in each tab.

pub mod changes;
pub mod coverage;
pub mod detail;
pub mod findings;
pub mod history;
pub mod resources;
pub mod stack_sets;
pub mod stacks;

use self::changes::ChangesScreen;
use self::coverage::CoverageScreen;
use self::detail::DetailScreen;
use self::findings::FindingsScreen;
use self::history::HistoryScreen;
use self::resources::ResourcesScreen;
use self::stack_sets::StackSetsScreen;
use self::stacks::StacksScreen;
use super::app::list::{RowKey, Rows};
use super::app::overview::Overview;
use crate::model::{Assessment, ResourceId, Stack};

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
}

pub enum Screen {
    /// All stacks, or the instances of one StackSet.
    Stacks(StacksScreen),
    StackSets(StackSetsScreen),
    Findings(FindingsScreen),
    Coverage(CoverageScreen),
    History(Box<HistoryScreen>),
    Changes(ChangesScreen),
    Resources(ResourcesScreen),
    Detail(Box<DetailScreen>),
}

impl Screen {
    pub fn rows(&self) -> Option<&dyn Rows> {
        match self {
            Self::Stacks(screen) => Some(&screen.list),
            Self::StackSets(screen) => Some(&screen.list),
            Self::Findings(screen) => Some(&screen.list),
            Self::Coverage(screen) => Some(&screen.list),
            Self::History(screen) => Some(&screen.list),
            Self::Changes(screen) => Some(&screen.list),
            Self::Resources(screen) => Some(&screen.list),
            Self::Detail(_) => None,
        }
    }

    pub fn rows_mut(&mut self) -> Option<&mut dyn Rows> {
        match self {
            Self::Stacks(screen) => Some(&mut screen.list),
            Self::StackSets(screen) => Some(&mut screen.list),
            Self::Findings(screen) => Some(&mut screen.list),
            Self::Coverage(screen) => Some(&mut screen.list),
            Self::History(screen) => Some(&mut screen.list),
            Self::Changes(screen) => Some(&mut screen.list),
            Self::Resources(screen) => Some(&mut screen.list),
            Self::Detail(_) => None,
        }
    }

    /// Applies the query that has just been typed.
    pub fn search(&mut self, assessment: &Assessment, overview: &Overview) {
        match self {
            Self::Stacks(screen) => screen.search(assessment),
            Self::StackSets(screen) => screen.search(assessment),
            Self::Findings(screen) => screen.search(overview, assessment),
            Self::Coverage(screen) => screen.search(),
            Self::History(screen) => screen.search(),
            Self::Changes(screen) => screen.search(overview, assessment),
            Self::Resources(screen) => screen.search(assessment),
            Self::Detail(_) => {}
        }
    }
}

/// A screen, and whether its rows must be computed again.
pub struct OpenScreen {
    pub screen: Screen,
    pub stale: bool,
}

/// The screens that are open in one tab. The first cannot be closed.
pub struct TabScreens {
    root: OpenScreen,
    above: Vec<OpenScreen>,
}

impl TabScreens {
    pub fn new(tab: Tab) -> Self {
        let screen = match tab {
            Tab::Stacks => Screen::Stacks(StacksScreen::new(None)),
            Tab::StackSets => Screen::StackSets(StackSetsScreen::default()),
            Tab::Findings => Screen::Findings(FindingsScreen::default()),
            Tab::Coverage => Screen::Coverage(CoverageScreen::default()),
            Tab::Changes => Screen::Changes(ChangesScreen::default()),
            Tab::History => Screen::History(Box::<HistoryScreen>::default()),
        };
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

    /// The length of the open list of resources that share a finding, or zero without one.
    pub fn group_size(&self) -> usize {
        let size = |open: &OpenScreen| match (&self.root.screen, &open.screen) {
            (Screen::Findings(_), Screen::Resources(screen)) => screen.list.cursor.total,
            _ => 0,
        };
        self.above.first().map_or(0, size)
    }

    pub fn is_at_root(&self) -> bool {
        self.above.is_empty()
    }

    pub fn push(&mut self, screen: Screen) {
        self.above.push(OpenScreen { screen, stale: true });
    }

    pub fn pop(&mut self) {
        self.above.pop();
    }

    pub fn rewind(&mut self) {
        self.above.clear();
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut OpenScreen> {
        [&mut self.root].into_iter().chain(&mut self.above)
    }

    pub fn invalidate(&mut self) {
        self.iter_mut().for_each(|open| open.stale = true);
    }
}

impl RowKey for ResourceId {}

/// The stack's name on screen. An instance's own name has a UUID, so its account is shown instead.
pub fn stack_label(assessment: &Assessment, stack: &Stack) -> String {
    match &stack.instance {
        Some(instance) => {
            let account = assessment.account_label(&stack.scope.account);
            format!("{} › {account} {}", instance.stack_set.name(), stack.scope.region)
        }
        None => match assessment.ancestors(stack).next() {
            Some(parent) => format!("{} › {}", parent.name, own_name(stack, parent)),
            None => stack.name.to_string(),
        },
    }
}

/// CloudFormation names a nested stack `Parent-LogicalId-RANDOM`; only the logical id is shown.
pub fn own_name<'a>(stack: &'a Stack, parent: &Stack) -> &'a str {
    let rest = stack.name.strip_prefix(&*parent.name).and_then(|rest| rest.strip_prefix('-'));
    rest.and_then(|rest| rest.rsplit_once('-')).map_or(&stack.name, |(logical_id, _)| logical_id)
}

//! The screens. Each folder holds one: its state and keys in `mod.rs`, and its picture in `draw.rs`.
//!
//! Each is a [`Screen`], which says what the cursor is on, what it needs read and what its own keys
//! do. `app` does all that is the same everywhere, such as checking, copying and accepting whatever
//! the cursor is on. It downcasts only to steer one screen, as a search steers the Stacks tab.

pub mod changes;
pub mod coverage;
pub mod detail;
pub mod findings;
pub mod history;
pub mod resources;
pub mod stack_sets;
pub mod stacks;
mod tabs;
pub mod words;

use std::any::Any;
use std::collections::BTreeSet;

use jiff::Timestamp;

use self::detail::DetailForm;
pub use self::tabs::Tab;
pub(super) use self::tabs::TabScreens;
use super::app::action::Action;
use super::app::history::KnownHistory;
use super::app::list::{Motion, RowKey, Rows};
use super::app::order::Order;
use super::app::overlay::PagerContent;
use super::app::overview::{Overview, may_hold_findings};
use super::app::{App, CheckJob, Geometry, Setup};
use super::draw::{Canvas, View};
use crate::assess::changes::ChangeRow;
use crate::mask;
use crate::model::unmanaged::UnmanagedListing;
use crate::model::{
    Assessment, FindingId, Resource, ResourceId, Stack, StackId, StackSet, StackSetId,
};
use crate::text::page::{Page, Tone};

/// Keys and what they do here, most useful first.
pub type Hints = &'static [(Action, &'static str)];

/// What the user must know to read a screen.
pub type Notes = Vec<(Tone, String)>;

pub(super) trait Screen: Any {
    /// `None` for a screen that is not a list.
    fn rows(&self) -> Option<&dyn Rows>;

    fn rows_mut(&mut self) -> Option<&mut dyn Rows>;

    /// Computes its rows again.
    fn refresh(&mut self, data: Data);

    /// Applies the query that has just been typed.
    fn search(&mut self, _: Data) {}

    fn layout(&self) -> ScreenLayout;

    /// Adapts to the room that it has. It runs after every key, so it must be quick.
    fn fit(&mut self, _: Data, _: Geometry) {}

    fn draw(&self, view: View, canvas: &mut Canvas);

    /// Its place in the breadcrumb, outermost part first.
    fn path(&self, _: Data) -> Vec<String> {
        Vec::new()
    }

    fn notes(&self, _: &App) -> Notes {
        Notes::new()
    }

    /// What it needs read, whichever rows are in view.
    fn needs(&self, _: Data) -> Vec<Need> {
        Vec::new()
    }

    /// What the `height` rows in view need read.
    fn needs_in_view(&self, _: Data, _height: usize) -> Vec<Need> {
        Vec::new()
    }

    /// What the cursor is on. For a row that stands for many resources, the first of them.
    fn focus<'a>(&self, data: Data<'a>) -> Focus<'a>;

    /// The finding that the cursor is on.
    fn finding(&self, data: Data) -> Option<FindingId> {
        Some(self.focus(data).resource()?.1.worst_finding()?.id.clone())
    }

    /// Who made the change that the cursor is on.
    fn person(&self, data: Data) -> Option<String> {
        let found = data.assessment.finding(&self.finding(data)?)?;
        Some(found.finding.author.as_ref()?.principal.name.clone())
    }

    /// What the pane says first about the selected row.
    fn about(&self, _: Data, _: DetailForm) -> Page {
        Page::default()
    }

    /// The resources of `all` rows, or of those that are marked or selected.
    fn chosen_resources(&self, data: Data, _all: bool) -> Vec<ResourceId> {
        Vec::from_iter(self.focus(data).resource_id())
    }

    /// The findings of the marked or selected rows. `None` where a row is a whole resource.
    fn chosen_findings(&self, _: Data) -> Option<Vec<FindingId>> {
        None
    }

    /// The checks for `all` rows, or for those that are marked or selected.
    fn checks(&self, data: Data, all: bool) -> Vec<CheckJob> {
        CheckJob::for_resources(data.assessment, &self.chosen_resources(data, all))
    }

    /// The StackSet whose drift run can be stopped from here.
    fn stack_set(&self) -> Option<&StackSetId> {
        None
    }

    /// The stacks that its filter leaves. `None` if it has no filter on stacks.
    fn filtered_stacks(&self, _: Data) -> Option<BTreeSet<StackId>> {
        None
    }

    /// Where `Enter` leads.
    fn open(&self, _: Data) -> Option<Destination> {
        None
    }

    fn hints(&self) -> Hints;

    /// The orders that `s` cycles through.
    fn orders(&self) -> &'static [Order] {
        &[]
    }

    /// Whether it has a use for one of the actions that only change how a screen looks.
    fn offers(&self, action: Action) -> bool;

    /// Does an action that it offers.
    fn perform(&mut self, action: Action, data: Data);

    fn go(&mut self, motion: Motion) {
        if let Some(rows) = self.rows_mut() {
            rows.cursor_mut().go(motion);
        }
    }

    /// Selects the row that was clicked.
    fn select(&mut self, row: usize) {
        self.go(Motion::To(row));
    }

    /// The selected row may be fixed soon. It is to stay where it is until the cursor leaves it,
    /// so that the cursor stays among the rows that need attention.
    fn hold(&mut self, _: Data) {}
}

impl dyn Screen {
    pub(super) fn downcast<S: Screen>(&self) -> Option<&S> {
        (self as &dyn Any).downcast_ref()
    }

    pub(super) fn downcast_mut<S: Screen>(&mut self) -> Option<&mut S> {
        (self as &mut dyn Any).downcast_mut()
    }
}

/// What shares the frame with a screen's rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScreenLayout {
    /// Nothing does.
    Whole,
    /// A chart above them.
    Chart,
    /// A few lines about the selected row, below them.
    Notes,
    /// The selected resource's diff and story, beside them if there is room.
    Story,
}

#[derive(Clone, Copy)]
pub enum Focus<'a> {
    Nothing,
    Stack(&'a Stack),
    StackSet(&'a StackSet),
    Resource(&'a Stack, &'a Resource),
    /// A call whose resource is in no stack that is known.
    Call(&'a ChangeRow),
}

impl<'a> Focus<'a> {
    /// The resource, or else its stack.
    pub fn of(assessment: &'a Assessment, id: &ResourceId) -> Self {
        match assessment.resource(id) {
            Some((stack, resource)) => Self::Resource(stack, resource),
            None => Self::of_stack(assessment.stack(&id.stack)),
        }
    }

    pub fn of_stack(stack: Option<&'a Stack>) -> Self {
        stack.map_or(Self::Nothing, Self::Stack)
    }

    pub fn resource(self) -> Option<(&'a Stack, &'a Resource)> {
        match self {
            Self::Resource(stack, resource) => Some((stack, resource)),
            _ => None,
        }
    }

    pub fn resource_id(self) -> Option<ResourceId> {
        self.resource().map(|(stack, resource)| ResourceId::of(stack, resource))
    }

    pub fn stack(self) -> Option<&'a Stack> {
        match self {
            Self::Stack(stack) | Self::Resource(stack, _) => Some(stack),
            _ => None,
        }
    }
}

/// Something that a screen needs read.
pub enum Need {
    /// The resources of the stack at this position in the assessment.
    Stack(usize),
    /// Those of a stack and of all that is nested in it, before anything else.
    Family(StackId),
    /// Those of every stack, in the background.
    AllStacks,
    StackSets,
    Instances(StackSetId),
    Unmanaged,
    /// Who made this change.
    Author(FindingId),
}

impl Need {
    /// All that can hold a finding.
    pub fn all_findings(assessment: &Assessment) -> Vec<Self> {
        let sets = assessment.stack_sets.values().filter(|set| may_hold_findings(set));
        let instances = sets.map(|set| Self::Instances(set.summary.id.clone()));
        [Self::StackSets].into_iter().chain(instances).chain([Self::AllStacks]).collect()
    }
}

pub(super) enum Destination {
    Screen(Box<dyn Screen>),
    Page(PagerContent),
}

impl Destination {
    fn screen(screen: impl Screen) -> Option<Self> {
        Some(Self::Screen(Box::new(screen)))
    }
}

/// What a screen is made from.
#[derive(Clone, Copy)]
pub struct Data<'a> {
    pub assessment: &'a Assessment,
    pub overview: &'a Overview,
    pub history: &'a KnownHistory,
    /// `None` until the resource scans have been read.
    pub unmanaged: Option<&'a [UnmanagedListing]>,
    pub setup: &'a Setup,
    pub now: Timestamp,
    /// Masked values are shown.
    pub reveal: bool,
    /// A search for a resource is running, and reads the stacks that it needs.
    pub is_searching: bool,
    /// Of the terminal.
    pub width: usize,
}

impl Data<'_> {
    /// Free text from AWS, which may quote a secret.
    pub fn prose(self, text: &str) -> String {
        if self.reveal { text.to_owned() } else { mask::text(text).into_owned() }
    }
}

impl RowKey for ResourceId {}

//! The one table of what keys do. It drives dispatch, the footer, help, the palette,
//! `--read-only` and the documented keys.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    Up,
    Down,
    Left,
    Right,
    Top,
    Bottom,
    PageUp,
    PageDown,
    Open,
    Back,
    Stacks,
    StackSets,
    Findings,
    Coverage,
    History,
    Changes,
    NextTab,
    PreviousTab,
    Check,
    CheckAll,
    Watch,
    Stop,
    Reload,
    Filter,
    Status,
    Sort,
    Mark,
    Grid,
    Next,
    Previous,
    Unfold,
    Unified,
    Reveal,
    Details,
    Who,
    Person,
    Fix,
    Accept,
    Unaccept,
    DemoFix,
    Copy,
    CopyStory,
    Console,
    Save,
    HandOver,
    Palette,
    Calls,
    Help,
    Suspend,
    Quit,
}

/// What an action needs beyond the screen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needs {
    Nothing,
    /// It calls AWS, so a snapshot refuses it.
    Aws,
    /// It starts or stops a detection, so `--read-only` refuses it too.
    Detection,
    Demo,
}

#[derive(Clone, Copy, Debug)]
pub struct Binding {
    pub action: Action,
    /// Its name in the configuration and the palette.
    pub name: &'static str,
    pub keys: &'static [&'static str],
    pub needs: Needs,
    pub help: &'static str,
    /// How many of the first keys the first release had. A configuration may already use a later
    /// one for another action, which then keeps it.
    pub original_keys: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Section {
    pub title: &'static str,
    pub bindings: &'static [Binding],
}

const fn bind(
    action: Action,
    name: &'static str,
    keys: &'static [&'static str],
    needs: Needs,
    help: &'static str,
) -> Binding {
    Binding { action, name, keys, needs, help, original_keys: keys.len() }
}

impl Binding {
    /// For each action added after the first release.
    const fn optional(self) -> Self {
        self.optional_after(0)
    }

    const fn optional_after(self, original_keys: usize) -> Self {
        Self { original_keys, ..self }
    }
}

#[rustfmt::skip]
pub const SECTIONS: [Section; 5] = {
    use Action::*;
    use Needs::*;
    [
        Section { title: "Check", bindings: &[
            bind(Check,       "check",        &["r"],            Detection, "Check the selection or the marked rows"),
            bind(CheckAll,    "check-all",    &["R"],            Detection, "Check everything listed, after a confirmation"),
            bind(Watch,       "watch",        &["W"],            Detection, "Re-check a resource until nothing needs attention"),
            bind(Stop,        "stop",         &["X"],            Detection, "Stop a watch, empty the queue or stop a StackSet run"),
            bind(Reload,      "reload",       &["ctrl-r"],       Aws,       "Reload without checking"),
        ]},
        Section { title: "Act", bindings: &[
            bind(Who,         "who",          &["w"],            Aws,       "Who changed it; for many resources, one summary"),
            bind(Person,      "person",       &["p"],            Aws,       "Everything that this person did, in the Changes tab").optional(),
            bind(Fix,         "fix",          &["x"],            Nothing,   "Ways to undo or keep it; for many resources, one script"),
            bind(Details,     "details",      &["i"],            Nothing,   "Details and guardrails"),
            bind(Accept,      "accept",       &["a"],            Nothing,   "Accept the finding or the marked rows"),
            bind(Unaccept,    "undo-accept",  &["U"],            Nothing,   "Undo the last accept"),
            bind(Copy,        "copy",         &["y"],            Nothing,   "Copy, also over SSH"),
            bind(CopyStory,   "copy-story",   &["Y"],            Nothing,   "Copy the diff and a summary as Markdown").optional(),
            bind(Console,     "console",      &["o"],            Nothing,   "Open the resource or stack in the AWS console"),
            bind(Save,        "save",         &["ctrl-s"],       Nothing,   "Save the current results as a report"),
            bind(HandOver,    "hand-over",    &["H"],            Nothing,   "Write the shift's hand-over; `:hand-over 02:10` sets its start").optional(),
            bind(DemoFix,     "demo-fix",     &["F"],            Demo,      "In the demo, fix the resource as a person would"),
        ]},
        Section { title: "Look", bindings: &[
            bind(Filter,      "filter",       &["/"],            Nothing,   "Fuzzy filter; also finds ids, and searches the help"),
            bind(Status,      "status",       &["f"],            Nothing,   "Cycle the status filter"),
            bind(Sort,        "sort",         &["s"],            Nothing,   "Cycle the sort order"),
            bind(Mark,        "mark",         &["space"],        Nothing,   "Mark a row"),
            bind(Grid,        "grid",         &["m"],            Nothing,   "A StackSet as a grid of accounts and regions"),
            bind(Next,        "next",         &["n"],            Nothing,   "Next difference"),
            bind(Previous,    "previous",     &["N"],            Nothing,   "Previous difference"),
            bind(Unfold,      "unfold",       &["z"],            Nothing,   "Unfold equal parts, or equivalent and accepted findings"),
            bind(Unified,     "unified",      &["u"],            Nothing,   "Unified or side by side"),
            bind(Reveal,      "reveal",       &["v"],            Nothing,   "Reveal masked values, on screen only"),
        ]},
        Section { title: "Move", bindings: &[
            bind(Down,        "down",         &["j", "down"],    Nothing,   "Down"),
            bind(Up,          "up",           &["k", "up"],      Nothing,   "Up"),
            bind(Left,        "left",         &["h", "left"],    Nothing,   "Back; in the grid, left"),
            bind(Right,       "right",        &["l", "right"],   Nothing,   "Open; in the grid, right"),
            bind(Top,         "top",          &["g", "home"],    Nothing,   "To the top"),
            bind(Bottom,      "bottom",       &["G", "end"],     Nothing,   "To the bottom"),
            bind(PageDown,    "page-down",    &["pgdn", "ctrl-f"], Nothing, "A page down").optional_after(1),
            bind(PageUp,      "page-up",      &["pgup", "ctrl-b", "ctrl-u"], Nothing, "A page up").optional_after(1),
            bind(Open,        "open",         &["enter"],        Nothing,   "Open the selected row"),
            bind(Back,        "back",         &["esc", "backspace"], Nothing, "Clear the filter or the marks, then go back").optional_after(1),
            bind(Stacks,      "stacks",       &["1"],            Nothing,   "The Stacks tab"),
            bind(StackSets,   "stack-sets",   &["2"],            Nothing,   "The StackSets tab"),
            bind(Findings,    "findings",     &["3"],            Nothing,   "The Findings tab"),
            bind(Coverage,    "coverage",     &["4"],            Nothing,   "The Coverage tab; inside a stack, that stack's"),
            bind(History,     "history",      &["5"],            Nothing,   "The History tab").optional(),
            bind(Changes,     "changes",      &["6"],            Nothing,   "The Changes tab; `:from 02:10` sets its start").optional(),
            bind(NextTab,     "next-tab",     &["tab"],          Nothing,   "Next tab"),
            bind(PreviousTab, "previous-tab", &["shift-tab"],    Nothing,   "Previous tab"),
        ]},
        Section { title: "General", bindings: &[
            bind(Palette,     "palette",      &[":"],            Nothing,   "Run a command, go to a stack or resource, switch profile or region"),
            bind(Calls,       "calls",        &["@"],            Nothing,   "The log of AWS calls"),
            bind(Help,        "help",         &["?"],            Nothing,   "Help"),
            bind(Suspend,     "suspend",      &["ctrl-z"],       Nothing,   "Suspend to the shell"),
            bind(Quit,        "quit",         &["q", "ctrl-c"],  Nothing,   "Quit"),
        ]},
    ]
};

pub fn bindings() -> impl Iterator<Item = &'static Binding> {
    SECTIONS.iter().flat_map(|section| section.bindings)
}

impl Action {
    pub fn shows_tab(self) -> bool {
        use Action::*;
        matches!(
            self,
            Stacks | StackSets | Findings | Coverage | History | Changes | NextTab | PreviousTab
        )
    }

    pub fn needs(self) -> Needs {
        bindings().find(|binding| binding.action == self).map_or(Needs::Nothing, |it| it.needs)
    }
}

//! Which actions work where the cursor is, and why the others do not.

use super::action::{Action, Needs};
use super::{App, Mode};
use crate::model::Resource;
use crate::tui::screen::Focus;

impl App {
    pub(in crate::tui) fn focus(&self) -> Focus<'_> {
        self.screen().focus(self.data())
    }

    /// Why this dashboard can never do `action`.
    pub(super) fn refusal(&self, action: Action) -> Option<&'static str> {
        match action.needs() {
            Needs::Aws | Needs::Detection if !self.is_connected() => {
                Some("These are saved results. To check again, run cfndrift without `open`.")
            }
            Needs::Detection if self.setup.read_only && !self.setup.live_reads => Some(
                "Read-only: no detection is started or stopped. Run without --read-only for that.",
            ),
            Needs::Demo if self.setup.mode != Mode::Demo => {
                Some("cfndrift never changes a resource. Only the demo can pretend to.")
            }
            _ => None,
        }
    }

    pub fn offers(&self, action: Action) -> bool {
        self.refusal(action).is_none() && self.obstacle(action).is_none()
    }

    /// Why `action` means nothing where the cursor is.
    pub(super) fn obstacle(&self, action: Action) -> Option<&'static str> {
        const NO_ROW: &str = "No row is selected.";
        const NO_LIST: &str = "That key works in a list.";
        let (screen, focus) = (self.screen(), self.focus());
        let (rows, resource) = (screen.rows(), focus.resource().map(|(_, resource)| resource));
        let has_row = rows.is_some_and(|rows| rows.cursor().shown > 0);
        let has_drift =
            |resource: &Resource| resource.status().is_drift() || !resource.findings.is_empty();
        let can_accept = |resource: &Resource| {
            resource.can_accept_gap()
                || resource.findings.iter().any(|finding| finding.accepted.is_none())
        };
        let (is_possible, obstacle) = match action {
            Action::Open | Action::Mark | Action::CheckAll | Action::Filter | Action::Sort
                if rows.is_none() =>
            {
                (false, NO_LIST)
            }
            Action::Open | Action::Mark => (has_row, NO_ROW),
            Action::Check => (has_row || !matches!(focus, Focus::Nothing), NO_ROW),
            Action::Back => (self.can_go_back(), "This is the first screen of its tab."),
            Action::Watch
            | Action::Who
            | Action::Reveal
            | Action::Fix
            | Action::DemoFix
            | Action::Accept
            | Action::CopyStory
                if resource.is_none() =>
            {
                (false, "That key works on a resource. Open a stack or a finding first.")
            }
            Action::Fix if rows.is_some_and(|rows| rows.marked() > 1) => return None,
            Action::Fix | Action::DemoFix => {
                (resource.is_some_and(has_drift), "There is no known drift to fix here.")
            }
            Action::Accept => (resource.is_some_and(can_accept), "Nothing here is left to accept."),
            Action::Unaccept => {
                (!self.accepts.is_empty(), "Nothing has been accepted since cfndrift started.")
            }
            Action::Person => {
                (screen.person(self.data()).is_some(), "It is not known who made this change.")
            }
            Action::Stop => (
                self.stop_target().is_some(),
                "Nothing here can be stopped. A detection that has begun runs to its end.",
            ),
            Action::Details | Action::Copy | Action::Console => (
                !matches!(focus, Focus::Nothing),
                "That key works on a StackSet, a stack or a resource that AWS lists.",
            ),
            Action::Status => (screen.offers(action), "There is no status to filter by here."),
            Action::Grid => (screen.offers(action), "Open a StackSet to see it as a grid."),
            Action::Next | Action::Previous => {
                (screen.offers(action), "That key works on the page of a resource with findings.")
            }
            Action::Unfold => (screen.offers(action), "Nothing is folded here."),
            Action::Unified => {
                (screen.offers(action), "Open a resource's diff to change its view.")
            }
            _ => return None,
        };
        (!is_possible).then_some(obstacle)
    }
}

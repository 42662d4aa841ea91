//! What the cursor is on, and which actions that allows.

use super::action::{Action, Needs};
use super::{App, Mode};
use crate::model::{Resource, Stack, StackSet};
use crate::tui::screen::Screen;

#[derive(Clone, Copy)]
pub enum Focus<'a> {
    Nothing,
    Stack(&'a Stack),
    StackSet(&'a StackSet),
    Resource(&'a Stack, &'a Resource),
}

impl App {
    /// For a group of findings, the first of them.
    pub(super) fn focus(&self) -> Focus<'_> {
        let assessment = &self.assessment;
        let resource = |(stack, resource)| Focus::Resource(stack, resource);
        let focus = match self.screen() {
            Screen::Stacks(screen) => {
                let stack = screen.list.selected().and_then(|&at| assessment.stack_at(at));
                let set = || assessment.stack_sets.get(screen.set.as_ref()?).map(Focus::StackSet);
                stack.map(Focus::Stack).or_else(set)
            }
            Screen::StackSets(screen) => screen
                .list
                .selected()
                .and_then(|id| assessment.stack_sets.get(id))
                .map(Focus::StackSet),
            Screen::Findings(screen) => (screen.list.selected())
                .and_then(|key| {
                    assessment.resource(&self.overview.finding(key)?.members.first()?.resource)
                })
                .map(resource),
            Screen::History(_) => None,
            Screen::Changes(screen) => screen.selected(&self.overview).and_then(|row| {
                let of_stack = || assessment.stack(row.stack.as_ref()?).map(Focus::Stack);
                row.resource_id()
                    .and_then(|id| assessment.resource(&id))
                    .map(resource)
                    .or_else(of_stack)
            }),
            Screen::Coverage(screen) => {
                screen.shown_stack().and_then(|id| assessment.stack(id)).map(Focus::Stack)
            }
            Screen::Resources(screen) => {
                let selected =
                    screen.list.selected().and_then(|resource_id| assessment.resource(resource_id));
                selected
                    .map(resource)
                    .or_else(|| assessment.stack(screen.stack()?).map(Focus::Stack))
            }
            Screen::Detail(screen) => assessment.resource(&screen.resource_id).map(resource),
        };
        focus.unwrap_or(Focus::Nothing)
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

    /// Whether `action` means anything where the cursor is.
    pub fn offers(&self, action: Action) -> bool {
        let (screen, focus) = (self.screen(), self.focus());
        let resource = match focus {
            Focus::Resource(_, resource) => Some(resource),
            _ => None,
        };
        let in_detail = matches!(screen, Screen::Detail(_));
        let has_diff = matches!(screen, Screen::Detail(it) if it.diff().is_some());
        let has_row = screen.rows().is_none_or(|rows| rows.cursor().shown > 0);
        self.refusal(action).is_none()
            && match action {
                Action::Check | Action::CheckAll | Action::Mark
                    if matches!(screen, Screen::History(_)) =>
                {
                    false
                }
                Action::Open if matches!(screen, Screen::Changes(_)) => {
                    !matches!(focus, Focus::Nothing)
                }
                Action::Open | Action::Mark => has_row && !in_detail,
                Action::Person => self.focused_person().is_some(),
                Action::Back => {
                    !self.tab_screens().is_at_root()
                        || matches!(screen, Screen::Coverage(it) if it.came_from.is_some())
                        || matches!(screen, Screen::Changes(changes) if changes.person.is_some())
                        || screen
                            .rows()
                            .is_some_and(|it| it.marked() > 0 || it.cursor().is_filtered())
                }
                Action::Check => has_row || !matches!(focus, Focus::Nothing),
                Action::CheckAll | Action::Filter => !in_detail,
                Action::Status => match screen {
                    Screen::Coverage(screen) => screen.stack.is_some(),
                    _ => !in_detail,
                },
                Action::Sort => {
                    !in_detail && !matches!(screen, Screen::Coverage(_) | Screen::Changes(_))
                }
                Action::Watch | Action::Who | Action::Reveal => resource.is_some(),
                Action::Fix if screen.rows().is_some_and(|rows| rows.marked() > 1) => {
                    resource.is_some()
                }
                Action::Fix | Action::DemoFix => {
                    resource.is_some_and(|it| it.status().is_drift() || !it.findings.is_empty())
                }
                Action::Accept => resource.is_some_and(|it| {
                    it.can_accept_gap() || it.findings.iter().any(|it| it.accepted.is_none())
                }),
                Action::Unaccept => !self.accepts.is_empty(),
                Action::Stop => self.stop_target().is_some(),
                Action::Grid => matches!(screen, Screen::Stacks(it) if it.set.is_some()),
                Action::Left | Action::Right => {
                    matches!(screen, Screen::Stacks(it) if it.grid.is_some())
                }
                Action::Next | Action::Previous => {
                    in_detail && resource.is_some_and(|it| !it.findings.is_empty())
                }
                Action::Unified => has_diff,
                Action::CopyStory => in_detail && resource.is_some(),
                Action::Unfold => has_diff || matches!(screen, Screen::Findings(_)),
                Action::Details | Action::Copy | Action::Console => {
                    !matches!(focus, Focus::Nothing)
                }
                _ => true,
            }
    }
}

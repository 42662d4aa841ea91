//! The command palette: every action by name, and switching profile and region in place.

use crossterm::event::{KeyCode, KeyEvent};
use itertools::Itertools;
use tui_input::Input;

use super::Overlay;
use crate::text::StartTime;
use crate::tui::app::action::{Action, bindings};
use crate::tui::app::list::{Cursor, Motion};
use crate::tui::app::search::{EXACT_ONLY, SearchIndex};
use crate::tui::app::text_field::edit;
use crate::tui::app::{App, Effect, Switch};
use crate::tui::screen::Tab;

/// Offered to save typing. Any other region can be typed in full.
const REGIONS: &str = "all us-east-1 us-east-2 us-west-1 us-west-2 ca-central-1 sa-east-1 \
    eu-west-1 eu-west-2 eu-west-3 eu-central-1 eu-north-1 ap-south-1 ap-northeast-1 \
    ap-northeast-2 ap-northeast-3 ap-southeast-1 ap-southeast-2";

#[derive(Default)]
pub struct Palette {
    pub input: Input,
    pub entries: Vec<PaletteEntry>,
    pub cursor: Cursor,
}

impl Palette {
    pub const HEIGHT: usize = 12;
}

#[derive(Clone)]
pub struct PaletteEntry {
    pub name: String,
    pub help: &'static str,
    pub key: String,
    command: PaletteCommand,
}

#[derive(Clone)]
enum PaletteCommand {
    Perform(Action),
    Switch(Switch),
    ShowChanges(StartTime),
    /// Puts the start of a command into the field.
    Begin(&'static str),
}

impl PaletteEntry {
    /// Reads `from 02:10`. Until the time is whole, it says what to type.
    fn showing_changes(line: &str) -> Option<Self> {
        let time =
            line.strip_prefix("from").filter(|time| time.is_empty() || time.starts_with(' '))?;
        let (help, command) = match time.parse() {
            Ok(start) => ("Show the changes since then", PaletteCommand::ShowChanges(start)),
            Err(_) => {
                ("Changes since 2h, 02:10 or 2027-01-31 02:10", PaletteCommand::Begin("from "))
            }
        };
        Some(Self { name: line.to_owned(), help, key: String::new(), command })
    }

    /// Reads `region a,b`, `profile p` or `scope name`.
    fn switching(line: &str) -> Option<Self> {
        let (verb, rest) = line.trim().split_once(' ')?;
        let names = rest.split([',', ' ']).filter(|it| !it.is_empty()).map(str::to_owned);
        let (switch, help) = match verb {
            "region" => (Switch::Regions(names.collect()), "Switch region"),
            "profile" => (Switch::Profiles(names.collect()), "Switch profile"),
            "scope" => (Switch::Scope(rest.trim().to_owned()), "Switch to a configured scope"),
            _ => return None,
        };
        let name = line.trim().to_owned();
        Some(Self { name, help, key: String::new(), command: PaletteCommand::Switch(switch) })
    }
}

impl App {
    pub(super) fn fit_palette(&self, palette: &mut Palette) {
        let query = palette.input.value().trim();
        let actions = bindings().filter(|it| self.offers(it.action) && is_worth_naming(it.action));
        let mut entries: Vec<PaletteEntry> = actions
            .map(|binding| PaletteEntry {
                name: binding.name.to_owned(),
                help: binding.help,
                key: self.setup.keymap.keys(binding.action).take(1).join(""),
                command: PaletteCommand::Perform(binding.action),
            })
            .collect();
        if self.is_connected() {
            let at = if self.tab == Tab::Changes { 0 } else { entries.len() };
            entries.splice(at..at, PaletteEntry::showing_changes("from"));
            let scopes = self.setup.scopes.iter().map(|name| format!("scope {name}"));
            let profiles = self.setup.profiles.iter().map(|name| format!("profile {name}"));
            let regions = REGIONS.split(' ').map(|name| format!("region {name}"));
            entries.extend(
                scopes.chain(profiles).chain(regions).filter_map(|it| PaletteEntry::switching(&it)),
            );
        }
        if !query.is_empty() {
            let texts = SearchIndex::new(entries.iter().enumerate(), |it, out| {
                *out += &format!("{}{EXACT_ONLY}{}", it.name, it.help)
            });
            let found = texts.find(query).rows;
            // A typed switch is offered as it is, unless it is the start of a known name.
            let typed = PaletteEntry::switching(query)
                .or_else(|| PaletteEntry::showing_changes(query))
                .filter(|_| {
                    self.is_connected() && !entries.iter().any(|it| it.name.starts_with(query))
                });
            let found = found.into_iter().filter_map(|at| entries.get(at).cloned());
            let found = found.sorted_by_key(|it| (it.name != query, !it.name.starts_with(query)));
            entries = typed.into_iter().chain(found).collect();
        }
        palette.cursor.shown = entries.len();
        palette.cursor.go(Motion::By(0));
        palette.cursor.reveal(Palette::HEIGHT);
        palette.entries = entries;
    }

    pub(in crate::tui::app) fn press_in_palette(&mut self, mut palette: Palette, key: KeyEvent) {
        let selected = palette.entries.get(palette.cursor.at).cloned();
        match (key.code, selected) {
            (KeyCode::Esc, _) => return,
            (KeyCode::Enter, Some(entry)) => {
                return match entry.command {
                    PaletteCommand::Perform(action) => self.perform(action),
                    PaletteCommand::Switch(switch) => self.effects.push(Effect::Switch(switch)),
                    PaletteCommand::ShowChanges(start) => self.show_changes_from(start),
                    PaletteCommand::Begin(text) => {
                        if !palette.input.value().starts_with(text) {
                            palette.input = Input::new(text.to_owned());
                        }
                        self.overlay = Some(Overlay::Palette(palette));
                    }
                };
            }
            (KeyCode::Tab, Some(entry)) => {
                palette.input = Input::new(entry.name);
                palette.cursor.at = 0;
            }
            (KeyCode::Down, _) => palette.cursor.go(Motion::By(1)),
            (KeyCode::Up, _) => palette.cursor.go(Motion::By(-1)),
            _ if edit(&mut palette.input, key) => palette.cursor.at = 0,
            _ => {}
        }
        self.overlay = Some(Overlay::Palette(palette));
    }
}

/// Cursor movements are left out of the palette.
fn is_worth_naming(action: Action) -> bool {
    use Action::*;
    !matches!(
        action,
        Up | Down | Left | Right | PageUp | PageDown | NextTab | PreviousTab | Palette
    )
}

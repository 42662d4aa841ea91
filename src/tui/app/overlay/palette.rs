//! The command palette: every action by name, going to a stack or a resource, and switching profile
//! and region in place.

use crossterm::event::{KeyCode, KeyEvent};
use itertools::Itertools;
use tui_input::Input;

use super::Overlay;
use crate::catalog::reference::ResourceReference;
use crate::mask;
use crate::model::{Resource, ResourceId, StackId};
use crate::text::StartTime;
use crate::tui::app::action::{Action, bindings};
use crate::tui::app::list::{Cursor, Motion};
use crate::tui::app::search::{self, EXACT_ONLY, SearchIndex};
use crate::tui::app::text_field::edit;
use crate::tui::app::{App, Effect, Switch};
use crate::tui::screen::Tab;
use crate::tui::screen::words::{resource_label, stack_label};

/// Offered to save typing. Any other region can be typed in full.
const REGIONS: &str = "all us-east-1 us-east-2 us-west-1 us-west-2 ca-central-1 sa-east-1 \
    eu-west-1 eu-west-2 eu-west-3 eu-central-1 eu-north-1 ap-south-1 ap-northeast-1 \
    ap-northeast-2 ap-northeast-3 ap-southeast-1 ap-southeast-2";

/// Fewer letters than this are in nearly every name.
const SHORTEST_NAME: usize = 3;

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
    pub help: String,
    pub key: String,
    command: PaletteCommand,
}

#[derive(Clone, PartialEq)]
enum PaletteCommand {
    Perform(Action),
    Switch(Switch),
    ShowChanges(StartTime),
    HandOver(StartTime),
    GoToStack(StackId),
    GoToResource(ResourceId),
    /// Searches the stacks that have not been read, too.
    Find(String),
    /// Puts the start of a command into the field.
    Begin(String),
}

impl PaletteEntry {
    fn new(name: impl Into<String>, help: impl Into<String>, command: PaletteCommand) -> Self {
        Self { name: name.into(), help: help.into(), key: String::new(), command }
    }

    /// Reads `from 02:10` or `hand-over 02:10`. Until the time is whole, it says what to type.
    fn with_time(line: &str) -> Option<Self> {
        let (verb, time) = line.split_once(' ').unwrap_or((line, ""));
        let (what, command): (_, fn(_) -> _) = match verb {
            "from" => ("changes", PaletteCommand::ShowChanges),
            "hand-over" => ("hand-over", PaletteCommand::HandOver),
            _ => return None,
        };
        Some(match time.parse() {
            Ok(start) => Self::new(line, format!("Show the {what} since then"), command(start)),
            Err(_) => {
                let help = format!("The {what} since 2h, 02:10 or 2027-01-31 02:10");
                Self::new(line, help, PaletteCommand::Begin(format!("{verb} ")))
            }
        })
    }

    /// Reads `region a,b`, `profile p` or `scope name`.
    fn switching(line: &str) -> Option<Self> {
        let (verb, rest) = line.trim().split_once(' ')?;
        let names = rest.split([',', ' ']).filter(|name| !name.is_empty()).map(str::to_owned);
        let (switch, help) = match verb {
            "region" => (Switch::Regions(names.collect()), "Switch region"),
            "profile" => (Switch::Profiles(names.collect()), "Switch profile"),
            "scope" => (Switch::Scope(rest.trim().to_owned()), "Switch to a configured scope"),
            _ => return None,
        };
        Some(Self::new(line.trim(), help, PaletteCommand::Switch(switch)))
    }
}

impl App {
    pub(super) fn fit_palette(&self, palette: &mut Palette) {
        let query = palette.input.value().trim();
        let selected = palette.entries.get(palette.cursor.at).filter(|_| palette.cursor.at > 0);
        let entries = if query.is_empty() { self.commands() } else { self.matches(query) };
        // Stacks that arrive meanwhile must not move another entry under the cursor.
        let at = selected.and_then(|old| entries.iter().position(|new| new.command == old.command));
        palette.cursor.shown = entries.len();
        palette.cursor.go(Motion::To(at.unwrap_or(0)));
        palette.cursor.reveal(Palette::HEIGHT);
        palette.entries = entries;
    }

    fn commands(&self) -> Vec<PaletteEntry> {
        let actions = bindings().filter(|binding| is_worth_naming(binding.action));
        let mut entries = (actions.filter(|binding| self.offers(binding.action)))
            .map(|binding| PaletteEntry {
                key: self.setup.keymap.keys(binding.action).take(1).join(""),
                ..PaletteEntry::new(
                    binding.name,
                    binding.help,
                    PaletteCommand::Perform(binding.action),
                )
            })
            .collect_vec();
        if self.is_connected() {
            let at = if self.tab == Tab::Changes { 0 } else { entries.len() };
            entries.splice(at..at, PaletteEntry::with_time("from"));
            let scopes = self.setup.scopes.iter().map(|name| format!("scope {name}"));
            let profiles = self.setup.profiles.iter().map(|name| format!("profile {name}"));
            let regions = REGIONS.split(' ').map(|name| format!("region {name}"));
            let lines = scopes.chain(profiles).chain(regions);
            entries.extend(lines.filter_map(|line| PaletteEntry::switching(&line)));
        }
        entries
    }

    /// A command's name comes before a place's. A fuzzy match comes last, so that the name of a
    /// resource that has not been read never runs a command.
    fn matches(&self, query: &str) -> Vec<PaletteEntry> {
        let commands = self.commands();
        // What is typed is offered as it is, unless it is the start of a known name.
        let typed = PaletteEntry::switching(query).or_else(|| PaletteEntry::with_time(query));
        let typed = typed.filter(|entry| {
            (self.is_connected() || matches!(entry.command, PaletteCommand::HandOver(_)))
                && !commands.iter().any(|command| command.name.starts_with(query))
        });
        let index = SearchIndex::new(commands.iter().enumerate(), |entry, out| {
            *out += &format!("{}{EXACT_ONLY}{}", entry.name, entry.help)
        });
        let found = index.find(query).rows.into_iter().filter_map(|at| commands.get(at).cloned());
        let (named, others): (Vec<_>, Vec<_>) = found
            .sorted_by_key(|entry| (entry.name != query, !entry.name.starts_with(query)))
            .partition(|entry| search::holds(&entry.name.to_lowercase(), query));
        let is_name = query.len() >= SHORTEST_NAME && typed.is_none();
        let places = if is_name { self.places(query) } else { Vec::new() };
        typed.into_iter().chain(named).chain(places).chain(others).collect()
    }

    /// The stacks and resources that the query names, and last a search of all stacks.
    fn places(&self, query: &str) -> Vec<PaletteEntry> {
        let (assessment, reference) = (&self.assessment, ResourceReference::new(query));
        let contains = |name: &str| {
            let mut parts = name.as_bytes().windows(query.len());
            parts.any(|part| part.eq_ignore_ascii_case(query.as_bytes()))
        };
        let stacks = assessment.existing_stacks().filter(|stack| stack.instance.is_none());
        let stacks = stacks.filter(|stack| contains(&stack.name));
        let stacks =
            stacks.k_smallest_by_key(Palette::HEIGHT, |stack| (stack.name.len(), &stack.id));
        let stacks = stacks.map(|stack| {
            let help = format!("Stack in {}", stack.scope);
            let command = PaletteCommand::GoToStack(stack.id.clone());
            PaletteEntry::new(stack_label(assessment, stack), help, command)
        });

        let is_named = |resource: &Resource| {
            resource.is_named(&reference.text) || resource.physical_id.as_deref() == Some(query)
        };
        let resources = assessment.existing_stacks().flat_map(|stack| {
            let matching = stack.resources.iter().filter(|resource| {
                is_named(resource)
                    || contains(&resource.logical_id)
                    || resource.path_in_cdk().is_some_and(contains)
                    || resource.physical_id.as_deref().is_some_and(contains)
            });
            matching.map(move |resource| (stack, resource))
        });
        let resources = resources.k_smallest_by_key(Palette::HEIGHT, |&(stack, resource)| {
            (!is_named(resource), !resource.needs_attention(), &stack.id, &resource.logical_id)
        });
        let resources = resources.map(|(stack, resource)| {
            let name = resource_label(assessment, stack, &resource.logical_id);
            let physical_id = mask::physical_id(resource).unwrap_or_default();
            let help = format!("{} {physical_id}", resource.resource_type);
            PaletteEntry::new(
                name,
                help,
                PaletteCommand::GoToResource(ResourceId::of(stack, resource)),
            )
        });
        let help = "Search every stack for this name, id or construct path";
        let find = PaletteEntry::new("find", help, PaletteCommand::Find(query.to_owned()));
        stacks.chain(resources).chain([find]).collect()
    }

    pub(in crate::tui::app) fn press_in_palette(&mut self, mut palette: Palette, key: KeyEvent) {
        let selected = palette.entries.get(palette.cursor.at).cloned();
        match (key.code, selected) {
            (KeyCode::Esc, _) => return,
            (KeyCode::Enter, Some(entry)) => return self.run_entry(palette, entry.command),
            (KeyCode::Tab, Some(entry)) => {
                let name = match entry.command {
                    PaletteCommand::GoToStack(id) => id.name().to_owned(),
                    PaletteCommand::GoToResource(id) => id.logical_id,
                    PaletteCommand::Find(text) => text,
                    _ => entry.name,
                };
                (palette.input, palette.cursor.at) = (Input::new(name), 0);
            }
            (KeyCode::Down, _) => palette.cursor.go(Motion::By(1)),
            (KeyCode::Up, _) => palette.cursor.go(Motion::By(-1)),
            _ if edit(&mut palette.input, key) => palette.cursor.at = 0,
            _ => {}
        }
        self.overlay = Some(Overlay::Palette(palette));
    }

    fn run_entry(&mut self, mut palette: Palette, command: PaletteCommand) {
        match command {
            PaletteCommand::Perform(action) => self.perform(action),
            PaletteCommand::Switch(switch) => self.effects.push(Effect::Switch(switch)),
            PaletteCommand::ShowChanges(start) => self.show_changes_from(start),
            PaletteCommand::HandOver(start) => {
                if let Some(from) = self.past_time(start) {
                    self.show_hand_over(Some(from));
                }
            }
            PaletteCommand::GoToStack(id) => self.go_to_stack(&id, None),
            PaletteCommand::GoToResource(id) => self.go_to_resource(&id),
            PaletteCommand::Find(text) => self.begin_find(&text),
            PaletteCommand::Begin(text) => {
                if !palette.input.value().starts_with(&text) {
                    palette.input = Input::new(text);
                }
                self.overlay = Some(Overlay::Palette(palette));
            }
        }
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

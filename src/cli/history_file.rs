//! Where the history is kept: in a file, or under `--demo` in memory.

use std::path::PathBuf;

use etcetera::BaseStrategy;

use super::flags::{self, Flags};
use crate::aws::{self, session};
use crate::history::{self, History, HistoryLocation, Timeline};
use crate::model::{Scope, StackId};
use crate::report::Snapshot;
use crate::sim::{self, Simulator};

/// The file that the flags choose. `None` if the history is off or in memory.
pub fn path(command: &str, flags: &Flags) -> Option<PathBuf> {
    let usual = || {
        let folders = etcetera::choose_base_strategy().ok()?;
        let state = folders.state_dir().unwrap_or_else(|| folders.data_dir());
        let endpoint =
            session::cloudformation_endpoint(flags.profiles.first(), flags.endpoint_url.clone());
        let name = endpoint
            .as_deref()
            .and_then(stand_in)
            .map_or("history.db".to_owned(), |name| format!("history-{name}.db"));
        Some(state.join("cfndrift").join(name))
    };
    (is_on(command, flags) && !flags.demo).then(|| flags.history.clone().or_else(usual))?
}

/// The host and port of an endpoint that cannot be AWS, as part of a file name.
fn stand_in(url: &str) -> Option<String> {
    let url: http::Uri = url.trim().parse().ok()?;
    let is_plain = url.scheme_str() == Some("http");
    let host = url
        .host()?
        .to_lowercase()
        .replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '.', "-");
    let port = url.port_u16().unwrap_or(if is_plain { 80 } else { 443 });
    (is_plain || aws::is_loopback(&url)).then(|| format!("{host}-{port}"))
}

fn is_on(command: &str, flags: &Flags) -> bool {
    flags::takes(command, "history") && !flags.no_history
}

/// Touches no file yet.
pub fn open(command: &str, flags: &Flags, demo: Option<&Simulator>) -> Option<History> {
    let location = match demo.cloned().filter(|_| is_on(command, flags)) {
        Some(simulator) => HistoryLocation::Memory(Box::new(move || demo_past(&simulator))),
        None => HistoryLocation::File(path(command, flags)?),
    };
    Some(History::new(location, flags.history_days))
}

fn demo_past(simulator: &Simulator) -> Vec<Timeline> {
    let records = serde_json::Value::from(simulator.stored_records());
    let Ok(today) = Snapshot::parse("demo", records.to_string().as_bytes()) else {
        return Vec::new();
    };
    let home = Scope::new(sim::HOME_ACCOUNT, sim::HOME_REGION);
    let mut past = history::demo::past(&today.assessment, |stack, logical_id| {
        simulator.first_changed_at(stack.as_str(), logical_id)
    });
    for Timeline { stack, .. } in &mut past {
        let set = today.assessment.stack(&stack.id).and_then(|it| it.stack_set_name());
        stack.stack_set = set.map(|name| (name.to_owned(), home.clone()));
        stack.parent = simulator.parent_of(stack.id.as_str()).map(StackId::new);
    }
    past
}

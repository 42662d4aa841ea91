//! `cfndrift`: the dashboard, live or on saved files.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::time::Duration;

use eyre::{Result, bail, eyre};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use tempfile::TempDir;

use super::context::Context;
use super::signals::Interrupts;
use super::{Exit, Outcome, console};
use crate::assess::accept::{AcceptFile, Rules};
use crate::aws::clock;
use crate::aws::session::Sessions;
use crate::model::{Assessment, StackId};
use crate::report::{self, Baseline, Document, Format, Report, Snapshot};
use crate::text;
use crate::tui::app::{App, Mode, Msg, RuleChange, Setup, Switch};
use crate::tui::terminal::{self, Connection, HistoryWorker};

/// The demo's stacks have this tag.
const DEMO_OWNER_TAG: &str = "team";
const REFRESH: Duration = Duration::from_secs(60);

/// Whether standard output is a terminal that can show a full screen.
pub fn is_possible() -> bool {
    io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

pub async fn run(context: &Context) -> Outcome {
    if !is_possible() {
        let demo = if context.demo.is_some() { " --demo" } else { "" };
        bail!("The dashboard needs a terminal. For a report, run `cfndrift scan{demo}`.");
    }
    let (baseline, rules) = (context.baseline()?, context.rules()?);
    let mut context = context.in_region_of(context.flags.find.as_deref().unwrap_or_default());
    // The folder is removed when the dashboard ends.
    let _folder =
        context.demo.is_some().then(|| use_temporary_accept_file(&mut context)).transpose()?;
    let sessions = context.sessions().await?;
    sessions.sign_in().await;
    let connection = connect(sessions.clone(), &context);
    let command =
        DashboardCommand { context: context.clone(), baseline, backend: Backend::Aws(sessions) };
    let setup = command.setup(rules);
    command.show(setup, Some(connection)).await
}

/// The state in which [`run`] starts the dashboard.
pub fn app(context: &Context, sessions: Sessions) -> Result<App> {
    let (baseline, backend) = (context.baseline()?, Backend::Aws(sessions));
    let command = DashboardCommand { context: context.clone(), baseline, backend };
    Ok(App::new(command.setup(context.rules()?), clock::now()))
}

/// What is accepted in the demo goes into a copy of the accept file.
fn use_temporary_accept_file(context: &mut Context) -> Result<TempDir> {
    let copy_in = |folder: TempDir| {
        let (real, copy) = (context.accept_path(), folder.path().join(AcceptFile::NAME));
        fs::write(&copy, if real.exists() { fs::read(real)? } else { Vec::new() })?;
        context.flags.accept = Some(copy);
        Ok(folder)
    };
    (TempDir::new().and_then(copy_in))
        .map_err(|error| eyre!("Cannot create the demo's temporary accept file: {error}."))
}

/// Browses saved files, with no engine and no call to AWS.
pub async fn browse(mut snapshot: Snapshot, context: &Context) -> Outcome {
    let (baseline, rules) = (context.baseline()?, context.rules_for(&snapshot)?);
    let saved = Some(std::mem::take(&mut snapshot.assessment));
    let command = DashboardCommand {
        context: context.clone(),
        baseline,
        backend: Backend::Files(Box::new(snapshot)),
    };
    let setup = Setup { saved, ..command.setup(rules) };
    command.show(setup, None).await
}

fn connect(sessions: Sessions, context: &Context) -> Connection {
    let mut connection = Connection::new(sessions, context.settings());
    connection.history = context.history.clone().map(|history| {
        let flags = context.flags.clone();
        HistoryWorker::start(history, move |caller, stack| {
            super::history::is_in_scope(&flags, caller, stack)
        })
    });
    connection
}

struct DashboardCommand {
    context: Context,
    baseline: Option<Baseline>,
    backend: Backend,
}

enum Backend {
    Aws(Sessions),
    Files(Box<Snapshot>),
}

impl DashboardCommand {
    async fn show(self, setup: Setup, connection: Option<Connection>) -> Outcome {
        let app = App::new(setup, clock::now());
        let unusable =
            |error| eyre!("Cannot use this terminal: {error}. For a report, run `cfndrift scan`.");
        let ending = terminal::run(app, connection, self).await.map_err(unusable)?;
        if ending.has_change_sets {
            console::note("Deleting the change set that was previewed. Ctrl-C leaves it in place.");
        }
        let mut interrupts = Interrupts::listen()?;
        tokio::select! {
            failures = ending.closing.join_all() => failures.into_iter().flatten().for_each(console::note),
            _ = interrupts.next() => return Ok(Exit::INTERRUPTED),
        }
        ending.exit_code.map(Exit).map_err(unusable)
    }

    fn setup(&self, rules: Rules) -> Setup {
        let Context { flags, keymap, demo, .. } = &self.context;
        let (mode, profiles, scopes) = match &self.backend {
            Backend::Files(snapshot) => {
                let (files, taken_at) = (snapshot.label.clone(), snapshot.taken_at);
                (Mode::Snapshot { files, taken_at }, Vec::new(), Vec::new())
            }
            Backend::Aws(_) if demo.is_some() => (Mode::Demo, Vec::new(), Vec::new()),
            Backend::Aws(sessions) => (Mode::Aws, sessions.known_profiles(), self.context.scopes()),
        };
        Setup {
            mode,
            read_only: flags.read_only,
            is_narrowed: self.context.is_narrowed(),
            live_reads: !flags.no_deep,
            member_access: self.context.has_member_access(),
            has_history: self.context.history.is_some() && matches!(self.backend, Backend::Aws(_)),
            keymap: keymap.clone(),
            rules,
            accept_file: match demo {
                Some(_) => "the demo's temporary accept file".to_owned(),
                None => self.context.accept_path().display().to_string(),
            },
            baseline: self.baseline.clone(),
            saved: None,
            fixed: match &self.backend {
                Backend::Files(snapshot) => snapshot.fixed().to_vec(),
                Backend::Aws(_) => Vec::new(),
            },
            owner_tag: flags.owner_tag.clone().or_else(|| match &self.backend {
                Backend::Files(snapshot) => snapshot.owner_tag.clone(),
                Backend::Aws(_) => demo.as_ref().map(|_| DEMO_OWNER_TAG.to_owned()),
            }),
            find: flags.find.clone(),
            concurrency: flags.concurrency,
            watch_for: flags.timeout,
            refresh: flags
                .refresh
                .or(Some(REFRESH))
                .filter(|interval| !interval.is_zero() && matches!(self.backend, Backend::Aws(_))),
            time_zone: Some(TimeZone::system()),
            profiles,
            scopes,
        }
    }

    /// Changes nothing if the switch fails.
    async fn reconnect(&mut self, to: Switch) -> Result<(Connection, Setup)> {
        let Backend::Aws(sessions) = &mut self.backend else {
            bail!("Saved results have no other profile or region. Quit, and run `cfndrift`.");
        };
        let mut context = self.context.clone();
        let is_scope = matches!(to, Switch::Scope(_));
        match to {
            Switch::Profiles(profiles) => context.flags.profiles = profiles,
            Switch::Regions(regions) => context.flags.regions = regions,
            Switch::Scope(name) => context = context.with_scope(&name)?,
        }
        context.flags.read_only |= self.context.flags.read_only;
        context.follow_history(&self.context);
        let (baseline, rules) = (context.baseline()?, context.rules()?);
        *sessions = if is_scope {
            context.sessions().await?
        } else {
            let region = context.flags.regions.iter().find(|&region| region != "all");
            sessions.switch(&context.flags.profiles, region.map(String::as_str)).await?
        };
        let connection = connect(sessions.clone(), &context);
        (self.context, self.baseline) = (context, baseline);
        Ok((connection, self.setup(rules)))
    }
}

impl terminal::DashboardEffects for DashboardCommand {
    async fn switch(&mut self, to: Switch) -> Result<(Connection, Setup), String> {
        self.reconnect(to).await.map_err(|error| format!("{error:#}"))
    }

    fn change_rules(&mut self, change: RuleChange) -> Msg {
        let path = self.context.accept_path();
        let rules = match &change {
            RuleChange::Add(rules) => AcceptFile::add(&path, rules).map_err(Into::into),
            RuleChange::Remove(rules) => AcceptFile::remove(&path, rules).map_err(Into::into),
            RuleChange::Reload => self.context.rules(),
        };
        match rules {
            Ok(rules) => Msg::Rules { change, rules },
            Err(error) => Msg::Failed(format!("{error:#}")),
        }
    }

    fn save_report(&mut self, assessment: Assessment, only: Option<BTreeSet<StackId>>) -> Msg {
        let notes = only
            .iter()
            .map(|_| {
                "It holds only the stacks that a filter listed. The others were left out."
                    .to_owned()
            })
            .collect();
        let options = report::Options {
            baseline: self.baseline.as_ref(),
            is_narrowed: self.context.is_narrowed(),
            notes,
            ..self.context.report_options()
        };
        let mut report = match &mut self.backend {
            Backend::Aws(_) => Report::new(assessment, &options),
            Backend::Files(snapshot) => {
                snapshot.assessment = assessment;
                snapshot.report(&options)
            }
        };
        if let Some(only) = only {
            report.retain_stacks(|id| only.contains(id));
        }
        let path = unused_name(options.now, "json");
        match report.write_file(Format::Json, &path) {
            Ok(()) => {
                let gaps = match report.errors().len() {
                    0 => String::new(),
                    errors => format!(" It is incomplete: {}.", text::count(errors, "error")),
                };
                Msg::Done(format!("Saved {}. `cfndrift open` browses it.{gaps}", path.display()))
            }
            Err(error) => Msg::Failed(error.to_string()),
        }
    }

    fn save_script(&mut self, script: &str) -> Msg {
        match save_new("undo.sh", script) {
            Ok(name) => Msg::Done(format!("Saved {name}. Read it, then run it with: sh {name}")),
            Err(failure) => Msg::Failed(format!("{failure} Copy the script instead.")),
        }
    }

    fn save_hand_over(&mut self, extension: &str, text: &str) -> Msg {
        match save_new(&format!("hand-over.{extension}"), text) {
            Ok(name) => Msg::Done(format!("Saved {name}.")),
            Err(failure) => Msg::Failed(format!("{failure} Copy the hand-over instead.")),
        }
    }

    fn demo_fix(&mut self, stack: &StackId, logical_id: &str) {
        if let Some(simulator) = &self.context.demo {
            simulator.fix(stack.as_str(), logical_id);
        }
    }
}

/// Returns the new file's name, or a sentence on why it could not be written.
fn save_new(extension: &str, text: &str) -> Result<String, String> {
    let path = unused_name(clock::now(), extension);
    let name = path.display().to_string();
    match File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes())) {
        Ok(()) => Ok(name),
        Err(error) => Err(format!("Cannot write {name}: {error}.")),
    }
}

/// A name in the working directory. It never replaces an earlier file.
fn unused_name(now: Timestamp, extension: &str) -> PathBuf {
    let stem = now.strftime("cfndrift-%Y%m%dT%H%M%SZ");
    let mut path = PathBuf::from(format!("{stem}.{extension}"));
    for copy in 2.. {
        if !path.exists() {
            break;
        }
        path = format!("{stem}-{copy}.{extension}").into();
    }
    path
}

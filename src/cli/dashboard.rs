//! `cfndrift`: the dashboard, live or on saved files.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::Arc;

use color_eyre::eyre::{Result, bail, eyre};
use jiff::Timestamp;

use super::context::{self, Context};
use super::signals::Interrupts;
use super::{Exit, Outcome, console, today};
use crate::app::{App, Mode, Msg, RuleChange, Setup, Switch};
use crate::aws::session::Sessions;
use crate::model::{Estate, Judge, StackId};
use crate::report::{self, Baseline, Format, Report, Snapshot};
use crate::terminal::{self, Connection};
use crate::triage::{AcceptFile, Rules};

/// Whether standard output is a terminal that can show a full screen.
pub fn is_possible() -> bool {
    io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

pub async fn run(context: &Context) -> Outcome {
    if !is_possible() {
        let demo = if context.demo.is_some() { " --demo" } else { "" };
        bail!("The dashboard needs a terminal. For a report, run `cfndrift scan{demo}`.");
    }
    let baseline = context.baseline()?;
    let rules = context.rules()?;
    let sessions = context.sessions().await?;
    sessions.sign_in().await;
    let connection = Connection::new(sessions.clone(), context.settings());
    let host = Host { context: context.clone(), baseline, source: Source::Aws(sessions) };
    host.show(Estate::default(), rules, Some(connection)).await
}

/// Browses saved files, with no engine and no call to AWS.
pub async fn browse(mut snapshot: Snapshot, context: &Context) -> Outcome {
    let baseline = context.baseline()?;
    let rules = super::open::rules(&snapshot, context)?;
    let estate = std::mem::take(&mut snapshot.estate);
    let host =
        Host { context: context.clone(), baseline, source: Source::Files(Box::new(snapshot)) };
    host.show(estate, rules, None).await
}

struct Host {
    context: Context,
    baseline: Option<Baseline>,
    source: Source,
}

enum Source {
    Aws(Sessions),
    Files(Box<Snapshot>),
}

impl Host {
    async fn show(
        self,
        mut estate: Estate,
        rules: Rules,
        connection: Option<Connection>,
    ) -> Outcome {
        estate.set_judge(self.judge(&rules));
        let app = App::new(self.setup(rules), estate, Timestamp::now());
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
        let (mode, profiles, scopes) = match &self.source {
            Source::Files(snapshot) => {
                let (files, taken_at) = (snapshot.label.clone(), snapshot.taken_at);
                (Mode::Snapshot { files, taken_at }, Vec::new(), Vec::new())
            }
            Source::Aws(_) if demo.is_some() => (Mode::Demo, Vec::new(), Vec::new()),
            Source::Aws(sessions) => (Mode::Live, sessions.known_profiles(), self.context.scopes()),
        };
        Setup {
            mode,
            read_only: flags.read_only,
            member_access: self.context.has_member_access(),
            keymap: keymap.clone(),
            rules,
            accept_file: self.context.accept_path().display().to_string(),
            baseline: self.baseline.clone().map(Arc::new),
            fixed: match &self.source {
                Source::Files(snapshot) => snapshot.fixed().to_vec(),
                Source::Aws(_) => Vec::new(),
            },
            find: flags.find.clone(),
            watch_for: flags.timeout,
            profiles,
            scopes,
        }
    }

    fn judge(&self, rules: &Rules) -> Judge {
        let Source::Files(_) = self.source else {
            return context::judge(rules, self.baseline.as_ref());
        };
        let judge = rules.clone().into_saved_judge(today());
        self.baseline.iter().fold(judge, |judge, baseline| baseline.after(judge))
    }

    /// Changes nothing unless the new place can be used.
    async fn reconnect(&mut self, to: Switch) -> Result<Connection> {
        let Source::Aws(sessions) = &mut self.source else {
            bail!("A snapshot cannot switch. Quit, and run `cfndrift` for live results.");
        };
        let mut context = self.context.clone();
        let is_scope = matches!(to, Switch::Scope(_));
        match to {
            Switch::Profiles(profiles) => context.flags.profiles = profiles,
            Switch::Regions(regions) => context.flags.regions = regions,
            Switch::Scope(name) => context = context.with_scope(&name)?,
        }
        context.flags.read_only |= self.context.flags.read_only;
        *sessions = if is_scope {
            context.sessions().await?
        } else {
            let region = context.flags.regions.iter().find(|&region| region != "all");
            sessions.switch(&context.flags.profiles, region.map(String::as_str)).await?
        };
        self.context = context;
        Ok(Connection::new(sessions.clone(), self.context.settings()))
    }
}

impl terminal::Host for Host {
    async fn switch(&mut self, to: Switch) -> Result<Connection, String> {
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
            Ok(rules) => Msg::Rules { change, judge: self.judge(&rules), rules },
            Err(error) => Msg::Failed(format!("{error:#}")),
        }
    }

    fn save_report(&mut self, estate: &Estate) -> Msg {
        let options =
            report::Options { baseline: self.baseline.as_ref(), ..self.context.report_options() };
        let report = match &mut self.source {
            Source::Aws(_) => Report::new(estate, &options),
            Source::Files(snapshot) => {
                snapshot.estate = estate.clone();
                snapshot.report(&options)
            }
        };
        let path = unused_name(options.now);
        match report.write_file(Format::Json, &path) {
            Ok(()) => Msg::Done(format!(
                "Saved {}. `cfndrift open` browses it. {}",
                path.display(),
                report.headline()
            )),
            Err(error) => Msg::Failed(error.to_string()),
        }
    }

    fn demo_fix(&mut self, stack: &StackId, logical_id: &str) {
        if let Some(simulator) = &self.context.demo {
            simulator.fix(stack.as_str(), logical_id);
        }
    }
}

/// A name in the working directory. An earlier report may be the proof of how things stood.
fn unused_name(now: Timestamp) -> PathBuf {
    let stem = now.strftime("cfndrift-%Y%m%dT%H%M%SZ");
    let mut path = PathBuf::from(format!("{stem}.json"));
    for copy in 2.. {
        if !path.exists() {
            break;
        }
        path = format!("{stem}-{copy}.json").into();
    }
    path
}

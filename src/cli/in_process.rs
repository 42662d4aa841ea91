//! Runs a command line inside a test, against the test's own simulator.
//!
//! An [`Invocation`] runs the same code as `main`, but takes nothing from the process: it listens
//! for no signal, and keeps what it would print. It needs a runtime with one
//! thread, whose clock may be paused.

use std::path::Path;

use eyre::Result;

use super::console::{CAPTURED, Captured};
use super::{Arguments, Command, Context, Exit, dashboard, dispatch, overwrite};
use crate::report::{Document, Format, Report};
use crate::sim::Simulator;
use crate::tui::app::{App, HistoryReply, HistoryRequest};
use crate::tui::terminal::{self, Connection};

/// A command line that has been parsed once, and can be run many times.
#[derive(Clone, Debug)]
pub struct Invocation {
    context: Context,
    command: Option<Command>,
}

impl Invocation {
    /// `words` does not include the program's name.
    pub fn parse(words: &[&str]) -> Result<Self> {
        let words = ["cfndrift"].iter().chain(words).map(Into::into);
        let (arguments, command) = Arguments::parse(words)?;
        let context = Context::new(arguments)?;
        overwrite::check(&context)?;
        Ok(Self { context, command })
    }

    /// Returns the exit code, and all that it printed except a report.
    pub async fn run(&self, aws: &Simulator) -> (u8, Captured) {
        CAPTURED.set(Some(Captured::default()));
        let outcome = dispatch(self.command.clone(), &self.context_on(aws)).await;
        let Exit(code) = outcome.unwrap_or_else(Exit::after_error);
        (code, CAPTURED.take().unwrap_or_default())
    }

    pub async fn dashboard(&self, aws: &Simulator) -> Result<HeadlessDashboard> {
        let context = self.context_on(aws);
        let sessions = context.sessions().await?;
        let app = dashboard::app(&context, sessions.clone())?;
        let connection = Connection::new(sessions, context.settings());
        Ok(HeadlessDashboard { app, connection, context })
    }

    /// Opens the history anew, as a new process would.
    fn context_on(&self, aws: &Simulator) -> Context {
        let mut context = self.context.clone();
        context.history = context.open_history();
        context.demo = Some(aws.clone());
        context
    }
}

/// The dashboard's state and engine. The test passes the messages and effects between them.
pub struct HeadlessDashboard {
    pub app: App,
    pub connection: Connection,
    context: Context,
}

impl HeadlessDashboard {
    /// Does the history worker's job at once, since its thread would hold up a paused clock.
    pub fn ask_history(&self, request: HistoryRequest) -> Result<Vec<HistoryReply>> {
        let Context { history: Some(history), flags, .. } = &self.context else {
            return Ok(Vec::new());
        };
        let (sender, mut replies) = tokio::sync::mpsc::unbounded_channel();
        let is_in_scope = |caller: &_, stack: &_| super::history::is_in_scope(flags, caller, stack);
        terminal::serve_history(history, vec![request], is_in_scope, &sender)?;
        Ok(std::iter::from_fn(|| replies.try_recv().ok()).collect())
    }

    pub fn save_report(&self, path: &Path) -> Result<()> {
        let report = Report::new(self.app.assessment_to_save(), &self.context.report_options());
        Ok(report.write_file(Format::Json, path)?)
    }
}

//! The dashboard's event loop: it applies the waiting messages, runs their effects and draws one
//! frame.

mod browser;
mod connection;
mod history;
mod input;
mod screen;
mod signals;

use std::collections::{BTreeSet, VecDeque};
use std::convert::Infallible;
use std::io;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{self, Instant};

pub use self::connection::{Connection, EngineUpdate};
pub use self::history::{HistoryWorker, serve as serve_history};
use self::input::InputReader;
use self::screen::TerminalScreen;
use self::signals::{HUNG_UP, Signal, Signals};
use crate::aws::clock;
use crate::aws::session::TerminalRequest;
use crate::model::{Assessment, Failure, StackId};
use crate::tui::app::{self, App, Effect, Msg, RuleChange, Setup, Switch};
use crate::tui::draw::{self, theme::Theme};

/// A terminal that is not the process's own closes without a signal, so it is checked this often.
const HANGUP_CHECK: Duration = Duration::from_secs(2);
/// The engine's events are collected for as long as the last batch took, within these bounds. The
/// upper one matters when the process was suspended in mid-batch.
const SHORTEST_BATCH_DELAY: Duration = Duration::from_millis(8);
const LONGEST_BATCH_DELAY: Duration = Duration::from_millis(500);

/// The effects that depend on the command line, the configuration or files.
pub trait DashboardEffects {
    fn switch(&mut self, to: Switch) -> impl Future<Output = Result<(Connection, Setup), String>>;
    fn change_rules(&mut self, change: RuleChange) -> Msg;
    fn save_report(&mut self, assessment: Assessment, only: Option<BTreeSet<StackId>>) -> Msg;
    fn save_script(&mut self, script: &str) -> Msg;
    fn save_hand_over(&mut self, extension: &str, text: &str) -> Msg;
    fn demo_fix(&mut self, stack: &StackId, logical_id: &str);
}

/// How the dashboard ended. The terminal is back to normal.
pub struct DashboardResult {
    pub exit_code: io::Result<u8>,
    /// A previewed change set has yet to be deleted, which can take seconds.
    pub has_change_sets: bool,
    /// The engines that are shutting down. Each returns why it could not delete a change set.
    pub closing: JoinSet<Vec<Failure>>,
}

/// Runs the dashboard until it is told to end. Without a connection it browses what `app` holds.
pub async fn run(
    app: App,
    connection: Option<Connection>,
    effects: impl DashboardEffects,
) -> io::Result<DashboardResult> {
    let has_no_color = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    let mut dashboard = Dashboard {
        signals: Signals::listen()?,
        screen: TerminalScreen::new()?,
        input: InputReader::spawn()?,
        theme: if has_no_color { Theme::PLAIN } else { Theme::COLOUR },
        app,
        effects,
        connection,
        closing: JoinSet::new(),
        next_update_at: Instant::now(),
        messages: VecDeque::new(),
        browsers: JoinSet::new(),
    };
    let Err(stop) = dashboard.run().await;
    let exit_code = match stop {
        StopReason::Asked(code) => Ok(code),
        StopReason::Failed(_) if dashboard.screen.is_closed() => Ok(HUNG_UP),
        StopReason::Failed(error) => Err(error),
    };
    let has_change_sets = dashboard.connection.as_ref().is_some_and(Connection::has_change_sets);
    dashboard.connect(None);
    Ok(DashboardResult { exit_code, has_change_sets, closing: dashboard.closing })
}

/// Why the loop ends.
enum StopReason {
    Asked(u8),
    Failed(io::Error),
}

impl From<io::Error> for StopReason {
    fn from(error: io::Error) -> Self {
        Self::Failed(error)
    }
}

struct Dashboard<H> {
    app: App,
    effects: H,
    theme: Theme,
    screen: TerminalScreen,
    input: InputReader,
    signals: Signals,
    connection: Option<Connection>,
    closing: JoinSet<Vec<Failure>>,
    /// The engine's events are not read before this, so that many of them leave time for keys.
    next_update_at: Instant,
    messages: VecDeque<Msg>,
    /// Browsers being started. Each yields its link if it could not be.
    browsers: JoinSet<Result<(), String>>,
}

impl<H: DashboardEffects> Dashboard<H> {
    async fn run(&mut self) -> Result<Infallible, StopReason> {
        self.take_screen()?;
        loop {
            let started = Instant::now();
            let has_events = self.messages.iter().any(|message| matches!(message, Msg::Engine(_)));
            self.messages.push_front(Msg::Tick(clock::now()));
            while let Some(message) = self.messages.pop_front().or_else(|| self.input.ready()) {
                for effect in app::update(&mut self.app, message) {
                    self.perform(effect).await?;
                }
            }
            let mut areas = Vec::new();
            self.screen.draw(|frame| areas = draw::draw(frame, &self.app, self.theme))?;
            app::update(&mut self.app, Msg::Drawn(areas));
            if has_events {
                let batch_delay =
                    started.elapsed().clamp(SHORTEST_BATCH_DELAY, LONGEST_BATCH_DELAY);
                self.next_update_at = Instant::now() + batch_delay;
            }
            self.wait().await?;
        }
    }

    /// Returns when there is a reason for another frame.
    async fn wait(&mut self) -> Result<(), StopReason> {
        let tick_at = Instant::now() + self.app.next_tick();
        loop {
            if self.screen.is_closed() {
                return Err(StopReason::Asked(HUNG_UP));
            }
            tokio::select! {
                signal = self.signals.next() => return self.handle_signal(signal),
                message = self.input.next() => self.messages.push_back(message.ok_or(StopReason::Asked(HUNG_UP))?),
                Some(next_update) = async { self.connection.as_mut()?.next_update(self.next_update_at).await } => match next_update {
                    EngineUpdate::Events(events) => self.messages.push_back(Msg::Engine(events)),
                    EngineUpdate::History(replies) => self.messages.extend(replies.into_iter().map(Msg::History)),
                    EngineUpdate::TerminalRequest(request) => self.hand_over_terminal(request).await?,
                },
                Some(Ok(Err(link))) = self.browsers.join_next() => {
                    self.screen.copy(&link)?;
                    self.messages.push_back(Msg::Done("There is no browser here, so the link was copied.".into()));
                }
                Some(Ok(failures)) = self.closing.join_next() => {
                    self.messages.extend(failures.into_iter().map(|failure| Msg::Failed(failure.message)));
                }
                () = time::sleep_until(tick_at) => {}
                () = time::sleep(HANGUP_CHECK) => continue,
            }
            return Ok(());
        }
    }

    async fn perform(&mut self, effect: Effect) -> Result<(), StopReason> {
        match effect {
            Effect::Engine(request) => {
                if let Some(connection) = &self.connection {
                    connection.send(request);
                }
            }
            Effect::History(request) => {
                if let Some(history) = self.connection.as_ref().and_then(|it| it.history.as_ref()) {
                    history.send(request);
                }
            }
            Effect::Copy(text) => self.screen.copy(&text)?,
            Effect::Open(link) => drop(self.browsers.spawn_blocking(|| browser::open(link))),
            Effect::SaveReport(only) => self
                .messages
                .push_back(self.effects.save_report(self.app.assessment_to_save(), only)),
            Effect::SaveScript(script) => {
                self.messages.push_back(self.effects.save_script(&script))
            }
            Effect::SaveHandOver { extension, text } => {
                self.messages.push_back(self.effects.save_hand_over(extension, &text))
            }
            Effect::Rules(change) => self.messages.push_back(self.effects.change_rules(change)),
            Effect::Switch(to) => match self.effects.switch(to).await {
                Ok((connection, setup)) => {
                    self.connect(Some(connection));
                    self.messages.push_front(Msg::Switched(Box::new(setup)));
                }
                Err(reason) => self.messages.push_back(Msg::Failed(reason)),
            },
            Effect::DemoFix { stack, logical_id } => self.effects.demo_fix(&stack, &logical_id),
            Effect::Suspend => self.handle_signal(Signal::Suspend)?,
            Effect::Quit => return Err(StopReason::Asked(0)),
        }
        Ok(())
    }

    /// Replaces the engine, and drops all events of the old one.
    fn connect(&mut self, connection: Option<Connection>) {
        self.messages.retain(|message| !matches!(message, Msg::Engine(_) | Msg::History(_)));
        if let Some(earlier) = std::mem::replace(&mut self.connection, connection) {
            self.closing.spawn(earlier.close());
        }
    }

    fn handle_signal(&mut self, signal: Signal) -> Result<(), StopReason> {
        match signal {
            Signal::End(code) => Err(StopReason::Asked(code)),
            Signal::Suspend => {
                self.screen.give_back();
                signals::stop_until_continued()?;
                Ok(self.take_screen()?)
            }
            Signal::Continue => Ok(self.take_screen()?),
        }
    }

    /// Releases the terminal for an MFA prompt or a `credential_process`.
    async fn hand_over_terminal(&mut self, request: TerminalRequest) -> Result<(), StopReason> {
        let (pause, screen) = (self.input.pause(), &mut self.screen);
        let handing_over = async {
            let _paused = pause.await;
            screen.give_back();
            request.grant().await;
        };
        tokio::select! {
            () = handing_over => Ok(self.take_screen()?),
            stop = self.signals.ending() => Err(StopReason::Asked(stop?)),
        }
    }

    /// The window may have been resized while another program used it.
    fn take_screen(&mut self) -> io::Result<()> {
        let size = self.screen.take()?;
        self.messages.push_front(Msg::Resize { width: size.width, height: size.height });
        Ok(())
    }
}

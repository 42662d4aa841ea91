//! Runs cfndrift in this process. No other file of this test knows more of it than a user does.

use std::collections::{HashMap, VecDeque};
use std::fs;
use std::path::Path;
use std::time::Duration;

use cfndrift::internal::aws::clock;
use cfndrift::internal::in_process::{HeadlessDashboard, Invocation};
use cfndrift::internal::sim::Simulator;
use cfndrift::internal::tui::app::{Effect, KeyChord, Msg, update};
use cfndrift::internal::tui::draw::{self, theme::Theme};
use cfndrift::internal::tui::terminal::EngineUpdate;
use itertools::Itertools;
use jiff::Timestamp;
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use serde_json::Value;
use tempfile::TempDir;
use tokio::time::{Instant, timeout};

/// Just wide enough for a row to have both its status and its severity.
const WIDTH: u16 = 104;
const HEIGHT: u16 = 20;
const TICK: Duration = Duration::from_secs(1);
/// A dashboard that is still busy after this long is left as it is.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// cfndrift on one computer, with a folder for its history and its reports.
pub struct Program {
    folder: TempDir,
    /// In a debug build, parsing a command line takes longer than running it.
    parsed: HashMap<String, Invocation>,
}

pub struct Ending {
    pub exit_code: u8,
    pub stdout: String,
    pub stderr: String,
    pub json: Value,
}

impl Program {
    pub fn new() -> Self {
        // In memory if possible, since every write of the history or of a report waits for the
        // disk.
        let folder = TempDir::new_in("/dev/shm").or_else(|_| TempDir::new()).unwrap();
        let program = Self { folder, parsed: HashMap::new() };
        program.write("config.toml", "");
        program
    }

    /// Forgets the history, and seeds the random waits between retries.
    pub fn reset(&self, seed: u64) {
        let _ = fs::remove_file(self.folder.path().join("history.db"));
        fastrand::seed(seed);
    }

    pub fn set_clock(&self, time: Timestamp) {
        clock::set(time);
    }

    pub fn write(&self, file: &str, text: &str) {
        fs::write(self.folder.path().join(file), text).unwrap();
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.folder.path().join(file)).unwrap()
    }

    /// Runs a command that writes JSON.
    pub async fn run(&mut self, line: &str, aws: &Simulator) -> Ending {
        let invocation = self.parse(&format!("{line} --output output.json"));
        let (exit_code, printed) = invocation.run(aws).await;
        let json = take_json(&self.folder.path().join("output.json"));
        Ending { exit_code, stdout: printed.stdout, stderr: printed.stderr, json }
    }

    /// Runs a command that prints its result.
    pub async fn print(&mut self, line: &str, aws: &Simulator) -> Ending {
        let (exit_code, printed) = self.parse(line).run(aws).await;
        Ending { exit_code, stdout: printed.stdout, stderr: printed.stderr, json: Value::Null }
    }

    /// The last check of each stack is not compressed in it.
    pub fn history_file(&self) -> String {
        String::from_utf8_lossy(
            &fs::read(self.folder.path().join("history.db")).unwrap_or_default(),
        )
        .into_owned()
    }

    pub async fn dashboard(&mut self, flags: &str, aws: &Simulator) -> Dashboard {
        let mut dashboard = Dashboard(self.parse(flags).dashboard(aws).await.unwrap(), (0, 0));
        dashboard.resize(WIDTH, HEIGHT);
        dashboard
    }

    pub fn saved_report(&self, dashboard: &Dashboard) -> Value {
        let path = self.folder.path().join("output.json");
        dashboard.0.save_report(&path).unwrap();
        take_json(&path)
    }

    /// A word with a dot is a file in the folder.
    fn parse(&mut self, line: &str) -> &Invocation {
        self.parsed.entry(line.to_owned()).or_insert_with(|| {
            let history = if line.starts_with("open") { "" } else { "--history history.db" };
            let line = format!("{line} {history} --config config.toml");
            let in_folder = |word: &str| match word.contains('.') {
                true => self.folder.path().join(word).display().to_string(),
                false => word.to_owned(),
            };
            let words = line.split_whitespace().map(in_folder).collect_vec();
            Invocation::parse(&words.iter().map(String::as_str).collect_vec()).unwrap()
        })
    }
}

/// Null if the file was not written.
fn take_json(path: &Path) -> Value {
    let Ok(bytes) = fs::read(path) else { return Value::Null };
    fs::remove_file(path).unwrap();
    serde_json::from_slice(&bytes).unwrap()
}

/// With the width and height of its screen.
pub struct Dashboard(HeadlessDashboard, (u16, u16));

impl Dashboard {
    pub fn press(&mut self, key: &str) {
        self.send(Msg::Key(key.parse::<KeyChord>().unwrap().into()));
    }

    /// Runs until the engine has said nothing for `quiet`. False if it never fell silent.
    pub async fn settle(&mut self, quiet: Duration) -> bool {
        let started = Instant::now();
        let mut heard = started;
        while heard.elapsed() < quiet {
            if started.elapsed() > LONGEST_WAIT {
                return false;
            }
            if self.receive(TICK.min(quiet)).await {
                heard = Instant::now();
            }
        }
        true
    }

    pub async fn run_for(&mut self, time: Duration) {
        let end = Instant::now() + time;
        while Instant::now() < end {
            self.receive(TICK.min(end - Instant::now())).await;
        }
    }

    pub fn resize(&mut self, width: u16, height: u16) {
        self.1 = (width, height);
        self.send(Msg::Resize { width, height });
    }

    /// Returns whether the engine said anything within `wait`.
    async fn receive(&mut self, wait: Duration) -> bool {
        let update = timeout(wait, self.0.connection.next_update(Instant::now())).await;
        let has_events = update.is_ok();
        match update {
            Ok(Some(EngineUpdate::Events(events))) => self.send(Msg::Engine(events)),
            Ok(_) => panic!("the engine has stopped, or asks for the terminal"),
            Err(_) => self.send(Msg::Tick(clock::now())),
        }
        has_events
    }

    pub fn screen(&self) -> Vec<String> {
        let (width, height) = self.1;
        let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        let frame =
            terminal.draw(|frame| drop(draw::draw(frame, &self.0.app, Theme::PLAIN))).unwrap();
        let rows = frame.buffer.content.chunks(width.into());
        rows.map(|row| row.iter().map(|cell| cell.symbol()).collect()).collect()
    }

    fn send(&mut self, message: Msg) {
        let mut messages = VecDeque::from([Msg::Tick(clock::now()), message]);
        while let Some(message) = messages.pop_front() {
            for effect in update(&mut self.0.app, message) {
                match effect {
                    Effect::Engine(request) => self.0.connection.send(request),
                    Effect::History(request) => {
                        let replies = self.0.ask_history(request).unwrap();
                        messages.extend(replies.into_iter().map(Msg::History));
                    }
                    // There is no accept file to read again.
                    Effect::Rules(_) => {}
                    // Where nothing asks for a confirmation, `y` copies.
                    Effect::Copy(_) => {}
                    other => panic!("no key of this test should ask for {other:?}"),
                }
            }
        }
    }
}

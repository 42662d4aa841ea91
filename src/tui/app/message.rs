//! The dashboard's inputs (messages) and outputs (effects).

use std::collections::BTreeSet;
use std::time::Duration;

use crossterm::event::{KeyEvent, MouseEvent};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{ClickArea, HistoryReply, HistoryRequest, Keymap};
use crate::assess::accept::{Rule, Rules};
use crate::assess::{Assessor, EarlierFinding, utc_date};
use crate::model::{Assessment, Event, Request, StackId};
use crate::report::Baseline;

pub enum Msg {
    /// The time. Send it ahead of every batch of messages, and when [`App::next_tick`] asks.
    ///
    /// [`App::next_tick`]: super::App::next_tick
    Tick(Timestamp),
    Key(KeyEvent),
    Mouse(MouseEvent),
    Paste(String),
    /// What can be clicked in the frame that has just been drawn.
    Drawn(Vec<ClickArea>),
    Resize {
        width: u16,
        height: u16,
    },
    /// All the events that were waiting, so that rows are sorted once for each batch.
    Engine(Vec<Event>),
    History(HistoryReply),
    /// The accept file's rules after a change.
    Rules {
        change: RuleChange,
        rules: Rules,
    },
    /// A new engine runs, and no event of the old one will follow.
    Switched(Box<Setup>),
    /// An effect has something to report.
    Done(String),
    Failed(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    Engine(Request),
    History(HistoryRequest),
    /// Put this on the clipboard.
    Copy(String),
    /// Open this URL in a browser.
    Open(String),
    /// Write a report of the assessment. Answer with `Done` or `Failed`.
    /// With only these stacks, or with all.
    SaveReport(Option<BTreeSet<StackId>>),
    /// Write this shell script to a new file. Answer with `Done` or `Failed`.
    SaveScript(String),
    /// Write this to a new file. Answer with `Done` or `Failed`.
    SaveHandOver {
        extension: &'static str,
        text: String,
    },
    /// Answer with `Rules` or `Failed`.
    Rules(RuleChange),
    /// Answer with `Switched`, or with `Failed` and the old engine still running.
    Switch(Switch),
    DemoFix {
        stack: StackId,
        logical_id: String,
    },
    Suspend,
    Quit,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RuleChange {
    Add(Vec<Rule>),
    Remove(Vec<Rule>),
    /// Read the file again.
    Reload,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Switch {
    Profiles(Vec<String>),
    /// Names, or `all`.
    Regions(Vec<String>),
    /// A named scope of the configuration.
    Scope(String),
}

/// What the dashboard is started with.
#[derive(Clone, Default)]
pub struct Setup {
    pub mode: Mode,
    pub read_only: bool,
    pub has_history: bool,
    /// Only some stacks were selected.
    pub is_narrowed: bool,
    /// Checks include live reads.
    pub live_reads: bool,
    /// A role or profiles for member accounts were given, so an instance can be read in full.
    pub member_access: bool,
    pub keymap: Keymap,
    pub rules: Rules,
    /// The accept file's path, as it should be shown.
    pub accept_file: String,
    /// The report given with `--since`.
    pub baseline: Option<Baseline>,
    /// What the files hold, in a snapshot.
    pub saved: Option<Assessment>,
    /// What a saved report lists as fixed.
    pub fixed: Vec<EarlierFinding>,
    pub find: Option<String>,
    /// The key of the tag that names a stack's owner.
    pub owner_tag: Option<String>,
    /// `--concurrency`, which also limits the re-checks that run at once.
    pub concurrency: Option<usize>,
    /// How long a watch goes on; ten minutes if not given.
    pub watch_for: Option<Duration>,
    /// How often to read what has changed. `None` turns that off.
    pub refresh: Option<Duration>,
    /// UTC if not given.
    pub time_zone: Option<TimeZone>,
    /// What the palette offers to switch to.
    pub profiles: Vec<String>,
    pub scopes: Vec<String>,
}

impl Setup {
    pub fn is_connected(&self) -> bool {
        !matches!(self.mode, Mode::Snapshot { .. })
    }

    /// Moves the rules and the saved assessment into a new assessor.
    pub(super) fn assessor(&mut self, now: Timestamp) -> Assessor {
        let earlier = self.baseline.as_ref().map(|baseline| baseline.findings().clone());
        let mut assessor = Assessor::new(self.saved.take(), earlier);
        assessor.set_rules(std::mem::take(&mut self.rules), utc_date(now));
        assessor
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Aws,
    Demo,
    /// Saved files are being browsed, and there is no engine.
    Snapshot {
        files: String,
        taken_at: Option<Timestamp>,
    },
}

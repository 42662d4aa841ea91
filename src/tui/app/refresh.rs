//! Keeps an open dashboard current: it reads the stacks' statuses and CloudTrail's new events at an
//! interval, and the engine checks the resources that they name.

use std::time::Duration;

use jiff::Timestamp;

use super::App;
use crate::model::{
    Cause, ChangeEvent, ChangeQuery, Event, Failure, Request, ScanStepKind, ScanStepState,
};
use crate::text::page::Tone;
use crate::text::{self, StartTime};
use crate::tui::screen::Tab;

/// A refresh uses at most one in this many of the calls that AWS allows.
const SHARE_OF_RATE: u32 = 10;

#[derive(Default)]
pub struct Refresh {
    /// The start of the Changes tab. `None` until the first search.
    from: Option<Timestamp>,
    /// When the read that is under way was asked for.
    reading_since: Option<Timestamp>,
    /// The last read was only for what is new.
    pub is_refresh: bool,
    due_at: Option<Timestamp>,
    has_said_denied: bool,
    /// A refresh has been asked for, so rows may now move without a key.
    pub has_begun: bool,
    /// When the stacks' statuses were last read.
    pub listed_at: Option<Timestamp>,
    /// The last interval, if the rate made it longer than the one that is set.
    pub slowed_to: Option<Duration>,
}

impl Refresh {
    /// Whether a whole window is being read, and not only what is new.
    pub fn is_searching(&self) -> bool {
        self.reading_since.is_some() && !self.is_refresh
    }

    pub fn time_left(&self, now: Timestamp) -> Option<Duration> {
        Some(self.due_at?.duration_since(now).try_into().unwrap_or_default())
    }
}

impl App {
    /// Starts the first search once AWS has answered, since only then is its time known.
    pub(super) fn search_changes_if_wanted(&mut self) {
        let is_wanted = self.setup.refresh.is_some() || self.tab == Tab::Changes;
        if is_wanted && self.refresh.from.is_none() && !self.assessment.callers.is_empty() {
            self.search_changes(StartTime::default().resolve(self.now, &self.time_zone()));
        }
    }

    /// `:from`.
    pub(super) fn show_changes_from(&mut self, start: StartTime) {
        let Some(from) = self.past_time(start) else { return };
        let time = text::local_and_utc(from, &self.time_zone());
        self.search_changes(from);
        self.show_changes_tab();
        self.notify(Tone::Plain, format!("Reading the changes since {time}."));
    }

    /// Refuses a time in the future.
    pub(super) fn past_time(&mut self, start: StartTime) -> Option<Timestamp> {
        let from = start.resolve(self.now, &self.time_zone());
        if from > self.now {
            let time = text::local_and_utc(from, &self.time_zone());
            self.notify(Tone::Warning, format!("{time} is in the future. Give an earlier time."));
            return None;
        }
        Some(from)
    }

    pub(super) fn show_changes_tab(&mut self) {
        self.show_tab(Tab::Changes);
        self.tab_screens_mut().close_above(0);
        self.tab_screens_mut().invalidate();
    }

    pub(super) fn search_changes_again(&mut self) {
        if let Some(from) = self.refresh.from {
            self.search_changes(from);
        }
    }

    fn search_changes(&mut self, from: Timestamp) {
        (self.refresh.from, self.refresh.is_refresh) = (Some(from), false);
        (self.refresh.reading_since, self.refresh.due_at) = (Some(self.now), None);
        self.request(Request::ReadChanges(ChangeQuery { from, by: None }));
    }

    pub(super) fn refresh_if_due(&mut self) {
        if self.refresh.due_at.take_if(|due| *due <= self.now).is_some() {
            (self.refresh.reading_since, self.refresh.is_refresh) = (Some(self.now), true);
            self.refresh.has_begun = true;
            self.hold_cursors();
            self.request(Request::Refresh);
        }
    }

    pub(super) fn note_for_refresh(&mut self, event: &Event) {
        match event {
            Event::Step(step, ScanStepState::Done) if step.kind == ScanStepKind::Stacks => {
                self.refresh.listed_at = Some(self.now);
            }
            Event::Changes(ChangeEvent::Searched(_, search)) => {
                if let Some(Failure { cause: Cause::Denied, message }) = search.last_failure()
                    && !std::mem::replace(&mut self.refresh.has_said_denied, true)
                    && self.tab != Tab::Changes
                {
                    let text = format!("New drift will not show until you check. {message}");
                    self.notify(Tone::Warning, text);
                }
            }
            Event::Changes(ChangeEvent::Read { busy_for }) => {
                let asked_at = self.refresh.reading_since.take().unwrap_or(self.now);
                let Some(interval) = self.setup.refresh else { return };
                self.refresh.slowed_to =
                    Some(*busy_for * SHARE_OF_RATE).filter(|pause| *pause > interval);
                let from = if self.refresh.is_refresh { asked_at } else { self.now };
                self.refresh.due_at =
                    from.checked_add(self.refresh.slowed_to.unwrap_or(interval)).ok();
            }
            _ => {}
        }
    }
}

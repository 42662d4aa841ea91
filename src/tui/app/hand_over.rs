//! The hand-over: what is open, and what was fixed and accepted during the shift.

use jiff::Timestamp;

use super::overlay::{Overlay, PagerContent};
use super::{App, Effect};
use crate::history::EpisodeOutcome;
use crate::report::{self, HandOver, Report};
use crate::text;
use crate::text::page::{Page, PageAction, Tone};
use crate::tui::screen::{Need, words};

/// The page is a preview. What is saved or copied has them all.
const LISTED: usize = 8;

impl App {
    /// Since `from`, or since the dashboard started.
    pub(super) fn show_hand_over(&mut self, from: Option<Timestamp>) {
        self.show(PagerContent::HandOver(from.unwrap_or(self.shift.started_at)));
        self.tab_screens_mut().top_mut().stale = true;
    }

    /// While its page is open, all stacks are read and every open change is searched for.
    pub(super) fn hand_over_needs(&self) -> Vec<Need> {
        let is_open = matches!(&self.overlay, Some(Overlay::Pager(pager)) if pager.is_hand_over());
        if !is_open {
            return Vec::new();
        }
        let firsts = self.overview.inbox.open().iter().filter_map(|row| row.members.first());
        let mut needs = Need::all_findings(&self.assessment);
        needs.extend(firsts.cloned().map(Need::Author));
        needs
    }

    fn shift_report(&self, from: Timestamp) -> report::Shift {
        let episodes = self.history.episodes.values().flatten();
        let fixed = episodes.filter(|episode| episode.outcome == EpisodeOutcome::Fixed);
        self.shift.since(from, &self.assessment, fixed.map(|episode| &**episode))
    }

    pub(super) fn hand_over_page(&self, from: Timestamp) -> Page {
        let mut page =
            Page::new(format!("Hand-over since {}", text::local_and_utc(from, &self.time_zone())));
        page.choice("Save as Markdown", PageAction::SaveMarkdown)
            .choice("Save as HTML", PageAction::SaveHtml)
            .choice("Copy as Markdown", PageAction::CopyMarkdown)
            .gap();
        if let Some((_, partial)) = self.partial() {
            page.warning(partial);
        }
        if self.authors.is_waiting() {
            page.loading("Searching CloudTrail for who made each change");
        }
        page.note("`:hand-over 02:10` starts it at another time.");

        let open = self.overview.inbox.open();
        page.heading(format!("Open: {}", text::number(open.len())));
        for row in open.iter().take(LISTED) {
            let headline = (Tone::Plain, format!("{} ({})", row.finding.headline, row.label));
            page.row([words::severity(&row.finding), headline]);
        }
        add_rest(&mut page, open.len());
        let shift = self.shift_report(from);
        for (heading, changes) in shift.sections() {
            page.heading(format!("{heading}: {}", text::number(changes.len())));
            for entry in changes.iter().take(LISTED).filter_map(|entries| entries.first()) {
                let headline = format!("{} ({})", entry.headline, entry.place);
                page.row([
                    (Tone::Dim, entry.severity.as_str().to_owned()),
                    (Tone::Plain, headline),
                ]);
            }
            add_rest(&mut page, changes.len());
        }
        page
    }

    pub(super) fn write_hand_over(&mut self, from: Timestamp, action: &PageAction) {
        let open = self.overview.inbox.open().iter().filter_map(|row| row.members.first());
        let assessment = self.assessment_with_undo(open.map(|id| &id.resource));
        let owner_tag = self.setup.owner_tag.clone();
        let options = report::Options { now: self.now, owner_tag, ..report::Options::default() };
        let hand_over = HandOver::new(&Report::new(assessment, &options), &self.shift_report(from));
        match action {
            PageAction::SaveHtml => match hand_over.html() {
                Ok(text) => self.effects.push(Effect::SaveHandOver { extension: "html", text }),
                Err(error) => self.notify(Tone::Danger, format!("Cannot make the page: {error}.")),
            },
            PageAction::SaveMarkdown => {
                let text = hand_over.markdown();
                self.effects.push(Effect::SaveHandOver { extension: "md", text });
            }
            _ => self.copy("the hand-over as Markdown", hand_over.markdown()),
        }
    }
}

fn add_rest(page: &mut Page, total: usize) {
    if let Some(more @ 1..) = total.checked_sub(LISTED) {
        page.text(Tone::Dim, format!("and {} more", text::number(more)));
    }
}

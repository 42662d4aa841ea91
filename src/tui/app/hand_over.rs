//! The hand-over: what is open, and what was fixed and accepted during the shift.

use itertools::Itertools;
use jiff::Timestamp;

use super::overlay::{Overlay, PagerContent};
use super::story::undo_facts;
use super::{App, Effect};
use crate::fix::Undo;
use crate::history::EpisodeOutcome;
use crate::model::{About, Cause, Failure, FindingId};
use crate::report::{self, HandOver, Report, StoryFact};
use crate::text;
use crate::text::page::{Page, PageAction, Tone};
use crate::tui::screen::findings::location;
use crate::tui::screen::{Need, words};
use crate::{assess, mask};

/// The page is a preview. What is saved or copied has them all.
const LISTED: usize = 6;
const LONGEST_HEADLINE: usize = 36;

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

    /// What the assessment's own problems do not say.
    fn hand_over_gaps(&self) -> impl Iterator<Item = &'static str> {
        let is_reading = self.overview.is_reading() || self.overview.sets_unread;
        let gaps = [
            (is_reading, "Stacks or StackSets are still being read."),
            (self.setup.is_narrowed, "Only the stacks that the command line selects were read."),
        ];
        gaps.into_iter().filter_map(|(applies, gap)| applies.then_some(gap))
    }

    /// All the commands for these findings of one resource, but those that need a masked value.
    fn undo_facts(&self, ids: &[FindingId]) -> Vec<StoryFact> {
        let found = ids.first().and_then(|id| self.assessment.resource(&id.resource));
        let Some((stack, resource)) = found else { return Vec::new() };
        undo_facts(&Undo::new(&self.assessment, stack, &mask::stored(resource), false), ids)
    }

    fn shift_report(&self, from: Timestamp) -> report::Shift {
        let episodes = self.history.episodes.values().flatten();
        let fixed = episodes.filter(|episode| {
            matches!(episode.outcome, EpisodeOutcome::Fixed | EpisodeOutcome::Deployed)
        });
        self.shift.since(from, &self.assessment, fixed.map(|episode| &**episode))
    }

    pub(super) fn hand_over_page(&self, from: Timestamp) -> Page {
        let mut page =
            Page::new(format!("Hand-over since {}", text::local_and_utc(from, &self.time_zone())));
        page.choice("Save as Markdown", PageAction::SaveMarkdown)
            .choice("Save as HTML", PageAction::SaveHtml)
            .choice("Copy as Markdown", PageAction::CopyMarkdown)
            .gap();
        let shift = self.shift_report(from);
        let open = self.overview.inbox.open().iter().filter(|row| row.remembered_from.is_none());
        let open = open.map(|row| {
            (
                words::severity(&row.finding),
                &*row.finding.headline,
                location(&self.assessment, row, usize::MAX),
            )
        });
        let mut sections = vec![("Open", open.collect_vec())];
        sections.extend(shift.sections().map(|(heading, changes)| {
            let firsts = changes.into_iter().filter_map(|entries| entries.first());
            let rows = firsts.map(|entry| {
                (
                    (Tone::Dim, entry.severity.as_str().to_owned()),
                    &*entry.headline,
                    entry.place.clone(),
                )
            });
            (heading, rows.collect())
        }));
        let counts = sections.iter().map(|(heading, rows)| {
            format!("{} {}", text::number(rows.len()), heading.to_lowercase())
        });
        page.text(Tone::Strong, counts.format(" · ").to_string());
        let errors = assess::problems(&self.assessment).len();
        if errors > 0 {
            let reasons = text::count(errors, "reason");
            page.warning(format!("It is incomplete for {reasons}, which the file lists."));
        }
        self.hand_over_gaps().for_each(|gap| _ = page.warning(gap));
        if self.authors.is_waiting() {
            page.loading("Still searching CloudTrail for who made each change");
        }
        page.note("`:hand-over 02:10` starts it at another time.");
        for (heading, rows) in sections {
            page.section(heading, |page| {
                for (severity, headline, place) in rows.iter().take(LISTED) {
                    let headline = text::cut(headline, LONGEST_HEADLINE).into_owned();
                    page.row([
                        severity.clone(),
                        (Tone::Plain, headline),
                        (Tone::Dim, place.clone()),
                    ]);
                }
                if let Some(more @ 1..) = rows.len().checked_sub(LISTED) {
                    page.text(Tone::Dim, format!("and {} more", text::number(more)));
                }
            });
        }
        page
    }

    pub(super) fn write_hand_over(&mut self, from: Timestamp, action: &PageAction) {
        let options = report::Options {
            now: self.now,
            owner_tag: self.setup.owner_tag.clone(),
            is_reopened: !self.is_connected(),
            ..report::Options::default()
        };
        let mut report = Report::new(self.assessment.clone(), &options);
        for gap in self.hand_over_gaps() {
            report.add_problem(About::Scan, Failure::new(Cause::Other, gap));
        }
        let hand_over = HandOver::new(
            &report,
            &self.shift_report(from),
            |id| self.authors.why_no_author(id).map(|(_, why)| mask::text(why).into_owned()),
            |ids| self.undo_facts(ids),
        );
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

//! The lines above the frame: failures, gaps and running work that concern the present screen.

use super::App;
use super::action::Action;
use crate::mask;
use crate::model::{ScanStep, ScanStepKind, ScanStepState};
use crate::text;
use crate::text::page::Tone;
use crate::tui::screen::Notes;

/// The steps that decide which stacks are listed.
pub const LISTING: [ScanStepKind; 5] = [
    ScanStepKind::Regions,
    ScanStepKind::Accounts,
    ScanStepKind::Stacks,
    ScanStepKind::Selection,
    ScanStepKind::Report,
];

impl App {
    pub(super) fn compose_banner(&self) -> Notes {
        let (width, height) = self.size;
        let room = (height / 6).max(2);
        let mut lines = Notes::new();
        for (tone, note) in self.notes() {
            let sign = match tone {
                Tone::Danger | Tone::Warning => '!',
                Tone::Good => '✓',
                _ => '·',
            };
            let wrapped = text::wrap(&text::visible(&mask::text(&note)), width.saturating_sub(4));
            let signs = std::iter::once(sign).chain(std::iter::repeat(' '));
            lines.extend(signs.zip(wrapped).map(|(sign, line)| (tone, format!("{sign} {line}"))));
            if lines.len() > room {
                lines.truncate(room - 1);
                let key = self.setup.keymap.label(Action::Calls);
                lines.push((Tone::Dim, format!("… and more: {key} shows it all")));
                break;
            }
        }
        lines
    }

    /// Most serious first.
    pub(super) fn notes(&self) -> Notes {
        let mut notes = self.notes_of(&[ScanStepKind::Credentials, ScanStepKind::History]);
        notes.extend(self.screen().notes(self));
        notes.sort_by_key(|&(tone, _)| {
            (tone != Tone::Danger, tone != Tone::Warning, tone == Tone::Dim)
        });
        notes
    }

    /// What went wrong in these kinds of step, and what they had to say.
    pub(in crate::tui) fn notes_of(&self, kinds: &[ScanStepKind]) -> Notes {
        let assessment = &self.assessment;
        let mut notes = self.notes_of_steps(|step| kinds.contains(&step.kind));
        if kinds.contains(&ScanStepKind::Report) {
            for problem in &assessment.problems {
                notes.push((Tone::Danger, format!("{}: {}", problem.about, problem.reason)));
            }
            notes.extend(assessment.notes.iter().map(|note| (Tone::Dim, note.clone())));
        }
        notes
    }

    pub(in crate::tui) fn notes_of_steps(&self, is_wanted: impl Fn(&ScanStep) -> bool) -> Notes {
        let steps = self.assessment.steps.iter().filter(|(step, _)| is_wanted(step));
        let note = |(step, state): (&ScanStep, &ScanStepState)| {
            let (tone, message) = match state {
                ScanStepState::Failed(failure) => (Tone::Danger, &failure.message),
                ScanStepState::Noted(note) => (Tone::Dim, note),
                ScanStepState::Loading | ScanStepState::Done => return None,
            };
            let about = step.about.to_string();
            let lead = if message.contains(&about) { String::new() } else { about + ": " };
            Some((tone, lead + message))
        };
        steps.filter_map(note).collect()
    }

    /// Says so while the stacks have not all been read.
    pub(in crate::tui) fn partial(&self) -> Option<(Tone, String)> {
        let overview = &self.overview;
        let failed = overview.unread - overview.pending;
        let text = match (overview.listing, overview.pending, failed) {
            (true, ..) => "Partial: still listing.".to_owned(),
            (_, 0, 0) => return None,
            (_, pending @ 1.., _) if self.is_connected() => {
                format!("Partial: {} still to read.", text::count(pending, "stack"))
            }
            _ => format!("Partial: {} could not be read.", text::count(overview.unread, "stack")),
        };
        Some((Tone::Warning, text))
    }

    /// The accept rules that have expired or match nothing, once everything has been read.
    pub(in crate::tui) fn rule_notes(&self) -> Notes {
        if self.overview.may_find_more() {
            return Notes::new();
        }
        let notices = self.assessor.rules().notices(&self.assessment, self.assessor.today());
        let file = &self.setup.accept_file;
        notices.iter().map(|notice| (Tone::Dim, format!("{file}, {notice}"))).collect()
    }
}

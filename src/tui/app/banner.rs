//! The lines above the frame: failures, gaps and running work that concern the present screen.

use super::App;
use super::action::Action;
use crate::assess;
use crate::mask;
use crate::model::{
    About, Extent, Problem, Reason, RunState, ScanStepKind, ScanStepState, Stack, StackDriftStatus,
    StackSet,
};
use crate::text;
use crate::text::page::Tone;
use crate::tui::screen::Screen;
use crate::tui::screen::findings::FindingsScreen;

type BannerNotes = Vec<(Tone, String)>;

const LEAVES_OUT: &str = "\"Checked\" covers only properties that the template sets. AWS never \
    compares Lambda code, passwords or KMS key ids, and can miss what is added to an empty list.";

impl App {
    pub(super) fn compose_banner(&self) -> BannerNotes {
        let (width, height) = self.size;
        let room = (height / 6).max(2);
        let mut lines = BannerNotes::new();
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
    pub(super) fn notes(&self) -> BannerNotes {
        let assessment = &self.assessment;
        let mut notes = BannerNotes::new();
        let mut topics = vec![ScanStepKind::Credentials];
        let scopes = [
            ScanStepKind::Regions,
            ScanStepKind::Accounts,
            ScanStepKind::Stacks,
            ScanStepKind::Selection,
            ScanStepKind::Report,
        ];
        if let (remembered @ 1.., Screen::Findings(_)) = (self.overview.remembered, self.screen()) {
            let stacks = text::count(remembered, "stack");
            notes.push((
                Tone::Dim,
                format!("Showing earlier results for {stacks} until AWS answers."),
            ));
        }
        match self.screen() {
            Screen::Stacks(screen) => match &screen.set {
                Some(id) => notes
                    .extend(assessment.stack_sets.get(id).into_iter().flat_map(stack_set_notes)),
                None => {
                    topics.extend(scopes);
                    // An empty list shows the search's progress in its place.
                    let progress = self.search_progress().filter(|_| screen.list.cursor.shown > 0);
                    notes.extend(progress.map(|text| (Tone::Plain, text)));
                    let needs_all = self.search.is_none() && screen.needs_all(assessment);
                    notes.extend(self.partial().filter(|_| needs_all));
                }
            },
            Screen::StackSets(_) => topics.extend([
                ScanStepKind::StackSets,
                ScanStepKind::Regions,
                ScanStepKind::Report,
            ]),
            Screen::Findings(screen) => {
                topics.extend(scopes.into_iter().chain([ScanStepKind::StackSets]));
                notes.extend(self.partial());
                notes.extend(self.of_findings(screen));
            }
            Screen::History(_) => {}
            Screen::Changes(_) => {
                topics.extend(scopes);
                notes.extend(self.of_changes());
            }
            Screen::Coverage(screen) => {
                if screen.shown_stack().is_none() {
                    topics.extend(scopes);
                    notes.extend(self.partial());
                }
                notes.push((Tone::Dim, LEAVES_OUT.to_owned()));
            }
            Screen::Resources(screen) => {
                notes.extend(
                    screen
                        .stack()
                        .and_then(|id| assessment.stack(id))
                        .into_iter()
                        .flat_map(of_stack),
                );
            }
            Screen::Detail(screen) => {
                notes.extend(
                    assessment.stack(&screen.resource_id.stack).into_iter().flat_map(of_stack),
                );
            }
        }
        let set = match self.screen() {
            Screen::Stacks(screen) => screen.set.as_ref().map(|id| id.name()),
            _ => None,
        };
        let sources = assessment.steps.iter().filter(|(source, _)| {
            topics.contains(&source.kind)
                || set.is_some_and(|name| source.about == About::StackSet(name.into()))
        });
        let mut all: BannerNotes = (sources.filter_map(|(source, state)| {
            let (tone, message) = match state {
                ScanStepState::Failed(failure) => (Tone::Danger, &failure.message),
                ScanStepState::Noted(note) => (Tone::Dim, note),
                ScanStepState::Loading | ScanStepState::Done => return None,
            };
            let about = source.about.to_string();
            Some((
                tone,
                if message.contains(&about) {
                    message.clone()
                } else {
                    format!("{about}: {message}")
                },
            ))
        }))
        .collect();
        if topics.contains(&ScanStepKind::Report) {
            let problems = assessment
                .problems
                .iter()
                .map(|problem| format!("{}: {}", problem.about, problem.reason));
            all.extend(problems.map(|problem| (Tone::Danger, problem)));
            all.extend(assessment.notes.iter().map(|note| (Tone::Dim, note.clone())));
        }
        all.extend(notes);
        all.sort_by_key(|&(tone, _)| {
            (tone != Tone::Danger, tone != Tone::Warning, tone == Tone::Dim)
        });
        all
    }

    fn partial(&self) -> Option<(Tone, String)> {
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

    /// The rows say what could not be checked. This says what was not searched.
    fn of_changes(&self) -> BannerNotes {
        let problems = self.overview.changes.problems.iter().filter(|_| self.is_connected());
        let notes = problems.filter_map(|Problem { about, reason }| match reason {
            Reason::SearchStopped { failure: None, reached: Some(at) } => {
                let reached = text::local_time(*at, self.now, &self.time_zone());
                Some((
                    Tone::Plain,
                    format!("Reading CloudTrail in {about}: back to {reached} so far."),
                ))
            }
            Reason::SearchStopped { failure: Some(_), .. }
            | Reason::NotRefreshed { .. }
            | Reason::TooManyWrites { .. } => Some((Tone::Warning, format!("{about}: {reason}"))),
            _ => None,
        });
        notes.collect()
    }

    fn of_findings(&self, screen: &FindingsScreen) -> BannerNotes {
        let mut notes = BannerNotes::new();
        let status_counts = self.overview.status_counts;
        let unchecked = status_counts.of(StackDriftStatus::Unknown)
            + status_counts.of(StackDriftStatus::NotChecked);
        let old = status_counts.of(StackDriftStatus::Outdated);
        if unchecked + old > 0 {
            let key = self.setup.keymap.label(Action::Coverage);
            let stacks = text::count(unchecked + old, "stack");
            let text = format!(
                "This list may be incomplete: no current result for {stacks} (Coverage: {key})."
            );
            notes.push((Tone::Warning, text));
        }
        // A rule is unused only once everything has been read.
        if !self.overview.may_find_more() {
            let notices = self.assessor.rules().notices(&self.assessment, self.assessor.today());
            let file = &self.setup.accept_file;
            notes.extend(notices.iter().map(|notice| (Tone::Dim, format!("{file}, {notice}"))));
        }
        notes.extend(self.news.fixed.iter().chain(&screen.fixed).map(|it| {
            (Tone::Good, format!("fixed: {} › {}: {}", it.stack, it.logical_id, it.headline))
        }));
        notes
    }
}

fn of_stack(stack: &Stack) -> BannerNotes {
    let error = stack.error.as_ref().map(ToString::to_string);
    let flags =
        stack.flags.iter().copied().filter_map(|flag| Some((Tone::Warning, flag.explain()?)));
    let mut notes: BannerNotes =
        error.map(|error| (Tone::Danger, error)).into_iter().chain(flags).collect();
    notes.extend(stack.notes.iter().map(|note| (Tone::Dim, note.text.clone())));
    if stack.extent == Some(Extent::RecordsOnly) {
        let text = match stack.instance {
            Some(_) => {
                "Differences only: coverage is unknown. To see all properties and to re-check, \
                 pass --member-role NAME or map the account to a profile."
            }
            None => "Coverage is unknown: the input does not list all of the stack's resources.",
        };
        notes.push((Tone::Dim, text.to_owned()));
    }
    notes
}

pub fn stack_set_notes(set: &StackSet) -> BannerNotes {
    let mut notes: BannerNotes =
        assess::stack_set::errors(set).map(|reason| (Tone::Danger, reason.to_string())).collect();
    let Some(run) = &set.run else { return notes };
    notes.extend(match &run.state {
        RunState::AwaitingDeployment => Some((
            Tone::Warning,
            "This StackSet is being deployed. The drift run starts when that ends.".to_owned(),
        )),
        RunState::Queued => Some((
            Tone::Warning,
            "QUEUED: the run starts when the StackSet's earlier operations end.".to_owned(),
        )),
        RunState::Running if run.joined => {
            Some((Tone::Plain, "Following a drift run that had already started.".to_owned()))
        }
        _ => None,
    });
    notes
}

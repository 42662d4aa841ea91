//! What the user must know to read the present screen: failures, gaps and work under way.

use super::App;
use super::action::Action;
use super::screen::Screen;
use super::screen::findings::FindingsScreen;
use crate::assess;
use crate::model::{
    Extent, RunState, ScanStepKind, ScanStepState, Stack, StackDriftStatus, StackSet,
};
use crate::page::Tone;
use crate::text;
use crate::triage::mask;

type Remarks = Vec<(Tone, String)>;

const LEAVES_OUT: &str = "\"Checked\" covers only properties that the template sets. AWS never \
    compares Lambda code, passwords or KMS key ids, and can miss what is added to an empty list.";

impl App {
    pub(super) fn compose_banner(&self) -> Remarks {
        let (width, height) = self.size;
        let room = (height / 6).max(2);
        let mut lines = Remarks::new();
        for (tone, remark) in self.remarks() {
            let sign = match tone {
                Tone::Danger => '✗',
                Tone::Warning => '!',
                Tone::Good => '✓',
                _ => '·',
            };
            let wrapped = text::wrap(&text::visible(&mask::text(&remark)), width.saturating_sub(4));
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
    pub(super) fn remarks(&self) -> Remarks {
        let assessment = &self.assessment;
        let mut remarks = Remarks::new();
        let mut topics = vec![ScanStepKind::Credentials];
        let scopes = [
            ScanStepKind::Regions,
            ScanStepKind::Accounts,
            ScanStepKind::Stacks,
            ScanStepKind::Selection,
            ScanStepKind::Report,
        ];
        match self.screen() {
            Screen::Stacks(screen) => match &screen.set {
                Some(id) => remarks
                    .extend(assessment.stack_sets.get(id).into_iter().flat_map(remarks_on_set)),
                None => {
                    topics.extend(scopes);
                    remarks.extend(self.partial().filter(|_| screen.needs_all(assessment)));
                }
            },
            Screen::StackSets(_) => topics.extend([
                ScanStepKind::StackSets,
                ScanStepKind::Regions,
                ScanStepKind::Report,
            ]),
            Screen::Findings(screen) => {
                topics.extend(scopes.into_iter().chain([ScanStepKind::StackSets]));
                remarks.extend(self.partial());
                remarks.extend(self.of_findings(screen));
            }
            Screen::Coverage(screen) => {
                if screen.shown_stack().is_none() {
                    topics.extend(scopes);
                    remarks.extend(self.partial());
                }
                remarks.push((Tone::Dim, LEAVES_OUT.to_owned()));
            }
            Screen::Resources(screen) => {
                remarks.extend(
                    screen
                        .stack()
                        .and_then(|id| assessment.stack(id))
                        .into_iter()
                        .flat_map(of_stack),
                );
            }
            Screen::Detail(screen) => {
                remarks
                    .extend(assessment.stack(&screen.place.stack).into_iter().flat_map(of_stack));
            }
        }
        let set = match self.screen() {
            Screen::Stacks(screen) => screen.set.as_ref().map(|id| id.name()),
            _ => None,
        };
        let sources = assessment.steps.iter().filter(|(source, _)| {
            topics.contains(&source.kind) || set.is_some_and(|name| source.label.ends_with(name))
        });
        let mut all: Remarks = (sources.filter_map(|(source, state)| {
            let (tone, message) = match state {
                ScanStepState::Failed(failure) => (Tone::Danger, &failure.message),
                ScanStepState::Noted(note) => (Tone::Dim, note),
                ScanStepState::Loading | ScanStepState::Done => return None,
            };
            let unnamed = !source.label.is_empty() && !message.contains(&source.label);
            Some((
                tone,
                if unnamed { format!("{}: {message}", source.label) } else { message.clone() },
            ))
        }))
        .collect();
        all.extend(remarks);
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
            (_, pending @ 1.., _) if self.is_live() => {
                format!("Partial: {} still to read.", text::count(pending, "stack"))
            }
            _ => format!("Partial: {} could not be read.", text::count(overview.unread, "stack")),
        };
        Some((Tone::Warning, text))
    }

    fn of_findings(&self, screen: &FindingsScreen) -> Remarks {
        let mut remarks = Remarks::new();
        let census = self.overview.census;
        let blind = census.of(StackDriftStatus::Unknown) + census.of(StackDriftStatus::NotChecked);
        let old = census.of(StackDriftStatus::Outdated);
        if blind + old > 0 {
            let key = self.setup.keymap.label(Action::Coverage);
            let stacks = text::count(blind + old, "stack");
            let text = format!(
                "This list may be incomplete: no current result for {stacks} (Coverage: {key})."
            );
            remarks.push((Tone::Warning, text));
        }
        // A rule is unused only once everything has been read.
        if !self.overview.may_find_more() {
            let notices = self.assessor.rules().notices(&self.assessment, self.assessor.today());
            let file = &self.setup.accept_file;
            remarks.extend(notices.iter().map(|notice| (Tone::Dim, format!("{file}, {notice}"))));
        }
        remarks.extend(screen.fixed.iter().map(|it| {
            (Tone::Good, format!("fixed: {} › {}: {}", it.stack, it.logical_id, it.headline))
        }));
        remarks
    }
}

fn of_stack(stack: &Stack) -> Remarks {
    let error = stack.error.as_deref().map(str::to_owned);
    let flags =
        stack.flags.iter().copied().filter_map(|flag| Some((Tone::Warning, flag.explain()?)));
    let mut remarks: Remarks =
        error.map(|error| (Tone::Danger, error)).into_iter().chain(flags).collect();
    remarks.extend(stack.notes.iter().map(|note| (Tone::Dim, note.clone())));
    if stack.extent == Some(Extent::RecordsOnly) {
        let text = match stack.instance {
            Some(_) => {
                "Differences only: coverage is unknown. For full documents and single re-checks, \
                 pass --member-role NAME or map the account to a profile."
            }
            None => "Coverage is unknown: these records come without the stack's inventory.",
        };
        remarks.push((Tone::Dim, text.to_owned()));
    }
    remarks
}

pub fn remarks_on_set(set: &StackSet) -> Remarks {
    let mut remarks: Remarks =
        assess::stack_set::errors(set).map(|it| (Tone::Danger, it)).collect();
    let Some(run) = &set.run else { return remarks };
    remarks.extend(match &run.state {
        RunState::AwaitingDeployment => Some((
            Tone::Warning,
            "A deployment holds this StackSet. The drift run starts when it ends.".to_owned(),
        )),
        RunState::Queued => Some((
            Tone::Warning,
            "QUEUED: managed execution holds the run until the set's earlier operations end."
                .to_owned(),
        )),
        RunState::Running if run.joined => {
            Some((Tone::Plain, "Joined a drift run that was already under way.".to_owned()))
        }
        _ => None,
    });
    remarks
}

//! The hand-over at the end of a shift, as Markdown or HTML. It is read later, so all its times are
//! absolute.

use std::io;
use std::sync::Arc;

use itertools::{Itertools, MinMaxResult};
use jiff::Timestamp;
use minijinja::{Value, context};

use super::write::html;
use super::write::markdown::prose;
use super::write::story::{add_markdown, sentence};
use super::{Report, StoryFact, words};
use crate::assess::inbox::{Inbox, InboxRow};
use crate::history::Episode;
use crate::mask;
use crate::model::{Author, Finding, FindingId, FindingRef, ResourceId, Severity, Stack, Subject};
use crate::text::page::Tone;
use crate::text::{self, utc};

const PAGE: &str = include_str!("../../assets/report/hand_over.html");
const PLACES_NAMED: usize = 10;
const NOTES_LISTED: usize = 30;

/// What has stopped needing attention since `from`, and what a report of the present lacks.
#[derive(Default)]
pub struct Shift {
    pub from: Timestamp,
    pub fixed: Vec<ShiftEntry>,
    pub accepted: Vec<ShiftEntry>,
    /// No longer listed, although no check shows that it was fixed.
    pub gone: Vec<ShiftEntry>,
    /// Known only from the history, which a report leaves out.
    pub remembered: Vec<ShiftEntry>,
}

pub struct ShiftEntry {
    pub id: FindingId,
    pub severity: Severity,
    pub headline: String,
    pub place: String,
    pub author: Option<Arc<Author>>,
    /// When it stopped needing attention. `None` if a rule accepted it from the start.
    pub at: Option<Timestamp>,
    pub note: Option<String>,
}

impl ShiftEntry {
    /// The resource must be masked.
    pub fn new(FindingRef { stack, resource, finding }: FindingRef, at: Option<Timestamp>) -> Self {
        Self {
            id: finding.id.clone(),
            severity: finding.severity,
            headline: finding.row_headline().to_owned(),
            place: format!("{} › {} in {}", stack.short_name(), resource.full_name(), stack.scope),
            author: finding.author.clone(),
            at,
            note: finding.accepted.as_ref().and_then(|_| words::qualification(finding)),
        }
    }

    pub fn of_episode(episode: &Episode) -> Self {
        Self {
            id: episode.id.clone(),
            severity: episode.finding.severity,
            headline: episode.finding.headline.clone(),
            place: format!("{} in {}", episode.location(), episode.stack.scope),
            author: None,
            at: episode.ended_at,
            note: None,
        }
    }
}

impl Shift {
    /// Worst first, with the same change together.
    pub fn sort(&mut self) {
        for entries in [&mut self.fixed, &mut self.accepted, &mut self.gone, &mut self.remembered] {
            entries.sort_by_cached_key(|entry| {
                (entry.severity, entry.headline.clone(), entry.note.clone(), entry.id.clone())
            });
        }
    }

    /// Each heading with its changes. A change has one entry for each of its findings.
    pub fn sections(&self) -> impl Iterator<Item = (&'static str, Vec<&[ShiftEntry]>)> {
        let always = [("Fixed", &self.fixed), ("Accepted", &self.accepted)];
        let others = [
            ("Open at an earlier check and not read again", &self.remembered),
            ("Gone without a verified fix", &self.gone),
        ];
        let sections =
            always.into_iter().chain(others.into_iter().filter(|(_, all)| !all.is_empty()));
        sections.map(|(heading, entries)| {
            let changes = entries.chunk_by(|a, b| (&a.headline, &a.note) == (&b.headline, &b.note));
            (heading, changes.collect())
        })
    }
}

pub struct HandOver {
    title: String,
    context: String,
    /// Why there may be more.
    gaps: Vec<String>,
    /// What was checked, and when.
    checked: String,
    notes: Vec<String>,
    sections: Vec<(&'static str, Vec<Item>)>,
}

struct Item {
    severity: Severity,
    headline: String,
    facts: Vec<StoryFact>,
}

impl HandOver {
    /// `why_no_author` says how the search for a resource ended. `undo` says how to undo some
    /// findings of one resource.
    pub fn new(
        report: &Report,
        shift: &Shift,
        why_no_author: impl Fn(&ResourceId) -> Option<String>,
        undo: impl Fn(&[FindingId]) -> Vec<StoryFact>,
    ) -> Self {
        let inbox = Inbox::by_change(&report.assessment);
        let place = report.place_namer();
        let open = inbox.open().iter().map(|row| {
            let no_author = row.members.first().and_then(|id| why_no_author(&id.resource));
            open_item(report, row, shift.from, no_author, &place, &undo)
        });
        let mut sections = vec![("Open", open.collect())];
        for (heading, changes) in shift.sections() {
            sections.push((heading, changes.into_iter().filter_map(ended_item).collect()));
        }
        let errors = report.errors_by_message().into_iter().map(|(message, scopes)| {
            let scopes = words::first(PLACES_NAMED, scopes.into_iter().map(str::to_owned));
            format!("{}: {message}", scopes.join(", "))
        });
        let undetailed = report.drifted_without_detail().map(|stack| {
            format!("{}: it has drifted, and its findings are not known.", stack.label())
        });
        let oldest = report.assessment.stacks().filter_map(Stack::result_at).min();
        Self {
            title: format!("Hand-over since {}", utc(shift.from)),
            context: report.context().join(" · "),
            gaps: errors
                .chain(words::first(PLACES_NAMED, undetailed.collect_vec().into_iter()))
                .collect(),
            checked: format!(
                "{}. Coverage: {}.{}",
                words::totals(&report.assessment.stacks().collect_vec(), "stack"),
                report.coverage_summary(),
                oldest
                    .map(|at| format!(" The oldest result is from {}.", utc(at)))
                    .unwrap_or_default()
            ),
            notes: words::first(NOTES_LISTED, report.notes.iter().cloned()),
            sections,
        }
    }

    /// Such as "3 open, 1 fixed, 0 accepted."
    fn headline(&self) -> String {
        let mut counts = self.sections.iter().map(|(heading, items)| {
            format!("{} {}", text::number(items.len()), heading.to_lowercase())
        });
        let state = if self.gaps.is_empty() { "" } else { "Incomplete: " };
        format!("{state}{}.", counts.join(", "))
    }

    pub fn markdown(&self) -> String {
        let mut blocks = vec![
            format!("# {}", self.title),
            format!("**{}** {}", self.headline(), prose(&self.checked)),
            prose(&self.context),
        ];
        if !self.gaps.is_empty() {
            blocks.push("## Why there may be more".to_owned());
            blocks.push(self.gaps.iter().map(|gap| format!("- {}", sentence(gap))).join("\n"));
        }
        for (heading, items) in self.sections.iter().filter(|(_, items)| !items.is_empty()) {
            blocks.push(format!("## {heading}"));
            for Item { severity, headline, facts } in items {
                blocks.push(format!("### {}: {}", severity.as_str(), prose(headline)));
                let mut lines = Vec::new();
                facts.iter().for_each(|fact| add_markdown(&mut lines, fact));
                blocks.push(lines.join("\n"));
            }
        }
        if !self.notes.is_empty() {
            blocks.push("## Notes".to_owned());
            blocks.push(self.notes.iter().map(|note| format!("- {}", sentence(note))).join("\n"));
        }
        blocks.join("\n\n") + "\n"
    }

    pub fn html(&self) -> io::Result<String> {
        let fact = |StoryFact { label, text, command, warnings, .. }: &StoryFact| {
            context! { label => *label, text => text.clone(), command => command.clone(), warnings => warnings.clone() }
        };
        let item = |Item { severity, headline, facts }: &Item| {
            let facts: Value = facts.iter().map(fact).collect();
            context! { severity => severity.as_str(), headline, facts }
        };
        let sections = self.sections.iter().map(|(heading, items)| {
            context! { heading => *heading, entries => items.iter().map(item).collect::<Value>() }
        });
        let page = context! {
            title => self.title.clone(),
            headline => self.headline(),
            context => self.context.clone(),
            checked => self.checked.clone(),
            notes => self.notes.clone(),
            gaps => self.gaps.clone(),
            sections => sections.collect::<Value>(),
        };
        let mut out = Vec::new();
        html::render(PAGE, page, &mut out)?;
        String::from_utf8(out).map_err(io::Error::other)
    }
}

fn fact(label: &'static str, text: impl Into<String>) -> StoryFact {
    StoryFact::new(label, Tone::Plain, text)
}

fn places(all: impl Iterator<Item = String>) -> StoryFact {
    fact("Where", words::first(PLACES_NAMED, all.unique().collect_vec().into_iter()).join("; "))
}

fn who<'a>(authors: impl Iterator<Item = &'a Arc<Author>>) -> StoryFact {
    let authors = authors.unique_by(|author| &author.principal.name);
    let authors = authors.map(|author| words::describe_author(author));
    match words::first(PLACES_NAMED, authors.collect_vec().into_iter()).join("; ") {
        none if none.is_empty() => fact("Who", "Not known"),
        known => fact("Who", mask::text(&known)),
    }
}

fn open_item(
    report: &Report,
    row: &InboxRow,
    from: Timestamp,
    no_author: Option<String>,
    place: impl Fn(&FindingRef) -> String,
    undo: impl Fn(&[FindingId]) -> Vec<StoryFact>,
) -> Item {
    let members = row.members.iter().filter_map(|id| report.assessment.finding(id)).collect_vec();
    let mut facts = vec![places(members.iter().map(&place))];
    facts.extend(words::qualification(&row.finding).map(|note| fact("Note", note)));
    if row.finding.subject == Subject::Deleted {
        facts.push(fact("Note", "Recreating it brings no data back. Restore that first."));
    }
    facts.push(match no_author.filter(|_| row.authors.is_empty()) {
        Some(why) => fact("Who", why),
        None if row.are_authors_known || row.authors.is_empty() => who(row.authors.iter()),
        None => fact("Who", format!("For only some of them: {}", who(row.authors.iter()).text)),
    });
    let newest =
        members.iter().map(|member| member.finding).max_by_key(|finding| finding.began_at());
    let since = newest.and_then(Finding::since_with_dates);
    let new_mark = if row.began_at >= Some(from) { " · new in this shift" } else { "" };
    facts.push(fact("Since", since.unwrap_or_else(|| "Not known".to_owned()) + new_mark));
    let checks = members.iter().filter_map(|member| member.resource.found_at()).map(utc);
    facts.push(match checks.minmax() {
        MinMaxResult::NoElements => fact("Checked", "Not known"),
        MinMaxResult::MinMax(first, last) if first != last => {
            fact("Checked", format!("between {first} and {last}"))
        }
        MinMaxResult::OneElement(at) | MinMaxResult::MinMax(at, _) => fact("Checked", at),
    });

    let resources = row.members.chunk_by(|a, b| a.resource == b.resource).collect_vec();
    if let Some((findings, first)) = resources.first().zip(members.first()) {
        let part = (resources.len() > 1).then(|| {
            format!("This is only for {}, 1 of {} resources.", place(first), resources.len())
        });
        for mut fact in undo(findings) {
            fact.warnings.extend(part.clone());
            facts.push(fact);
        }
    }
    Item { severity: row.finding.severity, headline: row.finding.headline.clone(), facts }
}

fn ended_item(entries: &[ShiftEntry]) -> Option<Item> {
    let first = entries.first()?;
    let mut facts = vec![places(entries.iter().map(|entry| entry.place.clone()))];
    facts.push(who(entries.iter().filter_map(|entry| entry.author.as_ref())));
    facts
        .extend(entries.iter().filter_map(|entry| entry.at).max().map(|at| fact("Ended", utc(at))));
    facts.extend(first.note.as_ref().map(|note| fact("Note", note)));
    Some(Item { severity: first.severity, headline: first.headline.clone(), facts })
}

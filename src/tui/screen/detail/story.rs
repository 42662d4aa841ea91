//! Lays out the facts of a story in the room that the diff leaves.

use crate::report::StoryFact;
use crate::text;
use crate::text::page::{Page, PageLine, Tone};

/// The story in three lengths, longest first. In the last, each fact is one line.
pub fn layouts(facts: &[StoryFact], width: usize, fix_key: &str) -> [Vec<PageLine>; 3] {
    let labels = facts.iter().map(|fact| fact.label.len() + 2).max().unwrap_or(0);
    let mut pages: [Page; 3] = Default::default();
    for fact in facts {
        let [full, without_more, short] = &mut pages;
        add_whole(without_more, fact);
        add_whole(full, fact);
        for (tone, line) in &fact.more {
            full.field("", *tone, line);
        }
        add_line(short, fact, width.saturating_sub(labels), fix_key);
    }
    let [full, without_more, short] = pages;
    // Lines that are wider than the screen are cut when they are drawn.
    [full.lines(width), without_more.lines(width), short.lines(usize::MAX)]
}

fn add_whole(page: &mut Page, fact: &StoryFact) {
    page.field(fact.label, fact.tone, &fact.text);
    if let Some(command) = &fact.command {
        page.field("", Tone::Code, command);
    }
    for warning in &fact.warnings {
        page.field("", Tone::Warning, format!("! {warning}"));
    }
}

/// A command is never shown in part, or without its warnings.
fn add_line(page: &mut Page, fact: &StoryFact, room: usize, fix_key: &str) {
    let StoryFact { label, tone, text, .. } = fact;
    match &fact.command {
        Some(_) if !fact.warnings.is_empty() => {
            page.field(label, Tone::Warning, format!("Has a warning, see {fix_key}: {text}"))
        }
        Some(command) if text::width(command) <= room => page.field(label, Tone::Code, command),
        Some(_) => page.field(label, *tone, format!("{text} ({fix_key} shows the command)")),
        None => page.field(label, *tone, text),
    };
}

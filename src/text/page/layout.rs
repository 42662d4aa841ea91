//! Breaks a page's blocks into lines.

use std::ops::Range;

use super::{Block, BlockContent, PageAction, PageLine, Span, Tone};
use crate::text;

pub(super) const INDENT: usize = 2;
const COLUMN_GAP: usize = 2;
/// A table whose last column would be narrower than this is not aligned.
const NARROWEST_COLUMN: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Medium {
    Screen,
    Text,
}

pub(super) fn lay_out(blocks: &[Block], width: usize, medium: Medium) -> Vec<PageLine> {
    let mut writer = LineWriter { lines: Vec::new(), width, medium, choices: 0 };
    for block in blocks {
        writer.add(block.margin, &block.content);
    }
    writer.lines.dedup_by(|line, previous| line.spans.is_empty() && previous.spans.is_empty());
    writer.lines.pop_if(|line| line.spans.is_empty());
    writer.lines
}

struct LineWriter {
    lines: Vec<PageLine>,
    width: usize,
    medium: Medium,
    choices: usize,
}

impl LineWriter {
    fn add(&mut self, margin: usize, content: &BlockContent) {
        match content {
            BlockContent::Gap => self.lines.push(PageLine::default()),
            BlockContent::Heading(heading) => self.heading(margin, heading),
            BlockContent::Prose { mark, spans } => self.prose(margin, mark.as_slice(), spans),
            BlockContent::Table(rows) => self.table(margin, rows),
            BlockContent::Code(lines) => {
                lines.iter().for_each(|line| self.code(margin + INDENT, line))
            }
            BlockContent::Choice { label, command, action } => {
                self.choice(margin, label, command.as_deref(), action);
            }
        }
    }

    fn heading(&mut self, margin: usize, heading: &str) {
        self.prose(margin, &[], &[(Tone::Strong, heading.to_owned())]);
        if let Some(line) = self.lines.last_mut() {
            let room = self.width.saturating_sub(text::width(&line.text()) + 1);
            // Without a width, there is no edge for the rule to reach.
            if room > 0 && self.width < usize::MAX {
                line.spans.push((Tone::Dim, format!(" {}", "─".repeat(room))));
            }
        }
    }

    /// Writes `lead`, then `spans`, whose later lines are indented by the width of `lead`.
    fn prose(&mut self, margin: usize, lead: &[Span], spans: &[Span]) {
        let lead = visible(lead);
        let hang = margin + lead.iter().map(|(_, text)| text::width(text)).sum::<usize>();
        let spans = visible(spans);
        let whole: String = spans.iter().map(|(_, text)| text.as_str()).collect();
        let room = self.width.saturating_sub(hang);
        for (position, range) in word_wrapped(&whole, room).enumerate() {
            let (margin, lead) = if position == 0 { (margin, &lead[..]) } else { (hang, &[][..]) };
            self.line(margin, lead.iter().cloned().chain(slice(&spans, range)));
        }
    }

    fn table(&mut self, margin: usize, rows: &[Vec<Span>]) {
        let rows: Vec<_> = rows.iter().map(|row| visible(row)).collect();
        let widest = |column| {
            let cells = rows.iter().filter_map(|row| row.get::<usize>(column));
            cells.map(|(_, text)| text::width(text)).max().unwrap_or(0)
        };
        let last = rows.first().map_or(0, |row| row.len().saturating_sub(1));
        let widths: Vec<_> = (0..last).map(|column| widest(column) + COLUMN_GAP).collect();
        let needed = margin + widths.iter().sum::<usize>() + widest(last).min(NARROWEST_COLUMN);
        for (cell, leading) in rows.iter().filter_map(|row| row.split_last()) {
            let cell = std::slice::from_ref(cell);
            if needed <= self.width {
                let padded = leading.iter().zip(&widths);
                let padded = padded.map(|((tone, text), &width)| (*tone, text::pad(text, width)));
                self.prose(margin, &padded.collect::<Vec<_>>(), cell);
            } else {
                let spaced = leading.iter().map(|(tone, text)| (*tone, format!("{text} ")));
                self.prose(margin, &[], &spaced.collect::<Vec<_>>());
                if cell.iter().any(|(_, text)| !text.is_empty()) {
                    self.prose(margin + INDENT, &[], cell);
                }
            }
            if let Some((_, end)) = self.lines.last_mut().and_then(|line| line.spans.last_mut()) {
                end.truncate(end.trim_end().len());
            }
        }
    }

    fn code(&mut self, margin: usize, (tone, code): &Span) {
        let span = [(*tone, text::visible(code).into_owned())];
        if self.medium == Medium::Text {
            return self.line(margin, span);
        }
        let room = self.width.saturating_sub(margin);
        let ranges = text::breaks(&span[0].1, room, room.saturating_sub(INDENT));
        for (position, range) in ranges.into_iter().enumerate() {
            self.line(margin + if position == 0 { 0 } else { INDENT }, slice(&span, range));
        }
    }

    fn choice(&mut self, margin: usize, label: &str, command: Option<&str>, action: &PageAction) {
        let shown = match (self.medium, command, action) {
            (Medium::Text, None, PageAction::Open(url)) => Some(url.as_str()),
            (Medium::Text, None, _) | (Medium::Text, _, PageAction::KeepChangeSet { .. }) => return,
            (_, command, _) => command,
        };
        let first = self.lines.len();
        self.prose(margin, &[(Tone::Code, "› ".to_owned())], &[(Tone::Strong, label.to_owned())]);
        if let Some(shown) = shown {
            self.code(margin + INDENT, &(Tone::Code, shown.to_owned()));
        }
        self.lines.iter_mut().skip(first).for_each(|line| line.choice = Some(self.choices));
        self.choices += 1;
    }

    fn line(&mut self, margin: usize, spans: impl IntoIterator<Item = Span>) {
        let margin = (margin > 0).then(|| (Tone::Plain, " ".repeat(margin)));
        self.lines
            .push(PageLine { spans: margin.into_iter().chain(spans).collect(), choice: None });
    }
}

fn visible(spans: &[Span]) -> Vec<Span> {
    spans.iter().map(|(tone, text)| (*tone, text::visible(text).into_owned())).collect()
}

/// The byte range of each line of `whole` once it is wrapped.
fn word_wrapped(whole: &str, columns: usize) -> impl Iterator<Item = Range<usize>> {
    text::wrap(whole, columns).into_iter().scan(0, move |end, line| {
        let start = *end + whole.get(*end..)?.find(&line)?;
        *end = start + line.len();
        Some(start..*end)
    })
}

/// The parts of `spans` that fall in `range` of their joined text.
fn slice(spans: &[Span], range: Range<usize>) -> impl Iterator<Item = Span> {
    let mut next = 0;
    spans.iter().filter_map(move |(tone, text)| {
        let start = next;
        next += text.len();
        let within = range.start.saturating_sub(start)..range.end.min(next).checked_sub(start)?;
        text.get(within).filter(|part| !part.is_empty()).map(|part| (*tone, part.to_owned()))
    })
}

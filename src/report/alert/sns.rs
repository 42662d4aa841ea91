//! The news as plain text, within the limits of SNS.

use itertools::Itertools;

use super::{News, NewsItem};
use crate::report::words::clip;
use crate::text::{number, visible};

/// SNS takes a subject of under 100 ASCII characters, and a message of 256 KiB.
const SUBJECT_BYTES: usize = 99;
const BODY_BYTES: usize = 256 * 1024;
/// Kept for the headings and the counts of what was left out.
const RESERVE_BYTES: usize = 4 * 1024;
const LINE_BYTES: usize = 2 * 1024;

impl News {
    pub fn sns_subject(&self) -> String {
        let ascii = self.title.replace('→', "->").replace(|c| !matches!(c, ' '..='~'), "?");
        clip(&ascii, SUBJECT_BYTES).into_owned()
    }

    pub fn to_text(&self) -> String {
        let coverage = format!("Coverage: {}.", self.coverage);
        let mut body = [&self.summary, &self.scope, &coverage].map(|it| line(0, it)).concat();
        let errors = self.errors.iter().map(|it| line(2, &format!("{}: {}", it.scope, it.message)));
        append(&mut body, "Findings", self.findings.iter().map(item));
        append(&mut body, "Errors", errors);
        append(&mut body, "Fixed", self.fixed.iter().map(item));
        append(&mut body, "Notes", self.notes.iter().map(|note| line(2, note)));
        body
    }
}

fn item(item: &NewsItem) -> String {
    let command = item.command.iter().map(|command| format!("Open it: {command}"));
    let lines = item.details().into_iter().chain(item.diff()).chain(command);
    line(2, &item.heading()) + &lines.map(|text| line(4, &text)).join("") + "\n"
}

fn line(indent: usize, text: &str) -> String {
    format!("{:indent$}{}\n", "", clip(&visible(text), LINE_BYTES))
}

/// Adds as many of `entries` as fit, and says how many did not.
fn append(body: &mut String, title: &str, entries: impl ExactSizeIterator<Item = String>) {
    let total = entries.len();
    if total == 0 {
        return;
    }
    body.truncate(body.trim_end().len());
    body.push_str(&format!("\n\n{title}\n\n"));
    for (written, entry) in entries.enumerate() {
        if body.len() + entry.len() > BODY_BYTES - RESERVE_BYTES {
            let left = number(total - written);
            body.push_str(&format!("  {left} more did not fit in this message. See the report.\n"));
            return;
        }
        body.push_str(&entry);
    }
}

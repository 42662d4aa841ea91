//! The news as a Slack message.
//!
//! Text from AWS must not mention anyone or become a link. So it is escaped, and goes only into
//! `plain_text`, or into a code block of `verbatim` text, in which Slack detects no links.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{News, NewsItem};
use crate::report::words::first;
use crate::text::{count, visible};

// Slack allows 50 blocks, and 3,000 characters in the text of each. These limits keep a section
// under that, in bytes after escaping, and the whole message short enough to read.
const LINE_BYTES: usize = 320;
const VALUE_BYTES: usize = 700;
const LISTED: usize = 5;
const MOST_FINDINGS: usize = 10;
const FINDINGS_BYTES: usize = 7000;

impl News {
    pub fn to_slack(&self) -> Value {
        let mut blocks = Vec::new();
        let mut shown = 0;
        let mut bytes = 0;
        for item in self.findings.iter().take(MOST_FINDINGS) {
            let more = finding(item);
            bytes += more.iter().map(|block| block.to_string().len()).sum::<usize>();
            if bytes > FINDINGS_BYTES && shown > 0 {
                break;
            }
            blocks.extend(more);
            shown += 1;
        }
        if let left @ 1.. =
            self.findings.iter().skip(shown).map(|it| it.places.len()).sum::<usize>()
        {
            let more = count(left, "more finding");
            blocks.push(section([format!("{more} did not fit in this message. See the report.")]));
        }
        let errors = self.errors.iter().map(|it| format!("{}: {}", it.scope, it.message));
        let fixed = self.fixed.iter().map(|item| {
            format!("{}: {}", item.places.iter().map(|it| &it.label).join(", "), item.headline)
        });
        blocks.extend(list("Errors", errors));
        blocks.extend(list("Fixed", fixed));
        let footer = [&self.summary, &self.scope].map(|text| plain_text([text.clone()]));
        blocks.push(json!({"type": "context", "elements": footer}));
        json!({
            "text": escape(&self.title, LINE_BYTES),
            "mrkdwn": false,
            "parse": "none",
            "unfurl_links": false,
            "unfurl_media": false,
            "blocks": blocks,
        })
    }
}

fn finding(item: &NewsItem) -> Vec<Value> {
    let mut blocks = vec![section([item.heading()].into_iter().chain(item.details()))];
    let diff =
        item.diff().map(|line| escape(&line.replace('`', "\\u0060"), VALUE_BYTES)).join("\n");
    let command = item.command.iter().map(|it| escape(&it.replace('`', "\\u0060"), VALUE_BYTES));
    let code = [diff].into_iter().chain(command).filter(|code| !code.is_empty());
    let code = code.map(|code| format!("```\n{code}\n```")).join("\n");
    if !code.is_empty() {
        let text = json!({"type": "mrkdwn", "text": code, "verbatim": true});
        blocks.push(json!({"type": "section", "text": text}));
    }
    blocks.push(json!({"type": "divider"}));
    blocks
}

fn list(title: &str, items: impl ExactSizeIterator<Item = String>) -> Option<Value> {
    let lines = first(LISTED, items).into_iter().map(|item| format!("• {item}"));
    (lines.len() > 0).then(|| section([title.to_owned()].into_iter().chain(lines)))
}

fn section(lines: impl IntoIterator<Item = String>) -> Value {
    json!({"type": "section", "text": plain_text(lines)})
}

fn plain_text(lines: impl IntoIterator<Item = String>) -> Value {
    let text = lines.into_iter().map(|line| escape(&line, LINE_BYTES)).join("\n");
    json!({"type": "plain_text", "text": text, "emoji": false})
}

/// Escapes Slack's three control characters, and cuts the result to `limit` bytes.
fn escape(text: &str, limit: usize) -> String {
    const MORE: &str = "…";
    let mut escaped = String::new();
    for character in visible(text).chars() {
        let before = escaped.len();
        match character {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            _ => escaped.push(character),
        }
        if escaped.len() + MORE.len() > limit {
            escaped.truncate(before);
            return escaped + MORE;
        }
    }
    escaped
}

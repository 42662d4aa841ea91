//! One resource's drift as Markdown for a chat. It has no table, because chats do not show them.

use itertools::Itertools;

use super::markdown::{code, prose};
use crate::mask;
use crate::model::{Assessment, Finding, Resource, Stack};
use crate::report::words;
use crate::text::page::{Span, Tone};
use crate::text::{utc, visible};

/// A chat message has a size limit.
const FINDINGS_LISTED: usize = 10;
const LONGEST_VALUE: usize = 300;

/// One thing that is known about the drift, such as who made it. Its text must be masked.
#[derive(Clone, Debug)]
pub struct StoryFact {
    pub label: &'static str,
    pub tone: Tone,
    pub text: String,
    pub command: Option<String>,
    pub warnings: Vec<String>,
    /// Further lines, which are left out where there is no room.
    pub more: Vec<Span>,
}

impl StoryFact {
    pub fn new(label: &'static str, tone: Tone, text: impl Into<String>) -> Self {
        Self {
            label,
            tone,
            text: text.into(),
            command: None,
            warnings: Vec::new(),
            more: Vec::new(),
        }
    }
}

pub fn story(
    assessment: &Assessment,
    stack: &Stack,
    resource: &Resource,
    facts: &[StoryFact],
) -> String {
    let resource = mask::stored(resource);
    let (account, name) = (&stack.scope.account, assessment.account_name(&stack.scope.account));
    let account = name.map_or_else(|| account.to_string(), |name| format!("{name} ({account})"));
    let mut lines = vec![
        format!(
            "**{}**: {} in {}",
            prose(resource.shown_status().as_str()),
            code(resource.full_name()),
            code(&stack.name)
        ),
        String::new(),
        format!(
            "- **Resource:** {}",
            [&resource.resource_type]
                .into_iter()
                .chain(&resource.physical_id)
                .map(|it| code(it))
                .join(" ")
        ),
        format!("- **Where:** {}, {}", prose(&account), prose(&stack.scope.region)),
        format!("- **Checked:** {}", resource.last_checked_at().map_or("never".to_owned(), utc)),
    ];
    lines.extend(
        resource.gap.iter().map(|gap| format!("- **Not checked:** {}", prose(&gap.detail))),
    );
    let findings = resource.findings.iter().sorted_by_key(|it| it.rank()).map(finding);
    lines.extend(words::first(FINDINGS_LISTED, findings).into_iter().map(|it| format!("- {it}")));
    facts.iter().for_each(|fact| add_markdown(&mut lines, fact));
    lines.join("\n") + "\n"
}

/// A message may quote a command in backticks, which escaping would make hard to read.
pub fn sentence(text: &str) -> String {
    prose(&text.replace('`', "\""))
}

pub fn add_markdown(lines: &mut Vec<String>, fact: &StoryFact) {
    lines.push(format!("- **{}:** {}", fact.label, sentence(&fact.text)));
    lines.extend(fact.more.iter().map(|(_, line)| format!("  - {}", prose(line))));
    lines.extend(fact.warnings.iter().map(|warning| format!("  - Warning: {}", sentence(warning))));
    // The command is one line that starts with no backtick, so it cannot close the fence.
    lines.extend(fact.command.iter().map(|line| format!("  ```\n  {}\n  ```", visible(line))));
}

fn finding(finding: &Finding) -> String {
    let (expected, actual) = words::sides(finding);
    let values =
        [("Expected", expected), ("Actual", actual)].into_iter().filter_map(|(side, value)| {
            Some(format!("{side}: {}", code(&words::clip(value?, LONGEST_VALUE))))
        });
    let title = format!("**{}:** {}", finding.severity.as_str(), prose(&finding.headline));
    let verdict = words::qualification(finding).map(|it| prose(&it));
    [title].into_iter().chain(verdict).chain(values).join("\n  - ")
}

//! The report for a ticket or a pull request, in GitHub's dialect of Markdown.

use itertools::Itertools;

use crate::model::FindingRef;
use crate::model::Stack;
use crate::report::digest::FindingGroup;
use crate::report::words::{self, first};
use crate::report::{Report, deployment};
use crate::text::{count, number, visible};

const LONGEST_LIST: usize = 100;
const NAMED: usize = 20;

pub fn render(report: &Report) -> String {
    let name = report.namer();
    let (aside, open): (Vec<_>, Vec<_>) =
        report.groups().into_iter().partition(FindingGroup::is_set_aside);
    let mut blocks = vec![
        "# CloudFormation drift".to_owned(),
        format!("**{}**", prose(&report.headline())),
        format!("Scope: {}", prose(&report.context().join(" · "))),
    ];
    if !open.is_empty() {
        blocks.push(format!("## {}", report.findings_title()));
        blocks.extend(open.iter().flat_map(|group| finding(report, group, &name)));
    }
    if !report.is_complete() {
        let errors = report.errors_by_message().into_iter().map(|(message, scopes)| {
            format!(
                "- {}: {}",
                first(NAMED, scopes.into_iter().map(code)).join(", "),
                prose(&message)
            )
        });
        blocks.extend(["## Errors".to_owned(), errors.format("\n").to_string()]);
    }
    blocks.extend(stacks(report, &name));
    blocks.extend(coverage(report));
    if !aside.is_empty() {
        let total = count(aside.iter().map(|group| group.members.len()).sum(), "finding");
        let kinds = match report.assessment.is_predeploy {
            true => format!(
                ": {}",
                deployment::by_effect(
                    &aside.iter().map(|group| group.sample.finding).collect_vec()
                )
            ),
            false => ", equivalent or accepted".to_owned(),
        };
        blocks.push(format!("## {}\n\n{total}{kinds}.", report.set_aside_title()));
        let rows = aside.iter().map(|group| set_aside(group, &name));
        blocks.push(table(["Where", "Path", "Expected", "Actual", "Why"], rows));
    }
    for (title, items) in report.appendices() {
        let items = first(LONGEST_LIST, items.into_iter());
        blocks.push(format!("## {title}"));
        blocks.push(items.iter().map(|item| format!("- {}", prose(item))).join("\n"));
    }
    blocks.join("\n\n") + "\n"
}

fn finding(report: &Report, group: &FindingGroup, name: &dyn Fn(&Stack) -> String) -> Vec<String> {
    let (resource, finding) = (group.sample.resource, group.sample.finding);
    let change = group.change().map(|it| format!(" ({})", it.as_str())).unwrap_or_default();
    let members = (group.members.iter())
        .map(|it| format!("{} › {}", code(&name(it.stack)), code(it.resource.full_name())));
    let mut facts = vec![
        format!("- Where: {}", first(NAMED, members).join(", ")),
        format!(
            "- Resource: {}, {}",
            code(&resource.resource_type),
            prose(&words::status(resource))
        ),
    ];
    let owners = group.members.iter().filter_map(|it| report.owner(it.stack)).unique().map(code);
    let owners = first(NAMED, owners.collect_vec().into_iter());
    facts.extend((!owners.is_empty()).then(|| format!("- Owner: {}", owners.join(", "))));
    let is_one_construct = resource.construct_path.is_some() && group.members.len() == 1;
    facts.extend(is_one_construct.then(|| format!("- Logical id: {}", code(&resource.logical_id))));
    let physical_id = resource.physical_id.as_deref().filter(|_| group.members.len() == 1);
    facts.extend(physical_id.map(|id| format!("- Physical id: {}", code(id))));
    facts.extend(finding.difference().map(|it| format!("- Path: {}", code(&it.path))));
    facts.extend(words::qualification(finding).map(|why| format!("- Verdict: {}", prose(&why))));
    facts.extend(deployment::facts(finding).into_iter().map(|fact| {
        format!(
            "- {}: {}",
            fact.label,
            if fact.is_literal { code(&fact.text) } else { prose(&fact.text) }
        )
    }));

    let title = format!("### {}{change}: {}", finding.severity.as_str(), prose(&finding.headline));
    let (expected, actual) = words::sides(finding);
    // Each value is one line after a sign, so none can close the fence.
    let lines = [("-", expected), ("+", actual)].into_iter();
    let lines =
        lines.filter_map(|(sign, value)| Some(format!("{sign} {}\n", visible(value?)))).join("");
    let values = (!lines.is_empty()).then(|| format!("```diff\n{lines}```"));
    [title, facts.join("\n")].into_iter().chain(values).collect()
}

fn set_aside(group: &FindingGroup, name: &dyn Fn(&Stack) -> String) -> [String; 5] {
    let FindingRef { stack, resource, finding } = group.sample;
    let (expected, actual) = words::sides(finding);
    [
        match group.members.len() {
            1 => prose(&format!("{} › {}", name(stack), resource.full_name())),
            many => count(many, "resource"),
        },
        finding.difference().map_or_else(|| prose(&finding.headline), |it| code(&it.path)),
        expected.map(code).unwrap_or_default(),
        actual.map(code).unwrap_or_default(),
        prose(&words::why_set_aside(finding)),
    ]
}

fn stacks(report: &Report, name: &dyn Fn(&Stack) -> String) -> Vec<String> {
    let (mut rows, in_sync) = report.notable_stacks();
    rows.extend(in_sync.into_iter().filter(|stack| stack.instance.is_none()));
    let all = report.assessment.stacks.values().collect_vec();
    let mut blocks = vec!["## Stacks".to_owned(), format!("{}.", words::totals(&all, "stack"))];
    let sets = report.stack_set_totals().into_iter();
    blocks.extend(sets.map(|(set, totals)| format!("StackSet {}, {totals}.", code(set))));
    let (shown, rest) = rows.split_at(rows.len().min(LONGEST_LIST));
    if !shown.is_empty() {
        let rows = shown.iter().map(|stack| {
            let cells = [
                prose(&name(stack)),
                format!("{} {}", stack.drift_status.symbol(), stack.drift_status.word()),
                words::coverage_cell(stack),
                report.age(stack),
                prose(&words::remarks(stack)),
            ];
            cells.into_iter().chain(report.owner_cell(stack).map(prose))
        });
        let header = ["Stack", "Status", "Coverage", "Checked", "Remarks"].into_iter();
        blocks.push(table(header.chain(report.owner_tag.as_ref().map(|_| "Owner")), rows));
    }
    if !rest.is_empty() {
        blocks.push(format!("And {}.", words::totals(rest, "other")));
    }
    blocks
}

fn coverage(report: &Report) -> Vec<String> {
    let mut blocks = vec![format!("## Coverage\n\nCoverage: {}.", report.coverage_summary())];
    let unchecked = report.unchecked();
    if !unchecked.is_empty() {
        let rows = unchecked.iter().map(|it| {
            let types = first(NAMED, it.types().into_iter()).join(", ");
            [it.label(), number(it.resources.len()), prose(&types)]
        });
        blocks.push(table(["Not checked", "Resources", "Types"], rows));
    }
    blocks
}

pub fn table(
    header: impl IntoIterator<Item = &'static str>,
    rows: impl Iterator<Item = impl IntoIterator<Item = String>>,
) -> String {
    // A bar ends a cell even inside a code span. After a backslash, parsers disagree about it.
    let cell = |text: String| text.replace("\\|", "\\\\u007c").replace('|', "\\|");
    let header = header.into_iter().collect_vec();
    let head = [header.join(" | "), vec!["---"; header.len()].join(" | ")];
    let rows = rows.map(|row| row.into_iter().map(cell).join(" | "));
    head.into_iter().chain(rows).map(|row| format!("| {row} |")).join("\n")
}

/// Sets as code every run of words that could be read as markup, a link or a mention.
pub fn prose(text: &str) -> String {
    let text = visible(text);
    let runs = text.split(' ').chunk_by(|word| is_plain(word));
    let mut runs = runs.into_iter().map(|(is_plain, mut words)| match words.join(" ") {
        run if is_plain => run,
        run => code(&run),
    });
    runs.join(" ")
}

fn is_plain(word: &str) -> bool {
    let is_inert = |c: char| !c.is_ascii_punctuation() || ".,:;/-()'\"=+%?_".contains(c);
    // An underscore means nothing between two letters, as in IN_SYNC.
    let is_within_word = |(at, _)| {
        let (before, after) = word.split_at(at);
        before.ends_with(char::is_alphanumeric)
            && after.chars().nth(1).is_some_and(char::is_alphanumeric)
    };
    word.chars().all(is_inert)
        && word.match_indices('_').all(is_within_word)
        && !word.contains("://")
        && !word.to_ascii_lowercase().contains("www.")
}

pub(super) fn code(text: &str) -> String {
    let text = visible(if text.is_empty() { "\"\"" } else { text });
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_links_and_mentions_are_set_as_code() {
        assert_eq!(prose("tcp/22 from 0.0.0.0/0, IN_SYNC."), "tcp/22 from 0.0.0.0/0, IN_SYNC.");
        assert_eq!(prose("allows s3:* on *"), "allows `s3:*` on `*`");
        assert_eq!(prose("@team <b>x</b> a https://x.test"), "`@team <b>x</b>` a `https://x.test`");
        assert_eq!(prose("_a_ b\n# c"), r"`_a_ b\n#` c");
    }

    #[test]
    fn backticks_and_bars_cannot_leave_their_cell() {
        assert_eq!(code("a``b"), "``` a``b ```");
        let rows = [[code("a|b"), code(r"c\|d")]].into_iter();
        assert!(table(["x", "y"], rows).ends_with(r"| `a\|b` | `c\\u007cd` |"));
    }
}

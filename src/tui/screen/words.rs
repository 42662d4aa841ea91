//! What several screens say about a stack or a finding, as text with tones.

use itertools::Itertools;

use super::{Data, Notes};
use crate::assess;
use crate::fix::severity_tone;
use crate::model::{
    Assessment, DifferenceKind, Extent, Finding, Resource, RunState, Stack, StackDriftStatus,
    StackSet, Subject, Verdict,
};
use crate::text;
use crate::text::page::{Page, Span, Tone};

/// No pane has room for more.
const FINDINGS_LISTED: usize = 20;
/// The columns of a frame, a severity and the gaps between.
const BESIDE_HEADLINE: usize = 18;
const SHORTEST_STACK: usize = 13;

/// The stack's name on screen, under its parent or its StackSet. An instance's own name has a
/// UUID, so its account is shown instead.
pub fn stack_path(assessment: &Assessment, stack: &Stack) -> Vec<String> {
    match (&stack.instance, assessment.ancestors(stack).next()) {
        (Some(instance), _) => {
            let account = assessment.account_label(&stack.scope.account);
            vec![instance.stack_set.name().to_owned(), format!("{account} {}", stack.scope.region)]
        }
        (None, Some(parent)) => vec![parent.name.to_string(), own_name(stack, parent).to_owned()],
        (None, None) => vec![stack.name.to_string()],
    }
}

pub fn stack_label(assessment: &Assessment, stack: &Stack) -> String {
    stack_path(assessment, stack).join(" › ")
}

/// Such as "payments › Orders".
pub fn resource_label(assessment: &Assessment, stack: &Stack, logical_id: &str) -> String {
    place_within(&stack_label(assessment, stack), stack.name_of(logical_id), usize::MAX)
}

/// For a filter: the logical id and the whole construct path, where [`Resource::name`] is neither.
pub fn other_names(resource: &Resource) -> String {
    resource.path_in_cdk().map(|path| format!("{} {path}", resource.logical_id)).unwrap_or_default()
}

/// Where it is too wide, the stack's name is cut first, but not below `SHORTEST_STACK` columns.
pub fn place_within(stack: &str, resource: &str, width: usize) -> String {
    let room = width.saturating_sub(text::width(resource) + 3).max(SHORTEST_STACK);
    format!("{} › {resource}", text::cut(stack, room))
}

/// CloudFormation names a nested stack `Parent-LogicalId-RANDOM`; only the logical id is shown.
pub fn own_name<'a>(stack: &'a Stack, parent: &Stack) -> &'a str {
    let rest = stack.name.strip_prefix(&*parent.name).and_then(|rest| rest.strip_prefix('-'));
    rest.and_then(|rest| rest.rsplit_once('-')).map_or(&stack.name, |(logical_id, _)| logical_id)
}

/// One finding for each of the resource's changes, worst first.
pub fn changes_of(resource: &Resource) -> impl Iterator<Item = &Finding> {
    let ranked = resource.findings.iter().sorted_by_key(|finding| finding.rank());
    ranked.unique_by(|finding| finding.part_of.as_deref().ok_or(&finding.id.key))
}

/// The findings that are one change with this one, itself included.
pub fn same_change<'a>(
    resource: &'a Resource,
    finding: &'a Finding,
) -> impl Iterator<Item = &'a Finding> {
    resource.findings.iter().filter(move |other| {
        other.id == finding.id || other.part_of.is_some() && other.part_of == finding.part_of
    })
}

pub fn finding_tone(finding: &Finding) -> Tone {
    if finding.needs_attention() { severity_tone(finding.severity) } else { Tone::Dim }
}

pub fn sign(finding: &Finding) -> Span {
    let sign = match &finding.subject {
        _ if finding.verdict == Verdict::Equivalent => "≈",
        Subject::Difference(difference) => match difference.kind {
            DifferenceKind::Add => "+",
            DifferenceKind::Remove => "-",
            DifferenceKind::NotEqual => "~",
        },
        Subject::Deleted => "-",
        Subject::Unexplained => "?",
    };
    (finding_tone(finding), sign.to_owned())
}

/// Its severity, or why it needs no attention.
pub fn severity(finding: &Finding) -> Span {
    match finding.verdict {
        _ if finding.accepted.is_some() => (Tone::Code, "accepted".to_owned()),
        Verdict::Equivalent => (Tone::Code, "equivalent".to_owned()),
        _ => (finding_tone(finding), finding.severity.as_str().to_owned()),
    }
}

/// Why an open finding is not plain drift, in one word.
pub fn doubt(finding: &Finding) -> Option<&'static str> {
    match finding.verdict {
        _ if finding.is_folded() => None,
        _ if !finding.is_verified() => Some("unverified"),
        Verdict::Real => None,
        verdict => Some(verdict.as_str()),
    }
}

/// Loading a stack brings only AWS's last results.
pub fn awaited_live_reads(data: Data, stack: &Stack) -> Option<&'static str> {
    let is_due = data.setup.live_reads
        && stack.drift_status > StackDriftStatus::Outdated
        && assess::lacks_live_reads(stack);
    is_due.then_some("AWS's result only, no live read yet")
}

/// What is wrong with a stack and those nested in it: why the result is doubtful, then the findings.
pub fn about_stacks(data: Data, stacks: &[&Stack]) -> Page {
    let mut page = Page::default();
    let Some(head) = stacks.first() else { return page };
    let has_result = |stack: &&&Stack| {
        stack.activity.is_none() && (stack.extent.is_some() || stack.error.is_some())
    };
    let reasons = stacks.iter().filter(has_result).filter_map(|stack| stack.incomplete.as_deref());
    let flags = head.flags.iter().filter_map(|flag| flag.explain());
    let awaited = awaited_live_reads(data, head).map(str::to_owned);
    for warning in reasons.map(ToString::to_string).chain(flags).chain(awaited).unique() {
        page.warning(data.prose(&warning));
    }

    let resources = stacks.iter().flat_map(|stack| &stack.resources);
    let findings =
        resources.flat_map(|resource| changes_of(resource).map(move |found| (resource, found)));
    let open = findings.filter(|(_, finding)| !finding.is_folded());
    let open = open.sorted_by_key(|(_, finding)| finding.rank()).collect_vec();
    let listed = open.iter().take(FINDINGS_LISTED);
    // One line each, so that more of them show.
    let longest_id = listed.clone().map(|(resource, _)| resource.name().len()).max();
    let room = data.width.saturating_sub(longest_id.unwrap_or(0) + BESIDE_HEADLINE).max(24);
    for (resource, finding) in listed {
        let ((tone, sign), (_, severity)) = (sign(finding), severity(finding));
        let doubt = doubt(finding).map(|doubt| format!("[{doubt}] ")).unwrap_or_default();
        page.row([
            (tone, format!("{sign} {severity}")),
            (Tone::Strong, resource.name().to_owned()),
            (Tone::Plain, text::cut(&(doubt + finding.row_headline()), room).into_owned()),
        ]);
    }
    if let Some(more @ 1..) = open.len().checked_sub(FINDINGS_LISTED) {
        page.text(Tone::Dim, format!("and {}", text::count(more, "more finding")));
    }
    if open.is_empty() {
        let state = head.state().map(|state| state.0.clone());
        let aws = head.aws_status.map(|status| format!("AWS says {}", status.as_str()));
        let unit = head.unit_label().map(|unit| format!("OU {unit}"));
        let absent = head.id.arn().is_none().then(|| "it has no stack".to_owned());
        page.text(
            Tone::Dim,
            [state, aws, Some(head.scope.to_string()), unit, absent]
                .into_iter()
                .flatten()
                .join(" · "),
        );
    }
    page
}

pub fn stack_notes(stack: &Stack) -> Notes {
    let error = stack.error.as_ref().map(|error| (Tone::Danger, error.to_string()));
    let flags = stack.flags.iter().filter_map(|flag| Some((Tone::Warning, flag.explain()?)));
    let mut notes: Notes = error.into_iter().chain(flags).collect();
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

pub fn stack_set_notes(set: &StackSet) -> Notes {
    let mut notes: Notes =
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

//! The report as a person takes it in: what the text, Markdown and HTML forms all say.

use std::collections::BTreeMap;

use itertools::Itertools;
use jiff::Timestamp;

use super::{Earlier, Report};
use crate::model::{
    Change, DifferenceKind, Finding, GapKind, Resource, Scope, Stack, Standing, Verdict,
};
use crate::text::{self, count};
use crate::triage::inbox::Inbox;

/// A finding where it was found.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub stack: &'a Stack,
    pub resource: &'a Resource,
    pub finding: &'a Finding,
}

/// The same change, in one place or many.
pub(super) struct Group<'a> {
    pub sample: Place<'a>,
    pub places: Vec<Place<'a>>,
}

impl Group<'_> {
    pub fn is_set_aside(&self) -> bool {
        is_set_aside(self.sample.finding)
    }

    pub fn change(&self) -> Option<Change> {
        self.places.iter().filter_map(|place| place.finding.change).min()
    }
}

/// The resources that one kind of gap leaves unchecked.
pub(super) struct Unchecked<'a> {
    pub kind: GapKind,
    pub resources: Vec<(&'a Stack, &'a Resource)>,
}

impl Unchecked<'_> {
    pub fn label(&self) -> String {
        let mut gaps = self.resources.iter().filter_map(|(_, resource)| resource.gap.as_ref());
        let inferred = if gaps.any(|gap| gap.inferred) { " (inferred)" } else { "" };
        format!("{}{inferred}", self.kind.label())
    }

    /// Resource types with their counts, commonest first.
    pub fn types(&self) -> Vec<String> {
        let counts = self.resources.iter().counts_by(|(_, resource)| &resource.resource_type);
        (counts.into_iter().sorted_by_key(|&(name, many)| (std::cmp::Reverse(many), name)))
            .map(|(name, many)| if many > 1 { format!("{name} ×{many}") } else { name.clone() })
            .collect()
    }
}

impl Report {
    /// The outcome in one line.
    pub fn headline(&self) -> String {
        let stacks = count(self.stacks.len(), "stack");
        let drifted = self.drifted().count();
        let findings = self.places().filter(|place| place.finding.needs_attention()).count();
        let drift = match findings {
            _ if drifted == 0 && !self.is_complete() => "No drift in what was checked".to_owned(),
            _ if drifted == 0 => format!("Nothing needs attention in {stacks}"),
            0 => format!("Drift in {} of {stacks}", text::number(drifted)),
            _ => format!("{} in {} of {stacks}", count(findings, "finding"), text::number(drifted)),
        };
        let drift = self.headline_of_resource().unwrap_or(drift);
        let state = if self.interrupted { "Interrupted" } else { "Incomplete" };
        match self.errors.len() {
            0 => format!("{drift}."),
            errors if self.stacks.is_empty() => {
                format!("{state}: {}. Nothing was checked.", count(errors, "error"))
            }
            errors => format!("{state}: {}. {drift}.", count(errors, "error")),
        }
    }

    fn headline_of_resource(&self) -> Option<String> {
        let stack = self.stacks.values().next()?;
        let resource = stack.resource(self.narrowed_to.as_ref()?)?;
        let status = resource.status();
        let state = match &resource.gap {
            _ if resource.needs_attention() => format!("is {}", status.as_str()),
            Some(gap) => format!("was not checked: {}", gap.kind.label()),
            None if !self.is_complete() => format!("was {} when last read", status.as_str()),
            None if status.is_drift() => format!("is {}, but needs no attention", status.as_str()),
            None => format!("is {}", status.as_str()),
        };
        Some(
            text::visible(&format!("{} › {} {state}", stack.name, resource.logical_id))
                .into_owned(),
        )
    }

    /// The accounts, the regions and the time.
    pub(super) fn context(&self) -> Vec<String> {
        let scopes = self.scopes();
        let accounts = scopes.iter().map(|scope| &*scope.account).unique().collect_vec();
        let regions = scopes.iter().map(|scope| &*scope.region).unique().collect_vec();
        let accounts = match accounts[..] {
            [] => String::new(),
            [only] => self.account(only),
            _ => count(accounts.len(), "account"),
        };
        let regions =
            if regions.len() > 3 { count(regions.len(), "region") } else { regions.join(", ") };
        let mut parts = vec![accounts, regions, time(self.generated_at)];
        let since = self.since.as_ref().and_then(|since| since.taken_at);
        parts.extend(since.map(|at| format!("compared with {}", time(at))));
        parts.retain(|part| !part.is_empty());
        parts
    }

    fn scopes(&self) -> Vec<&Scope> {
        self.stacks.values().map(|stack| &stack.scope).unique().sorted().collect()
    }

    pub(super) fn account(&self, id: &str) -> String {
        self.account_names.get(id).map_or_else(|| id.to_owned(), |name| format!("{name} ({id})"))
    }

    /// Names a stack with as much of its scope as tells it from the others.
    pub(super) fn namer(&self) -> impl Fn(&Stack) -> String {
        let plain = || self.stacks.values().filter(|stack| stack.instance.is_none());
        let accounts_differ = !plain().map(|stack| &stack.scope.account).all_equal();
        let regions_differ = !plain().map(|stack| &stack.scope.region).all_equal();
        move |stack| {
            let is_instance = stack.instance.is_some();
            let account =
                (accounts_differ || is_instance).then(|| self.account(&stack.scope.account));
            let region = (regions_differ || is_instance).then_some(&*stack.scope.region);
            let parts = [Some(short_name(stack)), account.as_deref(), region];
            parts.into_iter().flatten().filter(|part| !part.is_empty()).join(" · ")
        }
    }

    pub(super) fn places(&self) -> impl Iterator<Item = Place<'_>> {
        self.live().flat_map(|stack| {
            stack.resources.iter().flat_map(move |resource| {
                resource.findings().iter().map(move |finding| Place { stack, resource, finding })
            })
        })
    }

    /// Worst first.
    pub(super) fn groups(&self) -> Vec<Group<'_>> {
        let resolve = |place: &crate::triage::inbox::Place| {
            let stack = self.stacks.get(&place.stack)?;
            let resource = stack.resource(&place.logical_id)?;
            Some(Place { stack, resource, finding: resource.findings().get(place.finding)? })
        };
        let group = |places: Vec<_>| Some(Group { sample: *places.first()?, places });
        let rows = Inbox::of(self.live()).rows;
        rows.iter()
            .filter_map(|row| group(row.places.iter().filter_map(resolve).collect()))
            .collect()
    }

    /// The stacks that deserve a row each, worst first, and those that are plainly in sync.
    pub(super) fn notable_stacks(&self) -> (Vec<&Stack>, Vec<&Stack>) {
        let worst_first = self.stacks.values().sorted_by_key(|stack| stack.standing);
        worst_first.partition(|it| it.standing != Standing::InSync || !it.flags().is_empty())
    }

    /// Each StackSet's name, and its instances counted by standing.
    pub(super) fn stack_set_totals(&self) -> Vec<(&str, String)> {
        let mut sets: BTreeMap<_, Vec<_>> =
            self.stack_sets.iter().map(|set| (set.id.name(), Vec::new())).collect();
        for stack in self.stacks.values().filter(|stack| stack.instance.is_some()) {
            sets.entry(short_name(stack)).or_default().push(stack);
        }
        sets.into_iter().map(|(name, stacks)| (name, totals(&stacks, "instance"))).collect()
    }

    pub(super) fn unchecked(&self) -> Vec<Unchecked<'_>> {
        let mut kinds: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for stack in self.live() {
            for resource in &stack.resources {
                if let Some(gap) = &resource.gap {
                    kinds.entry(gap.kind).or_default().push((stack, resource));
                }
            }
        }
        kinds.into_iter().map(|(kind, resources)| Unchecked { kind, resources }).collect()
    }

    pub(super) fn coverage_summary(&self) -> String {
        let (coverage, unknown) = self.coverage();
        let known = format!(
            "{} of {} checked ({}%)",
            text::number(coverage.checked as usize),
            count(coverage.total as usize, "resource"),
            coverage.percent()
        );
        match (coverage.total, unknown) {
            (0, 0) => "no resources".to_owned(),
            (_, 0) => known,
            (0, _) => format!("unknown for {}", count(unknown, "stack")),
            _ => format!("{known}; unknown for {}", count(unknown, "more stack")),
        }
    }

    /// Each message once, with the scopes it applies to.
    pub(super) fn errors_by_message(&self) -> Vec<(&str, Vec<&str>)> {
        let mut messages = indexmap::IndexMap::<_, Vec<_>>::new();
        for error in &self.errors {
            messages.entry(error.message.as_str()).or_default().push(error.scope.as_str());
        }
        messages.into_iter().collect()
    }

    /// Lists in plain words, with their titles. The empty ones are left out.
    pub(super) fn appendices(&self) -> Vec<(&'static str, Vec<String>)> {
        let name = self.namer();
        let rechecks = self.rechecks.iter().filter_map(|((id, logical_id), recheck)| {
            let (from, to) = (recheck.from.as_str(), recheck.to.as_str());
            let stack = name(self.stacks.get(id)?);
            Some(format!("{stack} › {logical_id}: {from} → {to} at {}", time(recheck.at)))
        });
        let since = || self.since.iter();
        let fixed = since().flat_map(|since| &since.fixed).map(describe);
        let unverified = since().flat_map(|since| &since.unverified).map(describe);
        let alert = self.alert.iter().map(|alert| format!("Alert: {}", alert.detail));
        let mut lists = vec![
            ("Fixed", fixed.collect_vec()),
            ("Found earlier, not checked this time", unverified.collect()),
            ("Re-checks", rechecks.collect()),
            ("Notes", self.notes.iter().cloned().chain(alert).collect()),
        ];
        lists.retain(|(_, items)| !items.is_empty());
        lists
    }

    /// How old the stack's result was when the report was made.
    pub(super) fn age(&self, stack: &Stack) -> String {
        let age = |at: Timestamp| text::age(self.generated_at.as_second() - at.as_second());
        stack.result_at().map_or_else(|| "never".to_owned(), age)
    }
}

/// An instance goes by its StackSet's name: its own ends in a UUID.
pub(super) fn short_name(stack: &Stack) -> &str {
    stack.instance.as_ref().map_or(&stack.name, |instance| instance.stack_set.name())
}

/// Such as `42 stacks: 3 drifted, 39 in sync`.
pub(super) fn totals(stacks: &[&Stack], noun: &str) -> String {
    let counts = stacks.iter().counts_by(|stack| stack.standing).into_iter().sorted();
    let mut parts = counts.map(|(standing, many)| {
        format!("{} {}", text::number(many), standing.word().to_lowercase().replace('_', " "))
    });
    let total = count(stacks.len(), noun);
    if stacks.is_empty() { total } else { format!("{total}: {}", parts.join(", ")) }
}

pub(super) fn symbol(standing: Standing) -> &'static str {
    match standing {
        Standing::Drifted => "✗",
        Standing::Unknown => "?",
        Standing::NotChecked => "·",
        Standing::Outdated => "~",
        Standing::Settled => "≈",
        Standing::InSync => "✓",
        Standing::Skipped => "-",
    }
}

pub(super) fn coverage_cell(stack: &Stack) -> String {
    match stack.coverage() {
        _ if stack.standing == Standing::Skipped => String::new(),
        Some(coverage) => format!("{}/{}", coverage.checked, coverage.total),
        None => "unknown".to_owned(),
    }
}

/// What there is to add to a stack's standing.
pub(super) fn remarks(stack: &Stack) -> String {
    let tally = stack.tally;
    let counts = [(tally.modified, "modified"), (tally.deleted, "deleted")];
    let counts = counts.into_iter().chain([(tally.unreadable + tally.excused, "unreadable")]);
    let mut remarks = counts
        .filter(|&(many, _)| many > 0)
        .map(|(many, word)| format!("{many} {word}"))
        .collect_vec();
    match stack.standing {
        Standing::Skipped => remarks.extend(stack.state().map(|state| state.0.clone())),
        Standing::Drifted if tally.attention == 0 => remarks.push("no details from AWS".to_owned()),
        _ => {}
    }
    remarks.extend(stack.flags().into_iter().map(|flag| flag.describe()));
    remarks.join(", ")
}

pub(super) fn is_set_aside(finding: &Finding) -> bool {
    finding.accepted.is_some() || finding.verdict == Verdict::Equivalent
}

/// Why a finding is not plain drift.
pub(super) fn qualification(finding: &Finding) -> Option<String> {
    if let Some(acceptance) = &finding.accepted {
        let until = acceptance.expires.map(|day| format!(" until {day}")).unwrap_or_default();
        return Some(format!("accepted{until}: {}", acceptance.reason));
    }
    let verdict = finding.verdict.as_str();
    let explained = finding.reason.as_ref().map(|reason| format!("{verdict}: {reason}"));
    (finding.verdict != Verdict::Real).then(|| explained.unwrap_or_else(|| verdict.to_owned()))
}

/// The expected and the actual value, without the side that does not exist.
pub(super) fn sides(finding: &Finding) -> (Option<&str>, Option<&str>) {
    finding.difference().map_or((None, None), |it| {
        let is_absent = |value: &str, kind| it.kind == kind && matches!(value, "null" | "");
        let side = |value, kind| Some(value).filter(|value: &&str| !is_absent(value, kind));
        (side(it.expected.as_str(), DifferenceKind::Add), side(&it.actual, DifferenceKind::Remove))
    })
}

pub(super) fn describe(earlier: &Earlier) -> String {
    let Earlier { stack, account, region, logical_id, headline, severity, .. } = earlier;
    format!("{stack} › {logical_id} ({account}/{region}): {headline} [{}]", severity.as_str())
}

pub(super) fn time(at: Timestamp) -> String {
    at.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
}

/// The first `limit` items, and then a count of the rest.
pub(super) fn first(limit: usize, items: impl ExactSizeIterator<Item = String>) -> Vec<String> {
    let (shown, rest) = match items.len().saturating_sub(limit) {
        0 | 1 => (items.len(), None),
        rest => (limit, Some(format!("and {} more", text::number(rest)))),
    };
    items.take(shown).chain(rest).collect()
}

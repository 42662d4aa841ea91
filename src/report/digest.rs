//! The summaries and groups that the text, Markdown and HTML reports share.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::Itertools;
use jiff::Timestamp;

use super::Report;
use super::words::{describe, first, totals};
use crate::assess::inbox;
use crate::model::{
    Change, FindingRef, GapKind, Resource, ResourceId, Scope, Stack, StackDriftStatus, Verdict,
};
use crate::text::{self, count};

/// The same change on one or more resources.
pub(super) struct FindingGroup<'a> {
    pub sample: FindingRef<'a>,
    pub members: Vec<FindingRef<'a>>,
}

impl FindingGroup<'_> {
    pub fn is_set_aside(&self) -> bool {
        self.sample.finding.is_set_aside()
    }

    pub fn change(&self) -> Option<Change> {
        self.members.iter().filter_map(|member| member.finding.change).min()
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
        let stacks = count(self.assessment.stacks.len(), "stack");
        let drifted = self.drifted().count();
        let findings =
            self.assessment.findings().filter(|member| member.finding.needs_attention()).count();
        let drift = match findings {
            _ if drifted == 0
                && (!self.is_complete() || self.assessment.excused_stacks().next().is_some()) =>
            {
                "No drift in what was checked".to_owned()
            }
            _ if self.assessment.stacks.is_empty() => {
                format!("No stack was found{}", self.searched())
            }
            _ if drifted == 0 => self.no_drift(),
            0 => format!("Drift in {} of {stacks}", text::number(drifted)),
            _ => format!("{} in {} of {stacks}", count(findings, "finding"), text::number(drifted)),
        };
        let mut drift = self.headline_of_resource().unwrap_or(drift);
        let unreported =
            |it: &FindingRef| it.finding.rank().1 == Verdict::Unreported && !it.finding.is_folded();
        if let many @ 1.. = self.assessment.findings().filter(unreported).count() {
            drift = format!("{drift}; {}", count(many, "unreported difference"));
        }
        let drift = self.deployment_headline().unwrap_or(drift);
        let state = if self.interrupted { "Interrupted" } else { "Incomplete" };
        match self.errors.len() {
            0 => format!("{drift}.{}", self.exceptions()),
            errors if self.assessment.stacks.is_empty() => {
                format!("{state}: {}. Nothing was checked.", count(errors, "error"))
            }
            errors => format!("{state}: {}. {drift}.{}", count(errors, "error"), self.exceptions()),
        }
    }

    /// Sentences on what has no effect on the exit code, each after a space.
    fn exceptions(&self) -> String {
        let mut sentences = String::new();
        let (too_low, too_old) = self.fail_on.not_counted(&self.assessment);
        if too_low + too_old > 0 {
            let below = format!("below {}", self.fail_on.severity.map_or("", |it| it.as_str()));
            let parts =
                [(too_low, &*below), (too_old, "not new")].into_iter().filter(|it| it.0 > 0);
            let parts = parts.map(|(many, why)| format!("{} {why}", text::number(many))).join(", ");
            sentences +=
                &format!(" {} did not count: {parts}.", count(too_low + too_old, "finding"));
        }
        if let unverified @ 1.. = self.since.as_ref().map_or(0, |since| since.unverified.len()) {
            sentences +=
                &format!(" Not checked this time: {}.", count(unverified, "earlier finding"));
        }
        if let excused @ 1.. = self.assessment.excused_stacks().count() {
            sentences += &format!(" Excused from being checked: {}.", count(excused, "stack"));
        }
        sentences
    }

    /// `stack › resource`, and the owner if there is one.
    pub(super) fn place_namer(&self) -> impl Fn(&FindingRef) -> String {
        let name = self.namer();
        move |it| {
            format!(
                "{} › {}{}",
                name(it.stack),
                it.resource.full_name(),
                self.owner_suffix(it.stack)
            )
        }
    }

    /// Where coverage is partial, it says so in the same sentence.
    fn no_drift(&self) -> String {
        let (coverage, unknown) = self.assessment.coverage();
        let checked = count(coverage.checked as usize, "resource");
        let stacks = count(self.assessment.stacks.len(), "stack");
        let known = match (coverage.total - coverage.checked) as usize {
            0 => format!("Nothing needs attention in {stacks}"),
            1 => format!("No drift in the {checked} checked; 1 was not checked"),
            many => format!(
                "No drift in the {checked} checked; {} were not checked",
                text::number(many)
            ),
        };
        match unknown {
            0 => known,
            _ => format!("{known}; coverage is unknown for {}", count(unknown, "stack")),
        }
    }

    /// Such as ` in 111122223333 (eu-west-1)`, if the report knows where it looked.
    fn searched(&self) -> String {
        const NAMED: usize = 3;
        let sets = self.stack_sets().map(|set| format!("StackSet {}", set.id.name()));
        let scopes = self.assessment.callers.iter().map(|caller| match caller.regions.len() {
            1..=NAMED => format!("{} ({})", caller.account, caller.regions.join(", ")),
            many => format!("{} ({})", caller.account, count(many, "region")),
        });
        let scopes = if self.assessment.stack_sets.is_empty() {
            scopes.unique().collect_vec()
        } else {
            sets.collect()
        };
        let scopes = first(NAMED, scopes.into_iter()).join(", ");
        if scopes.is_empty() { scopes } else { format!(" in {}", text::visible(&scopes)) }
    }

    fn headline_of_resource(&self) -> Option<String> {
        let stack = self.assessment.stacks.values().next()?;
        let resource = stack.resource(self.narrowed_to()?)?;
        let status = resource.drift_status();
        let state = match &resource.gap {
            _ if resource.needs_attention() => format!("is {}", resource.shown_status().as_str()),
            Some(_) if resource.blocking_gap().is_none() && self.is_complete() => {
                "needs no attention, but what its template leaves out could not be read".to_owned()
            }
            Some(gap) => format!("was not checked: {}", gap.kind.label()),
            None if !self.is_complete() => format!("was {} when last read", status.as_str()),
            None if status.is_drift() => format!("is {}, but needs no attention", status.as_str()),
            None => format!("is {}", status.as_str()),
        };
        Some(
            text::visible(&format!("{} › {} {state}", stack.name, resource.full_name()))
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
        let mut parts = vec![accounts, regions, text::utc(self.generated_at)];
        let since = self.since.as_ref().and_then(|since| since.taken_at);
        parts.extend(since.map(|at| format!("compared with {}", text::utc(at))));
        parts.retain(|part| !part.is_empty());
        parts
    }

    fn scopes(&self) -> Vec<&Scope> {
        self.assessment.stacks.values().map(|stack| &stack.scope).unique().sorted().collect()
    }

    pub(super) fn account(&self, id: &str) -> String {
        self.assessment
            .account_names
            .get(id)
            .map_or_else(|| id.to_owned(), |name| format!("{name} ({id})"))
    }

    /// Names a stack with as much of its scope as tells it from the others.
    pub(super) fn namer(&self) -> impl Fn(&Stack) -> String {
        let plain = || self.assessment.stacks.values().filter(|stack| stack.instance.is_none());
        let accounts_differ = !plain().map(|stack| &stack.scope.account).all_equal();
        let regions_differ = !plain().map(|stack| &stack.scope.region).all_equal();
        move |stack| {
            let is_instance = stack.instance.is_some();
            let account =
                (accounts_differ || is_instance).then(|| self.account(&stack.scope.account));
            let region = (regions_differ || is_instance).then_some(&*stack.scope.region);
            let parts = [Some(stack.short_name()), account.as_deref(), region];
            parts.into_iter().flatten().filter(|part| !part.is_empty()).join(" · ")
        }
    }

    /// Worst first.
    pub(super) fn groups(&self) -> Vec<FindingGroup<'_>> {
        if self.assessment.is_predeploy {
            return self.groups_by_effect();
        }
        let group =
            |(_, members): (_, Vec<_>)| Some(FindingGroup { sample: *members.first()?, members });
        inbox::group(&self.assessment).into_iter().filter_map(group).collect()
    }

    /// The stacks that get a row each, worst first, and those that are in sync with no note.
    pub(super) fn notable_stacks(&self) -> (Vec<&Stack>, Vec<&Stack>) {
        let worst_first = self.assessment.stacks.values().sorted_by_key(|stack| stack.drift_status);
        worst_first
            .partition(|it| it.drift_status != StackDriftStatus::InSync || !it.flags.is_empty())
    }

    /// Each StackSet's name, and its instances counted by status.
    pub(super) fn stack_set_totals(&self) -> Vec<(&str, String)> {
        let mut sets: BTreeMap<_, Vec<_>> =
            self.stack_sets().map(|set| (set.id.name(), Vec::new())).collect();
        for stack in self.assessment.stacks.values().filter(|stack| stack.instance.is_some()) {
            sets.entry(stack.short_name()).or_default().push(stack);
        }
        sets.into_iter().map(|(name, stacks)| (name, totals(&stacks, "instance"))).collect()
    }

    pub(super) fn unchecked(&self) -> Vec<Unchecked<'_>> {
        let mut kinds: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for stack in self.assessment.existing_stacks() {
            for resource in &stack.resources {
                if let Some(gap) = &resource.gap {
                    kinds.entry(gap.kind).or_default().push((stack, resource));
                }
            }
        }
        kinds.into_iter().map(|(kind, resources)| Unchecked { kind, resources }).collect()
    }

    pub(super) fn coverage_summary(&self) -> String {
        let (coverage, unknown) = self.assessment.coverage();
        let live = match coverage.live as usize {
            0 => String::new(),
            many => format!(", {} with a live read", text::number(many)),
        };
        let known = format!(
            "{} of {} checked ({}%){live}",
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
    pub(super) fn errors_by_message(&self) -> Vec<(String, Vec<&str>)> {
        let groups = alike(&self.errors, |error| &error.message).filter_map(|errors| {
            let is_exact = errors.iter().map(|error| &error.message).all_equal();
            let lead = if is_exact { "" } else { "For example: " };
            let message = format!("{lead}{}", errors.first()?.message);
            Some((message, errors.iter().map(|error| error.scope.as_str()).collect()))
        });
        groups.collect()
    }

    pub(super) fn folded_notes(&self) -> impl Iterator<Item = String> {
        alike(&self.notes, |note| note).filter_map(|notes| match notes[..] {
            [] => None,
            [only] => Some(only.clone()),
            [first, ..] => {
                Some(format!("{first} (And {} more like it.)", text::number(notes.len() - 1)))
            }
        })
    }

    /// Lists in plain words, with their titles. The empty ones are left out.
    pub(super) fn appendices(&self) -> Vec<(&'static str, Vec<String>)> {
        let name = self.namer();
        let rechecks = self.assessment.transitions.iter().filter_map(
            |(ResourceId { stack: id, logical_id }, recheck)| {
                let (from, to) = (recheck.from.as_str(), recheck.to.as_str());
                let stack = name(self.assessment.stacks.get(id)?);
                Some(format!("{stack} › {logical_id}: {from} → {to} at {}", text::utc(recheck.at)))
            },
        );
        let fixed = self.since.iter().flat_map(|since| &since.fixed).map(describe);
        let unverified = self.unlisted_findings().map(describe);
        let alert = self.alert.iter().map(|alert| format!("Alert: {}", alert.detail));
        let mut lists = vec![
            ("Fixed", fixed.collect_vec()),
            ("Found earlier, not checked this time", unverified.collect()),
            ("Re-checks", rechecks.collect()),
            ("Notes", self.folded_notes().chain(alert).collect()),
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

/// Gathers the items whose messages differ only in account ids, in order of first appearance.
fn alike<T>(items: &[T], message: impl Fn(&T) -> &String) -> impl Iterator<Item = Vec<&T>> {
    const ACCOUNT_DIGITS: usize = 12;
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for item in items {
        let runs =
            message(item).as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        let is_account =
            |run: &[u8]| run.len() == ACCOUNT_DIGITS && run.iter().all(u8::is_ascii_digit);
        groups.entry(runs.filter(|run| !is_account(run)).collect_vec()).or_default().push(item);
    }
    groups.into_values()
}

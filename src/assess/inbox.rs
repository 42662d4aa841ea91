//! One list of the findings of all stacks. The same change on many resources is one row.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;

use crate::diff::embedded;
use crate::mask;
use crate::model::{
    Assessment, Author, Finding, FindingId, FindingRef, PropertyPath, Resource, ResourceId, Scope,
    Severity, Subject, Verdict,
};
use crate::text;

#[derive(Clone, Debug, Default)]
pub struct Inbox {
    /// Worst first; among equals the rarest first, so that an unusual change is easy to see.
    pub rows: Vec<InboxRow>,
}

#[derive(Clone, Debug)]
pub struct InboxRow {
    pub key: InboxKey,
    /// One of the members, masked. In a row for a whole change, it has that change's headline.
    pub finding: Finding,
    pub resource_type: String,
    /// Sorted, and never empty.
    pub members: Vec<FindingId>,
    /// Where it is: "297 accounts", "4 stacks", "3 resources" or "payments-prod › Api".
    pub label: String,
    /// When its newest member began.
    pub began_at: Option<Timestamp>,
    /// Those that are known, one for each person, with the best match first.
    pub authors: Vec<Arc<Author>>,
    /// Every member has one.
    pub are_authors_known: bool,
    /// When its members were checked, if all of them come from the history.
    pub remembered_from: Option<Timestamp>,
}

/// What makes two findings the same change. It holds no secret, and stays the same after a
/// re-check.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InboxKey {
    rank: (bool, Verdict, Severity),
    resource_type: String,
    headline: String,
    /// Without its list indexes.
    path: String,
    /// The two values. Where there are none to compare, or they are secret, the logical id.
    content: [String; 2],
    /// How many findings of one resource make up the change. At least 1.
    settings: usize,
}

/// Findings, not rows, unless it says so.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FindingCounts {
    pub attention: usize,
    pub attention_rows: usize,
    pub unreported: usize,
    pub equivalent: usize,
    pub accepted: usize,
}

impl Inbox {
    pub fn new(assessment: &Assessment) -> Self {
        Self::of_groups(group(assessment))
    }

    /// The same, except that the findings of one change share a row. See [`Finding::part_of`].
    pub fn by_change(assessment: &Assessment) -> Self {
        let mut groups: HashMap<_, Vec<_>> = HashMap::new();
        let mut changes: HashMap<_, Vec<_>> = HashMap::new();
        for found in assessment.findings() {
            match &found.finding.part_of {
                Some(whole) => {
                    let resource = (&found.stack.id, &found.resource.logical_id);
                    changes.entry((resource, whole)).or_default().push(found);
                }
                None => groups.entry(InboxKey::of(found)).or_default().push(found),
            }
        }
        for ((_, whole), parts) in changes {
            if let Some(key) = InboxKey::of_change(whole, &parts) {
                groups.entry(key).or_default().extend(parts);
            }
        }
        Self::of_groups(in_order(groups))
    }

    fn of_groups(groups: Vec<(InboxKey, Vec<FindingRef<'_>>)>) -> Self {
        let mut masked = HashMap::new();
        let row = |(key, members): (InboxKey, Vec<FindingRef<'_>>)| {
            // A whole change is news if any of its settings is.
            let sample = match key.settings {
                1 => members.first(),
                _ => members.iter().min_by_key(|member| member.finding.change),
            };
            let FindingRef { stack, resource, finding } = *sample?;
            let finding = match finding.secret {
                false => finding,
                true => (masked.entry(ResourceId::of(stack, resource)))
                    .or_insert_with(|| masked_findings(resource))
                    .get(&finding.id.key)?,
            };
            let mut finding = finding.clone();
            if key.settings > 1 {
                finding.headline = finding.row_headline().to_owned();
            }
            Some(InboxRow {
                key,
                finding,
                resource_type: resource.resource_type.clone(),
                members: members.iter().map(|it| it.finding.id.clone()).collect(),
                label: label(&members),
                began_at: members.iter().filter_map(|member| member.finding.began_at()).max(),
                authors: (members.iter().filter_map(|member| member.finding.author.clone()))
                    .sorted_by_key(|author| Reverse(author.strength))
                    .unique_by(|author| author.principal.name.clone())
                    .collect(),
                are_authors_known: members.iter().all(|member| member.finding.author.is_some()),
                remembered_from: resource
                    .checked_at()
                    .filter(|_| members.iter().all(|it| it.resource.is_remembered())),
            })
        };
        Self { rows: groups.into_iter().filter_map(row).collect() }
    }

    /// The real, suspect and unreported rows that are not accepted.
    pub fn open(&self) -> &[InboxRow] {
        self.split().0
    }

    /// The equivalent rows, then the accepted ones.
    pub fn folded(&self) -> &[InboxRow] {
        self.split().1
    }

    fn split(&self) -> (&[InboxRow], &[InboxRow]) {
        self.rows.split_at(self.rows.partition_point(|row| !row.finding.is_folded()))
    }

    pub fn counts(&self) -> FindingCounts {
        let mut counts = FindingCounts::default();
        for InboxRow { finding, members, .. } in &self.rows {
            counts.attention_rows += usize::from(finding.needs_attention());
            *match finding.verdict {
                _ if finding.accepted.is_some() => &mut counts.accepted,
                _ if finding.needs_attention() => &mut counts.attention,
                Verdict::Equivalent => &mut counts.equivalent,
                _ => &mut counts.unreported,
            } += members.len();
        }
        counts
    }
}

/// The findings that are the same change, in the order of [`Inbox::rows`]. Each group is sorted by
/// id, so that the order in which stacks arrived does not show.
pub fn group(assessment: &Assessment) -> Vec<(InboxKey, Vec<FindingRef<'_>>)> {
    in_order(assessment.findings().into_group_map_by(|found| InboxKey::of(*found)))
}

fn in_order(
    groups: HashMap<InboxKey, Vec<FindingRef<'_>>>,
) -> Vec<(InboxKey, Vec<FindingRef<'_>>)> {
    let mut groups = groups.into_iter().collect_vec();
    groups.iter_mut().for_each(|(_, members)| members.sort_by_key(|it| &it.finding.id));
    groups.sort_by_cached_key(|(key, members)| {
        let is_tag = PropertyPath::from(&key.path).steps().any(|key| key.ends_with("Tags"));
        (key.rank, is_tag, members.len() / key.settings, key.clone())
    });
    groups
}

impl InboxKey {
    fn of(FindingRef { stack, resource, finding }: FindingRef) -> Self {
        let by_name = || [resource.logical_id.clone(), String::new()];
        let keys = |path: &PropertyPath| path.keys().join("/");
        let (path, content) = match &finding.subject {
            Subject::Difference(it) if finding.secret => {
                (mask::text(&keys(&it.path)).into_owned(), by_name())
            }
            Subject::Difference(it) => {
                let values = [&it.expected, &it.actual];
                (
                    keys(&it.path),
                    values.map(|value| without_own_scope(with_sorted_keys(value), &stack.scope)),
                )
            }
            Subject::Deleted | Subject::Unexplained => (String::new(), by_name()),
        };
        InboxKey {
            rank: finding.rank(),
            resource_type: resource.resource_type.clone(),
            headline: without_own_scope(finding.headline.clone(), &stack.scope),
            path,
            content,
            settings: 1,
        }
    }

    /// Two resources have the same whole change only if each of its `parts` is the same.
    fn of_change(headline: &str, parts: &[FindingRef]) -> Option<Self> {
        let keys = parts.iter().map(|part| Self::of(*part));
        let keys = keys.sorted_by(|a, b| a.path.cmp(&b.path));
        let joined = keys.reduce(|mut joined, key| {
            joined.path += &format!("\0{}", key.path);
            for (values, value) in joined.content.iter_mut().zip(key.content) {
                *values += &format!("\0{value}");
            }
            joined
        })?;
        Some(Self { headline: headline.to_owned(), settings: parts.len(), ..joined })
    }
}

fn with_sorted_keys(text: &str) -> String {
    embedded(text).map_or_else(
        || text.to_owned(),
        |mut value| {
            value.sort_all_objects();
            value.to_string()
        },
    )
}

/// An ARN in each instance's own account and region is the same change in all of them.
fn without_own_scope(text: String, scope: &Scope) -> String {
    if !text.contains("arn:") {
        return text;
    }
    let Scope { account, region } = scope;
    text.replace(&format!(":{region}:{account}:"), ":\0:\0:")
        .replace(&format!("::{account}:"), "::\0:")
}

fn masked_findings(resource: &Resource) -> HashMap<String, Finding> {
    let findings = mask::resource(resource).findings.into_iter();
    findings.map(|finding| (finding.id.key.clone(), finding)).collect()
}

/// The members must be in order.
fn label(members: &[FindingRef]) -> String {
    let accounts = members.iter().map(|it| &it.stack.scope.account).unique().count();
    let stacks = members.iter().map(|it| &it.stack.id).dedup().count();
    let resources = members.iter().map(|it| &it.resource.logical_id).dedup().count();
    let widest = [(accounts, "account"), (stacks, "stack"), (resources, "resource")];
    match (widest.into_iter().find(|(count, _)| *count > 1), members.first()) {
        (Some((count, noun)), _) => text::count(count, noun),
        (None, Some(only)) => format!("{} › {}", only.stack.name, only.resource.name()),
        (None, None) => String::new(),
    }
}

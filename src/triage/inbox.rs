//! One list of the findings of many stacks, in which the same change in many places is one row.

use std::ptr;

use indexmap::IndexMap;
use indexmap::map::Entry;
use itertools::Itertools;

use super::mask;
use crate::diff::embedded;
use crate::model::{
    Estate, Finding, PropertyPath, Resource, Scope, Severity, Stack, StackId, Subject, Verdict,
};
use crate::text;

#[derive(Clone, Debug, Default)]
pub struct Inbox {
    /// Worst first; among equals the rarest first, so that an outlier stands above the crowd.
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug)]
pub struct Row {
    pub key: Key,
    /// The finding at one of the places, masked.
    pub finding: Finding,
    pub resource_type: String,
    /// Never empty.
    pub places: Vec<Place>,
    /// Where it is: "297 accounts", "4 stacks", "3 resources" or "payments-prod › Api".
    pub label: String,
}

/// What makes two findings the same change. It holds no secret, and outlives a re-check.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    rank: (bool, Verdict, Severity),
    resource_type: String,
    headline: String,
    /// Without its list indexes.
    path: String,
    /// The two values. Where there are none to compare, or they are secret, the logical id.
    content: [String; 2],
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub stack: StackId,
    pub logical_id: String,
    /// An index into the resource's findings.
    pub finding: usize,
}

/// Findings, not rows, unless it says so.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub attention: usize,
    pub attention_rows: usize,
    pub unreported: usize,
    pub equivalent: usize,
    pub accepted: usize,
}

impl Inbox {
    pub fn new(estate: &Estate) -> Self {
        Self::of(estate.stacks())
    }

    pub fn of<'a>(stacks: impl IntoIterator<Item = &'a Stack>) -> Self {
        let mut groups: IndexMap<Key, Group<'a>> = IndexMap::new();
        for stack in stacks {
            for resource in &stack.resources {
                for (at, finding) in resource.findings().iter().enumerate() {
                    let member = Member { stack, resource, finding, at };
                    match groups.entry(member.key()) {
                        Entry::Occupied(mut group) => group.get_mut().add(member),
                        Entry::Vacant(slot) => {
                            slot.insert(Group { sample: member, members: vec![member] });
                        }
                    }
                }
            }
        }
        let mut masked = None;
        let mut rows =
            groups.into_iter().map(|(key, group)| group.into_row(key, &mut masked)).collect_vec();
        rows.sort_by(|a, b| a.order().cmp(&b.order()));
        Self { rows }
    }

    /// The real, suspect and unreported rows that are not accepted.
    pub fn open(&self) -> &[Row] {
        self.split().0
    }

    /// The equivalent rows, then the accepted ones.
    pub fn folded(&self) -> &[Row] {
        self.split().1
    }

    fn split(&self) -> (&[Row], &[Row]) {
        self.rows.split_at(self.rows.partition_point(|row| !row.finding.is_folded()))
    }

    pub fn counts(&self) -> Counts {
        let mut counts = Counts::default();
        for Row { finding, places, .. } in &self.rows {
            counts.attention_rows += usize::from(finding.needs_attention());
            *match finding.verdict {
                _ if finding.accepted.is_some() => &mut counts.accepted,
                Verdict::Real | Verdict::Suspect => &mut counts.attention,
                Verdict::Unreported => &mut counts.unreported,
                Verdict::Equivalent => &mut counts.equivalent,
            } += places.len();
        }
        counts
    }
}

impl Row {
    fn order(&self) -> impl Ord {
        let is_tag = PropertyPath::from(&self.key.path).steps().any(|key| key.ends_with("Tags"));
        (self.key.rank, is_tag, self.places.len(), &self.key)
    }
}

impl Place {
    /// `None` if the finding has gone since the inbox was made.
    pub fn resolve<'a>(
        &self,
        estate: &'a Estate,
    ) -> Option<(&'a Stack, &'a Resource, &'a Finding)> {
        let stack = estate.stack(&self.stack)?;
        let resource = stack.resource(&self.logical_id)?;
        Some((stack, resource, resource.findings().get(self.finding)?))
    }
}

#[derive(Clone, Copy)]
struct Member<'a> {
    stack: &'a Stack,
    resource: &'a Resource,
    finding: &'a Finding,
    at: usize,
}

impl Member<'_> {
    fn key(&self) -> Key {
        let Self { stack, resource, finding, .. } = self;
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
                    values.map(|value| anywhere(with_sorted_keys(value), &stack.scope)),
                )
            }
            Subject::Deleted | Subject::Unexplained => (String::new(), by_name()),
        };
        Key {
            rank: finding.rank(),
            resource_type: resource.resource_type.clone(),
            headline: anywhere(finding.headline.clone(), &stack.scope),
            path,
            content,
        }
    }

    fn order(&self) -> impl Ord {
        (&self.stack.id, &self.resource.logical_id, self.at)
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
fn anywhere(text: String, scope: &Scope) -> String {
    if !text.contains("arn:") {
        return text;
    }
    let Scope { account, region } = scope;
    text.replace(&format!(":{region}:{account}:"), ":\0:\0:")
        .replace(&format!("::{account}:"), "::\0:")
}

struct Group<'a> {
    /// The first by name, so that the order in which stacks arrive does not show.
    sample: Member<'a>,
    members: Vec<Member<'a>>,
}

impl<'a> Group<'a> {
    fn add(&mut self, member: Member<'a>) {
        if member.order() < self.sample.order() {
            self.sample = member;
        }
        self.members.push(member);
    }

    /// `masked` keeps the last resource masked, since its findings come one after another.
    fn into_row(mut self, key: Key, masked: &mut Option<(&'a Resource, Resource)>) -> Row {
        let Member { resource, mut finding, at, .. } = self.sample;
        if finding.secret {
            masked.take_if(|(original, _)| !ptr::eq(*original, resource));
            let (_, copy) = masked.get_or_insert_with(|| (resource, mask::resource(resource)));
            finding = copy.findings().get(at).unwrap_or(finding);
        }
        self.members.sort_by(|a, b| a.order().cmp(&b.order()));
        let place = |member: &Member<'_>| Place {
            stack: member.stack.id.clone(),
            logical_id: member.resource.logical_id.clone(),
            finding: member.at,
        };
        Row {
            key,
            finding: finding.clone(),
            resource_type: resource.resource_type.clone(),
            places: self.members.iter().map(place).collect(),
            label: self.label(),
        }
    }

    /// The members must be in order.
    fn label(&self) -> String {
        let members = self.members.iter();
        let accounts = members.clone().map(|it| &it.stack.scope.account).unique().count();
        let stacks = members.clone().map(|it| &it.stack.id).dedup().count();
        let resources = members.map(|it| &it.resource.logical_id).dedup().count();
        let widest = [(accounts, "account"), (stacks, "stack"), (resources, "resource")];
        match widest.into_iter().find(|(count, _)| *count > 1) {
            Some((count, noun)) => text::count(count, noun),
            None => format!("{} › {}", self.sample.stack.name, self.sample.resource.logical_id),
        }
    }
}

//! One rule: what it matches, and how it is written.

use std::collections::BTreeSet;
use std::fmt;

use itertools::Itertools;
use jiff::civil::Date;

use super::path::{ElementLookup, PathPattern};
use crate::assess::models::ReportedChange;
use crate::diff::embedded;
use crate::model::{Acceptance, Difference, Finding, Resource, Stack, Subject, wildcard};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    pub(super) scope: RuleScope,
    pub(super) target: RuleTarget,
    pub reason: String,
    /// The last day on which it holds.
    pub expires: Option<Date>,
    pub may_overwrite: bool,
}

/// The resources a rule is about. What it does not name does not narrow it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct RuleScope {
    pub stack_set: Option<Names>,
    pub stack: Option<Names>,
    /// An organizational unit, by its name or id.
    pub unit: Option<Names>,
    pub account: Option<Names>,
    pub region: Option<Names>,
    pub resource_type: Option<Names>,
    pub resource: Option<Names>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum RuleField {
    StackSet,
    Stack,
    Unit,
    Account,
    Region,
    Type,
    Resource,
    Path,
    Actual,
}

impl RuleField {
    /// Its key in the file.
    fn key(self) -> &'static str {
        match self {
            Self::StackSet => "stack_set",
            Self::Stack => "stack",
            Self::Unit => "ou",
            Self::Account => "account",
            Self::Region => "region",
            Self::Type => "type",
            Self::Resource => "resource",
            Self::Path => "path",
            Self::Actual => "actual",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum RuleTarget {
    Property {
        path: PathPattern,
        expected: Option<String>,
        actual: Option<String>,
    },
    Deleted,
    /// MODIFIED with no differences.
    Unexplained,
    Unreadable,
    /// A whole stack or instance that cannot be checked.
    UncheckedStack,
}

impl RuleTarget {
    pub const STATUSES: [(&str, Self); 4] = [
        ("DELETED", Self::Deleted),
        ("MODIFIED", Self::Unexplained),
        ("UNKNOWN", Self::Unreadable),
        ("NOT_CHECKED", Self::UncheckedStack),
    ];

    fn status(&self) -> Option<&'static str> {
        Self::STATUSES.into_iter().find_map(|(word, target)| (target == *self).then_some(word))
    }
}

/// One or more names, of which any may hold `*`. A rule for a StackSet may list thousands.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Names {
    exact: BTreeSet<String>,
    patterns: BTreeSet<String>,
}

impl<S: Into<String>> FromIterator<S> for Names {
    fn from_iter<I: IntoIterator<Item = S>>(names: I) -> Self {
        let (patterns, exact) = names.into_iter().map(S::into).partition(|it| it.contains('*'));
        Self { exact, patterns }
    }
}

impl Names {
    pub fn iter(&self) -> impl Iterator<Item = &String> {
        self.exact.iter().chain(&self.patterns)
    }

    fn include(&self, name: &str) -> bool {
        self.exact.contains(name) || self.patterns.iter().any(|it| wildcard::matches(it, name))
    }

    /// Only a pattern with a slash is for construct paths, since `Orders*` would otherwise match
    /// every resource of the stack Orders.
    fn include_resource(&self, resource: &Resource) -> bool {
        let include_path = |path: &str| {
            let mut patterns = self.patterns.iter().filter(|pattern| pattern.contains('/'));
            self.exact.contains(path) || patterns.any(|pattern| wildcard::matches(pattern, path))
        };
        let mut spellings = resource
            .construct_path
            .iter()
            .flat_map(|path| path.spellings().filter(|spelling| !path.is_ambiguous_as(spelling)));
        self.include(&resource.logical_id) || spellings.any(include_path)
    }
}

fn allows(names: Option<&Names>, name: &str) -> bool {
    names.is_none_or(|names| names.include(name))
}

impl RuleScope {
    pub fn fields(&self) -> impl Iterator<Item = (RuleField, &Names)> {
        let fields = [
            (RuleField::StackSet, &self.stack_set),
            (RuleField::Stack, &self.stack),
            (RuleField::Unit, &self.unit),
            (RuleField::Account, &self.account),
            (RuleField::Region, &self.region),
            (RuleField::Type, &self.resource_type),
            (RuleField::Resource, &self.resource),
        ];
        fields.into_iter().filter_map(|(key, names)| Some((key, names.as_ref()?)))
    }
}

impl Rule {
    pub(super) fn has_expired(&self, today: Date) -> bool {
        self.expires.is_some_and(|last_day| last_day < today)
    }

    pub(super) fn names_added_value(&self) -> bool {
        matches!(&self.target, RuleTarget::Property { expected, actual: Some(_), .. }
            if expected.as_ref().is_none_or(|value| value == "null"))
    }

    pub(super) fn acceptance(&self) -> Acceptance {
        Acceptance {
            reason: self.reason.clone(),
            expires: self.expires,
            may_overwrite: self.may_overwrite,
        }
    }

    pub(super) fn covers_stack(&self, stack: &Stack) -> bool {
        let is_in = |sets: &Names| stack.stack_set_name().is_some_and(|name| sets.include(name));
        allows(self.scope.stack.as_ref(), &stack.name)
            && self.scope.stack_set.as_ref().is_none_or(is_in)
            && self
                .scope
                .unit
                .as_ref()
                .is_none_or(|it| stack.unit_names().any(|name| it.include(name)))
            && allows(self.scope.account.as_ref(), &stack.scope.account)
            && allows(self.scope.region.as_ref(), &stack.scope.region)
    }

    pub(super) fn covers_resource(&self, resource: &Resource) -> bool {
        self.scope.resource.as_ref().is_none_or(|names| names.include_resource(resource))
            && allows(self.scope.resource_type.as_ref(), &resource.resource_type)
    }

    /// In a stack that it covers. `None` asks about the resource's being unreadable.
    pub(super) fn accepts(&self, lookup: &ElementLookup<'_>, finding: Option<&Finding>) -> bool {
        let names_stale_value = || {
            let change = finding.and_then(ReportedChange::carried_over);
            matches!(self.target, RuleTarget::Property { actual: Some(_), .. })
                && change.is_some_and(|change| change.is_changed_again(lookup.resource))
        };
        (self.suits_secrets() || !finding.is_some_and(|it| it.secret))
            && self.fits(lookup, finding)
            && !names_stale_value()
    }

    /// A secret that changes again looks no different, so its acceptance has to end.
    pub(super) fn suits_secrets(&self) -> bool {
        self.expires.is_some()
            && matches!(self.target, RuleTarget::Property { expected: None, actual: None, .. })
    }

    pub(super) fn fits(&self, lookup: &ElementLookup<'_>, finding: Option<&Finding>) -> bool {
        self.covers_resource(lookup.resource)
            && match (&self.target, finding.map(|finding| &finding.subject)) {
                (RuleTarget::Unreadable, None) => lookup.resource.can_accept_gap(),
                (RuleTarget::Deleted, Some(Subject::Deleted))
                | (RuleTarget::Unexplained, Some(Subject::Unexplained)) => true,
                (RuleTarget::Property { .. }, Some(Subject::Difference(it))) => {
                    self.names(lookup, it)
                }
                _ => false,
            }
    }

    fn names(&self, lookup: &ElementLookup<'_>, difference: &Difference) -> bool {
        let RuleTarget::Property { path, expected, actual } = &self.target else { return false };
        let is = |bound: &Option<String>, value: &String| {
            bound.as_ref().is_none_or(|bound| {
                bound == value || embedded(bound).is_some_and(|it| Some(it) == embedded(value))
            })
        };
        let knows_element = expected.iter().chain(actual).any(|value| value != "null");
        is(expected, &difference.expected)
            && is(actual, &difference.actual)
            && path.matches(difference, knows_element, lookup)
    }

    /// Identifies the rule in a message, without its values.
    pub(super) fn summary(&self) -> String {
        let names = self
            .scope
            .fields()
            .filter(|(key, _)| !matches!(key, RuleField::Account | RuleField::Region));
        let target = match &self.target {
            RuleTarget::Property { path, .. } => path.to_string(),
            status => status.status().unwrap_or_default().to_owned(),
        };
        names.map(|(_, names)| names.iter().join(",")).chain([target]).join(" › ")
    }
}

/// The rule as it is written in the file.
impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "[[accept]]")?;
        for (field, names) in self.scope.fields() {
            let key = field.key();
            match names.iter().map(|name| quote(name)).collect_vec().as_slice() {
                [only] => writeln!(f, "{key} = {only}")?,
                few if few.len() <= 4 => writeln!(f, "{key} = [{}]", few.join(", "))?,
                many => {
                    let lines = many.chunks(4).map(|line| line.join(", ")).join(",\n    ");
                    writeln!(f, "{key} = [\n    {lines},\n]")?;
                }
            }
        }
        let mut line = |key: &str, value: Option<&str>| {
            value.map_or(Ok(()), |value| writeln!(f, "{key} = {}", quote(value)))
        };
        if let RuleTarget::Property { path, expected, actual } = &self.target {
            line("path", Some(&path.to_string()))?;
            line("expected", expected.as_deref())?;
            line("actual", actual.as_deref())?;
        }
        line("status", self.target.status())?;
        line("reason", Some(&self.reason))?;
        if self.may_overwrite {
            writeln!(f, "may_overwrite = true")?;
        }
        self.expires.map_or(Ok(()), |date| writeln!(f, "expires = {date}"))
    }
}

/// A TOML string on one line, in which no character can disguise itself in a review.
fn quote(text: &str) -> String {
    let is_plain = crate::text::visible(text) == text;
    if is_plain && text.contains(['"', '\\']) && !text.contains('\'') {
        return format!("'{text}'");
    }
    let escaped = text.chars().map(|it| match it {
        '"' | '\\' => format!("\\{it}"),
        '\n' => "\\n".to_owned(),
        ' '..='~' => it.to_string(),
        _ if is_plain => it.to_string(),
        _ => format!("\\U{:08X}", u32::from(it)),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

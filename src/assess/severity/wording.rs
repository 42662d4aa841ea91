//! Writes the part of a headline that gives a property and its values.

use itertools::Itertools;
use serde_json::Value;

use super::label::label;
use super::setting::{NamedElement, Setting, element_name};
use crate::diff::evidence::{PAIR_VALUES, Sides, bare, pair_name};
use crate::diff::{ChangedLine, ValueChange, changed_lines, changes, embedded};
use crate::mask;
use crate::text::count;

/// The longest value that a headline quotes. The diff has the rest.
const MAX_QUOTED_CHARS: usize = 48;

/// The longest start of a URL that a headline quotes. A function URL needs this much.
const MAX_QUOTED_ORIGIN_CHARS: usize = 80;

#[derive(Clone, Copy)]
pub(super) struct Wording<'t> {
    pub resource_type: &'t str,
    /// No value may be quoted.
    pub secret: bool,
}

impl Wording<'_> {
    /// `meaning` is a rule's headline. `severity.toml` describes its placeholders.
    pub fn headline(
        self,
        meaning: Option<&str>,
        setting: &Setting<'_>,
        sides: Sides<'_>,
    ) -> String {
        let plain = || self.change(setting, sides);
        let Some(meaning) = meaning else { return plain() };
        if let Some(rest) = meaning.strip_prefix("{setting}") {
            let (subject, values) = self.subject_and_values(setting, sides);
            return format!("{subject}{rest} ({values})");
        }
        if let Some(rest) = meaning.strip_prefix("{resource}") {
            return format!("{}{rest} ({})", type_noun(self.resource_type), plain());
        }
        match [sides.expected, sides.actual].map(|side| self.quote(side?)) {
            _ if !meaning.contains('{') => format!("{meaning} ({})", plain()),
            [Some(expected), Some(actual)] => {
                meaning.replace("{expected}", &expected).replace("{actual}", &actual)
            }
            _ => plain(),
        }
    }

    /// What changed, and how, for a headline that has a meaning between the two.
    fn subject_and_values(self, setting: &Setting<'_>, sides: Sides<'_>) -> (String, String) {
        let subject = self.subject(setting);
        let Ok(value) = sides.values().exactly_one() else {
            return match [sides.expected, sides.actual].map(|side| self.quote(side?)) {
                [Some(before), Some(after)] if before != after => {
                    (subject, format!("from {before} to {after}"))
                }
                _ if self.secret => (subject, "masked".to_owned()),
                _ => (subject, self.inner_change(setting, sides).unwrap_or("changed".to_owned())),
            };
        };
        let verb = if sides.expected.is_some() { "removed" } else { "added" };
        match (self.enclosing(setting), self.identify(value)) {
            (Some((name, Some(list))), _) => (
                list.to_owned(),
                format!("{name} was {verb}, with {}", self.labelled(setting, value)),
            ),
            (_, Some(shown)) => (subject, format!("{shown} was {verb}")),
            _ if setting.is_element => (subject, format!("an element was {verb}")),
            _ => (subject, verb.to_owned()),
        }
    }

    pub fn change(self, setting: &Setting<'_>, sides: Sides<'_>) -> String {
        let (expected, actual) = match (sides.expected, sides.actual) {
            (Some(expected), Some(actual)) => (expected, actual),
            (Some(removed), None) => return self.one_sided(setting, removed, "removed", "from"),
            (None, added) => {
                return self.one_sided(setting, added.unwrap_or(&Value::Null), "added", "to");
            }
        };
        if let Some(inner) = self.inner_change(setting, sides) {
            return inner;
        }
        let subject = self.subject(setting);
        match (self.quote(expected), self.quote(actual)) {
            (Some(before), Some(after)) if before != after => {
                format!("{subject} changed from {before} to {after}")
            }
            _ if is_reordered(expected, actual) => format!("{subject} was reordered"),
            _ if self.secret => format!("{subject} changed (masked)"),
            _ => format!("{subject} changed"),
        }
    }

    /// The first change inside two objects, lists, JSON strings or texts of several lines, and how
    /// many more there are. A secret's parts are not named, since a key can be secret too.
    fn inner_change(self, setting: &Setting<'_>, sides: Sides<'_>) -> Option<String> {
        let (expected, actual) = sides.expected.zip(sides.actual).filter(|_| !self.secret)?;
        let open =
            |value: &Value| embedded(value.as_str().filter(|_| setting.string_depth.is_none())?);
        let (first, total) = match (open(expected), open(actual)) {
            (Some(expected), Some(actual)) => {
                self.first_change(&setting.opened(), &expected, &actual)?
            }
            _ if let Some(texts) = expected.as_str().zip(actual.as_str()) => {
                self.first_changed_line(setting, texts)?
            }
            _ => self.first_change(setting, expected, actual)?,
        };
        Some(match total - 1 {
            0 => first,
            more => format!("{first}, and {}", count(more, "more change")),
        })
    }

    /// Also returns the number of changes.
    fn first_change(
        self,
        setting: &Setting<'_>,
        expected: &Value,
        actual: &Value,
    ) -> Option<(String, usize)> {
        let all = changes(expected, actual);
        let first =
            all.iter().min_by_key(|change| matches!(change, ValueChange::Reordered { .. }))?;
        let words = match first {
            ValueChange::Replaced { expected: before, .. } if before.path.is_empty() => {
                return None;
            }
            ValueChange::Replaced { expected: before, actual: after } => {
                let sides = Sides::both(before.value, after.value);
                self.change(&setting.below(expected, &before.path), sides)
            }
            ValueChange::Removed { expected: gone, .. } => {
                self.one_sided(&setting.below(expected, &gone.path), gone.value, "removed", "from")
            }
            ValueChange::Added { actual: new, .. } => {
                self.one_sided(&setting.below(actual, &new.path), new.value, "added", "to")
            }
            ValueChange::Reordered { expected: list, .. } => {
                format!("{} was reordered", self.subject(&setting.below(expected, &list.path)))
            }
        };
        Some((words, all.len()))
    }

    /// Also returns the number of changed lines.
    fn first_changed_line(
        self,
        setting: &Setting<'_>,
        (expected, actual): (&str, &str),
    ) -> Option<(String, usize)> {
        let all = changed_lines(expected, actual);
        let ChangedLine { number, expected, actual } = *all.first()?;
        let (verb, joint, line) = match (expected, actual) {
            (Some(_), Some(line)) => ("changed", " to", line),
            (Some(line), None) => ("was removed", ":", line),
            (None, line) => ("was added", ":", line?),
        };
        let quoted = shortened(line.trim()).map(|line| format!("{joint} {line}"));
        let subject = self.subject(setting);
        Some((format!("{subject} line {number} {verb}{}", quoted.unwrap_or_default()), all.len()))
    }

    /// The headline for two values that mean the same.
    pub fn equivalence(self, setting: &Setting<'_>, sides: Sides<'_>) -> String {
        let label = label(self.resource_type, setting);
        match sides.values().filter_map(|value| self.quote(value)).collect_vec().as_slice() {
            [expected, actual] if expected != actual => {
                format!("{label} {actual} is the same as {expected}")
            }
            _ => format!("no real change in {label}"),
        }
    }

    /// The headline for a value that was added or removed.
    fn one_sided(
        self,
        setting: &Setting<'_>,
        value: &Value,
        verb: &str,
        preposition: &str,
    ) -> String {
        let (label, shown) = (label(self.resource_type, setting), self.identify(value));
        let labelled = self.labelled(setting, value);
        match (self.enclosing(setting), shown) {
            _ if label == "Tags" && value.is_array() && verb == "removed" => {
                "all tags were removed".to_owned()
            }
            (_, Some(tag)) if label == "Tags" => format!("tag {tag} was {verb}"),
            (Some((name, Some(list))), _) => {
                format!("{name} was {verb} {preposition} {list}, with {labelled}")
            }
            (_, shown) if setting.is_element => {
                let shown = shown.as_deref().unwrap_or("an element");
                format!("{shown} was {verb} {preposition} {}", self.subject(setting))
            }
            (Some((name, None)), _) => format!("{labelled} was {verb} {preposition} {name}"),
            (None, _) => format!("{labelled} was {verb}"),
        }
    }

    /// The property, and its value if that can be named.
    fn labelled(self, setting: &Setting<'_>, value: &Value) -> String {
        [label(self.resource_type, setting)].into_iter().chain(self.identify(value)).join(" ")
    }

    /// The property, and the rule, container or other list element that it belongs to.
    fn subject(self, setting: &Setting<'_>) -> String {
        match self.enclosing(setting) {
            Some((name, _)) => format!("{} of {name}", label(self.resource_type, setting)),
            None => label(self.resource_type, setting),
        }
    }

    fn enclosing<'a>(self, setting: &Setting<'a>) -> Option<(String, Option<&'a str>)> {
        let NamedElement { name, added_or_removed_in } = setting.within.filter(|_| !self.secret)?;
        Some((shortened(name)?, added_or_removed_in))
    }

    /// A scalar itself, a pair as `name=value`, and any other object by its name.
    fn identify(self, value: &Value) -> Option<String> {
        let name = if self.secret { pair_name(value) } else { element_name(value) };
        let Some(name) = name.and_then(shortened) else { return self.quote(value) };
        Some(match PAIR_VALUES.iter().find_map(|key| self.quote(value.get(key)?)) {
            Some(value) => format!("{name}={value}"),
            None => name,
        })
    }

    fn quote(self, value: &Value) -> Option<String> {
        let is_quotable = !self.secret && !value.is_object() && !value.is_array();
        is_quotable.then(|| shortened(&bare(value)))?
    }
}

fn is_reordered(expected: &Value, actual: &Value) -> bool {
    let sorted = |list: &Value| Some(list.as_array()?.iter().map(Value::to_string).counts());
    expected != actual && sorted(expected).is_some_and(|it| Some(it) == sorted(actual))
}

/// The masked text, if it is short enough for a headline. A long ARN is cut to its resource part,
/// and a long URL to its host.
pub(super) fn shortened(text: &str) -> Option<String> {
    shortened_to(text, MAX_QUOTED_CHARS)
}

pub(super) fn shortened_to(text: &str, most_chars: usize) -> Option<String> {
    let text = mask::text(text);
    let fits = |text: &&str| text.chars().count() <= most_chars && !text.contains('\n');
    match &*text {
        "" => Some("\"\"".to_owned()),
        text if fits(&text) => Some(text.to_owned()),
        url if url.starts_with("https://") || url.starts_with("http://") => {
            let origin = url.split(['/', '?']).take(3).join("/");
            (origin.len() <= MAX_QUOTED_ORIGIN_CHARS).then(|| origin + "/…")
        }
        text => text.strip_prefix("arn:")?.splitn(5, ':').nth(4).filter(fits).map(str::to_owned),
    }
}

/// The last part of a type in words: `DBInstance` is "DB instance".
pub(super) fn type_noun(resource_type: &str) -> String {
    let name = resource_type.rsplit("::").next().filter(|name| !name.is_empty());
    let words = mask::words(name.unwrap_or("resource")).into_iter().map(|word| {
        let is_acronym = word.len() > 1 && !word.chars().any(char::is_lowercase);
        if is_acronym { word.to_owned() } else { word.to_lowercase() }
    });
    words.collect_vec().join(" ")
}

//! Writes the part of a headline that gives a property and its values.

use itertools::Itertools;
use serde_json::Value;

use super::setting::{NamedElement, Setting, element_name};
use crate::diff::evidence::{PAIR_VALUES, Sides, bare, pair_name};
use crate::mask;

/// The longest value that a headline quotes. The diff has the rest.
const MAX_QUOTED_CHARS: usize = 48;

/// The longest start of a URL that a headline quotes. A function URL needs this much.
const MAX_QUOTED_ORIGIN_CHARS: usize = 80;

#[derive(Clone, Copy)]
pub(super) struct Wording {
    /// No value may be quoted.
    pub secret: bool,
}

impl Wording {
    /// `meaning` is a rule's headline. The property and its values follow it in brackets, unless
    /// it has places for the values.
    pub fn headline(
        self,
        meaning: Option<&str>,
        setting: &Setting<'_>,
        sides: Sides<'_>,
    ) -> String {
        let plain = self.change(setting, sides);
        let quoted = [sides.expected, sides.actual].map(|side| self.quote(side?));
        match (meaning, quoted) {
            (Some(meaning), _) if !meaning.contains('{') => format!("{meaning} ({plain})"),
            (Some(meaning), [Some(expected), Some(actual)]) => {
                meaning.replace("{expected}", &expected).replace("{actual}", &actual)
            }
            _ => plain,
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

    /// The headline for two values that mean the same.
    pub fn equivalence(self, setting: &Setting<'_>, sides: Sides<'_>) -> String {
        let label = label(setting);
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
        let (label, shown) = (label(setting), self.identify(value));
        let labelled = shown.as_ref().map_or(label.clone(), |shown| format!("{label} {shown}"));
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

    /// The property, and the rule, container or other list element that it belongs to.
    fn subject(self, setting: &Setting<'_>) -> String {
        match self.enclosing(setting) {
            Some((name, _)) => format!("{} of {name}", label(setting)),
            None => label(setting),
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

fn label(setting: &Setting<'_>) -> String {
    match (setting.keys.as_slice(), setting.name()) {
        ([.., "Tags", _], [key]) => format!("tag {key}"),
        ([.., "Variables" | "Environment", _], [key]) if *key != "Variables" => {
            format!("variable {key}")
        }
        (_, [] | [""]) => "a property".to_owned(),
        (_, name) => name.join("."),
    }
}

fn is_reordered(expected: &Value, actual: &Value) -> bool {
    let sorted = |list: &Value| Some(list.as_array()?.iter().map(Value::to_string).counts());
    expected != actual && sorted(expected).is_some_and(|it| Some(it) == sorted(actual))
}

/// The masked text, if it is short enough for a headline. A long ARN is cut to its resource part,
/// and a long URL to its host.
pub(super) fn shortened(text: &str) -> Option<String> {
    let text = mask::text(text);
    let fits = |text: &&str| text.chars().count() <= MAX_QUOTED_CHARS && !text.contains('\n');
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

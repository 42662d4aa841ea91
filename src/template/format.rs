//! Formats values as YAML or JSON, in the style of the surrounding template.

use itertools::Itertools;
use saphyr_parser::ScalarStyle;
use serde_json::Value;

use super::Syntax;
use super::parse::plain_value;
use crate::text;

pub(super) struct ValueFormatter<'a> {
    pub syntax: Syntax,
    pub line_ending: &'a str,
    /// One level of indentation.
    pub step: &'a str,
    /// Keep every value on one line, which is valid wherever a value may stand.
    pub single_line: bool,
}

impl ValueFormatter<'_> {
    /// A line break, and the margin of the line after it.
    pub fn new_line(&self, margin: &str) -> String {
        format!("{}{margin}", self.line_ending)
    }

    pub fn inline(&self, value: &Value) -> String {
        match value {
            Value::String(string) => self.word(string, true),
            Value::Array(items) => {
                format!("[{}]", items.iter().map(|it| self.inline(it)).join(", "))
            }
            Value::Object(map) if !map.is_empty() => {
                let member = |(key, value)| format!("{}{}", self.label(key), self.inline(value));
                format!("{{ {} }}", map.iter().map(|(key, it)| member((&**key, it))).join(", "))
            }
            other => other.to_string(),
        }
    }

    /// A key and its colon, between brackets.
    pub fn label(&self, key: &str) -> String {
        format!("{}: ", self.word(key, true))
    }

    /// A value between brackets that starts on a line indented by `margin`.
    pub fn bracketed(&self, value: &Value, margin: &str) -> String {
        if self.single_line || self.syntax == Syntax::Yaml || !has_entries(value) {
            return self.inline(value);
        }
        let inner = format!("{margin}{}", self.step);
        let members = entries(value).map(|(key, value)| {
            let label = key.map(|key| self.label(key)).unwrap_or_default();
            format!("{}{label}{}", self.new_line(&inner), self.bracketed(value, &inner))
        });
        let (open, close) = if value.is_array() { ('[', ']') } else { ('{', '}') };
        format!("{open}{}{}{close}", { members }.join(","), self.new_line(margin))
    }

    /// The entries of a YAML block, whose first line is already indented by `margin`.
    pub fn block(&self, value: &Value, margin: &str) -> String {
        entries(value)
            .map(|(key, value)| self.entry(key, value, margin))
            .join(&self.new_line(margin))
    }

    /// `key: value`, or `- value` without a key, in a YAML block.
    pub fn entry(&self, key: Option<&str>, value: &Value, margin: &str) -> String {
        let nested = has_entries(value) && !self.single_line;
        let inner = format!("{margin}{}", if key.is_some() { self.step } else { "  " });
        let lead = key.map_or_else(|| "-".to_owned(), |key| format!("{}:", self.word(key, false)));
        match key {
            Some(_) if nested => {
                format!("{lead}{}{}", self.new_line(&inner), self.block(value, &inner))
            }
            None if nested => format!("{lead} {}", self.block(value, &inner)),
            _ => format!("{lead} {}", self.scalar(value, ScalarStyle::Plain, Some(&inner))),
        }
    }

    /// A value in place of one written in `style`. In a YAML block, `margin` is where the lines of
    /// a long string would start.
    pub fn scalar(&self, value: &Value, style: ScalarStyle, margin: Option<&str>) -> String {
        let Value::String(string) = value else { return self.inline(value) };
        match (style, margin) {
            (_, Some(margin)) if !self.single_line && fits_literal(string) => {
                let header = if string.ends_with('\n') { "|" } else { "|-" };
                let indented =
                    |line: &str| self.new_line(if line.is_empty() { "" } else { margin });
                string.lines().fold(header.to_owned(), |block, line| block + &indented(line) + line)
            }
            (ScalarStyle::SingleQuoted, _) if text::visible(string) == *string => {
                format!("'{}'", string.replace('\'', "''"))
            }
            (ScalarStyle::DoubleQuoted, _) => quoted(string),
            _ => self.word(string, margin.is_none()),
        }
    }

    fn word(&self, string: &str, between_brackets: bool) -> String {
        // Older YAML parsers end a plain word at a colon between brackets.
        let plain = self.syntax == Syntax::Yaml
            && is_plain(string)
            && !(between_brackets && string.contains([':', ',']));
        if plain { string.to_owned() } else { quoted(string) }
    }
}

pub(super) fn has_entries(value: &Value) -> bool {
    entries(value).next().is_some()
}

fn entries(value: &Value) -> impl Iterator<Item = (Option<&str>, &Value)> {
    let items = value.as_array().into_iter().flatten().map(|item| (None, item));
    let members = value.as_object().into_iter().flatten().map(|(key, it)| (Some(key.as_str()), it));
    items.chain(members)
}

fn quoted(string: &str) -> String {
    text::visible(&Value::from(string).to_string()).into_owned()
}

/// Whether every YAML parser reads it, unquoted, as this string and not as a date or a number.
fn is_plain(string: &str) -> bool {
    let is_address = string.starts_with(|it: char| it.is_ascii_digit())
        && string.contains('/')
        && string.matches('.').count() == 3;
    (is_address || string.starts_with(|it: char| it.is_alphabetic() || it == '/'))
        && string.chars().all(|it| it.is_alphanumeric() || " -_./:,@*+=()".contains(it))
        && text::visible(string) == string
        && !string.ends_with([' ', ':'])
        && !string.contains(": ")
        && !matches!(string, "y" | "Y" | "n" | "N")
        && plain_value(string).is_string()
}

fn fits_literal(string: &str) -> bool {
    string.contains('\n')
        && !string.starts_with([' ', '\n'])
        && !string.ends_with("\n\n")
        && string.split('\n').all(|line| text::visible(line) == line && !line.ends_with(' '))
}

//! Finds secrets in free text, and in documents that do not parse.

use std::ops::Range;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use regex::Regex;

use super::names::{self, SECRET_RULES};
use crate::triage::evidence::{PAIR_NAMES, PAIR_VALUES};

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a built-in pattern is valid")
}

static SHAPES: LazyLock<Regex> = LazyLock::new(|| {
    compile(&SECRET_RULES.shape.iter().map(|shape| format!("(?:{})", shape.pattern)).join("|"))
});

/// The text before a value: `name=`, `"name":` or `--name `. ARNs and dynamic references are
/// matched only so that their colons are skipped.
static ASSIGNMENT_START: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r#"(?x)
        arn:aws[a-z-]*:[A-Za-z0-9:/_.*@+-]* | \{\{resolve:[^}]*\}\}
        | (?<name>[A-Za-z_][A-Za-z0-9_.-]*)
          (?: (?<quote>\\*["']) [\ \t]* (?:=>|[:=]) [\ \t\r\n]* | [\ \t]* (?<sign>=>|[:=]) [\ \t]* )
        | --(?<flag>[A-Za-z][A-Za-z0-9_-]*) [\ \t]+
        "#,
    )
});

/// `&` and `;` may be part of a password, so they end one only before another setting or command.
static END_OF_WORD: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"[ \t\r\n"']|[&;]+(?:[A-Za-z_][A-Za-z0-9_.-]*=|[ \t\r\n"']|$)"#));

/// The byte ranges of the secrets in `text`, sorted and not overlapping.
pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    let shaped = SHAPES.captures_iter(text).filter_map(|found| {
        let secret = found.iter().skip(1).flatten().next().or(found.get(0))?;
        Some(secret.range())
    });
    let mut places = shaped.chain(assigned(text)).chain(encoded(text)).collect_vec();
    places.retain(|place| text.get(place.clone()).is_some_and(|it| !names::is_readable(it)));
    merge(places)
}

pub(super) fn merge(places: Vec<Range<usize>>) -> Vec<Range<usize>> {
    let sorted = places.into_iter().sorted_by_key(|place| place.start);
    let join = |a: Range<usize>, b: Range<usize>| {
        if b.start < a.end { Ok(a.start..a.end.max(b.end)) } else { Err((a, b)) }
    };
    sorted.coalesce(join).collect()
}

/// A name, and where its value starts.
struct Assignment<'a> {
    name: &'a str,
    is_quoted: bool,
    /// Joined by a colon, as the clauses of an error message are too.
    may_be_prose: bool,
    starts_line: bool,
    rest: &'a str,
}

fn assigned(text: &str) -> Vec<Range<usize>> {
    let assignments = (ASSIGNMENT_START.captures_iter(text))
        .filter_map(|found| {
            Some(Assignment {
                name: found.name("name").or(found.name("flag"))?.as_str(),
                is_quoted: found.name("quote").is_some(),
                may_be_prose: found.name("sign").is_some_and(|it| it.as_str() == ":"),
                starts_line: (text.get(..found.get(0)?.start())?.trim_end_matches(' '))
                    .ends_with('\n'),
                rest: text.get(found.get(0)?.end()..)?,
            })
        })
        .collect_vec();
    let mut places: Vec<Range<usize>> = Vec::new();
    for (at, assignment) in assignments.iter().enumerate() {
        let start = text.len() - assignment.rest.len();
        let neighbours = [at.checked_sub(1), Some(at + 1)].map(|at| assignments.get(at?));
        if places.last().is_none_or(|last| last.end <= start) && assignment.is_secret(neighbours) {
            let value = assignment.value();
            places.push(start + value.start..start + value.end);
        }
    }
    places
}

impl Assignment<'_> {
    fn is_secret(&self, neighbours: [Option<&Self>; 2]) -> bool {
        if !PAIR_VALUES.contains(&self.name) {
            return names::is_secret(self.name) && !self.is_prose();
        }
        let beside = neighbours.into_iter().flatten().filter(|it| PAIR_NAMES.contains(&it.name));
        let pair_names = beside.filter_map(|it| it.short_value()).collect_vec();
        // In a document that was cut short, the name may be in the part that is missing.
        pair_names.iter().any(|name| names::is_secret(name))
            || pair_names.is_empty() && self.is_quoted
    }

    /// The start of the value. The limit keeps a text with many unclosed quotes from taking
    /// quadratic time.
    fn short_value(&self) -> Option<&str> {
        let rest = self.rest.get(..self.rest.floor_char_boundary(256))?;
        rest.get(Self { rest, ..*self }.value())
    }

    /// Whether this is a sentence, such as "ExpiredToken: The security token…". A passphrase or a
    /// line of YAML can look the same, so those never count as one.
    fn is_prose(&self) -> bool {
        let starts_with_word = self.rest.trim_start_matches(char::is_alphabetic).starts_with(' ');
        self.may_be_prose && starts_with_word && !self.starts_line && !self.is_password()
    }

    fn is_password(&self) -> bool {
        self.name.to_ascii_lowercase().contains("pass")
    }

    /// The range of the value in `rest`, without its quotes. An unclosed value runs to the end.
    fn value(&self) -> Range<usize> {
        let rest = self.rest;
        let escapes = rest.len() - rest.trim_start_matches('\\').len();
        let until = |ends: &[char]| 0..rest.find(ends).unwrap_or(rest.len());
        match rest.as_bytes().get(escapes) {
            Some(&quote @ (b'"' | b'\'')) => escapes + 1..closing_quote(rest, quote, escapes),
            _ if rest.starts_with(super::OPENING) => 0..0,
            _ if rest.starts_with("--") => 0..0,
            Some(b'|' | b'>') if self.may_be_prose => 0..end_of_block(rest),
            Some(b'{' | b'[') => 0..closing_bracket(rest),
            _ if self.is_quoted => until(&[',', '}', ']', ' ', '\r', '\n']),
            _ if self.may_be_prose && self.is_password() => until(&['"', '\r', '\n']),
            _ => 0..END_OF_WORD.find(rest).map_or(rest.len(), |end| end.start()),
        }
    }
}

/// In JSON held in a string, quotes are escaped once more at each level.
fn closing_quote(text: &str, quote: u8, escapes: usize) -> usize {
    let mut backslashes = 0;
    for (at, byte) in text.bytes().enumerate().skip(escapes + 1) {
        if byte == quote && backslashes % (2 * (escapes + 1)) == escapes {
            return at - escapes;
        }
        backslashes = if byte == b'\\' { backslashes + 1 } else { 0 };
    }
    text.len()
}

/// A YAML block scalar: its first line, and those after it that are indented as its second is.
fn end_of_block(text: &str) -> usize {
    let mut lines = text.split_inclusive('\n');
    let first = lines.next().map_or(0, str::len);
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let depth = lines.clone().next().map_or(1, indent).max(1);
    let body: usize = lines.take_while(|line| indent(line) >= depth).map(str::len).sum();
    text.get(..first + body).map_or(0, |block| block.trim_end().len())
}

fn closing_bracket(text: &str) -> usize {
    let mut depth = 0_isize;
    let last = text.bytes().position(|byte| {
        depth += isize::from(b"{[".contains(&byte)) - isize::from(b"}]".contains(&byte));
        depth == 0
    });
    last.map_or(text.len(), |at| at + 1)
}

/// Runs of base64 that are a secret access key, or that decode to text with a secret in it, as
/// user data may.
fn encoded(text: &str) -> impl Iterator<Item = Range<usize>> {
    static RUN: LazyLock<Regex> = LazyLock::new(|| {
        compile(r"(?:[A-Za-z0-9+/]{60,}\r?\n)+[A-Za-z0-9+/]*={0,2}|[A-Za-z0-9+/]{16,}={0,2}")
    });
    let holds_secret = |run: &str| {
        // It may have been wrapped, or cut short.
        let run = run.replace(['\r', '\n'], "");
        let whole = run.get(..run.len() - run.len() % 4).unwrap_or_default();
        let decoded = BASE64_STANDARD.decode(whole).ok().and_then(|it| String::from_utf8(it).ok());
        decoded.is_some_and(|decoded| !find(&decoded).is_empty())
    };
    (RUN.find_iter(text))
        .filter(move |run| is_secret_access_key(run.as_str()) || holds_secret(run.as_str()))
        .map(|run| run.range())
}

/// Forty characters that change between capitals, small letters and the rest more often than the
/// words of a name do.
fn is_secret_access_key(run: &str) -> bool {
    let kinds = run.bytes().map(|byte| (byte.is_ascii_uppercase(), byte.is_ascii_lowercase()));
    let capitals = run.bytes().filter(u8::is_ascii_uppercase).count();
    let small = run.bytes().filter(u8::is_ascii_lowercase).count();
    let stretches = kinds.dedup().count();
    let is_mixed = stretches >= 22 || stretches >= 15 && capitals >= 12 && run.contains(['/', '+']);
    run.len() == 40 && capitals >= 6 && small >= 6 && is_mixed
}

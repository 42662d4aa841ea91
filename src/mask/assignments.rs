//! Finds the values that follow a secret's name in text.
//!
//! The rule is the same for every script and file format: a name, a separator, then the value.
//! Where only a space separates them the text may be a sentence, so more evidence is needed.

use std::ops::Range;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::names::{self, SECRET_RULES, compile};
use crate::diff::evidence::{PAIR_NAMES, PAIR_VALUES};

const NAME: &str = "[A-Za-z_][A-Za-z0-9_.-]*";

/// A space, a line continuation, or a line break and indent as JSON escapes them.
const BLANK: &str = r"(?:[\ \t]|[\\`]\r?\n|(?:\\+[rn])+[\ \t])";

/// Matched only so that no name is found inside them.
const ARN_OR_REFERENCE: &str = r"arn:aws[a-z-]*:[A-Za-z0-9:/_.*@+-]*|\{\{resolve:[^}]*\}\}";

/// `name=`, `name:`, `"name":`, `["name"] =` or `--name `.
static NAME_AND_SIGN: LazyLock<Regex> = LazyLock::new(|| {
    compile(&format!(
        r#"(?x) {ARN_OR_REFERENCE}
        | (?<name>{NAME})
          (?: (?<quote>\\*["']\]?) [\ \t]* (?:=>|[:=]) [\ \t\r\n]*
            | [\ \t]* (?<sign>=>|:=|[:=]) {BLANK}* )
        | (?-u:\B)--?(?<flag>[A-Za-z][A-Za-z0-9_-]*) {BLANK}+"#
    ))
});

/// `name ` or, as the first argument of a call, `("name", `.
static NAME_AND_SPACE: LazyLock<Regex> = LazyLock::new(|| {
    compile(&format!(
        r#"(?x) {ARN_OR_REFERENCE}
        | \( [\ \t]* \\*["'] (?<argument>{NAME}) \\*["'] [\ \t]* , [\ \t\r\n]*
        | (?<name>{NAME}) {BLANK}+"#
    ))
});

static INTRODUCERS: LazyLock<Regex> =
    LazyLock::new(|| compile(&format!("(?:{}){BLANK}*", SECRET_RULES.introducers.join("|"))));

/// `&` and `;` may be part of a password, so they end one only before another setting or command.
static END_OF_WORD: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"[ \t\r\n"']|[&;]+(?:[A-Za-z_][A-Za-z0-9_.-]*=|[ \t\r\n"']|$)"#));

/// What may stand before the quote of a string, as in `N'text'` or `PASSWORD('text')`.
static STRING_PREFIX: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"^(?:[NEbfru]|[A-Za-z_.]{1,64}\()\\*["']"#));

/// How far the text around a name is read. The limit keeps the search linear on a long line.
const CONTEXT_BYTES: usize = 256;

/// The byte ranges of the values. They may overlap.
pub(super) fn secret_values(text: &str) -> Vec<Range<usize>> {
    let named = if names::may_be_in(text) { after_secret_names(text) } else { Vec::new() };
    let introduced = (INTRODUCERS.find_iter(text))
        .filter_map(|found| Assignment::new(text, found.range(), Separator::Space, found.end()));

    let mut values: Vec<Range<usize>> = Vec::new();
    let all = named.into_iter().chain(introduced);
    for assignment in all.sorted_by_key(|it| std::cmp::Reverse(it.rest.len())) {
        let start = text.len() - assignment.rest.len();
        if values.last().is_none_or(|last| last.end <= start) {
            let value = assignment.value();
            values.push(start + value.start..start + value.end);
        }
    }
    values
}

fn after_secret_names(text: &str) -> Vec<Assignment<'_>> {
    let signed = NAME_AND_SIGN.captures_iter(text).filter_map(|found| {
        let separator = match found.name("sign").map(|sign| sign.as_str()) {
            Some(":") => Separator::Colon,
            Some(_) => Separator::Sign,
            None if found.name("quote").is_some() => Separator::AfterQuote,
            None => Separator::Space,
        };
        let name = found.name("name").or(found.name("flag"))?;
        Assignment::new(text, name.range(), separator, found.get(0)?.end())
    });
    let signed = signed.collect_vec();
    let named = signed.iter().enumerate().filter_map(|(at, assignment)| {
        let neighbours = [at.checked_sub(1), Some(at + 1)].map(|at| signed.get(at?));
        assignment.has_secret_name(neighbours).then_some(*assignment)
    });
    let spaced = NAME_AND_SPACE.captures_iter(text).filter_map(|found| {
        let name = found.name("name").or(found.name("argument"))?;
        let assignment =
            Assignment::new(text, name.range(), Separator::Space, found.get(0)?.end())?;
        (names::is_secret(assignment.name) && assignment.looks_like_a_setting())
            .then_some(assignment)
    });
    named.chain(spaced).collect()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Separator {
    /// `=` and its relatives.
    Sign,
    Space,
    /// A colon, which also joins the clauses of an error message.
    Colon,
    /// A sign or a colon after a quoted name, as in JSON.
    AfterQuote,
}

#[derive(Clone, Copy)]
struct Assignment<'a> {
    /// The text before the name, as far as [`CONTEXT_BYTES`].
    before: &'a str,
    name: &'a str,
    separator: Separator,
    /// The text from the start of the value.
    rest: &'a str,
}

impl<'a> Assignment<'a> {
    fn new(text: &'a str, name: Range<usize>, separator: Separator, value: usize) -> Option<Self> {
        let context = text.floor_char_boundary(name.start.saturating_sub(CONTEXT_BYTES));
        let before = text.get(context..name.start)?;
        Some(Self { before, name: text.get(name)?, separator, rest: text.get(value..)? })
    }

    fn has_secret_name(&self, neighbours: [Option<&Self>; 2]) -> bool {
        let is_matched_value = SECRET_RULES.matched_values.iter().any(|it| it == self.name);
        if !PAIR_VALUES.contains(&self.name) && !is_matched_value {
            return names::is_secret(self.name) && !self.is_sentence();
        }
        let beside = neighbours
            .into_iter()
            .flatten()
            .filter(|it| PAIR_NAMES.contains(&it.name) || it.name == "HttpHeaderName");
        let pair_names = beside.filter_map(|it| it.nearby().value_text()).collect_vec();
        let follows_mask = neighbours[0].is_some_and(|it| it.rest.starts_with(super::OPENING));
        // In a document that was cut short, the name may be in the part that is missing. If a mask
        // has taken its place, the value has been judged before.
        pair_names.iter().any(|name| names::is_secret(name))
            || pair_names.is_empty() && !follows_mask && self.separator == Separator::AfterQuote
    }

    /// Whether this is a sentence, such as "ExpiredToken: The security token…". A passphrase or a
    /// line of YAML can look the same, so those never count as one.
    fn is_sentence(&self) -> bool {
        let starts_with_word = self.rest.trim_start_matches(char::is_alphabetic).starts_with(' ');
        self.separator == Separator::Colon
            && starts_with_word
            && !self.starts_line()
            && !self.is_password()
    }

    /// For a name and a value with only a space between them: whether they set something, as
    /// "the password must be longer" does not.
    fn looks_like_a_setting(&self) -> bool {
        let nearby = self.nearby();
        let range = nearby.value();
        let (Some(value), Some(after)) =
            (nearby.rest.get(range.clone()), nearby.rest.get(range.end..))
        else {
            return false;
        };
        if range.start > 0 {
            // A quote before a space more likely closes the text that holds the name.
            return !value.starts_with(char::is_whitespace);
        }
        if value.starts_with(['=', ':', '-', '{', '[', '(', '`']) {
            return false;
        }
        let is_in = |list: &[String], word: Option<&str>| {
            word.is_some_and(|word| list.iter().any(|it| it.eq_ignore_ascii_case(word)))
        };
        let mut earlier = self.before.split_whitespace().rev();
        let is_declared = is_in(&SECRET_RULES.declaring_commands, earlier.next());
        let follows_user = is_in(&SECRET_RULES.user_keywords, earlier.next());
        let after = after.trim_start_matches([' ', '\t']);
        let ends_statement =
            after.is_empty() || after.starts_with(['\r', '\n', ';', '&', '|', '\\', '"', '\'']);
        if is_word(value) {
            self.is_docker_variable()
                || follows_user && (ends_statement || self.before.contains("machine "))
                || ends_statement
                    && (is_declared || self.starts_line() || self.is_first_directive())
        } else {
            ends_statement || is_declared || self.is_password()
        }
    }

    /// The first line is not counted, because a message starts like that too.
    fn starts_line(&self) -> bool {
        self.before.trim_end_matches([' ', '\t']).ends_with('\n')
    }

    /// As in Redis's `requirepass word`. A message would start with a capital letter.
    fn is_first_directive(&self) -> bool {
        self.before.is_empty() && self.is_password() && self.name.starts_with(char::is_lowercase)
    }

    /// `ENV NAME value` takes the rest of its line.
    fn is_docker_variable(&self) -> bool {
        self.before.ends_with("ENV ")
    }

    fn is_password(&self) -> bool {
        self.name.to_ascii_lowercase().contains("pass")
    }

    /// The same, with no more than [`CONTEXT_BYTES`] after the name.
    fn nearby(&self) -> Self {
        Self { rest: &self.rest[..self.rest.floor_char_boundary(CONTEXT_BYTES)], ..*self }
    }

    fn value_text(self) -> Option<&'a str> {
        self.rest.get(self.value())
    }

    /// The range of the value in `rest`, without its quotes. An unclosed value runs to the end.
    fn value(&self) -> Range<usize> {
        let (rest, is_colon) = (self.rest, self.separator == Separator::Colon);
        let escapes = rest.len() - rest.trim_start_matches('\\').len();
        let until = |ends: &[char]| 0..rest.find(ends).unwrap_or(rest.len());
        match rest.as_bytes().get(escapes) {
            Some(&quote @ (b'"' | b'\'')) => escapes + 1..closing_quote(rest, quote, escapes),
            Some(b'|' | b'>') if is_colon => 0..self.indented_block().end,
            _ if [super::OPENING, "--", "| ", "&& "].iter().any(|it| rest.starts_with(it)) => 0..0,
            Some(b'\r' | b'\n') if is_colon => self.indented_block(),
            Some(b'#') if is_colon => 0..self.indented_block().end,
            _ if let Some(prefix) = STRING_PREFIX.find(rest) => {
                let at = prefix.as_str().trim_end_matches(['\\', '"', '\'']).len();
                0..at + Self { rest: &rest[at..], ..*self }.value().end
            }
            Some(b'{' | b'[') => 0..closing_bracket(rest),
            _ if self.separator == Separator::AfterQuote => {
                until(&[',', '}', ']', ' ', '\r', '\n'])
            }
            _ if is_colon && self.is_password() => until(&['"', '\r', '\n']),
            _ if self.separator == Separator::Space && self.is_docker_variable() => {
                until(&['\r', '\n'])
            }
            _ => 0..END_OF_WORD.find(rest).map_or(rest.len(), |end| end.start()),
        }
    }

    /// The lines after this one that are indented more than the name, which YAML makes its value.
    fn indented_block(&self) -> Range<usize> {
        let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
        let line = self.before.rsplit('\n').next().unwrap_or_default();
        let depth = line.len() - line.trim_start_matches([' ', '\t', '-']).len();
        let mut lines = self.rest.split_inclusive('\n');
        let start = lines.next().map_or(0, str::len);
        let is_inside = |line: &&str| indent(line) > depth || line.trim().is_empty();
        let length: usize = lines.take_while(is_inside).map(str::len).sum();
        let end = self.rest[..start + length].trim_end().len();
        (start + length - self.rest[start..start + length].trim_start().len()).min(end)..end
    }
}

/// Whether a value could be a word of a sentence, or a status such as `IN_SYNC`.
fn is_word(value: &str) -> bool {
    let word = value.trim_matches(['.', ',', ':', '(', ')', '`', '?']);
    word.chars().skip(1).all(|it| it.is_lowercase() || it == '-')
        && !word.starts_with(|it: char| it.is_ascii_digit())
        || word.chars().all(|it| it.is_uppercase() || it == '_')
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

fn closing_bracket(text: &str) -> usize {
    let mut depth = 0_isize;
    let last = text.bytes().position(|byte| {
        depth += isize::from(b"{[".contains(&byte)) - isize::from(b"}]".contains(&byte));
        depth == 0
    });
    last.map_or(text.len(), |at| at + 1)
}

//! Reads a template into nodes with exact spans.
//!
//! The YAML parser counts characters, gives dashes no position, and lets a span run on into the
//! comment after it. An edit needs bytes and true ends, so this follows the text alongside it.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use regex::Regex;
use saphyr_parser::{Event, Parser, ScalarStyle, Span, StrInput, Tag};
use serde_json::Value;

use super::Syntax;
use super::node::{Collection, Node, NodeEntry, NodeKind};

const MAX_DEPTH: usize = 100;
/// Without this before JSON, the parser holds every token until it knows that the whole document is
/// not a key.
const DOCUMENT_START: &str = "--- ";

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TemplateError {
    #[error("it is neither YAML nor JSON: {reason} at line {line}")]
    Syntax { reason: String, line: usize },
    #[error("it is nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
    #[error("a line ends in a bare carriage return; save it with LF or CRLF line endings")]
    BareCarriageReturn,
    #[error("it has no Resources section")]
    NoResources,
}

pub(super) fn document(
    text: &str,
    syntax: Syntax,
    only_resource: Option<&str>,
) -> Result<Node, TemplateError> {
    // YAML takes one for a line ending, and `patch` does not.
    if text.split("\r\n").any(|part| part.contains('\r')) {
        return Err(TemplateError::BareCarriageReturn);
    }
    // JSON may spell a character as two surrogates, which YAML forbids. Its strings are decoded
    // from the original, so the parser only needs something as long.
    static SURROGATE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\u[dD][89a-fA-F]").expect("the pattern is valid"));
    let (parsable, position) = match syntax {
        Syntax::Json => {
            let parsable = format!("{DOCUMENT_START}{}", SURROGATE.replace_all(text, r"\u4e"));
            (Cow::Owned(parsable), (DOCUMENT_START.len(), 0))
        }
        Syntax::Yaml => (Cow::Borrowed(text), (0, 0)),
    };
    let mut reader = TemplateParser {
        text,
        syntax,
        parser: Parser::new_from_str(&parsable),
        only_resource,
        position,
        cursor: 0,
    };
    let first = loop {
        match reader.next()? {
            (Event::StreamStart | Event::DocumentStart(_), _) => {}
            first => break first,
        }
    };
    let root = reader.node(first, 0)?;
    match root.get("Resources").map(|resources| &resources.kind) {
        Some(NodeKind::Map(_)) => Ok(root),
        _ => Err(TemplateError::NoResources),
    }
}

struct TemplateParser<'a> {
    text: &'a str,
    syntax: Syntax,
    parser: Parser<'a, StrInput<'a>>,
    only_resource: Option<&'a str>,
    /// The character index that was last converted, and its byte offset.
    position: (usize, usize),
    /// Just past the last thing read.
    cursor: usize,
}

impl<'a> TemplateParser<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Span), TemplateError> {
        self.parser.next_event().ok_or(TemplateError::NoResources)?.map_err(|error| {
            TemplateError::Syntax { reason: error.info().to_owned(), line: error.marker().line() }
        })
    }

    fn node(
        &mut self,
        (event, span): (Event<'a>, Span),
        depth: usize,
    ) -> Result<Node, TemplateError> {
        if depth > MAX_DEPTH {
            return Err(TemplateError::TooDeep);
        }
        let (start, end) = (self.offset(span.start.index()), self.offset(span.end.index()));
        let is_map = matches!(event, Event::MappingStart(..));
        match event {
            Event::Alias(_) => {
                self.cursor = end;
                let anchor = self.between(start + 1, end).to_owned();
                Ok(Node {
                    span: start..end,
                    kind: NodeKind::Alias(anchor),
                    function: None,
                    anchor: None,
                })
            }
            Event::Scalar(text, ScalarStyle::Plain, 0, None) if text.is_empty() => {
                let kind = NodeKind::Scalar(Value::Null, ScalarStyle::Plain);
                Ok(self.finish(self.cursor, kind, 0, None))
            }
            Event::Scalar(text, style, anchor, tag) => {
                let body = self.skip_properties(start);
                self.cursor = self.scalar_end(style, body, end);
                let value = match (style, self.syntax) {
                    (ScalarStyle::Plain, _) if tag.is_none() => plain_value(&text),
                    (ScalarStyle::DoubleQuoted, Syntax::Json) => {
                        serde_json::from_str(self.between(body, self.cursor)).unwrap_or_default()
                    }
                    _ => Value::from(&*text),
                };
                Ok(self.finish(start, NodeKind::Scalar(value, style), anchor, tag))
            }
            Event::SequenceStart(anchor, tag) | Event::MappingStart(anchor, tag) => {
                // A list at its key's own indentation is said to start after its first dash.
                let start = if is_map { start } else { self.skip_blanks(self.cursor) };
                let collection = self.collection(start, end, is_map, depth)?;
                let kind =
                    if is_map { NodeKind::Map(collection) } else { NodeKind::List(collection) };
                Ok(self.finish(start, kind, anchor, tag))
            }
            _ => Err(TemplateError::NoResources),
        }
    }

    fn collection(
        &mut self,
        start: usize,
        opening_end: usize,
        is_map: bool,
        depth: usize,
    ) -> Result<Collection, TemplateError> {
        let body = self.skip_properties(start);
        let flow =
            body < opening_end && self.rest(body).starts_with(if is_map { '{' } else { '[' });
        self.cursor = if flow { body + 1 } else { body };
        let mut entries = Vec::new();
        loop {
            let event = self.next()?;
            if matches!(event.0, Event::SequenceEnd | Event::MappingEnd) {
                break;
            }
            self.pass(if flow { ',' } else { '?' });
            let start = self.skip_blanks(self.cursor);
            let (key, event) = if is_map {
                let key = self.key(event, depth + 1)?;
                self.pass(':');
                (key, self.next()?)
            } else {
                if !flow {
                    self.pass('-');
                }
                (String::new(), event)
            };
            let lead_end = self.cursor;
            let mut node = self.node(event, depth + 1)?;
            if depth == 1 && self.only_resource.is_some_and(|only| only != key) {
                replace_with_hash(&mut node);
            }
            entries.push(NodeEntry { start, lead_end, key, node });
        }
        if flow {
            self.pass(',');
            self.pass(if is_map { '}' } else { ']' });
        }
        entries.shrink_to_fit();
        Ok(Collection { flow, entries })
    }

    /// A key that is a list or a map is kept as its text. As JSON, its length would double with
    /// each such key inside it.
    fn key(&mut self, event: (Event<'a>, Span), depth: usize) -> Result<String, TemplateError> {
        let node = self.node(event, depth)?;
        if node.collection().is_some() {
            return Ok(self.between(node.span.start, node.span.end).to_owned());
        }
        Ok(match node.value() {
            Value::String(key) => key,
            other => other.to_string(),
        })
    }

    fn finish(&self, start: usize, kind: NodeKind, anchor: usize, tag: Option<Cow<Tag>>) -> Node {
        let function = tag.filter(|tag| !tag.is_yaml_core_schema()).map(|tag| match &*tag.suffix {
            name @ ("Ref" | "Condition") => name.to_owned(),
            name => format!("Fn::{name}"),
        });
        let mut words = self.rest(start).split_whitespace().take(2);
        let anchor = (anchor > 0).then(|| words.find_map(|word| word.strip_prefix('&'))).flatten();
        Node { span: start..self.cursor, kind, function, anchor: anchor.map(str::to_owned) }
    }

    fn scalar_end(&self, style: ScalarStyle, body: usize, reported: usize) -> usize {
        let quote = match style {
            ScalarStyle::Plain => return reported,
            ScalarStyle::Literal | ScalarStyle::Folded => {
                return body + self.between(body, reported).trim_end().len();
            }
            ScalarStyle::SingleQuoted => b'\'',
            ScalarStyle::DoubleQuoted => b'"',
        };
        let mut at = body + 1;
        loop {
            match (quote, self.text.as_bytes().get(at..)) {
                (b'"', Some([b'\\', ..])) | (b'\'', Some([b'\'', b'\'', ..])) => at += 2,
                (_, Some([byte, ..])) if *byte == quote => return at + 1,
                (_, Some([_, ..])) => at += 1,
                _ => return reported,
            }
        }
    }

    /// Moves past `mark` if it comes next.
    fn pass(&mut self, mark: char) {
        let next = self.skip_blanks(self.cursor);
        if self.rest(next).starts_with(mark) {
            self.cursor = next + 1;
        }
    }

    /// The first offset from `at` that is neither white space nor comment.
    fn skip_blanks(&self, at: usize) -> usize {
        let mut rest = self.rest(at);
        loop {
            rest = rest.trim_start_matches([' ', '\t', '\r', '\n']);
            if !rest.starts_with('#') {
                return self.text.len() - rest.len();
            }
            rest = rest.trim_start_matches(|it| it != '\n');
        }
    }

    /// The first offset from `at` that is past any tag and anchor.
    fn skip_properties(&self, mut at: usize) -> usize {
        while self.rest(at).starts_with(['!', '&']) {
            let rest = self.rest(at).trim_start_matches(|it| !" \t\r\n[]{},".contains(it));
            at = self.skip_blanks(self.text.len() - rest.len());
        }
        at
    }

    /// The byte offset of a character. It is never far from the last one asked for.
    fn offset(&mut self, character: usize) -> usize {
        let (last, offset) = self.position;
        let length = |characters: &mut dyn Iterator<Item = char>| {
            characters.take(character.abs_diff(last)).map(char::len_utf8).sum::<usize>()
        };
        let offset = if character >= last {
            offset + length(&mut self.rest(offset).chars())
        } else {
            offset - length(&mut self.between(0, offset).chars().rev())
        };
        // The parser can report a position past the end, which must not shift the earlier ones.
        if offset < self.text.len() {
            self.position = (character, offset);
        }
        offset
    }

    fn rest(&self, at: usize) -> &'a str {
        self.between(at, self.text.len())
    }

    fn between(&self, start: usize, end: usize) -> &'a str {
        self.text.get(start..end).unwrap_or_default()
    }
}

fn replace_with_hash(node: &mut Node) {
    let mut hasher = DefaultHasher::new();
    node.value().hash(&mut hasher);
    node.kind = NodeKind::Scalar(hasher.finish().into(), ScalarStyle::Plain);
}

/// Reads an unquoted word as CloudFormation does, which follows YAML 1.1.
pub(super) fn plain_value(text: &str) -> Value {
    match text {
        "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Value::Bool(true),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => {
            Value::Bool(false)
        }
        _ => text.parse().map_or_else(|_| Value::from(text), Value::Number),
    }
}

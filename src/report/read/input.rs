//! One file as text: its limits, and errors that say where in it they are.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::mask;
use crate::model::Documents;
use crate::report::saved::FORMAT;
use crate::text::{self, NotText};

const MAX_BYTES: u64 = 1 << 30;
const MAX_DEPTH: usize = 120;

#[derive(Debug, thiserror::Error)]
#[error("{}{}: {problem}", text::visible(file), suffix(*position))]
pub struct ReadError {
    file: String,
    /// Line and column.
    position: Option<(usize, usize)>,
    problem: ReadProblem,
}

fn suffix(position: Option<(usize, usize)>) -> String {
    position.map(|(line, column)| format!(":{line}:{column}")).unwrap_or_default()
}

#[derive(Debug, thiserror::Error)]
enum ReadProblem {
    #[error("cannot be read: {0}. Check the path.")]
    Unreadable(io::Error),
    #[error("the input is over the limit of 1 GiB. Scan fewer stacks for each report.")]
    TooLarge,
    #[error("{0}")]
    NotText(NotText),
    #[error("the input is empty. Check that the command that wrote it succeeded.")]
    Empty,
    #[error("the input is nested beyond the limit of {MAX_DEPTH} levels, so it is not a report.")]
    TooDeep,
    #[error("the JSON ends too early, so the file was probably cut short. Save or copy it again.")]
    Cut,
    #[error(
        "this is not valid JSON ({0}). Save reports with --format json, and the AWS CLI's output \
         with --output json."
    )]
    NotJson(String),
    #[error("{0}. The file is damaged or was edited: save it again.")]
    Damaged(String),
    #[error(
        "this is neither a cfndrift JSON report nor drift records from the AWS CLI \
         (describe-stack-resource-drifts, detect-stack-resource-drift or \
         list-stack-instance-resource-drifts)."
    )]
    Foreign,
    #[error(
        "this report has format {0}, and this cfndrift reads format {FORMAT}. Upgrade cfndrift to \
         open it."
    )]
    Newer(u64),
}

/// The file's name for messages, and its bytes.
pub(super) fn read(path: &Path) -> Result<(String, Vec<u8>), ReadError> {
    let is_stdin = path == Path::new("-");
    let name = if is_stdin { "stdin".to_owned() } else { path.display().to_string() };
    let bytes = if is_stdin { read_all(io::stdin().lock()) } else { read_file(path) };
    match bytes {
        Ok(bytes) => Ok((name, bytes)),
        Err(problem) => Err(ReadError { file: name, position: None, problem }),
    }
}

fn read_file(path: &Path) -> Result<Vec<u8>, ReadProblem> {
    let file = File::open(path).map_err(ReadProblem::Unreadable)?;
    if file.metadata().is_ok_and(|metadata| metadata.len() > MAX_BYTES) {
        return Err(ReadProblem::TooLarge);
    }
    read_all(file)
}

fn read_all(reader: impl Read) -> Result<Vec<u8>, ReadProblem> {
    let mut bytes = Vec::new();
    let length =
        reader.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(ReadProblem::Unreadable)?;
    if length as u64 > MAX_BYTES { Err(ReadProblem::TooLarge) } else { Ok(bytes) }
}

pub(super) struct InputFile<'a> {
    pub name: &'a str,
    text: Cow<'a, str>,
}

impl<'a> InputFile<'a> {
    pub fn new(name: &'a str, bytes: &'a [u8]) -> Result<Self, ReadError> {
        let text = text::decode(bytes).map_err(|cause| ReadError {
            file: name.to_owned(),
            position: None,
            problem: ReadProblem::NotText(cause),
        })?;
        let input = Self { name, text };
        match nested_beyond(MAX_DEPTH, &input.text) {
            Some(offset) => Err(input.error(Some(offset), ReadProblem::TooDeep)),
            None => Ok(input),
        }
    }

    /// There are several where pages were appended to one file.
    pub fn documents(&self) -> Result<Vec<&RawValue>, ReadError> {
        let mut documents = Vec::new();
        let mut rest = &*self.text;
        loop {
            rest = rest.trim_ascii_start();
            let mut stream = serde_json::Deserializer::from_str(rest).into_iter();
            match stream.next() {
                Some(document) => {
                    documents.push(document.map_err(|it| self.invalid(rest, &it, None))?)
                }
                None if documents.is_empty() => return Err(self.error(None, ReadProblem::Empty)),
                None => return Ok(documents),
            }
            rest = rest.get(stream.byte_offset()..).unwrap_or_default();
        }
    }

    pub fn parse<'v, T: Deserialize<'v>>(&self, value: &'v RawValue) -> Result<T, ReadError> {
        let mut deserializer = serde_json::Deserializer::from_str(value.get());
        serde_path_to_error::deserialize(&mut deserializer).map_err(|error| {
            let member = error.path().iter().next().map(|_| error.path().to_string());
            self.invalid(value.get(), error.inner(), member)
        })
    }

    pub fn foreign(&self, value: &RawValue) -> ReadError {
        self.error(Some(self.offset_of(value.get())), ReadProblem::Foreign)
    }

    pub fn newer(&self, format: u64) -> ReadError {
        self.error(None, ReadProblem::Newer(format))
    }

    /// `part` is the slice of the text that `error` counts its lines and columns in.
    fn invalid(&self, part: &str, error: &serde_json::Error, member: Option<String>) -> ReadError {
        const LONGEST: usize = 200;
        let lines_before = part.split_inclusive('\n').take(error.line().saturating_sub(1));
        let within = lines_before.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
        let message = error.to_string();
        let what = message.rsplit_once(" at line ").map_or(&*message, |(what, _)| what);
        let what = member.map_or_else(|| what.to_owned(), |member| format!("{member}: {what}"));
        // The message may quote the value.
        let what = text::cut(&text::visible(&mask::text(&what)), LONGEST).into_owned();
        let problem = match error.classify() {
            serde_json::error::Category::Eof => ReadProblem::Cut,
            serde_json::error::Category::Data => ReadProblem::Damaged(what),
            _ => ReadProblem::NotJson(what),
        };
        self.error(Some(self.offset_of(part) + within), problem)
    }

    fn offset_of(&self, part: &str) -> usize {
        part.as_ptr().addr().saturating_sub(self.text.as_ptr().addr())
    }

    fn error(&self, offset: Option<usize>, problem: ReadProblem) -> ReadError {
        let position = offset.map(|offset| {
            let (before, _) = self.text.split_at(self.text.floor_char_boundary(offset));
            let line = before.rsplit('\n').next().unwrap_or_default();
            (before.matches('\n').count() + 1, line.chars().count() + 1)
        });
        ReadError { file: self.name.to_owned(), position, problem }
    }
}

/// The offset at which JSON text first nests deeper than `limit`, if it does.
pub(in crate::report) fn nested_beyond(limit: usize, text: &str) -> Option<usize> {
    let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
    text.bytes().position(|byte| {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = in_string,
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > limit
    })
}

pub(super) fn documents(
    expected: Option<serde_json::Value>,
    actual: Option<serde_json::Value>,
) -> Documents {
    let text = |document: Option<serde_json::Value>| Some(as_text(document?).into());
    Documents { expected: text(expected), actual: text(actual) }
}

/// A document or value as AWS sends it: a string is the text itself, anything else compact JSON.
pub(super) fn as_text(value: serde_json::Value) -> String {
    match value {
        serde_json::Value::String(text) => text,
        other => other.to_string(),
    }
}

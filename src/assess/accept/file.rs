//! The accept file on disk. This is the only part of triage that does I/O.
//!
//! Edits add or drop whole lines and leave every other one as it was, comments included. The file
//! is always written as UTF-8.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::parse::FORMAT;
use super::{Rule, RuleSyntaxError, Rules};
use crate::text;

/// Far above a rule for each of 100,000 instances.
const LARGEST: u64 = 64 * 1024 * 1024;

/// How often an edit starts again because an editor saved the file meanwhile.
const ATTEMPTS: usize = 5;

pub struct AcceptFile;

#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct AcceptError {
    path: PathBuf,
    problem: AcceptProblem,
}

#[derive(Debug, thiserror::Error)]
enum AcceptProblem {
    #[error("there is no such accept file. Check the path, or create it with `format = {FORMAT}`.")]
    Missing,
    #[error("the accept file cannot be read: {0}.")]
    Read(io::Error),
    #[error("the accept file cannot be written: {0}. It is unchanged.")]
    Write(io::Error),
    #[error("this is too large to be an accept file. Check the path.")]
    TooLarge,
    #[error("something else keeps changing the accept file. Try again.")]
    Busy,
    #[error(transparent)]
    Encoding(#[from] text::NotText),
    #[error(transparent)]
    RuleSyntaxError(#[from] RuleSyntaxError),
}

impl AcceptFile {
    pub const NAME: &str = "cfndrift.accept.toml";

    /// The nearest file from the working directory up to the root of its repository. If there is
    /// none, the place for a new one, in the working directory.
    pub fn nearest() -> PathBuf {
        let current = std::env::current_dir().unwrap_or_default();
        let levels_to_root = current.ancestors().position(|folder| folder.join(".git").exists());
        let candidate =
            |levels| std::iter::repeat_n("..", levels).chain([Self::NAME]).collect::<PathBuf>();
        let found = (0..=levels_to_root.unwrap_or(0))
            .map(candidate)
            .find(|path| path.symlink_metadata().is_ok());
        found.unwrap_or_else(|| Self::NAME.into())
    }

    pub fn load(path: &Path) -> Result<Rules, AcceptError> {
        at(path, || parse(&read(path)?.ok_or(AcceptProblem::Missing)?))
    }

    /// No file is no rules.
    pub fn load_if_present(path: &Path) -> Result<Rules, AcceptError> {
        at(path, || parse(&read(path)?.unwrap_or_default()))
    }

    /// Appends those that the file lacks, creating it if need be, and returns all its rules.
    pub fn add(path: &Path, rules: &[Rule]) -> Result<Rules, AcceptError> {
        at(path, || edit(path, |text, known| with_rules(text, known, rules)))
    }

    /// Drops every rule that equals one of these, and returns the rest.
    pub fn remove(path: &Path, rules: &[Rule]) -> Result<Rules, AcceptError> {
        at(path, || edit(path, |text, known| without_rules(text, known, rules)))
    }
}

fn at(
    path: &Path,
    work: impl FnOnce() -> Result<Rules, AcceptProblem>,
) -> Result<Rules, AcceptError> {
    work().map_err(|problem| AcceptError { path: path.to_owned(), problem })
}

fn parse(bytes: &[u8]) -> Result<Rules, AcceptProblem> {
    Ok(Rules::parse(&text::decode(bytes)?)?)
}

fn read(path: &Path) -> Result<Option<Vec<u8>>, AcceptProblem> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(LARGEST + 1).read_to_end(&mut bytes)) {
        Ok(length) if length as u64 > LARGEST => Err(AcceptProblem::TooLarge),
        Ok(_) => Ok(Some(bytes)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(AcceptProblem::Read(error)),
    }
}

fn with_rules(text: &str, known: &Rules, rules: &[Rule]) -> String {
    let known_texts: HashSet<_> = known.iter().map(Rule::to_string).collect();
    let new = rules.iter().map(Rule::to_string).unique().filter(|it| !known_texts.contains(it));
    let mut addition: String = new.map(|rule| format!("\n{rule}")).collect();
    if addition.is_empty() {
        return text.to_owned();
    }
    if !text.parse::<toml::Table>().is_ok_and(|table| table.contains_key("format")) {
        addition.insert_str(0, &format!("format = {FORMAT}\n"));
    }
    if !text.is_empty() && !text.ends_with('\n') {
        addition.insert(0, '\n');
    }
    let line_break = if text.contains("\r\n") { "\r\n" } else { "\n" };
    text.to_owned() + &addition.replace('\n', line_break)
}

fn without_rules(text: &str, known: &Rules, rules: &[Rule]) -> String {
    let lines = text.split_inclusive('\n').collect_vec();
    let is_blank = |line: &usize| {
        line.checked_sub(1).and_then(|at| lines.get(at)).is_some_and(|it| it.trim().is_empty())
    };
    let mut dropped = HashSet::new();
    for in_file in known.rules.iter().filter(|in_file| rules.contains(&in_file.rule)) {
        dropped.extend(in_file.lines.first().map(|header| header - 1).filter(is_blank));
        dropped.extend(&in_file.lines);
    }
    (1..).zip(&lines).filter(|(number, _)| !dropped.contains(number)).map(|(_, it)| *it).collect()
}

fn edit(path: &Path, change: impl Fn(&str, &Rules) -> String) -> Result<Rules, AcceptProblem> {
    // Replace what a link points to, not the link.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // The file is replaced, so a lock on it would not hold. Where a folder cannot be locked, the
    // second reading below still guards against all but a simultaneous write.
    let _lock = File::open(folder).and_then(|folder| folder.lock().map(|()| folder));
    for _ in 0..ATTEMPTS {
        let before = read(&path)?;
        let text = text::decode(before.as_deref().unwrap_or_default())?;
        let edited = change(&text, &Rules::parse(&text)?);
        let rules = Rules::parse(&edited)?;
        if edited == text {
            return Ok(rules);
        }
        let draft = write_beside(&path, folder, edited.as_bytes()).map_err(AcceptProblem::Write)?;
        if read(&path)? == before {
            draft.persist(&path).map_err(|error| AcceptProblem::Write(error.error))?;
            return Ok(rules);
        }
    }
    Err(AcceptProblem::Busy)
}

fn write_beside(path: &Path, folder: &Path, bytes: &[u8]) -> io::Result<tempfile::NamedTempFile> {
    // Made as any new file is, and not private as a temporary one would be: teams commit it.
    let mut draft = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
    if let Ok(existing) = fs::metadata(path) {
        if existing.permissions().readonly() {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
        }
        draft.as_file().set_permissions(existing.permissions())?;
    }
    draft.write_all(bytes)?;
    draft.as_file().sync_all()?;
    Ok(draft)
}

//! Reads saved reports and the AWS CLI's output into an assessment.

mod aws_cli;
mod input;
mod merge;
mod restore;

use std::path::PathBuf;

use itertools::Itertools;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;

use self::aws_cli::CliRecords;
use self::input::InputFile;
pub use self::input::ReadError;
pub(super) use self::input::nested_beyond;
use super::saved::{FORMAT, SavedReport};
use super::{Delivery, Options, Report, SinceReport};
use crate::assess::{self, EarlierFinding, FailOn, Selected, StackSelector};
use crate::model::{
    About, Assessment, Cause, Failure, Reason, ScanStep, ScanStepKind, ScanStepState, Stack,
    wildcard,
};
use crate::text;

/// The contents of some files.
#[derive(Clone, Default)]
pub struct Snapshot {
    /// What the saved reports hold, and the AWS CLI's records assessed without accept rules.
    pub assessment: Assessment,
    pub taken_at: Option<Timestamp>,
    /// The names of the files.
    pub label: String,
    pub owner_tag: Option<String>,
    /// When the newest saved report was made, if any of the files is one.
    generated_at: Option<Timestamp>,
    interrupted: bool,
    since: Option<SinceReport>,
    alert: Option<Delivery>,
    fail_on: Option<FailOn>,
}

impl Snapshot {
    /// What the saved report found fixed since the one before it.
    pub fn fixed(&self) -> &[EarlierFinding] {
        self.since.as_ref().map_or(&[], |since| &since.fixed)
    }

    /// `-` is standard input.
    pub fn load(paths: &[PathBuf]) -> Result<Self, ReadError> {
        let mut found = FileContents::default();
        for path in paths.iter().unique() {
            let (name, bytes) = input::read(path)?;
            found.add(&InputFile::new(&name, &bytes)?)?;
        }
        Ok(found.into())
    }

    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self, ReadError> {
        let mut found = FileContents::default();
        found.add(&InputFile::new(name, bytes)?)?;
        Ok(found.into())
    }

    /// Whether it brings verdicts and acceptances of its own.
    pub fn is_saved_report(&self) -> bool {
        self.generated_at.is_some()
    }

    /// A saved report keeps its time and its outcome, whenever it is written again.
    pub fn report(&self, options: &Options) -> Report {
        let options = Options {
            now: self.generated_at.and(self.taken_at).unwrap_or(options.now),
            interrupted: self.interrupted,
            is_reopened: true,
            fail_on: options.fail_on.or(self.fail_on),
            owner_tag: options.owner_tag.clone().or(self.owner_tag.clone()),
            ..options.clone()
        };
        let mut report = Report::new(self.assessment.clone(), &options);
        if options.baseline.is_none() {
            report.since = self.since.clone();
        }
        report.alert = self.alert.clone().or(report.alert);
        report
    }

    /// Whether its findings are marked as new, changed or unchanged.
    pub fn is_compared(&self) -> bool {
        self.since.is_some()
    }

    /// Adds an error for each name that matches nothing, and for stacks whose tags are needed but
    /// not known.
    pub fn check_selection(&mut self, selector: &StackSelector, allow_missing: bool) {
        let count = |assessment: &Assessment, selector: &StackSelector, wanted| {
            assessment.stacks().filter(|it| selector.selects(assessment, &it.id) == wanted).count()
        };
        let tags =
            selector.tags.iter().map(|(key, value)| format!("--tag {key}={value}")).join(" ");
        let mut parts = (selector.names.iter())
            .map(|name| (format!("--stack {name} {tags}"), vec![name.clone()]))
            .collect_vec();
        parts.extend((parts.is_empty() && !tags.is_empty()).then(|| (tags.clone(), Vec::new())));
        let has_names = !selector.names.is_empty();
        for (label, names) in parts {
            let is_mistyped = |stack: &&Stack| {
                names.iter().any(|name| wildcard::matches_loosely(name, stack.short_name()))
            };
            let meant = self
                .assessment
                .stacks()
                .find(is_mistyped)
                .map(|stack| stack.short_name().to_owned());
            if count(&self.assessment, &StackSelector { names, ..selector.clone() }, Selected::Yes)
                == 0
            {
                let label = label.trim_end().to_owned();
                let failure = match meant {
                    Some(name) => Failure::new(
                        Cause::Other,
                        format!(
                            "No stack matches {label}, which differs in case or spaces. Did you mean {name}?"
                        ),
                    ),
                    None => Failure::new(Cause::NotFound, format!("No stack matches {label}.")),
                };
                let about =
                    if has_names { About::SelectedName(label) } else { About::Named(label) };
                let step = ScanStep { kind: ScanStepKind::Selection, about };
                self.assessment.steps.insert(step, ScanStepState::Failed(failure));
            }
        }
        if allow_missing {
            assess::allow_missing(&mut self.assessment);
        }
        if let unknown @ 1.. = count(&self.assessment, selector, Selected::Unknown) {
            let message = format!(
                "The tags of {} are not known, so this selection may be incomplete. Scan again, \
                 with permission for cloudformation:DescribeStacks.",
                text::count(unknown, "stack")
            );
            self.add_error("tags".to_owned(), message);
        }
        let instances =
            self.assessment.stacks().filter(|it| it.instance.is_some() && it.tags().is_none());
        if let left_out @ 1.. = instances.filter(|_| !tags.is_empty()).count() {
            let instances = text::count(left_out, "StackSet instance");
            self.add_note(format!("--tag leaves out {instances} whose tags are not known."));
        }
    }

    fn add_error(&mut self, name: String, message: String) {
        self.assessment.add_problem(About::Named(name), Reason::Quoted(message));
    }

    fn add_note(&mut self, note: String) {
        self.assessment.notes.push(note);
    }
}

#[derive(Default)]
struct FileContents {
    names: Vec<String>,
    reports: Vec<SavedReport>,
    records: CliRecords,
}

/// The members that tell one kind of document from another.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct DocumentShape<'a> {
    #[serde(rename = "format", borrow)]
    format: Option<&'a RawValue>,
    #[serde(borrow, alias = "Summaries", alias = "StackResourceDrift")]
    stack_resource_drifts: Option<&'a RawValue>,
    #[serde(borrow)]
    next_token: Option<&'a RawValue>,
    #[serde(borrow)]
    stack_resource_drift_status: Option<&'a RawValue>,
    #[serde(borrow)]
    stack_drift_detection_id: Option<&'a RawValue>,
}

impl FileContents {
    fn add(&mut self, input: &InputFile) -> Result<(), ReadError> {
        self.names.push(input.name.to_owned());
        input.documents()?.into_iter().try_for_each(|document| self.add_value(input, document, 0))
    }

    fn add_value(
        &mut self,
        input: &InputFile,
        value: &RawValue,
        depth: usize,
    ) -> Result<(), ReadError> {
        // A list of pages, each holding a list of records, and one more for `jq --slurp`.
        const DEEPEST: usize = 4;
        if depth > DEEPEST || !value.get().starts_with(['[', '{']) {
            return Err(input.foreign(value));
        }
        if value.get().starts_with('[') {
            let items: Vec<&RawValue> = input.parse(value)?;
            if items.is_empty() {
                self.records.end_page(input.name, self.records.len(), false);
            }
            return items.into_iter().try_for_each(|item| self.add_value(input, item, depth + 1));
        }
        match input.parse(value)? {
            DocumentShape { format: Some(format), .. } => match format.get().parse() {
                Ok(FORMAT) => self.reports.push(input.parse(value)?),
                Ok(newer) if newer > FORMAT => return Err(input.newer(newer)),
                _ => return Err(input.foreign(format)),
            },
            DocumentShape { stack_resource_drifts: Some(records), next_token, .. } => {
                let start = self.records.len();
                let is_empty = input.parse::<Vec<&RawValue>>(records).is_ok_and(|it| it.is_empty());
                if !is_empty {
                    self.add_value(input, records, depth + 1)?;
                }
                self.records.end_page(input.name, start, next_token.is_some());
            }
            DocumentShape { stack_resource_drift_status: Some(_), .. } => {
                self.records.add(input.name, input.parse(value)?);
            }
            DocumentShape { stack_drift_detection_id: Some(_), .. } => {
                self.records.add_detection(input.name, input.parse(value)?);
            }
            _ => return Err(input.foreign(value)),
        }
        Ok(())
    }
}

impl From<FileContents> for Snapshot {
    fn from(found: FileContents) -> Self {
        let mut snapshot = Self { label: found.names.join(", "), ..Self::default() };
        let is_predeploy = found.records.len() == 0
            && !found.reports.is_empty()
            && found.reports.iter().all(|report| report.predeploy);
        for report in found.reports.into_iter().sorted_by_key(|report| report.generated_at) {
            restore::report(&mut snapshot, report);
        }
        snapshot.taken_at = snapshot.generated_at;
        let has_records = found.records.len() > 0;
        found.records.restore(&mut snapshot);
        if has_records {
            let checked_at = snapshot.assessment.stacks().filter_map(|it| it.checked_at).max();
            snapshot.taken_at = snapshot.taken_at.max(checked_at);
        } else if !snapshot.is_saved_report() {
            snapshot.add_error(snapshot.label.clone(), aws_cli::NO_RECORD.to_owned());
        }
        merge::mark_partly_checked(&mut snapshot.assessment);
        match is_predeploy {
            true => snapshot.assessment.is_predeploy = true,
            false => assess::deployment::forget_predictions(&mut snapshot.assessment),
        }
        snapshot
    }
}

//! Drift records as the AWS CLI and AWS Tools for PowerShell print them.

use std::collections::{BTreeMap, HashMap, HashSet};

use itertools::{EitherOrBoth, Itertools};
use jiff::Timestamp;
use jiff::civil::Date;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::input::{as_text, documents};
use super::{Snapshot, merge};
use crate::assess::accept::Rules;
use crate::assess::assess;
use crate::model::{
    Difference, DifferenceKind, Estate, Event, Extent, Inventory, ObservedResource, Reading,
    ResourceDrift, ResourceStatus, StackId,
};

pub(super) const NO_RECORD: &str = "There is no drift record here, which does not show that a \
    stack is in sync: it may never have been checked. Run `cfndrift scan`.";

/// A `StackResourceDrift`, of which a `--query` may have kept only a part.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct CliDriftRecord {
    stack_id: Option<String>,
    logical_resource_id: String,
    physical_resource_id: Option<String>,
    resource_type: Option<String>,
    expected_properties: Option<Value>,
    actual_properties: Option<Value>,
    #[serde(default, deserialize_with = "differences")]
    property_differences: Vec<PropertyDifference>,
    #[serde(deserialize_with = "constant")]
    stack_resource_drift_status: String,
    drift_status_reason: Option<String>,
    module_info: Option<ModuleInfo>,
    #[serde(default, deserialize_with = "timestamp")]
    timestamp: Option<Timestamp>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct PropertyDifference {
    property_path: String,
    #[serde(default)]
    expected_value: Value,
    #[serde(default)]
    actual_value: Value,
    #[serde(deserialize_with = "constant")]
    difference_type: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ModuleInfo {
    type_hierarchy: Option<String>,
}

/// The reply to `detect-stack-drift`, which is only an id, or to
/// `describe-stack-drift-detection-status`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct DetectionReply {
    stack_id: Option<String>,
    #[serde(default, deserialize_with = "constant")]
    detection_status: String,
    drifted_stack_resource_count: Option<usize>,
    #[serde(default, deserialize_with = "constant")]
    stack_drift_status: String,
    #[serde(default, deserialize_with = "timestamp")]
    timestamp: Option<Timestamp>,
}

/// The records of all files, and what their pages say of one another.
#[derive(Default)]
pub(super) struct CliRecords {
    resources: Vec<(StackId, ObservedResource)>,
    /// The file of each stack's last page with a `NextToken`, and the logical ids on all such
    /// pages.
    continued: BTreeMap<StackId, (String, HashSet<String>)>,
    /// The logical ids on each of a stack's pages without one.
    last_pages: HashMap<StackId, Vec<HashSet<String>>>,
    /// The file of an empty page with a `NextToken` that no last page has followed.
    continued_empty: Option<String>,
    /// The files of the empty last pages. Such a page does not say which stack it belongs to.
    empty_last_pages: Vec<String>,
    /// The different records without a `StackId` that a file has for a logical id.
    anonymous: HashMap<(String, String), Vec<ObservedResource>>,
    /// The last detection status that was given for each stack, and its file.
    detections: BTreeMap<StackId, (String, DetectionReply)>,
}

impl CliRecords {
    pub fn len(&self) -> usize {
        self.resources.len()
    }

    pub fn add(&mut self, file: &str, mut drift: CliDriftRecord) {
        let stack = drift.stack_id.take();
        let resource = ObservedResource::from(drift);
        let stack = stack.unwrap_or_else(|| self.anonymous_stack(file, &resource));
        self.resources.push((StackId::new(stack), resource));
    }

    pub fn add_detection(&mut self, file: &str, mut reply: DetectionReply) {
        if let Some(stack) = reply.stack_id.take() {
            self.detections.insert(StackId::new(stack), (file.to_owned(), reply));
        }
    }

    /// Without a `StackId` the file's name is used. Two different records with the same logical id
    /// may be from two stacks, so the second goes under another name and replaces nothing.
    fn anonymous_stack(&mut self, file: &str, resource: &ObservedResource) -> String {
        let seen =
            self.anonymous.entry((file.to_owned(), resource.logical_id.clone())).or_default();
        if seen.last() != Some(resource) {
            seen.push(resource.clone());
        }
        if seen.len() > 1 { format!("{file} ({})", seen.len()) } else { file.to_owned() }
    }

    /// Notes that the records from `start` on were one page.
    pub fn end_page(&mut self, file: &str, start: usize, is_continued: bool) {
        let page = self.resources.get(start..).unwrap_or_default();
        let logical_ids = page.iter().map(|(_, resource)| resource.logical_id.clone());
        match (page.first().map(|(stack, _)| stack.clone()), is_continued) {
            (Some(stack), true) => {
                let (last_file, seen) = self.continued.entry(stack).or_default();
                file.clone_into(last_file);
                seen.extend(logical_ids);
            }
            (Some(stack), false) => {
                self.last_pages.entry(stack).or_default().push(logical_ids.collect())
            }
            (None, false) => self.empty_last_pages.push(file.to_owned()),
            (None, true) => self.continued_empty = Some(file.to_owned()),
        }
        self.continued_empty.take_if(|_| !is_continued);
    }

    pub fn restore(self, snapshot: &mut Snapshot) {
        let mut estate = Estate::default();
        let reading = Reading { extent: Extent::RecordsOnly, read_at: Timestamp::MIN };
        let stacks = self.resources.into_iter().into_group_map();
        for (stack, (file, reply)) in self.detections {
            if let Some(problem) = reply.problem(stacks.get(&stack).map_or(&[], Vec::as_slice)) {
                snapshot.add_error(file, format!("The detection of {stack} {problem}"));
            }
        }
        for (stack, resources) in stacks.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)) {
            estate.apply(Event::Loaded(stack, Ok(Inventory { reading, resources })));
        }
        for stack in assess(&estate, &Rules::default(), Date::MIN).stacks.into_values() {
            merge::add_partial(&mut snapshot.assessment, stack);
        }
        // A last page that repeats a resource belongs to another listing.
        let unended = self.continued.into_iter().filter_map(|(stack, (file, seen))| {
            let mut last_pages = self.last_pages.get(&stack).into_iter().flatten();
            (!last_pages.any(|page| page.is_disjoint(&seen))).then_some(file)
        });
        let unended = unended.chain(self.continued_empty).unique();
        for page in unended.zip_longest(self.empty_last_pages) {
            let more = "Its NextToken shows that more records follow. Open the remaining pages \
                together with this file, or run the AWS CLI without --max-results.";
            match page {
                EitherOrBoth::Both(..) => {}
                EitherOrBoth::Left(file) => snapshot.add_error(file, more.to_owned()),
                EitherOrBoth::Right(file) => snapshot.add_error(file, NO_RECORD.to_owned()),
            }
        }
        if !estate.stacks.is_empty() {
            let note =
                "The AWS CLI's output leaves out unchecked resources, so coverage is unknown.";
            snapshot.add_note(note.to_owned());
        }
    }
}

impl DetectionReply {
    /// Why these records may not be the whole result of the detection.
    fn problem(&self, resources: &[ObservedResource]) -> Option<String> {
        if self.detection_status != "DETECTION_COMPLETE" {
            return Some("failed or had not finished. Run `cfndrift scan`.".to_owned());
        }
        let drifted =
            resources.iter().filter(|it| it.record.as_ref().is_some_and(|it| it.status.is_drift()));
        let drifted = drifted.unique_by(|it| &it.logical_id).count();
        let newest = resources.iter().filter_map(ObservedResource::checked_at).max();
        if drifted == 0
            && newest.is_some()
            && newest.map(Timestamp::as_second) < self.timestamp.map(Timestamp::as_second)
        {
            return Some("is newer than the records. Save them again.".to_owned());
        }
        if self.stack_drift_status == "UNKNOWN" {
            return Some("could not read every resource. Run `cfndrift scan`.".to_owned());
        }
        let least = usize::from(self.stack_drift_status == "DRIFTED");
        let missing =
            self.drifted_stack_resource_count.unwrap_or(0).max(least).saturating_sub(drifted);
        (missing > 0).then(|| {
            format!("found {missing} more drifted than the records show. Save all of its records.")
        })
    }
}

impl From<CliDriftRecord> for ObservedResource {
    fn from(drift: CliDriftRecord) -> Self {
        let differences = drift.property_differences.into_iter().map(|it| Difference {
            path: it.property_path.into(),
            kind: DifferenceKind::parse(&it.difference_type),
            expected: as_text(it.expected_value),
            actual: as_text(it.actual_value),
        });
        let record = ResourceDrift {
            is_recheck: false,
            status: ResourceStatus::parse(&drift.stack_resource_drift_status),
            checked_at: drift.timestamp,
            read_at: drift.timestamp.unwrap_or_default(),
            documents: documents(drift.expected_properties, drift.actual_properties),
            differences: differences.collect(),
            reason: drift.drift_status_reason,
        };
        Self {
            logical_id: drift.logical_resource_id,
            physical_id: drift.physical_resource_id,
            resource_type: drift.resource_type.unwrap_or_default(),
            module: drift.module_info.and_then(|module| module.type_hierarchy),
            record: Some(record.into()),
            ..Self::default()
        }
    }
}

/// PowerShell writes a constant as `{"Value": "MODIFIED"}`.
fn constant<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let value = Value::deserialize(deserializer)?;
    String::deserialize(value.get("Value").unwrap_or(&value)).map_err(D::Error::custom)
}

/// Below its `-Depth`, `ConvertTo-Json` writes the name of the class in place of a difference.
/// Triage then finds the difference in the documents.
fn differences<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<PropertyDifference>, D::Error> {
    let values = Option::<Vec<Value>>::deserialize(deserializer)?.into_iter().flatten();
    let written = values.filter(|it| it != "Amazon.CloudFormation.Model.PropertyDifference");
    written.map(|it| serde_json::from_value(it).map_err(D::Error::custom)).collect()
}

/// ISO 8601, seconds since 1970, or Windows PowerShell's `/Date(milliseconds)/`.
fn timestamp<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Timestamp>, D::Error> {
    let Some(text) = Option::<Value>::deserialize(deserializer)?.map(as_text) else {
        return Ok(None);
    };
    let since_1970 = || {
        let seconds = text.parse::<f64>().ok().filter(|seconds| seconds.is_finite())?;
        Timestamp::from_millisecond((seconds * 1000.0).round() as i64).ok()
    };
    let powershell = || {
        let milliseconds = text.strip_prefix("/Date(")?.split([')', '+', '-']).next()?;
        Timestamp::from_millisecond(milliseconds.parse().ok()?).ok()
    };
    let time = text.parse().ok().or_else(since_1970).or_else(powershell).ok_or_else(|| {
        D::Error::custom(format!(
            "{text} is neither ISO 8601 with an offset nor seconds since 1970"
        ))
    })?;
    Ok(Some(time))
}

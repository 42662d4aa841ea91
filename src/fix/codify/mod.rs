//! Makes a template match what is live, and touches nothing else.

mod origin;
mod patch;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::HashSet;

use serde_json::Value;

use super::drifted_value::{self, DriftedValue, DriftedValues};
use crate::model::{Finding, PropertyPath, Resource, ResourceStatus, Segment, Subject, Verdict};
use crate::template::{EditOperation, Template, TemplateEdit, is_function};
use crate::triage::mask;
pub use origin::SkipReason;
use origin::{ResourceDefinition, TemplateLocation};

#[derive(Clone, Copy, Debug, Default)]
pub struct CodifyOptions {
    /// Show the template's own secrets as context. A live secret is never written, even so.
    pub reveal: bool,
    /// Also write what looks like a false alarm.
    pub suspect: bool,
}

/// One drifted value, and whether the patch covers it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodifiedValue {
    pub logical_id: String,
    pub path: String,
    /// Masked unless revealed. `None` where the live resource has no such value.
    pub live: Option<String>,
    pub result: Result<(), SkipReason>,
}

impl CodifiedValue {
    /// Why the patch does not cover it, if it does not.
    pub fn skip_message(&self) -> Option<String> {
        let reason = self.result.as_ref().err()?;
        let live = match (&self.live, reason) {
            (Some(live), SkipReason::Source { .. } | SkipReason::Transform(_)) => {
                format!(" The live value is {live}.")
            }
            _ => String::new(),
        };
        let (Self { logical_id, path, .. }, reason) = (self, reason.to_string());
        Some(format!("{logical_id}{path} is left alone: {}.{live}", reason.trim_end_matches('.')))
    }

    /// What to do about it in code that generates the template.
    pub fn instruction(&self) -> String {
        match (&self.live, &self.result) {
            (
                _,
                Err(it @ (SkipReason::Deleted | SkipReason::Unlocated | SkipReason::Suspect(_))),
            ) => it.to_string(),
            (Some(live), _) => live.clone(),
            (None, _) => "remove it".to_owned(),
        }
    }
}

#[derive(Debug)]
pub struct TemplatePatch<'a> {
    pub outcomes: Vec<CodifiedValue>,
    original: &'a Template,
    patched: Template,
    secret_lines: HashSet<&'a str>,
    options: CodifyOptions,
}

impl<'a> TemplatePatch<'a> {
    pub fn new<'r>(
        template: &'a Template,
        resources: impl IntoIterator<Item = &'r Resource>,
        options: CodifyOptions,
    ) -> Self {
        let mut codified = Self {
            outcomes: Vec::new(),
            original: template,
            patched: template.clone(),
            secret_lines: if options.reveal { HashSet::new() } else { template.secret_lines() },
            options,
        };
        resources.into_iter().for_each(|resource| codified.take(resource));
        codified
    }

    /// A unified diff, empty if nothing could be written.
    pub fn patch(&self, file: &str) -> String {
        self.patch_to(&self.patched, file).unwrap_or_default()
    }

    fn patch_to(&self, edited: &Template, file: &str) -> Option<String> {
        patch::unified(self.original.text(), edited.text(), file, &self.secret_lines)
    }

    fn take(&mut self, resource: &Resource) {
        let mut drift = DriftedValues::of(resource);
        if let Ok(definition) = ResourceDefinition::of(self.original, resource) {
            drift
                .open_strings(|expected, it| definition.is_structured(expected, &it.expected.path));
        }
        let mut outcomes = Vec::new();
        let mut edits = Vec::new();
        for (position, drifted) in drift.values.iter().enumerate() {
            let result = self.plan(resource, &drift, drifted).map(|edit| {
                edits.push((edit, position));
            });
            let path = PropertyPath::of(drifted.path()).to_string();
            let live = drifted.actual.value.as_ref().map(|value| self.shown(drifted, value));
            outcomes.push(CodifiedValue {
                logical_id: resource.logical_id.clone(),
                path,
                live,
                result,
            });
        }
        edits.sort_by_cached_key(|(edit, position)| order(edit, *position));
        for (edit, position) in edits {
            if let (Err(reason), Some(outcome)) = (self.make(&edit), outcomes.get_mut(position)) {
                outcome.result = Err(reason);
            }
        }
        self.outcomes.append(&mut outcomes);

        let valueless = resource.findings().iter().filter(|it| it.subject == Subject::Unexplained);
        let unlocated = drift.unlocated.into_iter().chain(valueless).map(|finding| {
            (
                finding.difference().map(|it| it.path.to_string()).unwrap_or_default(),
                SkipReason::Unlocated,
            )
        });
        let deleted = resource.status() == ResourceStatus::Deleted;
        for (path, reason) in unlocated.chain(deleted.then(|| (String::new(), SkipReason::Deleted)))
        {
            let logical_id = resource.logical_id.clone();
            self.outcomes.push(CodifiedValue { logical_id, path, live: None, result: Err(reason) });
        }
    }

    fn plan(
        &self,
        resource: &Resource,
        drift: &DriftedValues,
        it: &DriftedValue,
    ) -> Result<TemplateEdit, SkipReason> {
        if it.finding.verdict == Verdict::Suspect && !self.options.suspect {
            return Err(SkipReason::Suspect(it.finding.reason.clone().unwrap_or_default()));
        }
        let [expected, actual] = drift.documents.as_ref().ok_or(SkipReason::NoDocuments)?;
        let definition = ResourceDefinition::of(self.original, resource)?;
        let found = definition.follow(expected, actual, it);
        let live = it.actual.value.as_ref();
        let live = live.map(|value| writable(it.finding, it.path(), value)).transpose();
        // Where the value comes from is the more useful thing to say, so it comes first.
        let (TemplateLocation { path, exists }, live) = (found?, live?);
        let operation = match live {
            Some(value) if exists => EditOperation::Set(value),
            Some(value) => EditOperation::Insert(value),
            None if it.finding.secret && !self.options.reveal => {
                return Err(SkipReason::BesideSecret);
            }
            None => EditOperation::Remove,
        };
        Ok(TemplateEdit { path, operation })
    }

    fn make(&mut self, edit: &TemplateEdit) -> Result<(), SkipReason> {
        let edited = self.patched.edited(edit).ok_or(SkipReason::FailedVerification)?;
        if !self.secret_lines.is_empty() && self.patch_to(&edited, "").is_none() {
            return Err(SkipReason::BesideSecret);
        }
        self.patched = edited;
        Ok(())
    }

    fn shown(&self, drifted: &DriftedValue, value: &Value) -> String {
        match (self.options.reveal, drifted.finding.secret) {
            (true, _) => value.to_string(),
            (false, true) => "<masked>".to_owned(),
            (false, false) => mask::value(&PropertyPath::of(drifted.path()), value).to_string(),
        }
    }
}

/// Sorts edits from the end of the template to the start, so that no edit moves a later one. In a
/// map, insertions come before removals, so the map is never empty in between.
fn order(edit: &TemplateEdit, position: usize) -> impl Ord + use<> {
    let mut place = edit.path.clone();
    let in_list = matches!(place.last(), Some(Segment::Index(_)));
    place.pop_if(|_| !in_list);
    let is_insertion = matches!(edit.operation, EditOperation::Insert(_));
    // Several elements inserted at one index end up in reverse order, so insert the last one first.
    let sequence = if in_list { usize::MAX - position } else { position };
    (Reverse(place), is_insertion == in_list, sequence)
}

/// The live value as a template may hold it.
fn writable(finding: &Finding, path: &[Segment], value: &Value) -> Result<Value, SkipReason> {
    if finding.secret
        || drifted_value::holds_mask(value)
        || mask::value(&PropertyPath::of(path), value) != *value
    {
        return Err(SkipReason::Secret);
    }
    let keys = path.iter().map(Segment::to_string);
    if drifted_value::holds_dynamic_reference(value)
        || keys.chain(keys_within(value)).any(|key| is_function(&key) || key == "<<")
    {
        return Err(SkipReason::ReadsAsCode);
    }
    let is_reserved = |tag: &Value| tag["Key"].as_str().is_some_and(|it| it.starts_with("aws:"));
    match value {
        tag if is_reserved(tag) => Err(SkipReason::ReservedTag),
        Value::Array(items) => Ok(items.iter().filter(|it| !is_reserved(it)).cloned().collect()),
        other => Ok(other.clone()),
    }
}

fn keys_within(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(keys_within).collect(),
        Value::Object(map) => {
            map.keys().cloned().chain(map.values().flat_map(keys_within)).collect()
        }
        _ => Vec::new(),
    }
}

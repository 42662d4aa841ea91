//! Makes a template match what is live, and touches nothing else.

mod origin;
mod patch;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::HashSet;

use serde_json::Value;

use super::deviation::{self, Deviation, Drift};
use super::template::{Edit, Operation, Template, is_function};
use crate::model::{Finding, PropertyPath, Resource, ResourceStatus, Segment, Subject, Verdict};
use crate::triage::mask;
pub use origin::Obstacle;
use origin::{Definition, Found};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Show the template's own secrets as context. A live secret is never written, even so.
    pub reveal: bool,
    /// Also write what looks like a false alarm.
    pub suspect: bool,
}

/// What became of one drifted value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub logical_id: String,
    pub path: String,
    /// Masked unless revealed. `None` where the live resource has no such value.
    pub live: Option<String>,
    pub result: Result<(), Obstacle>,
}

impl Outcome {
    /// Why the patch does not cover it, if it does not.
    pub fn left_alone(&self) -> Option<String> {
        let obstacle = self.result.as_ref().err()?;
        let live = match (&self.live, obstacle) {
            (Some(live), Obstacle::Source { .. } | Obstacle::Transform(_)) => {
                format!(" The live value is {live}.")
            }
            _ => String::new(),
        };
        let (Self { logical_id, path, .. }, reason) = (self, obstacle.to_string());
        Some(format!("{logical_id}{path} is left alone: {}.{live}", reason.trim_end_matches('.')))
    }

    /// What to do about it in code that generates the template.
    pub fn instruction(&self) -> String {
        match (&self.live, &self.result) {
            (_, Err(it @ (Obstacle::Deleted | Obstacle::Unplaced | Obstacle::Suspect(_)))) => {
                it.to_string()
            }
            (Some(live), _) => live.clone(),
            (None, _) => "remove it".to_owned(),
        }
    }
}

#[derive(Debug)]
pub struct Codified<'a> {
    pub outcomes: Vec<Outcome>,
    original: &'a Template,
    patched: Template,
    secret_lines: HashSet<&'a str>,
    options: Options,
}

impl<'a> Codified<'a> {
    pub fn new<'r>(
        template: &'a Template,
        resources: impl IntoIterator<Item = &'r Resource>,
        options: Options,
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
        let mut drift = Drift::of(resource);
        if let Ok(definition) = Definition::of(self.original, resource) {
            drift
                .open_strings(|expected, it| definition.is_structured(expected, &it.expected.path));
        }
        let mut outcomes = Vec::new();
        let mut edits = Vec::new();
        for (position, deviation) in drift.deviations.iter().enumerate() {
            let result = self.plan(resource, &drift, deviation).map(|edit| {
                edits.push((edit, position));
            });
            let path = PropertyPath::of(deviation.path()).to_string();
            let live = deviation.actual.value.as_ref().map(|value| self.shown(deviation, value));
            outcomes.push(Outcome { logical_id: resource.logical_id.clone(), path, live, result });
        }
        edits.sort_by_cached_key(|(edit, position)| order(edit, *position));
        for (edit, position) in edits {
            if let (Err(obstacle), Some(outcome)) = (self.make(&edit), outcomes.get_mut(position)) {
                outcome.result = Err(obstacle);
            }
        }
        self.outcomes.append(&mut outcomes);

        let valueless = resource.findings().iter().filter(|it| it.subject == Subject::Unexplained);
        let unplaced = drift.unplaced.into_iter().chain(valueless).map(|finding| {
            (
                finding.difference().map(|it| it.path.to_string()).unwrap_or_default(),
                Obstacle::Unplaced,
            )
        });
        let deleted = resource.status() == ResourceStatus::Deleted;
        for (path, obstacle) in unplaced.chain(deleted.then(|| (String::new(), Obstacle::Deleted)))
        {
            let logical_id = resource.logical_id.clone();
            self.outcomes.push(Outcome { logical_id, path, live: None, result: Err(obstacle) });
        }
    }

    fn plan(&self, resource: &Resource, drift: &Drift, it: &Deviation) -> Result<Edit, Obstacle> {
        if it.finding.verdict == Verdict::Suspect && !self.options.suspect {
            return Err(Obstacle::Suspect(it.finding.reason.clone().unwrap_or_default()));
        }
        let [expected, actual] = drift.documents.as_ref().ok_or(Obstacle::NoDocuments)?;
        let definition = Definition::of(self.original, resource)?;
        let found = definition.follow(expected, actual, it);
        let live = it.actual.value.as_ref();
        let live = live.map(|value| writable(it.finding, it.path(), value)).transpose();
        // Where the value comes from is the more useful thing to say, so it comes first.
        let (Found { path, exists }, live) = (found?, live?);
        let operation = match live {
            Some(value) if exists => Operation::Set(value),
            Some(value) => Operation::Insert(value),
            None if it.finding.secret && !self.options.reveal => {
                return Err(Obstacle::BesideSecret);
            }
            None => Operation::Remove,
        };
        Ok(Edit { path, operation })
    }

    fn make(&mut self, edit: &Edit) -> Result<(), Obstacle> {
        let edited = self.patched.edited(edit).ok_or(Obstacle::Unproven)?;
        if !self.secret_lines.is_empty() && self.patch_to(&edited, "").is_none() {
            return Err(Obstacle::BesideSecret);
        }
        self.patched = edited;
        Ok(())
    }

    fn shown(&self, deviation: &Deviation, value: &Value) -> String {
        match (self.options.reveal, deviation.finding.secret) {
            (true, _) => value.to_string(),
            (false, true) => "<masked>".to_owned(),
            (false, false) => mask::value(&PropertyPath::of(deviation.path()), value).to_string(),
        }
    }
}

/// Later places first, so that no edit moves one still to be made. Within a map, additions go
/// before removals, so that it is never empty on the way.
fn order(edit: &Edit, position: usize) -> impl Ord + use<> {
    let mut place = edit.path.clone();
    let in_list = matches!(place.last(), Some(Segment::Index(_)));
    place.pop_if(|_| !in_list);
    let is_insertion = matches!(edit.operation, Operation::Insert(_));
    // Elements inserted at one index push one another along, so the last goes in first.
    let sequence = if in_list { usize::MAX - position } else { position };
    (Reverse(place), is_insertion == in_list, sequence)
}

/// The live value as a template may hold it.
fn writable(finding: &Finding, path: &[Segment], value: &Value) -> Result<Value, Obstacle> {
    if finding.secret
        || deviation::holds_mask(value)
        || mask::value(&PropertyPath::of(path), value) != *value
    {
        return Err(Obstacle::Secret);
    }
    let keys = path.iter().map(Segment::to_string);
    if deviation::holds_dynamic_reference(value)
        || keys.chain(keys_within(value)).any(|key| is_function(&key) || key == "<<")
    {
        return Err(Obstacle::ReadsAsCode);
    }
    let is_reserved = |tag: &Value| tag["Key"].as_str().is_some_and(|it| it.starts_with("aws:"));
    match value {
        tag if is_reserved(tag) => Err(Obstacle::ReservedTag),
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

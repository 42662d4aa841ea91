//! Makes a template match what is live, and touches nothing else.

mod origin;
mod patch;
mod sam;
#[cfg(test)]
mod tests;
mod undeclared;

use std::cmp::Reverse;
use std::collections::HashSet;

use itertools::Itertools;
use serde_json::Value;

use super::drifted_value::{self, DriftedValue, DriftedValues, PropertyValue, leaves};
use crate::assess::Doubt;
use crate::mask;
use crate::model::{
    Finding, PropertyPath, Resource, Segment, Severity, Source, Stack, Subject, Verdict,
};
use crate::template::{EditOperation, Template, TemplateEdit, is_function};
pub use origin::SkipReason;
use origin::{ResourceDefinition, TemplateLocation};
pub use patch::PatchTarget;

#[derive(Clone, Copy, Debug, Default)]
pub struct CodifyOptions {
    /// Show the template's own secrets as context, and write the values of variables and
    /// parameters. A live secret is never written, even so.
    pub reveal: bool,
    /// Also write what looks like a false alarm.
    pub suspect: bool,
    pub skip_critical: bool,
}

/// One drifted value, and whether the patch covers it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodifiedValue {
    pub logical_id: String,
    pub path: String,
    /// Both are masked unless revealed, and `None` on a side that has no such value.
    pub deployed: Option<String>,
    pub live: Option<String>,
    /// The finding's headline, if the finding is critical.
    pub critical: Option<String>,
    /// Why another stack may declare the value already.
    pub caution: Option<String>,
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

    /// The change to make in code that generates the template, or why to make none.
    pub fn instruction(&self) -> String {
        match (&self.result, &self.deployed, &self.live) {
            (
                Err(
                    reason @ (SkipReason::Suspect(_)
                    | SkipReason::Critical
                    | SkipReason::Doubtful(_)
                    | SkipReason::NeedsResource(_)),
                ),
                ..,
            )
            | (Err(reason), None, None) => format!("left alone: {reason}"),
            (_, deployed, live) => {
                let [old, new] = [deployed, live].map(|it| it.as_deref().unwrap_or("(absent)"));
                format!("{old} → {new}")
            }
        }
    }

    /// A warning to show if the value is kept.
    pub fn critical_warning(&self) -> Option<String> {
        let headline = self.critical.as_ref()?;
        Some(format!("This makes a critical change permanent: {}: {headline}.", self.logical_id))
    }
}

/// The warnings for the changes that a patch contains.
pub fn patch_warnings(outcomes: &[CodifiedValue]) -> impl Iterator<Item = String> {
    let written = outcomes.iter().filter(|it| it.result.is_ok());
    let caution = |it: &CodifiedValue| Some(format!("{}: {}", it.logical_id, it.caution.as_ref()?));
    written.flat_map(move |it| [it.critical_warning(), caution(it)]).flatten().unique()
}

#[derive(Debug)]
pub struct TemplatePatch<'a> {
    pub outcomes: Vec<CodifiedValue>,
    original: &'a Template,
    stack: &'a Stack,
    /// The text with all edits so far.
    patched: String,
    secret_lines: HashSet<&'a str>,
    variable_lines: HashSet<&'a str>,
    options: CodifyOptions,
}

impl<'a> TemplatePatch<'a> {
    pub fn new<'r>(
        template: &'a Template,
        stack: &'a Stack,
        resources: impl IntoIterator<Item = &'r Resource>,
        options: CodifyOptions,
    ) -> Self {
        let mut codified = Self {
            outcomes: Vec::new(),
            original: template,
            stack,
            patched: template.text().to_owned(),
            secret_lines: if options.reveal { HashSet::new() } else { template.secret_lines() },
            variable_lines: if options.reveal { HashSet::new() } else { template.variable_lines() },
            options,
        };
        resources.into_iter().for_each(|resource| codified.add(resource));
        codified
    }

    /// A unified diff, empty if nothing could be written.
    pub fn patch(&self, file: PatchTarget<'_>) -> String {
        self.patch_to(&self.patched, file).unwrap_or_default()
    }

    fn patch_to(&self, edited: &str, file: PatchTarget<'_>) -> Option<String> {
        patch::unified(self.original.text(), edited, file, &self.secret_lines, &self.variable_lines)
    }

    fn add(&mut self, resource: &Resource) {
        let mut drift = DriftedValues::of(resource);
        undeclared::widen(&mut drift, resource);
        if let Ok(definition) = ResourceDefinition::of(self.original, resource) {
            drift
                .open_strings(|expected, it| definition.is_structured(expected, &it.expected.path));
        }
        let mut edits = drift.values.iter().map(|it| self.plan(resource, &drift, it)).collect_vec();
        loop {
            skip_half_renames(&drift.values, &mut edits);
            if self.apply(&resource.logical_id, &drift.values, &mut edits) {
                break;
            }
        }

        let skipped = |path: String, reason| CodifiedValue {
            logical_id: resource.logical_id.clone(),
            path,
            deployed: None,
            live: None,
            critical: None,
            caution: None,
            result: Err(reason),
        };
        for (it, edit) in drift.values.iter().zip(edits) {
            let shown = |side: &PropertyValue| Some(self.shown(resource, it, side.value.as_ref()?));
            let is_critical = it.finding.severity == Severity::Critical;
            let outcome = CodifiedValue {
                logical_id: resource.logical_id.clone(),
                path: mask::path(&PropertyPath::of(it.path())),
                deployed: shown(&it.expected),
                live: shown(&it.actual),
                critical: is_critical.then(|| it.finding.headline.clone()),
                // The caution of an undeclared value is about undoing it.
                caution: it.finding.caution.clone().filter(|_| it.finding.basis.is_template()),
                result: edit.map(drop),
            };
            self.outcomes.push(outcome);
        }
        let valueless = resource.findings.iter().filter(|it| it.subject == Subject::Unexplained);
        for finding in drift.unlocated.into_iter().chain(valueless) {
            let path = finding.difference().map(|it| mask::path(&it.path)).unwrap_or_default();
            self.outcomes.push(skipped(path, SkipReason::Unlocated));
        }
        if resource.is_deleted() {
            self.outcomes.push(skipped(String::new(), SkipReason::Deleted));
        }
    }

    /// Makes one resource's edits, and replaces each that fails with the reason. If that leaves
    /// half of a rename, it changes nothing and returns false.
    fn apply(
        &mut self,
        logical_id: &str,
        values: &[DriftedValue],
        edits: &mut [PlannedValue],
    ) -> bool {
        let planned = edits.iter().enumerate().filter_map(|(at, it)| Some((at, it.clone().ok()?)));
        let planned = planned.sorted_by_cached_key(|(at, edit)| order(edit, *at));
        let mut current = None;
        for (at, edit) in planned {
            current = current.or_else(|| Template::parse_to_edit(&self.patched, logical_id).ok());
            match current.as_ref().and_then(|it| it.edited(&edit)) {
                None => edits[at] = Err(SkipReason::FailedVerification),
                Some(edited) if self.shows_secret(edited.text()) => {
                    edits[at] = Err(SkipReason::BesideSecret);
                }
                edited => current = edited,
            }
        }
        if half_rename(values, edits).is_some() {
            return false;
        }
        if let Some(edited) = current {
            edited.text().clone_into(&mut self.patched);
        }
        true
    }

    fn shows_secret(&self, edited: &str) -> bool {
        !self.secret_lines.is_empty() && self.patch_to(edited, PatchTarget::default()).is_none()
    }

    fn plan(&self, resource: &Resource, drift: &DriftedValues, it: &DriftedValue) -> PlannedValue {
        if let Some(mistake) = self.original.json_mistake() {
            return Err(SkipReason::InvalidJson(mistake.clone()));
        }
        match Doubt::of(self.stack, resource, it.finding) {
            None | Some(Doubt::Caution(_)) => {}
            Some(doubt) => {
                return Err(SkipReason::Doubtful(mask::text(&doubt.to_string()).into_owned()));
            }
        }
        if it.finding.verdict == Verdict::Suspect && !self.options.suspect {
            return Err(SkipReason::Suspect(it.finding.reason.clone().unwrap_or_default()));
        }
        if it.finding.severity == Severity::Critical && self.options.skip_critical {
            return Err(SkipReason::Critical);
        }
        origin::require_property(resource, it)?;
        let [expected, actual] = drift.documents.as_ref().ok_or(SkipReason::NoDocuments)?;
        let definition = ResourceDefinition::of(self.original, resource)?;
        let found = definition.follow(expected, actual, it);
        let live = it.actual.value.as_ref();
        let live = live.map(|value| writable(it.finding, it.path(), value)).transpose();
        // Where the value comes from is the more useful thing to say, so it comes first.
        let (TemplateLocation { path, written }, live) = (found?, live?);
        if live.as_ref().is_some_and(|value| self.masked_variable(resource, it, value).is_some()) {
            return Err(SkipReason::Variable);
        }
        // A live read also compares with AWS's defaults. Writing one switch would unset the others.
        if it.finding.source == Source::Live && it.expected.value.is_some() && written.is_none() {
            return Err(SkipReason::Undeclared);
        }
        let operation = match (live, written) {
            (Some(value), Some(written)) => EditOperation::Set(typed_like(value, &written)),
            (Some(value), None) => EditOperation::Insert(value),
            (None, _) if it.finding.secret && !self.options.reveal => {
                return Err(SkipReason::BesideSecret);
            }
            (None, _) => EditOperation::Remove,
        };
        Ok(TemplateEdit { path, operation })
    }

    /// The value with masks, if it holds that of a variable which may not be shown.
    fn masked_variable(
        &self,
        resource: &Resource,
        drifted: &DriftedValue,
        value: &Value,
    ) -> Option<String> {
        let path = PropertyPath::of(drifted.path());
        mask::variable(&resource.resource_type, &path, &drifted_value::plain_text(value))
            .filter(|_| !self.options.reveal)
    }

    fn shown(&self, resource: &Resource, drifted: &DriftedValue, value: &Value) -> String {
        match (self.options.reveal, drifted.finding.secret) {
            (true, _) => value.to_string(),
            (false, true) => "<masked>".to_owned(),
            (false, false) => {
                let value = mask::value(&PropertyPath::of(drifted.path()), value);
                self.masked_variable(resource, drifted, &value).unwrap_or_else(|| value.to_string())
            }
        }
    }
}

/// The edit for one drifted value, or why there is none.
type PlannedValue = Result<TemplateEdit, SkipReason>;

/// A renamed key is a removal and an addition. Making only one would lose the value or double it.
fn skip_half_renames(values: &[DriftedValue], edits: &mut [PlannedValue]) {
    while let Some((planned, skipped)) = half_rename(values, edits) {
        let other = mask::path(&PropertyPath::of(values[skipped].path()));
        edits[planned] = Err(SkipReason::HalfOfRename(other));
    }
}

/// The positions of a planned edit and a skipped one that belong to one rename.
fn half_rename(values: &[DriftedValue], edits: &[PlannedValue]) -> Option<(usize, usize)> {
    let planned = edits.iter().positions(Result::is_ok);
    let skipped =
        edits.iter().positions(|it| !matches!(it, Ok(_) | Err(SkipReason::AlreadyMatches)));
    planned.cartesian_product(skipped).find(|&(a, b)| {
        may_be_rename(&values[a], &values[b]) || may_be_rename(&values[b], &values[a])
    })
}

/// Whether a removal and an addition are in one map or list, and share a finding or a value.
fn may_be_rename(removed: &DriftedValue, added: &DriftedValue) -> bool {
    let (Some(old), None, None, Some(new)) = (
        &removed.expected.value,
        &removed.actual.value,
        &added.expected.value,
        &added.actual.value,
    ) else {
        return false;
    };
    let shares_value = || {
        let new = leaves(new);
        leaves(old).iter().any(|leaf| new.contains(leaf))
    };
    removed.expected.path.split_last().is_some_and(|(_, parent)| parent == added.expected.path)
        && (std::ptr::eq(removed.finding, added.finding) || shares_value())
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

/// AWS reads some numbers and booleans as text. Where the template has one, it gets one again.
fn typed_like(live: Value, written: &Value) -> Value {
    let parsed = live.as_str().and_then(|text| {
        serde_json::from_str::<Value>(text).ok().filter(|it| drifted_value::plain_text(it) == text)
    });
    match (written, parsed) {
        (Value::Number(_), Some(typed @ Value::Number(_)))
        | (Value::Bool(_), Some(typed @ Value::Bool(_))) => typed,
        _ => live,
    }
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

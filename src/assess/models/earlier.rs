//! Makes the [`EarlierRead`] that the history keeps of a model, and reads it back.
//!
//! A value that may be secret is kept as a keyed digest, and so is one that the template has. To
//! read it back, each digest is looked up among those of the present values. One that is not found
//! belongs to a value that has changed.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

use super::ReportedChange;
use crate::assess::fate::canonical_value;
use crate::catalog::models::{self, CODE_HASH};
use crate::catalog::values::{holds_unknown, leaves, text};
use crate::diff;
use crate::mask::{self, MASK};
use crate::model::{
    CodeOrigin, ComparedModel, DigestKey, Earlier, EarlierRead, HeldPath, ModelObservation,
};

/// Stands for the hash of the deployed code, where the first read came after an upload.
pub(super) const DEPLOYED_CODE: &str = "as deployed";
const DIGEST: &str = "<digest ";
/// A longer text may be a script or a document, with a secret anywhere in it.
const LONGEST_KEPT_TEXT: usize = 200;

/// The earlier read of this very resource, and not of one that it has replaced.
#[derive(Clone, Copy)]
pub(super) struct Baseline<'a> {
    pub read: &'a EarlierRead,
    digests: Digests<'a>,
}

#[derive(Clone, Copy)]
struct Digests<'a> {
    key: &'a DigestKey,
    logical_id: &'a str,
}

impl Digests<'_> {
    fn of(self, value: &str) -> String {
        format!("{DIGEST}{}>", self.key.digest(self.logical_id, value))
    }

    fn of_code(self, declared: &Value) -> Option<String> {
        let code = declared.get("Code").filter(|code| !holds_unknown(code))?;
        Some(self.of(&canonical_value(&code.to_string())))
    }
}

impl<'a> Baseline<'a> {
    pub fn of(observation: &'a ModelObservation) -> Option<Self> {
        let Earlier::Read(read, key) = &observation.earlier else { return None };
        let digests = Digests { key, logical_id: &observation.logical_id };
        (read.resource == digests.of(&observation.physical_id)).then_some(Self { read, digests })
    }

    pub fn had_identifier(self, identifier: &str) -> bool {
        self.read.identifier == self.digests.of(identifier)
    }

    pub fn held(self, keys: &[String]) -> Option<&'a HeldPath> {
        self.read
            .held
            .iter()
            .find(|held| held.keys.starts_with(keys) || keys.starts_with(&held.keys))
    }

    /// Whether the function's template is known to declare the same code as it did then.
    pub fn declared_same_code(self, declared: &Value) -> bool {
        self.read.declared_code.is_some()
            && self.read.declared_code == self.digests.of_code(declared)
    }

    pub fn has_seen(self, held: &HeldPath, opaque: &str) -> bool {
        held.opaque.contains(&self.digests.of(opaque))
    }

    /// Its values, with those of `present` in the place of their digests.
    pub fn values(self, present: [&Value; 2]) -> Option<Value> {
        let mut known = HashMap::new();
        for document in present {
            each_text(&mut document.clone(), &mut |_, value| {
                known.insert(self.digests.of(&text(value)), value.clone());
            });
        }
        let mut values = diff::embedded(&self.read.values)?;
        each_text(&mut values, &mut |_, value| {
            if let Some(present) = value.as_str().and_then(|digest| known.get(digest)) {
                value.clone_from(present);
            }
        });
        Some(values)
    }
}

/// Puts a mask in the place of each digest, so that it can be shown.
pub(super) fn mask_digests(value: &mut Value) {
    each_text(value, &mut |_, value| {
        if value.as_str().is_some_and(|text| text.starts_with(DIGEST)) {
            *value = MASK.into();
        }
    });
}

/// The model without what only AWS sets.
pub fn settable(resource_type: &str, properties: &str) -> Option<Value> {
    fn strip(resource_type: &str, keys: &[&str], value: &mut Value) {
        let is_tags = keys.last().is_some_and(|key| key.contains("Tag"));
        let is_reserved = |name: &str| is_tags && name.starts_with("aws:");
        match value {
            Value::Array(elements) => {
                elements
                    .retain(|element| !diff::evidence::pair_name(element).is_some_and(is_reserved));
                elements.iter_mut().for_each(|element| strip(resource_type, keys, element));
            }
            Value::Object(members) => members.retain(|key, member| {
                let keys = [keys, &[key.as_str()]].concat();
                strip(resource_type, &keys, member);
                !is_reserved(key) && !models::is_read_only(resource_type, &keys)
            }),
            _ => {}
        }
    }
    let mut model = serde_json::from_str(properties).ok().filter(Value::is_object)?;
    strip(resource_type, &[], &mut model);
    Some(model)
}

/// What the history is to keep in the place of the read that this model was compared with.
/// `hidden_values` are those of the whole stack.
pub fn renewed(
    resource_type: &str,
    model: &ComparedModel,
    reported: &[ReportedChange],
    hidden_values: &[String],
    key: &DigestKey,
) -> Option<EarlierRead> {
    let observation = &*model.observation;
    let digests = Digests { key, logical_id: &observation.logical_id };
    let mut values = settable(resource_type, &observation.reply.as_ref().ok()?.properties)?;
    let declared = diff::embedded(&observation.declared)?;
    let baseline = Baseline::of(observation);
    let mut secrets = mask::secret_values(resource_type, &values);
    if let Some(baseline) = baseline.filter(|_| !model.held.is_empty()) {
        let earlier = baseline.values([&values, &declared])?;
        model.held.iter().for_each(|held| copy(&earlier, &mut values, &held.keys));
        secrets.extend(mask::secret_values(resource_type, &values));
    }
    let (taken_back, left): (Vec<_>, Vec<_>) =
        reported.iter().partition(|change| change.take_back(&mut values));
    // With a changed value in the first read, `undo` would reverse the fix.
    if baseline.is_none() && left.iter().any(|change| change.needs_attention) {
        return None;
    }
    if !taken_back.is_empty() {
        secrets.extend(mask::secret_values(resource_type, &values));
    }
    if model.code == CodeOrigin::Uploaded {
        values[CODE_HASH] = DEPLOYED_CODE.into();
    }
    let declared_code = digests.of_code(&declared).filter(|_| resource_type == models::FUNCTION);
    let declared: HashSet<_> = leaves(&declared).into_iter().map(|(_, leaf)| leaf).collect();
    // A value that was secret stays so, also when the property that showed that has changed.
    let earlier = observation.earlier.read().map_or("", |read| &read.values);
    let distinctive = hidden_values.iter().filter(|hidden| hidden.len() >= mask::SHORTEST_COPY);
    let distinctive: Vec<_> = distinctive.cloned().collect();
    let was_digest = |text: &str| earlier.contains(DIGEST) && earlier.contains(&digests.of(text));
    each_text(&mut values, &mut |key, value| {
        let text = text(value);
        let is_content = key.is_some_and(|key| {
            text.len() > LONGEST_KEPT_TEXT
                || ["UserData", "Content", "Script"].iter().any(|name| key.ends_with(name))
        });
        let is_declared =
            key.is_some() && text.len() >= mask::SHORTEST_COPY && declared.contains(&text);
        if !text.is_empty()
            && !text.starts_with(DIGEST)
            && text != DEPLOYED_CODE
            && (is_content
                || was_digest(&text)
                || is_declared
                || secrets.contains(&text)
                || hidden_values.contains(&text)
                || mask::has_copy(&text, &distinctive))
        {
            *value = digests.of(&text).into();
        }
    });
    let held = model.held.iter().map(|held| HeldPath {
        keys: held.keys.clone(),
        since: held.since,
        seen_by: held.seen_by.clone(),
        opaque: held.opaque.iter().map(|value| digests.of(value)).collect(),
    });
    let held = held.chain(taken_back.iter().map(|change| HeldPath {
        keys: change.keys(),
        since: change.since,
        seen_by: Some(observation.role.clone()),
        opaque: Vec::new(),
    }));
    // The read stands for the other history's only if it has every value that was changed.
    let reported_since = taken_back.iter().map(|change| change.since).filter(|_| left.is_empty());
    let first_read_at =
        observation.earlier.read().map_or(observation.read_at, |it| it.first_read_at);
    let continued =
        baseline.filter(|baseline| baseline.read.deployed_at == observation.deployed_at);
    Some(EarlierRead {
        resource: digests.of(&observation.physical_id),
        identifier: digests.of(&observation.identifier),
        role: continued.map_or(&observation.role, |baseline| &baseline.read.role).clone(),
        deployed_at: observation.deployed_at,
        first_read_at: reported_since.fold(first_read_at, Ord::min),
        unchanged_since: model.unchanged_since,
        read_at: observation.read_at,
        values: values.to_string(),
        held: held.collect(),
        drifted: model.drifted.clone(),
        declared_code: declared_code.or_else(|| continued?.read.declared_code.clone()),
        has_unchecked_code: model.code == CodeOrigin::Unknown,
    })
}

/// Gives `to` the value that `from` has at these keys, or takes it away if `from` has none.
pub(super) fn copy(from: &Value, to: &mut Value, keys: &[String]) {
    let ([key, rest @ ..], Some(members)) = (keys, to.as_object_mut()) else { return };
    match (from.get(key), rest) {
        (Some(value), []) => drop(members.insert(key.clone(), value.clone())),
        (None, []) => drop(members.shift_remove(key)),
        (Some(inner), _) => {
            copy(inner, members.entry(key).or_insert_with(|| Map::new().into()), rest)
        }
        (None, _) => {
            members.get_mut(key).into_iter().for_each(|inner| copy(&Value::Null, inner, rest))
        }
    }
}

/// Visits each string and number with the key above it, and each key with `None`.
fn each_text(document: &mut Value, visit: &mut dyn FnMut(Option<&str>, &mut Value)) {
    fn walk(key: &str, value: &mut Value, visit: &mut dyn FnMut(Option<&str>, &mut Value)) {
        match value {
            Value::Null | Value::Bool(_) => {}
            Value::String(_) | Value::Number(_) => visit(Some(key), value),
            Value::Array(elements) => {
                elements.iter_mut().for_each(|element| walk(key, element, visit))
            }
            Value::Object(members) => {
                for (key, mut member) in std::mem::take(members) {
                    walk(&key, &mut member, visit);
                    let mut key = key.into();
                    visit(None, &mut key);
                    members.insert(text(&key), member);
                }
            }
        }
    }
    walk("", document, visit);
}

//! Masks the live values that may be a hidden declared one, wherever an edit has moved them.

use std::collections::HashMap;

use serde_json::Value;

use super::unknown::fits;
use crate::catalog::values::{holds_unknown, is_unknown, may_be, parsed, text};
use crate::mask::MASK;
use crate::model::{Comparison, PropertyPath};

/// An edit can move a value to any other operator or key of a condition, so all of it has one name.
const CONDITION: &str = "Condition";

/// The scalars of some declarations, by the name of the property that has them.
#[derive(Default)]
pub(super) struct HiddenValues {
    unknown: HashMap<String, Vec<Value>>,
    known: HashMap<String, Vec<Value>>,
}

impl HiddenValues {
    pub fn of<'a>(declarations: impl Iterator<Item = &'a Value> + Clone) -> Self {
        let mut hidden = Self::default();
        if declarations.clone().any(holds_unknown) {
            declarations.for_each(|properties| hidden.add("", properties));
        }
        hidden
    }

    fn add(&mut self, name: &str, value: &Value) {
        match parsed(value) {
            Value::Array(elements) => elements.iter().for_each(|element| self.add(name, element)),
            Value::Object(members) => {
                members.iter().for_each(|(key, member)| self.add(name_within(name, key), member))
            }
            scalar => {
                let all = if holds_unknown(&scalar) { &mut self.unknown } else { &mut self.known };
                all.entry(name.to_owned()).or_default().push(scalar);
            }
        }
    }

    /// `name` is that of the property that has the value. Returns whether anything was masked.
    pub fn mask(&self, name: &str, live: &mut Value) -> bool {
        match live {
            _ if self.unknown.is_empty() => false,
            Value::Array(elements) => {
                elements.iter_mut().fold(false, |any, element| self.mask(name, element) | any)
            }
            Value::Object(members) => members
                .iter_mut()
                .fold(false, |any, (key, member)| self.mask(name_within(name, key), member) | any),
            _ => {
                let is_hidden = !is_unknown(&text(live))
                    && !live.is_boolean()
                    && self
                        .unknown
                        .get(name)
                        .into_iter()
                        .flatten()
                        .any(|unknown| fits(unknown, live))
                    && !self.known.get(name).into_iter().flatten().any(|known| may_be(known, live));
                if is_hidden {
                    *live = MASK.into();
                }
                is_hidden
            }
        }
    }

    /// CloudFormation's record of a holder shows what its attachments hide.
    pub fn mask_additions(&self, record: &mut Comparison) {
        let masked = |name: &str, live: &str| {
            let mut live =
                Some(live).filter(|_| !self.unknown.is_empty()).map(|live| parsed(&live.into()))?;
            self.mask(name, &mut live).then(|| text(&live))
        };
        if let Some(actual) =
            record.documents.actual.as_deref().and_then(|actual| masked("", actual))
        {
            record.documents.actual = Some(actual.into());
        }
        for difference in &mut record.differences {
            if let Some(actual) = masked(&property_name(&difference.path), &difference.actual) {
                difference.actual = actual;
            }
        }
    }
}

fn name_within<'a>(parent: &'a str, key: &'a str) -> &'a str {
    if parent == CONDITION { parent } else { key }
}

fn property_name(path: &PropertyPath) -> String {
    path.keys().fold("", name_within).to_owned()
}

//! Tells from a type's schema whether an update replaces the resource.

use serde_json::Value;

use super::definition::may_equal;
use crate::catalog::schema::{self, SchemaFlag, TypeFlag};
use crate::catalog::values::as_text;
use crate::catalog::values::{elements, holds_unknown};
use crate::model::{Likelihood, ResourceUpdate};

/// `refers_to_change` says whether a property changes through something that it refers to, which
/// its values do not show.
pub fn of(update: &ResourceUpdate, refers_to_change: impl Fn(&str) -> bool) -> Likelihood {
    let resource_type = &update.resource_type;
    let at_path = |path: &str| {
        let keys: Vec<_> = path.split('/').collect();
        let change = update.change_of(keys[0]);
        if keys.len() == 1 || !change.is_possible() {
            return change;
        }
        let [before, after] = [&update.before, &update.after].map(|side| as_text(&at(side, &keys)));
        let is_unsure = before != after || holds_unknown(&after) || refers_to_change(keys[0]);
        match may_equal(&before, &after) {
            true => Likelihood::maybe_if(is_unsure && !(before.is_null() && after.is_null())),
            false => change,
        }
    };
    let with_flag = |flag| Likelihood::of_any(schema::paths_with(resource_type, flag).map(at_path));
    let is_updated_in_place = schema::has(resource_type, TypeFlag::Updatable);
    let may_be = with_flag(SchemaFlag::SometimesCreateOnly).is_possible()
        || !is_updated_in_place && update.updated().is_possible();
    with_flag(SchemaFlag::CreateOnly).max(Likelihood::maybe_if(may_be))
}

/// The values at these keys, through any lists. An unknown value stands for all that is in it.
fn at(value: &Value, keys: &[&str]) -> Value {
    match (value, keys) {
        (Value::Object(_), [key, rest @ ..]) => at(&value[key], rest),
        (Value::Array(_), [_, ..]) => {
            let found: Vec<_> = elements(value)
                .iter()
                .map(|element| at(element, keys))
                .filter(|found| !found.is_null())
                .collect();
            if found.is_empty() { Value::Null } else { found.into() }
        }
        _ => value.clone(),
    }
}

//! What a headline calls a setting.

use super::setting::Setting;
use crate::assess::verdict::equivalence::{is_free_form, is_policy};
use crate::catalog::rule_table::PropertySite;
use crate::catalog::schema;

/// AWS's own name stands alone. A key that the user chose follows the property that it is in.
pub(super) fn label(resource_type: &str, setting: &Setting<'_>) -> String {
    let inside = free_form_depth(resource_type, setting).and_then(|depth| {
        let (holder, inner) = setting.keys.get(depth.checked_sub(1)?..)?.split_first()?;
        Some((*holder, inner))
    });
    match (setting.keys.as_slice(), inside) {
        ([.., "Tags", key], _) if setting.name().len() == 1 => format!("tag {key}"),
        ([.., "Variables", key], _) | (_, Some(("Environment", [key]))) => {
            format!("variable {key}")
        }
        ([.., "Environment", key], _) if setting.is_pair => format!("variable {key}"),
        // The first keys say which state, source or widget it is.
        (_, Some((holder, [first, second, _, .., last]))) => {
            format!("{holder}.{first}.{second}…{last}")
        }
        (_, Some((holder, inner @ [_, ..]))) => format!("{holder}.{}", inner.join(".")),
        _ if matches!(setting.name(), [] | [""]) => "a property".to_owned(),
        _ => setting.name().join("."),
    }
}

/// How many keys lead to the map or the JSON document that holds the setting. A policy does not
/// count, because its keys are AWS's.
fn free_form_depth(resource_type: &str, setting: &Setting<'_>) -> Option<usize> {
    let (last, parents) = setting.keys.split_last()?;
    // As in a `RedrivePolicy`, which is the service's own JSON.
    let is_in_other_case = |parent: &str| {
        !setting.is_pair
            && parent.starts_with(char::is_uppercase)
            && last.starts_with(char::is_lowercase)
    };
    let mut site = PropertySite::root(resource_type);
    for key in parents {
        site.keys.push(key);
        let depth = site.keys.len();
        if is_policy(&site) {
            return None;
        }
        if setting.string_depth == Some(depth)
            || is_free_form(&site)
            || depth == 1 && schema::is_opaque(resource_type, key)
            || parents.len() == 1 && is_in_other_case(key)
        {
            return Some(depth);
        }
    }
    None
}

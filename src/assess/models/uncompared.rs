//! What a call set that a first read of the model has nothing to compare with.

use super::earlier::settable;
use super::moves::is_for_person;
use crate::catalog::defaults::Defaults;
use crate::catalog::live;
use crate::catalog::schema::{self, SchemaFlag};
use crate::catalog::values::leaves;
use crate::diff;
use crate::model::{Resource, WriteCall};

/// The properties among the call's parameters that have no value in the template, no constant
/// default, and no read from before the call. What a service sets by itself is no drift.
pub fn uncompared_settings(resource: &Resource, call: &WriteCall) -> Vec<String> {
    let find = || {
        let (observation, kind) = (&resource.model()?.observation, &*resource.resource_type);
        let was_read = observation.earlier.read().is_some_and(|read| read.first_read_at < call.at);
        if was_read || !is_for_person(&call.channel) {
            return None;
        }
        let model = settable(kind, &observation.reply.as_ref().ok()?.properties)?;
        let declared = diff::embedded(&observation.declared)?;
        let (defaults, listed) =
            (Defaults::given(kind, &declared), live::listed_properties(kind, &declared));
        let (outer, inner) = (call.request.as_object()?.keys(), leaves(&call.request));
        let parameters = outer.map(String::as_str).chain(inner.iter().map(|(key, _)| *key));
        let is_uncompared = |key: &&String| {
            let schema = schema::property(kind, &[key]);
            let is_set = parameters.clone().any(|parameter| parameter.eq_ignore_ascii_case(key));
            (is_set || call.hides_settings())
                && declared.get(key).is_none()
                && defaults.and_then(|defaults| defaults.member(key)).is_none()
                && !listed.contains(&key.as_str())
                && !schema.is(SchemaFlag::CreateOnly)
                && !schema.is(SchemaFlag::Identifier)
        };
        Some(model.as_object()?.keys().filter(is_uncompared).cloned().collect())
    };
    find().unwrap_or_default()
}

//! What kind of write each of CloudTrail's events is, from `assets/rules/calls.toml`.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::trail;
use super::values::leaves;
use crate::model::{WriteCall, wildcard};

static TABLE: LazyLock<CallTable> = LazyLock::new(|| {
    toml::from_str(include_str!("../../assets/rules/calls.toml"))
        .expect("the table of calls is valid")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CallTable {
    named_by_physical_id: Vec<String>,
    unnamed_types: Vec<String>,
    deployments: CallPatterns,
    routine: CallPatterns,
    routine_of_services: CallPatterns,
    attachment_edits: CallPatterns,
}

/// By service.
#[derive(Deserialize)]
struct CallPatterns(HashMap<String, Vec<String>>);

impl CallPatterns {
    fn has(&self, call: &WriteCall) -> bool {
        let mut patterns = self.0.get(&call.service).into_iter().flatten();
        patterns.any(|pattern| wildcard::matches(pattern, &call.name))
    }
}

pub fn is_deployment(call: &WriteCall) -> bool {
    TABLE.deployments.has(call)
}

/// Whether it is a heartbeat, a sign-in, a job or the like, which changes no setting.
pub fn is_routine(call: &WriteCall) -> bool {
    TABLE.routine.has(call) || call.is_by_service() && TABLE.routine_of_services.has(call)
}

/// Whether it can change a policy, rule or route that is a resource of its own, without naming it.
pub fn may_edit_attachment(call: &WriteCall) -> bool {
    let sets_policy =
        || leaves(&call.request).iter().any(|(key, value)| *key == "Policy" || value == "Policy");
    TABLE.attachment_edits.has(call) && (!call.name.ends_with("Attributes") || sets_policy())
}

/// Whether the call's name has the type's name, as `UpdateService` has.
pub fn is_for_type(event_name: &str, resource_type: &str) -> bool {
    event_name.to_lowercase().contains(&noun(resource_type))
}

/// The word for this type in event names, in lower case.
pub fn noun(resource_type: &str) -> String {
    trail::type_name(resource_type).replace("RecordSetGroup", "RecordSet").to_lowercase()
}

/// The type that the call edits or deletes, if no call has the physical id of such a resource.
pub fn unnamed_type(call: &WriteCall) -> Option<&'static str> {
    TABLE.unnamed_types.iter().map(String::as_str).find(|kind| {
        !call.name.starts_with("Create")
            && is_for_type(&call.name, kind)
            && trail::is_of_service(kind, &call.service)
    })
}

/// Whether CloudFormation can be asked for the stack of whatever the service's calls name.
pub fn names_by_physical_id(service: &str) -> bool {
    TABLE.named_by_physical_id.iter().any(|known| known == service)
}

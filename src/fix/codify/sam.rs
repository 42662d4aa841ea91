//! Decides which values of a SAM resource can be patched, and which SAM or its `Globals` supply.

use super::SkipReason;
use crate::catalog::sam::{SamType, TRANSFORM};
use crate::fix::drifted_value::DriftedValue;
use crate::model::Segment;
use crate::template::{Node, NodeKind, Template};

/// Succeeds if an edit of the resource's own properties gives the live value.
pub(super) fn require_own_value(
    sam_type: &SamType,
    template: &Template,
    resource: &Node,
    it: &DriftedValue,
) -> Result<(), SkipReason> {
    let globals = template.section("Globals").and_then(|it| it.get(sam_type.name));
    let own = resource.get("Properties").and_then(|node| deepest_map_value(node, it.path()));
    let is_passed_through = it.key(0).is_some_and(|name| sam_type.passes_through(name));
    // SAM merges maps and joins lists, so only a scalar of the resource's replaces a global.
    let replaces_global =
        it.actual.value.is_some() && own.is_some_and(|it| matches!(it.kind, NodeKind::Scalar(..)));
    match globals.and_then(|node| deepest_map_value(node, it.path())) {
        Some(global) if !(is_passed_through && replaces_global) => Err(SkipReason::Source {
            what: format!("Globals, which every {} shares", sam_type.name),
            line: template.line_number(global.span.start),
        }),
        // SAM generates some values, such as the Role of a function that names none.
        _ if is_passed_through && (own.is_some() || it.expected.value.is_none()) => Ok(()),
        _ if globals.is_some() => Err(SkipReason::Transform(format!(
            "{TRANSFORM}, which builds it from the resource's properties and Globals"
        ))),
        _ => Err(SkipReason::Transform(TRANSFORM.to_owned())),
    }
}

/// The node at `path`, or the first list, function or alias on the way there.
fn deepest_map_value<'a>(node: &'a Node, path: &[Segment]) -> Option<&'a Node> {
    match (path, &node.kind) {
        ([Segment::Key(key), rest @ ..], NodeKind::Map(_)) if node.call().is_none() => {
            deepest_map_value(node.get(key)?, rest)
        }
        _ => Some(node),
    }
}

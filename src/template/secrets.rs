//! Finds the secrets that are written in a template.

use std::collections::HashSet;
use std::ops::Range;

use serde_json::Value;

use super::{Node, NodeKind, Template};
use crate::mask;
use crate::model::PropertyPath;

impl Template {
    /// The lines that must not be shown, without their endings.
    pub fn secret_lines(&self) -> HashSet<&str> {
        let in_comments = self.text.lines().filter(|line| with_comment_masked(line) != *line);
        let lines = self.secrets().flat_map(|span| self.lines_around(span)).chain(in_comments);
        lines.filter(|line| !line.trim().is_empty()).collect()
    }

    /// The lines that hold the value of a variable or a parameter, which a patch leaves out if it
    /// can.
    pub fn variable_lines(&self) -> HashSet<&str> {
        let mut spans = Vec::new();
        let (resources, globals) = (self.root.get("Resources"), self.root.get("Globals"));
        for entry in resources.into_iter().chain(globals).flat_map(Node::entries) {
            let resource_type = entry.node.get("Type").map(Node::value).unwrap_or_default();
            let properties = entry.node.get("Properties").unwrap_or(&entry.node);
            let masked = mask::variable(
                resource_type.as_str().unwrap_or_default(),
                &PropertyPath::default(),
                &properties.value().to_string(),
            );
            if let Some(masked) = masked.and_then(|text| text.parse().ok()) {
                collect(properties, &masked, &mut spans);
            }
        }
        spans.into_iter().flat_map(|span| self.lines_around(span)).collect()
    }

    fn lines_around(&self, span: Range<usize>) -> impl Iterator<Item = &str> {
        self.slice(self.line_start(span.start)..self.line_end(span.end)).lines()
    }

    fn secrets(&self) -> impl Iterator<Item = Range<usize>> {
        self.root.entries().iter().flat_map(|section| {
            let entries = section.node.entries().iter();
            match (section.key.as_str(), &section.node.kind) {
                // A logical id such as `DbPassword` says nothing of the values under it.
                ("Resources", NodeKind::Map(_)) => {
                    entries.flat_map(|it| within("", &it.node)).collect()
                }
                ("Parameters", NodeKind::Map(_)) => {
                    entries.flat_map(|it| in_parameter(&it.key, &it.node)).collect()
                }
                (name, _) => within(name, &section.node),
            }
        })
    }
}

/// The secrets in the value of `name`: in order, and apart from one another.
pub(super) fn within(name: &str, node: &Node) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    collect(node, &mask::value(name, &node.value()), &mut spans);
    spans
}

/// A secret name or `NoEcho` hides the parameter's values, and not its other fields.
fn in_parameter(name: &str, parameter: &Node) -> Vec<Range<usize>> {
    if !matches!(parameter.kind, NodeKind::Map(_)) {
        return within(name, parameter);
    }
    let name = if is_no_echo(parameter) { "Password" } else { name };
    let fields = parameter.entries().iter().flat_map(|field| match field.key.as_str() {
        "Default" | "AllowedValues" => within(name, &field.node),
        _ => within("", &field.node),
    });
    fields.collect()
}

/// Masks the comment on a line, which can hold an old password.
pub(super) fn with_comment_masked(line: &str) -> String {
    match line.split_once('#') {
        Some((code, comment)) => format!("{code}#{}", mask::text(comment)),
        None => line.to_owned(),
    }
}

pub(super) fn is_no_echo(parameter: &Node) -> bool {
    let no_echo = parameter.get("NoEcho").map(Node::value).unwrap_or_default();
    no_echo == true || no_echo.as_str().is_some_and(|it| it.eq_ignore_ascii_case("true"))
}

/// Adds the spans of whatever `masked` has in place of the node's own values.
fn collect(node: &Node, masked: &Value, spans: &mut Vec<Range<usize>>) {
    if node.value() == *masked || matches!(node.call(), Some(("Ref" | "Fn::GetAtt", _))) {
        return;
    }
    let masked = node.function.as_ref().and_then(|it| masked.get(it)).unwrap_or(masked);
    let entries = node.entries().iter();
    match (&node.kind, masked) {
        (NodeKind::List(_), Value::Array(items)) => {
            entries.zip(items).for_each(|(entry, item)| collect(&entry.node, item, spans));
        }
        (NodeKind::Map(_), Value::Object(_)) => {
            entries.for_each(|entry| collect(&entry.node, &masked[&entry.key], spans));
        }
        _ => spans.push(node.span.clone()),
    }
}

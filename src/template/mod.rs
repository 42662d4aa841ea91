//! A parsed YAML or JSON template, with the position of each value in its text.

mod aliases;
mod edit;
mod format;
mod hidden;
mod node;
mod parse;
mod references;
mod resolve;
mod secrets;
#[cfg(test)]
mod tests;
pub mod update;

use std::ops::Range;

use itertools::Itertools;
use serde_json::Value;

use crate::model::{ConstructPath, ConstructPaths};
pub use edit::{EditOperation, TemplateEdit, lookup_mut};
pub use hidden::may_hide_values;
use node::NodeEntry;
pub use node::{Node, NodeKind, is_function};
pub use parse::TemplateError;
pub use resolve::{Resolver, TemplateInputs};

/// The key in a resource's metadata.
pub const CONSTRUCT_PATH: &str = "aws:cdk:path";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Yaml,
    Json,
}

/// Why a template that is written as JSON is read only as YAML.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum JsonMistake {
    #[error("a trailing comma on line {0}, which JSON does not allow")]
    TrailingComma(usize),
    #[error("a mistake in its JSON on line {0}")]
    Other(usize),
}

impl JsonMistake {
    fn of(text: &str, error: &serde_json::Error) -> Option<Self> {
        let members = text.trim_start().strip_prefix('{')?;
        members.trim_start().strip_prefix('"')?;
        // The error is at the bracket that follows the comma, or just after it.
        let lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
        let end = lines.map(str::len).sum::<usize>() + error.column();
        let before = text.get(..text.floor_char_boundary(end))?.trim_end();
        let before = before.strip_suffix([']', '}']).unwrap_or(before).trim_end();
        Some(match before.ends_with(',') {
            true => Self::TrailingComma(before.lines().count()),
            false => Self::Other(error.line()),
        })
    }
}

#[derive(Clone, Debug)]
pub struct Template {
    text: String,
    syntax: Syntax,
    json_mistake: Option<JsonMistake>,
    root: Node,
    /// If set, only this resource has its nodes. See [`Self::parse_to_edit`].
    only_resource: Option<String>,
}

impl Template {
    /// Each resource's logical id and type.
    pub fn resource_types(&self) -> impl Iterator<Item = (&str, &str)> {
        let resources = self.section("Resources").into_iter().flat_map(Node::entries);
        resources.filter_map(|entry| Some((&*entry.key, entry.node.get("Type")?.as_str()?)))
    }

    pub fn parse(text: impl Into<String>) -> Result<Self, TemplateError> {
        Self::parse_keeping(text.into(), None)
    }

    /// Keeps the nodes of one resource, and only a hash of each other entry of a section. That is
    /// enough to edit the resource and verify the rest, and takes far less memory.
    pub fn parse_to_edit(text: &str, logical_id: &str) -> Result<Self, TemplateError> {
        Self::parse_keeping(text.to_owned(), Some(logical_id.to_owned()))
    }

    fn parse_keeping(text: String, only_resource: Option<String>) -> Result<Self, TemplateError> {
        let json = serde_json::from_str::<serde::de::IgnoredAny>(&text);
        let syntax = if json.is_ok() { Syntax::Json } else { Syntax::Yaml };
        let json_mistake = json.as_ref().err().and_then(|error| JsonMistake::of(&text, error));
        let root =
            parse::document(&text, syntax, only_resource.as_deref()).map_err(|error| {
                match (&error, json) {
                    (TemplateError::NoResources, Err(json)) => {
                        explain_missing_resources(&text, &json)
                    }
                    _ => error,
                }
            })?;
        Ok(Self { text, syntax, json_mistake, root, only_resource })
    }

    /// An edit of such a template would put YAML into it.
    pub fn json_mistake(&self) -> Option<&JsonMistake> {
        self.json_mistake.as_ref()
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// What to call it when it has no file.
    pub fn file_name(&self) -> &'static str {
        match self.syntax {
            Syntax::Yaml => "template.yaml",
            Syntax::Json => "template.json",
        }
    }

    pub fn section(&self, name: &str) -> Option<&Node> {
        self.root.get(name)
    }

    pub fn resource(&self, logical_id: &str) -> Option<&Node> {
        self.section("Resources")?.get(logical_id)
    }

    pub fn transforms(&self) -> Vec<String> {
        let name = |transform: &Value| {
            transform.get("Name").unwrap_or(transform).as_str().map(str::to_owned)
        };
        match self.section("Transform").map(Node::value) {
            Some(Value::Array(transforms)) => transforms.iter().filter_map(name).collect(),
            transform => transform.iter().filter_map(name).collect(),
        }
    }

    /// Whether the CDK generated it, so that a patch would last only until the next synthesis.
    pub fn is_from_cdk(&self) -> bool {
        let mut resources = self.section("Resources").into_iter().flat_map(Node::entries);
        resources.any(|NodeEntry { node, .. }| {
            construct_path(node).is_some()
                || node.get("Type").and_then(Node::as_str) == Some("AWS::CDK::Metadata")
        })
    }

    pub fn construct_path(&self, logical_id: &str) -> Option<&str> {
        construct_path(self.resource(logical_id)?)
    }

    pub fn construct_paths(&self) -> ConstructPaths {
        let resources = self.section("Resources").into_iter().flat_map(Node::entries);
        let with_path = |NodeEntry { key, node, .. }: &NodeEntry| {
            Some((key.clone(), ConstructPath::new(construct_path(node)?, key)))
        };
        resources.filter_map(with_path).collect()
    }

    /// A resource's text in the template, without its indentation.
    pub fn definition(&self, logical_id: &str, reveal: bool) -> Option<String> {
        let entry = self.section("Resources")?.entry(logical_id)?;
        let mut text = self.slice(entry.span()).to_owned();
        if !reveal {
            for secret in secrets::within("", &entry.node).into_iter().rev() {
                text.replace_range(
                    secret.start - entry.start..secret.end - entry.start,
                    "<masked>",
                );
            }
            text = text.lines().map(secrets::with_comment_masked).join("\n");
        }
        let margin = self.indentation(entry.start);
        Some(text.lines().map(|line| line.strip_prefix(margin).unwrap_or(line)).join("\n"))
    }

    /// The line that `offset` is on, counted from 1.
    pub fn line_number(&self, offset: usize) -> usize {
        self.slice(0..offset).matches('\n').count() + 1
    }

    fn slice(&self, span: Range<usize>) -> &str {
        self.text.get(span).unwrap_or_default()
    }

    fn after(&self, offset: usize) -> &str {
        self.slice(offset..self.text.len())
    }

    fn line_start(&self, offset: usize) -> usize {
        self.slice(0..offset).rfind('\n').map_or(0, |newline| newline + 1)
    }

    /// Where the line that `offset` is on stops, before its line ending.
    fn line_end(&self, offset: usize) -> usize {
        offset + self.after(offset).lines().next().map_or(0, str::len)
    }

    /// The white space that the line of `offset` starts with.
    fn indentation(&self, offset: usize) -> &str {
        let before = self.slice(self.line_start(offset)..offset);
        before.strip_suffix(before.trim_start()).unwrap_or_default()
    }

    fn starts_line(&self, offset: usize) -> bool {
        self.line_start(offset) + self.indentation(offset).len() == offset
    }
}

/// Some mistakes still parse as YAML, in which `Resources` is then part of another key.
fn explain_missing_resources(text: &str, json: &serde_json::Error) -> TemplateError {
    let syntax = |reason: &str, line| TemplateError::Syntax { reason: reason.to_owned(), line };
    let section = text.lines().find_position(|line| line.contains("Resources"));
    match section {
        Some((at, line)) if line.contains('\u{a0}') => syntax("a no-break space", at + 1),
        Some((_, line)) if line.contains("\"Resources\"") => {
            syntax("a comment or another mistake in the JSON", json.line())
        }
        _ => TemplateError::NoResources,
    }
}

fn construct_path(resource: &Node) -> Option<&str> {
    resource.get("Metadata")?.get(CONSTRUCT_PATH)?.as_str()
}

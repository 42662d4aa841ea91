//! The values of a template, each with its place in the text.

use std::ops::Range;

use crate::model::Segment;
use saphyr_parser::ScalarStyle;
use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Node {
    /// In bytes, from its tag or anchor to its last character.
    pub span: Range<usize>,
    pub kind: NodeKind,
    /// The long name of a tag such as `!GetAtt`.
    pub(super) function: Option<String>,
    pub anchor: Option<String>,
}

#[derive(Clone, Debug)]
pub enum NodeKind {
    Scalar(Value, ScalarStyle),
    /// Never expanded: nothing is edited through one, and they can multiply without bound.
    Alias(String),
    List(Collection),
    Map(Collection),
}

#[derive(Clone, Debug)]
pub struct Collection {
    /// Written between brackets, as all JSON is.
    pub(super) flow: bool,
    pub(super) entries: Vec<NodeEntry>,
}

#[derive(Clone, Debug)]
pub struct NodeEntry {
    /// Where its key or dash stands.
    pub(super) start: usize,
    /// Just past its colon or dash.
    pub(super) lead_end: usize,
    /// Empty in a list.
    pub key: String,
    pub node: Node,
}

impl NodeEntry {
    pub(super) fn span(&self) -> Range<usize> {
        self.start..self.node.span.end
    }
}

impl Node {
    pub(super) fn collection(&self) -> Option<&Collection> {
        match &self.kind {
            NodeKind::List(collection) | NodeKind::Map(collection) => Some(collection),
            NodeKind::Scalar(..) | NodeKind::Alias(_) => None,
        }
    }

    pub fn entries(&self) -> &[NodeEntry] {
        self.collection().map_or(&[], |collection| &collection.entries)
    }

    pub(super) fn position(&self, segment: &Segment) -> Option<usize> {
        match (&self.kind, segment) {
            (NodeKind::Map(map), Segment::Key(key)) => {
                map.entries.iter().rposition(|it| it.key == *key)
            }
            (NodeKind::List(list), &Segment::Index(index)) => {
                (index < list.entries.len()).then_some(index)
            }
            _ => None,
        }
    }

    pub(super) fn entry(&self, key: &str) -> Option<&NodeEntry> {
        self.entries().get(self.position(&Segment::Key(key.to_owned()))?)
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entry(key).map(|entry| &entry.node)
    }

    pub fn as_str(&self) -> Option<&str> {
        match (&self.kind, &self.function) {
            (NodeKind::Scalar(value, _), None) => value.as_str(),
            _ => None,
        }
    }

    /// The intrinsic function that it calls, by its long name, and the argument.
    pub fn call(&self) -> Option<(&str, Value)> {
        match (&self.function, self.entries()) {
            (Some(function), _) => Some((function, self.untagged())),
            (None, [only]) if is_function(&only.key) => Some((&only.key, only.node.value())),
            _ => None,
        }
    }

    /// As JSON, with functions in their long form.
    pub fn value(&self) -> Value {
        match &self.function {
            Some(function) => json!({ function: self.untagged() }),
            None => self.untagged(),
        }
    }

    /// This node and all below it, parents first.
    pub fn descendants(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            pending.extend(node.entries().iter().rev().map(|entry| &entry.node));
            Some(node)
        })
    }

    fn untagged(&self) -> Value {
        let entries = self.entries().iter();
        match &self.kind {
            NodeKind::Scalar(value, _) => value.clone(),
            NodeKind::Alias(anchor) => Value::String(format!("*{anchor}")),
            NodeKind::List(_) => entries.map(|entry| entry.node.value()).collect(),
            NodeKind::Map(_) => {
                entries.map(|entry| (entry.key.clone(), entry.node.value())).collect()
            }
        }
    }
}

/// Whether a map with only this key is a call.
pub fn is_function(key: &str) -> bool {
    key == "Ref" || key.starts_with("Fn::")
}

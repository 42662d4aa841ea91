//! Expands YAML's aliases and merge keys, as the tools that package a template do.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use super::{Node, NodeKind, Template};

/// Aliases can multiply a value at each level. This limits the copies, in bytes of JSON.
const MAX_COPIED: usize = 16 << 20;
const MERGE_KEY: &str = "<<";

impl Template {
    /// The same template as JSON. `None` if it has no alias, or would be too large or too deep.
    pub(super) fn without_aliases(&self) -> Option<Self> {
        self.root.descendants().find(|node| matches!(node.kind, NodeKind::Alias(_)))?;
        let mut expander = Expander { anchors: HashMap::new(), room: MAX_COPIED };
        Self::parse(expander.expand(&self.root)?.to_string()).ok()
    }
}

struct Expander<'a> {
    /// As JSON text, which limits their depth when they are parsed.
    anchors: HashMap<&'a str, String>,
    room: usize,
}

impl<'a> Expander<'a> {
    fn expand(&mut self, node: &'a Node) -> Option<Value> {
        let untagged = match &node.kind {
            NodeKind::Scalar(value, _) => value.clone(),
            NodeKind::Alias(anchor) => {
                let text = self.anchors.get(anchor.as_str())?;
                self.room = self.room.checked_sub(text.len())?;
                serde_json::from_str(text).ok()?
            }
            NodeKind::List(_) => node
                .entries()
                .iter()
                .map(|entry| self.expand(&entry.node))
                .collect::<Option<_>>()?,
            NodeKind::Map(_) => self.members(node)?.into(),
        };
        let value = match &node.function {
            Some(function) => json!({ function: untagged }),
            None => untagged,
        };
        if let Some(anchor) = &node.anchor {
            let text = value.to_string();
            self.room = self.room.checked_sub(text.len())?;
            self.anchors.insert(anchor, text);
        }
        Some(value)
    }

    /// A map's own members win over merged ones, and earlier merged ones over later.
    fn members(&mut self, map: &'a Node) -> Option<Map<String, Value>> {
        let mut members = Map::new();
        for entry in map.entries() {
            members.insert(entry.key.clone(), self.expand(&entry.node)?);
        }
        let merged = members.shift_remove(MERGE_KEY).unwrap_or_default();
        for source in crate::catalog::values::elements(&merged) {
            for (key, value) in source.as_object()? {
                members.entry(key).or_insert_with(|| value.clone());
            }
        }
        Some(members)
    }
}

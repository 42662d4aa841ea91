//! Where a value is in a document.

use serde_json::Value;

use crate::model::Segment;

/// A value and its path from the top of its document.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ValueAt<'a> {
    pub path: Vec<Segment>,
    pub value: &'a Value,
}

impl<'a> ValueAt<'a> {
    pub fn root(value: &'a Value) -> Self {
        Self { path: Vec::new(), value }
    }

    pub fn child(&self, segment: Segment) -> Option<Self> {
        let value = child(self.value, &segment)?;
        Some(Self { path: self.path.iter().cloned().chain([segment]).collect(), value })
    }
}

pub fn child<'a>(parent: &'a Value, segment: &Segment) -> Option<&'a Value> {
    match segment {
        Segment::Key(key) => parent.get(key),
        Segment::Index(index) => parent.get(index),
    }
}

pub fn descend<'a>(document: &'a Value, path: &[Segment]) -> Option<&'a Value> {
    path.iter().try_fold(document, child)
}

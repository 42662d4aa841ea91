//! Where a value is in a document.

use std::fmt;

use serde_json::Value;

/// One step down into a document.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Segment {
    Key(String),
    Index(usize),
}

impl fmt::Display for Segment {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Key(key) => key.fmt(formatter),
            Self::Index(index) => index.fmt(formatter),
        }
    }
}

/// A path as AWS writes it: `/Tags/1`, with nothing escaped.
pub fn pointer(path: &[Segment]) -> String {
    path.iter().map(|segment| format!("/{segment}")).collect()
}

/// A value and the way to it from the top of its document.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place<'a> {
    pub path: Vec<Segment>,
    pub value: &'a Value,
}

impl<'a> Place<'a> {
    pub(super) fn root(value: &'a Value) -> Self {
        Self { path: Vec::new(), value }
    }

    pub(super) fn child(&self, segment: Segment) -> Option<Self> {
        let value = match &segment {
            Segment::Key(key) => self.value.get(key),
            Segment::Index(index) => self.value.get(index),
        }?;
        let path = self.path.iter().cloned().chain([segment]).collect();
        Some(Self { path, value })
    }
}

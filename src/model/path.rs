//! The path of a property, as CloudFormation writes it.

use std::fmt;
use std::ops::Deref;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// A path such as `/Tags/1/Value`. AWS escapes nothing, so a key that holds `/` reads as several
/// steps, and a key of digits as an index. `diff::Locator` settles both against the documents.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct PropertyPath(String);

impl PropertyPath {
    /// The most steps in a path, which is as deep as a document can be parsed. In a longer path the
    /// last step holds all the rest, so no text is lost and the cost stays linear.
    pub const MAX_STEPS: usize = 128;

    pub fn of(segments: &[Segment]) -> Self {
        Self(segments.iter().map(|segment| format!("/{segment}")).collect())
    }

    pub fn is_index(step: &str) -> bool {
        !step.is_empty() && step.bytes().all(|byte| byte.is_ascii_digit())
    }

    pub fn steps(&self) -> impl Iterator<Item = &str> + Clone {
        self.0.strip_prefix('/').unwrap_or(&self.0).splitn(Self::MAX_STEPS, '/')
    }

    /// The steps that are not list indexes.
    pub fn keys(&self) -> impl Iterator<Item = &str> + Clone {
        self.steps().filter(|step| !Self::is_index(step))
    }

    pub fn segments(&self) -> Vec<Segment> {
        let segment = |step: &str| match step.parse() {
            Ok(index) if Self::is_index(step) => Segment::Index(index),
            _ => Segment::Key(step.to_owned()),
        };
        self.steps().map(segment).collect()
    }

    pub fn map_steps<'a, S: fmt::Display>(&'a self, map: impl FnMut(&'a str) -> S) -> Self {
        let root = if self.0.starts_with('/') { "/" } else { "" };
        Self(format!("{root}{}", self.steps().map(map).format("/")))
    }

    pub fn ends_in_index(&self) -> bool {
        self.steps().last().is_some_and(Self::is_index)
    }

    /// Whether one path leads to or through the other. Any two indexes count as equal, since they
    /// may be positions in different versions of a list.
    pub fn overlaps(&self, other: &Self) -> bool {
        let mut pairs = self.steps().zip(other.steps());
        pairs.all(|(ours, theirs)| ours == theirs || Self::is_index(ours) && Self::is_index(theirs))
    }
}

impl<T: Into<String>> From<T> for PropertyPath {
    fn from(text: T) -> Self {
        Self(text.into())
    }
}

impl Deref for PropertyPath {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl PartialEq<&str> for PropertyPath {
    fn eq(&self, text: &&str) -> bool {
        self.0 == *text
    }
}

impl fmt::Display for PropertyPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_past_the_limit_keeps_its_text_in_the_last_step() {
        let path = PropertyPath::from("/a/0".repeat(10_000));
        assert_eq!(path.steps().count(), PropertyPath::MAX_STEPS);
        assert_eq!(format!("/{}", path.steps().join("/")), *path);
    }
}

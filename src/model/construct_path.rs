//! The name that the CDK's user knows a resource by: the `aws:cdk:path` in its metadata.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;

use itertools::Itertools;

/// The CDK ends a logical id with this many hexadecimal digits.
const HASH_DIGITS: usize = 8;
/// The stages and stacks above a resource. It limits the work for a path that was made up.
const DEEPEST_STACK: usize = 16;

/// By logical id.
pub type ConstructPaths = BTreeMap<String, Arc<ConstructPath>>;

/// Such as `Orders/Api/Handler/Resource`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConstructPath {
    text: Box<str>,
    /// Where the names of its stage and its stacks end.
    stack_end: usize,
}

impl ConstructPath {
    /// The logical id shows where the stack's part ends, because it is made from the rest. If it
    /// was overridden, the first name is taken for the stack's.
    pub fn new(text: &str, logical_id: &str) -> Arc<Self> {
        let ends = text.match_indices('/').take(DEEPEST_STACK).map(|(slash, _)| slash + 1);
        let by_logical_id = ends.clone().filter(|&end| gives(&text[end..], logical_id)).last();
        let stack_end = by_logical_id.or(ends.clone().next()).unwrap_or(0);
        Arc::new(Self { text: text.into(), stack_end })
    }

    /// The logical id of the path that has this spelling. A whole path wins over a shortened one.
    pub fn find<'a>(
        spelling: &str,
        paths: impl Iterator<Item = (&'a String, impl Deref<Target = Self>)>,
    ) -> Option<&'a str> {
        let named = paths.filter(|(_, path)| path.is_spelled(spelling));
        let (logical_id, _) = named.min_by_key(|(_, path)| path.is_ambiguous_as(spelling))?;
        Some(logical_id)
    }

    pub fn without_resource(path: &str) -> &str {
        path.strip_suffix("/Resource").unwrap_or(path)
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Such as `Orders/Api/Handler`.
    pub fn construct(&self) -> &str {
        Self::without_resource(&self.text)
    }

    /// Such as `Api/Handler`.
    pub fn within_stack(&self) -> &str {
        Self::without_resource(&self.text[self.stack_end..])
    }

    /// The path with and without its stack, each with and without a final `/Resource`.
    pub fn spellings(&self) -> impl Iterator<Item = &str> {
        let after_first = self.text.split_once('/').map(|(_, rest)| rest);
        let starts = [&self.text, &self.text[self.stack_end..]].into_iter().chain(after_first);
        starts.flat_map(|path| [path, Self::without_resource(path)])
    }

    /// Whether this spelling may be another resource's whole path, as `Shop/Queue` for
    /// `Shop/Shop/Queue` may.
    pub fn is_ambiguous_as(&self, spelling: &str) -> bool {
        let spelling = spelling.strip_prefix('/').unwrap_or(spelling);
        !self.text.starts_with(spelling)
            && self.text.split('/').next() == spelling.split('/').next()
    }

    /// `cdk diff` and the CDK's errors write a path with a leading slash.
    pub fn is_spelled(&self, text: &str) -> bool {
        self.spellings().contains(text.strip_prefix('/').unwrap_or(text))
    }
}

/// Whether the logical id ends as those do that the CDK makes from a path.
pub fn has_cdk_hash(logical_id: &str) -> bool {
    let mut digits = logical_id.bytes().rev().take(HASH_DIGITS);
    logical_id.len() > HASH_DIGITS && digits.all(|digit| matches!(digit, b'0'..=b'9' | b'A'..=b'F'))
}

/// Whether the CDK makes this logical id from a path within a stack.
fn gives(path: &str, logical_id: &str) -> bool {
    let names = path.split('/').filter(|name| *name != "Default");
    // A name is not repeated after one that ends with it.
    let names = names.coalesce(|a, b| if a.ends_with(b) { Ok(a) } else { Err((a, b)) });
    let letters = names.filter(|name| *name != "Resource").flat_map(str::chars);
    let start: String = letters.filter(char::is_ascii_alphanumeric).collect();
    match logical_id.strip_prefix(&start) {
        Some("") => true,
        Some(hash) => hash.len() == HASH_DIGITS && has_cdk_hash(logical_id),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_logical_id_shows_where_the_stacks_part_ends() {
        for (path, logical_id, within_stack) in [
            ("Shop/Api/Handler-1/Resource", "ApiHandler15E7490E8", "Api/Handler-1"),
            ("Prod/Shop/Api/Default/GET/Resource", "ApiGET5E7490E8", "Api/Default/GET"),
            ("Shop/OrdersTable/Table/Resource", "OrdersTable315BB997", "OrdersTable/Table"),
            ("Prod/Shop/Inner/Queue", "Queue", "Queue"),
            ("Shop/Api/Handler/Resource", "Overridden", "Api/Handler"),
            ("Alone", "Alone", "Alone"),
        ] {
            assert_eq!(ConstructPath::new(path, logical_id).within_stack(), within_stack);
        }
    }

    #[test]
    fn a_path_is_spelled_with_or_without_its_stack_and_its_ending_and_in_no_other_way() {
        let path = ConstructPath::new("Prod/Shop/Api/Handler/Resource", "ApiHandler5E7490E8");
        for text in ["/Prod/Shop/Api/Handler", "Shop/Api/Handler", "Api/Handler/Resource"] {
            assert!(path.is_spelled(text), "{text}");
        }
        for text in ["Handler", "Resource", "Api", "Prod/Shop", "Other/Api/Handler", ""] {
            assert!(!path.is_spelled(text), "{text}");
        }
    }
}

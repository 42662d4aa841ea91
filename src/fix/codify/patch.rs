//! Writes the unified diff.

use std::collections::HashSet;

use similar::Algorithm;
use similar::udiff::unified_diff;

const CONTEXT: usize = 3;

/// The file that a patch is applied to.
#[derive(Clone, Copy, Default)]
pub struct PatchTarget<'a> {
    pub name: &'a str,
    /// What the file holds before its text: a byte order mark, or nothing.
    pub preamble: &'a str,
}

impl<'a> From<&'a str> for PatchTarget<'a> {
    fn from(name: &'a str) -> Self {
        Self { name, preamble: "" }
    }
}

/// A masked line would not apply, so the context shrinks until it shows none of `secret_lines`.
/// `None` if a line that changes is one of them. `variable_lines` may change, but are no context.
pub(super) fn unified(
    old: &str,
    new: &str,
    PatchTarget { name: file, preamble }: PatchTarget<'_>,
    secret_lines: &HashSet<&str>,
    variable_lines: &HashSet<&str>,
) -> Option<String> {
    // `patch` ends a name at a space unless a tab follows it.
    let file = if file.contains(' ') { format!("{file}\t") } else { file.to_owned() };
    let (old, new) = (format!("{preamble}{old}"), format!("{preamble}{new}"));
    let with_context =
        |radius| unified_diff(Algorithm::Myers, &old, &new, radius, Some((&file, &file)));
    let is_safe = |patch: &String| {
        patch.lines().filter_map(|line| line.split_at_checked(1)).all(|(sign, line)| {
            let line = line.strip_prefix(preamble).unwrap_or(line);
            !(secret_lines.contains(line) || sign == " " && variable_lines.contains(line))
        })
    };
    (0..=CONTEXT).rev().map(with_context).find(is_safe)
}

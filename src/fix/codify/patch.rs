//! Writes the unified diff.

use std::collections::HashSet;

use similar::TextDiff;

const CONTEXT: usize = 3;

/// A masked line would not apply, so the context shrinks until it shows none of `secret_lines`.
/// `None` if a line that changes is one of them. `variable_lines` may change, but are no context.
pub(super) fn unified(
    old: &str,
    new: &str,
    file: &str,
    secret_lines: &HashSet<&str>,
    variable_lines: &HashSet<&str>,
) -> Option<String> {
    // `patch` ends a name at a space unless a tab follows it.
    let file = if file.contains(' ') { format!("{file}\t") } else { file.to_owned() };
    let diff = TextDiff::from_lines(old, new);
    let with_context =
        |radius| diff.unified_diff().context_radius(radius).header(&file, &file).to_string();
    let is_safe = |patch: &String| {
        patch.lines().filter_map(|line| line.split_at_checked(1)).all(|(sign, line)| {
            !(secret_lines.contains(line) || sign == " " && variable_lines.contains(line))
        })
    };
    (0..=CONTEXT).rev().map(with_context).find(is_safe)
}

//! Patterns in which `*` is the only special character, as in IAM.

use wildcard::WildcardBuilder;

use super::{StackId, StackTags};

/// Whether `text` fits `pattern`, where `*` stands for any run of characters.
pub fn matches(pattern: &str, text: &str) -> bool {
    if !pattern.contains('*') {
        return pattern == text;
    }
    let builder =
        WildcardBuilder::new(pattern.as_bytes()).without_one_metasymbol().without_escape();
    builder.build().is_ok_and(|pattern| pattern.is_match(text.as_bytes()))
}

/// Whether it fits but for case and spaces, which is a mistake in typing and no missing name.
pub fn matches_loosely(pattern: &str, text: &str) -> bool {
    let fold = |text: &str| text.replace(char::is_whitespace, "").to_lowercase();
    !matches(pattern, text) && matches(&fold(pattern), &fold(text))
}

/// Only a pattern that starts with `arn:` is matched against the ARN. Otherwise `*prod*` would
/// match any part of it.
pub fn matches_stack(pattern: &str, id: &StackId) -> bool {
    matches(pattern, if pattern.starts_with("arn:") { id.as_str() } else { id.name() })
}

/// Whether `tags` has every key of `wanted`, with a value that fits one of the patterns for that
/// key.
pub fn matches_tags(wanted: &[(String, String)], tags: Option<&StackTags>) -> bool {
    wanted.iter().all(|(key, _)| {
        let mut patterns = wanted.iter().filter(|(other, _)| other == key);
        let value = tags.and_then(|tags| tags.get(key));
        value.is_some_and(|value| patterns.any(|(_, pattern)| matches(pattern, value)))
    })
}

/// Whether a path fits a pattern of steps, of which those that `spans` picks take any number.
pub fn matches_path<P, S>(
    pattern: &[P],
    path: &[S],
    spans: impl Fn(&P) -> bool,
    fits: impl Fn(&P, usize, &S) -> bool,
) -> bool {
    let (mut step, mut at, mut retry) = (0, 0, None);
    while let Some(segment) = path.get(at) {
        match pattern.get(step) {
            Some(it) if spans(it) => {
                step += 1;
                retry = Some((step, at + 1));
            }
            Some(it) if fits(it, at, segment) => (step, at) = (step + 1, at + 1),
            _ => {
                let Some(again) = retry else { return false };
                (step, at) = again;
                retry = Some((step, at + 1));
            }
        }
    }
    pattern.iter().skip(step).all(spans)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_takes_any_run_and_nothing_else_is_special() {
        for (pattern, text) in [
            ("*", ""),
            ("a*", "a"),
            ("a*b*c", "abbc"),
            ("*-prod", "x-prod"),
            (r"[a]?\**", r"[a]?\é"),
        ] {
            assert!(matches(pattern, text), "{pattern} {text}");
        }
        for (pattern, text) in
            [("a*a", "a"), ("a?", "ab"), (r"a\*", "a*"), ("a", "ab"), ("a*b*c", "acb")]
        {
            assert!(!matches(pattern, text), "{pattern} {text}");
        }
    }

    #[test]
    fn a_spanning_step_takes_any_number_of_segments() {
        let fits = |pattern: &str, path: &str| {
            matches_path(pattern.as_bytes(), path.as_bytes(), |it| *it == b'.', |a, _, b| a == b)
        };
        assert!(fits(".a.", "a") && fits(".ab", "aab") && fits(".", "") && fits("a.c", "abbc"));
        assert!(!fits(".a", "ab") && !fits("a", "") && !fits("", "a"));
    }
}

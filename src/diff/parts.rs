//! The changed parts of two long values, each with its place.

use std::ops::Range;

use itertools::Itertools;
use serde_json::Value;

use super::evidence::bare;
use super::notation::is_multiline;
use super::pairing::StepBudget;
use super::words::{edits, words};
use super::{ValueChange, changes, embedded};
use crate::model::PropertyPath;

/// A value of one line and at most this many characters is never taken apart.
const LONGEST_WHOLE: usize = 80;
/// Unchanged words and separators that are kept on each side of a changed one.
const CONTEXT_WORDS: usize = 6;
/// JSON in strings below this depth is compared as text.
const DEEPEST_OPENED: usize = 4;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ChangedPart {
    /// A path in the JSON, a line number, both or neither.
    pub place: String,
    /// The expected and the actual text. An excerpt has `…` where text is left out. A list in
    /// another order has neither.
    pub sides: [Option<String>; 2],
}

/// One line that differs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ChangedLine<'a> {
    /// From 1. That of the actual text, unless the line was removed.
    pub number: usize,
    pub expected: Option<&'a str>,
    pub actual: Option<&'a str>,
}

/// Every part in which the values differ. Short or equal values are one part, whole.
pub fn changed_parts(expected: &str, actual: &str) -> Vec<ChangedPart> {
    let mut finder = PartFinder::default();
    finder.compare("", [expected, actual], 0);
    finder.parts
}

/// Empty if neither text has several lines.
pub fn changed_lines<'a>(expected: &'a str, actual: &'a str) -> Vec<ChangedLine<'a>> {
    lines([expected, actual], &mut StepBudget::default())
}

fn lines<'a>(texts: [&'a str; 2], budget: &mut StepBudget) -> Vec<ChangedLine<'a>> {
    if !texts.into_iter().any(is_multiline) {
        return Vec::new();
    }
    let [old, new] = texts.map(|text| text.split('\n').collect_vec());
    let pairs = edits(&old, &new, budget).into_iter();
    let pairs = pairs.flat_map(|(removed, added)| removed.zip_longest(added));
    let changed = pairs.filter_map(|indexes| {
        let (left, right) = indexes.left_and_right();
        let expected = left.and_then(|at| old.get(at).copied());
        let actual = right.and_then(|at| new.get(at).copied());
        (expected != actual).then_some(ChangedLine {
            number: right.or(left)? + 1,
            expected,
            actual,
        })
    });
    changed.collect()
}

#[derive(Default)]
struct PartFinder {
    parts: Vec<ChangedPart>,
    budget: StepBudget,
}

impl PartFinder {
    fn compare(&mut self, place: &str, texts: [&str; 2], depth: usize) {
        let is_long = |text: &str| text.chars().nth(LONGEST_WHOLE).is_some() || is_multiline(text);
        if texts[0] == texts[1] || !texts.into_iter().any(is_long) {
            return self.push(place, texts.map(Some));
        }
        if depth < DEEPEST_OPENED
            && let [Some(expected), Some(actual)] = texts.map(embedded)
            && expected != actual
        {
            return self.compare_json(place, &expected, &actual, depth);
        }
        let changed = lines(texts, &mut self.budget);
        if changed.is_empty() {
            return self.compare_words(place, texts);
        }
        for ChangedLine { number, expected, actual } in changed {
            let place = format!("{place} line {number}");
            if let Some((expected, actual)) = expected.zip(actual) {
                self.compare(place.trim_start(), [expected, actual], DEEPEST_OPENED);
            } else {
                self.push(place.trim_start(), [expected, actual]);
            }
        }
    }

    fn compare_json(&mut self, place: &str, expected: &Value, actual: &Value, depth: usize) {
        let below = |path| format!("{place}{}", PropertyPath::of(path));
        for change in &changes(expected, actual) {
            match change {
                ValueChange::Replaced { expected, actual } => {
                    let values = [expected.value, actual.value];
                    // Quotes tell 5 from "5".
                    let [before, after] = match values.map(Value::as_str) {
                        [Some(before), Some(after)] => [before, after].map(str::to_owned),
                        _ => values.map(Value::to_string),
                    };
                    self.compare(&below(&actual.path), [&before, &after], depth + 1);
                }
                ValueChange::Removed { expected, .. } => {
                    self.push(&below(&expected.path), [Some(&bare(expected.value)), None]);
                }
                ValueChange::Added { actual, .. } => {
                    self.push(&below(&actual.path), [None, Some(&bare(actual.value))]);
                }
                ValueChange::Reordered { actual, .. } => self.push(&below(&actual.path), [None; 2]),
            }
        }
    }

    /// Changes so close that their contexts would meet are one part.
    fn compare_words(&mut self, place: &str, texts: [&str; 2]) {
        let [old, new] = texts.map(words);
        let stretches = edits(&old, &new, &mut self.budget).into_iter().coalesce(|first, next| {
            if next.0.start.saturating_sub(first.0.end) <= 2 * CONTEXT_WORDS {
                Ok((first.0.start..next.0.end, first.1.start..next.1.end))
            } else {
                Err((first, next))
            }
        });
        for (removed, added) in stretches {
            self.push(place, [Some(&excerpt(&old, removed)), Some(&excerpt(&new, added))]);
        }
    }

    fn push(&mut self, place: &str, sides: [Option<&str>; 2]) {
        let sides = sides.map(|side| side.map(str::to_owned));
        self.parts.push(ChangedPart { place: place.to_owned(), sides });
    }
}

fn excerpt(words: &[&str], changed: Range<usize>) -> String {
    let start = changed.start.saturating_sub(CONTEXT_WORDS);
    let end = words.len().min(changed.end + CONTEXT_WORDS);
    let gap = |is_cut| if is_cut { "…" } else { "" };
    let kept = words.get(start..end).unwrap_or_default().concat();
    format!("{}{kept}{}", gap(start > 0), gap(end < words.len()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parts(expected: impl ToString, actual: impl ToString) -> Vec<String> {
        let describe = |ChangedPart { place, sides }| {
            let [expected, actual] = sides.map(|side| side.unwrap_or_else(|| "-".to_owned()));
            format!("{place}: {expected} -> {actual}")
        };
        let parts = changed_parts(&expected.to_string(), &actual.to_string());
        parts.into_iter().map(describe).collect()
    }

    #[test]
    fn a_short_value_stays_whole() {
        assert_eq!(parts(r#"{"a":1}"#, r#"{"a":2}"#), [r#": {"a":1} -> {"a":2}"#]);
    }

    #[test]
    fn json_is_taken_apart_also_inside_its_strings() {
        let long = "x".repeat(100);
        let inner = |size| json!({"note": long, "size": size}).to_string();
        let expected = json!({"a": 5, "b": inner(1), "c": ["x", "y"], "d": true});
        let actual = json!({"a": "5", "b": inner(2), "c": ["y", "x"], "e": [1]});
        assert_eq!(
            parts(expected, actual),
            [r#"/a: 5 -> "5""#, "/b/size: 1 -> 2", "/c: - -> -", "/d: true -> -", "/e: - -> [1]"]
        );
    }

    #[test]
    fn a_text_gives_its_changed_lines() {
        assert_eq!(
            parts("one\ntwo\nthree\nfour", "one\n2\nthree\nfour\nfive"),
            ["line 2: two -> 2", "line 5: - -> five"]
        );
    }

    #[test]
    fn a_long_line_gives_each_change_with_the_words_around_it() {
        let line = (0..40).map(|number| format!("w{number}")).join(" ");
        assert_eq!(
            parts(&line, line.replace("w10", "é").replace("w39", "end")),
            [
                ": …w7 w8 w9 w10 w11 w12 w13… -> …w7 w8 w9 é w11 w12 w13…",
                ": …w36 w37 w38 w39 -> …w36 w37 w38 end"
            ]
        );
    }

    #[test]
    fn json_that_is_only_written_differently_still_shows_a_change() {
        let long = "x".repeat(100);
        let [expected, actual] = ["", " "].map(|space| format!(r#"["{long}",1,2,3,4,{space}5]"#));
        assert_eq!(parts(expected, actual), [": …2,3,4,5] -> …2,3,4, 5]"]);
    }
}

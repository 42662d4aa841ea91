//! Compares text: the words of two values, and the lines of two texts.

use std::hash::Hash;
use std::ops::Range;

use itertools::Itertools;
use similar::algorithms::{Capture, Compact, Replace, myers};
use similar::{DiffOp, DiffTag};

use super::pairing::StepBudget;
use super::row::DiffCell;

/// Past this many words or lines between the common ends, all of them count as changed.
const LONGEST_COMPARED: usize = 2_000;

/// Marks the words that one cell has and the other lacks.
pub(super) fn emphasise(expected: &mut DiffCell, actual: &mut DiffCell, budget: &mut StepBudget) {
    let (old, new) = (words(&expected.text), words(&actual.text));
    let (old_changes, new_changes) = edits(&old, &new, budget).into_iter().unzip();
    expected.emphasis = byte_ranges(&old, old_changes);
    actual.emphasis = byte_ranges(&new, new_changes);
}

/// The stretches that differ, each as its range in `old` and its range in `new`.
pub(super) fn edits<T: Ord + Hash>(
    old: &[T],
    new: &[T],
    budget: &mut StepBudget,
) -> Vec<(Range<usize>, Range<usize>)> {
    let start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let (old_rest, new_rest) = (old.iter().skip(start).rev(), new.iter().skip(start).rev());
    let end = old_rest.zip(new_rest).take_while(|(a, b)| a == b).count();
    let (old_middle, new_middle) = (start..old.len() - end, start..new.len() - end);

    let (shorter, longer) =
        (old_middle.len().min(new_middle.len()), old_middle.len().max(new_middle.len()));
    if shorter == 0
        || longer == 1
        || longer > LONGEST_COMPARED
        || !budget.spend(shorter * longer / 4 + 64)
    {
        return vec![(old_middle, new_middle)];
    }
    // `similar::capture_diff` would compile each of its six algorithms for each `T`.
    let mut captured = Compact::new(Replace::new(Capture::new()), old, new);
    let Ok(()) = myers::diff(&mut captured, old, old_middle, new, new_middle);
    (captured.into_inner().into_inner().into_ops())
        .into_iter()
        .map(|edit: DiffOp| edit.as_tag_tuple())
        .filter_map(|(tag, old, new)| (tag != DiffTag::Equal).then_some((old, new)))
        .collect()
}

/// Runs of letters and digits, and every other character alone. An address or version is one word.
pub(super) fn words(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let continues = |offset: usize, character: char| {
            let before_digit = || rest.as_bytes().get(offset + 1).is_some_and(u8::is_ascii_digit);
            first.is_alphanumeric()
                && (character.is_alphanumeric() || character == '.' && before_digit())
        };
        let end =
            rest.char_indices().skip(1).find(|&(offset, character)| !continues(offset, character));
        let (word, after) = rest.split_at(end.map_or(rest.len(), |(offset, _)| offset));
        words.push(word);
        rest = after;
    }
    words
}

/// Changed words as byte ranges, joined across a lone separator so that they read as one.
fn byte_ranges(words: &[&str], changed: Vec<Range<usize>>) -> Vec<Range<usize>> {
    let ends = words.iter().scan(0, |offset, word| {
        *offset += word.len();
        Some(*offset)
    });
    let offsets = std::iter::once(0).chain(ends).collect_vec();
    let is_separator = |gap: Range<usize>| match words.get(gap) {
        Some([]) => true,
        Some([word]) => !word.starts_with(char::is_alphanumeric),
        _ => false,
    };
    changed
        .into_iter()
        .filter(|range| !range.is_empty())
        .coalesce(|before, after| {
            if is_separator(before.end..after.start) {
                Ok(before.start..after.end)
            } else {
                Err((before, after))
            }
        })
        .filter_map(|range| Some(*offsets.get(range.start)?..*offsets.get(range.end)?))
        .collect()
}

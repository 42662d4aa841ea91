//! Which rows a typed filter keeps.

use std::cmp::Reverse;

use frizbee::{Config, Matcher};

use crate::model::Stack;

/// In a row's text, what follows this is matched only exactly. Among hundreds of resource ids
/// any fuzzy query would find its letters.
pub const EXACT_ONLY: char = '\n';

/// Precedes each `key=value` at the end of a row's text. Only that whole word matches a tag.
const TAG: char = '\u{1f}';

/// A space is written as `_`, since it would end the word.
pub fn write_tags(out: &mut String, stack: &Stack) {
    for (key, value) in stack.tags().into_iter().flat_map(|tags| tags.iter()) {
        out.push_str(&format!("{TAG}{key}={value}").replace(' ', "_"));
    }
}

/// Whether the stack has every tag that the query names.
pub fn has_tags(stack: &Stack, query: &str) -> bool {
    let mut text = String::new();
    write_tags(&mut text, stack);
    let (text, query) = (fold(text), query.to_lowercase());
    query.split_whitespace().filter(|word| word.contains('=')).all(|word| has_word(&text, word))
}

fn has_word(text: &str, word: &str) -> bool {
    let mut parts = text.split(TAG);
    text.contains(word)
        && (parts.next().is_some_and(|it| it.contains(word))
            || word.contains('=') && parts.any(|tag| tag == word))
}

pub fn fold(mut text: String) -> String {
    if text.is_ascii() {
        text.make_ascii_lowercase();
        text
    } else {
        text.to_lowercase()
    }
}

/// Appends `words`, each with a space after it.
pub fn write_words<'a>(out: &mut String, words: impl IntoIterator<Item = &'a str>) {
    out.extend(words.into_iter().flat_map(|word| [word, " "]));
}

/// Whether folded `text` holds every word of the query.
pub fn holds(text: &str, query: &str) -> bool {
    query.to_lowercase().split_whitespace().all(|word| text.contains(word))
}

/// The folded text of many rows in one buffer, since an allocation for each of 100,000 would cost
/// more than searching them.
#[derive(Clone, Debug, Default)]
pub struct SearchIndex {
    all: String,
    /// Where each text ends, and the position of its row.
    ends: Vec<(usize, usize)>,
}

impl SearchIndex {
    /// Rows come with their positions, in any order. `write` appends a row's text.
    pub fn new<R>(
        rows: impl IntoIterator<Item = (usize, R)>,
        write: impl Fn(R, &mut String),
    ) -> Self {
        let mut texts = Self::default();
        let mut text = String::new();
        for (position, row) in rows {
            text.clear();
            write(row, &mut text);
            text = fold(text);
            texts.all.push_str(&text);
            texts.ends.push((texts.all.len(), position));
        }
        texts
    }

    fn iter(&self) -> impl Iterator<Item = (usize, &str)> {
        let starts = std::iter::once(0).chain(self.ends.iter().map(|&(end, _)| end));
        starts
            .zip(&self.ends)
            .map(|(start, &(end, row))| (row, self.all.get(start..end).unwrap_or_default()))
    }

    /// Rows that contain every word keep their order, so the worst stays first. Only if there are
    /// none does the query match fuzzily, best first.
    pub fn find(&self, query: &str) -> Matches {
        let query = query.to_lowercase();
        let words: Vec<&str> = query.split_whitespace().collect();
        let exact = self.iter().filter(|(_, text)| words.iter().all(|it| has_word(text, it)));
        let mut rows: Vec<usize> = exact.map(|(row, _)| row).collect();
        if !rows.is_empty() || query.contains('=') {
            rows.sort_unstable();
            return Matches { rows, fuzzy: false };
        }
        let names =
            self.iter().map(|(_, text)| text.split_once(EXACT_ONLY).map_or(text, |it| it.0));
        let found =
            Matcher::from_query(&query, &Config::default()).match_list(&names.collect::<Vec<_>>());
        let mut ranked: Vec<_> = (found.into_iter())
            .filter_map(|it| Some((Reverse(it.score), self.ends.get(it.index as usize)?.1)))
            .collect();
        ranked.sort_unstable();
        Matches {
            fuzzy: !ranked.is_empty(),
            rows: ranked.into_iter().map(|(_, row)| row).collect(),
        }
    }
}

pub struct Matches {
    pub rows: Vec<usize>,
    /// No row contains the query's words, so these are fuzzy matches.
    pub fuzzy: bool,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(query: &str) -> Vec<usize> {
        let texts = ["Payments-prod\nApiGroup sg-0a1b", "pipeline-roles-odd", "prod-search"];
        SearchIndex::new(texts.into_iter().enumerate(), |text, out| out.push_str(text))
            .find(query)
            .rows
    }

    #[test]
    fn whole_words_beat_scattered_letters_and_keep_their_order() {
        assert_eq!(found("prod"), [0, 2]);
        assert_eq!(found("PROD pay"), [0]);
    }

    #[test]
    fn scattered_letters_match_when_nothing_else_does() {
        assert_eq!(found("pymnt"), [0]);
    }

    #[test]
    fn resource_ids_match_only_exactly() {
        assert_eq!(found("sg-0a1"), [0]);
        assert!(found("sg0b").is_empty());
    }
}

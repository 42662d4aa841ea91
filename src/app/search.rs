//! Which rows a typed filter keeps.

use frizbee::{Config, Matcher};

/// In a row's text, what follows this is matched only exactly. Among hundreds of resource ids
/// any fuzzy query would find its letters.
pub const EXACT_ONLY: char = '\n';

pub fn fold(mut text: String) -> String {
    if text.is_ascii() {
        text.make_ascii_lowercase();
        text
    } else {
        text.to_lowercase()
    }
}

/// Whether folded `text` holds every word of the query.
pub fn holds(text: &str, query: &str) -> bool {
    query.to_lowercase().split_whitespace().all(|word| text.contains(word))
}

/// The positions of the folded `texts` that match.
///
/// Rows that hold every word keep their order, so the worst stays first. Only if there are none
/// does the query match fuzzily, best first.
pub fn matches(query: &str, texts: &[String]) -> Vec<usize> {
    let query = query.to_lowercase();
    let words: Vec<&str> = query.split_whitespace().collect();
    let exact =
        texts.iter().enumerate().filter(|(_, text)| words.iter().all(|it| text.contains(it)));
    let exact: Vec<usize> = exact.map(|(at, _)| at).collect();
    if !exact.is_empty() {
        return exact;
    }
    let names: Vec<&str> =
        texts.iter().map(|text| text.split_once(EXACT_ONLY).map_or(&**text, |it| it.0)).collect();
    let found = Matcher::from_query(&query, &Config::default()).match_list(&names);
    found.into_iter().map(|found| found.index as usize).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(query: &str) -> Vec<usize> {
        let texts = ["Payments-prod\nApiGroup sg-0a1b", "pipeline-roles-odd", "prod-search"];
        matches(query, &texts.map(|text| fold(text.to_owned())))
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

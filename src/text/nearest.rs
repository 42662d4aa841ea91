//! Finds what a mistyped name was meant to be.

/// The closest of the candidates that are a few typos away from `typed`, or that contain it.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let typos = (typed.chars().count() / 3).max(2);
    let scored = candidates.into_iter().filter_map(|candidate| {
        let folded = candidate.to_lowercase();
        let distance = strsim::osa_distance(&typed, &folded);
        let part = typed.len() >= 3 && folded.contains(&typed);
        (distance <= typos || part).then_some((distance, candidate))
    });
    scored.min().map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::nearest;

    const NAMES: [&str; 3] = ["payments-prod", "payments-dev", "search"];

    #[test]
    fn a_typo_a_wrong_case_or_a_part_finds_the_name() {
        assert_eq!(nearest("paymnets-prod", NAMES), Some("payments-prod"));
        assert_eq!(nearest("SEARCH", NAMES), Some("search"));
        assert_eq!(nearest("prod", NAMES), Some("payments-prod"));
    }

    #[test]
    fn an_unrelated_word_finds_nothing() {
        assert_eq!(nearest("billing", NAMES), None);
    }
}

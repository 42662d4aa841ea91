//! Decides from a value's name whether the value is a secret.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde::Deserialize;

use crate::catalog::rule_table::ValuePattern;
use crate::diff::evidence::PAIR_VALUES;

pub(super) static SECRET_RULES: LazyLock<SecretRules> = LazyLock::new(|| {
    toml::from_str(include_str!("../../assets/rules/secrets.toml"))
        .expect("the built-in table of secrets is valid")
});

pub(super) fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a built-in pattern is valid")
}

/// `assets/rules/secrets.toml`, which describes each field.
#[derive(Deserialize)]
pub(super) struct SecretRules {
    fragments: Vec<String>,
    words: Vec<String>,
    harmless_words: Vec<String>,
    endings: Vec<String>,
    harmless_fragments: Vec<String>,
    harmless_keys: Vec<String>,
    metadata_endings: Vec<String>,
    exceptions: Vec<String>,
    pub declaring_commands: Vec<String>,
    pub user_keywords: Vec<String>,
    pub introducers: Vec<String>,
    pub naming_paths: Vec<String>,
    pub matched_values: Vec<String>,
    pub secret_valued_types: Vec<String>,
    pub readable: ValuePattern,
    pub variable_holders: Vec<String>,
    pub parameter_holders: Vec<[String; 2]>,
    pub nested_parameter_types: Vec<String>,
    pub parameter_types: Vec<String>,
    pub other_environments: Vec<String>,
    pub harmless: ValuePattern,
    pub shape: Vec<SecretShape>,
}

#[derive(Deserialize)]
pub(super) struct SecretShape {
    pub pattern: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum NameKind {
    Secret,
    /// It names something about a secret, such as its length or its ARN.
    Metadata,
    Neutral,
}

impl NameKind {
    pub fn of(name: &str) -> Self {
        let known = &*SECRET_RULES;
        let is_in =
            |list: &[String], word: &str| list.iter().any(|it| it.eq_ignore_ascii_case(word));
        let words = words(name);
        let mut joined = words.concat().to_ascii_lowercase();
        if known.exceptions.iter().any(|exception| joined.ends_with(exception)) {
            return Self::Secret;
        }
        if words.last().is_some_and(|last| is_in(&known.metadata_endings, last)) {
            return Self::Metadata;
        }
        for harmless in &known.harmless_fragments {
            if joined.contains(harmless) {
                joined = joined.replace(harmless, " ");
            }
        }
        // STRIPE_KEY and stripeKey are variables; PartitionKey is one of AWS's properties.
        let is_variable = name.contains(['_', '-']) || name.starts_with(char::is_lowercase);
        let names_key = words.iter().tuple_windows().any(|(kind, word)| {
            word.eq_ignore_ascii_case("key") && !is_in(&known.harmless_keys, kind)
        });
        // Capitals that are run together cannot be split into words.
        let is_secret_word = |word: &&str| {
            let word = word.to_ascii_lowercase();
            known.words.iter().any(|it| word.ends_with(it)) && !is_in(&known.harmless_words, &word)
        };
        let is_secret = is_variable && names_key
            || name == "KEY"
            || known.fragments.iter().any(|fragment| joined.contains(fragment))
            || words.iter().any(is_secret_word)
            || words.last().is_some_and(|last| is_in(&known.endings, last));
        if is_secret { Self::Secret } else { Self::Neutral }
    }

    /// Whether a value with this name is secret. `secret` says whether its parent is.
    pub fn is_secret_within(self, secret: bool) -> bool {
        self == Self::Secret || secret && self == Self::Neutral
    }
}

pub(super) fn is_secret(name: &str) -> bool {
    NameKind::of(name) == NameKind::Secret
}

/// Whether any name in `text` could be that of a secret, or of a value beside such a name. Most
/// texts have none, and this tells so in one pass.
pub(super) fn may_be_in(text: &str) -> bool {
    static PARTS: LazyLock<Regex> = LazyLock::new(|| {
        let SecretRules { fragments, words, endings, exceptions, matched_values, .. } =
            &*SECRET_RULES;
        let parts = [fragments, words, endings, exceptions, matched_values].into_iter().flatten();
        let parts = parts.map(String::as_str).chain(PAIR_VALUES).chain(["key"]);
        let mut patterns = parts.map(|part| part.chars().join("[0-9_.-]*"));
        compile(&format!("(?i-u){}", patterns.join("|")))
    });
    PARTS.is_match(text)
}

/// Whether a value is safe to show under any name: a flag, or a reference to a secret.
pub(super) fn is_readable(value: &str) -> bool {
    SECRET_RULES.readable.regex().is_match(value)
}

/// The words of a name in any style: `DBPassword`, `db_password`, `/db/password2`.
pub fn words(name: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for run in name.split(|it: char| !it.is_ascii_alphabetic()).filter(|run| !run.is_empty()) {
        let is_upper = |at: usize| run.as_bytes().get(at).is_some_and(u8::is_ascii_uppercase);
        let is_lower = |at: usize| run.as_bytes().get(at).is_some_and(u8::is_ascii_lowercase);
        let starts =
            (1..run.len()).filter(|&at| is_upper(at) && (is_lower(at - 1) || is_lower(at + 1)));
        let mut start = 0;
        for end in starts.chain([run.len()]) {
            words.extend(run.get(start..end));
            start = end;
        }
    }
    words
}

/// Whether a word in one of the names begins with one of `starts`, which are in lower case.
pub fn has_word_starting(names: &[impl AsRef<str>], starts: &[&str]) -> bool {
    let mut words = names.iter().flat_map(|name| words(name.as_ref())).map(str::to_lowercase);
    words.any(|word| starts.iter().any(|start| word.starts_with(start)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_search_finds_every_secret_name_in_any_spelling() {
        let SecretRules { fragments, words, endings, exceptions, .. } = &*SECRET_RULES;
        let mut rng = fastrand::Rng::with_seed(1);
        let mut respell = |letter: char| {
            let letter = if rng.u8(..4) == 0 { letter.to_ascii_uppercase() } else { letter };
            format!("{}{letter}", ["_", "-", ".", "2"].get(rng.usize(..16)).unwrap_or(&""))
        };
        let parts = [fragments, words, endings, exceptions].into_iter().flatten();
        let parts = parts.map(String::as_str).chain(["stripe_key"]).cycle().take(2_000);
        let names = parts.map(|part| part.chars().map(&mut respell).join(""));
        let secret = names.filter(|name| is_secret(name)).collect_vec();
        assert!(secret.len() > 1_000);
        assert_eq!(secret.iter().find(|name| !may_be_in(name)), None);
        assert!(!may_be_in("https://sqs.eu-west-1.amazonaws.com/111122223333/orders"));
    }
}

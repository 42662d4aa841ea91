//! Finds secrets in free text, and in documents that do not parse.

use std::ops::Range;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use regex::{Match, Regex};

use super::assignments;
use super::names::{self, SECRET_RULES, compile};

static SHAPES: LazyLock<Regex> = LazyLock::new(|| {
    compile(&SECRET_RULES.shape.iter().map(|shape| format!("(?:{})", shape.pattern)).join("|"))
});

/// The byte ranges of the secrets in `text`, sorted and not overlapping.
pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    // Preparing to capture costs more than the search, and most texts have no match.
    let matches = SHAPES.is_match(text).then(|| SHAPES.captures_iter(text));
    let shaped = matches.into_iter().flatten().filter_map(|found| {
        let secret = found.iter().skip(1).flatten().next().or(found.get(0))?;
        Some(secret.range())
    });
    let mut places =
        shaped.chain(assignments::secret_values(text)).chain(encoded(text)).collect_vec();
    places.retain(|place| text.get(place.clone()).is_some_and(|it| !names::is_readable(it)));
    merge(places)
}

pub(super) fn merge(places: Vec<Range<usize>>) -> Vec<Range<usize>> {
    let sorted = places.into_iter().sorted_by_key(|place| place.start);
    let join = |a: Range<usize>, b: Range<usize>| {
        if b.start < a.end { Ok(a.start..a.end.max(b.end)) } else { Err((a, b)) }
    };
    sorted.coalesce(join).collect()
}

/// The byte ranges in which `text` repeats one of the secrets, as it is or in base64.
pub(super) fn copies(text: &str, secrets: &[String]) -> Vec<Range<usize>> {
    if secrets.is_empty() {
        return Vec::new();
    }
    let plain = secrets.iter().flat_map(|secret| text.match_indices(secret));
    let holds_secret = |decoded: String| secrets.iter().any(|secret| decoded.contains(secret));
    let encoded = runs(text).filter(|run| decoded(run.as_str()).is_some_and(holds_secret));
    plain.map(|(at, secret)| at..at + secret.len()).chain(encoded.map(|run| run.range())).collect()
}

/// Runs of base64 that are a secret access key, or that decode to text with a secret in it, as
/// user data may.
fn encoded(text: &str) -> impl Iterator<Item = Range<usize>> {
    let holds_secret = |run: &str| decoded(run).is_some_and(|decoded| !find(&decoded).is_empty());
    runs(text)
        .filter(move |run| is_secret_access_key(run.as_str()) || holds_secret(run.as_str()))
        .map(|run| run.range())
}

fn runs(text: &str) -> impl Iterator<Item = Match<'_>> {
    static RUN: LazyLock<Regex> = LazyLock::new(|| {
        compile(r"(?:[A-Za-z0-9+/]{60,}\r?\n)+[A-Za-z0-9+/]*={0,2}|[A-Za-z0-9+/]{16,}={0,2}")
    });
    RUN.find_iter(text)
}

/// The run may have been wrapped, or cut short.
fn decoded(run: &str) -> Option<String> {
    let run = run.replace(['\r', '\n'], "");
    let whole = run.get(..run.len() - run.len() % 4)?;
    String::from_utf8(BASE64_STANDARD.decode(whole).ok()?).ok()
}

/// Forty characters that change between capitals, small letters and the rest more often than the
/// words of a name do.
fn is_secret_access_key(run: &str) -> bool {
    let kinds = run.bytes().map(|byte| (byte.is_ascii_uppercase(), byte.is_ascii_lowercase()));
    let capitals = run.bytes().filter(u8::is_ascii_uppercase).count();
    let small = run.bytes().filter(u8::is_ascii_lowercase).count();
    let stretches = kinds.dedup().count();
    let is_mixed = stretches >= 22 || stretches >= 15 && capitals >= 12 && run.contains(['/', '+']);
    run.len() == 40 && capitals >= 6 && small >= 6 && is_mixed
}

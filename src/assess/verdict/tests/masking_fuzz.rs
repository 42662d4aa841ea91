//! Masks randomly damaged texts. `FUZZ_ROUNDS=1000000` searches for longer.

use fastrand::Rng;
use serde_json::{Value, json};

use super::masking::{BESIDE_THEIR_NAME, hiding_places, masked};
use super::modified;
use crate::mask;

const SECRET: &str = "Zq7xW9kv";

#[rustfmt::skip]
const PIECES: [&str; 32] = [
    "\"", "'", "\\", "\\\"", "\\n", "\n", "\r\n", "\n  ", " ", "\t", ":", ": ", "=", "=>", ",", ";", "&", "|", "@", "(", "{",
    "[", "]", "é", "🔑", "--", "password", "Value", "Name", "://", "<masked", "<masked 1>",
];

/// Lines that hold no secret, and that may stand before or after one that does.
const NEIGHBOURS: [&str; 8] = [
    "#!/bin/sh",
    "# it's the password for the database",
    "echo \"Enter password: \"",
    "user: app",
    "curl https://example.com:8443/a?b=c",
    "Role=arn:aws:iam::111122223333:role/token",
    "token:",
    "echo é🔑",
];

fn rounds() -> impl Iterator<Item = Rng> {
    let count = std::env::var("FUZZ_ROUNDS").map_or(300, |count| count.parse().unwrap());
    (0..count).map(Rng::with_seed)
}

fn script(random: &mut Rng) -> String {
    random.choice(BESIDE_THEIR_NAME).unwrap().replace('§', SECRET)
}

fn sample(random: &mut Rng) -> String {
    if random.bool() {
        script(random)
    } else {
        random.choice(hiding_places(SECRET)).unwrap().to_string()
    }
}

fn damaged(random: &mut Rng) -> String {
    let mut text = sample(random);
    for _ in 0..random.usize(1..6) {
        let at = text.floor_char_boundary(random.usize(..=text.len()));
        match random.u8(..8) {
            0 => text.truncate(at),
            1 => text.insert_str(at, &sample(random)),
            2 | 3 => text.replace_range(at..text.floor_char_boundary(at + random.usize(..6)), ""),
            _ => text.insert_str(at, random.choice(PIECES).unwrap()),
        }
    }
    text
}

#[track_caller]
fn assert_no_failures(failures: impl Iterator<Item = String>) {
    let mut failures: Vec<_> = failures.collect();
    let count = failures.len();
    failures.sort_by_key(String::len);
    failures.dedup();
    failures.truncate(20);
    assert!(failures.is_empty(), "the shortest of {count}:\n{}", failures.join("\n"));
}

#[test]
fn masking_any_text_twice_is_the_same_as_once() {
    assert_no_failures(rounds().filter_map(|mut random| {
        let text = damaged(&mut random);
        let once = mask::text(&text);
        let twice = mask::text(&once);
        (once != twice).then(|| format!("{text:?} {once:?} {twice:?}"))
    }));
}

#[test]
fn a_mask_inside_a_flag_or_in_place_of_a_name_causes_no_further_mask() {
    for text in ["sshpass -pa1 b ssh", r#"{"Token":{"Name":"a"},"Value":"b""#] {
        let once = mask::text(text);
        assert!(once != text && mask::text(&once) == once, "{once}");
    }
}

#[test]
fn a_masked_document_is_still_json_and_a_change_is_still_a_change() {
    assert_no_failures(rounds().filter_map(|mut random| {
        let [expected, actual] = [(); 2].map(|()| json!({"Script": damaged(&mut random)}));
        let record =
            masked(modified("Acme::Any::Thing", &expected, &actual)).comparisons[0].clone();
        let is_right = record.differences.iter().all(|it| it.expected != it.actual)
            && record.documents.actual.as_ref().unwrap().parse::<Value>().is_ok();
        (!is_right).then(|| format!("{expected} {actual}"))
    }));
}

#[test]
fn the_lines_around_a_secret_do_not_uncover_it() {
    assert_no_failures(rounds().filter_map(|mut random| {
        let line = |random: &mut Rng| match random.bool() {
            true => random.choice(NEIGHBOURS).unwrap().to_owned(),
            false => script(random),
        };
        let lines = [line(&mut random), script(&mut random), line(&mut random)];
        let text = lines.join(random.choice(["\n", "\r\n", "\n\n"]).unwrap());
        let shown = mask::text(&text);
        shown.contains(SECRET).then(|| format!("{shown:?}"))
    }));
}

//! Edits randomly damaged templates. Nothing may panic, and an edit that succeeds must leave the
//! other values and the other resource's text alone.
//!
//! `FUZZ_CASES=1000000 cargo test --lib fuzz` runs it for longer.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::model::Segment;
use crate::template::{EditOperation, Node, NodeKind, Template, TemplateEdit};

const SAMPLES: [&str; 3] = [
    "# é\nParameters:\n  Key: {Type: String, NoEcho: true, Default: hunter2}\nResources:\n  It:\n    \
     Type: T # why\n    Properties:\n      A: 'it''s'\n      Password: &p \"x\\\"y\"\n      L:\n      \
     - K: 日本\n        V: !Ref Key\n      - [a, {b: c}]\n      S: |\n        one\n        two\n      \
     M:\n        N: *p\n        E:\n  Other:\n    Type: !Sub '${It.Arn}'\n",
    "Resources:\r\n  Other: {Type: T}\r\n  It:\r\n    Properties: {A: 1, L: [\r\n      a, # 1\r\n      \
     b\r\n     ], M: {}}\r\n    DependsOn:\r\n      - >-\r\n        Other",
    "{\n\t\"Resources\": {\n\t\t\"It\": {\"Properties\": {\n\t\t\t\"E\": \"\\ud83d\\ude00é\",\n\
     \t\t\t\"L\": [1, {\"Token\": \"hunter2\"}, []]\n\t\t}},\n\t\t\"Other\": {\"Type\": \"T\"}\n\t}\n}",
];

const PIECES: &str = "\n|\r\n| |  |\t|- |: |? |,|#| # é|[|]|{|}|'|\"|\\|&a |*a|!Ref |!!str |!|>|>+2|<<: |---|...|%|é|😀|\u{feff}|\u{85}|\0|null|1e9";

fn damaged(rng: &mut Rng) -> String {
    let mut text: Vec<char> = SAMPLES[rng.usize(..SAMPLES.len())].chars().collect();
    let pieces: Vec<_> = PIECES.split('|').chain(["|", "|-"]).collect();
    for _ in 0..rng.usize(..4) {
        let start = rng.usize(..=text.len());
        let end = (start + rng.usize(..8)).min(text.len());
        match rng.u8(..4) {
            0 => drop(text.drain(start..end)),
            1 => drop(text.splice(start..start, text[start..end].to_vec())),
            _ => drop(text.splice(start..start, pieces[rng.usize(..pieces.len())].chars())),
        }
    }
    text.into_iter().collect()
}

fn random_edit(mut node: &Node, rng: &mut Rng) -> TemplateEdit {
    let values = [json!(7), json!("a: b"), json!("x\ny\n"), json!([]), json!({ "K": ["é", null] })];
    let value: Value = values[rng.usize(..values.len())].clone();
    let mut path = ["Resources", "It"].map(|key| Segment::Key(key.to_owned())).to_vec();
    loop {
        let at = rng.usize(..=node.entries().len());
        let entry = node.entries().get(at);
        path.push(match node.kind {
            NodeKind::List(_) => Segment::Index(at),
            _ => Segment::Key(entry.map_or("New", |it| &it.key).to_owned()),
        });
        let operation = match (entry, rng.u8(..6)) {
            (None, _) => EditOperation::Insert(value),
            (Some(entry), 2..) if !entry.node.entries().is_empty() => {
                node = &entry.node;
                continue;
            }
            (_, roll) if roll % 2 == 0 => EditOperation::Set(value),
            _ => EditOperation::Remove,
        };
        return TemplateEdit { path, operation };
    }
}

/// Returns whether the edit was made.
fn exercise(text: &str, rng: &mut Rng) -> bool {
    let Ok(template) = Template::parse(text) else { return false };
    let _ = (template.secret_lines(), template.definition("It", false), template.references("It"));
    let Some(resource) = template.resource("It") else { return false };
    let edit = random_edit(resource, rng);
    let edited = Template::parse_to_edit(text, "It").unwrap().edited(&edit);
    let fully_verified = template.edited(&edit);
    assert_eq!(edited.as_ref().map(Template::text), fully_verified.as_ref().map(Template::text));
    let Some(edited) = fully_verified else { return false };
    assert_eq!(edited.definition("Other", true), template.definition("Other", true), "{edit:?}");
    true
}

#[test]
fn editing_damaged_templates_neither_panics_nor_changes_anything_else() {
    let cases = std::env::var("FUZZ_CASES").map_or(2_000, |it| it.parse().unwrap());
    let (mut edits, mut failures) = (0, Vec::new());
    for seed in 0..cases {
        let rng = &mut Rng::with_seed(seed);
        let text = damaged(rng);
        match std::panic::catch_unwind(|| exercise(&text, &mut rng.clone())) {
            Ok(is_edited) => edits += u64::from(is_edited),
            Err(_) => failures.push(text),
        }
    }
    assert!(
        failures.is_empty(),
        "{} failed, such as {:#?}",
        failures.len(),
        &failures[..failures.len().min(12)]
    );
    assert!(edits > cases / 5, "only {edits} of {cases} templates were edited");
}

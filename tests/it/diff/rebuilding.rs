//! Whatever two documents are compared, each can be read back from its side of the diff.

use std::iter::Peekable;

use cfndrift::internal::diff::{
    Diff, DiffCell, DiffLine, DiffSide, Layout, LayoutOptions, RowKind, changes,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Map, Value, json};

/// Few distinct keys and leaves, so that two documents have much in common.
fn document() -> impl Strategy<Value = Value> {
    let leaf = prop::sample::select(vec![
        json!(null),
        json!(true),
        json!(80),
        json!("80"),
        json!(""),
        json!("a b"),
        json!("a c"),
        json!("東\u{202e}\"\\"),
        json!("one\ntwo\\n"),
        json!("one\n\tthree\n"),
    ]);
    leaf.prop_recursive(4, 40, 5, |inner| {
        let key =
            prop::sample::select(vec!["Key", "Name", "a/b", "x", "\u{1b}"]).prop_map(String::from);
        let object = prop::collection::vec((key, inner.clone()), 0..4)
            .prop_map(|members| Value::Object(members.into_iter().collect()));
        prop_oneof![
            3 => prop::collection::vec(inner, 0..6).prop_map(Value::from),
            3 => object.clone(),
            1 => object.prop_map(|value| Value::from(value.to_string())),
        ]
    })
}

/// A document and a relative of it: shuffled, pruned and grafted with parts of another.
fn relatives() -> impl Strategy<Value = (Value, Value)> {
    fn edit(value: &Value, graft: &Value, random: &mut fastrand::Rng) -> Value {
        match value {
            _ if random.u8(..10) == 0 => graft.clone(),
            Value::Array(elements) => {
                let mut elements: Vec<_> =
                    elements.iter().map(|element| edit(element, graft, random)).collect();
                elements.extend(random.bool().then(|| graft.clone()));
                if random.bool() {
                    random.shuffle(&mut elements);
                }
                elements.retain(|_| random.u8(..6) > 0);
                elements.into()
            }
            Value::Object(members) => (members.iter().rev())
                .filter_map(|(key, member)| {
                    let edited = edit(member, graft, random);
                    (random.u8(..6) > 0).then_some((key.clone(), edited))
                })
                .collect(),
            leaf => leaf.clone(),
        }
    }
    (document(), document(), any::<u64>()).prop_map(|(value, graft, seed)| {
        let relative = edit(&value, &graft, &mut fastrand::Rng::with_seed(seed));
        (json!({"Root": value}), json!({"Root": relative}))
    })
}

/// One property or element, read from what a person sees: the cell's text and its remark.
struct Member {
    key: Option<String>,
    index: Option<usize>,
    value: Value,
}

fn members<'a>(cells: &mut Peekable<impl Iterator<Item = &'a DiffCell>>) -> Vec<Member> {
    let mut found = Vec::new();
    while let Some(cell) = cells.next().filter(|cell| cell.text != "}" && cell.text != "]") {
        let (text, remark) = cell.text.split_at(cell.remark_start());
        let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
        let first = strings.next().and_then(Result::ok);
        let (key, text) = match text[strings.byte_offset()..].strip_prefix(": ") {
            Some(rest) => (first, rest),
            None => (None, text),
        };
        let mut value = match text {
            "{" => object(members(cells)),
            "[" => list(members(cells)),
            r#"""""# => {
                let lines = cells
                    .take_while(|cell| cell.text != r#"""""#)
                    .map(|cell| cell.text.replace('"', "\\\""));
                serde_json::from_str(&format!("\"{}\"", lines.collect::<Vec<_>>().join("\\n")))
                    .unwrap()
            }
            _ => serde_json::from_str(text).unwrap(),
        };
        if remark.contains("JSON in a string") {
            value = value.to_string().into();
        }
        let index = remark.split_once("index ").map(|(_, index)| index.parse().unwrap());
        found.push(Member { key, index, value });
    }
    found
}

fn object(members: Vec<Member>) -> Value {
    members
        .into_iter()
        .map(|member| (member.key.unwrap(), member.value))
        .collect::<Map<_, _>>()
        .into()
}

fn list(members: Vec<Member>) -> Value {
    let (mut moved, staying): (Vec<_>, Vec<_>) =
        members.into_iter().partition(|member| member.index.is_some());
    let mut elements: Vec<_> = staying.into_iter().map(|member| member.value).collect();
    moved.sort_by_key(|member| member.index);
    for member in moved {
        elements.insert(member.index.unwrap(), member.value);
    }
    elements.into()
}

/// JSON in a string is shown by its structure, so its key order is the one thing not kept.
fn sorted_inside_strings(value: &Value) -> Value {
    match value {
        Value::Array(elements) => elements.iter().map(sorted_inside_strings).collect(),
        Value::Object(members) => members
            .iter()
            .map(|(key, member)| (key.clone(), sorted_inside_strings(member)))
            .collect(),
        Value::String(text) if text.starts_with('{') => {
            json!({"in a string": sorted_inside_strings(&serde_json::from_str(text).unwrap())})
        }
        leaf => leaf.clone(),
    }
}

fn text_shown(diff: &Diff, layout: &Layout, side: DiffSide) -> String {
    let piece = |line: &DiffLine| match line {
        DiffLine::Text { row, expected, actual } => {
            let piece = if side == DiffSide::Expected { expected } else { actual }.as_ref()?;
            Some(&diff.rows()[*row].cell(side)?.text[piece.text.clone()])
        }
        _ => None,
    };
    layout.lines().iter().filter_map(piece).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn both_sides_rebuild_their_inputs((expected, actual) in relatives()) {
        let diff = super::diff(&expected, &actual);
        for (side, input) in [(DiffSide::Expected, &expected), (DiffSide::Actual, &actual)] {
            let mut cells = diff.rows().iter().filter_map(|row| row.cell(side)).peekable();
            prop_assert_eq!(sorted_inside_strings(&object(members(&mut cells))), sorted_inside_strings(input));
        }
    }

    #[test]
    fn documents_differ_exactly_when_a_row_and_a_change_say_so((expected, actual) in relatives()) {
        let diff = super::diff(&expected, &actual);
        prop_assert_eq!(diff.rows().iter().all(|row| row.kind == RowKind::Same), expected == actual);
        prop_assert_eq!(changes(&expected, &actual).is_empty(), expected == actual);
        for row in diff.folds().iter().flat_map(|fold| &diff.rows()[fold.rows.clone()]) {
            prop_assert!(matches!(row.kind, RowKind::Same | RowKind::Moved));
        }
    }

    #[test]
    fn wrapping_cuts_nothing_at_any_width((expected, actual) in relatives(), width in 0..90_usize) {
        let diff = super::diff(&expected, &actual);
        let layout = Layout::new(&diff, LayoutOptions { width, unified: false, unfolded: true, room: 0 });
        for side in [DiffSide::Expected, DiffSide::Actual] {
            let cells = diff.rows().iter().filter_map(|row| row.cell(side));
            let whole: String = cells.flat_map(DiffCell::runs).map(|(run, _)| run).collect();
            prop_assert_eq!(text_shown(&diff, &layout, side), whole);
        }
    }
}

//! The diff: what it pairs, shows and folds, and that it loses nothing.

mod cases;
mod locating;
mod rebuilding;

use cfndrift::internal::diff::{Diff, DiffCell, FoldedRow, RowKind, ValueChange, changes};
use cfndrift::internal::model::{Difference, DifferenceKind, PropertyPath};
use serde_json::{Value, json};

fn difference(path: &str, kind: DifferenceKind, expected: &str, actual: &str) -> Difference {
    Difference { path: path.into(), kind, expected: expected.into(), actual: actual.into() }
}

fn diff(expected: &Value, actual: &Value) -> Diff {
    Diff::new(Some(&expected.to_string()), Some(&actual.to_string()), &[])
}

/// The folded diff in unified form, with changed words in «guillemets» and each of AWS's
/// differences numbered in the margin.
fn read(diff: &Diff) -> Vec<String> {
    let words = |cell: &DiffCell| -> String {
        cell.runs()
            .map(|(run, changed)| if changed { format!("«{run}»") } else { run.to_owned() })
            .collect()
    };
    let mut lines = Vec::new();
    for entry in diff.folded() {
        let (index, row) = match entry {
            FoldedRow::Fold(fold) => {
                lines.push(format!("  {}⋯ {}", "  ".repeat(fold.depth), fold.label));
                continue;
            }
            FoldedRow::Row(index, row) => (index, row),
        };
        let links: String = (0..9)
            .filter(|&number| diff.rows_of(number).iter().any(|rows| rows.contains(&index)))
            .map(|number| format!(" ←{number}"))
            .collect();
        let sides = match row.kind {
            RowKind::Same => [(' ', &row.actual), (' ', &None)],
            RowKind::Moved => [('<', &row.expected), ('>', &row.actual)],
            _ => [('-', &row.expected), ('+', &row.actual)],
        };
        for (sign, cell) in sides {
            lines
                .extend(cell.iter().map(|cell| {
                    format!("{sign} {}{}{links}", "  ".repeat(row.depth), words(cell))
                }));
        }
    }
    lines
}

#[test]
fn a_string_is_not_a_number_and_null_is_not_absent() {
    assert_eq!(
        read(&diff(&json!({"Port": "80", "Key": null}), &json!({"Port": 80}))),
        [r#"- "Port": «"»80«"»"#, r#"+ "Port": 80"#, r#"- "Key": null"#]
    );
}

#[test]
fn big_numbers_stay_exact() {
    let diff = Diff::new(
        Some(r#"{"N":123456789012345678901}"#),
        Some(r#"{"N":123456789012345678902}"#),
        &[],
    );
    assert_eq!(
        read(&diff),
        [r#"- "N": «123456789012345678901»"#, r#"+ "N": «123456789012345678902»"#]
    );
}

#[test]
fn values_that_would_look_alike_do_not() {
    assert_eq!(
        read(&diff(&json!({"A": "x\u{200b}"}), &json!({"A": r"x\u200b"}))),
        [r#"- "A": "x\u200b""#, r#"+ "A": "x\«\»u200b""#]
    );
}

#[test]
fn two_tags_with_one_value_are_not_one_renamed_tag() {
    let tags = |key| json!([{"Key": key, "Value": "ops"}]);
    assert_eq!(
        read(&diff(&tags("owner"), &tags("team"))),
        [
            "  [",
            r#"-   { "Key": "owner", "Value": "ops" }"#,
            r#"+   { "Key": "team", "Value": "ops" }"#,
            "  ]"
        ]
    );
}

#[test]
fn a_change_of_order_alone_is_shown() {
    let (expected, actual) = (json!({"Layers": ["a", "b"]}), json!({"Layers": ["b", "a"]}));
    assert!(read(&diff(&expected, &actual)).contains(&r#">   "a"  // index 1"#.to_owned()));
    assert!(matches!(changes(&expected, &actual)[..], [ValueChange::Reordered { .. }]));
}

#[test]
fn a_script_is_compared_by_lines_with_some_context() {
    let script = |port| json!({"UserData": format!("1\n2\n3\n4\nlisten {port}\n6")});
    assert_eq!(
        read(&diff(&script(80), &script(22))),
        [
            r#"  "UserData": """"#,
            "    ⋯ 2 unchanged lines",
            "    3",
            "    4",
            "-   listen «80»",
            "+   listen «22»",
            "    6",
            r#"  """"#
        ]
    );
}

#[test]
fn embedded_json_that_is_only_respelled_still_counts_as_changed() {
    let diff = diff(&json!({"P": r#"{"a":1}"#}), &json!({"P": r#"{ "a": 1 }"#}));
    assert_eq!(read(&diff)[0], r#"- "P": {  // JSON in a string, written differently"#);
}

#[test]
fn a_change_to_a_repeated_key_is_not_swallowed() {
    let diff = Diff::new(Some(r#"{"a":1,"a":2}"#), Some(r#"{"a":3,"a":2}"#), &[]);
    assert_eq!(read(&diff), [r#"- {"a":«1»,"a":2}"#, r#"+ {"a":«3»,"a":2}"#]);
}

#[test]
fn what_is_not_json_is_compared_as_text_and_says_so() {
    let diff = Diff::new(Some("{cut"), Some("{}"), &[]);
    assert_eq!(diff.note(), Some("not readable as JSON: compared as text"));
    assert_eq!(read(&diff), ["- {«cut»", "+ {«}»"]);
}

#[test]
fn differences_without_documents_are_shown_from_their_own_values() {
    let diff = Diff::new(None, None, &[difference("/A/B", DifferenceKind::NotEqual, "5", "five")]);
    assert_eq!(read(&diff), [r#"- "/A/B": «5» ←0"#, r#"+ "/A/B": «"five"» ←0"#]);
}

#[test]
fn a_difference_that_fits_nowhere_is_still_shown() {
    let diff =
        Diff::new(Some("{}"), Some("{}"), &[difference("/A", DifferenceKind::Add, "null", "1")]);
    assert_eq!(read(&diff), [r#"+ "/A": 1  // not in the properties that AWS sent ←0"#]);
}

#[test]
fn nesting_of_any_depth_is_survived() {
    for depth in [127, 128, 100_000] {
        let nested = |leaf| format!("{}{leaf}{}", "[".repeat(depth), "]".repeat(depth));
        let path = "/0".repeat(depth);
        let diff = Diff::new(
            Some(&nested(1)),
            Some(&nested(2)),
            &[difference(&path, DifferenceKind::NotEqual, "1", "3")],
        );
        assert!(diff.rows().iter().any(|row| row.kind == RowKind::Changed));
    }
}

#[test]
fn one_edit_among_thousands_of_shuffled_rules_is_the_only_change() {
    let mut rules: Vec<_> =
        (0..5_000).map(|port| json!({"From": port, "To": port, "Cidr": "10.0.0.0/8"})).collect();
    let expected = Value::from(rules.clone());
    rules[77]["Cidr"] = json!("0.0.0.0/0");
    fastrand::Rng::with_seed(1).shuffle(&mut rules);
    let actual = Value::from(rules);

    let found = changes(&expected, &actual);
    let [ValueChange::Reordered { .. }, ValueChange::Replaced { expected: place, .. }] = &found[..]
    else {
        panic!("{} changes", found.len());
    };
    assert_eq!(PropertyPath::of(&place.path), "/77/Cidr");
    assert!(diff(&expected, &actual).folded().count() < 12);
}

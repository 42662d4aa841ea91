//! AWS's paths find their values on both sides, however the lists shifted.

use cfndrift::internal::diff::Locator;
use cfndrift::internal::model::DifferenceKind::{self, Add, NotEqual, Remove};
use cfndrift::internal::model::PropertyPath;
use serde_json::{Value, json};

/// The path on each side, or `-` where there is none.
fn paths(
    expected: &Value,
    actual: &Value,
    (path, kind, was, is): (&str, DifferenceKind, &str, &str),
) -> [String; 2] {
    let location = Locator::new(expected, actual).locate(&super::difference(path, kind, was, is));
    [location.expected, location.actual]
        .map(|place| place.map_or("-".into(), |place| PropertyPath::of(&place.path).to_string()))
}

#[test]
fn the_edited_element_wins_over_one_that_has_the_value_at_the_same_index() {
    let expected = json!([{"Port": 22, "Cidr": "a"}, {"Port": 80, "Cidr": "b"}]);
    let actual = json!([{"Port": 80, "Cidr": "b"}, {"Port": 22, "Cidr": "b"}]);
    assert_eq!(paths(&expected, &actual, ("/0/Cidr", NotEqual, "a", "b")), ["/0/Cidr", "/1/Cidr"]);
}

#[test]
fn an_addition_is_found_whichever_side_its_index_follows() {
    let (expected, actual) = (json!({"L": ["a", "b"]}), json!({"L": ["new", "a", "b"]}));
    for path in ["/L/0", "/L/2", "/L/9"] {
        assert_eq!(paths(&expected, &actual, (path, Add, "null", "new")), ["-", "/L/0"]);
    }
}

#[test]
fn the_removed_copy_of_a_repeated_element_is_the_unpaired_one() {
    assert_eq!(paths(&json!(["a", "a"]), &json!(["a"]), ("/0", Remove, "a", "null")), ["/1", "-"]);
}

#[test]
fn a_slash_in_a_key_may_be_escaped_or_not() {
    let templates = |body| json!({"T": {"application": 1, "application/json": body}});
    for path in ["/T/application/json", "/T/application~1json"] {
        assert_eq!(
            paths(&templates("a"), &templates("b"), (path, NotEqual, "a", "b")),
            ["/T/application/json"; 2]
        );
    }
}

#[test]
fn a_masked_value_is_found_by_its_path() {
    let expected = json!([{"Name": "pw", "Value": "•"}, {"Name": "n", "Value": "1"}]);
    let actual = json!([{"Name": "n", "Value": "1"}, {"Name": "pw", "Value": "••"}]);
    assert_eq!(
        paths(&expected, &actual, ("/0/Value", NotEqual, "x", "y")),
        ["/0/Value", "/1/Value"]
    );
}

#[test]
fn a_path_into_embedded_json_ends_at_the_strings() {
    let (expected, actual) = (json!({"P": r#"{"a":1}"#}), json!({"P": r#"{"a":2}"#}));
    assert_eq!(paths(&expected, &actual, ("/P/a", NotEqual, "1", "2")), ["/P"; 2]);
}

#[test]
fn no_other_element_stands_in_for_one_that_is_not_there() {
    assert_eq!(paths(&json!([]), &json!(["other"]), ("/3", Add, "null", "new")), ["-"; 2]);
}

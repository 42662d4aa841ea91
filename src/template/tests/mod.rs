//! An edit changes what it names, and every other byte survives.

mod fuzz;
mod resolving;

use itertools::Itertools;
use serde_json::{Value, json};

use super::*;
use crate::model::PropertyPath;

const HEAD: &str = "Resources:\n  It:\n    Type: T\n    Properties:\n";

fn edit(path: &str, operation: EditOperation) -> TemplateEdit {
    TemplateEdit {
        path: PropertyPath::from(format!("/Resources/It/Properties/{path}")).segments(),
        operation,
    }
}

/// Tries the edit with both line endings, and with and without the last one.
#[track_caller]
fn turns(before: &str, path: &str, operation: EditOperation, after: &str) {
    let document =
        |body: &str| HEAD.to_owned() + &body.lines().map(|it| format!("      {it}")).join("\n");
    for (ending, last) in [("\n", "\n"), ("\r\n", "\r\n"), ("\n", "")] {
        let text = |body| document(body).replace('\n', ending) + last;
        let edited = Template::parse(text(before)).unwrap().edited(&edit(path, operation.clone()));
        assert_eq!(edited.map(|it| it.text), Some(text(after)));
    }
}

fn set(value: impl Into<Value>) -> EditOperation {
    EditOperation::Set(value.into())
}

fn insert(value: impl Into<Value>) -> EditOperation {
    EditOperation::Insert(value.into())
}

#[test]
fn a_scalar_keeps_its_comment_and_its_quotes() {
    turns("Naïve: 日本 # é\nA: 5 # why", "A", set(50), "Naïve: 日本 # é\nA: 50 # why");
    turns("A: 'it''s' # why", "A", set("o'clock"), "A: 'o''clock' # why");
    turns("A: \"x\\\"\"  # \"why\"", "A", set("y"), "A: \"y\"  # \"why\"");
    turns("A:\nB: 1", "A", set("x"), "A: x\nB: 1");
}

#[test]
fn a_string_that_yaml_would_read_otherwise_is_quoted() {
    for word in ["no", "012345678901", "2012-10-17", "1.10", "a: b", "*", "", "a #b", "!Ref x"] {
        turns("A: x", "A", set(word), &format!("A: \"{word}\""));
    }
    turns("A: x", "A", set("0.0.0.0/0"), "A: 0.0.0.0/0");
}

#[test]
fn a_block_scalar_is_replaced_whole() {
    let after = "A: | # why\n  three\n  four\n# next\nB: 1";
    turns("A: | # why\n  one\n  two\n# next\nB: 1", "A", set("three\nfour\n"), after);
    turns("A: >-\n  one\n  two\nB: 1", "A", set("x"), "A: x\nB: 1");
    turns("A: x # why", "A", set("a\nb"), "A: \"a\\nb\" # why");
}

#[test]
fn an_element_joins_a_block_list_in_its_siblings_manner() {
    let tag = || insert(json!({ "Value": "v", "Key": "k" }));
    let before = "L:\n- Key: a\n  Value: b # why\n# next\nB: 1";
    let after = "L:\n- Key: a\n  Value: b # why\n- Key: k\n  Value: v\n# next\nB: 1";
    turns(before, "L/1", tag(), after);
    let after = "L:\n  - {Key: a, Value: b}\n  - { Key: k, Value: v }";
    turns("L:\n  - {Key: a, Value: b}", "L/1", tag(), after);
    turns("L:\n  - !Ref A", "L/0", insert("x"), "L:\n  - x\n  - !Ref A");
    turns("A: 1", "M/L/0", insert("x"), "A: 1\nM:\n  L:\n    - x");
}

#[test]
fn a_removal_takes_its_own_lines_only() {
    turns("A: 1\n# about B\nB:\n  C: 2", "B", EditOperation::Remove, "A: 1\n# about B");
    turns("L:\n  - A: 1\n    B: 2", "L/0/A", EditOperation::Remove, "L:\n  - B: 2");
    turns("L: # why\n  - a\nB: 1", "L/0", EditOperation::Remove, "L: [] # why\nB: 1");
    turns("L:\n  - A: 1\n  - b", "L/0/A", EditOperation::Remove, "L:\n  - {}\n  - b");
}

#[test]
fn flow_style_stays_flow_style() {
    turns("L: [a, b] # why", "L/2", insert("c"), "L: [a, b, c] # why");
    turns("L: [a, b]", "L/0", EditOperation::Remove, "L: [b]");
    turns("M: {a: 1, b: 2, }", "M/b", EditOperation::Remove, "M: {a: 1, }");
    turns("L: []", "L/0", insert("a:b"), "L: [\"a:b\"]");
    turns("L: [\n  a, # 1\n  b # 2\n ]", "L/1", EditOperation::Remove, "L: [\n  a # 1\n ]");
    turns("L: [\n  a # 1\n ]", "L/1", insert("b"), "L: [\n  a, # 1\n  b\n ]");
}

#[test]
fn json_keeps_its_indentation_and_its_escapes() {
    let text = |list: &str| {
        let properties = format!(
            "\t\t\t\"Properties\": {{\"E\": \"\\ud83d\\ude00\", \"L\": [\n{list}\n\t\t\t]}}"
        );
        format!("{{\n\t\"Resources\": {{\n\t\t\"It\": {{\n{properties}\n\t\t}}\n\t}}\n}}")
    };
    let template = Template::parse(text("\t\t\t\t1")).unwrap();
    assert_eq!(template.resource("It").unwrap().value()["Properties"]["E"], "😀");
    let edited = template.edited(&edit("L/1", insert(json!({ "a": "b" })))).unwrap();
    assert_eq!(edited.text, text("\t\t\t\t1,\n\t\t\t\t{\n\t\t\t\t\t\"a\": \"b\"\n\t\t\t\t}"));
}

#[test]
fn what_is_not_a_template_says_why() {
    let error = |text: &str| Template::parse(text).unwrap_err().to_string();
    assert!(error("Resources:\n  A: [\n").contains("at line"));
    assert!(error("").contains("no Resources") && error("- a").contains("no Resources"));
    assert!(error("Resources:\r  A: {}\r").contains("carriage return"));
    assert!(error(&"- ".repeat(500)).contains("nested"));
}

#[test]
fn a_definition_is_masked_but_keeps_its_references() {
    let body = "      MasterUserPassword: hunter2hunter2 # old\n      AuthToken: !Ref Token\n";
    let template = Template::parse(format!("{HEAD}{body}")).unwrap();
    let masked = "It:\n  Type: T\n  Properties:\n    MasterUserPassword: <masked> # old\n    AuthToken: !Ref Token";
    assert_eq!(template.definition("It", false).unwrap(), masked);
    assert!(template.definition("It", true).unwrap().contains("hunter2hunter2"));
}

#[test]
fn references_are_found_in_every_spelling() {
    let template = Template::parse(
        "Resources:
  It: {Type: T}
  A: {Type: T, DependsOn: [It], Properties: {P: !GetAtt It.Arn, Q: It}}
  B: {Type: T, Properties: {P: [{'Fn::Sub': ['x${It.Arn}', {}]}], Q: !Sub '${!It}${Item}'}}
Outputs:
  O: {Value: {Ref: It}, Export: {Name: n}}",
    );
    let found = template.unwrap().references("It");
    let found =
        found.iter().map(|it| format!("{} {}", it.from, it.through.join(","))).collect_vec();
    assert_eq!(found, ["A P,DependsOn", "B P", "O Value"]);
}

#[test]
fn maps_nested_as_keys_take_no_more_room_than_their_text() {
    let nested = format!("{}a{}", "{".repeat(60), "}".repeat(60));
    let template = Template::parse(format!("Resources:\n  It: {nested}\n")).unwrap();
    assert_eq!(template.resource("It").unwrap().entries()[0].key, nested[1..nested.len() - 1]);
}

#[test]
fn a_mistake_that_hides_the_resources_is_named() {
    for (text, cause) in [
        ("Resources\u{a0}:\n  It: {}", "a no-break space at line 1"),
        ("{\n// the app\n\"Resources\": {}}", "line 2"),
    ] {
        let error = Template::parse(text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

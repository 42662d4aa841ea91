//! A patch makes the template say what is live, or says why not.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::*;
use crate::diff;
use crate::fix::fixture::{drifted, judged, recorded};
use crate::model::{Difference, DifferenceKind};

const TYPE: &str = "Acme::Test::Thing";

fn yaml(properties: &str) -> String {
    let properties: String = properties.lines().map(|line| format!("      {line}\n")).collect();
    let parameters = "Parameters:\n  Size: {Type: Number}\n";
    format!("{parameters}Resources:\n  It:\n    Type: {TYPE}\n    Properties:\n{properties}")
}

static STACK: LazyLock<Stack> = LazyLock::new(Stack::default);

/// The patched text, the patch, and why anything was left alone.
fn codify(text: &str, expected: Value, actual: Value) -> (String, String, Vec<String>) {
    let template = Template::parse(text).unwrap();
    let resource = drifted(TYPE, "it", expected, actual);
    let codified = TemplatePatch::new(&template, &STACK, [&resource], CodifyOptions::default());

    let notes = codified.outcomes.iter().filter_map(CodifiedValue::skip_message).collect();
    (codified.patched.clone(), codified.patch("t.yaml".into()), notes)
}

#[track_caller]
fn leaves_alone(properties: &str, expected: Value, actual: Value, reason: &str) {
    let (_, patch, notes) = codify(&yaml(properties), expected, actual);
    assert_eq!(patch, "");
    assert!(matches!(&notes[..], [note] if note.contains(reason)), "{notes:?}");
}

#[test]
fn a_value_from_elsewhere_is_named_and_left_alone() {
    for (written, source) in [
        ("A: !Ref Size", "the parameter Size (line 7). The live value is 2."),
        ("A: {Ref: Size}", "the parameter Size"),
        ("A: !Sub '${Size}'", "Fn::Sub of the parameter Size"),
        ("A: !If [Big, 1, 9]", "Fn::If on the condition Big"),
        ("A: !FindInMap [Sizes, a, b]", "Fn::FindInMap in the mapping Sizes"),
        ("A: '{{resolve:ssm:size}}'", "a dynamic reference"),
        ("B: &size 1\nA: *size", "the anchor &size"),
        ("A: &size 1\nB: *size", "the anchor &size, which other places share"),
        ("B: &base {A: 1}\n<<: *base", "the anchor &base"),
        ("A: 7", "line 7 of the template holds neither"),
        ("A: '2'", "already matches"),
    ] {
        leaves_alone(written, json!({ "A": 1 }), json!({ "A": 2 }), source);
    }
}

#[test]
fn a_resource_that_a_transform_makes_names_the_transform() {
    let text = "Transform: AWS::Serverless-2016-10-31\nResources:\n  It:\n    Type: AWS::Serverless::Function\n";
    let (_, patch, notes) = codify(text, json!({ "A": 1 }), json!({ "A": 2 }));
    assert!(patch.is_empty() && notes[0].contains("the transform AWS::Serverless-2016-10-31"));
}

#[test]
fn elements_are_found_by_content_past_conditions_and_stack_tags() {
    let tag = |key, value| json!({ "Key": key, "Value": value });
    let tags = |value| {
        let conditional = "- !If [Never, {Key: x, Value: z}, !Ref AWS::NoValue]";
        yaml(&format!(
            "Tags:\n{conditional}\n- {{Key: a, Value: !Ref Size}}\n- {{Key: b, Value: {value}}}"
        ))
    };
    let expected = json!({ "Tags": [tag("stack", "s"), tag("b", "old"), tag("a", "1")] });
    let actual = json!({ "Tags": [tag("a", "1"), tag("stack", "s"), tag("b", "new")] });
    assert_eq!(codify(&tags("old"), expected, actual).0, tags("new"));

    let (expected, actual) =
        (json!({ "Tags": [tag("stack", "s")] }), json!({ "Tags": [tag("stack", "t")] }));
    leaves_alone("A: 1", expected, actual, "a stack tag");
}

#[test]
fn json_that_aws_reports_in_a_string_is_edited_as_the_template_spells_it() {
    let reported = |count: u8| json!({ "P": json!({ "Arn": "a", "Count": count }).to_string() });
    for written in ["P:\n  Arn: !Ref Size\n  Count: 3", r#"P: '{"Arn":"a","Count":3}'"#] {
        let (text, ..) = codify(&yaml(written), reported(3), reported(8));
        assert_eq!(text, yaml(&written.replace('3', "8")));
    }
}

#[test]
fn a_list_whose_order_matters_takes_the_live_order() {
    let layers = |names: [&str; 2]| json!({ "Layers": names });
    let (expected, actual) = (layers(["a", "b"]), layers(["b", "a"]));
    let mut resource = drifted(TYPE, "it", expected, actual);
    let swapped = |path: &str, expected: &str, actual: &str| Difference {
        path: path.into(),
        kind: DifferenceKind::NotEqual,
        expected: expected.to_owned(),
        actual: actual.to_owned(),
    };
    resource.comparisons[0].differences =
        vec![swapped("/Layers/0", "a", "b"), swapped("/Layers/1", "b", "a")];
    let template = Template::parse(yaml("Layers:\n  - a\n  - b")).unwrap();
    let codified = TemplatePatch::new(
        &template,
        &STACK,
        [&judged(resource)],
        CodifyOptions { suspect: true, ..CodifyOptions::default() },
    );
    assert_eq!(codified.patched, yaml("Layers:\n  - b\n  - a"));
}

/// Each labelled record, against a template that is its expected document.
#[test]
fn every_real_case_is_patched_and_no_false_alarm_is() {
    let cases = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).unwrap();
    let cases = cases.map(|it| it.unwrap().path()).filter(|it| it.extension().unwrap() == "json");
    for path in cases {
        let case: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        let resource = recorded(&case["drift"]);
        let Some([expected, _]) = DriftedValues::of(&resource).documents else { continue };
        let definition = json!({ "Type": resource.resource_type, "Properties": expected });
        let template =
            Template::parse(format!("{:#}", json!({ "Resources": { "It": definition } }))).unwrap();
        let codified = TemplatePatch::new(&template, &STACK, [&resource], CodifyOptions::default());
        let is_real = resource
            .findings
            .iter()
            .any(|it| matches!(it.verdict, Verdict::Real | Verdict::Unreported));
        assert_eq!(
            !codified.patch("t".into()).is_empty(),
            is_real,
            "{path:?}: {:?}",
            codified.outcomes
        );
    }
}

#[test]
fn half_of_a_rename_is_never_applied() {
    let variables = |name: &str, value: &str| json!({ "M": { "A": 1, name: value } });
    for (written, expected, actual) in [
        ("M:\n  A: 1\n  OLD: !Ref Size", variables("OLD", "x"), variables("NEW", "x")),
        (
            "M:\n  A: 1\n  OLD: hunter2",
            variables("OLD", "hunter2"),
            variables("PASSWORD", "hunter2"),
        ),
    ] {
        let (_, patch, notes) = codify(&yaml(written), expected, actual);
        assert!(
            patch.is_empty() && notes.iter().any(|it| it.contains("rename")),
            "{patch}{notes:?}"
        );
    }
    let (text, ..) =
        codify(&yaml("M:\n  A: 1\n  OLD: x"), variables("OLD", "x"), variables("NEW", "x"));
    assert_eq!(text, yaml("M:\n  A: 1\n  NEW: x"));
}

#[test]
fn a_sam_value_is_patched_only_where_the_resource_alone_decides_it() {
    let text = "Transform: AWS::Serverless-2016-10-31
Globals:
  Function: {Timeout: 9, MemorySize: 128, Layers: [a]}
Resources:
  It:
    Type: AWS::Serverless::Function
    Properties: {Handler: a.b, MemorySize: 256, Layers: [b]}
";
    let template = Template::parse(text).unwrap();
    let deployed = json!({ "Timeout": 9, "MemorySize": 256, "Layers": ["a", "b"], "Role": "made" });
    let result = |property: &str, live: Option<Value>| {
        let mut actual = deployed.as_object().unwrap().clone();
        actual.remove(property);
        actual.extend(live.map(|it| (property.to_owned(), it)));
        let resource = drifted("AWS::Lambda::Function", "it", deployed.clone(), actual.into());
        let options = CodifyOptions { suspect: true, ..CodifyOptions::default() };
        let codified = TemplatePatch::new(&template, &STACK, [&resource], options);
        codified.outcomes[0].skip_message().unwrap_or_else(|| codified.patched.clone())
    };
    assert_eq!(result("MemorySize", Some(json!(512))), text.replace("256", "512"));
    assert!(result("MemorySize", None).contains("from Globals"));
    assert!(result("Timeout", Some(json!(30))).contains("from Globals"));
    assert!(result("Layers", Some(json!(["a"]))).contains("from Globals"));
    assert!(result("Role", Some(json!("other"))).contains("from the transform"));
}

#[test]
fn an_equivalent_difference_is_skipped_in_silence() {
    let (text, _, notes) =
        codify(&yaml("A: '80'\nB: 1"), json!({ "A": "80", "B": 1 }), json!({ "A": 80, "B": 2 }));
    assert_eq!((text, notes), (yaml("A: '80'\nB: 2"), Vec::new()));
}

#[test]
fn no_secret_is_written_or_shown() {
    let (old, new) = (json!({ "Password": "old-hunter2" }), json!({ "Password": "new-hunter2" }));
    leaves_alone("Password: old-hunter2", old, new, "is a secret");
    leaves_alone("A: x", json!({ "A": "x" }), json!({ "A": "****" }), "is a secret");

    let (_, patch, _) =
        codify(&yaml("Password: hunter2\nB: 0\nA: 1"), json!({ "A": 1 }), json!({ "A": 2 }));
    assert!(patch.contains("+      A: 2") && patch.contains("B: 0") && !patch.contains("hunter2"));

    let (expected, actual) = (json!({ "M": { "A": 1 } }), json!({ "M": { "A": 2 } }));
    leaves_alone("M: {Password: hunter2, A: 1}", expected, actual, "a line that holds a secret");
}

#[test]
fn a_secret_is_not_shown_for_gaining_a_line_ending() {
    let text = yaml("A: 1\nPassword: hunter2");
    let (_, patch, notes) = codify(text.trim_end(), json!({ "A": 1 }), json!({ "A": 1, "B": 2 }));
    assert!(patch.is_empty() && notes[0].contains("holds a secret"), "{patch}");
}

#[test]
fn a_live_value_never_becomes_code() {
    for live in [json!("{{resolve:secretsmanager:db}}"), json!({ "Ref": "Size" })] {
        leaves_alone(
            "A: x",
            json!({ "A": "x" }),
            json!({ "A": live }),
            "would read the live value",
        );
    }
}

fn values() -> impl Strategy<Value = Value> {
    let odd = [
        "",
        "no",
        "1.0",
        "a: b",
        "- x",
        "it's",
        "\"",
        "é日本😀",
        "a\nb\n",
        "a\nb",
        " a",
        "#",
        "\u{1b}",
        "[",
        "a,b",
    ];
    let leaf = prop_oneof![
        (0..4_i32).prop_map(Value::from),
        any::<bool>().prop_map(Value::from),
        "[a-c]{1,2}".prop_map(Value::from),
        prop::sample::select(odd.to_vec()).prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 16, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::btree_map("[A-D]", inner, 0..4).prop_map(Value::from_iter),
        ]
    })
}

/// Changes, adds and removes values at random, as drift does.
fn disturb(value: &mut Value, spare: &mut Vec<Value>, dice: &mut fastrand::Rng) {
    match (value, dice.u8(..6)) {
        (Value::Array(items), 0) => {
            let at = dice.usize(..=items.len());
            items.splice(at..at, spare.pop());
        }
        (Value::Array(items), 1) if !items.is_empty() => {
            drop(items.remove(dice.usize(..items.len())))
        }
        (Value::Array(items), _) => items.iter_mut().for_each(|it| disturb(it, spare, dice)),
        (Value::Object(map), roll) => {
            map.retain(|_, _| dice.u8(..5) > 0);
            map.values_mut().for_each(|it| disturb(it, spare, dice));
            map.extend(spare.pop_if(|_| roll < 2).map(|it| (dice.char('A'..='F').to_string(), it)));
        }
        (scalar, 0..3) => *scalar = spare.pop().unwrap_or_else(|| json!("z")),
        _ => {}
    }
}

/// Writes YAML in a mixture of styles, sharing no code with the product's writer.
fn scribble(value: &Value, margin: usize, dice: &mut fastrand::Rng) -> String {
    let remark = if dice.bool() { " # remark" } else { "" };
    let members: Vec<_> = match value {
        _ if dice.u8(..4) == 0 => Vec::new(),
        Value::Array(items) => items.iter().map(|item| ("-".to_owned(), item)).collect(),
        Value::Object(map) => map.iter().map(|(key, it)| (format!("{key}:"), it)).collect(),
        _ => Vec::new(),
    };
    let pad = " ".repeat(margin);
    match value.as_str() {
        Some("a\nb") => return format!(" |-{remark}\n{pad}a\n{pad}b"),
        Some(word @ ("a" | "b" | "c" | "é日本😀")) => return format!(" {word}{remark}"),
        _ if members.is_empty() => return format!(" {value}{remark}"),
        _ => {}
    }
    members.into_iter().fold(remark.to_owned(), |text, (lead, member)| {
        let nested = scribble(member, margin + 2, dice);
        let compact = nested.strip_prefix('\n').filter(|_| lead == "-" && dice.bool());
        let nested = compact.map_or(nested.clone(), |it| format!(" {}", it.trim_start()));
        format!("{text}\n{pad}{lead}{nested}")
    })
}

proptest! {
    #![proptest_config(Config {
        cases: 400,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_patched_template_parses_to_exactly_the_live_values(
        properties in prop::collection::btree_map("[A-D]", values(), 1..4),
        mut spare in prop::collection::vec(values(), 4),
        seed: u64,
    ) {
        let dice = &mut fastrand::Rng::with_seed(seed);
        let expected = Value::from_iter(properties);
        let mut actual = expected.clone();
        disturb(&mut actual, &mut spare, dice);

        let document = |properties: &Value| json!({ "Resources": { "It": { "Type": TYPE, "Properties": properties } } });
        let (head, tail) = (format!("# é\nResources:\n  It:\n    Type: {TYPE}\n    Properties:"), "\nOutputs: !Ref X # end");
        let text = match dice.u8(..4) {
            0 => document(&expected).to_string(),
            1 => format!("{:#}\n", document(&expected)),
            2 => format!("{head}{}", scribble(&expected, 6, dice)),
            _ => format!("{head}{}{tail}", scribble(&expected, 6, dice)),
        };
        let text = if dice.bool() { text.replace('\n', "\r\n") } else { text };

        // Every change is to be written, whatever triage would make of such nonsense.
        let mut resource = drifted(TYPE, "it", expected.clone(), actual.clone());
        let is_reordered = |it: &diff::ValueChange| matches!(it, diff::ValueChange::Reordered { .. });
        prop_assume!(!diff::changes(&expected, &actual).iter().any(is_reordered));
        let findings = &mut resource.findings;
        findings.iter_mut().for_each(|finding| finding.verdict = Verdict::Real);

        let template = Template::parse(text.clone()).unwrap();
        let codified = TemplatePatch::new(&template, &STACK, [&resource], CodifyOptions::default());
        let patched = &codified.patched;
        let parsed = Template::parse(patched).unwrap().resource("It").unwrap().value();
        prop_assert_eq!(&parsed["Properties"], &actual, "{}\n{}\n{:?}", text, patched, codified.outcomes);
        if text.starts_with('{') {
            prop_assert_eq!(serde_json::from_str::<Value>(patched).unwrap(), document(&actual));
        } else {
            prop_assert!(patched.starts_with("# é"));
            prop_assert_eq!(patched.ends_with("!Ref X # end"), text.ends_with("!Ref X # end"));
        }
        prop_assert!(!text.contains('\r') || !patched.replace("\r\n", "").contains(['\r', '\n']));
    }
}

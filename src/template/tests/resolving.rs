use std::collections::HashMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::catalog::values::{UNKNOWN, UNKNOWN_SHAPE};
use crate::model::StackId;
use crate::template::Template;
use crate::template::{Resolver, TemplateInputs};

const TEMPLATE: &str = "
Parameters:
  Stage: { Type: String }
  Ports: { Type: CommaDelimitedList }
  Token: { Type: String, NoEcho: true }
Mappings:
  Sizes: { prod: { Count: 3 } }
Conditions:
  IsProd: !Equals [!Ref Stage, prod]
  IsOther: !Not [!Condition IsProd]
  HasToken: !Not [!Equals [!Ref Token, '']]
  Either: !Or [!Condition HasToken, !Condition IsProd]
  Both: !And [!Condition HasToken, !Condition IsProd]
  Circle: !Not [!Condition Circle]
Resources:
  Queue: { Type: AWS::SQS::Queue }
  Role: { Type: AWS::IAM::Role, Properties: { Path: /app/ } }
  Loop: { Type: AWS::EC2::VPC, Properties: { CidrBlock: !GetAtt Loop.CidrBlock } }
  Subject:
    Type: AWS::IAM::Policy
    Properties:
      Value: ";

fn resolve(expression: &str) -> Option<Value> {
    let map = |pairs: &[(&str, &str)]| -> HashMap<_, _> {
        pairs.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect()
    };
    let url = "https://sqs.eu-west-1.amazonaws.com/111122223333/orders";
    let inputs = TemplateInputs {
        parameters: map(&[("Stage", "prod"), ("Ports", "80, 443"), ("Token", "****")]),
        physical_ids: map(&[("Queue", url), ("Role", "worker"), ("Loop", "vpc-1")]),
        exports: map(&[("prod-vpc", "vpc-2")]),
    };
    let template = Template::parse(format!("{TEMPLATE}{expression}\n")).ok()?;
    let properties = Resolver::new(
        &template,
        &StackId::new("arn:aws:cloudformation:eu-west-1:111122223333:stack/app/1"),
        &inputs,
    )
    .properties("Subject");
    Some(if properties.is_object() { properties["Value"].clone() } else { properties })
}

#[test]
fn resolves_each_function() {
    for (expression, value) in [
        ("!Ref Role", json!("worker")),
        ("!Ref Ports", json!(["80", "443"])),
        ("!GetAtt Queue.Arn", json!("arn:aws:sqs:eu-west-1:111122223333:orders")),
        ("!GetAtt [Role, Arn]", json!("arn:aws:iam::111122223333:role/app/worker")),
        (
            "!Sub '${AWS::StackName}-${Queue.QueueName}/${!aws:userid}'",
            json!("app-orders/${aws:userid}"),
        ),
        ("!Sub ['${a}-${Stage}', { a: !Select [1, !Ref Ports] }]", json!("443-prod")),
        ("!Join ['-', !Split [':', 'a:b']]", json!("a-b")),
        ("!FindInMap [Sizes, !Ref Stage, Count]", json!(3)),
        ("{ 'Fn::ImportValue': !Sub '${Stage}-vpc' }", json!("vpc-2")),
        ("[a, !If [IsOther, b, !Ref 'AWS::NoValue']]", json!(["a"])),
        ("!If [Either, a, b]", json!("a")),
        ("{ Condition: { Bool: { a: true } } }", json!({"Condition": {"Bool": {"a": true}}})),
    ] {
        assert_eq!(resolve(expression), Some(value), "{expression}");
    }
}

#[test]
fn what_cannot_be_resolved_is_unknown() {
    for expression in [
        "!Sub '${Token}${Token}'",
        "!GetAtt Role.RoleId",
        "!GetAtt Loop.CidrBlock",
        "!ImportValue missing",
        "!Select [0, !GetAZs '']",
        "[&a x, *a]",
        "!Select [0, !Split [':', '{{resolve:ssm:name}}']]",
    ] {
        assert_eq!(resolve(expression), Some(json!(UNKNOWN)), "{expression}");
    }
    for expression in [
        "!If [Both, a, b]",
        "!If [Circle, a, b]",
        "{ 'Fn::Transform': { Name: Include }, Other: 1 }",
    ] {
        assert_eq!(resolve(expression), Some(json!(UNKNOWN_SHAPE)), "{expression}");
    }
}

#[test]
fn the_text_around_an_unknown_part_is_kept() {
    for expression in
        ["!Sub 'key-${Token}'", "!Sub 'key-${Role.RoleId}'", "!Join ['-', [key, !Ref Token]]"]
    {
        assert_eq!(resolve(expression), Some(json!("key-****")), "{expression}");
    }
}

#[test]
fn a_value_that_doubles_at_each_level_is_given_up() {
    let doubled =
        (0..40).fold("x".to_owned(), |inner, _| format!("!Sub ['${{a}}${{a}}', {{ a: {inner} }}]"));
    assert_eq!(resolve(&doubled), Some(json!(UNKNOWN)));
}

fn expressions() -> impl Strategy<Value = Value> {
    let words = [
        "Stage",
        "Ports",
        "Token",
        "Queue",
        "Loop",
        "Role.Arn",
        "Arn",
        "IsProd",
        "Circle",
        "Sizes",
        "prod",
        "",
        "0",
        "-1",
        "${",
        "${Stage}${a}",
        "${!",
        "${Loop.CidrBlock}",
        "AWS::NoValue",
        "é",
    ];
    let keys = [
        "Ref",
        "Condition",
        "a",
        "Fn::Sub",
        "Fn::Join",
        "Fn::Split",
        "Fn::Select",
        "Fn::GetAtt",
        "Fn::If",
        "Fn::And",
        "Fn::Not",
        "Fn::Equals",
        "Fn::FindInMap",
        "Fn::ImportValue",
    ];
    let leaf = prop_oneof![
        6 => proptest::sample::select(words.to_vec()).prop_map(Value::from),
        1 => any::<Option<i64>>().prop_map(Value::from),
    ];
    leaf.prop_recursive(6, 48, 3, move |inner| {
        let list = proptest::collection::vec(inner.clone(), 0..4).prop_map(Value::from);
        let call = (proptest::sample::select(keys.to_vec()), prop_oneof![inner, list.clone()]);
        prop_oneof![1 => list, 3 => call.prop_map(|(key, argument)| json!({ key: argument }))]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_function_is_left_in_the_result(expression in expressions()) {
        let resolved = resolve(&expression.to_string()).expect("JSON is YAML").to_string();
        prop_assert!(!resolved.contains("\"Fn::") && !resolved.contains("\"Ref\":"), "{resolved}");
    }
}

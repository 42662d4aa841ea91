//! What must hold for any document: no change is hidden, and no secret shown.

use base64::prelude::{BASE64_STANDARD, Engine};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::cases::cases;
use super::masking::{hiding_places, masked};
use super::{edited, findings, in_sync, modified, without_documents, worst};
use crate::assess::verdict::stable_paths;
use crate::diff::{Diff, embedded};
use crate::mask;
use crate::model::{Difference, DifferenceKind, PropertyPath, Verdict};

pub fn config() -> Config {
    Config {
        cases: 300,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Every document of the cases, as a type and a value.
fn documents() -> &'static [(String, Value)] {
    static DOCUMENTS: std::sync::LazyLock<Vec<(String, Value)>> = std::sync::LazyLock::new(|| {
        let resources = cases().into_values().map(|(_, resource)| resource);
        let of = |resource: crate::model::Resource| {
            Some((resource.resource_type.clone(), embedded(&resource.documents().expected?)?))
        };
        resources.filter_map(of).filter(|(_, it)| !it.to_string().contains("\"\"")).collect()
    });
    &DOCUMENTS
}

/// Changes the meaning of one leaf, also inside JSON that a string holds.
fn change_a_leaf(value: &mut Value, random: &mut fastrand::Rng) {
    match value {
        Value::Object(members) if !members.is_empty() => {
            let at = random.usize(..members.len());
            change_a_leaf(members.values_mut().nth(at).unwrap(), random);
        }
        Value::Array(elements) if !elements.is_empty() => {
            let at = random.usize(..elements.len());
            change_a_leaf(&mut elements[at], random);
        }
        Value::Bool(flag) => *flag = !*flag,
        Value::Number(number) => *value = json!(number.as_i64().unwrap() + random.i64(1..10)),
        Value::String(text) => match embedded(text) {
            Some(mut inner) => {
                change_a_leaf(&mut inner, random);
                *text = inner.to_string();
            }
            None if random.bool() => text.push(random.choice(['x', '*', '/', ' ', '1']).unwrap()),
            None => text.insert(random.usize(..text.len()), 'q'),
        },
        _ => *value = json!("something"),
    }
}

/// Shuffles lists and moves quotes, whether or not that is harmless there.
fn add_noise(value: &mut Value, random: &mut fastrand::Rng) {
    match value {
        Value::Object(members) => members.values_mut().for_each(|it| add_noise(it, random)),
        Value::Array(elements) => {
            random.shuffle(elements);
            elements.iter_mut().for_each(|it| add_noise(it, random));
        }
        Value::Number(_) | Value::Bool(_) if random.bool() => *value = value.to_string().into(),
        _ => {}
    }
}

/// Sets of elements that look alike, where a positional comparison is most confusing.
fn rules() -> impl Strategy<Value = Vec<(u8, u8)>> {
    prop::collection::vec((0..3_u8, 0..3_u8), 0..5)
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn changing_any_meaningful_leaf_is_never_equivalent(document: Index, seed: u64) {
        let (resource_type, expected) = document.get(documents());
        let (mut actual, mut random) = (expected.clone(), fastrand::Rng::with_seed(seed));
        change_a_leaf(&mut actual, &mut random);
        let alone = modified(resource_type, expected, &actual);
        prop_assert!(worst(&alone).needs_attention(), "{actual}");
        prop_assert!(worst(&without_documents(alone)).needs_attention(), "{actual}");

        add_noise(&mut actual, &mut random);
        prop_assert!(worst(&modified(resource_type, expected, &actual)).needs_attention(), "{actual}");
    }

    #[test]
    fn two_sets_are_equivalent_exactly_when_they_hold_the_same(expected in rules(), actual in rules()) {
        let document = |rules: &[(u8, u8)]| {
            let rule = |(port, net): &(u8, u8)| json!({"ToPort": port, "CidrIp": format!("10.{net}.0.0/16")});
            json!({"SecurityGroupIngress": rules.iter().map(rule).collect::<Vec<_>>()})
        };
        prop_assume!(expected != actual);
        let resource = modified("AWS::EC2::SecurityGroup", &document(&expected), &document(&actual));
        let same = expected.iter().all(|it| actual.contains(it)) && actual.iter().all(|it| expected.contains(it));
        prop_assert_eq!(worst(&resource).verdict, if same { Verdict::Equivalent } else { Verdict::Real });
        prop_assert_eq!(findings(&in_sync(resource)).is_empty(), same);
    }

    #[test]
    fn no_secret_survives_masking(
        old in "Q[a-zA-Z0-9!#%^*_+=~.-]{3,20}Z", new in "X[a-zA-Z0-9!#%^*_+=~.-]{3,20}Y", place: Index, cut: Index,
    ) {
        let [expected, actual] = [&old, &new].map(|secret| place.get(&hiding_places(secret)).clone());
        let whole = modified("AWS::ECS::TaskDefinition", &expected, &actual);
        let cut_short = edited(whole.clone(), |record| {
            record.documents.actual.iter_mut().for_each(|text| *text = text[..text.len() - 1 - cut.index(3)].into());
        });
        let added = modified("AWS::ECS::TaskDefinition", &json!({}), &actual);
        for resource in [without_documents(whole.clone()), in_sync(whole.clone()), whole, cut_short, added] {
            let masked = masked(resource);
            let shown = format!("{masked:?}");
            let script = BASE64_STANDARD.encode("#!/bin/sh\nex");
            prop_assert!(![&old, &new, &script].iter().any(|it| shown.contains(*it)), "{shown}");
            let finding = masked.worst_finding().unwrap();
            let difference = finding.difference().unwrap();
            prop_assert!(finding.secret && difference.expected != difference.actual, "{shown}");
            prop_assert_eq!(&mask::resource(&masked), &masked);
        }
    }

    /// Run longer with `PROPTEST_CASES` and `PROPTEST_RNG_SEED`.
    #[test]
    fn any_path_keeps_its_text_and_can_be_judged_named_and_shown(
        text in r#"(/|/|/0|/1|/007|/\+1|/99999999999999999999|/Tags|/Value|/Rules|/Statement|~1|é|\*|"|\{|<masked 1>|#2){0,12}"#,
        repeats in prop_oneof![9 => Just(1), 1 => 20..60_usize],
        kind in prop::sample::select(&[DifferenceKind::Add, DifferenceKind::Remove, DifferenceKind::NotEqual]),
        document: Index,
    ) {
        let path = PropertyPath::from(text.repeat(repeats));
        prop_assert_eq!(&path.map_steps(|step| step), &path);
        prop_assert!(path.segments().len() <= PropertyPath::MAX_STEPS && path.overlaps(&path));

        let (resource_type, document) = document.get(documents());
        let differences = vec![Difference { path, kind, expected: "a".into(), actual: "b".into() }; 2];
        let diff = Diff::new(Some(&document.to_string()), Some(&document.to_string()), &differences);
        prop_assert!(!diff.rows_of(0).is_empty());
        let resource = edited(modified(resource_type, document, document), |it| it.differences = differences);
        let paths = stable_paths(&resource, &findings(&resource));
        prop_assert!(paths.len() == 2 && paths[0] != paths[1] && !paths[0].is_empty(), "{paths:?}");
    }

    #[test]
    fn no_record_is_too_odd_to_judge_and_mask(
        path in r#"(/(Tags|Value|0|7|é|PolicyDocument|Statement|SecurityGroupIngress|)){0,5}"#,
        values in prop::array::uniform2(r#"(null|[\[\]{}"\\:=',é ]|password|Value|--token ){0,12}"#),
        document: Index,
    ) {
        let (resource_type, document) = document.get(documents());
        let [expected, actual] = values;
        let resource = edited(modified(resource_type, document, document), |record| {
            record.detail = Some(expected.clone());
            record.differences = vec![Difference { path: path.into(), kind: DifferenceKind::NotEqual, expected, actual }];
        });
        prop_assert_eq!(masked(resource).findings.len(), 1);
    }
}

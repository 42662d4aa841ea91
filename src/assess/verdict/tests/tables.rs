//! Runs the example and the near miss of every rule in `assets/rules/`, at every place it names.

use serde_json::{Value, json};

use super::{difference, edited, modified, with_status, worst};
use crate::mask;
use crate::model::{Finding, Resource, ResourceStatus, Severity, Verdict};

/// Symptoms without an example of their own. `false_alarms.rs` tests them.
const UNSAMPLED: [&str; 2] = ["removable", "schema_default"];

fn entries(table: &str, key: &str) -> Vec<Value> {
    let table: toml::Table = table.parse().unwrap();
    serde_json::to_value(&table[key]).unwrap().as_array().unwrap().clone()
}

/// A type and a path for each place of the rule, with something put in for every wildcard.
fn places(rule: &Value) -> Vec<(String, Vec<String>)> {
    let mut places = Vec::new();
    for (resource_type, paths) in rule["at"].as_object().unwrap() {
        let (resource_type, root) = match resource_type.as_str() {
            "policy" => ("AWS::ApiGateway::RestApi", "Policy"),
            "json" => ("AWS::Events::Rule", "EventPattern"),
            "text" => ("AWS::SSM::Parameter", "Value"),
            "variables" => ("AWS::ApiGateway::Stage", "Variables"),
            "*::*" => ("Acme::Any::Thing", ""),
            other => (other, ""),
        };
        for path in paths.as_array().unwrap() {
            let path = format!("{root}/{}", path.as_str().unwrap()).replace("**", "*");
            let keys = path.split('/').filter(|key| !key.is_empty()).map(|it| it.replace('*', "X"));
            places.push((resource_type.replace('*', "X"), keys.collect()));
        }
    }
    places
}

/// A resource with one difference, between the two sides of `sample`, at this place.
fn resource(
    (resource_type, keys): &(String, Vec<String>),
    rule: &Value,
    sample: &Value,
) -> Resource {
    let sides = [sample.get("expected"), sample.get("actual")];
    let [expected, actual] = sides.map(|side| {
        let wrap = |inner: Option<Value>, key: &String| {
            Some(inner.map_or_else(|| json!({"Beside": "x"}), |it| json!({key: it, "Beside": "x"})))
        };
        let mut document = keys.iter().rev().fold(side.cloned(), wrap).unwrap();
        for (key, pattern) in rule["when"].as_object().into_iter().flatten() {
            document[key] = pattern.clone();
        }
        document
    });
    let resource = modified(resource_type, &expected, &actual);
    let whole = difference(&format!("/{}", keys.join("/")), sides[0], sides[1]);
    if keys.is_empty() { resource } else { edited(resource, |it| it.differences = vec![whole]) }
}

/// Fails with every place at which the sample's finding is not as it should be.
fn check(rules: &[Value], sample: &str, is_right: impl Fn(&Value, &Finding) -> bool) {
    let mut wrong = Vec::new();
    for rule in rules.iter().filter(|rule| rule.get(sample).is_some()) {
        for place in places(rule) {
            let finding = worst(&resource(&place, rule, &rule[sample]));
            if !is_right(rule, &finding) {
                let Finding { verdict, severity, headline, .. } = finding;
                wrong.push(format!(
                    "{place:?} {}: {verdict:?} {severity:?} {headline}",
                    rule[sample]
                ));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn equivalences() -> Vec<Value> {
    let tables = [
        include_str!("../../../../assets/rules/equivalent.toml"),
        include_str!("../../../../assets/rules/languages.toml"),
    ];
    tables.iter().flat_map(|table| entries(table, "rule")).collect()
}

fn suspicions() -> Vec<Value> {
    let with_samples = |rule: Value| {
        let Some(defaults) = rule["symptom"]["defaults"].as_object() else { return vec![rule] };
        let (resource_type, paths) = rule["at"].as_object().unwrap().iter().next().unwrap();
        let path = paths[0].as_str().unwrap();
        let sampled = defaults.iter().map(|(key, default)| {
            json!({
                "at": {resource_type: [path.replace("**", "*").replace('*', key)]},
                "reason": rule["reason"],
                "example": {"actual": default},
                "near_miss": {"expected": "other", "actual": default},
            })
        });
        sampled.collect()
    };
    let rules = entries(include_str!("../../../../assets/rules/suspect.toml"), "rule");
    rules.into_iter().flat_map(with_samples).collect()
}

#[test]
fn every_equivalence_holds_for_its_example() {
    let rules = equivalences();
    assert!(rules.iter().all(|it| it["normalize"] == "ordered" || it.get("example").is_some()));
    check(&rules, "example", |_, finding| finding.verdict == Verdict::Equivalent);
}

#[test]
fn every_suspicion_holds_for_its_example() {
    let rules = suspicions();
    assert!(rules.iter().all(|it| it.get("example").is_some()
        || UNSAMPLED.iter().any(|symptom| it["symptom"] == *symptom)));
    check(&rules, "example", |rule, finding| {
        finding.verdict == Verdict::Suspect && finding.reason.as_deref() == rule["reason"].as_str()
    });
}

#[test]
fn every_rule_has_a_near_miss_that_stays_real() {
    let rules = [equivalences(), suspicions()].concat();
    assert!(
        rules.iter().all(|it| it["symptom"] == "schema_default" || it.get("near_miss").is_some())
    );
    check(&rules, "near_miss", |_, finding| finding.verdict == Verdict::Real);
}

#[test]
fn deleting_what_holds_data_ranks_top() {
    for (resource_type, severity, headline) in [
        ("AWS::DynamoDB::Table", Severity::Critical, "table deleted"),
        ("AWS::RDS::DBInstance", Severity::Critical, "DB instance deleted"),
        ("AWS::EC2::SecurityGroup", Severity::High, "security group deleted"),
        ("AWS::CloudWatch::Dashboard", Severity::Medium, "dashboard deleted"),
    ] {
        let finding = worst(&with_status(resource_type, ResourceStatus::Deleted));
        assert_eq!((finding.severity, finding.headline.as_str()), (severity, headline));
    }
}

#[test]
fn every_shape_of_secret_masks_its_example_and_not_its_near_miss() {
    for shape in entries(include_str!("../../../../assets/rules/secrets.toml"), "shape") {
        let [head, tail] = [0, 1].map(|half| shape["example"][half].as_str().unwrap());
        let masked = mask::text(&format!("see {head}{tail} there")).into_owned();
        assert!(!masked.contains(&tail[..6]) && masked.ends_with(" there"), "{masked}");
        let near_miss = shape["near_miss"].as_str().unwrap();
        assert_eq!(mask::text(near_miss), near_miss);
    }
}

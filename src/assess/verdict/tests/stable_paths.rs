//! A finding's path stays the same from one check to the next, and gives no secret away.

use itertools::Itertools;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::cases::cases;
use super::masking::hiding_places;
use super::properties::config;
use super::{edited, findings, modified, without_documents};
use crate::assess::verdict::stable_paths;
use crate::mask;
use crate::model::Resource;

fn paths(resource: &Resource) -> Vec<String> {
    stable_paths(resource, &findings(resource))
}

/// With the differences of a comparison that pairs elements by content, as AWS's does for sets.
fn changed(expected: &Value, actual: &Value) -> Resource {
    edited(modified("AWS::EC2::SecurityGroup", expected, actual), |it| it.differences.clear())
}

/// The same, with those differences reported by AWS.
fn reported(resource: Resource) -> Resource {
    let differences =
        findings(&resource).iter().filter_map(|it| it.difference().cloned()).collect();
    edited(resource, |record| record.differences = differences)
}

#[test]
fn elements_are_named_by_name_or_by_content() {
    let expected = json!({"Tags": [{"Key": "a", "Value": "1"}], "Ports": [80]});
    let actual =
        json!({"Tags": [{"Key": "b", "Value": "3"}, {"Key": "a", "Value": "2"}], "Ports": [81]});
    let resource = reported(changed(&expected, &actual));
    let [value, added, port] =
        [r#"/Tags/{"Key":"a"}/Value"#, r#"/Tags/{"Key":"b"}"#, r#"/Ports/"80""#];
    assert_eq!(paths(&resource), [added, value, port]);
    assert_eq!(paths(&without_documents(resource)), [added, r#"/Tags/*/Value="1""#, port]);
}

#[test]
fn every_case_has_distinct_paths_that_masking_does_not_change() {
    for (name, (_, resource)) in cases() {
        for resource in [without_documents(resource.clone()), resource] {
            let paths = paths(&resource);
            assert!(paths.iter().all_unique(), "{name}: {paths:?}");
            assert_eq!(stable_paths(&mask::resource(&resource), &findings(&resource)), paths);
        }
    }
}

#[test]
fn ten_thousand_differences_have_ten_thousand_paths() {
    let document = |value| json!({"List": (0..10_000).map(|it| json!({"Id": it, "Size": value})).collect_vec()});
    let resource = modified("Acme::Any::Thing", &document(1), &document(2));
    let template =
        findings(&modified("Acme::Any::Thing", &json!({"A": 1}), &json!({"A": 2}))).remove(0);
    let differences = resource.comparisons.iter().flat_map(|it| it.differences.clone());
    let findings = differences.map(|it| crate::model::Finding {
        subject: crate::model::Subject::Difference(it),
        ..template.clone()
    });
    let paths = stable_paths(&resource, &findings.collect_vec());
    assert_eq!(paths.iter().unique().filter(|it| !it.contains('#')).count(), 10_000);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, ..config() })]

    #[test]
    fn reordering_and_changing_again_keep_every_path(edits in prop::collection::vec(0..5_u8, 1..7), seed: u64) {
        let tag = |at: usize, value: &str| json!({"Key": format!("k{at}"), "Value": value});
        let rule = |at: usize| json!({"FromPort": at, "ToPort": at, "CidrIp": format!("10.{at}.0.0/16")});
        let all = 0..edits.len();
        let expected = json!({
            "Tags": all.clone().map(|at| tag(at, "declared")).collect_vec(),
            "SecurityGroupIngress": all.map(rule).collect_vec(),
        });
        let mut random = fastrand::Rng::with_seed(seed);
        let [first, second] = ["one", "two"].map(|live| {
            let (mut tags, mut rules) = (Vec::new(), Vec::new());
            for (at, edit) in edits.iter().enumerate() {
                let mut described = rule(if *edit == 2 { at + 100 } else { at });
                described["Description"] = live.into();
                let (new_tags, new_rules) = match edit {
                    0 => (vec![tag(at, live)], vec![described]),
                    1 => (vec![], vec![rule(at)]),
                    2 => (vec![tag(at, "declared"), tag(at + 100, live)], vec![rule(at), described]),
                    _ => (vec![tag(at, "declared")], vec![rule(at)]),
                };
                tags.extend(new_tags);
                rules.extend(new_rules);
            }
            random.shuffle(&mut tags);
            random.shuffle(&mut rules);
            let actual = json!({"Tags": tags, "SecurityGroupIngress": rules});
            paths(&changed(&expected, &actual)).into_iter().sorted().collect_vec()
        });
        prop_assert!(first.iter().all_unique() && !first.concat().contains('#'), "{first:?}");
        prop_assert_eq!(first, second);
    }

    /// A path that is the same for any secret holds neither the secret nor a hash of it.
    #[test]
    fn a_path_does_not_depend_on_a_secret(secrets in prop::array::uniform2("Q[a-zA-Z0-9]{3,20}Z"), place: prop::sample::Index) {
        let [first, second] = secrets.map(|secret| {
            let actual = json!({"List": [place.get(&hiding_places(&secret))]});
            let resource = modified("AWS::ECS::TaskDefinition", &json!({"List": []}), &actual);
            let masked = stable_paths(&mask::resource(&resource), &findings(&mask::resource(&resource)));
            [paths(&resource), masked, paths(&without_documents(resource))]
        });
        prop_assert_eq!(&first[0], &first[1]);
        prop_assert_eq!(first, second);
    }
}

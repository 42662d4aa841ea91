//! Every record in `tests/cases` reads correctly.

use std::fs;

use cfndrift::internal::diff::Diff;
use cfndrift::internal::model::DifferenceKind;
use serde_json::Value;

use super::{difference, read};

const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases");

fn case(name: &str) -> Diff {
    let case: Value =
        serde_json::from_slice(&fs::read(format!("{CASES}/{name}")).unwrap()).unwrap();
    let drift = &case["drift"];
    let differences: Vec<_> = (drift["PropertyDifferences"].as_array().into_iter().flatten())
        .map(|item| {
            let field = |name: &str| item[name].as_str().unwrap();
            let kind = DifferenceKind::parse(field("DifferenceType"));
            difference(field("PropertyPath"), kind, field("ExpectedValue"), field("ActualValue"))
        })
        .collect();
    Diff::new(
        drift["ExpectedProperties"].as_str(),
        drift["ActualProperties"].as_str(),
        &differences,
    )
}

#[test]
fn a_rule_that_came_back_at_another_index_shows_only_its_changed_address() {
    assert_eq!(
        read(&case("sg-cidr-changed-index-shift.json")),
        [
            "  ⋯ 3 unchanged properties",
            r#"  "SecurityGroupIngress": ["#,
            "<   {  // index 0",
            ">   {  // index 1",
            r#"-     "CidrIp": "«0.0.0.0/0»" ←0"#,
            r#"+     "CidrIp": "«203.0.113.9/32»" ←0"#,
            r#"      "FromPort": 22"#,
            r#"      "ToPort": 22"#,
            r#"      "IpProtocol": "tcp""#,
            "    }",
            r#"<   { "CidrIp": "0.0.0.0/0", "FromPort": 80, "IpProtocol": "tcp", "ToPort": 80 }  // index 1"#,
            r#">   { "CidrIp": "0.0.0.0/0", "FromPort": 80, "IpProtocol": "tcp", "ToPort": 80 }  // index 0"#,
            "  ]",
            "  ⋯ 1 unchanged property",
        ]
    );
}

#[test]
fn every_difference_of_every_case_finds_its_rows() {
    let files =
        fs::read_dir(CASES).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = files.filter(|name| name.ends_with(".json")).collect();
    names.sort();
    let readings: String = names
        .iter()
        .map(|name| format!("## {name}\n{}\n\n", read(&case(name)).join("\n")))
        .collect();
    assert!(!readings.contains("not in the properties that AWS sent"));
    insta::assert_snapshot!("cases", readings);
}

//! A headline names its subject and its point early, and is no part of a finding's identity.

use serde_json::{Value, json};

use super::severity::{changed, most_severe};
use super::{estate, findings, modified};
use crate::assess::accept::Rules;
use crate::assess::{EarlierFinding, EarlierFindings, Sighting};
use crate::mask;
use crate::model::{Change, Resource};

#[track_caller]
fn assert_headlines(cases: &[(&str, &str)]) {
    let headlines = cases.iter().map(|(change, _)| most_severe(&changed(change)).headline);
    let expected: Vec<_> = cases.iter().map(|(_, headline)| *headline).collect();
    assert_eq!(headlines.collect::<Vec<_>>(), expected);
}

/// A resource whose property holds a string.
fn with_text(resource_type: &str, key: &str, [expected, actual]: [String; 2]) -> Resource {
    modified(resource_type, &json!({key: expected}), &json!({key: actual}))
}

fn machine(states: [Value; 2]) -> Resource {
    let definitions = states.map(|states| json!({"States": states}).to_string());
    with_text("AWS::StepFunctions::StateMachine", "DefinitionString", definitions)
}

#[test]
fn the_subject_comes_first() {
    #[rustfmt::skip]
    assert_headlines(&[
        ("Events::Rule/State: ENABLED -> DISABLED", "rule turned off (State changed from ENABLED to DISABLED)"),
        ("Lambda::EventSourceMapping/Enabled: true -> false", "event source mapping turned off (Enabled changed from true to false)"),
        ("EC2::VPC/EnableDnsSupport: true -> false", "EnableDnsSupport: feature turned off (from true to false)"),
        ("EC2::Instance/MetadataOptions/HttpTokens: required -> optional", "HttpTokens: safeguard weakened (from required to optional)"),
        ("CloudWatch::Alarm/AlarmActions/0: pager -> -", "AlarmActions: safeguard turned off (pager was removed)"),
        (r#"Lambda::Function/VpcConfig: {"SubnetIds":["a"]} -> -"#, "VpcConfig: restriction lifted (removed)"),
    ]);
}

#[test]
fn a_policy_says_who_before_what() {
    let function = format!("function:{}", "generated-name-".repeat(4));
    for (principal, who) in [
        ("*", "anyone"),
        ("arn:aws:iam::999988887777:root", "account 999988887777"),
        ("arn:aws:iam::111122223333:root", "its own account"),
        ("arn:aws:iam::111122223333:role/ci", "role/ci"),
        (
            "arn:aws:iam::999988887777:role/pipeline-DeployRole1A2B3C4D-a1B2c3D4e5F6g7H8i9J0",
            "999988887777's role/pipeline-DeployRole1A2B3C4D-a1B2c3D4e5F6g7H8i9J0",
        ),
    ] {
        let statement = json!({
            "Effect": "Allow", "Principal": {"AWS": principal}, "Action": "lambda:InvokeFunction",
            "Resource": format!("arn:aws:lambda:us-east-1:111122223333:{function}"),
        });
        assert_headlines(&[(
            &format!("Lambda::Function/Permissions/0: - -> {statement}"),
            &format!("policy now allows {who} to call lambda:InvokeFunction on {function}"),
        )]);
    }
}

#[test]
fn a_key_that_the_user_chose_follows_its_property() {
    #[rustfmt::skip]
    assert_headlines(&[
        ("SNS::Subscription/FilterPolicy/colour/0: red -> blue", "FilterPolicy.colour changed from red to blue"),
        ("Events::Rule/EventPattern/detail/bucket/0: - -> a", "a was added to EventPattern.detail.bucket"),
        ("SQS::Queue/RedrivePolicy/maxReceiveCount: 3 -> 9", "RedrivePolicy.maxReceiveCount changed from 3 to 9"),
        ("RDS::DBParameterGroup/Parameters/work_mem: 4 -> 8", "Parameters.work_mem changed from 4 to 8"),
        ("Lambda::Function/Environment/Variables/MODE: a -> b", "variable MODE changed from a to b"),
        ("CodeBuild::Project/Environment/ComputeType: SMALL -> LARGE", "ComputeType changed from SMALL to LARGE"),
    ]);
}

#[test]
fn a_change_inside_json_in_a_string_names_its_place() {
    let cases = [
        (
            [json!({"Read": {"Next": "Load"}}), json!({"Read": {"Next": "Skip"}})],
            "DefinitionString.States.Read.Next changed from Load to Skip",
        ),
        (
            [1, 9].map(|tries| json!({"Read": {"Retry": [{"MaxAttempts": tries, "Wait": tries}]}})),
            "DefinitionString.States.Read…MaxAttempts changed from 1 to 9, and 1 more change",
        ),
        (
            [json!({"Read": {}, "Check": {}}), json!({"Read": {}})],
            "DefinitionString.States.Check was removed",
        ),
    ];
    for (states, headline) in cases {
        assert_eq!(most_severe(&machine(states)).headline, headline);
    }
    let settings = [true, false].map(|is_on| json!({"app": {"logging": is_on}}).to_string());
    assert_eq!(
        most_severe(&with_text("Acme::Any::Thing", "Body", settings)).headline,
        "logging turned off (Body.app.logging changed from true to false)"
    );
}

#[test]
fn a_change_inside_a_text_names_its_line() {
    for (actual, headline) in [
        ("cd /app\n  run --fast\nexit", "Script line 2 changed to run --fast"),
        ("cd /app\nexit", "Script line 2 was removed: run"),
        ("ls\ncd /app\n  run\nexit 1", "Script line 1 was added: ls, and 1 more change"),
    ] {
        let texts = ["cd /app\n  run\nexit", actual].map(str::to_owned);
        assert_eq!(most_severe(&with_text("Acme::Any::Thing", "Script", texts)).headline, headline);
    }
}

#[test]
fn no_part_of_a_secret_is_quoted() {
    let states = ["tulip", "daisy"].map(|word| json!({"Login": {"Password": word}}));
    assert_eq!(most_severe(&machine(states)).headline, "DefinitionString changed (masked)");

    // Another resource hides these values, and nothing in this one shows them to be secret.
    for texts in [["first\ntulip", "first\ndaisy"], [r#"{"word":"tulip"}"#, r#"{"word":"daisy"}"#]]
    {
        let mut resource = with_text("Acme::Any::Thing", "Body", texts.map(str::to_owned));
        resource.findings = findings(&resource);
        let masked = mask::without_copies(&resource, &[texts[1].to_owned()]).unwrap();
        assert_eq!(masked.findings[0].headline, "Body changed (masked)");
    }
}

#[test]
fn a_finding_that_was_stored_with_another_headline_is_unchanged() {
    let mut estate =
        estate(Rules::default(), [("a", changed("Events::Rule/State: ENABLED -> DISABLED"))]);
    let found = estate.findings().next().unwrap();
    let headline = "turned off".to_owned();

    let now = Sighting::all_of(found.resource).remove(0);
    let stored = Sighting { headline: headline.clone(), ..now.clone() };
    assert!(stored.is_same(&now) && !stored.is_changed_in(&now));

    let reported = EarlierFinding { headline, pending: None, ..EarlierFinding::new(found) };
    EarlierFindings::from_iter([reported]).mark(&mut estate.stacks[0]);
    assert_eq!(estate.findings().next().unwrap().finding.change, Some(Change::Unchanged));
}

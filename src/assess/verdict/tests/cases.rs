//! The labelled records of `tests/cases`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::Value;

use super::{edited, findings, with_status, without_documents, worst};
use crate::assess::verdict::action;
use crate::mask;
use crate::model::{Difference, DifferenceKind, Resource, ResourceStatus, Severity, Verdict};

/// Each case's label and resource, by name.
pub fn cases() -> BTreeMap<String, (String, Resource)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let read = |path: std::path::PathBuf| {
        let case: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        let drift = &case["drift"];
        let status = ResourceStatus::parse(drift["StackResourceDriftStatus"].as_str().unwrap());
        let mut resource = with_status(drift["ResourceType"].as_str().unwrap(), status);
        resource.physical_id = text(&drift["PhysicalResourceId"]);
        let differences = drift["PropertyDifferences"].as_array().into_iter().flatten();
        let differences = differences.map(|it| Difference {
            path: text(&it["PropertyPath"]).unwrap().into(),
            kind: DifferenceKind::parse(it["DifferenceType"].as_str().unwrap()),
            expected: text(&it["ExpectedValue"]).unwrap(),
            actual: text(&it["ActualValue"]).unwrap(),
        });
        let resource = edited(resource, |record| {
            record.documents.expected = text(&drift["ExpectedProperties"]).map(Into::into);
            record.documents.actual = text(&drift["ActualProperties"]).map(Into::into);
            record.differences = differences.collect();
        });
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        (name, (text(&case["label"]).unwrap(), resource))
    };
    paths.filter(|path| path.extension().is_some_and(|it| it == "json")).map(read).collect()
}

#[test]
fn every_case_gets_its_label() {
    let cases = cases();
    assert!(cases.len() >= 38);
    for (name, (label, resource)) in cases {
        match name.as_str() {
            "in-sync-key-order" => assert_eq!(findings(&resource), []),
            // Nothing in the record tells it from a rule that was added by hand.
            "sg-rule-from-separate-resource" => assert_eq!(worst(&resource).verdict, Verdict::Real),
            _ => assert_eq!(worst(&resource).verdict.as_str(), label, "{name}"),
        }
    }
}

#[test]
fn findings_follow_the_differences_and_all_but_real_ones_give_a_reason() {
    for (name, (_, resource)) in cases() {
        let (findings, record) = (findings(&resource), resource.comparisons[0].clone());
        if !record.differences.is_empty() {
            let subjects = findings.iter().filter_map(|finding| finding.difference());
            let differences = action::join_differences(&record.differences);
            assert!(subjects.eq(differences.iter().map(|it| &**it)), "{name}: {findings:#?}");
        }
        assert!(findings.iter().all(|it| it.reason.is_none() == (it.verdict == Verdict::Real)));
    }
}

#[test]
fn without_documents_no_case_is_judged_more_kindly() {
    for (name, (_, resource)) in cases() {
        let told = findings(&without_documents(resource.clone()));
        for (told, seen) in told.iter().zip(findings(&resource)) {
            assert!(told.verdict <= seen.verdict, "{name}: {told:?}");
        }
    }
}

#[test]
fn headlines_say_what_happened() {
    let cases = cases();
    for (name, severity, headline) in [
        ("sg-ingress-added", Severity::Critical, "ingress tcp/22 from 0.0.0.0/0 was added"),
        (
            "sg-cidr-changed-index-shift",
            Severity::Medium,
            "ingress tcp/22 from 0.0.0.0/0 is now tcp/22 from 203.0.113.9/32",
        ),
        (
            "permission-org-dropped",
            Severity::Critical,
            "now open to anyone (PrincipalOrgID was removed)",
        ),
        ("iam-action-added", Severity::High, "policy now allows sqs:PurgeQueue on *"),
        (
            "iam-action-removed-but-in-sync",
            Severity::Medium,
            "policy no longer allows sns:TagResource on arn:aws:sns:us-east-1:111122223333:trial*",
        ),
        ("iam-role-deleted", Severity::High, "role deleted"),
        ("lambda-memory-timeout", Severity::Medium, "MemorySize changed from 512 to 1024"),
        ("sg-protocol-number-vs-name", Severity::Low, "IpProtocol tcp is the same as 6"),
        ("apigw-stage-tags-unread", Severity::Low, "all tags were removed"),
        ("tag-added", Severity::Low, "tag ticket=t-42 was added"),
        (
            "waf-rule-added-by-service",
            Severity::Medium,
            "AWSManagedRulesAntiDDoSRuleSet was added to Rules",
        ),
    ] {
        let finding = worst(&cases[name].1);
        assert_eq!((finding.severity, finding.headline.as_str()), (severity, headline));
    }
}

#[test]
fn masking_leaves_records_without_secrets_as_they_are() {
    for (name, (_, resource)) in cases().into_iter().filter(|it| it.0 != "docdb-password-unread") {
        assert_eq!(mask::resource(&resource), resource, "{name}");
    }
}

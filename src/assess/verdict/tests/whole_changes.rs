//! Which findings are one change, and the rows that show them.

use serde_json::{Value, json};

use super::{add_instance, estate, modified, without_documents};
use crate::assess::accept::Rules;
use crate::assess::inbox::Inbox;
use crate::assess::{Sighting, conclude};
use crate::model::{Assessment, Change, Resource, ResourceId, Unverified};

const FLAGS: [&str; 4] =
    ["BlockPublicAcls", "BlockPublicPolicy", "IgnorePublicAcls", "RestrictPublicBuckets"];
const ALL_FOUR: &str = "public access block turned off (4 settings)";

/// A bucket on which these flags were turned off.
fn bucket(turned_off: &[&str]) -> Resource {
    let block = |off: &[&str]| {
        let flags = Value::from_iter(FLAGS.map(|flag| (flag, !off.contains(&flag))));
        json!({"PublicAccessBlockConfiguration": flags})
    };
    modified("AWS::S3::Bucket", &block(&[]), &block(turned_off))
}

fn accepting(flags: &[&str]) -> Rules {
    let rule = |flag| {
        format!(
            "[[accept]]\nstack = 'a'\npath = '/PublicAccessBlockConfiguration/{flag}'\nreason = 'known'\n"
        )
    };
    Rules::parse(&format!("format = 1\n{}", flags.iter().map(rule).collect::<String>())).unwrap()
}

fn rows(estate: &Assessment) -> Vec<(String, usize)> {
    let rows = Inbox::by_change(estate).rows.into_iter();
    rows.map(|row| (row.finding.headline, row.members.len())).collect()
}

fn row(headline: &str, members: usize) -> (String, usize) {
    (headline.to_owned(), members)
}

#[test]
fn four_flags_are_four_findings_and_one_row() {
    for resource in [bucket(&FLAGS), without_documents(bucket(&FLAGS))] {
        let estate = estate(Rules::default(), [("a", resource)]);
        assert_eq!(rows(&estate), [row(ALL_FOUR, 4)]);
        assert_eq!(Inbox::by_change(&estate).rows[0].label, "a › Thing");
        assert_eq!(Inbox::by_change(&estate).counts().attention, 4);
        assert_eq!(Inbox::new(&estate).rows.len(), 4);
        assert!(estate.findings().all(|found| found.finding.row_headline() == ALL_FOUR));
    }
}

#[test]
fn resources_share_a_row_only_if_the_same_settings_changed() {
    let mut estate = estate(Rules::default(), []);
    for (account, flags) in [(1, &FLAGS[..2]), (2, &FLAGS[2..]), (3, &FLAGS[..2])] {
        add_instance(&mut estate, account, "eu-west-1", bucket(flags));
    }
    let inbox = Inbox::by_change(&estate);
    let rows: Vec<_> = inbox.rows.iter().map(|row| (&*row.label, row.members.len())).collect();
    assert_eq!(rows, [("StackSet-baseline-2 › Thing", 2), ("2 accounts", 4)]);
    assert!(inbox.rows[1].members.is_sorted());
}

#[test]
fn an_accepted_finding_is_no_part_of_the_open_change() {
    let rows = |accepted| rows(&estate(accepting(accepted), [("a", bucket(&FLAGS))]));
    let alone = "public access no longer blocked (BlockPublicAcls changed from true to false)";
    assert_eq!(
        rows(&FLAGS[..1]),
        [row("public access block turned off (3 settings)", 3), row(alone, 1)]
    );
    assert_eq!(
        rows(&FLAGS[..2]),
        [
            row("public access block turned off (2 settings)", 2),
            row("public access block turned off (2 settings, accepted)", 2)
        ]
    );
    assert_eq!(rows(&FLAGS[1..])[0], row(alone, 1));
}

#[test]
fn two_changes_with_one_meaning_name_their_objects() {
    let logs = |is_on: bool| {
        let target = json!({"Enabled": is_on, "Errors": is_on});
        json!({"Logging": {"Disk": target, "Stream": target}})
    };
    let resource = modified("Acme::Any::Thing", &logs(true), &logs(false));
    assert_eq!(
        rows(&estate(Rules::default(), [("a", resource)])),
        [
            row("logging turned off (2 settings of Logging.Disk)", 2),
            row("logging turned off (2 settings of Logging.Stream)", 2)
        ]
    );
}

#[test]
fn changes_that_only_look_alike_keep_their_rows() {
    let cases: [fn(bool) -> Value; 5] = [
        |is_on| json!({"StorageEncrypted": is_on, "RequireTLS": is_on}),
        |is_on| json!({"Config": {"StorageEncrypted": is_on, "RequireTLS": is_on}}),
        |is_on| json!({"Logging": {"Enabled": is_on, "Encrypted": is_on}}),
        |is_on| json!({"Logging": {"Reads": is_on, "Writes": !is_on}}),
        |is_on| json!({"Logging": [{"Reads": is_on, "Writes": is_on}]}),
    ];
    for properties in cases {
        let resource = modified("Acme::Any::Thing", &properties(true), &properties(false));
        let estate = estate(Rules::default(), [("a", resource)]);
        assert_eq!(rows(&estate).len(), 2, "{}", properties(true));
    }
}

#[test]
fn stored_findings_are_joined_again_and_an_unverified_one_stands_alone() {
    let mut estate = estate(Rules::default(), [("a", bucket(&FLAGS))]);
    let stack = &mut estate.stacks[0];
    let id = ResourceId::of(stack, &stack.resources[0]);
    let stored = Sighting::all_of(&stack.resources[0]);
    let findings = &mut stack.resources[0].findings;
    *findings = stored.iter().map(|sighting| sighting.to_finding(id.clone())).collect();
    findings[0].unverified = Some(Unverified::Searching.into());
    conclude(stack);
    let findings = stack.resources[0].findings.iter();
    let three = Some("public access block turned off (3 settings)");
    let wholes: Vec<_> = findings.map(|finding| finding.part_of.as_deref()).collect();
    assert_eq!(wholes, [None, three, three, three]);
}

#[test]
fn a_row_is_new_if_any_of_its_settings_is() {
    let mut estate = estate(Rules::default(), [("a", bucket(&FLAGS))]);
    for (at, finding) in estate.stacks[0].resources[0].findings.iter_mut().enumerate() {
        finding.change = Some(if at == 2 { Change::New } else { Change::Unchanged });
    }
    assert_eq!(Inbox::by_change(&estate).rows[0].finding.change, Some(Change::New));
}

//! How findings are grouped and ordered.

use serde_json::json;

use super::{add_instance, estate, modified, without_documents};
use crate::assess::accept::Rules;
use crate::assess::inbox::{FindingCounts, Inbox};
use crate::model::{Assessment, Resource};

fn function(key: &str, expected: &str, actual: &str) -> Resource {
    modified("AWS::Lambda::Function", &json!({key: expected}), &json!({key: actual}))
}

fn rows(estate: &Assessment) -> Vec<String> {
    let inbox = Inbox::new(estate);
    inbox.rows.iter().map(|row| format!("{}: {}", row.label, row.finding.headline)).collect()
}

#[test]
fn the_same_change_in_many_accounts_is_one_row_below_the_outlier() {
    let mut estate = estate(Rules::default(), []);
    for account in 0..298 {
        let timeout = if account == 200 { "900" } else { "60" };
        let resource = without_documents(function("Timeout", "30", timeout));
        add_instance(&mut estate, account, "eu-west-1", resource);
    }
    let expected = [
        "StackSet-baseline-200 › Thing: Timeout changed from 30 to 900",
        "297 accounts: Timeout changed from 30 to 60",
    ];
    assert_eq!(rows(&estate), expected);
    assert!(Inbox::new(&estate).rows[1].members.iter().all(|it| estate.finding(it).is_some()));
}

#[test]
fn an_arn_in_each_own_account_is_the_same_change_and_a_foreign_one_is_not() {
    let mut estate = estate(Rules::default(), []);
    for (account, owner) in [(1, 1), (2, 2), (3, 9)] {
        let role = format!("arn:aws:iam::{owner:012}:role/b");
        add_instance(&mut estate, account, "eu-west-1", function("Role", "a", &role));
    }
    let sizes: Vec<_> = Inbox::new(&estate).rows.iter().map(|row| row.members.len()).collect();
    assert_eq!(sizes, [1, 2]);
}

#[test]
fn real_comes_first_a_tag_last_of_them_and_the_harmless_is_folded() {
    let tags = |value| json!({"Tags": [{"Key": "a", "Value": value}]});
    let rules = "format = 1\n[[accept]]\nstack = 'f'\npath = '/Handler'\nreason = 'known'";
    let estate = estate(
        Rules::parse(rules).unwrap(),
        [
            ("a", modified("AWS::S3::Bucket", &tags("x"), &tags("y"))),
            (
                "b",
                modified(
                    "AWS::SQS::Queue",
                    &json!({"DelaySeconds": 1}),
                    &json!({"DelaySeconds": "1"}),
                ),
            ),
            ("c", function("KmsKeyArn", "alias/a", "0a1b2c3d-1111-4222-8333-444455556666")),
            (
                "d",
                modified(
                    "AWS::SQS::Queue",
                    &json!({"DelaySeconds": 1}),
                    &json!({"DelaySeconds": 2}),
                ),
            ),
            ("e", function("Role", "a", "b")),
            ("f", function("Handler", "a", "b")),
        ],
    );
    let inbox = Inbox::new(&estate);
    let stacks = |rows: &[crate::assess::inbox::InboxRow]| {
        rows.iter().map(|it| &it.label[..1]).collect::<String>()
    };
    assert_eq!([stacks(inbox.open()), stacks(inbox.folded())], ["edac", "bf"]);
    let counts = FindingCounts {
        attention: 4,
        attention_rows: 4,
        unreported: 0,
        equivalent: 1,
        accepted: 1,
    };
    assert_eq!(inbox.counts(), counts);
}

#[test]
fn rows_do_not_tell_which_secrets_are_equal() {
    let stacks = [("a", "same1"), ("b", "same1"), ("c", "other1")];
    let stacks = stacks.map(|(name, secret)| (name, function("Password", "old1", secret)));
    let estate = estate(Rules::default(), stacks);
    assert_eq!(rows(&estate), ["3 stacks: Password changed (masked)"]);
    let shown = format!("{:?}", Inbox::new(&estate));
    assert!(!shown.contains("same1") && !shown.contains("old1"), "{shown}");
}

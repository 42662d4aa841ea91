//! Rules as people write them, as the dashboard drafts them, and as they are kept on disk.

use std::fs;

use jiff::civil::date;
use serde_json::{Value, json};

use super::*;
use crate::assess::add_acceptances;
use crate::assess::inbox::Inbox;
use crate::assess::verdict::tests::{
    TODAY, add_instance, estate, modified, with_status, without_documents,
};
use crate::model::{Assessment, OrganizationalUnit, ResourceStatus};

const FORMAT_1: &str = include_str!("../../../tests/fixtures/accept-format-1.toml");

fn rules(body: &str) -> Rules {
    Rules::parse(&format!("format = 1\n[[accept]]\nreason = 'known'\n{body}")).unwrap()
}

fn service(count: u32) -> Resource {
    let resource =
        modified("AWS::ECS::Service", &json!({"DesiredCount": 4}), &json!({"DesiredCount": count}));
    Resource { logical_id: "Service".to_owned(), ..resource }
}

fn only(assessment: &Assessment) -> (&Stack, &Resource) {
    let stack = assessment.stacks().next().unwrap();
    (stack, &stack.resources[0])
}

fn accepts(rules: &Rules, resource: Resource) -> bool {
    let assessment = estate(rules.clone(), [("payments-prod", resource)]);
    let (_, resource) = only(&assessment);
    resource.gap_accepted.is_some()
        || resource.worst_finding().is_some_and(|it| it.accepted.is_some())
}

fn options(bind_value: bool) -> RuleOptions {
    RuleOptions { reason: "known".to_owned(), expires: Some(date(2027, 3, 1)), bind_value }
}

fn draft(resource: Resource, options: &RuleOptions) -> Result<Rule, DraftError> {
    let assessment = estate(Rules::default(), [("payments-prod", resource)]);
    let (stack, resource) = only(&assessment);
    Rule::for_finding(stack, resource, resource.worst_finding().unwrap(), options)
}

/// Through their text, as they reach the next run.
fn saved(drafted: &[Rule]) -> Rules {
    let text: String = drafted.iter().map(Rule::to_string).collect();
    let rules = Rules::parse(&format!("format = 1\n{text}")).unwrap();
    assert!(rules.iter().eq(drafted), "{text}");
    rules
}

#[test]
fn format_1_is_read() {
    let rules = Rules::parse(FORMAT_1).unwrap();
    assert_eq!(rules.iter().len(), 6);
    assert!(accepts(&rules, service(6)) && !accepts(&rules, service(7)));
    let unreadable = |resource_type| with_status(resource_type, ResourceStatus::Unknown);
    assert!(accepts(&rules, unreadable("AWS::ElastiCache::ParameterGroup")));
    assert!(!accepts(&rules, unreadable("AWS::S3::Bucket")));
    saved(&rules.iter().cloned().collect::<Vec<_>>());
}

#[test]
fn rules_for_both_differences_that_aws_reports_accept_a_changed_action() {
    let [expected, actual] =
        ["Block", "Allow"].map(|action| json!({"DefaultAction": {action: {}}}));
    let changed = || modified("AWS::WAFv2::WebACL", &expected, &actual);
    let (block, allow) = ("path = '/DefaultAction/Block'", "path = '/DefaultAction/Allow'");
    assert!(accepts(&rules(&format!("{block}\n[[accept]]\nreason = 'known'\n{allow}")), changed()));
    assert!(!accepts(&rules(block), changed()));
}

#[test]
fn every_key_narrows_a_rule() {
    for (key, right, wrong) in [
        ("stack", "'payments-*'", "'payments'"),
        ("account", "['111122223333', '444455556666']", "'4444*'"),
        ("region", "'us-*'", "'eu-west-1'"),
        ("type", "'AWS::ECS::*'", "'AWS::ECS::Cluster'"),
        ("resource", "'Service'", "'Servic?'"),
        ("actual", "6", "'60'"),
        ("expected", "'4'", "'5'"),
        ("expires", "2027-01-04", "2027-01-03"),
    ] {
        let with = |value| rules(&format!("path = '/DesiredCount'\n{key} = {value}"));
        assert!(accepts(&with(right), service(6)) && !accepts(&with(wrong), service(6)), "{key}");
    }
    assert!(!accepts(&rules("path = '/DesiredCount'\nstack_set = '*'"), service(6)));
}

#[test]
fn a_status_accepts_that_and_nothing_else() {
    use ResourceStatus::{Deleted, Modified, Unknown};
    for status in [Deleted, Modified, Unknown] {
        let rules = rules(&format!("status = '{}'", status.as_str()));
        for other in [Deleted, Modified, Unknown] {
            assert_eq!(accepts(&rules, with_status("A::B::C", other.clone())), other == status);
        }
        assert!(!accepts(&rules, service(6)));
    }
    assert!(!accepts(&rules("path = '/**'"), with_status("A::B::C", Deleted)));
}

#[test]
fn a_mistake_is_an_error_with_its_line() {
    for (body, line, words) in [
        ("stak = 'a'\npath = '/A'", 4, "The nearest is `stack`"),
        ("path = '/A'\n[accept.extra]", 5, "not a known key"),
        ("stack = 'a'", 2, "`path` or `status`"),
        ("stack = ''\npath = '/A'", 4, "is empty"),
        ("stack = []\npath = '/A'", 4, "is empty"),
        ("account = 111122223333\npath = '/A'", 4, "in quotes"),
        ("account = 'prod'\npath = '/A'", 4, "twelve digits"),
        ("path = 'A'", 4, "needs a /"),
        ("path = '/A/'", 4, "empty step"),
        ("path = '/A/{}'", 4, "in JSON"),
        ("path = '/A'\nstatus = 'DELETED'", 5, "cannot go with"),
        ("status = 'DELETED'\nactual = 'a'", 4, "cannot go with"),
        ("status = 'deleted'", 4, "\"DELETED\""),
        ("path = '/A'\nactual = 1.10", 5, "needs quotes"),
        ("path = '/A'\nactual = '<masked 2>'", 5, "is a mask"),
        ("path = '/A'\nexpires = '03/01/2027'", 5, "a date such as"),
        ("path = '/A'\npath = '/B'", 5, "not TOML"),
        ("path = '/A'\n[[accept]]\npath = '/B'", 5, "`reason` must say why"),
        ("path = '/A'\n[[acept]]", 5, "The nearest is `accept`"),
    ] {
        let error =
            Rules::parse(&format!("format = 1\n[[accept]]\nreason = 'a'\n{body}")).unwrap_err();
        assert!(error.line == line && error.message.contains(words), "{body}: {error}");
    }
    for (text, words) in [
        ("format = 2\nnew = true", "Upgrade cfndrift"),
        ("format = 1\npath = '/A'", "Start each rule"),
        ("format = 1\n[accept]", "[[accept]]"),
        ("[[accept]]", "format = 1"),
    ] {
        assert!(Rules::parse(text).unwrap_err().message.contains(words), "{text}");
    }
}

fn tagged(expected: &[(&str, &str)], actual: &[(&str, &str)]) -> Resource {
    let document = |tags: &[(&str, &str)]| {
        let tags = tags.iter().map(|(key, value)| json!({"Key": key, "Value": value}));
        json!({"Tags": tags.collect::<Value>()})
    };
    modified("AWS::S3::Bucket", &document(expected), &document(actual))
}

#[test]
fn a_drafted_rule_follows_its_element_and_takes_no_other() {
    let (a, b, c, changed) = (("a", "1"), ("b", "1"), ("c", "1"), ("b", "2"));
    for (seen, moved, other) in [
        (tagged(&[a], &[a, b]), tagged(&[a, c], &[a, c, b]), tagged(&[a], &[a, c])),
        (tagged(&[a, b], &[a]), tagged(&[c, a, b], &[c, a]), tagged(&[a, c], &[a])),
        (
            tagged(&[a, b], &[a, changed]),
            tagged(&[b, a], &[changed, a]),
            tagged(&[a, c], &[a, ("c", "2")]),
        ),
    ] {
        for bind_value in [true, false] {
            let rules = saved(&[draft(seen.clone(), &options(bind_value)).unwrap()]);
            assert!(accepts(&rules, seen.clone()) && accepts(&rules, moved.clone()), "{rules:?}");
            assert!(!accepts(&rules, other.clone()), "{rules:?}");
        }
    }
}

#[test]
fn a_written_index_moves_only_if_the_value_identifies_the_element() {
    let moved = || tagged(&[("a", "1")], &[("a", "1"), ("b", "1")]);
    assert!(accepts(
        &rules("path = '/Tags/5'\nactual = '{\"Value\": \"1\", \"Key\": \"b\"}'"),
        moved()
    ));
    assert!(accepts(&rules("path = '/Tags/{\"Key\":\"b\"}'"), without_documents(moved())));
    assert!(accepts(&rules("path = '/Tags/**'"), moved()));
    assert!(
        !accepts(&rules("path = '/Tags/5'"), moved())
            && !accepts(&rules("path = '/Tags'"), moved())
    );
}

#[test]
fn opening_one_port_does_not_accept_opening_another() {
    let opened = |open: u16| {
        let rules = |open| {
            let cidr = |port| if port == open { "0.0.0.0/0" } else { "10.0.0.0/8" };
            json!({"SecurityGroupIngress": ([22, 443].map(|it| json!({"ToPort": it, "CidrIp": cidr(it)})))})
        };
        modified("AWS::EC2::SecurityGroup", &rules(0), &rules(open))
    };
    for view in [|it| it, without_documents] {
        let rules = saved(&[draft(view(opened(443)), &options(true)).unwrap()]);
        assert!(accepts(&rules, view(opened(443))) && !accepts(&rules, view(opened(22))));
    }
}

#[test]
fn odd_keys_and_values_are_written_as_they_are_and_match_nothing_more() {
    let odd = |key: &str| {
        modified("A::B::C", &json!({"Map": {key: "a"}}), &json!({"Map": {key: "'\"\\\n\u{202e}é"}}))
    };
    for key in ["*", "*/*", "{x}", "", "application/json"] {
        let rule = draft(odd(key), &options(true)).unwrap();
        assert!(rule.to_string().is_ascii());
        let rules = saved(&[rule]);
        assert!(accepts(&rules, odd(key)) && !accepts(&rules, odd("other")), "{key}");
    }
}

#[test]
fn a_secret_is_accepted_by_path_alone_and_only_for_a_time() {
    let secret = |value| {
        let document = |value| json!({"Environment": [{"Name": "TOKEN", "Value": value}]});
        modified("AWS::ECS::TaskDefinition", &document("old1"), &document(value))
    };
    let for_ever = RuleOptions { expires: None, ..options(true) };
    assert_eq!(draft(secret("new1"), &for_ever), Err(DraftError::SecretWithoutExpiry));
    let rule = draft(secret("new1"), &options(true)).unwrap();
    assert!(rule.to_string().contains("path = '/Environment/{\"Name\":\"TOKEN\"}/Value'\nreason"));
    assert!(accepts(&saved(&[rule]), secret("newer")));

    let endless = rules("path = '/**'");
    assert!(!accepts(&endless, secret("new1")));
    let notices = endless.notices(&estate(endless.clone(), [("a", secret("new1"))]), TODAY);
    assert!(matches!(notices[..], [RuleNotice::UnfitForSecret { line: 2, .. }]));

    let with_reason =
        |reason: &str| draft(service(6), &RuleOptions { reason: reason.into(), ..options(true) });
    assert_eq!(with_reason("now password=hunter2"), Err(DraftError::WouldHoldSecret));
    assert_eq!(with_reason(" "), Err(DraftError::NoReason));
}

#[test]
fn no_secret_of_the_resource_reaches_a_rule() {
    let document = |port| json!({"Credentials": [{"Id": "a", "Login": "plain-looking-words", "Port": port}, {"Id": "a"}]});
    let resource = modified("A::B::C", &document(1), &document(2));
    assert!(!draft(resource.clone(), &options(true)).unwrap().to_string().contains("plain"));
    let careless = RuleOptions { reason: "plain-looking-words stays".to_owned(), ..options(true) };
    assert_eq!(draft(resource, &careless), Err(DraftError::WouldHoldSecret));
}

#[test]
fn a_group_of_instances_gets_rules_as_narrow_as_the_group() {
    let mut assessment = estate(Rules::default(), [("other", service(6))]);
    for account in 1..=9 {
        for region in ["eu-west-1", "us-east-1", "us-west-2"] {
            add_instance(&mut assessment, account, region, service(6));
        }
    }
    let mut ids = Inbox::new(&assessment).rows.remove(0).members;
    ids.retain(|it| !it.resource.stack.as_str().contains("us-west-2:000000000009"));
    let drafted = Rule::for_findings(&assessment, &ids, &options(true)).unwrap();
    assert_eq!(drafted.len(), 3);
    assert_eq!(preview(&drafted, &assessment).to_string(), "27 findings in 27 stacks");

    add_acceptances(&mut assessment, &saved(&drafted), TODAY);
    assert_eq!(Inbox::new(&assessment).open()[0].label, "StackSet-baseline-9 › Service");
}

#[test]
fn a_rule_for_a_unit_covers_the_accounts_in_it_at_any_depth() {
    let unit = |name: &str| OrganizationalUnit {
        id: format!("ou-{}", name.len()).into(),
        name: name.into(),
    };
    let mut assessment = estate(Rules::default(), [("a", service(6))]);
    let stack = assessment.stacks.values_mut().next().unwrap();
    let is_accepted = |ou: &str, stack: &Stack| {
        rules(&format!("ou = '{ou}'\npath = '/DesiredCount'")).accept(&mut stack.clone(), TODAY)
    };
    assert!(!is_accepted("*", stack));
    stack.units = [unit("Sandbox"), unit("Data")].into();
    assert!(["Sandbox", "Data", "ou-7", "Sand*"].iter().all(|ou| is_accepted(ou, stack)));
    assert!(!is_accepted("Sand", stack) && !is_accepted("Workloads", stack));
}

#[test]
fn expired_and_unused_rules_are_reported() {
    let rule = |body| format!("[[accept]]\nreason = 'a'\n{body}\n");
    let bodies = [
        "path = '/DesiredCount'",
        "path = '/A'",
        "path = '/B'\nexpires = 2026-01-01",
        "stack = 'b'\npath = '/C'",
    ];
    let rules = Rules::parse(&format!("format = 1\n{}", bodies.map(rule).concat())).unwrap();
    let notices = rules.notices(&estate(rules.clone(), [("a", service(6))]), TODAY);
    let expected = [
        "line 5: the rule for /A is unused: it matches nothing.",
        "line 8: the rule for /B expired on 2026-01-01. Renew or remove it.",
        "line 12: unused here, as it names nothing that was checked.",
    ];
    assert_eq!(notices.iter().map(RuleNotice::to_string).collect::<Vec<_>>(), expected);
}

fn scratch() -> (tempfile::TempDir, std::path::PathBuf, [Rule; 1]) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(AcceptFile::NAME);
    (folder, path, [draft(service(9), &options(true)).unwrap()])
}

#[test]
fn adding_and_undoing_leaves_the_text_as_it_was_and_in_utf8() {
    let (_folder, path, rule) = scratch();
    let windows = FORMAT_1.replace('\n', "\r\n");
    let marked = format!("\u{feff}{windows}");
    let utf16: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (saved, text) in
        [(FORMAT_1.as_bytes(), FORMAT_1), (marked.as_bytes(), &windows), (&utf16, &windows)]
    {
        fs::write(&path, saved).unwrap();
        AcceptFile::add(&path, &rule).unwrap();
        assert_eq!(AcceptFile::add(&path, &rule).unwrap().iter().len(), 7);
        assert!(fs::read_to_string(&path).unwrap().starts_with(text));
        assert_eq!(AcceptFile::remove(&path, &rule).unwrap().iter().len(), 6);
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
    }
}

#[test]
fn removing_a_rule_keeps_its_neighbours_and_the_comments() {
    let (_folder, path, _) = scratch();
    let all: Vec<_> = Rules::parse(FORMAT_1).unwrap().iter().cloned().collect();
    for rule in all.chunks(1) {
        fs::write(&path, FORMAT_1).unwrap();
        let left = AcceptFile::remove(&path, rule).unwrap();
        assert!(left.iter().eq(all.iter().filter(|it| **it != rule[0])));
        let text = fs::read_to_string(&path).unwrap();
        assert!(FORMAT_1.lines().filter(|it| it.starts_with('#')).all(|it| text.contains(it)));
    }
}

#[test]
fn edits_made_at_the_same_time_are_all_kept() {
    let (_folder, path, _) = scratch();
    assert!(
        AcceptFile::load(&path).is_err() && AcceptFile::load_if_present(&path).unwrap().is_empty()
    );
    std::thread::scope(|threads| {
        for count in 10..18 {
            let path = &path;
            threads.spawn(move || {
                AcceptFile::add(path, &[draft(service(count), &options(true)).unwrap()]).unwrap()
            });
        }
    });
    assert_eq!(AcceptFile::load(&path).unwrap().iter().len(), 8);
}

#[test]
fn a_file_with_a_mistake_is_not_touched() {
    let (_folder, path, rule) = scratch();
    fs::write(&path, "format = 1\nacept = 1").unwrap();
    let error = AcceptFile::add(&path, &rule).unwrap_err().to_string();
    assert!(error.contains("cfndrift.accept.toml: line 2:"), "{error}");
    assert_eq!(fs::read_to_string(&path).unwrap(), "format = 1\nacept = 1");
}

#[cfg(unix)]
#[test]
fn links_and_permissions_survive() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let (folder, path, rule) = scratch();
    let target = folder.path().join("shared.toml");
    fs::write(&target, "# nothing yet").unwrap();
    fs::set_permissions(&target, fs::Permissions::from_mode(0o660)).unwrap();
    symlink(&target, &path).unwrap();
    AcceptFile::add(&path, &rule).unwrap();
    assert!(
        path.is_symlink() && fs::read_to_string(&target).unwrap().starts_with("# nothing yet\n")
    );
    assert_eq!(fs::metadata(&target).unwrap().permissions().mode() & 0o777, 0o660);
}

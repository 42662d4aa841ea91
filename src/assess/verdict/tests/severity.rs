//! Severities and headlines: the examples of `severity.toml`, and the changes in `tests/cases`.

use serde_json::{Value, json};

use super::cases::cases;
use super::{findings, in_sync, modified, without_documents};
use crate::model::Severity::{self, Critical, High, Medium};
use crate::model::{Finding, PropertyPath, Resource};

/// Reads `Service::Type/Path/0/Key: expected -> actual`, where `-` is absent.
pub(super) fn changed(line: &str) -> Resource {
    let (place, values) = line.split_once(": ").unwrap();
    let (resource_type, path) = place.split_once('/').unwrap();
    let (expected, actual) = values.split_once(" -> ").unwrap();
    let wrap = |inner: Option<Value>, step: &str| {
        Some(match inner {
            inner if PropertyPath::is_index(step) => Value::from_iter(inner),
            Some(inner) => json!({step: inner, "Beside": "x"}),
            None => json!({"Beside": "x"}),
        })
    };
    let [expected, actual] = [expected, actual].map(|text| {
        let value = (text != "-").then(|| text.parse().unwrap_or_else(|_| Value::from(text)));
        path.rsplit('/').fold(value, wrap).unwrap()
    });
    modified(&format!("AWS::{resource_type}"), &expected, &actual)
}

pub(super) fn most_severe(resource: &Resource) -> Finding {
    findings(resource).into_iter().min_by_key(|finding| finding.severity).unwrap()
}

fn assert_none_wrong(wrong: impl Iterator<Item = (String, Finding)>) {
    let wrong: Vec<_> =
        wrong.map(|(case, it)| format!("{case}\n    {:?}: {}", it.severity, it.headline)).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn every_rule_holds_for_its_example_and_not_for_its_near_miss() {
    let table: toml::Table =
        include_str!("../../../../assets/rules/severity.toml").parse().unwrap();
    let rules = table["rule"].as_array().unwrap().iter();
    let samples = rules.flat_map(|rule| [(rule, "example", true), (rule, "near_miss", false)]);
    assert_none_wrong(samples.filter_map(|(rule, sample, should_match)| {
        let text = |key| rule.get(key).and_then(toml::Value::as_str).unwrap_or_default();
        let finding = most_severe(&changed(text(sample)));
        let mut literals = text("headline").split(['{', '}']).step_by(2);
        let matches = finding.severity.as_str() == text("severity")
            && literals.all(|literal| finding.headline.contains(literal));
        (matches != should_match).then(|| (format!("{sample} {}", text(sample)), finding))
    }));
}

#[test]
fn dangerous_changes_rank_high_and_harmless_ones_do_not() {
    let lines = include_str!("../../../../tests/cases/severity.txt").lines();
    let lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    assert_none_wrong(lines.filter_map(|line| {
        let (label, change) = line.split_once(' ').unwrap();
        let finding = most_severe(&changed(change.trim_start()));
        let is_right = match label {
            "harmless" => finding.severity >= Medium,
            least => finding.severity <= serde_json::from_value::<Severity>(least.into()).unwrap(),
        };
        (!is_right).then(|| (line.to_owned(), finding))
    }));
}

#[test]
fn recorded_changes_keep_their_subject_and_give_both_values() {
    let cases = cases();
    #[rustfmt::skip]
    let expected = [
        ("appsync-iam-to-key", High, "authentication changed (AuthenticationType changed from AWS_IAM to API_KEY)"),
        ("backup-rule-removed", Critical, "backups turned off (monthly was removed from BackupPlanRule)"),
        ("backup-vault-lock-removed", Critical, "deletion protection turned off (LockConfiguration was removed)"),
        ("cache-user-no-password", Critical, "authentication turned off (NoPasswordRequired changed from false to true)"),
        ("codebuild-public", Critical, "now open to anyone (Visibility changed from PRIVATE to PUBLIC_READ)"),
        ("cognito-self-signup", Critical, "anyone can sign up (AllowAdminCreateUserOnly changed from true to false)"),
        ("eks-audit-log-off", Critical, "audit logging turned off (audit was removed from EnabledTypes)"),
        ("guardduty-feature-off", High, "RUNTIME_MONITORING.Status: protection turned off (from ENABLED to DISABLED)"),
        ("identity-pool-guests", Critical, "access without a login allowed (AllowUnauthenticatedIdentities changed from false to true)"),
        ("listener-login-removed", Critical, "authentication turned off (authenticate-cognito was removed from DefaultActions)"),
        ("msk-plaintext", Critical, "unencrypted connections allowed (ClientBroker changed from TLS to PLAINTEXT)"),
        ("nacl-deny-to-allow", Critical, "RuleAction: now allows what it blocked (from deny to allow)"),
        ("s3-replica-other-account", Critical, "Account: now names another account (from 111122223333 to 999988887777)"),
        ("scp-deny-narrowed", High, "policy no longer denies cloudtrail:StopLogging on *"),
        ("scp-detached", High, "policy detached (ou-ab12-22222222 was removed from TargetIds)"),
        ("trail-management-events-off", Critical, "audit logging turned off (IncludeManagementEvents changed from true to false)"),
        ("waf-default-allow", Critical, "DefaultAction: now allows what it blocked (from Block to Allow)"),
        ("waf-rule-count", High, "Action of r1: no longer blocks (from Block to Count)"),
    ];
    assert_none_wrong(expected.into_iter().filter_map(|(name, severity, headline)| {
        let finding = most_severe(&cases[name].1);
        let is_right = finding.severity == severity && finding.headline == headline;
        (!is_right).then(|| (name.to_owned(), finding))
    }));
}

#[test]
fn what_a_live_read_finds_added_is_rated_and_named() {
    #[rustfmt::skip]
    let expected = [
        ("IAM::Role/ManagedPolicyArns/0: - -> arn:aws:iam::aws:policy/AdministratorAccess", Critical,
            "broad permissions granted (arn:aws:iam::aws:policy/AdministratorAccess was added to ManagedPolicyArns)"),
        ("IAM::Role/ManagedPolicyArns/0: - -> arn:aws:iam::111122223333:policy/reports", High,
            "permissions changed (arn:aws:iam::111122223333:policy/reports was added to ManagedPolicyArns)"),
        (r#"IAM::Role/Policies/0: - -> {"PolicyName":"x","PolicyDocument":{"Statement":[{"Effect":"Allow","Action":"s3:*","Resource":"*"}]}}"#,
            Critical, "policy now allows s3:* on *"),
        (r#"S3::Bucket/BucketPolicy: - -> {"Statement":[{"Effect":"Allow","Principal":"*","Action":"s3:GetObject"}]}"#,
            Critical, "policy now allows anyone to call s3:GetObject"),
        (r#"SQS::Queue/Policy: - -> {"Statement":[{"Effect":"Deny","Principal":"*","Action":"sqs:*"}]}"#,
            Medium, "policy now denies everyone sqs:*"),
        (r#"S3::Bucket/PublicAccessBlockConfiguration: - -> {"BlockPublicAcls":true,"BlockPublicPolicy":false}"#,
            Critical, "public access no longer blocked (BlockPublicPolicy false was added)"),
        (r#"Lambda::Function/Permissions/0: - -> {"Effect":"Allow","Principal":{"Service":"s3.amazonaws.com"},"Action":"lambda:InvokeFunction"}"#,
            High, "policy now allows s3.amazonaws.com to call lambda:InvokeFunction"),
        (r#"Lambda::Function/FunctionUrls/0: - -> {"FunctionUrl":"https://a.example/","AuthType":"NONE"}"#,
            Critical, "anyone can call the function's URL (https://a.example/ was added to FunctionUrls, with AuthType NONE)"),
        (r#"SNS::Topic/Subscription/0: - -> {"Protocol":"email","Endpoint":"a@example.com"}"#,
            High, "Subscription: data or traffic goes elsewhere (a@example.com was added)"),
        (r#"EC2::RouteTable/Routes/0: - -> {"DestinationCidrBlock":"0.0.0.0/0","GatewayId":"igw-1"}"#,
            Critical, "now open to the internet (0.0.0.0/0 was added to Routes, with GatewayId igw-1)"),
        (r#"EC2::RouteTable/Routes/0: - -> {"DestinationCidrBlock":"10.1.0.0/16","VpcPeeringConnectionId":"pcx-1"}"#,
            High, "Routes: data or traffic goes elsewhere (10.1.0.0/16 was added)"),
    ];
    assert_none_wrong(expected.into_iter().filter_map(|(change, severity, headline)| {
        let finding = most_severe(&changed(change));
        let is_right = finding.severity == severity && finding.headline == headline;
        (!is_right).then(|| (change.to_owned(), finding))
    }));
}

#[test]
fn an_action_that_is_an_objects_key_changes_in_one_finding() {
    let resource = changed(r#"WAFv2::WebACL/DefaultAction: {"Block":{}} -> {"Allow":{}}"#);
    for resource in [without_documents(resource.clone()), in_sync(resource.clone()), resource] {
        let [finding] = &findings(&resource)[..] else { panic!("{:#?}", findings(&resource)) };
        assert_eq!(finding.difference().unwrap().path, "/DefaultAction");
        assert_eq!(finding.severity, Critical);
    }
}

#[test]
fn a_list_that_shifted_is_rated_by_the_element_that_came_or_went() {
    let rule = |name, action: &str| json!({"Name": name, "Action": {action: {}}});
    let expected = json!({"Rules": [rule("bots", "Block")]});
    let actual = json!({"Rules": [rule("trial", "Count"), rule("bots", "Block")]});
    assert_eq!(most_severe(&modified("AWS::WAFv2::WebACL", &expected, &actual)).severity, Medium);

    let [expected, actual] = [json!({"LogTypes": ["a", "b"]}), json!({"LogTypes": ["b"]})];
    for finding in findings(&modified("Acme::Any::Thing", &expected, &actual)) {
        assert_eq!(finding.headline, "logging turned off (a was removed from LogTypes)");
    }
}

#[test]
fn the_headline_of_a_shifted_list_quotes_no_secret_of_another_element() {
    let user = |name, password| json!({"Username": name, "AuthToken": password});
    let expected = json!({"Items": [{"Size": 1}, user("a", "old1")]});
    let actual = json!({"Items": [{"Size": 2}, {"Size": 1}, user("a", "new1")]});
    for finding in findings(&modified("Acme::Any::Thing", &expected, &actual)) {
        assert!(!["old1", "new1"].iter().any(|it| finding.headline.contains(it)), "{finding:?}");
    }
}

#[test]
fn a_stricter_condition_narrows_a_policy_and_a_looser_one_widens_it() {
    let policy = |condition: &Value| {
        let statement =
            json!({"Effect": "Allow", "Action": "s3:GetObject", "Condition": condition});
        json!({"PolicyDocument": json!({"Statement": [statement]}).to_string()})
    };
    let two = json!({"StringEquals": {"aws:SourceVpc": ["a", "b"]}});
    let one =
        json!({"StringEquals": {"aws:SourceVpc": "a"}, "Bool": {"aws:SecureTransport": "true"}});
    let not_one = json!({"StringNotEquals": {"aws:SourceVpc": "a"}});
    let not_two = json!({"StringNotEquals": {"aws:SourceVpc": ["a", "b"]}});
    for (loose, strict) in [(two, one), (not_one, not_two)] {
        let severity = |expected, actual| {
            most_severe(&modified("AWS::IAM::ManagedPolicy", &policy(expected), &policy(actual)))
                .severity
        };
        assert_eq!((severity(&loose, &strict), severity(&strict, &loose)), (Medium, High));
    }
}

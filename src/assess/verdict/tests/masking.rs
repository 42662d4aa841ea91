//! What is masked, and what must stay readable.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{edited, findings, in_sync, modified, without_documents};
use crate::mask;
use crate::model::{Gap, GapKind, Resource};

const TASK: &str = "AWS::ECS::TaskDefinition";

/// Judged, then masked.
pub fn masked(resource: Resource) -> Resource {
    let found = findings(&resource);
    mask::resource(&Resource { findings: found, ..resource })
}

#[test]
fn a_masked_change_reads_as_a_change_and_equal_secrets_as_equal() {
    let document = |a, b, c| json!({"A_TOKEN": a, "B_TOKEN": b, "C_TOKEN": c});
    let resource = masked(modified(TASK, &document("x", "y", "z"), &document("y", "x", "z")));
    let record = &resource.comparisons[0];
    let [one, two, three] = ["<masked 1>", "<masked 2>", "<masked 3>"];
    assert_eq!(
        record.documents.expected.as_deref().unwrap(),
        document(one, two, three).to_string()
    );
    assert_eq!(record.documents.actual.as_deref().unwrap(), document(two, one, three).to_string());
    assert_eq!([&record.differences[0].expected, &record.differences[0].actual], [one, two]);
    let finding = &resource.findings[0];
    assert_eq!((finding.secret, finding.headline.as_str()), (true, "A_TOKEN changed (masked)"));
}

#[test]
fn a_value_that_imitates_a_mask_still_reads_as_a_change() {
    let resource = modified(TASK, &json!({"Password": "x"}), &json!({"Password": "<masked 1>"}));
    let difference = &masked(resource).comparisons[0].clone().differences[0];
    assert_ne!(difference.expected, difference.actual);
}

#[test]
fn names_tell_secrets_from_what_is_said_about_them() {
    let is_masked = |name: &&str| mask::value(name, &json!("abc")) != "abc";
    #[rustfmt::skip]
    let secret = [
        "MasterUserPassword", "PGPASSWORD", "db_pass", "DB_PWD2", "AuthToken", "clientSecret", "SecretString",
        "x-api-key", "STRIPE_KEY", "AWS_SECRET_ACCESS_KEY", "PreSharedKey", "/Credentials/0/Other", "SENTRY_DSN",
        "DB_PASS_PROD", "stripeKey", "MAPS_KEY_2", "X-Origin-Verify", "SLACK_WEBHOOK_URL", "JWT",
        "DBPWD", "DBPWDPROD", "SMTPPASS", "ROOTPW", "SSHKEY", "STANDBY_PASSWORD",
    ];
    #[rustfmt::skip]
    let plain = [
        "CACHE_BYPASS", "PWD_FILE", "SshKeyName",
        "SecretArn", "SecretId", "KmsKeyId", "KeyName", "Key", "S3Key", "PARTITION_KEY", "MinimumPasswordLength",
        "HttpTokens", "AuthorizationType", "TOKEN_URL", "PassthroughBehavior", "/Secrets/0/ValueFrom",
        "token.actions.githubusercontent.com:sub", "secretsmanager:ResourceTag/team", "AccessTokenValidity",
    ];
    assert_eq!(secret.iter().find(|name| !is_masked(name)), None);
    assert_eq!(plain.iter().find(|name| is_masked(name)), None);
}

#[test]
fn flags_and_references_stay_readable() {
    let arn = "arn:aws:secretsmanager:us-east-1:111122223333:secret:db-password-a1B2c3:password::";
    let document = json!({
        "ManageMasterUserPassword": true,
        "RequireToken": "false",
        "Secrets": [{"Name": "DB_PASSWORD", "ValueFrom": arn}],
        "MasterUserPassword": "{{resolve:secretsmanager:db:SecretString:password}}",
        "Action": ["secretsmanager:GetSecretValue", "sts:GetSessionToken", "iam:PassRole"],
        "Resource": arn,
    });
    assert_eq!(mask::value("", &document), document);
}

#[test]
fn free_text_loses_its_secrets_and_nothing_else() {
    let key = ["wJalrXUtnFEMI/K7MDENG", "/bPxRfiCYEXAMPLEKEY"].concat();
    for (text, expected) in [
        ("password=hunter2&user=app", "password=<masked>&user=app"),
        ("export API_TOKEN='a b' && run", "export API_TOKEN='<masked>' && run"),
        ("password: correct horse\nuser: app", "password: <masked>\nuser: app"),
        ("run --db-password hunter2 --fast", "run --db-password <masked> --fast"),
        (
            r#"{"Token": "a\"b", "Size": 1, "Pin": 12"#,
            r#"{"Token": "<masked>", "Size": 1, "Pin": <masked>"#,
        ),
        (
            r#"{"Config":"{\"secret\":\"a\",\"b\":1"#,
            r#"{"Config":"{\"secret\":\"<masked>\",\"b\":1"#,
        ),
        (
            r#"[{"Value":"a","Name":"TOKEN"},{"Value":"b"#,
            r#"[{"Value":"<masked>","Name":"TOKEN"},{"Value":"<masked>"#,
        ),
        ("PASS=a&b;c; ls", "PASS=<masked>; ls"),
        ("token: |\n  one\n  two\nsize: 1", "token: <masked>\nsize: 1"),
        ("{\"secret\":\n  \"a\", ", "{\"secret\":\n  \"<masked>\", "),
        ("mysql -h db -phunter2 shop", "mysql -h db -p<masked> shop"),
        ("a: 1\nsecret: word # note", "a: 1\nsecret: <masked> # note"),
        ("redis://:hunter2@cache:6379/0", "redis://:<masked>@cache:6379/0"),
        (&format!("signed with {key}."), "signed with <masked>."),
    ] {
        assert_eq!(mask::text(text), expected);
        assert_eq!(mask::text(expected), expected);
    }
    for text in [
        "ExpiredToken: The security token included in the request is expired",
        "not authorized to perform: secretsmanager:GetSecretValue on resource: db",
        "failed to load credentials: no provider had any",
        "ServiceTaskDefinitionExecRole1A2B3C4D5E6 could not be read",
        "Run `aws sso login --profile prod`.",
    ] {
        assert_eq!(mask::text(text), text);
    }
}

/// Scripts and files that give a secret, written `§`, beside its name.
pub const BESIDE_THEIR_NAME: &[&str] = &[
    "run --password \\\n    § \\\n    --user app",
    "run --password \\\r\n    §",
    "keytool -storepass § -list",
    "New-Thing -Password `\n  §",
    "export DB_PASSWORD=\\\n§",
    "db:\n  password:\n    §\n  user: app",
    "db:\r\n  password:\r\n    §\r\n  user: app",
    "- token:\n    §\n  user: app",
    "app:§@db.example.com:5432/shop",
    "dsn is app:§@tcp(db:3306)/shop",
    "CREATE USER app IDENTIFIED BY '§';",
    "ALTER USER app IDENTIFIED BY § ACCOUNT UNLOCK;",
    "create user 'app'@'%' identified with mysql_native_password by '§';",
    "CREATE ROLE app WITH PASSWORD '§';",
    "alter role app with encrypted password '§' valid until 'infinity';",
    "SET PASSWORD FOR app@localhost = '§';",
    "define('DB_PASSWORD', '§');",
    "define( \"AUTH_KEY\",   \"§\" );",
    "System.setProperty(\"javax.net.ssl.keyStorePassword\", \"§\");",
    "$config['db_password'] = '§';",
    "password := \"§\"",
    "$p = ConvertTo-SecureString \"§\" -AsPlainText -Force",
    "ConvertTo-SecureString -AsPlainText -Force -String § ",
    "'§' | ConvertTo-SecureString -AsPlainText",
    "docker login -u app -p § registry.example.com",
    "docker login \\\n  -u app \\\n  -p §",
    "echo § | docker login -u app --password-stdin",
    "sshpass -p § ssh host",
    "redis-cli -h cache -a § ping",
    "machine example.com login app password §",
    "machine a.example login app password § machine b.example",
    "machine example.com\n  login app\n  password §\n",
    "FROM alpine\nENV API_TOKEN §\nRUN make",
    "aws configure set aws_secret_access_key §",
    "port 6379\nrequirepass §\n",
    "proxy_set_header X-Api-Key \"§\";",
];

#[test]
fn a_secret_beside_its_name_is_masked_and_nothing_else() {
    for template in BESIDE_THEIR_NAME {
        let expected = template.replace('§', "<masked>");
        for secret in ["swordfish", "Tr0ub4dor-3", "123456"] {
            assert_eq!(mask::text(&template.replace('§', secret)), expected);
        }
        assert_eq!(mask::text(&expected), expected);
    }
}

#[test]
fn a_secret_is_masked_after_a_prefix_a_call_a_directive_or_a_comment() {
    for (text, expected) in [
        (
            "CREATE LOGIN a WITH PASSWORD = N'sword fish';",
            "CREATE LOGIN a WITH PASSWORD = <masked>';",
        ),
        ("SET PASSWORD = PASSWORD('sword fish');", "SET PASSWORD = <masked>');"),
        ("SET PASSWORD FOR 'a'@'%' = 'sword';", "SET PASSWORD <masked> 'a'@'%' = '<masked>';"),
        ("requirepass swordfish", "requirepass <masked>"),
        ("password: # prod\n  swordfish\nuser: app", "password: <masked>\nuser: app"),
    ] {
        assert_eq!(mask::text(text), expected);
        assert_eq!(mask::text(expected), expected);
    }
}

#[test]
fn a_sentence_about_a_secret_stays_readable() {
    for text in [
        "secret deleted",
        "The password must be longer, and the token expired.",
        "Set AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN in the environment",
        "variable API_TOKEN changed (masked)",
        "DbSecret MODIFIED",
        "the resource identified by its name",
        "aws ecr get-login-password | docker login --password-stdin registry.example.com",
        "docker login && docker run -p 80:80 app",
        "password:\nuser: app",
    ] {
        assert_eq!(mask::text(text), text);
    }
}

#[test]
fn a_matched_value_is_secret_only_if_its_header_is() {
    for (name, is_secret) in [("X-Api-Key", true), ("User-Agent", false)] {
        for document in header_matches(name, "abc") {
            assert_eq!(mask::value("", &document) != document, is_secret, "{document}");
        }
    }
}

fn header_matches(name: &str, value: &str) -> [Value; 2] {
    let field = json!({"SingleHeader": {"Name": name}});
    [
        json!({"Conditions": [{"HttpHeaderConfig": {"HttpHeaderName": name, "Values": [value]}}]}),
        json!({"ByteMatchStatement": {"FieldToMatch": field, "SearchString": value}}),
    ]
}

#[test]
fn a_password_in_a_key_is_masked_in_paths_and_headlines() {
    let document = |value| json!({"Hosts": {"https://app:pa/ss1@example.com/a": value}});
    let whole = modified(TASK, &document(1), &document(2));
    for resource in [without_documents(whole.clone()), in_sync(whole.clone()), whole] {
        let shown = format!("{:?}", masked(resource));
        assert!(!shown.contains("ss1") && !shown.contains("app:pa"), "{shown}");
    }
}

/// The ways in which a document may hold a secret.
pub fn hiding_places(secret: &str) -> Vec<Value> {
    let [load_balancer, firewall] = header_matches("X-Origin-Verify", secret);
    vec![
        load_balancer,
        firewall,
        json!({"MasterUserPassword": secret}),
        json!({"Environment": {"Variables": {"API_KEY": secret}}}),
        json!({"Environment": [{"Name": "A", "Value": "a"}, {"Value": secret, "Name": "DB_PASSWORD"}]}),
        json!({"Headers": [{"HeaderName": "X-Origin-Secret", "HeaderValue": secret}]}),
        json!({"Password": json!({"id": secret}).to_string()}),
        json!({"Passwords": [secret]}),
        json!({"Credentials": {"Inner": {"Other": secret}}}),
        json!({"Settings": json!({"db": {"password": secret}}).to_string()}),
        json!({"Settings": json!({"more": json!([{"key": "token", "value": secret}]).to_string()}).to_string()}),
        json!({"Url": format!("postgres://app:{secret}@db.example.com/shop")}),
        json!({"Extra": format!("server=db;password={secret};port=1")}),
        json!({"UserData": BASE64_STANDARD.encode(format!("#!/bin/sh\nexport TOKEN={secret}\n"))}),
    ]
}

#[test]
fn context_that_only_the_documents_give_is_used() {
    let command = |secret| json!({"Command": ["run", "--token", secret]});
    let tags = |secret| json!({"Tags": [{"Key": "db-password", "Value": secret}]});
    let parameter = |secret| json!({"Name": "/app/password", "Value": secret});
    let secure = |secret| json!({"Type": "SecureString", "Value": secret});
    for document in [command, tags, parameter, secure] {
        let resource = masked(modified(TASK, &document("old1"), &document("new1")));
        let shown = format!("{resource:?}");
        assert!(!shown.contains("old1") && !shown.contains("new1"), "{shown}");
    }
}

#[test]
fn a_parameter_is_masked_by_its_physical_id_when_there_are_no_documents() {
    let resource =
        modified("AWS::SSM::Parameter", &json!({"Value": "old1"}), &json!({"Value": "b"}));
    let resource = Resource { physical_id: Some("/app/token".into()), ..resource };
    assert!(!format!("{:?}", masked(without_documents(resource))).contains("old1"));
}

#[test]
fn a_secret_is_masked_wherever_its_resource_repeats_it() {
    let secret = "plain-looking-words";
    let document = json!({"Password": secret, "Note": format!("was {secret}")});
    let mut resource = edited(modified(TASK, &document, &json!({})), |record| {
        record.detail = Some(format!("{secret} is not valid"));
    });
    resource.gap = Some(Gap::stated(GapKind::Unreadable, format!("refused {secret}")));
    assert!(!format!("{:?}", masked(resource)).contains(secret));
}

#[test]
fn what_the_template_hides_is_masked_on_the_live_side_too() {
    for hidden in ["{{resolve:secretsmanager:db}}", "a:{{resolve:ssm-secure:/db}}", "****"] {
        let [expected, actual] = [hidden, "a:live1"].map(|it| json!({"Variables": {"DB": it}}));
        let whole = modified(TASK, &expected, &actual);
        for resource in [without_documents(whole.clone()), in_sync(whole.clone()), whole] {
            let resource = masked(resource);
            assert!(!format!("{resource:?}").contains("live1"), "{resource:?}");
            assert_eq!(mask::resource(&resource), resource);
        }
    }
}

#[test]
fn a_renamed_pair_keeps_its_secret() {
    let document = |name| json!({"Environment": [{"Name": name, "Value": "old1"}]});
    let resource = masked(modified(TASK, &document("PASSWORD"), &document("DB")));
    assert!(!format!("{resource:?}").contains("old1"));
}

#[test]
fn base64_that_is_wrapped_is_read_as_a_whole() {
    let encoded =
        BASE64_STANDARD.encode(format!("{}TOKEN=hunter2hunter2", "echo hello\n".repeat(5)));
    let (first, second) = encoded.split_at(76);
    assert_eq!(mask::text(&format!("{first}\n{second}")), "<masked>");
}

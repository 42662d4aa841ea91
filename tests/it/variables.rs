//! Values that are secret by where they stand: variables, parameters, and what a template hides.

use base64::prelude::{BASE64_STANDARD, Engine};
use cfndrift::internal::sim::{Fault, ManualChange, Resource, Stack};
use serde_json::{Value, json};

use crate::secrets::{PLANTED, assert_no_secret, files};
use crate::support::{Sandbox, resource, stack};

const DB: &str = "/Environment/Variables/DB";
const ALERT: &str = "--notify-sns arn:aws:sns:eu-west-1:111122223333:drift";

fn secret(suffix: &str) -> String {
    format!("{PLANTED}-{suffix}-0a9b8c")
}

fn sandbox() -> Sandbox {
    let variables =
        json!({"DB": "declared-db", "UNCHANGED": secret("same"), "LEVEL": "info", "WORKERS": "4"});
    let function = Resource::new(
        "Api",
        "AWS::Lambda::Function",
        json!({"Environment": {"Variables": variables}}),
    );
    let container =
        json!({"Name": "web", "Environment": [{"Name": "DB", "Value": secret("declared")}]});
    let task = Resource::new(
        "Task",
        "AWS::ECS::TaskDefinition",
        json!({"ContainerDefinitions": [container]}),
    );
    let setting = Resource::new(
        "Setting",
        "AWS::SSM::Parameter",
        json!({"Type": "String", "Value": "declared"}),
    );
    Sandbox::with_stacks([Stack::new("app").resources([
        function.set(DB, secret("live")).set("/Environment/Variables/LEVEL", "debug"),
        task.set("/ContainerDefinitions/0/Environment/0/Value", secret("task")).set(
            "/ContainerDefinitions/0/Environment/-",
            json!({"Name": "NEW", "Value": secret("added")}),
        ),
        setting.set("/Value", secret("setting")),
    ])])
}

fn db(report: &Value) -> &Value {
    crate::support::entry(&resource(stack(report, "app"), "Api")["differences"], "path", DB)
}

/// Runs each line, and fails if anything that was printed, written or sent has a planted value.
#[track_caller]
fn assert_no_leak(sandbox: &Sandbox, lines: &[&str]) {
    let run = |line: &&str| ((*line).to_owned(), format!("{:?}", sandbox.run(line)));
    let outputs: Vec<_> = lines.iter().map(run).collect();
    assert!(outputs.iter().all(|(_, output)| !output.contains("Usage:")), "{outputs:?}");
    let messages =
        sandbox.aws.messages().into_iter().map(|message| ("an alert".to_owned(), message.body));
    assert_no_secret(outputs.into_iter().chain(messages).chain(files(sandbox)));
}

#[test]
fn the_value_of_a_variable_or_a_parameter_is_never_stored_or_sent() {
    let sandbox = sandbox();
    let mut lines = vec![format!("scan --output first.json {ALERT}")];
    lines.extend(
        ["text", "markdown", "html", "csv", "asff", "junit", "sarif"]
            .map(|format| format!("scan --cached --format {format}")),
    );
    let mut lines: Vec<_> = lines.iter().map(String::as_str).collect();
    lines.extend([
        "history --format json",
        "check app Task",
        "who app Api",
        "who app Task --format json",
        "undo app",
        "codify app Api",
        "preview-revert app --yes",
    ]);
    assert_no_leak(&sandbox, &lines);

    let report = sandbox.run("scan --format json").exits(1).prints("from info to debug").json();
    assert_eq!(db(&report)["headline"], "DB changed (masked)");
    assert_eq!(
        resource(stack(&report, "app"), "Api")["actual"]["Environment"]["Variables"]["WORKERS"],
        "4"
    );
}

#[test]
fn undo_has_the_templates_value_and_codify_writes_the_live_one_on_request() {
    let sandbox = sandbox();
    sandbox.run("undo app Api").exits(0).prints("declared-db");
    sandbox.run("codify app Setting").exits(0).warns("--show-secrets writes it");
    sandbox.run("codify app Setting --show-secrets").exits(0).prints(&secret("setting"));
}

#[test]
fn an_accept_rule_matches_the_value_before_it_is_masked() {
    let sandbox = sandbox();
    let rule = format!(
        "format = 1\n[[accept]]\nresource = 'Api'\npath = '{DB}'\nactual = '{}'\nreason = 'moved'",
        secret("live")
    );
    sandbox.write("cfndrift.accept.toml", rule);
    assert_eq!(db(&sandbox.run("scan --format json").json())["accepted"], true);
}

#[test]
fn a_second_change_to_a_masked_value_is_news_and_without_the_key_is_unknown() {
    let sandbox = sandbox();
    let scan = format!("scan --since last.json --output last.json --fail-on new {ALERT}");
    let change = || db(&sandbox.read("last.json").parse().unwrap())["change"].clone();
    sandbox.run(&scan).exits(1);
    sandbox.run(&scan).exits(0);
    assert_eq!((change(), sandbox.aws.messages().len()), (json!("unchanged"), 1));

    sandbox.aws.set("app", "Api", DB, secret("again"));
    sandbox.run(&scan).exits(1);
    assert_eq!((change(), sandbox.aws.messages().len()), (json!("changed"), 2));
    let history = sandbox.run("history app Api --format json").json();
    assert_eq!(
        crate::support::entry(&history["episodes"], "path", DB)["values"].as_array().unwrap().len(),
        2
    );

    for flag in ["--history other.db", "--no-history"] {
        let report = sandbox
            .run(&format!("scan --since last.json --format json {flag}"))
            .prints("not known whether")
            .json();
        crate::report::assert_valid(&report);
        assert_eq!(db(&report)["change"], "unknown");
    }
}

#[test]
fn a_report_with_clear_values_is_compared_by_them() {
    let sandbox = sandbox();
    sandbox.run("scan --no-history --show-secrets --output clear.json").exits(1);
    sandbox.run("scan --since clear.json --fail-on new").exits(0);
    sandbox.aws.set("app", "Api", DB, secret("again"));
    assert_eq!(
        db(&sandbox.run("scan --since clear.json --format json").json())["change"],
        "changed"
    );
}

#[test]
fn a_hidden_value_is_masked_wherever_it_turns_up() {
    let template = "
Parameters:
  Word: { Type: String, NoEcho: true }
Resources:
  Files: { Type: AWS::S3::Bucket }
  Jobs: { Type: AWS::SQS::Queue }
  Access:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref Files
      PolicyDocument:
        Statement:
          - { Effect: Allow, Action: 's3:GetObject', Resource: '*', Principal: '*', Condition: { StringEquals: { 'aws:UserAgent': HIDDEN } } }";
    let (value, reference) = (secret("hidden"), "{{resolve:secretsmanager:word}}");
    let statement = |action, operator: &str, key: &str| json!({"Effect": "Allow", "Action": action, "Resource": "*", "Principal": "*", "Condition": {operator: {key: value}}});
    let original = statement("s3:GetObject", "StringEquals", "aws:UserAgent");
    let moves = [
        json!([original, statement("s3:PutObject", "StringEquals", "aws:UserAgent")]),
        json!([statement("s3:GetObject", "StringLike", "aws:UserAgent")]),
        json!([statement("s3:GetObject", "StringLike", "s3:prefix")]),
        json!([original, {"Sid": value, "Effect": "Allow", "Action": "s3:*", "Resource": "*", "Principal": "*"}]),
    ];
    for (hidden, live) in
        itertools::iproduct!(["!Ref Word".to_owned(), format!("'{reference}'")], moves)
    {
        let stack = Stack::new("app")
            .template(&template.replace("HIDDEN", &hidden))
            .parameter("Word", &value)
            .dynamic_reference(reference, &value);
        let sandbox = Sandbox::with_stacks([stack]);
        if live[0] == original {
            sandbox.aws.manual(
                "app",
                "Jobs",
                ManualChange::PutPolicy(json!({"Statement": [original]})),
            );
        }
        sandbox.aws.set("app", "Access", "/PolicyDocument/Statement", live);
        sandbox.run("scan --output first.json").exits(1);
        assert_no_leak(&sandbox, &["undo app", "history --format json"]);
    }
}

#[test]
fn a_hidden_value_is_masked_although_the_drift_record_shows_it() {
    let template = "
Parameters:
  Word: { Type: String, NoEcho: true }
Resources:
  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Statement:
          - { Effect: Allow, Action: 'sts:AssumeRole', Principal: { AWS: '444455556666' },
              Condition: { StringEquals: { 'sts:ExternalId': HIDDEN } } }
  Api:
    Type: AWS::Lambda::Function
    Properties: { Description: HIDDEN, Environment: { Variables: { DB: HIDDEN } } }
  News: { Type: AWS::SNS::Topic }
  Pager:
    Type: AWS::SNS::Subscription
    Properties: { TopicArn: !Ref News, Protocol: email, Endpoint: HIDDEN }";
    let (value, reference) = (secret("hidden"), "{{resolve:secretsmanager:word}}");
    let changes: [&dyn Fn(&Sandbox); 4] = [
        &|sandbox| {
            let condition = json!({"StringLike": {"sts:ExternalId": value}});
            sandbox.aws.set(
                "app",
                "Role",
                "/AssumeRolePolicyDocument/Statement/0/Condition",
                condition,
            );
        },
        &|sandbox| sandbox.aws.set("app", "Api", DB, "other"),
        &|sandbox| sandbox.aws.set("app", "Api", "/Description", secret("rotated")),
        &|sandbox| {
            let copy = ManualChange::Subscribe("email-json".into(), value.clone());
            sandbox.aws.manual("app", "News", copy);
        },
    ];
    let spellings = ["!Ref Word".to_owned(), "!Sub '${Word}'".to_owned(), format!("'{reference}'")];
    for (hidden, change) in itertools::iproduct!(spellings, changes) {
        let stack = Stack::new("app")
            .template(&template.replace("HIDDEN", &hidden))
            .parameter("Word", &value)
            .dynamic_reference(reference, &value);
        let sandbox = Sandbox::with_stacks([stack]);
        change(&sandbox);
        sandbox.run(&format!("scan --output first.json {ALERT}")).exits(1);
        assert_no_leak(&sandbox, &["undo app", "history --format json"]);
    }
}

#[test]
fn a_hidden_value_is_masked_in_a_stack_without_drift_or_the_stack_is_not_shown() {
    let template = "
Parameters:
  Word: { Type: String, NoEcho: true }
Resources:
  Api: { Type: AWS::Lambda::Function, Properties: { Description: !Ref Word } }";
    let hiding = Stack::new("app").template(template).parameter("Word", &secret("hidden"));
    let plain = Resource::new("Api", "AWS::Lambda::Function", json!({"Description": "orders"}));
    let sandbox = Sandbox::with_stacks([hiding, Stack::new("plain").resource(plain)]);
    sandbox.run("scan --output first.json").exits(0);
    sandbox.run("check app Api --output one.json").exits(0);

    sandbox.aws.deny("GetTemplate");
    sandbox.run("scan --no-deep --stack plain").exits(0);
    sandbox.run("scan --no-deep --stack app").exits(2).prints("cloudformation:GetTemplate");
    assert_no_leak(&sandbox, &["scan --format json", "check app Api --format json"]);
}

#[test]
fn a_hidden_value_is_not_in_the_id_of_a_finding() {
    let template = "
Parameters:
  Word: { Type: String, NoEcho: true }
Resources:
  Api: { Type: AWS::Lambda::Function, Properties: { Layers: [first, !Ref Word] } }";
    let stack = Stack::new("app").template(template).parameter("Word", &secret("hidden"));
    let sandbox = Sandbox::with_stacks([stack]);
    sandbox.aws.set("app", "Api", "/Layers", json!(["first"]));
    sandbox.run("scan --output first.json").exits(1);
    assert_no_leak(&sandbox, &["scan --format sarif", "history --format json"]);
}

#[test]
fn a_hidden_value_is_masked_in_base64() {
    let template = "
Parameters:
  Word: { Type: String, NoEcho: true }
Resources:
  Api: { Type: AWS::Lambda::Function, Properties: { Description: !Ref Word, Handler: main } }
  Job: { Type: AWS::Lambda::Function, Properties: { Handler: main } }";
    let encoded = BASE64_STANDARD.encode(format!("run with {}", secret("hidden")));
    let stack = Stack::new("app").template(template).parameter("Word", &secret("hidden"));
    let sandbox = Sandbox::with_stacks([stack]);
    for function in ["Api", "Job"] {
        sandbox.aws.set("app", function, "/Handler", encoded.as_str());
    }
    let report = sandbox.run("scan --format json").exits(1).stdout;
    assert!(!report.contains(&encoded[..16]), "{report}");
}

#[test]
fn a_hidden_value_is_masked_again_when_a_report_with_clear_values_is_read() {
    let template = "
Parameters:
  Word: { Type: String, NoEcho: true }
Resources:
  Api: { Type: AWS::Lambda::Function, Properties: { Description: !Ref Word } }";
    let stack = Stack::new("app").template(template).parameter("Word", &secret("hidden"));
    let sandbox = Sandbox::with_stacks([stack, Stack::new("other")]);
    sandbox.aws.set("app", "Api", "/Description", secret("rotated"));
    sandbox.run("scan --show-secrets --output clear.json").exits(1);
    assert!(sandbox.read("clear.json").contains(&secret("hidden")));
    crate::report::assert_valid(&serde_json::from_str(&sandbox.read("clear.json")).unwrap());

    sandbox.aws.fix("app", "Api");
    let lines =
        ["open clear.json", "scan --since clear.json --stack other", "scan --since clear.json"];
    assert_no_secret(lines.into_iter().map(|line| {
        let ran = sandbox.run(&format!("{line} --format json")).prints("/Description");
        (line.to_owned(), ran.stdout)
    }));
}

#[test]
fn a_second_change_is_announced_after_a_scan_with_another_history() {
    let (sandbox, chain) = (sandbox(), "scan --since last.json --output last.json");
    let sends = || {
        let before = sandbox.aws.messages().len();
        sandbox.run(&format!("{chain} {ALERT}")).exits(1);
        sandbox.aws.messages().len() > before
    };
    assert!(sends());
    for has_changed in [false, true] {
        if has_changed {
            sandbox.aws.set("app", "Api", DB, secret("again"));
        }
        sandbox.run(&format!("{chain} --history colleague.db")).exits(1);
        assert_eq!(sends(), has_changed);
    }
    assert!(!sends());
}

#[test]
fn parameters_are_masked_below_the_top_level_too() {
    let value = || secret("nested");
    let cases = [
        (
            "CloudFormation::StackSet",
            json!({"StackInstancesGroup": [{"ParameterOverrides": [{"ParameterValue": value()}]}]}),
        ),
        ("CodePipeline::Pipeline", json!({"Variables": [{"Name": "Db", "DefaultValue": value()}]})),
        (
            "ImageBuilder::ImageRecipe",
            json!({"Components": [{"Parameters": [{"Value": [value()]}]}]}),
        ),
        (
            "KinesisAnalyticsV2::Application",
            json!({"PropertyGroups": [{"PropertyMap": {"DB": value()}}]}),
        ),
    ];
    let resources = cases.into_iter().enumerate().map(|(at, (kind, properties))| {
        Resource::new(&format!("Item{at}"), &format!("AWS::{kind}"), properties)
    });
    let sandbox = Sandbox::with_stacks([Stack::new("app").resources(resources)]);
    assert_no_leak(&sandbox, &["scan --format json"]);
    sandbox.run("scan --format json --show-secrets").prints(&value());
}

#[test]
fn a_reference_is_masked_although_the_template_cannot_be_read() {
    let (value, reference) = (secret("hidden"), "{{resolve:secretsmanager:word}}");
    let function = Resource::new("Api", "AWS::Lambda::Function", json!({"Description": reference}));
    let stack =
        || Stack::new("app").resource(function.clone()).dynamic_reference(reference, &value);
    let denied = Sandbox::with_stacks([stack()]);
    denied.aws.deny("GetTemplate");
    denied.run("scan --no-deep --output first.json").exits(0);
    assert_no_leak(&denied, &["check app Api --format json"]);

    let failing = Sandbox::with_stacks([stack()]);
    failing.aws.inject("GetTemplate", Fault::ForeignReply, usize::MAX);
    failing.run("scan --no-deep --output first.json").exits(2);
    assert_no_leak(&failing, &["check app Api --format json"]);
}

#[test]
fn a_hidden_value_is_masked_in_the_nested_stack_to_which_it_is_passed() {
    let parent = "
Parameters:
  Word: { Type: String, NoEcho: true }
Resources:
  Child:
    Type: AWS::CloudFormation::Stack
    Properties: { TemplateURL: child.yaml, Parameters: { Agent: !Ref Word } }";
    let function = "Api: { Type: AWS::Lambda::Function, Properties: { Description: !Ref Agent } }";
    let policy = "Access:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: files
      PolicyDocument:
        Statement:
          - { Effect: Deny, Action: 's3:GetObject', Resource: '*', Principal: '*',
              Condition: { StringNotEquals: { 'aws:UserAgent': !Ref Agent } } }";
    for (resource, logical_id, path) in [
        (function, "Api", "/Description"),
        (policy, "Access", "/PolicyDocument/Statement/0/Effect"),
    ] {
        let template =
            format!("Parameters:\n  Agent: {{ Type: String }}\nResources:\n  {resource}");
        let child = Stack::new("Child").template(&template).parameter("Agent", &secret("hidden"));
        let child = child.resource(Resource::declared(logical_id).set(path, "Allow"));
        let stack = Stack::new("app").template(parent).parameter("Word", &secret("hidden"));
        let sandbox = Sandbox::with_stacks([stack.nested(child)]);
        let report = sandbox.run("scan --format json").exits(1).json();
        let mut stacks = report["stacks"].as_array().unwrap().iter();
        let name = stacks.find_map(|it| it["name"].as_str().filter(|name| *name != "app")).unwrap();
        let (check, undo) =
            (format!("check {name} {logical_id} --format json"), format!("undo {name}"));
        assert_no_leak(&sandbox, &["scan --format json", &check, &undo, "history --format json"]);
    }
}

#[test]
fn a_hidden_value_inside_a_longer_text_is_masked_where_it_stands_alone() {
    let template = "
Parameters:
  Word: { Type: String, NoEcho: true }
Resources:
  Api: { Type: AWS::Lambda::Function, Properties: { Description: HIDDEN } }
  Other: { Type: AWS::Lambda::Function, Properties: { Description: plain } }";
    let (value, reference) = (secret("hidden"), "{{resolve:secretsmanager:word}}");
    for hidden in [
        "!Sub 'in ${AWS::Region} use ${Word} now'".to_owned(),
        "!Sub ['use ${Alias} now', { Alias: !Ref Word }]".to_owned(),
        "!Join [' ', [use, !Ref Word, in, !Ref 'AWS::Region']]".to_owned(),
        format!("'use {reference} now'"),
    ] {
        let stack = Stack::new("app")
            .template(&template.replace("HIDDEN", &hidden))
            .parameter("Word", &value)
            .dynamic_reference(reference, &value);
        let sandbox = Sandbox::with_stacks([stack]);
        sandbox.aws.set("app", "Other", "/Description", value.clone());
        sandbox.aws.set("app", "Api", "/Handler", format!("{value}.handle"));
        sandbox.run("scan --output first.json").exits(1);
        assert_no_leak(&sandbox, &["undo app", "codify app Other", "history --format json"]);
    }
}

#[test]
fn a_hidden_value_is_masked_in_a_physical_id() {
    let template = "
Parameters:
  Word: { Type: String, NoEcho: true }
Resources:
  Jobs: { Type: AWS::SQS::Queue, Properties: { QueueName: !Sub 'jobs-${Word}', DelaySeconds: 5 } }";
    let stack = Stack::new("app").template(template).parameter("Word", &secret("hidden"));
    let sandbox = Sandbox::with_stacks([stack]);
    sandbox.aws.set("app", "Jobs", "/DelaySeconds", 50);
    sandbox.run("scan --output first.json").exits(1);
    assert_no_leak(&sandbox, &["undo app", "history --format json"]);
    sandbox.run("undo app --show-secrets").exits(0).prints("set-queue-attributes");
}

#[test]
fn only_the_nested_stack_that_gets_a_hidden_value_masks_it_and_each_part_of_it() {
    let parent = "
Parameters:
  Word: { Type: String, NoEcho: true }
Resources:
  Closed:
    Type: AWS::CloudFormation::Stack
    Properties: { TemplateURL: child.yaml, Parameters: { Label: !Sub 'key ${Word}' } }
  Open:
    Type: AWS::CloudFormation::Stack
    Properties: { TemplateURL: child.yaml, Parameters: { Label: public-label } }";
    let template = "
Parameters:
  Label: { Type: String }
Resources:
  Api: { Type: AWS::Lambda::Function, Properties: { Description: !Ref Label } }
  Other: { Type: AWS::Lambda::Function, Properties: { Description: plain } }";
    let child = |name, label: &str, copy: &str| {
        let other = Resource::declared("Other").set("/Description", copy);
        Stack::new(name).template(template).parameter("Label", label).resource(other)
    };
    let value = secret("hidden");
    let stack = Stack::new("app").template(parent).parameter("Word", &value);
    let stack = stack.nested(child("Closed", &format!("key {value}"), &value));
    let sandbox =
        Sandbox::with_stacks([stack.nested(child("Open", "public-label", "public-label"))]);
    sandbox.run("scan").exits(1).prints("public-label");
    assert_no_leak(&sandbox, &["scan --format json", "history --format json"]);
}

#[test]
fn a_hidden_value_is_masked_in_a_tag_whose_key_is_a_function_and_where_its_resource_is_named() {
    let template = "
Parameters:
  Word: { Type: String, NoEcho: true }
  Name: { Type: String, NoEcho: true }
Resources:
  Jobs:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub 'jobs-${Name}'
      Tags: [{ Key: !Sub '${AWS::StackName}-owner', Value: !Ref Word }]
  Api: { Type: AWS::Lambda::Function, Properties: { Description: !Ref Jobs } }";
    let stack = Stack::new("app").template(template).parameter("Word", &secret("hidden"));
    let sandbox = Sandbox::with_stacks([stack.parameter("Name", &secret("name"))]);
    sandbox.run("scan --output clean.json").exits(0);
    sandbox.aws.set("app", "Jobs", "/Tags/0/Value", "other");
    assert_no_leak(&sandbox, &["scan --format json", "undo app", "history --format json"]);
}

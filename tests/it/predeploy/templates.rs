//! What each kind of change to a plain template does to a finding.

use cfndrift::internal::sim::{ManualChange, Resource, Stack};
use serde_json::json;

use super::{ANOTHER_VARIABLE, Case, SHOP, hotfixed_function, shop};

fn one_resource(resource_type: &str, properties: &str, changed: Resource) -> Case {
    Case::new(
        &format!(
            "Resources:\n  It:\n    Type: AWS::{resource_type}\n    Properties: {{{properties}}}\n"
        ),
        [changed],
    )
}

fn it() -> Resource {
    Resource::declared("It")
}

#[test]
fn a_drifted_property_is_overwritten_by_another_value_and_adopted_with_the_live_one() {
    let shop = shop();
    let lost = shop.predicts(&[("Timeout: 30", "Timeout: 60")], "", "Orders", "overwritten");
    assert_eq!(lost["deployment_value"], "60");
    let removed =
        shop.predicts(&[("      VisibilityTimeout: 30\n", "")], "", "Orders", "overwritten");
    assert_eq!(removed["deployment_value"], "null");
    shop.predicts(&[("Timeout: 30", "Timeout: '90'")], "", "Orders", "adopted");
    shop.run(&[("Timeout: 30", "Timeout: 90")], "").exits(0).prints("1 adopted");
    let import = shop.predicts(
        &[("Timeout: 30", "Timeout: !ImportValue x")],
        "",
        "Orders",
        "may_be_overwritten",
    );
    assert_eq!(import["deployment_value"], json!(null));
    assert!(shop.sandbox.aws.calls_to("CreateChangeSet").is_empty());
}

#[test]
fn what_does_not_touch_the_resource_keeps_its_drift() {
    let shop = shop();
    for edit in [
        ("Resources:", "# A comment\nDescription: new\nResources:"),
        ("MemorySize: 128", "MemorySize: 256"),
        ("QueueName: dead", "QueueName: dead\n      DelaySeconds: 5"),
        ("maxReceiveCount: 3", "maxReceiveCount: '3'"),
        ("!GetAtt Dead.Arn", "{'Fn::GetAtt': [Dead, Arn]}"),
        ("!GetAtt Dead.Arn", "!Sub '${Dead.Arn}'"),
        ("prod: {Delay: 2}", "prod: {Delay: 9}"),
        ("Default: dev", "Default: prod"),
        ("  Orders:\n", "  Orders:\n    DependsOn: Dead\n    Metadata: {a: b}\n"),
        ("Timeout: 30", "Timeout: !If [IsProd, 60, 30]\n      KmsMasterKeyId: !Ref AWS::NoValue"),
    ] {
        shop.predicts(&[edit], "", "Orders", "kept");
    }
    let aliased =
        [("dev: {Delay: 1}", "dev: &same {VisibilityTimeout: 30, Delay: 1}\n    qa: *same")];
    shop.predicts(&aliased, "", "Orders", "kept");
    shop.run(&[], "").exits(0).prints("disturbs no drift");
}

#[test]
fn a_resource_is_touched_through_a_parameter_a_mapping_a_condition_or_a_replacement() {
    let shop = shop();
    shop.predicts(&[], "--parameter Stage=prod", "Orders", "may_be_overwritten");
    shop.predicts(&[], "--parameter Stage=dev", "Orders", "kept");
    shop.predicts(&[("dev: {Delay: 1}", "dev: {Delay: 7}")], "", "Orders", "may_be_overwritten");
    shop.predicts(&[("QueueName: dead", "QueueName: other")], "", "Orders", "may_be_overwritten");
    shop.predicts(
        &[("  Orders:\n", "  Orders:\n    Condition: IsProd\n")],
        "",
        "Orders",
        "overwritten",
    );
    shop.predicts(
        &[("Timeout: 30", "Timeout: 90\n      QueueName: named")],
        "",
        "Orders",
        "overwritten",
    );
    shop.predicts(&[("  Orders:", "  Renamed:")], "", "Orders", "overwritten");
}

#[test]
fn a_replacement_spreads_through_every_reference_to_it() {
    let template = "Resources:
  A: {Type: AWS::SNS::Topic, Properties: {TopicName: !Sub '${B.QueueName}-a', DisplayName: a}}
  B: {Type: AWS::SQS::Queue, Properties: {QueueName: !Sub '${C.QueueName}-b'}}
  C: {Type: AWS::SQS::Queue, Properties: {QueueName: c, DelaySeconds: 1}}";
    let case = Case::new(template, [Resource::declared("A").set("/DisplayName", "x")]);
    case.predicts(&[("QueueName: c,", "QueueName: d,")], "", "A", "overwritten");
    case.predicts(&[("DelaySeconds: 1", "DelaySeconds: 2")], "", "A", "kept");
}

#[test]
fn one_more_variable_overwrites_a_hotfix_of_the_others() {
    let case = hotfixed_function();
    case.predicts(&[ANOTHER_VARIABLE], "", "Handler", "overwritten");
    case.predicts(&[("MemorySize: 128", "MemorySize: 256")], "", "Handler", "may_be_overwritten");
    let adoption = ("          LEVEL:", "          BYPASS: night-value\n          LEVEL:");
    case.predicts(&[adoption, ANOTHER_VARIABLE], "", "Handler", "adopted");
}

#[test]
fn a_value_that_can_move_by_itself_is_never_taken_to_stay() {
    hotfixed_function().predicts(
        &[],
        "--parameter Token=anything",
        "Handler",
        "may_be_overwritten",
    );
    for (value, expected) in [
        ("'{{resolve:ssm:/key}}'", "may_be_overwritten"),
        ("'{{resolve:ssm:/key:3}}'", "kept"),
        ("'{{resolve:secretsmanager:key}}'", "kept"),
    ] {
        let changed = it().set("/DelaySeconds", 9);
        one_resource("SQS::Queue", &format!("DelaySeconds: 1, KmsMasterKeyId: {value}"), changed)
            .predicts(&[], "", "It", expected);
    }
    let from_ssm =
        SHOP.replace("Stage: {Type: String", "Stage: {Type: 'AWS::SSM::Parameter::Value<String>'");
    let case = Case::new(&from_ssm, [Resource::declared("Orders").set("/VisibilityTimeout", 90)]);
    case.predicts(&[], "", "Orders", "may_be_overwritten");
    shop().predicts(
        &[("Resources:", "Transform: OurMacro\nResources:")],
        "",
        "Orders",
        "may_be_overwritten",
    );
    let logs =
        one_resource("Logs::LogGroup", "RetentionInDays: 7", it().set("/RetentionInDays", 30));
    logs.predicts(
        &[("7}", "7, Fn::Transform: {Name: AWS::Include}}")],
        "",
        "It",
        "may_be_overwritten",
    );
}

#[test]
fn an_attribute_of_an_updated_resource_may_change_unless_it_names_the_resource() {
    let template = "Resources:
  Thing: {Type: Custom::Thing, Properties: {ServiceToken: arn, Size: 1}}
  It: {Type: AWS::SQS::Queue, Properties: {DelaySeconds: 1, KmsMasterKeyId: !GetAtt Thing.KeyArn}}";
    let case = Case::new(template, [it().set("/DelaySeconds", 9)]);
    case.predicts(&[], "", "It", "kept");
    case.predicts(&[("Size: 1", "Size: 2")], "", "It", "may_be_overwritten");
    case.predicts(
        &[(", KmsMasterKeyId: !GetAtt Thing.KeyArn", "")],
        "",
        "It",
        "may_be_overwritten",
    );
    case.run(&[("Size: 1", "Size: 2")], "")
        .prints("may change what was not checked, and so overwrite drift that is not known: Thing");
}

#[test]
fn an_update_of_another_property_does_what_the_type_is_known_to_do() {
    for (resource_type, properties, path, expected) in [
        ("Logs::LogGroup", "RetentionInDays: 7, KmsKeyId: one", "/RetentionInDays", "kept"),
        (
            "RDS::DBInstance",
            "MonitoringInterval: 7, DBInstanceClass: one",
            "/MonitoringInterval",
            "kept",
        ),
        (
            "RDS::DBInstance",
            "MonitoringInterval: 7, Engine: one",
            "/MonitoringInterval",
            "may_be_overwritten",
        ),
        ("ECS::Service", "DesiredCount: 7, TaskDefinition: one", "/DesiredCount", "overwritten"),
        ("Events::Rule", "RoleArn: seven, Description: one", "/RoleArn", "overwritten"),
        (
            "SQS::Queue",
            "DelaySeconds: 7, KmsMasterKeyId: one",
            "/DelaySeconds",
            "may_be_overwritten",
        ),
    ] {
        one_resource(resource_type, properties, it().set(path, 30)).predicts(
            &[(": one", ": two")],
            "",
            "It",
            expected,
        );
    }
    let added = it().set("/Targets/-", json!({"Id": "b", "Arn": "arn:b"}));
    let rule =
        one_resource("Events::Rule", "Description: one, Targets: [{Id: a, Arn: 'arn:a'}]", added);
    rule.predicts(&[(": one", ": two")], "", "It", "kept");
    rule.predicts(&[("}]", "}, {Id: b, Arn: 'arn:c'}]")], "", "It", "overwritten");
}

#[test]
fn an_element_of_a_list_is_followed_wherever_the_new_template_puts_it() {
    let tags = "Tags: [{Key: a, Value: one}, {Key: b, Value: two}]";
    let edited = one_resource("SQS::Queue", tags, it().set("/Tags/1/Value", "hand"));
    edited.predicts(
        &[(tags, "Tags: [{Key: b, Value: hand}, {Key: a, Value: one}]")],
        "",
        "It",
        "adopted",
    );
    edited.predicts(
        &[(tags, "Tags: [{Key: a, Value: one}, {Key: c, Value: hand}]")],
        "",
        "It",
        "overwritten",
    );
    edited.predicts(&[("Value: one", "Value: hand")], "", "It", "may_be_overwritten");

    let removed = one_resource("SQS::Queue", tags, it().remove("/Tags/1"));
    removed.predicts(&[(", {Key: b, Value: two}", "")], "", "It", "adopted");
    removed.predicts(&[("Value: two", "Value: three")], "", "It", "overwritten");

    let ingress = "GroupDescription: web, SecurityGroupIngress: [{IpProtocol: tcp, FromPort: 22, ToPort: 22, CidrIp: 10.0.0.0/8}]";
    let opened = one_resource(
        "EC2::SecurityGroup",
        ingress,
        it().set("/SecurityGroupIngress/0/CidrIp", "0.0.0.0/0"),
    );
    opened.predicts(&[("10.0.0.0/8", "0.0.0.0/0")], "", "It", "adopted");
    opened
        .run(&[("22, ToPort: 22, CidrIp: 10.0.0.0/8", "443, ToPort: 443, CidrIp: 0.0.0.0/0")], "")
        .exits(1);
}

#[test]
fn a_deleted_resource_fails_an_update_and_otherwise_stays_deleted() {
    let case = Case::new(SHOP, [Resource::declared("Orders").deleted()]);
    let failing = case.predicts(&[("Timeout: 30", "Timeout: 60")], "", "Orders", "fails");
    assert!(failing["deployment_codify"].is_null());
    case.predicts(&[], "", "Orders", "kept");
    case.predicts(&[("  Orders:", "  Renamed:")], "", "Orders", "adopted");
}

#[test]
fn another_resource_that_writes_to_the_same_place_may_overwrite_it() {
    let policy = |name: &str| {
        format!(
            "Resources:\n  New: {{Type: AWS::IAM::Policy, Properties: {{PolicyName: {name}, Roles: [!Ref It], PolicyDocument: {{}}}}}}"
        )
    };
    let document =
        json!({"Statement": [{"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"}]});
    let hotfix = it().manual(ManualChange::PutInlinePolicy("hotfix".into(), document.clone()));
    let role = one_resource("IAM::Role", "AssumeRolePolicyDocument: {}", hotfix);
    role.predicts(&[("Resources:", &policy("hotfix"))], "", "It", "may_be_overwritten");
    role.predicts(&[("Resources:", &policy("other"))], "", "It", "kept");

    let queue = one_resource(
        "SQS::Queue",
        "DelaySeconds: 1",
        it().manual(ManualChange::PutPolicy(document)),
    );
    let queue_policy = |target: &str| {
        format!(
            "Resources:\n  Other: {{Type: AWS::SQS::Queue}}\n  New: {{Type: AWS::SQS::QueuePolicy, Properties: {{Queues: [!Ref {target}], PolicyDocument: {{}}}}}}"
        )
    };
    queue.predicts(&[("Resources:", &queue_policy("It"))], "", "It", "may_be_overwritten");
    queue.predicts(&[("Resources:", &queue_policy("Other"))], "", "It", "kept");
}

#[test]
fn a_question_mark_in_the_deployed_template_is_settled_by_the_drift_record() {
    let changed = it().set("/DelaySeconds", 9);
    let template = "Resources: {It: {Type: AWS::SQS::Queue, Properties: {DelaySeconds: 1, KmsMasterKeyId: caf?}}}";
    let stack =
        Stack::new("app").template(template).processed_template(&template.replace('?', "é"));
    let case = Case::of(stack.resource(changed), template);
    case.predicts(&[("caf?", "café")], "", "It", "kept");
    case.predicts(&[("caf?", "cafè")], "", "It", "may_be_overwritten");
}

const INNER: &str = "\
Parameters:
  Delay: {Type: String, Default: '1'}
Resources:
  Inside: {Type: AWS::SQS::Queue, Properties: {QueueName: inside, DelaySeconds: !Ref Delay}}
Outputs:
  Arn: {Value: !GetAtt Inside.Arn}
";

const OUTER: &str = "\
Resources:
  Inner:
    Type: AWS::CloudFormation::Stack
    Properties:
      TemplateURL: https://templates.s3.amazonaws.com/Inner.json
      Parameters: {Delay: '5'}
  Outside: {Type: AWS::SQS::Queue, Properties: {DelaySeconds: 1, KmsMasterKeyId: !GetAtt Inner.Outputs.Arn}}
";

#[test]
fn a_nested_stack_is_followed_if_its_template_is_local() {
    let inner = Stack::new("Inner")
        .template(INNER)
        .resource(Resource::declared("Inside").set("/DelaySeconds", 9));
    let outside = Resource::declared("Outside").set("/DelaySeconds", 9);
    let case = Case::of(Stack::new("app").template(OUTER).nested(inner).resource(outside), OUTER);
    case.predicts(&[], "", "Inside", "may_be_overwritten");

    let local = ("https://templates.s3.amazonaws.com/Inner.json", "parts/inner.yaml");
    case.run(&[local], "")
        .exits(2)
        .warns("The nested stack Inner of new.yaml: Cannot read parts/inner.yaml");
    case.sandbox.write("parts/inner.yaml", INNER);
    case.run(&[local], "").exits(0).prints("2 kept");
    case.predicts(&[local, ("'5'", "'9'")], "", "Inside", "adopted");
    let reset =
        case.predicts(&[local, ("Parameters: {Delay: '5'}", "")], "", "Inside", "overwritten");
    assert_eq!(reset["deployment_value"], "1");
    assert!(
        reset["deployment_codify"].as_str().unwrap().contains("Inside --template parts/inner.yaml")
    );
    case.predicts(&[local, ("'5'", "'6'")], "", "Outside", "kept");
    case.predicts(&[local, ("  Inner:", "  Other:")], "", "Inside", "overwritten");

    case.sandbox.write("parts/inner.yaml", INNER.replace("inside", "renamed"));
    case.predicts(&[local], "", "Outside", "may_be_overwritten");
    case.sandbox.write("parts/inner.yaml", OUTER.replace(local.0, "inner.yaml"));
    case.run(&[local], "").exits(2).warns("is nested in itself");
}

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
    case.predicts(&[("  Orders:", "  Renamed:")], "", "Orders", "may_be_overwritten");
    let orders = &SHOP[SHOP.find("  Orders:").unwrap()..SHOP.find("  Handler:").unwrap()];
    case.predicts(&[(orders, "")], "", "Orders", "adopted");
}

#[test]
fn what_was_removed_by_hand_is_not_adopted_if_it_may_return_in_another_form() {
    let rule = "IpProtocol: tcp, FromPort: 22, ToPort: 22, CidrIp: 0.0.0.0/0";
    let ingress = format!(
        ", SecurityGroupIngress: [{{IpProtocol: tcp, FromPort: 1, ToPort: 1, CidrIp: 10.0.0.0/8}}, {{{rule}}}]"
    );
    let revoked = it().remove("/SecurityGroupIngress/1");
    let group =
        one_resource("EC2::SecurityGroup", &format!("GroupDescription: web{ingress}"), revoked);
    let own = format!(", {{{rule}}}");
    let moved = format!(
        "Resources:\n  Ssh: {{Type: AWS::EC2::SecurityGroupIngress, Properties: {{GroupId: !Ref It, {rule}}}}}"
    );
    group.predicts(&[(&own, "")], "", "It", "adopted");
    group.predicts(&[(&own, ""), ("Resources:", &moved)], "", "It", "may_be_overwritten");

    let document = "PolicyDocument: {Statement: [{Effect: Allow, Resource: '*', Action: ['s3:GetObject', 's3:PutObject', 's3:DeleteObject']}]}";
    let narrowed = it().remove("/PolicyDocument/Statement/0/Action/2");
    let policy = one_resource("IAM::ManagedPolicy", document, narrowed);
    policy.predicts(&[(", 's3:DeleteObject'", "")], "", "It", "adopted");
    policy.predicts(
        &[("'s3:GetObject', 's3:PutObject', 's3:DeleteObject'", "'s3:*'")],
        "",
        "It",
        "may_be_overwritten",
    );
}

#[test]
fn another_order_is_not_the_live_value_where_order_matters() {
    let properties =
        "Role: r, Code: {ZipFile: x}, Layers: [a], Environment: {Variables: {HOSTS: one}}";
    let layers =
        one_resource("Lambda::Function", properties, it().set("/Layers", json!(["a", "b"])));
    layers.predicts(&[("[a]", "[a, b]")], "", "It", "adopted");
    layers.predicts(&[("[a]", "[b, a]")], "", "It", "overwritten");
    let hosts = one_resource(
        "Lambda::Function",
        properties,
        it().set("/Environment/Variables/HOSTS", r#"["a","b"]"#),
    );
    hosts.predicts(&[("one", r#"'["a","b"]'"#)], "", "It", "adopted");
    hosts.predicts(&[("one", r#"'["b","a"]'"#)], "", "It", "overwritten");
}

#[test]
fn a_resource_that_moves_into_a_loop_is_not_called_removed() {
    let queue = one_resource("SQS::Queue", "DelaySeconds: 1", it().set("/DelaySeconds", 9));
    let in_loop = "Transform: AWS::LanguageExtensions\nResources:\n  Fn::ForEach::Queues: [Name, [It], {'${Name}': {Type: AWS::SQS::Queue, Properties: {DelaySeconds: 1}}}]\n";
    queue.predicts(&[(&queue.deployed, in_loop)], "", "It", "may_be_overwritten");
}

#[test]
fn the_cdks_log_retention_may_overwrite_that_of_the_group_it_names() {
    let group =
        one_resource("Logs::LogGroup", "RetentionInDays: 7", it().set("/RetentionInDays", 365));
    for (name, effect) in [("!Ref It", "may_be_overwritten"), ("other", "kept")] {
        let setter = format!(
            "Resources:\n  Keep: {{Type: Custom::LogRetention, Properties: {{LogGroupName: {name}, RetentionInDays: 3}}}}"
        );
        group.predicts(&[("Resources:", &setter)], "", "It", effect);
    }
}

#[test]
fn a_reference_to_a_parameter_is_seen_also_if_a_function_puts_it_together() {
    let delay = "DelaySeconds: !Join [':', ['{{resolve', ssm, '/delay}}']], VisibilityTimeout: 30";
    let queue = one_resource("SQS::Queue", delay, it().set("/VisibilityTimeout", 90));
    queue.predicts(&[], "", "It", "may_be_overwritten");
}

#[test]
fn a_codify_command_is_given_only_where_it_has_something_to_write() {
    let queue = one_resource("SQS::Queue", "DelaySeconds: 1", it().set("/DelaySeconds", 9));
    let removed = queue.predicts(&[("It:", "Other:")], "", "It", "overwritten");
    assert!(removed["deployment_codify"].is_null(), "{removed}");
    let changed = queue.predicts(&[(": 1", ": 2")], "", "It", "overwritten");
    let command = changed["deployment_codify"].as_str().unwrap().strip_prefix("cfndrift ").unwrap();
    queue.sandbox.run(command).exits(0).prints("DelaySeconds: 9");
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
    case.predicts(&[local, ("'5'", "'6'")], "", "Outside", "kept");
    case.predicts(&[local, ("  Inner:", "  Other:")], "", "Inside", "overwritten");

    case.sandbox.write("parts/inner.yaml", INNER.replace("inside", "renamed"));
    case.predicts(&[local], "", "Outside", "may_be_overwritten");
    case.run(&[local], "").prints("Inside --template parts/inner.yaml");
    case.sandbox.write("parts/inner.yaml", OUTER.replace(local.0, "inner.yaml"));
    case.run(&[local], "").exits(2).warns("is nested in itself");
}

//! What must not pass for "all is well", "fixed" or a real finding, with no flags.

use std::time::Duration;

use cfndrift::internal::sim::{
    Denial, Deployment, Fault, HOME_REGION, Instance, ManualChange, Organization, Resource, Stack,
    StackSet,
};
use serde_json::{Value, json};

use super::differences;
use crate::support::{Sandbox, resource, stack};
use crate::undo::commands;

const GROUP: &str = "sg-0123456789abcdef0";
const PARTNER: &str = "arn:aws:iam::444455556666:role/hidden-partner";
const ALWAYS: usize = 1_000;

fn rule(port: u16, cidr: &str) -> Value {
    json!({"IpProtocol": "tcp", "FromPort": port, "ToPort": port, "CidrIp": cidr})
}

fn open_port(port: u16) -> ManualChange {
    ManualChange::AuthorizeIngress(rule(port, "0.0.0.0/0"))
}

fn group() -> Resource {
    let properties = json!({"GroupDescription": "data", "VpcId": "vpc-1", "Tags": [{"Key": "team", "Value": "data"}]});
    Resource::new("Group", "AWS::EC2::SecurityGroup", properties).physical_id(GROUP)
}

fn ingress(port: u16) -> Resource {
    let mut properties = rule(port, "10.0.0.0/8");
    properties["GroupId"] = GROUP.into();
    Resource::new("Ingress", "AWS::EC2::SecurityGroupIngress", properties).unsupported()
}

fn bucket() -> Resource {
    Resource::new("Files", "AWS::S3::Bucket", json!({"BucketName": "files"}))
}

fn statement(effect: &str, principal: Value) -> Value {
    json!({"Effect": effect, "Principal": principal, "Action": "s3:GetObject", "Resource": "*"})
}

fn public_policy() -> ManualChange {
    ManualChange::PutPolicy(json!({"Statement": [statement("Allow", "*".into())]}))
}

/// A bucket whose policy names this principal.
fn shared_bucket(principal: &str) -> Stack {
    let template = format!(
        "
Parameters:
  Partner: {{ Type: String, NoEcho: true }}
Resources:
  Files: {{ Type: AWS::S3::Bucket }}
  Access:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref Files
      PolicyDocument:
        Statement:
          - {{ Effect: Allow, Action: 's3:GetObject', Resource: '*', Principal: {{ AWS: {principal} }} }}"
    );
    Stack::new("app")
        .template(&template)
        .parameter("Partner", PARTNER)
        .dynamic_reference("{{resolve:ssm:/partner}}", PARTNER)
}

fn app(resources: impl IntoIterator<Item = Resource>) -> Sandbox {
    Sandbox::with_stacks([Stack::new("app").resources(resources)])
}

#[track_caller]
fn scan(sandbox: &Sandbox, flags: &str, code: i32) -> Value {
    sandbox.run(&format!("scan --format json {flags}")).exits(code).json()
}

fn outcomes(sandbox: &Sandbox) -> Vec<String> {
    let history = sandbox.run("history --format json").exits(0).json();
    let episodes = history["episodes"].as_array().unwrap().iter();
    episodes.map(|episode| episode["outcome"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn check_finds_an_open_port_that_aws_calls_in_sync() {
    let sandbox = app([group().manual(open_port(5432))]);
    sandbox.run("check app Group").exits(1).prints("critical");
    sandbox.run("check app Group --no-deep --no-history").exits(0);
}

#[test]
fn an_administrators_policy_is_never_taken_for_a_hidden_one() {
    let template = "
Parameters:
  Policy: { Type: String, NoEcho: true }
Resources:
  Role: { Type: AWS::IAM::Role, Properties: { ManagedPolicyArns: [!Ref Policy] } }";
    let policy = |name| format!("arn:aws:iam::aws:policy/{name}");
    let (reader, admin) = (policy("ReadOnlyAccess"), policy("AdministratorAccess"));
    let stack = Stack::new("app").template(template).parameter("Policy", &reader);
    let sandbox = Sandbox::with_stacks([stack.resource(Resource::declared("Role").unsupported())]);
    scan(&sandbox, "", 0);
    for live in [json!([admin, reader]), json!([admin])] {
        sandbox.aws.set("app", "Role", "/ManagedPolicyArns", live);
        sandbox.run("scan").exits(1).prints("critical").prints("AdministratorAccess");
    }
}

#[test]
fn the_text_around_a_hidden_value_is_compared_and_a_wildcard_is_never_taken_for_it() {
    let template = "
Parameters:
  Team: { Type: String, NoEcho: true }
Resources:
  Access:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: files
      PolicyDocument:
        Statement: [{ Effect: Allow, Action: 's3:GetObject', Principal: { AWS: '444455556666' }, Resource: ARN }]";
    let spellings = [
        "!Sub 'arn:aws:s3:::files/${Team}/*'",
        "!Join [/, ['arn:aws:s3:::files', !Ref Team, '*']]",
    ];
    for (arn, has_events) in itertools::iproduct!(spellings, [true, false]) {
        let stack = Stack::new("app").template(&template.replace("ARN", arn));
        let stack = if has_events { stack } else { stack.events_lack_properties() };
        let sandbox = Sandbox::with_stacks([stack.parameter("Team", "payments")]);
        scan(&sandbox, "", 0);
        for wider in ["files/*", "files/*/*", "payroll/payments/*", "*"] {
            let wider = format!("arn:aws:s3:::{wider}");
            sandbox.aws.set("app", "Access", "/PolicyDocument/Statement/0/Resource", wider);
            scan(&sandbox, "--no-history", 1);
        }
    }
}

#[test]
fn a_denied_read_names_the_permission_and_the_way_around_it() {
    let sandbox = app([group()]);
    sandbox.aws.deny("DescribeSecurityGroupRules");
    for command in ["scan", "check app Group --wait"] {
        sandbox.run(command).exits(2).prints("ec2:DescribeSecurityGroupRules").prints("--no-deep");
    }
}

#[test]
fn an_open_finding_stays_open_until_a_live_read_looks_again() {
    let sandbox = app([group().manual(open_port(22))]);
    scan(&sandbox, "", 1);
    let report = scan(&sandbox, "--no-deep", 2);
    assert_eq!(differences(&report), ["Group live real /SecurityGroupIngress/0"]);
    let reopened =
        sandbox.run_with_input("open - --format json", report.to_string()).exits(2).json();
    assert_eq!(reopened["stacks"], report["stacks"]);
    sandbox.run("scan --no-deep").exits(2).prints("not verified");
    sandbox.run("check app Group --no-deep").exits(2);
    scan(&sandbox, "--no-deep --no-history", 0);

    let rule = "format = 1\n[[accept]]\nresource = \"Group\"\npath = \"/SecurityGroupIngress/*\"\nreason = \"on purpose\"\n";
    sandbox.write("rules.toml", rule);
    scan(&sandbox, "--no-deep --accept rules.toml", 0);
    sandbox.aws.fix("app", "Group");
    scan(&sandbox, "--no-deep", 2);
    assert_eq!(outcomes(&sandbox), ["open"]);
    scan(&sandbox, "", 0);
    scan(&sandbox, "--no-deep", 0);
    assert_eq!(outcomes(&sandbox), ["fixed"]);
}

#[test]
fn cloudformation_closes_a_live_finding_once_it_checks_the_type() {
    let checked = Resource::new(
        "Route",
        "AWS::EC2::Route",
        json!({"RouteTableId": "rtb-1", "DestinationCidrBlock": "0.0.0.0/0", "GatewayId": "igw-1"}),
    );
    let sandbox = app([checked.set("/GatewayId", "igw-2")]);
    assert_eq!(differences(&scan(&sandbox, "--cached", 1)), ["Route live real /GatewayId"]);
    sandbox.aws.fix("app", "Route");
    scan(&sandbox, "", 0);
    assert_eq!(outcomes(&sandbox), ["fixed"]);
}

#[test]
fn an_unreported_difference_counts_unless_the_schema_transforms_its_path() {
    let unreported = |resource_type: &str, key: &str, code: i32| {
        let documents = json!({
            "ExpectedProperties": json!({key: "one"}).to_string(),
            "ActualProperties": json!({key: "two"}).to_string(),
        });
        let sandbox =
            app([Resource::new("It", resource_type, json!({key: "one"})).verbatim(documents)]);
        assert_eq!(
            differences(&scan(&sandbox, "--fail-on low", code)),
            [format!("It cloudformation unreported /{key}")]
        );
    };
    unreported("AWS::Lambda::Function", "Handler", 1);
    unreported("AWS::RDS::DBCluster", "PreferredMaintenanceWindow", 0);
}

#[test]
fn a_scan_that_finds_no_stack_or_no_regions_is_incomplete() {
    let empty = Sandbox::empty();
    empty.run("scan").exits(2).prints("No stack was found");
    empty.run("scan --allow-missing").exits(0);
    let sandbox = app([bucket()]);
    sandbox.aws.deny("ListRegions");
    sandbox.run("scan --region all").exits(2).prints("account:ListRegions");
}

#[test]
fn a_scan_counts_the_stack_sets_that_it_leaves_out() {
    let set = |name, queue| {
        let instance = Instance::new("200000000001", HOME_REGION).resource(queue);
        StackSet::new(name, Stack::new(name).resource(Resource::queue("Jobs")))
            .instance(instance)
            .checked()
    };
    let organization = (Organization::new().stack(Stack::new("app").resource(bucket())))
        .stack_set(set("quiet", Resource::queue("Jobs")))
        .stack_set(set("loud", Resource::drifted_queue("Jobs")));
    let report = scan(&Sandbox::new(organization), "", 0);
    let note = "left out 2 StackSets, of which AWS last called 1 drifted";
    assert!(report["notes"].to_string().contains(note), "{report:#}");
}

#[test]
fn a_value_that_only_the_failed_events_would_give_makes_the_scan_incomplete() {
    let unresolved = shared_bucket("!GetAtt Files.DomainName");
    let sandbox = Sandbox::with_stacks([unresolved]);
    sandbox.aws.deny("DescribeStackEvents");
    sandbox.run("scan").exits(2).prints("cloudformation:DescribeStackEvents");
    sandbox.aws.set("app", "Access", "/PolicyDocument/Statement/0/Principal/AWS", "*");
    sandbox.run("scan").exits(2).prints("critical");
}

#[test]
fn a_deployment_that_starts_after_the_listing_is_no_drift() {
    for (command, replaced) in
        [("scan", true), ("undo app", true), ("scan", false), ("check app Group", false)]
    {
        let sandbox =
            Sandbox::with_stacks([Stack::new("app").resources([group(), ingress(443)]).checked()]);
        let mut added = rule(8443, "10.0.0.0/8");
        added["GroupId"] = GROUP.into();
        let deployment = Deployment::of("app").resource(Resource::new(
            "Other",
            "AWS::EC2::SecurityGroupIngress",
            added,
        ));
        let deployment = if replaced { deployment.without("Ingress") } else { deployment };
        sandbox.aws.deploy(
            deployment.lasting(Duration::from_mins(10)).on_call("DescribeSecurityGroupRules"),
        );
        let ran = sandbox.run(command).exits(2);
        assert!(
            !["DELETED", "revoke", "8443"].iter().any(|word| ran.stdout.contains(word)),
            "{ran:?}"
        );
    }
}

#[test]
fn a_rule_that_another_stack_is_deploying_is_not_real() {
    let sandbox = Sandbox::with_stacks([
        Stack::new("data").resource(group()),
        Stack::new("app").resource(bucket()),
    ]);
    sandbox
        .aws
        .deploy(Deployment::of("app").resource(ingress(5432)).lasting(Duration::from_mins(10)));
    let report = scan(&sandbox, "--stack data", 2);
    assert_eq!(differences(&report), ["Group live suspect /SecurityGroupIngress/0"]);
    sandbox.aws.finish_deployment("app");
    scan(&sandbox, "--stack data", 0);
    assert_eq!(outcomes(&sandbox), [""; 0]);
}

#[test]
fn everyone_beside_or_in_place_of_a_hidden_principal_is_a_finding() {
    let path = "/PolicyDocument/Statement/0/Principal/AWS";
    for hidden in ["!Ref Partner", "'{{resolve:ssm:/partner}}'"] {
        for (declared, live, verdict) in [
            (hidden.to_owned(), json!("*"), "suspect"),
            (hidden.to_owned(), json!([PARTNER, "*"]), "suspect"),
            (format!("['111122223333', {hidden}]"), json!(["111122223333", PARTNER, "*"]), "real"),
        ] {
            let sandbox = Sandbox::with_stacks([shared_bucket(&declared)]);
            assert_eq!(differences(&scan(&sandbox, "", 0)), [""; 0]);
            sandbox.aws.set("app", "Access", path, live);
            let report = scan(&sandbox, "--show-secrets", 1);
            let access = resource(stack(&report, "app"), "Access");
            assert_eq!(
                [&access["verdict"], &access["severity"]],
                [verdict, "critical"],
                "{access:#}"
            );
            assert!(!report.to_string().contains("hidden-partner"), "{report:#}");
            sandbox.aws.fix("app", "Access");
            scan(&sandbox, "", 0);
            assert_eq!(
                outcomes(&sandbox),
                ["removed"],
                "nothing shows that the hidden value is back"
            );
        }
    }
}

#[test]
fn a_public_access_block_that_is_deleted_is_a_finding_and_no_fix() {
    let decade = Duration::from_hours(24 * 3650);
    let old = || Stack::new("app").created_ago(decade).resource(bucket().predates_default_block());
    for (stack, is_new) in [(Stack::new("app").resource(bucket()), true), (old(), false)] {
        let sandbox = Sandbox::with_stacks([stack]);
        scan(&sandbox, "", 0);
        sandbox.aws.manual("app", "Files", ManualChange::DisablePublicAccessBlock);

        sandbox.run("scan --output off.json").exits(1);
        sandbox.aws.manual("app", "Files", ManualChange::DeletePublicAccessBlock);
        for _ in 0..2 {
            let report = scan(&sandbox, "--since off.json", 1);
            assert_eq!(differences(&report), ["Files live real /PublicAccessBlockConfiguration"]);
            assert_eq!(resource(self::stack(&report, "app"), "Files")["severity"], "critical");
            assert_eq!(report["fixed"], json!([]));
        }
        assert!(!outcomes(&sandbox).contains(&"fixed".to_owned()));
        assert_eq!(
            scan(&sandbox, "--since off.json --no-history", if is_new { 1 } else { 2 })["fixed"],
            json!([])
        );
    }
}

#[test]
fn an_imported_bucket_without_a_block_is_a_gap() {
    let report = scan(&app([bucket().imported().predates_default_block()]), "", 0);
    assert_eq!(resource(stack(&report, "app"), "Files")["gap"]["kind"], "live_read_incomplete");
}

#[test]
fn a_reply_that_lacks_a_part_is_asked_for_again_and_then_fails() {
    let role = || {
        Resource::new("It", "AWS::IAM::Role", json!({})).manual(ManualChange::PutInlinePolicy(
            "extra".into(),
            json!({"Statement": [statement("Allow", "*".into())]}),
        ))
    };
    let cases = [
        (Resource::queue("It").manual(public_policy()), "GetQueueAttributes", Fault::EmptyReply),
        (bucket().manual(public_policy()), "GetBucketPolicy", Fault::ForeignReply),
        (role(), "GetRolePolicy", Fault::ListedButMissing),
        (role(), "ListRolePolicies", Fault::LostMarker),
    ];
    std::thread::scope(|scope| {
        for (resource, action, fault) in cases {
            scope.spawn(move || {
                let sandbox = app([resource]);
                sandbox.aws.inject(action, fault, 2);
                scan(&sandbox, "", 1);
                sandbox.aws.inject(action, fault, ALWAYS);
                scan(&sandbox, "", 2);
                assert_eq!(outcomes(&sandbox), ["open"], "{action}");
            });
        }
    });
}

#[test]
fn a_failed_search_for_the_owner_makes_no_finding_to_be_fixed() {
    let sandbox = Sandbox::with_stacks([
        Stack::new("data").resource(group()),
        Stack::new("app").resource(ingress(5432)),
    ]);

    sandbox.aws.deny(Denial::of("ListStackResources").on("app"));

    sandbox.run("scan --stack data --output first.json").exits(2);
    let first: Value = sandbox.read("first.json").parse().unwrap();
    assert_eq!(differences(&first), ["Group live suspect /SecurityGroupIngress/0"]);
    assert!(first["errors"].to_string().contains("The stack app may declare it"), "{first:#}");
    sandbox.aws.allow_everything();
    assert_eq!(scan(&sandbox, "--stack data --since first.json", 0)["fixed"], json!([]));
    assert_eq!(outcomes(&sandbox), [""; 0]);
}

#[test]
fn a_policy_that_another_has_overwritten_is_a_finding_that_names_it() {
    let policy = |id: &str, effect: &str| {
        let document = json!({"Statement": [statement(effect, json!({"AWS": PARTNER}))]});
        Resource::new(
            id,
            "AWS::S3::BucketPolicy",
            json!({"Bucket": "files", "PolicyDocument": document}),
        )
    };
    let sandbox = Sandbox::with_stacks([
        Stack::new("app").resources([bucket(), policy("Guard", "Deny")]),
        Stack::new("other").queues(1),
    ]);
    sandbox.aws.deploy(Deployment::of("other").resource(policy("Share", "Allow")));
    sandbox.aws.finish_deployment("other");
    let report = scan(&sandbox, "", 1);
    assert_eq!(differences(&report), ["Guard live real /PolicyDocument/Statement/0"]);
    let headline = &resource(stack(&report, "app"), "Guard")["headline"];
    assert!(
        headline.as_str().unwrap().ends_with("overwritten by Share in stack other"),
        "{headline}"
    );
    let ran = sandbox.run("undo app").warns("would replace that one").prints("covers 0 of 1");
    assert_eq!(commands(&ran), [""; 0]);
}

#[test]
fn a_group_without_a_vpc_is_read_by_its_name() {
    let template = "
Resources:
  Group: { Type: AWS::EC2::SecurityGroup, Properties: { GroupDescription: web } }
  Web:
    Type: AWS::EC2::SecurityGroupIngress
    Properties: { GroupId: !GetAtt Group.GroupId, IpProtocol: tcp, FromPort: 443, ToPort: 443, CidrIp: 10.0.0.0/8 }";
    let sandbox = Sandbox::with_stacks([Stack::new("app").template(template)]);
    assert_eq!(stack(&scan(&sandbox, "", 0), "app")["coverage"]["checked"], 2);
    sandbox.aws.manual("app", "Group", open_port(22));
    assert_eq!(differences(&scan(&sandbox, "", 1)), ["Group live real /SecurityGroupIngress/0"]);
    sandbox.run("undo app").prints("revoke-security-group-ingress --group-name");
}

#[test]
fn an_instance_whose_template_was_edited_is_not_in_sync() {
    let edited = Instance::new("200000000001", HOME_REGION)
        .edited_directly("Resources: { Other: { Type: AWS::SQS::Queue } }");
    let set = StackSet::new("baseline", Stack::new("baseline").queues(1)).instance(edited);
    let report = scan(
        &Sandbox::new(Organization::new().stack_set(set)),
        "--stack-set baseline --member-role DriftReader",
        2,
    );
    assert_eq!(report["stacks"][0]["status"], "NOT_CHECKED");
}

#[test]
fn check_lists_every_resource_that_has_a_plain_id() {
    let logs = Resource::new("Logs", "AWS::Logs::LogGroup", json!({})).physical_id("orders");
    let table =
        Resource::new("Table", "AWS::DynamoDB::Table", json!({})).physical_id("orders").deleted();
    let sandbox = Sandbox::with_stacks([
        Stack::new("logs").resources([logs, group()]),
        Stack::new("store").resource(table),
    ]);
    sandbox.run("check orders").exits(2).warns("logs Logs").warns("store Table");
    let listed = sandbox.aws.calls_to("ListStackResources").len();
    sandbox.run(&format!("check {GROUP}")).exits(0);
    let later = sandbox.aws.calls_to("ListStackResources").split_off(listed);
    assert!(
        later
            .iter()
            .all(|call| call.parameter("StackName").is_some_and(|name| name.contains("/logs/")))
    );
}

#[test]
fn of_several_reports_the_strictest_fail_on_applies() {
    let sandbox = Sandbox::with_stacks([
        Stack::new("a").resource(Resource::drifted_queue("Jobs")),
        Stack::new("b").queues(1),
    ]);
    sandbox.run("scan --stack a --output a.json").exits(1);
    sandbox.run("scan --stack b --fail-on critical --output b.json").exits(0);
    sandbox.run("open a.json b.json --format json").exits(1);
    sandbox.run("open a.json b.json --format json --fail-on critical").exits(0);
}

#[test]
fn a_file_named_coverage_keeps_its_error() {
    let sandbox = Sandbox::empty();
    let mut page: Value =
        include_str!("../../fixtures/describe-stack-resource-drifts.json").parse().unwrap();
    page["NextToken"] = "more".into();
    sandbox.write("coverage", page.to_string());
    sandbox
        .run("open coverage --stack * --min-coverage 0 --fail-on critical --format json")
        .exits(2);
}

#[test]
fn a_resource_has_the_severity_and_the_headline_of_one_finding() {
    let documents = |ports: Value, team: &str| {
        json!({"SecurityGroupIngress": ports, "Tags": [{"Key": "team", "Value": team}]}).to_string()
    };
    let group = group().set("/Tags/0/Value", "web").manual(open_port(22));
    let unreported = Resource::new("Other", "AWS::EC2::SecurityGroup", json!({"VpcId": "vpc-1"}))
        .verbatim(json!({
            "ExpectedProperties": documents(json!([]), "data"),
            "ActualProperties": documents(json!([rule(22, "0.0.0.0/0")]), "web"),
            "StackResourceDriftStatus": "IN_SYNC",
            "PropertyDifferences": [{"PropertyPath": "/Tags/0/Value", "ExpectedValue": "data", "ActualValue": "web", "DifferenceType": "NOT_EQUAL"}],
        }));
    let sandbox = app([group, unreported]);
    for (flags, logical_id) in [("--no-deep", "Other"), ("", "Group")] {
        let report = scan(&sandbox, &format!("{flags} --no-history"), 1);
        let group = resource(stack(&report, "app"), logical_id);
        assert_eq!(group["severity"], "critical");
        assert!(group["headline"].as_str().unwrap().contains("tcp/22"), "{group:#}");
    }
}

#[test]
fn a_roles_own_policy_that_another_stack_overwrote_gets_no_command() {
    let allowing =
        |action| json!({"Statement": [{"Effect": "Allow", "Action": action, "Resource": "*"}]});
    let own = json!({"RoleName": "web", "Policies": [{"PolicyName": "p", "PolicyDocument": allowing("s3:GetObject")}]});
    let theirs =
        json!({"PolicyName": "p", "Roles": ["web"], "PolicyDocument": allowing("sqs:SendMessage")});
    let role = Resource::new("Role", "AWS::IAM::Role", own)
        .physical_id("web")
        .set("/Policies/0/PolicyDocument", allowing("sqs:SendMessage"));
    let sandbox = Sandbox::with_stacks([
        Stack::new("app").resource(role).checked(),
        Stack::new("later").resource(Resource::new("Policy", "AWS::IAM::Policy", theirs)),
    ]);
    assert_eq!(commands(&sandbox.run("undo app").warns("Policy in stack later")), [""; 0]);
}

#[test]
fn an_instance_whose_parameter_was_changed_in_its_own_account_is_not_in_sync() {
    let template =
        "{Parameters: {Size: {Type: String}}, Resources: {Jobs: {Type: 'AWS::SQS::Queue'}}}";
    let instance = || Instance::new("200000000001", HOME_REGION).parameter_override("Size", "2");
    let set_to = |size| instance().own_parameter("Size", size);
    for (instance, code) in [(instance(), 0), (set_to("2"), 0), (set_to("3"), 2), (set_to("1"), 2)]
    {
        let set = StackSet::new(
            "baseline",
            Stack::new("baseline").template(template).parameter("Size", "1"),
        );
        scan(
            &Sandbox::new(Organization::new().stack_set(set.instance(instance))),
            "--stack-set baseline --member-role DriftReader",
            code,
        );
    }
}

#[test]
fn a_deny_that_becomes_an_allow_is_not_called_a_denial() {
    let policy = |effect| json!({"Statement": [statement(effect, json!({"AWS": PARTNER}))]});
    let access = Resource::new(
        "Access",
        "AWS::S3::BucketPolicy",
        json!({"Bucket": "files", "PolicyDocument": policy("Deny")}),
    );
    let report =
        scan(&app([bucket(), access.unsupported().set("/PolicyDocument", policy("Allow"))]), "", 1);
    let headline = &resource(stack(&report, "app"), "Access")["headline"];
    assert!(headline.as_str().unwrap().starts_with("policy now allows"), "{headline}");
}

#[test]
fn a_second_edit_of_a_value_does_not_fix_the_first() {
    let sandbox = Sandbox::with_stacks([shared_bucket("!Ref Partner")]);
    for principal in
        [json!({"AWS": "*"}), json!({"AWS": ["*", "arn:aws:iam::999999999999:root"]}), json!("*")]
    {
        sandbox.aws.set("app", "Access", "/PolicyDocument/Statement/0/Principal", principal);
        scan(&sandbox, "", 1);
    }
    assert!(!outcomes(&sandbox).contains(&"fixed".to_owned()), "{:?}", outcomes(&sandbox));
}

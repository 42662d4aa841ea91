//! CDK apps: their assemblies, and construct paths in place of logical ids.

use cfndrift::internal::sim::{HOME_ACCOUNT, HOME_REGION, Resource, Stack};
use serde_json::{Value, json};

use super::findings;
use crate::support::{Sandbox, resource, stack};

const QUEUE: &str = "ApiQueue5E7490E8";
const PATH: &str = "Orders/Api/Queue/Resource";
const HASH: &str = "0123456789abcdef0123456789abcdef";

fn template(delay: u32) -> String {
    let queue = json!({"Type": "AWS::SQS::Queue", "Properties": {"DelaySeconds": delay}, "Metadata": {"aws:cdk:path": PATH}});
    format!("{:#}", json!({"Resources": {QUEUE: queue}}))
}

fn deployed(name: &str) -> Stack {
    Stack::new(name)
        .template(&template(1))
        .resource(Resource::declared(QUEUE).set("/DelaySeconds", 9))
}

fn artifact(environment: &str, properties: Value) -> Value {
    json!({"type": "aws:cloudformation:stack", "environment": format!("aws://{environment}"), "properties": properties})
}

fn write_app(sandbox: &Sandbox, artifacts: Value) {
    sandbox.write(
        "cdk.out/manifest.json",
        json!({"version": "48.0.0", "artifacts": artifacts}).to_string(),
    );
    sandbox.write("cdk.out/same.json", template(1));
    sandbox.write("cdk.out/changed.json", template(2));
}

const ANYWHERE: &str = "unknown-account/unknown-region";

#[test]
fn every_stack_of_an_app_is_checked_in_its_own_region_and_stage() {
    let stacks = [
        deployed("Orders"),
        deployed("prod-orders").in_region("ap-south-1"),
        deployed("prod-orders"),
    ];
    let sandbox = Sandbox::with_stacks(stacks);
    let mut orders = artifact(ANYWHERE, json!({"templateFile": "same.json"}));
    orders["dependencies"] = json!(["New"]);
    write_app(
        &sandbox,
        json!({
            "Orders": orders,
            "New": artifact(ANYWHERE, json!({"templateFile": "same.json"})),
            "Tree": {"type": "cdk:tree", "properties": {"file": "tree.json"}},
            "assembly-Prod": {"type": "cdk:cloud-assembly", "properties": {"directoryName": "assembly-Prod"}},
        }),
    );
    let mut staged = artifact(
        &format!("{HOME_ACCOUNT}/ap-south-1"),
        json!({"templateFile": "../changed.json", "stackName": "prod-orders"}),
    );
    staged["displayName"] = json!("Prod/Orders (prod-orders)");
    sandbox.write(
        "cdk.out/assembly-Prod/manifest.json",
        json!({"artifacts": {"ProdOrders1A2B": staged}}).to_string(),
    );

    let report = sandbox
        .run("predeploy --assembly cdk.out --format json")
        .exits(1)
        .prints("New is not deployed yet")
        .json();
    assert_eq!(report["stacks"].as_array().unwrap().len(), 2);
    assert_eq!(stack(&report, "prod-orders")["region"], "ap-south-1");
    let prediction = |name| resource(stack(&report, name), QUEUE)["differences"][0].clone();
    assert_eq!(prediction("Orders")["deployment"], "kept");
    assert_eq!(
        prediction("prod-orders")["deployment_codify"],
        format!("cfndrift codify prod-orders {QUEUE} --region ap-south-1")
    );

    sandbox.run("predeploy --assembly cdk.out Orders").exits(0).prints("also deploys New");
    sandbox.run("predeploy --assembly cdk.out 'Prod/*'").exits(1).prints("Orders/Api/Queue");
    sandbox.run("predeploy --assembly cdk.out Ordres").exits(2).warns("Did you mean Orders?");
}

#[test]
fn a_stack_for_another_account_is_never_called_not_deployed() {
    let sandbox = Sandbox::with_stacks([deployed("Orders")]);
    let elsewhere =
        artifact(&format!("999999999999/{HOME_REGION}"), json!({"templateFile": "changed.json"}));
    write_app(&sandbox, json!({"Orders": elsewhere}));
    let ran =
        sandbox.run("predeploy --assembly cdk.out").exits(2).prints("It goes to 999999999999");
    assert!(!ran.stdout.contains("deployed yet"), "{ran:?}");
}

#[test]
fn new_stack_tags_touch_every_resource() {
    let sandbox = Sandbox::with_stacks([deployed("Orders").tag("team", "a")]);
    for (tags, code) in [(json!({"team": "a"}), 0), (json!({"team": "b"}), 1), (json!({}), 1)] {
        let orders = artifact(ANYWHERE, json!({"templateFile": "same.json", "tags": tags}));
        write_app(&sandbox, json!({"Orders": orders}));
        sandbox.run("predeploy --assembly cdk.out").exits(code);
    }
}

#[test]
fn a_nested_template_is_found_among_the_assets() {
    let sandbox = Sandbox::with_stacks([Stack::new("Orders").nested(deployed("Inner"))]);
    write_app(
        &sandbox,
        json!({"Orders": artifact(ANYWHERE, json!({"templateFile": "outer.json"}))}),
    );
    let url = json!({"Fn::Join": ["", ["https://s3.", {"Ref": "AWS::URLSuffix"}, format!("/assets/{HASH}.json")]]});
    let inner = json!({"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": url}});
    sandbox.write("cdk.out/outer.json", json!({"Resources": {"Inner": inner}}).to_string());
    let predict = || {
        findings(&sandbox.run("predeploy --assembly cdk.out --format json").json(), QUEUE)[0]["deployment"].clone()
    };
    assert_eq!(predict(), "may_be_overwritten");
    sandbox.write(
        "cdk.out/Orders.assets.json",
        json!({"files": {HASH: {"source": {"path": "changed.json"}}}}).to_string(),
    );
    assert_eq!(predict(), "overwritten");
}

#[test]
fn an_assembly_that_cannot_be_trusted_is_refused() {
    let sandbox = Sandbox::empty();
    sandbox.run("predeploy --assembly cdk.out").exits(2).warns("Run `cdk synth`");
    let itself = json!({"a": {"type": "cdk:cloud-assembly", "properties": {"directoryName": "."}}});
    for (manifest, message) in [
        (json!({"artifacts": {}}), "has no stack"),
        (json!({"missing": [{"key": "vpc"}]}), "dummy values"),
        (json!({"artifacts": itself}), "includes itself"),
        (json!({"artifacts": 1}), "is not what the CDK writes"),
    ] {
        sandbox.write("cdk.out/manifest.json", manifest.to_string());
        sandbox.run("predeploy --assembly cdk.out").exits(2).warns(message);
    }
}

#[test]
fn every_command_takes_a_construct_path_in_place_of_a_logical_id() {
    let sandbox = Sandbox::with_stacks([deployed("Orders")]);
    for path in [PATH, "Orders/Api/Queue", "Api/Queue/Resource", "Api/Queue"] {
        let report =
            sandbox.run(&format!("check Orders {path} --no-deep --format json")).exits(1).json();
        assert_eq!(resource(stack(&report, "Orders"), QUEUE)["construct_path"], PATH);
    }
    sandbox.run("undo Orders Api/Queue").exits(0).prints("set-queue-attributes");
    sandbox.run("codify Orders Api/Queue").exits(0).prints("DelaySeconds");
    sandbox.run("who Orders Api/Queue").exits(0).prints("Orders/Api/Queue");
    sandbox.run("history Orders Api/Queue").exits(0).prints("Orders › Api/Queue");
    sandbox.run("check Orders Api/Qeueu").exits(2).warns("Did you mean Api/Queue?");
}

#[test]
fn an_accept_rule_takes_a_construct_path_and_an_older_pattern_gains_nothing() {
    let sandbox = Sandbox::with_stacks([deployed("Orders")]);
    for (name, code) in
        [(PATH, 0), ("Api/Queue", 0), ("Orders/Api/*", 0), ("Queue", 1), ("Orders*", 1)]
    {
        let rule = format!(
            "format = 1\n[[accept]]\nresource = '{name}'\npath = '/DelaySeconds'\nreason = 'tuned'\n"
        );
        sandbox.write("cfndrift.accept.toml", rule);
        sandbox.run("scan --no-deep --no-history").exits(code);
    }
}

#[test]
fn a_whole_path_wins_over_one_that_lacks_its_stack() {
    let queue = |path: &str| json!({"Type": "AWS::SQS::Queue", "Properties": {"DelaySeconds": 1}, "Metadata": {"aws:cdk:path": path}});
    let (inner, outer) = ("OrdersQueue5E7490E8", "Queue4A7E3555");
    let template = json!({"Resources": {inner: queue("Orders/Orders/Queue/Resource"), outer: queue("Orders/Queue/Resource")}});
    let changed = [inner, outer].map(|id| Resource::declared(id).set("/DelaySeconds", 9));
    let sandbox = Sandbox::with_stacks([Stack::new("Orders")
        .template(&template.to_string())
        .resources(changed)]);
    let rule = "format = 1\n[[accept]]\nresource = 'Orders/Queue'\npath = '/DelaySeconds'\nreason = 'tuned'\n";
    sandbox.write("cfndrift.accept.toml", rule);
    let report = sandbox.run("scan --no-deep --format json").exits(1).json();
    let is_accepted =
        |id| resource(stack(&report, "Orders"), id)["differences"][0]["accepted"].clone();
    assert_eq!([inner, outer].map(is_accepted), [false, true]);
    sandbox.run("check Orders Orders/Queue --no-deep").exits(0);
    sandbox.run("check Orders Orders/Orders/Queue --no-deep").exits(1);
}

#[test]
fn reports_and_alerts_name_the_construct() {
    let sandbox = Sandbox::with_stacks([deployed("Orders")]);
    let topic = format!("arn:aws:sns:{HOME_REGION}:{HOME_ACCOUNT}:alerts");
    sandbox.run(&format!("scan --output report.json --notify-sns {topic}")).exits(1);
    assert!(sandbox.aws.messages()[0].body.contains("Orders/Api/Queue"));
    for format in ["text", "json", "markdown", "csv", "asff", "junit", "sarif"] {
        sandbox.run(&format!("open report.json --format {format}")).prints("Orders/Api/Queue");
    }
}

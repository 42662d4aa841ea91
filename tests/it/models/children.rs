//! Children that were added by hand.

use cfndrift::internal::sim::{ManualChange, Resource, Stack};
use serde_json::{Value, json};

use super::{app, differences, of_type, scan};
use crate::support::Sandbox;

/// The parent's type, the child's, the property that links them, and the path of the finding.
const KINDS: [(&str, &str, &str, &str); 14] = [
    ("ApiGateway::RestApi", "ApiGateway::Resource", "RestApiId", "/Resources"),
    ("ApiGateway::RestApi", "ApiGateway::Stage", "RestApiId", "/Stages"),
    ("ApiGatewayV2::Api", "ApiGatewayV2::Route", "ApiId", "/Routes"),
    ("Cognito::UserPool", "Cognito::UserPoolClient", "UserPoolId", "/Clients"),
    (
        "ElasticLoadBalancingV2::Listener",
        "ElasticLoadBalancingV2::ListenerRule",
        "ListenerArn",
        "/ListenerRules",
    ),
    (
        "ElasticLoadBalancingV2::LoadBalancer",
        "ElasticLoadBalancingV2::Listener",
        "LoadBalancerArn",
        "/Listeners",
    ),
    ("Events::EventBus", "Events::EventBusPolicy", "EventBusName", "/Policy"),
    ("IAM::User", "IAM::AccessKey", "UserName", "/AccessKeys"),
    ("Lambda::Function", "Lambda::Alias", "FunctionName", "/Aliases"),
    ("Lambda::Function", "Lambda::EventInvokeConfig", "FunctionName", "/EventInvokeConfigs"),
    ("Lambda::Function", "Lambda::EventSourceMapping", "FunctionName", "/EventSourceMappings"),
    ("Logs::LogGroup", "Logs::MetricFilter", "LogGroupName", "/MetricFilters"),
    ("Logs::LogGroup", "Logs::SubscriptionFilter", "LogGroupName", "/SubscriptionFilters"),
    ("SecretsManager::Secret", "SecretsManager::ResourcePolicy", "SecretId", "/ResourcePolicy"),
];

fn properties(child: &str) -> Value {
    match child {
        "ApiGateway::Resource" => json!({ "PathPart": "orders" }),
        "Events::EventBusPolicy" => json!({ "StatementId": "partner" }),
        "Lambda::EventInvokeConfig" => json!({ "Qualifier": "$LATEST" }),
        "SecretsManager::ResourcePolicy" => json!({ "ResourcePolicy": { "Statement": [] } }),
        _ => json!({}),
    }
}

fn parent(name: &str) -> Resource {
    of_type("Parent", name, json!({})).physical_id("parent-1")
}

fn added(child: &str, link: &str, properties: Value) -> ManualChange {
    ManualChange::AddChild(format!("AWS::{child}"), link.to_owned(), properties)
}

#[test]
fn an_added_child_is_a_finding_with_a_command_that_deletes_it() {
    for (name, child, link, path) in KINDS {
        let sandbox = app([parent(name).manual(added(child, link, properties(child)))]);
        assert_eq!(differences(&scan(&sandbox, "Parent", 1)), [format!("real template {path}/0")]);
        let script = sandbox.run("undo app").stdout;
        let command = script.lines().find(|line| line.contains(" delete-")).expect(child);
        let is_lost_for_good =
            ["/AccessKeys", "/Clients", "/EventSourceMappings", "/Resources"].contains(&path);
        assert_eq!(command.starts_with("# "), is_lost_for_good, "{script}");
    }
}

#[test]
fn a_child_that_any_stack_declares_is_no_finding() {
    for (name, child, link, _) in KINDS {
        let mut declared = properties(child);
        declared[link] = json!("parent-1");
        let other =
            Stack::new("other").resource(of_type("Child", child, declared).physical_id("child1"));
        let sandbox = Sandbox::with_stacks([Stack::new("app").resource(parent(name)), other]);
        sandbox.run("scan --stack app").exits(0);
    }
}

#[test]
fn what_aws_or_the_parents_own_definition_makes_is_no_finding() {
    let default_rule =
        added("ElasticLoadBalancingV2::ListenerRule", "ListenerArn", json!({ "IsDefault": true }));
    app([parent("ElasticLoadBalancingV2::Listener").manual(default_rule)]).run("scan").exits(0);

    let route = |key: &str| added("ApiGatewayV2::Route", "ApiId", json!({ "RouteKey": key }));
    let api = of_type(
        "Api",
        "ApiGatewayV2::Api",
        json!({ "Body": { "paths": { "/orders": { "get": {} } } } }),
    );
    let sandbox = app([api.manual(route("GET /orders"))]);
    scan(&sandbox, "Api", 0);
    sandbox.aws.manual("app", "Api", route("DELETE /orders"));
    assert_eq!(scan(&sandbox, "Api", 1)["headline"], "route added: DELETE /orders");
}

#[test]
fn a_method_is_shown_on_its_own_resource() {
    let method = added(
        "ApiGateway::Method",
        "RestApiId",
        json!({ "ResourceId": "r1", "HttpMethod": "DELETE", "AuthorizationType": "NONE" }),
    );
    let path = of_type(
        "Orders",
        "ApiGateway::Resource",
        json!({ "RestApiId": "parent-1", "PathPart": "orders" }),
    );
    let sandbox = app([parent("ApiGateway::RestApi").manual(method), path.physical_id("r1")]);
    assert_eq!(scan(&sandbox, "Orders", 1)["headline"], "method added: DELETE /orders");
    assert!(differences(&scan(&sandbox, "Parent", 1)).is_empty());
}

#[test]
fn a_public_grant_is_critical_unless_the_template_makes_it() {
    let bucket = |properties| {
        of_type("Files", "S3::Bucket", properties).manual(ManualChange::GrantPublicRead)
    };
    assert_eq!(scan(&app([bucket(json!({}))]), "Files", 1)["severity"], "critical");
    scan(&app([bucket(json!({ "AccessControl": "PublicRead" }))]), "Files", 0);
}

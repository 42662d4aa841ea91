//! Cloud Control's reads. A model is a resource's live properties over the values that AWS adds,
//! without those that no service gives back.

use std::collections::HashMap;

use itertools::Itertools;
use serde_json::{Map, Value, json};

use crate::sim::template::as_text;
use crate::sim::wire::{ApiError, ApiReply, ApiRequest, PageRequest};
use crate::sim::world::{ServiceResource, ServiceView, WRITE_ONLY, World};

const NO_READ_HANDLER: [&str; 5] = [
    "AWS::EC2::NetworkAclEntry",
    "AWS::IAM::Policy",
    "AWS::Route53::RecordSetGroup",
    "AWS::SNS::TopicPolicy",
    "AWS::SQS::QueuePolicy",
];

/// The parts of each identifier that is more than the physical id, which stands in for `-`.
const IDENTIFIERS: [(&str, &[&str]); 14] = [
    ("ApiGateway::Authorizer", &["RestApiId", "-"]),
    ("ApiGateway::Deployment", &["-", "RestApiId"]),
    ("ApiGateway::Method", &["RestApiId", "ResourceId", "HttpMethod"]),
    ("ApiGateway::Resource", &["RestApiId", "-"]),
    ("ApiGateway::Stage", &["RestApiId", "-"]),
    ("ApiGatewayV2::Integration", &["ApiId", "-"]),
    ("ApiGatewayV2::Route", &["ApiId", "-"]),
    ("ApiGatewayV2::Stage", &["ApiId", "-"]),
    ("Cognito::UserPoolClient", &["UserPoolId", "-"]),
    ("ECS::Service", &["-", "Cluster"]),
    ("Events::EventBusPolicy", &["EventBusName", "StatementId"]),
    ("Lambda::EventInvokeConfig", &["FunctionName", "Qualifier"]),
    ("Logs::MetricFilter", &["LogGroupName", "-"]),
    ("Logs::SubscriptionFilter", &["-", "LogGroupName"]),
];

pub fn get_resource(world: &mut World, request: &ApiRequest) -> ApiReply {
    let (kind, wanted) = (readable_type(request)?, request.params.require("Identifier")?);
    let key = (request.scope.clone(), kind.to_owned(), wanted.to_owned());
    if !world.model_places.contains_key(&key) {
        index(world);
    }
    let (world, view) = (&*world, ServiceView::of_region(world, &request.scope));
    let indexed = world.model_places.get(&key).and_then(|&(stack, at)| {
        let stack = Some(&world.stacks[stack]).filter(|stack| stack.status != "DELETE_COMPLETE")?;
        view.of_deployed(&stack.scope, stack.resources.get(at)?)
    });
    let found = indexed
        .into_iter()
        .chain(view.all())
        .find(|it| it.kind == kind && identifier(it) == wanted)
        .ok_or_else(|| {
            let message =
                format!("Resource of type '{kind}' with identifier '{wanted}' was not found.");
            ApiError::new(400, "ResourceNotFoundException", message)
        })?;
    // The handler makes its service's calls with the caller's permissions.
    world.access.authorize_handler(&handler_call(request, kind)).map_err(|denial| {
        ApiError::new(
            400,
            "GeneralServiceException",
            format!("{kind} Handler returned status FAILED: {}", denial.message),
        )
    })?;
    let properties = model(&found).to_string();
    Ok(
        json!({ "TypeName": kind, "ResourceDescription": { "Identifier": wanted, "Properties": properties } }),
    )
}

pub fn list_resources(world: &World, request: &ApiRequest) -> ApiReply {
    let kind = readable_type(request)?;
    let parent: Map<_, _> = request
        .params
        .get("ResourceModel")
        .and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or_default();
    let view = ServiceView::of_region(world, &request.scope);
    let children =
        parent.iter().take(1).flat_map(|(link, id)| view.children(kind, link, &as_text(id)));
    let rows =
        children.map(|child| json!({ "Identifier": identifier(&child), "Properties": "{}" }));
    let (rows, token) = PageRequest::of(request, &world.limits, 100)?.rows(rows);
    Ok(json!({ "TypeName": kind, "ResourceDescriptions": rows, "NextToken": token }))
}

/// Saves a search of every resource for each read.
fn index(world: &mut World) {
    let mut places = HashMap::new();
    for (key, stack) in world.stacks.with_keys() {
        let view = ServiceView::of_region(world, &stack.scope);
        for (at, resource) in stack.resources.iter().enumerate() {
            if let Some(found) = view.of_deployed(&stack.scope, resource) {
                places.insert(
                    (stack.scope.clone(), found.kind.to_owned(), identifier(&found)),
                    (key, at),
                );
            }
        }
    }
    world.model_places = places;
}

fn readable_type(request: &ApiRequest) -> Result<&str, ApiError> {
    let kind = request.params.require("TypeName")?;
    if NO_READ_HANDLER.contains(&kind) || !kind.starts_with("AWS::") {
        let message = format!("Resource type {kind} does not support READ action");
        return Err(ApiError::new(400, "UnsupportedActionException", message));
    }
    Ok(kind)
}

/// One of the calls that reading this type takes, such as `kinesis:DescribeStream`.
fn handler_call(request: &ApiRequest, kind: &str) -> ApiRequest {
    let (_, service, noun) = kind.split("::").collect_tuple().unwrap_or_default();
    ApiRequest {
        service: service.to_lowercase(),
        action: format!("Describe{noun}"),
        ..request.clone()
    }
}

fn identifier(resource: &ServiceResource<'_>) -> String {
    if resource.kind == "AWS::Events::Rule" {
        return resource.scope.arn("events", &format!("rule/{}", resource.id.replace('|', "/")));
    }
    let parts =
        IDENTIFIERS.iter().find(|(name, _)| resource.kind.strip_prefix("AWS::") == Some(name));
    let part = |name: &&str| match resource.declared.unwrap_or(resource.properties).get(name) {
        Some(value) => as_text(value),
        None if *name == "-" => resource.id.to_owned(),
        None => "default".to_owned(),
    };
    parts.map_or(resource.id.to_owned(), |(_, parts)| parts.iter().map(part).join("|"))
}

fn model(resource: &ServiceResource<'_>) -> Value {
    let mut model = usual_values(resource.kind).as_object().cloned().unwrap_or_default();
    model.extend(resource.properties.as_object().cloned().unwrap_or_default());
    model.retain(|name, value| !value.is_null() && !WRITE_ONLY.contains(&name.as_str()));
    model.into()
}

/// Some of what AWS returns although no template declares it.
fn usual_values(kind: &str) -> Value {
    match kind {
        "AWS::CloudWatch::Alarm" => json!({ "ActionsEnabled": true, "OKActions": [] }),
        "AWS::Events::Rule" => json!({ "EventBusName": "default", "State": "ENABLED" }),
        "AWS::IAM::Role" => json!({ "Description": "", "MaxSessionDuration": 3600, "Path": "/" }),
        "AWS::KMS::Key" => json!({ "Enabled": true, "KeySpec": "SYMMETRIC_DEFAULT" }),
        "AWS::Lambda::EventSourceMapping" => json!({ "Enabled": true }),
        "AWS::Lambda::Function" => {
            json!({ "MemorySize": 128, "Timeout": 3, "TracingConfig": { "Mode": "PassThrough" } })
        }
        "AWS::SQS::Queue" => json!({
            "DelaySeconds": 0, "MaximumMessageSize": 1_048_576, "MessageRetentionPeriod": 345_600, "VisibilityTimeout": 30,
        }),
        _ => Value::Null,
    }
}

//! The children that their services list, and the metadata of a secret.

use serde_json::{Value, json};

use crate::sim::template::as_text;
use crate::sim::wire::{ApiError, ApiReply, ApiRequest};
use crate::sim::world::{ServiceResource, ServiceView, World};

const SECRET: &str = "AWS::SecretsManager::Secret";

fn children<'a>(
    world: &'a World,
    request: &'a ApiRequest,
    kind: &str,
    link: &str,
    parameter: &str,
) -> Result<Vec<ServiceResource<'a>>, ApiError> {
    Ok(ServiceView::of_region(world, &request.scope).children(
        kind,
        link,
        request.params.require(parameter)?,
    ))
}

pub fn event_source_mappings(world: &World, request: &ApiRequest) -> ApiReply {
    let mappings = children(
        world,
        request,
        "AWS::Lambda::EventSourceMapping",
        "FunctionName",
        "FunctionName",
    )?;
    let row = |it: &ServiceResource<'_>| json!({ "UUID": it.id, "EventSourceArn": it.properties["EventSourceArn"], "State": "Enabled" });
    Ok(json!({ "EventSourceMappings": mappings.iter().map(row).collect::<Value>() }))
}

pub fn metric_filters(world: &World, request: &ApiRequest) -> ApiReply {
    let filters =
        children(world, request, "AWS::Logs::MetricFilter", "LogGroupName", "logGroupName")?;
    let row = |it: &ServiceResource<'_>| json!({ "filterName": it.id, "filterPattern": as_text(&it.properties["FilterPattern"]) });
    Ok(json!({ "metricFilters": filters.iter().map(row).collect::<Value>() }))
}

pub fn access_keys(world: &World, request: &ApiRequest) -> ApiReply {
    let view = ServiceView::of_account(world, &request.scope);
    let keys =
        view.children("AWS::IAM::AccessKey", "UserName", request.params.require("UserName")?);
    let row = |it: &ServiceResource<'_>| json!({ "AccessKeyId": it.id.replace('-', ""), "Status": "Active" });
    Ok(
        json!({ "AccessKeyMetadata": keys.iter().map(row).collect::<Value>(), "IsTruncated": false }),
    )
}

pub fn api_resources(world: &World, request: &ApiRequest) -> ApiReply {
    let [resources, methods] = ["Resource", "Method"].map(|noun| {
        children(world, request, &format!("AWS::ApiGateway::{noun}"), "RestApiId", "restApiId")
    });
    let (resources, methods) = (resources?, methods?);
    let row = |id: &str, path: String| {
        let own = methods.iter().map(|it| it.properties).filter(|it| it["ResourceId"] == id);
        let own = own.map(|it| {
            (as_text(&it["HttpMethod"]), json!({ "authorizationType": it["AuthorizationType"] }))
        });
        json!({ "id": id, "path": path, "resourceMethods": own.collect::<Value>() })
    };
    let below =
        resources.iter().map(|it| row(it.id, format!("/{}", as_text(&it.properties["PathPart"]))));
    let root = row(request.params.require("restApiId")?, "/".to_owned());
    Ok(json!({ "item": std::iter::once(root).chain(below).collect::<Value>() }))
}

pub fn describe_secret(world: &World, request: &ApiRequest) -> ApiReply {
    let ServiceResource { id, properties, .. } = secret(world, request)?;
    let mut reply = json!({ "ARN": id, "Name": id.rsplit(':').next() });
    for name in ["Name", "Description", "KmsKeyId", "Tags"] {
        properties.get(name).inspect(|value| reply[name] = (*value).clone());
    }
    Ok(reply)
}

pub fn secret_policy(world: &World, request: &ApiRequest) -> ApiReply {
    let policies =
        children(world, request, "AWS::SecretsManager::ResourcePolicy", "SecretId", "SecretId")?;
    let document = policies.last().map(|it| as_text(&it.properties["ResourcePolicy"]));
    Ok(json!({ "ARN": secret(world, request)?.id, "ResourcePolicy": document }))
}

fn secret<'a>(world: &'a World, request: &'a ApiRequest) -> Result<ServiceResource<'a>, ApiError> {
    let found = ServiceView::of_region(world, &request.scope)
        .find(SECRET, request.params.require("SecretId")?);
    found.ok_or_else(|| {
        ApiError::new(
            400,
            "ResourceNotFoundException",
            "Secrets Manager can't find the specified secret.",
        )
    })
}

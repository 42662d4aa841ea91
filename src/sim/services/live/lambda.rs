//! Function permissions and URLs. Each alias and version has a policy of its own.

use itertools::Itertools;
use serde_json::{Value, json};

use super::policy::principal_arn;
use crate::sim::ids::{self, AccountRegion};
use crate::sim::template::as_text;
use crate::sim::wire::{ApiError, ApiReply, ApiRequest, PageRequest};
use crate::sim::world::{ServiceResource, ServiceView, World};

/// Each property of a permission, with the operator and key of the condition that it becomes.
const CONDITIONS: [(&str, &str, &str); 6] = [
    ("SourceAccount", "StringEquals", "AWS:SourceAccount"),
    ("PrincipalOrgID", "StringEquals", "aws:PrincipalOrgID"),
    ("FunctionUrlAuthType", "StringEquals", "lambda:FunctionUrlAuthType"),
    ("EventSourceToken", "StringEquals", "lambda:EventSourceToken"),
    ("InvokedViaFunctionUrl", "Bool", "lambda:InvokedViaFunctionUrl"),
    ("SourceArn", "ArnLike", "AWS:SourceArn"),
];

pub fn get_policy(world: &World, request: &ApiRequest) -> ApiReply {
    let function =
        qualified_name(request.params.require("FunctionName")?, request.params.get("Qualifier"));
    let statements = attached(world, request, "AWS::Lambda::Permission")?
        .filter(|it| qualified_name(&as_text(&it.properties["FunctionName"]), None) == function)
        .map(|it| statement(it, &arn(&request.scope, &function)))
        .collect_vec();
    if statements.is_empty() {
        return Err(not_found("The resource you requested does not exist.".into()));
    }
    let policy = json!({ "Version": "2012-10-17", "Id": "default", "Statement": statements });
    Ok(json!({ "Policy": policy.to_string(), "RevisionId": ids::uuid(policy.to_string()) }))
}

pub fn get_configuration(world: &World, request: &ApiRequest) -> ApiReply {
    let (name, view) =
        (request.params.require("FunctionName")?, ServiceView::of_region(world, &request.scope));
    let function = view.deployed("AWS::Lambda::Function", name);
    let (function, live) = function
        .and_then(|it| Some((it, it.live_at(world.now)?)))
        .ok_or_else(|| not_found(format!("Function not found: {name}")))?;
    let uploaded_at = function
        .blueprint
        .trail
        .iter()
        .filter(|event| event.name.starts_with("UpdateFunctionCode"))
        .map(|event| event.at);
    let modified_at = uploaded_at.fold(function.updated, Ord::max);
    Ok(
        json!({ "CodeSha256": ids::hex(live["Code"].to_string(), 16), "LastModified": world.clock.iso(modified_at) }),
    )
}

/// The URLs of the function and of its aliases.
pub fn list_urls(world: &World, request: &ApiRequest) -> ApiReply {
    let function = unqualified(request.params.require("FunctionName")?);
    let urls = attached(world, request, "AWS::Lambda::Url")?.filter_map(|url| {
        let target = as_text(&url.properties["TargetFunctionArn"]);
        let name = qualified_name(&target, url.properties["Qualifier"].as_str());
        let (host, region) = (ids::hex((url.scope, &name), 32), &url.scope.region);
        let created = world.clock.iso(world.now);
        (unqualified(&name) == function).then(|| {
            json!({
                "FunctionArn": arn(url.scope, &name),
                "FunctionUrl": format!("https://{host}.lambda-url.{region}.on.aws/"),
                "AuthType": url.properties["AuthType"],
                "CreationTime": created,
                "LastModifiedTime": created,
            })
        })
    });
    let (urls, marker) = PageRequest::after("Marker", request, &world.limits, 50)?.rows(urls);
    Ok(json!({ "FunctionUrlConfigs": urls, "NextMarker": marker }))
}

/// The region's resources of this type, unless the function has been deleted.
fn attached<'a>(
    world: &'a World,
    request: &'a ApiRequest,
    kind: &'a str,
) -> Result<impl Iterator<Item = ServiceResource<'a>>, ApiError> {
    let view = ServiceView::of_region(world, &request.scope);
    let function = unqualified(request.params.require("FunctionName")?);
    let deleted = view.stack_resources().any(|(_, it)| {
        it.identity.arn == arn(&request.scope, function) && it.live_at(world.now).is_none()
    });
    if deleted {
        return Err(not_found(format!("Function not found: {}", arn(&request.scope, function))));
    }
    Ok(view.all().filter(move |it| it.kind == kind))
}

fn statement(permission: ServiceResource<'_>, function_arn: &str) -> Value {
    let principal = match as_text(&permission.properties["Principal"]) {
        anyone if anyone == "*" => json!(anyone),
        service if service.ends_with(".amazonaws.com") => json!({ "Service": service }),
        account => json!({ "AWS": principal_arn(&account, permission.scope) }),
    };
    let mut statement = json!({
        "Sid": permission.id,
        "Effect": "Allow",
        "Principal": principal,
        "Action": permission.properties["Action"],
        "Resource": function_arn,
    });
    for (property, operator, key) in CONDITIONS {
        if let Some(value) = permission.properties.get(property) {
            statement["Condition"][operator][key] = as_text(value).into();
        }
    }
    statement
}

/// `name` or `name:qualifier`, from a name or an ARN.
fn qualified_name(function: &str, qualifier: Option<&str>) -> String {
    let name = function.split_once("function:").map_or(function, |(_, name)| name);
    [name].into_iter().chain(qualifier).join(":")
}

fn unqualified(function: &str) -> &str {
    let name = function.split_once("function:").map_or(function, |(_, name)| name);
    name.split_once(':').map_or(name, |(name, _)| name)
}

fn arn(scope: &AccountRegion, name: &str) -> String {
    scope.arn("lambda", &format!("function:{name}"))
}

fn not_found(message: String) -> ApiError {
    ApiError::new(404, "ResourceNotFoundException", message)
}

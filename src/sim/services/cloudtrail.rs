//! CloudTrail's event history.

use std::cmp::Reverse;
use std::time::Duration;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::sim::blueprint::{IndexedBy, TrailEvent, Via};
use crate::sim::ids::{self, AccountRegion};
use crate::sim::wire::{ApiError, ApiReply, ApiRequest, PageRequest};
use crate::sim::world::{DeployedResource, World};

const RETENTION: Duration = Duration::from_hours(90 * 24);
/// Their events are in one region of the partition, wherever the stack is.
const GLOBAL_SERVICES: &[&str] = &["iam", "cloudfront", "route53", "organizations"];

struct LoggedEvent<'a> {
    event: &'a TrailEvent,
    resource: &'a DeployedResource,
    service: String,
    second: i64,
}

pub fn lookup_events(world: &World, request: &ApiRequest) -> ApiReply {
    let attribute =
        request.params.structures("LookupAttributes").into_iter().at_most_one().map_err(|_| {
            ApiError::new(
                400,
                "InvalidLookupAttributesException",
                "Only one lookup attribute is allowed.",
            )
        })?;
    let wanted = match &attribute {
        Some(attribute) => {
            Some((attribute.require("AttributeKey")?, attribute.require("AttributeValue")?))
        }
        None => None,
    };
    let start = request.params.number("StartTime")?.unwrap_or(f64::MIN);
    let end = request.params.number("EndTime")?.unwrap_or(f64::MAX);
    if start > end {
        return Err(ApiError::new(
            400,
            "InvalidTimeRangeException",
            "The start time is after the end time.",
        ));
    }
    let found = history(world, &request.scope)
        .filter(|logged| (start..=end).contains(&(logged.second as f64)))
        .filter(|logged| {
            wanted.is_none_or(|(key, value)| logged.attribute(key).as_deref() == Some(value))
        })
        .sorted_by_key(|logged| Reverse(logged.second));
    Ok(PageRequest::of(request, &world.limits, 50)?
        .reply("Events", found, |logged| logged.render(world, &request.scope)))
}

fn history<'a>(
    world: &'a World,
    scope: &'a AccountRegion,
) -> impl Iterator<Item = LoggedEvent<'a>> {
    let stacks = world.stacks.iter().filter(|stack| stack.scope.account == scope.account);
    stacks.flat_map(move |stack| {
        stack.resources.iter().flat_map(move |resource| {
            resource.blueprint.trail.iter().filter_map(move |event| {
                let service = service_of(&resource.blueprint.kind);
                let global = GLOBAL_SERVICES.contains(&service.as_str());
                let region =
                    if global { stack.scope.global_region(&service) } else { &stack.scope.region };
                let kept =
                    (world.limits.trail_delay..RETENTION).contains(&world.now.since(event.at));
                let second = world.clock.timestamp(event.at).as_second();
                (kept && region == scope.region).then_some(LoggedEvent {
                    event,
                    resource,
                    service,
                    second,
                })
            })
        })
    })
}

fn service_of(kind: &str) -> String {
    match kind.split("::").nth(1).unwrap_or_default() {
        "AmazonMQ" => "amazonmq".into(),
        "CertificateManager" => "acm".into(),
        "NetworkFirewall" => "network-firewall".into(),
        "OpenSearchServerless" => "aoss".into(),
        "Cognito" if kind.contains("IdentityPool") => "cognito-identity".into(),
        "Cognito" => "cognito-idp".into(),
        "CloudWatch" => "monitoring".into(),
        "ElasticLoadBalancingV2" => "elasticloadbalancing".into(),
        "StepFunctions" => "states".into(),
        service => service.to_lowercase(),
    }
}

impl LoggedEvent<'_> {
    fn attribute(&self, key: &str) -> Option<String> {
        let (event, identity) = (self.event, &self.resource.identity);
        let name = match event.indexed_by {
            IndexedBy::PhysicalId => Some(&identity.physical_id),
            IndexedBy::Arn => Some(&identity.arn),
            IndexedBy::Nothing => None,
        };
        match key {
            "EventId" => Some(ids::uuid((&identity.arn, &event.name, event.at))),
            "EventName" => Some(event.name.clone()),
            "EventSource" => Some(format!("{}.amazonaws.com", self.service)),
            "ReadOnly" => Some(self.is_read().to_string()),
            "Username" => event.by.rsplit('/').next().map(str::to_owned),
            "ResourceName" => name.cloned(),
            "ResourceType" => name.map(|_| self.resource.blueprint.kind.clone()),
            _ => None,
        }
    }

    fn is_read(&self) -> bool {
        ["Describe", "Get", "List"].iter().any(|verb| self.event.name.starts_with(verb))
    }

    fn render(&self, world: &World, scope: &AccountRegion) -> Value {
        let resources = (self.attribute("ResourceName").into_iter()).map(
            |name| json!({ "ResourceType": self.resource.blueprint.kind, "ResourceName": name }),
        );
        json!({
            "EventId": self.attribute("EventId"),
            "EventName": self.event.name,
            "EventSource": self.attribute("EventSource"),
            "EventTime": self.second,
            "ReadOnly": self.attribute("ReadOnly"),
            "Username": self.attribute("Username"),
            "Resources": resources.collect::<Value>(),
            "CloudTrailEvent": self.record(world, scope).to_string(),
        })
    }

    fn record(&self, world: &World, scope: &AccountRegion) -> Value {
        let event = self.event;
        let address = format!("203.0.113.{}", ids::rng(&event.by).u8(2..250));
        let (address, agent) = match &event.via {
            Via::Console => {
                (address, "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0")
            }
            Via::Cli => (address, "aws-cli/2.31.4 md/awscrt#0.27.6 os/linux lang/python#3.13.7"),
            Via::Service(service) => (service.clone(), service.as_str()),
        };
        let mut record = json!({
            "eventVersion": "1.10",
            "userIdentity": identity(&event.by, scope),
            "eventTime": format!("{:.0}", world.clock.timestamp(event.at)),
            "eventSource": self.attribute("EventSource"),
            "eventName": event.name,
            "awsRegion": scope.region,
            "sourceIPAddress": address,
            "userAgent": agent,
            "requestParameters": event.request,
            "responseElements": null,
            "eventID": self.attribute("EventId"),
            "readOnly": self.is_read(),
            "eventType": "AwsApiCall",
            "managementEvent": true,
            "recipientAccountId": scope.account,
        });
        match &event.via {
            Via::Console => record["sessionCredentialFromConsole"] = "true".into(),
            Via::Cli => {}
            Via::Service(service) => record["userIdentity"]["invokedBy"] = service.as_str().into(),
        }
        if let Some(code) = &event.error {
            record["errorCode"] = code.as_str().into();
        }
        record
    }
}

fn identity(principal: &str, scope: &AccountRegion) -> Value {
    match principal.split_once('/') {
        Some((role, session)) => json!({
            "type": "AssumedRole",
            "principalId": format!("AROA{}:{session}", ids::suffix(role)),
            "arn": scope.global_arn("sts", &format!("assumed-role/{principal}")),
            "accountId": scope.account,
            "sessionContext": { "sessionIssuer": {
                "type": "Role",
                "arn": scope.global_arn("iam", &format!("role/{role}")),
                "accountId": scope.account,
                "userName": role,
            }},
        }),
        None => json!({
            "type": "IAMUser",
            "principalId": format!("AIDA{}", ids::suffix(principal)),
            "arn": scope.global_arn("iam", &format!("user/{principal}")),
            "accountId": scope.account,
            "userName": principal,
        }),
    }
}

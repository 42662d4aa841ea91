//! CloudTrail's event history.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::time::Duration;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::sim::blueprint::{IndexedBy, TrailEvent, Via};
use crate::sim::clock::SimulatedTime;
use crate::sim::ids::{self, AccountRegion};
use crate::sim::wire::{ApiError, ApiReply, ApiRequest, PageRequest};
use crate::sim::world::{DeployedResource, World};
use crate::sim::{HOME_ACCOUNT, HOME_REGION};

const RETENTION: Duration = Duration::from_hours(90 * 24);
/// Their events are in one region of the partition, wherever the stack is.
const GLOBAL_SERVICES: &[&str] = &["iam", "cloudfront", "route53", "organizations"];

/// Who deploys every stack.
const PIPELINE: &str = "ci-deploy/pipeline";

#[derive(Clone)]
struct LoggedEvent<'a> {
    event: Cow<'a, TrailEvent>,
    resource: Option<&'a DeployedResource>,
    service: String,
    /// Tells apart the events of one resource, or of none.
    number: usize,
    at: SimulatedTime,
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
    let second = |logged: &LoggedEvent| world.clock.timestamp(logged.at).as_second();
    let is_wanted = |logged: &LoggedEvent| {
        wanted.is_none_or(|(key, value)| logged.attribute(key).as_deref() == Some(value))
    };
    let once = of_resources(world, &request.scope).chain(deployments(world, &request.scope));
    let once = once.map(|logged| (logged, None)).chain(account_calls(world, &request.scope));
    let found = (once.filter(|(logged, _)| is_wanted(logged)))
        .flat_map(|(logged, every)| {
            let times = repetitions(logged.at, every, world.now);
            let times =
                times.take_while(|at| world.clock.timestamp(*at).as_second() as f64 >= start);
            times.map(move |at| LoggedEvent { at, ..logged.clone() })
        })
        .filter(|logged| {
            (world.limits.trail_delay..RETENTION).contains(&world.now.since(logged.at))
        })
        .filter(|logged| second(logged) as f64 <= end)
        .sorted_by_key(|logged| Reverse(second(logged)));
    Ok(PageRequest::of(request, &world.limits, 50)?
        .reply("Events", found, |logged| logged.render(world, &request.scope)))
}

/// Newest first.
fn repetitions(
    first: SimulatedTime,
    every: Option<Duration>,
    now: SimulatedTime,
) -> impl Iterator<Item = SimulatedTime> {
    let count = every.map_or(0, |every| now.since(first).div_duration_f64(every) as u32);
    (0..=count).rev().map(move |number| first + every.unwrap_or_default() * number)
}

fn of_resources<'a>(
    world: &'a World,
    scope: &'a AccountRegion,
) -> impl Iterator<Item = LoggedEvent<'a>> {
    let stacks = world.stacks.iter().filter(|stack| stack.scope.account == scope.account);
    stacks.flat_map(move |stack| {
        stack.resources.iter().flat_map(move |resource| {
            resource.blueprint.trail.iter().enumerate().filter_map(move |(number, event)| {
                let service = service_of(&resource.blueprint.kind);
                let global = GLOBAL_SERVICES.contains(&service.as_str());
                let region =
                    if global { stack.scope.global_region(&service) } else { &stack.scope.region };
                let (at, event) = (event.at, Cow::Borrowed(event));
                (region == scope.region).then_some(LoggedEvent {
                    event,
                    resource: Some(resource),
                    service,
                    number,
                    at,
                })
            })
        })
    })
}

/// Only a stack's creation and its last update are known.
fn deployments<'a>(
    world: &'a World,
    scope: &'a AccountRegion,
) -> impl Iterator<Item = LoggedEvent<'a>> {
    let roots =
        world.stacks.in_scope(scope).enumerate().filter(|(_, stack)| stack.parent_id.is_none());
    roots.flat_map(|(number, stack)| {
        let calls = [
            ("CreateStack", Some(stack.blueprint.created)),
            ("UpdateStack", stack.updated),
            ("DeleteStack", stack.deleted),
        ];
        calls.into_iter().filter_map(move |(name, at)| {
            let event = TrailEvent::new(name, Duration::ZERO, json!({ "stackName": stack.name }));
            let (event, service) =
                (Cow::Owned(event.by(PIPELINE).via(Via::Cli)), "cloudformation".to_owned());
            Some(LoggedEvent { event, resource: None, service, number, at: at? })
        })
    })
}

/// Each with the interval at which it repeats.
fn account_calls<'a>(
    world: &'a World,
    scope: &'a AccountRegion,
) -> impl Iterator<Item = (LoggedEvent<'a>, Option<Duration>)> {
    let calls = world.account_calls.iter().enumerate().filter(|(_, call)| {
        scope.account == HOME_ACCOUNT
            && scope.region == call.region.as_deref().unwrap_or(HOME_REGION)
    });
    calls.map(|(number, call)| {
        let (event, service) = (Cow::Borrowed(&call.event), call.service.clone());
        let logged = LoggedEvent { event, resource: None, service, number, at: call.event.at };
        (logged, call.every_seconds.map(Duration::from_secs))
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
        let (event, identity) = (&self.event, self.resource.map(|resource| &resource.identity));
        let name = match event.indexed_by {
            IndexedBy::PhysicalId => identity.map(|identity| &identity.physical_id),
            IndexedBy::Arn => identity.map(|identity| &identity.arn),
            IndexedBy::Nothing => None,
        };
        match key {
            "EventId" => Some(ids::uuid((
                identity.map(|identity| &identity.arn),
                &event.name,
                self.number,
                self.at,
            ))),
            "EventName" => Some(event.name.clone()),
            "EventSource" => Some(format!("{}.amazonaws.com", self.service)),
            "ReadOnly" => Some(self.is_read().to_string()),
            "Username" => event.by.rsplit('/').next().map(str::to_owned),
            "ResourceName" => name.cloned(),
            "ResourceType" => {
                name.and(self.resource).map(|resource| resource.blueprint.kind.clone())
            }
            _ => None,
        }
    }

    fn is_read(&self) -> bool {
        ["Describe", "Get", "List"].iter().any(|verb| self.event.name.starts_with(verb))
    }

    fn render(&self, world: &World, scope: &AccountRegion) -> Value {
        let resources = (self.attribute("ResourceName").into_iter()).map(
            |name| json!({ "ResourceType": self.attribute("ResourceType"), "ResourceName": name }),
        );
        json!({
            "EventId": self.attribute("EventId"),
            "EventName": self.event.name,
            "EventSource": self.attribute("EventSource"),
            "EventTime": world.clock.timestamp(self.at).as_second(),
            "ReadOnly": self.attribute("ReadOnly"),
            "Username": self.attribute("Username"),
            "Resources": resources.collect::<Value>(),
            "CloudTrailEvent": self.record(world, scope).to_string(),
        })
    }

    fn record(&self, world: &World, scope: &AccountRegion) -> Value {
        let event = &self.event;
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
            "eventTime": format!("{:.0}", world.clock.timestamp(self.at)),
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

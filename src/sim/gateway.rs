//! Applies credentials, permissions, rate limits and faults before a service answers a request.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use http::request::Parts;
use http::{HeaderValue, Response};
use serde_json::Value;

use super::clock::SimulatedTime;
use super::faults::{self, Fault, FaultInjector, Faults};
use super::ids::{self, AccountRegion};
use super::limits::TokenBucket;
use super::services;
use super::wire::{self, ApiError, ApiReply, ApiRequest, Protocol};
use super::world::World;

/// Limits the memory of a simulator that runs for days.
const CALLS_KEPT: usize = 50_000;
const CLOUDTRAIL_CALLS_PER_SECOND: u32 = 2;
const ROUTE53_CALLS_PER_SECOND: u32 = 5;
const SURPRISE_DEPLOYMENT: Duration = Duration::from_secs(30);

/// One request that arrived. Each retry is a call of its own.
#[derive(Clone, Debug)]
pub struct ReceivedCall {
    /// Since the simulator started.
    pub at: Duration,
    /// As in an IAM policy: `cloudformation:ListStacks`.
    pub iam_action: String,
    pub action: String,
    pub account: String,
    pub region: String,
    pub access_key: String,
    /// Flattened as in awsQuery, whatever the protocol: `LogicalResourceIds.member.1`.
    pub parameters: BTreeMap<String, String>,
    /// The error code, if the call had no effect.
    pub outcome: Result<(), &'static str>,
    pub throttled: bool,
    pub fault: Option<Fault>,
}

impl ReceivedCall {
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters.get(name).map(String::as_str)
    }
}

/// How much of a reply reaches the caller.
pub(super) enum ReplyDelivery {
    Whole(Response<Bytes>),
    Cut(Response<Bytes>),
    Dropped,
    Never,
}

pub(super) struct Gateway {
    pub world: World,
    pub injector: FaultInjector,
    pub calls: VecDeque<ReceivedCall>,
    /// Each is an action, a value among its parameters, and the result that it gets.
    pub recorded_replies: Vec<(String, String, Value)>,
    rate_limits: HashMap<(String, AccountRegion), TokenBucket>,
}

impl Gateway {
    pub fn new(world: World) -> Self {
        Self {
            world,
            injector: FaultInjector::new(Faults::default()),
            calls: VecDeque::new(),
            recorded_replies: Vec::new(),
            rate_limits: HashMap::new(),
        }
    }

    pub fn receive(&mut self, head: &Parts, body: &[u8]) -> ReplyDelivery {
        let request_id = ids::uuid((self.calls.len(), self.world.now));
        let refuse = |error| wire::encode_error(Protocol::of(head), &error, &request_id);
        let request = match ApiRequest::decode(head, body) {
            Ok(request) => request,
            Err(error) => return ReplyDelivery::Whole(refuse(error)),
        };
        self.world.notice_call(&request.action);
        let fault = self.injector.next(&request.action);
        let reply = self.answer(&request, fault);
        self.log(&request, &reply, fault);
        let response =
            reply.map_or_else(refuse, |result| wire::encode(&request, result, &request_id));
        match fault {
            Some(Fault::Hang) => ReplyDelivery::Never,
            Some(Fault::DropReply) => ReplyDelivery::Dropped,
            Some(Fault::CutReply) => ReplyDelivery::Cut(response),
            Some(Fault::EmptyReply) => ReplyDelivery::Whole(without_body(response)),
            Some(Fault::ForeignReply) => ReplyDelivery::Whole(proxy_reply()),
            _ => ReplyDelivery::Whole(response),
        }
    }

    fn answer(&mut self, request: &ApiRequest, fault: Option<Fault>) -> ApiReply {
        match fault {
            Some(Fault::ServerError | Fault::Hang | Fault::ForeignReply) => {
                return Err(ApiError::internal());
            }
            Some(Fault::Throttle) => return Err(ApiError::throttled(request)),
            Some(Fault::ExpireCredentials) => self.world.access.all_expired = true,
            Some(fault @ (Fault::DeleteStack | Fault::DeployStack)) => {
                self.interrupt_a_detection(fault)
            }
            _ => {}
        }
        self.admit(request)?;
        if fault == Some(Fault::ListedButMissing)
            && let ("iam", Some(policy)) = (&*request.service, request.params.get("PolicyName"))
        {
            return Err(services::no_such_entity("policy", policy));
        }
        let is_asked = |(action, target, _): &&(String, String, Value)| {
            *action == request.action && request.params.0.values().any(|value| value == target)
        };
        if let Some((.., result)) = self.recorded_replies.iter().find(is_asked) {
            return Ok(result.clone());
        }
        let mut result = services::answer(&mut self.world, request)?;
        match (fault, request.params.get("NextToken"), result.get_mut("NextToken")) {
            (Some(Fault::RepeatToken), Some(token), Some(next)) => *next = token.into(),
            (Some(Fault::UnknownStatus), ..) => self.injector.insert_unknown_status(&mut result),
            (Some(Fault::LostMarker), ..) => faults::lose_marker(&mut result),
            _ => {}
        }
        Ok(result)
    }

    fn admit(&mut self, request: &ApiRequest) -> Result<(), ApiError> {
        let world = &self.world;
        world.access.authenticate(request)?;
        if !world.directory.is_enabled(&request.scope.region) {
            return Err(ApiError::invalid_token(request.protocol));
        }
        let rate = match request.service.as_str() {
            "cloudformation" => world.limits.calls_per_second,
            "cloudcontrolapi" => world.limits.cloud_control_calls_per_second,
            "cloudtrail" => Some(CLOUDTRAIL_CALLS_PER_SECOND),
            "route53" => Some(ROUTE53_CALLS_PER_SECOND),
            "iam" | "s3" | "sqs" | "sns" | "lambda" | "ec2" => world.limits.live_calls_per_second,
            _ => None,
        };
        if let Some(rate) = rate {
            let key = (request.service.clone(), request.scope.clone());
            if !self.rate_limits.entry(key).or_default().take(rate, world.now) {
                return Err(ApiError::throttled(request));
            }
        }
        world.access.authorize(request)
    }

    fn interrupt_a_detection(&mut self, fault: Fault) {
        let Some(key) = self.injector.choose(self.world.detections.stacks_being_checked()) else {
            return;
        };
        let now = self.world.now;
        if fault == Fault::DeleteStack {
            self.world.stacks.delete(key, now);
        } else {
            self.world.stacks.start_deployment(key, now, now + SURPRISE_DEPLOYMENT);
        }
    }

    fn log(&mut self, request: &ApiRequest, reply: &ApiReply, fault: Option<Fault>) {
        if self.calls.len() == CALLS_KEPT {
            self.calls.pop_front();
        }
        self.calls.push_back(ReceivedCall {
            at: self.world.now.since(SimulatedTime::default()),
            iam_action: request.iam_action(),
            action: request.action.clone(),
            account: request.scope.account.clone(),
            region: request.scope.region.clone(),
            access_key: request.access_key.clone(),
            parameters: request.params.0.clone(),
            outcome: reply.as_ref().map(drop).map_err(|error| error.code),
            throttled: reply.as_ref().is_err_and(ApiError::is_throttle),
            fault,
        });
    }
}

fn without_body(mut response: Response<Bytes>) -> Response<Bytes> {
    response.headers_mut().remove(CONTENT_LENGTH);
    response.map(|_| Bytes::new())
}

fn proxy_reply() -> Response<Bytes> {
    let mut response = Response::new(Bytes::from_static(br#"{"message":"OK"}"#));
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

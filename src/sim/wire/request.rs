//! Decodes an HTTP request; its signature's scope says who calls which service where.

use std::io::Read;

use flate2::read::GzDecoder;
use http::request::Parts;

use super::{ApiError, Params, rest};
use crate::sim::access::account_of;
use crate::sim::ids::AccountRegion;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Query,
    Json,
    Cbor,
    /// A query whose replies and errors have their own layout.
    Ec2,
    /// REST, with a policy or XML as the body.
    S3,
    RestXml,
}

impl Protocol {
    pub fn of(head: &Parts) -> Self {
        let service = credential_scope(head).map_or("", |[.., service]| service);
        match (service, header(head, "content-type").unwrap_or_default()) {
            ("ec2", _) => Self::Ec2,
            ("s3", _) => Self::S3,
            ("route53", _) => Self::RestXml,
            ("lambda" | "apigateway", _) => Self::Json,
            (_, kind) if kind.contains("cbor") => Self::Cbor,
            (_, kind) if kind.contains("json") => Self::Json,
            _ => Self::Query,
        }
    }
}

#[derive(Clone, Debug)]
pub struct ApiRequest {
    pub protocol: Protocol,
    /// The name it signs with, which for CloudWatch is `monitoring`.
    pub service: String,
    pub action: String,
    pub access_key: String,
    pub scope: AccountRegion,
    pub params: Params,
}

impl ApiRequest {
    /// The most bytes in a body, before or after decompression.
    pub const MAX_BODY: usize = 16 << 20;

    pub fn decode(head: &Parts, body: &[u8]) -> Result<Self, ApiError> {
        let [access_key, _date, region, service] = credential_scope(head).ok_or_else(|| {
            ApiError::new(
                403,
                "MissingAuthenticationToken",
                "Request is missing Authentication Token",
            )
        })?;
        let protocol = Protocol::of(head);
        let mut params = read_params(head, protocol, body).ok_or_else(|| {
            ApiError::new(400, "SerializationException", "Malformed request body")
        })?;
        let action = match (rest::route(service, head), protocol) {
            (Some((action, in_url)), _) => {
                params = in_url;
                action.into()
            }
            (None, Protocol::Query | Protocol::Ec2) => {
                params.0.remove("Version");
                params.0.remove("Action").unwrap_or_default()
            }
            (None, _) => action_in_head(head),
        };
        Ok(Self {
            protocol,
            service: service.into(),
            action,
            access_key: access_key.into(),
            scope: AccountRegion::new(account_of(access_key), region),
            params,
        })
    }

    pub fn iam_action(&self) -> String {
        match (self.service.as_str(), self.action.as_str()) {
            ("cloudcontrolapi", action) => format!("cloudformation:{action}"),
            ("apigateway", _) => "apigateway:GET".into(),
            ("monitoring", action) => format!("cloudwatch:{action}"),
            ("s3", "GetPublicAccessBlock") => "s3:GetBucketPublicAccessBlock".into(),
            (service, action) => format!("{service}:{action}"),
        }
    }
}

fn header<'a>(head: &'a Parts, name: &str) -> Option<&'a str> {
    head.headers.get(name)?.to_str().ok()
}

fn credential_scope(head: &Parts) -> Option<[&str; 4]> {
    let (_, credential) = header(head, "authorization")?.split_once("Credential=")?;
    let mut parts = credential.split('/');
    Some([parts.next()?, parts.next()?, parts.next()?, parts.next()?])
}

fn read_params(head: &Parts, protocol: Protocol, body: &[u8]) -> Option<Params> {
    let mut inflated = Vec::new();
    let body = if header(head, "content-encoding") == Some("gzip") {
        GzDecoder::new(body).take(ApiRequest::MAX_BODY as u64).read_to_end(&mut inflated).ok()?;
        &inflated
    } else {
        body
    };
    match protocol {
        Protocol::Query | Protocol::Ec2 => Some(Params::from_form(body)),
        Protocol::S3 | Protocol::RestXml => Some(Params::default()),
        Protocol::Json => Params::from_json(body),
        Protocol::Cbor => Params::from_cbor(body),
    }
}

/// From `X-Amz-Target: Service.Action`, `/service/…/operation/Action` or the REST path `/action`.
fn action_in_head(head: &Parts) -> String {
    let target = header(head, "x-amz-target").unwrap_or(head.uri.path());
    let mut action = target.rsplit(['.', '/']).next().unwrap_or_default().to_owned();
    if let Some(initial) = action.get_mut(..1) {
        initial.make_ascii_uppercase();
    }
    action
}

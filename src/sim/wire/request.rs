//! Decodes an HTTP request; its signature's scope says who calls which service where.

use std::io::Read;

use flate2::read::GzDecoder;
use http::request::Parts;

use super::{ApiError, Params};
use crate::sim::access::account_of;
use crate::sim::ids::Scope;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Query,
    Json,
    Cbor,
}

impl Protocol {
    pub fn of(head: &Parts) -> Self {
        match header(head, "content-type").unwrap_or_default() {
            kind if kind.contains("cbor") => Self::Cbor,
            kind if kind.contains("json") => Self::Json,
            _ => Self::Query,
        }
    }
}

#[derive(Debug)]
pub struct Request {
    pub protocol: Protocol,
    /// The name it signs with, which for CloudWatch is `monitoring`.
    pub service: String,
    pub action: String,
    pub access_key: String,
    pub scope: Scope,
    pub params: Params,
}

impl Request {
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
        let action = match protocol {
            Protocol::Query => {
                params.0.remove("Version");
                params.0.remove("Action").unwrap_or_default()
            }
            Protocol::Json | Protocol::Cbor => action_in_head(head),
        };
        Ok(Self {
            protocol,
            service: service.into(),
            action,
            access_key: access_key.into(),
            scope: Scope::new(account_of(access_key), region),
            params,
        })
    }

    pub fn iam_action(&self) -> String {
        let prefix = if self.service == "monitoring" { "cloudwatch" } else { &self.service };
        format!("{prefix}:{}", self.action)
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
        GzDecoder::new(body).take(Request::MAX_BODY as u64).read_to_end(&mut inflated).ok()?;
        &inflated
    } else {
        body
    };
    match protocol {
        Protocol::Query => Some(Params::from_form(body)),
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

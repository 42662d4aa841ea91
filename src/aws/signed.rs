//! Sends a call through the SDK's runtime, without its service's own client.
//!
//! Each of those is a large generated crate, and cfndrift makes only a few calls to most services.
//! The credentials, the signer, the HTTP client and the endpoint settings are the SDK's, and each
//! request names its [`ApiAction`], so it is paced, retried and logged like any other.

use std::time::SystemTime;

use aws_config::{BehaviorVersion, SdkConfig};
use aws_credential_types::provider::ProvideCredentials;
use aws_sdk_cloudformation::error::SdkError;
use aws_sigv4::http_request::{
    PayloadChecksumKind, SignableBody, SignableRequest, SigningSettings, sign,
};
use aws_sigv4::sign::v4;
use aws_smithy_runtime::client::orchestrator::operation::Operation;
use aws_smithy_runtime_api::box_error::BoxError;
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse, OrchestratorError};
use aws_smithy_types::body::SdkBody;
use aws_smithy_types::error::ErrorMetadata;
use futures_util::FutureExt;
use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::action::Service;
use super::endpoint::Endpoint;
use super::http::BodyError;
use super::{ApiAction, SdkClients};

const USER_AGENT: &str = concat!("cfndrift/", env!("CARGO_PKG_VERSION"));
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub(super) struct SignedRequest {
    config: SdkConfig,
    action: ApiAction,
    bucket: Option<String>,
    path: String,
    /// The body of a POST. Without one, the request is a GET.
    body: Option<String>,
    headers: Vec<(&'static str, String)>,
}

/// The children of an element, whatever they are called.
#[derive(Debug, Deserialize)]
pub(super) struct XmlList<T> {
    #[serde(rename = "$value", default = "Vec::new")]
    pub items: Vec<T>,
}

/// For a name that goes into a path or a query string.
pub(super) fn encode(name: &str) -> String {
    utf8_percent_encode(name, RESERVED).to_string()
}

/// A query string or a form. Parameters without a value are left out.
pub(super) fn form(parameters: &[(&str, Option<&str>)]) -> String {
    let pair = |(name, value): &(&str, Option<&str>)| Some(format!("{name}={}", encode((*value)?)));
    parameters.iter().filter_map(pair).join("&")
}

pub(super) fn xml<T: DeserializeOwned>(body: &str) -> Result<T, BoxError> {
    Ok(quick_xml::de::from_str(body)?)
}

pub(super) fn json<T: DeserializeOwned>(body: &str) -> Result<T, BoxError> {
    // Otherwise a list would fill the fields of a struct in their order.
    if !body.trim_start().starts_with('{') {
        return Err(BodyError::Foreign.into());
    }
    Ok(serde_json::from_str(body)?)
}

/// Requests and templates both leave out what they do not set.
pub(super) fn without_nulls(mut item: Value) -> Value {
    if let Some(fields) = item.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    item
}

impl SignedRequest {
    pub fn get(aws: &SdkClients, action: ApiAction, path: String) -> Self {
        let config = aws.config().clone();
        Self { config, action, bucket: None, path, body: None, headers: Vec::new() }
    }

    /// A POST of JSON. Members without a value are left out.
    pub fn post(aws: &SdkClients, action: ApiAction, path: &str, request: Value) -> Self {
        let body = Some(without_nulls(request).to_string());
        Self { body, ..Self::get(aws, action, path.to_owned()) }
    }

    /// A request in the JSON protocol. `target` is the service's name in it.
    pub fn json(aws: &SdkClients, action: ApiAction, target: &str, request: Value) -> Self {
        let request = Self::post(aws, action, "/", request)
            .header("x-amz-target", &format!("{target}.{}", action.name()));
        match action.service() {
            // These began with the query protocol, and keep its error codes.
            Service::CloudWatch | Service::Sqs => request
                .header("content-type", "application/x-amz-json-1.0")
                .header("x-amzn-query-mode", "true"),
            _ => request.header("content-type", "application/x-amz-json-1.1"),
        }
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }

    /// A request in the query protocol.
    pub fn query(
        aws: &SdkClients,
        action: ApiAction,
        version: &str,
        parameters: &[(&str, Option<&str>)],
    ) -> Self {
        let call = [("Action", Some(action.name())), ("Version", Some(version))];
        let body = Some(form(&[&call, parameters].concat()));
        Self { body, ..Self::get(aws, action, "/".to_owned()) }
            .header("content-type", "application/x-www-form-urlencoded")
    }

    pub fn in_bucket(self, bucket: &str) -> Self {
        Self { bucket: Some(bucket.to_owned()), ..self }
    }

    /// `parse` reads the body of a successful reply.
    pub async fn send<T>(
        self,
        parse: fn(&str) -> Result<T, BoxError>,
    ) -> Result<T, SdkError<ErrorMetadata>> {
        let body = self.fetch().boxed().await?;
        parse(&body).map_err(|error| match error.downcast_ref() {
            Some(BodyError::Foreign) if !body.is_empty() => BodyError::Foreign.into_sdk_error(),
            _ => BodyError::Incomplete.into_sdk_error(),
        })
    }

    async fn fetch(self) -> Result<String, SdkError<ErrorMetadata>> {
        let (origin, request) = self.sign().await.map_err(SdkError::construction_failure)?;
        let http = self.config.http_client();
        let http = http.ok_or_else(|| SdkError::construction_failure("there is no HTTP client"))?;
        let operation = Operation::builder()
            .service_name(self.action.service().prefix())
            .operation_name(self.action.name())
            .behavior_version(BehaviorVersion::latest())
            .http_client(http)
            .endpoint_url(&origin)
            .no_auth()
            .no_retry()
            .with_connection_poisoning()
            .serializer(|request: HttpRequest| Ok(request))
            .deserializer(|response| {
                let body = str::from_utf8(response.body().bytes().unwrap_or_default());
                let body = body.map_err(|error| OrchestratorError::response(error.into()))?;
                match response.status().is_success() {
                    true => Ok(body.to_owned()),
                    false => Err(OrchestratorError::operation(service_error(response, body))),
                }
            })
            .build();
        operation.invoke(request).await
    }

    /// Where the request goes, and its path there.
    fn address(&self, Endpoint { host, configured, .. }: &Endpoint<'_>) -> (String, String) {
        let is_host_label =
            |name: &str| name.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        let path = match self.bucket.as_deref() {
            Some(bucket) if configured.is_none() && is_host_label(bucket) => {
                return (format!("https://{bucket}.{host}"), format!("/{}", self.path));
            }
            Some(bucket) => format!("/{}{}", encode(bucket), self.path),
            None => self.path.clone(),
        };
        let origin = configured.clone().unwrap_or_else(|| format!("https://{host}"));
        (origin.trim_end_matches('/').to_owned(), path)
    }

    async fn sign(&self) -> Result<(String, HttpRequest), BoxError> {
        let service = self.action.service();
        let region = self.config.region().ok_or("no region is set")?.as_ref();
        let provider = self.config.credentials_provider().ok_or("there are no credentials")?;
        let identity = provider.provide_credentials().await?.into();
        let mut settings = SigningSettings::default();
        if service == Service::S3 {
            settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
        }
        let endpoint = Endpoint::new(&self.config, service, region);
        let name = service.signing_name();
        let parameters = v4::SigningParams::builder()
            .identity(&identity)
            .region(endpoint.region)
            .name(&name)
            .time(SystemTime::now())
            .settings(settings)
            .build()?;

        let (origin, path) = self.address(&endpoint);
        let method = if self.body.is_some() { "POST" } else { "GET" };
        let headers = self.headers.iter().map(|(name, value)| (*name, value.as_str()));
        let body = self.body.as_deref().unwrap_or_default();
        let (url, payload) = (format!("{origin}{path}"), SignableBody::Bytes(body.as_bytes()));
        let signable = SignableRequest::new(method, url, headers.clone(), payload)?;
        let (signature, _) = sign(signable, &parameters.into())?.into_parts();

        let request = http::Request::builder().method(method).uri(path);
        let request = (headers.chain([("user-agent", USER_AGENT)]))
            .fold(request, |request, (name, value)| request.header(name, value));
        let mut request = request.body(SdkBody::from(body))?;
        signature.apply_to_request_http1x(&mut request);
        Ok((origin, request.try_into()?))
    }
}

/// S3 puts the code at the top, IAM in `Error`, EC2 in `Errors/Error`, and Lambda and SQS in a header.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct ErrorBody {
    #[serde(alias = "__type")]
    code: Option<String>,
    #[serde(alias = "message")]
    message: Option<String>,
    #[serde(alias = "Errors")]
    error: Option<Box<ErrorBody>>,
}

fn service_error(response: &HttpResponse, body: &str) -> ErrorMetadata {
    let header = |name| response.headers().get(name)?.split([':', ';']).next();
    let mut body: ErrorBody = json(body).or_else(|_| xml(body)).unwrap_or_default();
    while let Some(inner) = body.error {
        body = *inner;
    }
    let error = ErrorMetadata::builder().message(body.message.unwrap_or_default());
    match header("x-amzn-query-error").or(body.code.as_deref()).or(header("x-amzn-errortype")) {
        Some(code) => error.code(code.rsplit('#').next().unwrap_or(code)).build(),
        None => error.build(),
    }
}

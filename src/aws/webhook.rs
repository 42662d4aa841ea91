//! Posts JSON to a webhook, with the same proxy and trusted certificates as the calls to AWS.
//!
//! The URL is a secret. No error or log line here contains any part of it, so the HTTP client's own
//! messages and the server's reply are never passed on.

use std::net::IpAddr;
use std::time::Duration;

use aws_smithy_runtime_api::client::http::HttpConnector;
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_types::body::SdkBody;
use http::{StatusCode, Uri};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;

use super::session::{self, Sessions};
use crate::model::{Cause, Failure};

const ATTEMPTS: u32 = 4;
const TIMEOUT: Duration = Duration::from_secs(30);
/// If the server asks for a longer wait, the next scan sends the message.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// It has no `Debug` or `Display`, so that the URL cannot be printed.
pub struct Webhook {
    url: Uri,
    is_loopback: bool,
}

impl Webhook {
    pub fn from_variable(name: &str) -> Result<Self, Failure> {
        Self::parse(name, &std::env::var(name).unwrap_or_default())
    }

    fn parse(name: &str, text: &str) -> Result<Self, Failure> {
        if text.trim().is_empty() {
            return Err(failure(format!("${name} is not set. Set it to the webhook's URL.")));
        }
        let url = text.trim().parse::<Uri>().unwrap_or_default();
        let is_loopback = is_loopback(&url);
        match url.scheme_str() {
            Some("https") => Ok(Self { url, is_loopback }),
            Some("http") if is_loopback => Ok(Self { url, is_loopback }),
            _ => Err(failure(format!(
                "${name} must hold a URL that starts with https://. Plain HTTP is allowed only for \
                 a loopback address."
            ))),
        }
    }

    /// `sessions` supplies the profile's CA bundle, if the AWS configuration could be read.
    pub async fn post(&self, json: &str, sessions: Option<&Sessions>) -> Result<(), Failure> {
        let connector = session::webhook_connector(sessions, !self.is_loopback)?;
        let mut attempt = 1;
        loop {
            let response = self.send(&connector, json).await?;
            let status = StatusCode::from(response.status());
            tracing::info!(status = status.as_u16(), attempt, "webhook");
            if status.is_success() {
                return Ok(());
            }
            let wait = retry_after(&response).unwrap_or(Duration::from_millis(250 << attempt));
            let is_temporary = status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error();
            let advice = match status {
                _ if is_temporary && wait > LONGEST_WAIT => {
                    format!("It asked for a wait of {} seconds.", wait.as_secs())
                }
                _ if is_temporary && attempt < ATTEMPTS => {
                    tokio::time::sleep(wait).await;
                    attempt += 1;
                    continue;
                }
                _ if is_temporary => format!("It was tried {ATTEMPTS} times."),
                _ if status.is_redirection() => {
                    "Redirects are not followed; give the final URL.".into()
                }
                _ => "Check that the webhook still exists.".to_owned(),
            };
            return Err(failure(format!("The server answered {status}. {advice}")));
        }
    }

    async fn send(
        &self,
        connector: &impl HttpConnector,
        json: &str,
    ) -> Result<HttpResponse, Failure> {
        let request = http::Request::post(&self.url)
            .header("content-type", "application/json; charset=utf-8")
            .header("content-length", json.len())
            .header("user-agent", concat!("cfndrift/", env!("CARGO_PKG_VERSION")))
            .body(SdkBody::from(json));
        let request = request.ok().and_then(|it| HttpRequest::try_from(it).ok());
        let request = request.ok_or_else(|| failure("The URL is not valid."))?;
        match tokio::time::timeout(TIMEOUT, connector.call(request)).await {
            Ok(Ok(response)) => Ok(response),
            Ok(Err(_)) => Err(failure(
                "The connection failed. Check the URL, the proxy and, for a private CA, AWS_CA_BUNDLE.",
            )),
            Err(_) => {
                Err(failure(format!("There was no answer in {} seconds.", TIMEOUT.as_secs())))
            }
        }
    }
}

pub fn is_loopback(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost")
        || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// The header holds a number of seconds or a date.
fn retry_after(response: &HttpResponse) -> Option<Duration> {
    let text = response.headers().get("retry-after")?.trim();
    text.parse().ok().map(Duration::from_secs).or_else(|| {
        let at = DateTimeParser::new().parse_timestamp(text).ok()?;
        Some(at.duration_since(Timestamp::now()).try_into().unwrap_or_default())
    })
}

fn failure(message: impl Into<String>) -> Failure {
    Failure::new(Cause::Other, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_may_be_plain_http() {
        for url in ["https://hooks.invalid/a", " http://127.0.0.1:1/a\n", "http://[::1]:1/a"] {
            assert!(Webhook::parse("URL", url).is_ok(), "{url}");
        }
        for url in [
            "http://hooks.invalid/a",
            "http://127.0.0.1.invalid/a",
            "http://localhost@hooks.invalid/a",
            "a b",
        ] {
            let failure = Webhook::parse("URL", url).err().unwrap();
            assert!(!failure.message.contains(url), "{url}");
        }
    }
}

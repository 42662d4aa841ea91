//! Checks every HTTP reply before the SDK parses it: it must be whole, and not too large.
//!
//! The SDK itself reads a body of any size, and takes XML that stops between two elements for a
//! shorter list.

use aws_smithy_runtime_api::client::http::{
    HttpClient, HttpConnector, HttpConnectorFuture, SharedHttpClient, SharedHttpConnector,
    http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::{ConnectorError, SdkError};
use aws_smithy_types::body::SdkBody;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use jiff::fmt::rfc2822::DateTimeParser;
use quick_xml::events::Event;
use tokio::time::Instant;

use super::clock;

/// Several times the largest page of drift records that a template of 1 MB can lead to.
pub(super) const MAX_REPLY_MIB: usize = 32;

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum BodyError {
    #[error("the reply was cut short")]
    Truncated,
    #[error("the reply lacks a part that it must have")]
    Incomplete,
    #[error("the reply is in another protocol")]
    Foreign,
    #[error("the reply is larger than {MAX_REPLY_MIB} MiB")]
    TooLarge,
}

impl BodyError {
    pub fn into_sdk_error<E>(self) -> SdkError<E, HttpResponse> {
        SdkError::dispatch_failure(ConnectorError::io(self.into()))
    }
}

pub(super) fn with_checked_replies(client: impl HttpClient + 'static) -> SharedHttpClient {
    http_client_fn(move |settings, components| {
        SharedHttpConnector::new(CheckedConnector(client.http_connector(settings, components)))
    })
}

#[derive(Debug)]
struct CheckedConnector(SharedHttpConnector);

impl HttpConnector for CheckedConnector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        // A source of credentials may be on this machine, and have its clock.
        let (is_to_aws, sent) = (
            request.headers().get("authorization").is_some_and(|value| value.starts_with("AWS4-")),
            Instant::now(),
        );
        let response = self.0.call(request);
        HttpConnectorFuture::new(async move {
            let mut response = response.await?;
            let date = response
                .headers()
                .get("date")
                .filter(|_| is_to_aws && response.status().is_success());
            if let Some(date) =
                date.and_then(|date| DateTimeParser::new().parse_timestamp(date).ok())
            {
                clock::correct(date, sent);
            }
            let body = read(response.take_body()).await;
            *response.body_mut() = body.map_err(|error| ConnectorError::io(error.into()))?;
            Ok(response)
        })
    }
}

async fn read(body: SdkBody) -> Result<SdkBody, BodyError> {
    let bytes = match Limited::new(body, MAX_REPLY_MIB << 20).collect().await {
        Ok(collected) => collected.to_bytes(),
        Err(error) if error.is::<LengthLimitError>() => return Err(BodyError::TooLarge),
        Err(_) => return Err(BodyError::Truncated),
    };
    if is_truncated_xml(&bytes) { Err(BodyError::Truncated) } else { Ok(bytes.into()) }
}

/// Whether `body` starts as XML and does not end with the closing tag of its root element.
fn is_truncated_xml(body: &[u8]) -> bool {
    let body = body.trim_ascii();
    if !body.starts_with(b"<") {
        return false;
    }
    let mut reader = quick_xml::Reader::from_reader(body);
    loop {
        match reader.read_event() {
            Ok(Event::Start(root)) => {
                return !body.ends_with(format!("</{}>", root.name().0).as_bytes());
            }
            // The root has no content, or this is a web page, which the caller reports as such.
            Ok(Event::Empty(_) | Event::DocType(_)) => return false,
            Ok(Event::Eof) | Err(_) => return true,
            Ok(_) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::is_truncated_xml;

    #[test]
    fn xml_is_truncated_wherever_it_stops_before_its_end() {
        let whole = br#"<?xml version="1.0"?><Reply xmlns="x"><List><a>1</a><a/></List></Reply>"#;
        assert!((1..whole.len()).all(|end| is_truncated_xml(&whole[..end])));
        for body in [whole, &b"<a></a>\n"[..], b"<a/>", b"", br#"{"a":"<b>"}"#] {
            assert!(!is_truncated_xml(body));
        }
    }
}

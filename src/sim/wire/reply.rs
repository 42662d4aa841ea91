//! Encodes replies and errors as XML, JSON or CBOR. A `null` field is left out of all three.

use bytes::Bytes;
use http::{HeaderValue, Response, StatusCode};
use quick_xml::escape::escape;
use serde_json::{Value, json};

use super::{ApiError, ApiRequest, Protocol};
use crate::sim::template::as_text;

pub type ApiReply = Result<Value, ApiError>;

pub fn encode(request: &ApiRequest, mut result: Value, request_id: &str) -> Response<Bytes> {
    drop_nulls(&mut result);
    let action = &request.action;
    let document = match request.protocol {
        Protocol::Query => json!({ format!("{action}Response"): {
            format!("{action}Result"): result,
            "ResponseMetadata": { "RequestId": request_id },
        }}),
        Protocol::Ec2 | Protocol::RestXml => json!({ format!("{action}Response"): result }),
        Protocol::Json | Protocol::Cbor | Protocol::S3 => result,
    };
    respond(request.protocol, &document, request_id)
}

pub fn encode_error(protocol: Protocol, error: &ApiError, request_id: &str) -> Response<Bytes> {
    let ApiError { status, code, message } = error;
    let blame = if *status < 500 { "Sender" } else { "Receiver" };
    let document = match protocol {
        Protocol::Ec2 => json!({ "Response": {
            "Errors": { "Error": { "Code": code, "Message": message } },
            "RequestID": request_id,
        }}),
        Protocol::S3 => {
            json!({ "Error": { "Code": code, "Message": message, "RequestId": request_id } })
        }
        Protocol::Query | Protocol::RestXml => json!({ "ErrorResponse": {
            "Error": { "Type": blame, "Code": code, "Message": message },
            "RequestId": request_id,
        }}),
        Protocol::Json => json!({ "__type": code, "Message": message }),
        Protocol::Cbor => json!({ "__type": code, "message": message }),
    };
    let mut response = respond(protocol, &document, request_id);
    *response.status_mut() = StatusCode::from_u16(*status).unwrap_or(StatusCode::BAD_REQUEST);
    match protocol {
        Protocol::Query | Protocol::Ec2 | Protocol::S3 | Protocol::RestXml => {}
        // SQS also sends the code that it used in the query protocol.
        Protocol::Json if *code == "QueueDoesNotExist" => {
            let legacy = "AWS.SimpleQueueService.NonExistentQueue;Sender";
            set_header(&mut response, "x-amzn-query-error", legacy);
        }
        Protocol::Json => set_header(&mut response, "x-amzn-errortype", code),
        Protocol::Cbor => {
            set_header(&mut response, "x-amzn-query-error", &format!("{code};{blame}"))
        }
    }
    response
}

fn respond(protocol: Protocol, document: &Value, request_id: &str) -> Response<Bytes> {
    let (content_type, body) = match protocol {
        Protocol::S3 if document.is_string() => {
            ("application/json", as_text(document).into_bytes())
        }
        Protocol::Query | Protocol::Ec2 | Protocol::S3 | Protocol::RestXml => {
            let mut xml = String::new();
            write_xml(&mut xml, document);
            ("text/xml", xml.into_bytes())
        }
        Protocol::Json => ("application/x-amz-json-1.1", document.to_string().into_bytes()),
        Protocol::Cbor => {
            // Writing to memory cannot fail, and no CBOR reply holds a number.
            let mut cbor = Vec::new();
            let _ = ciborium::into_writer(document, &mut cbor);
            ("application/cbor", cbor)
        }
    };
    let length = body.len().to_string();
    let mut response = Response::new(body.into());
    set_header(&mut response, "content-type", content_type);
    set_header(&mut response, "content-length", &length);
    set_header(&mut response, "x-amzn-requestid", request_id);
    if protocol == Protocol::Cbor {
        set_header(&mut response, "smithy-protocol", "rpc-v2-cbor");
    }
    response
}

fn set_header(response: &mut Response<Bytes>, name: &'static str, value: &str) {
    if let Ok(value) = HeaderValue::from_str(value) {
        response.headers_mut().insert(name, value);
    }
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        _ => {}
    }
}

fn write_xml(xml: &mut String, value: &Value) {
    match value {
        Value::Null => {}
        Value::String(text) => xml.push_str(&escape(text.as_str())),
        Value::Array(items) => items.iter().for_each(|item| write_element(xml, "member", item)),
        Value::Object(fields) => {
            fields.iter().for_each(|(name, field)| write_element(xml, name, field))
        }
        scalar => xml.push_str(&scalar.to_string()),
    }
}

/// A list under `name[]` repeats the element `name`, where other lists hold `member`s.
fn write_element(xml: &mut String, name: &str, content: &Value) {
    if let (Some(name), Value::Array(items)) = (name.strip_suffix("[]"), content) {
        return items.iter().for_each(|item| write_element(xml, name, item));
    }
    xml.extend(["<", name, ">"]);
    write_xml(xml, content);
    xml.extend(["</", name, ">"]);
}

//! CloudWatch's `PutMetricData` and SNS's `Publish`, with the limits that they enforce.

use std::collections::BTreeMap;

use serde_json::json;

use crate::sim::ids;
use crate::sim::wire::{ApiError, ApiReply, ApiRequest, Params};
use crate::sim::world::World;

const MAX_METRICS: usize = 1000;
const MAX_DIMENSIONS: usize = 30;
const MAX_MESSAGE_BYTES: usize = 256 * 1024;
const SUBJECT_LIMIT: usize = 100;

/// One datum that CloudWatch accepted.
#[derive(Clone, Debug, PartialEq)]
pub struct PublishedMetric {
    pub region: String,
    pub namespace: String,
    pub name: String,
    pub dimensions: BTreeMap<String, String>,
    pub value: f64,
}

/// One message that SNS accepted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublishedMessage {
    pub region: String,
    pub topic_arn: String,
    pub subject: Option<String>,
    pub body: String,
}

/// One invalid datum fails the whole call.
pub fn put_metric_data(world: &mut World, request: &ApiRequest) -> ApiReply {
    let namespace = metric_text(&request.params, "Namespace", 255)?;
    if namespace.starts_with("AWS/") {
        return Err(invalid_value("Namespace"));
    }
    let data = request.params.structures("MetricData");
    if !(1..=MAX_METRICS).contains(&data.len()) {
        return Err(invalid_value("MetricData"));
    }
    let metrics = data.iter().map(|datum| {
        let value = datum.number::<f64>("Value")?.filter(|value| value.is_finite());
        Ok(PublishedMetric {
            region: request.scope.region.clone(),
            namespace: namespace.clone(),
            name: metric_text(datum, "MetricName", 255)?,
            dimensions: dimensions(datum)?,
            value: value.ok_or_else(|| invalid_value("Value"))?,
        })
    });
    world.metrics.extend(metrics.collect::<Result<Vec<_>, ApiError>>()?);
    Ok(json!({}))
}

fn dimensions(datum: &Params) -> Result<BTreeMap<String, String>, ApiError> {
    let given = datum.structures("Dimensions");
    let distinct: BTreeMap<_, _> = (given.iter())
        .map(|dimension| {
            Ok((metric_text(dimension, "Name", 255)?, metric_text(dimension, "Value", 1024)?))
        })
        .collect::<Result<_, ApiError>>()?;
    if given.len() > MAX_DIMENSIONS || distinct.len() < given.len() {
        return Err(invalid_value("Dimensions"));
    }
    Ok(distinct)
}

fn metric_text(params: &Params, name: &str, most: usize) -> Result<String, ApiError> {
    let printable = |text: &str| text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    (params.get(name))
        .filter(|text| !text.trim().is_empty() && text.len() <= most && printable(text))
        .map(str::to_owned)
        .ok_or_else(|| invalid_value(name))
}

fn invalid_value(name: &str) -> ApiError {
    ApiError::new(
        400,
        "InvalidParameterValue",
        format!("The value for parameter {name} is invalid."),
    )
}

/// Every topic exists, but only in the region that its ARN names.
pub fn publish(world: &mut World, request: &ApiRequest) -> ApiReply {
    let params = &request.params;
    let topic = params.get("TopicArn").unwrap_or_default();
    let body = params.get("Message").unwrap_or_default();
    let subject = params.get("Subject");
    let bad_subject = |text: &str| {
        text.is_empty() || text.chars().count() >= SUBJECT_LIMIT || text.contains(char::is_control)
    };
    let rules = [
        (topic.split(':').nth(3) != Some(&request.scope.region), "TopicArn"),
        (body.is_empty(), "Empty message"),
        (body.len() > MAX_MESSAGE_BYTES, "Message too long"),
        (subject.is_some_and(bad_subject), "Subject"),
        (
            topic.ends_with(".fifo") && params.get("MessageGroupId").is_none(),
            "The MessageGroupId parameter is required for FIFO topics",
        ),
    ];
    if let Some((_, problem)) = rules.iter().find(|(broken, _)| *broken) {
        return Err(ApiError::new(
            400,
            "InvalidParameter",
            format!("Invalid parameter: {problem}"),
        ));
    }
    world.messages.push(PublishedMessage {
        region: request.scope.region.clone(),
        topic_arn: topic.into(),
        subject: subject.map(str::to_owned),
        body: body.into(),
    });
    Ok(json!({ "MessageId": ids::uuid((topic, world.messages.len())) }))
}

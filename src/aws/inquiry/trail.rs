//! Looks up CloudTrail's event history.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use crate::aws::convert::present;
use crate::aws::signed::{self, SignedRequest};
use crate::aws::{ApiAction, AwsClient};
use crate::model::Failure;
use crate::model::inquiry::CloudTrailEvent;

/// The most that AWS allows.
const PAGE: i32 = 50;

/// CloudTrail takes one attribute at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CloudTrailLookup<'a> {
    ResourceName(&'a str),
    EventSource(&'a str),
    EventName(&'a str),
    /// Every call that is not a read.
    Writes,
}

impl<'a> CloudTrailLookup<'a> {
    pub fn value(self) -> &'a str {
        match self {
            Self::ResourceName(value) | Self::EventSource(value) | Self::EventName(value) => value,
            Self::Writes => "false",
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct EventList {
    events: Vec<Event>,
    next_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event {
    event_id: Option<String>,
    /// In seconds.
    event_time: Option<f64>,
    event_name: Option<String>,
    username: Option<String>,
    event_source: Option<String>,
    resources: Option<Vec<EventResource>>,
    cloud_trail_event: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct EventResource {
    resource_name: Option<String>,
}

impl AwsClient {
    /// One page, newest first, and the token of the next.
    pub async fn trail_page(
        &self,
        lookup: CloudTrailLookup<'_>,
        window: Option<&RangeInclusive<Timestamp>>,
        token: Option<String>,
    ) -> Result<(Vec<CloudTrailEvent>, Option<String>), Failure> {
        let (action, value) = (ApiAction::LookupEvents, lookup.value());
        let key = match lookup {
            CloudTrailLookup::ResourceName(_) => "ResourceName",
            CloudTrailLookup::EventSource(_) => "EventSource",
            CloudTrailLookup::EventName(_) => "EventName",
            CloudTrailLookup::Writes => "ReadOnly",
        };
        let request = json!({
            "LookupAttributes": [{ "AttributeKey": key, "AttributeValue": value }],
            "StartTime": window.map(|window| window.start().as_second()),
            "EndTime": window.map(|window| window.end().as_second() + 1),
            "MaxResults": PAGE,
            "NextToken": token,
        });
        let subject = if lookup == CloudTrailLookup::Writes { "writes" } else { value };
        let page = self.send(action, Some(subject), |aws| {
            SignedRequest::json(aws, action, "CloudTrail_20131101", request.clone())
                .send(signed::json::<EventList>)
        });
        let page = page.await?;
        Ok((page.events.into_iter().map(trail_event).collect(), present(page.next_token)))
    }
}

fn trail_event(event: Event) -> CloudTrailEvent {
    let time = |seconds: f64| Timestamp::from_millisecond((seconds * 1000.0).round() as i64).ok();
    CloudTrailEvent {
        id: event.event_id.unwrap_or_default(),
        at: event.event_time.and_then(time).unwrap_or_default(),
        name: event.event_name.unwrap_or_default(),
        user_name: present(event.username),
        source: event.event_source.unwrap_or_default(),
        resources: event
            .resources
            .into_iter()
            .flatten()
            .filter_map(|resource| resource.resource_name)
            .collect(),
        record: event.cloud_trail_event.unwrap_or_default(),
    }
}

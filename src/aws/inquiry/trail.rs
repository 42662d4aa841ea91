//! Looks up CloudTrail's event history.

use std::ops::RangeInclusive;

use aws_sdk_cloudtrail::primitives::DateTime;
use aws_sdk_cloudtrail::types::{Event, LookupAttribute, LookupAttributeKey};
use jiff::Timestamp;

use crate::aws::convert::{present, timestamp};
use crate::aws::{ApiAction, AwsClient};
use crate::model::inquiry::CloudTrailEvent;
use crate::model::{Cause, Failure};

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

impl AwsClient {
    /// One page, newest first, and the token of the next.
    pub async fn trail_page(
        &self,
        lookup: CloudTrailLookup<'_>,
        window: Option<&RangeInclusive<Timestamp>>,
        token: Option<String>,
    ) -> Result<(Vec<CloudTrailEvent>, Option<String>), Failure> {
        let value = lookup.value();
        let key = match lookup {
            CloudTrailLookup::ResourceName(_) => LookupAttributeKey::ResourceName,
            CloudTrailLookup::EventSource(_) => LookupAttributeKey::EventSource,
            CloudTrailLookup::EventName(_) => LookupAttributeKey::EventName,
            CloudTrailLookup::Writes => LookupAttributeKey::ReadOnly,
        };
        let attribute =
            (LookupAttribute::builder().attribute_key(key).attribute_value(value).build())
                .map_err(|error| Failure::new(Cause::Other, error.to_string()))?;
        let start = window.map(|it| DateTime::from_secs(it.start().as_second()));
        let end = window.map(|it| DateTime::from_secs(it.end().as_second() + 1));
        let subject = if lookup == CloudTrailLookup::Writes { "writes" } else { value };
        let page = self.send(ApiAction::LookupEvents, Some(subject), |aws| {
            let call = aws.cloudtrail().lookup_events().lookup_attributes(attribute.clone());
            let call = call.set_start_time(start).set_end_time(end);
            call.max_results(PAGE).set_next_token(token.clone()).send()
        });
        let page = page.await?;
        Ok((page.events.into_iter().flatten().map(trail_event).collect(), present(page.next_token)))
    }
}

fn trail_event(event: Event) -> CloudTrailEvent {
    CloudTrailEvent {
        id: event.event_id.unwrap_or_default(),
        at: event.event_time.and_then(timestamp).unwrap_or_default(),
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

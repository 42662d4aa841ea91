//! Sends a scan's metrics to CloudWatch and its message to SNS.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::signed::{self, SignedRequest, without_nulls};
use super::{ApiAction, AwsClient};
use crate::model::{Datum, Failure};

/// The most that one `PutMetricData` takes.
const DATA_PER_CALL: usize = 1_000;
pub(super) const SNS_VERSION: &str = "2010-03-31";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TopicArn {
    arn: String,
    region: String,
}

impl TopicArn {
    /// A topic is reached only in its own region.
    pub fn region(&self) -> &str {
        &self.region
    }
}

impl FromStr for TopicArn {
    type Err = &'static str;

    fn from_str(arn: &str) -> Result<Self, Self::Err> {
        let is_region =
            |it: &str| it.split('-').all(|word| is_word(word, char::is_ascii_alphanumeric));
        match arn.split(':').collect::<Vec<_>>()[..] {
            ["arn", _, "sns", region, account, name]
                if is_region(region)
                    && is_word(account, char::is_ascii_digit)
                    && !name.is_empty() =>
            {
                Ok(Self { arn: arn.to_owned(), region: region.to_owned() })
            }
            _ => Err("give the topic's ARN, such as arn:aws:sns:eu-west-1:111122223333:drift"),
        }
    }
}

fn is_word(text: &str, allows: fn(&char) -> bool) -> bool {
    !text.is_empty() && text.chars().all(|character| allows(&character))
}

impl fmt::Display for TopicArn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.arn)
    }
}

/// A reply without this part did not come from SNS.
#[derive(Deserialize)]
struct Published {
    #[serde(rename = "PublishResult")]
    _result: IgnoredAny,
}

/// CloudWatch answers with no body, or with no member.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Accepted {}

impl AwsClient {
    pub async fn put_metrics(&self, namespace: &str, data: Vec<Datum>) -> Result<(), Failure> {
        let action = ApiAction::PutMetricData;
        let datum = |Datum { name, dimensions, value }| {
            let dimension = |(name, value)| json!({ "Name": name, "Value": value });
            let dimensions = dimensions.into_iter().map(dimension).collect_vec();
            without_nulls(json!({
                "MetricName": name,
                "Dimensions": Some(dimensions).filter(|all| !all.is_empty()),
                "Value": value,
                "Unit": "Count",
            }))
        };
        for batch in data.into_iter().map(datum).collect_vec().chunks(DATA_PER_CALL) {
            self.send(action, Some(namespace), |aws| {
                let request = json!({ "Namespace": namespace, "MetricData": batch });
                SignedRequest::json(aws, action, "GraniteServiceVersion20100801", request)
                    .send(|body| if body.is_empty() { Ok(Accepted {}) } else { signed::json(body) })
            })
            .await?;
        }
        Ok(())
    }

    pub async fn publish(
        &self,
        topic: &TopicArn,
        subject: &str,
        body: &str,
    ) -> Result<(), Failure> {
        let action = ApiAction::Publish;
        let fifo_id = topic.arn.ends_with(".fifo").then(|| self.now().as_millisecond().to_string());
        let parameters = [
            ("TopicArn", Some(&*topic.arn)),
            ("Message", Some(body)),
            ("Subject", Some(subject)),
            ("MessageDeduplicationId", fifo_id.as_deref()),
            ("MessageGroupId", fifo_id.as_ref().and(Some("cfndrift"))),
        ];
        let reply = self.send(action, Some(&topic.arn), |aws| {
            SignedRequest::query(aws, action, SNS_VERSION, &parameters)
                .send(signed::xml::<Published>)
        });
        reply.await.map(drop)
    }
}

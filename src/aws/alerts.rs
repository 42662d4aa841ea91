//! Sends a scan's metrics to CloudWatch and its message to SNS.

use std::fmt;
use std::str::FromStr;

use aws_sdk_cloudwatch::types::{Dimension, MetricDatum, StandardUnit};

use super::{ApiAction, AwsClient};
use crate::model::{Datum, Failure};

/// The most that one `PutMetricData` takes.
const DATA_PER_CALL: usize = 1_000;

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

impl AwsClient {
    pub async fn put_metrics(&self, namespace: &str, data: Vec<Datum>) -> Result<(), Failure> {
        let datum = |Datum { name, dimensions, value }| {
            let dimension = |(name, value)| Dimension::builder().name(name).value(value).build();
            let dimensions: Vec<_> = dimensions.into_iter().map(dimension).collect();
            MetricDatum::builder()
                .metric_name(name)
                .set_dimensions(Some(dimensions).filter(|all| !all.is_empty()))
                .unit(StandardUnit::Count)
                .value(value.into())
                .build()
        };
        let data: Vec<_> = data.into_iter().map(datum).collect();
        for batch in data.chunks(DATA_PER_CALL) {
            self.send(ApiAction::PutMetricData, Some(namespace), |aws| {
                let call = aws.cloudwatch().put_metric_data().namespace(namespace);
                call.set_metric_data(Some(batch.to_vec())).send()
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
        let fifo_id = topic.arn.ends_with(".fifo").then(|| self.now().as_millisecond().to_string());
        self.send(ApiAction::Publish, Some(&topic.arn), |aws| {
            (aws.sns().publish().topic_arn(&topic.arn).subject(subject).message(body))
                .set_message_group_id(fifo_id.as_ref().map(|_| "cfndrift".to_owned()))
                .set_message_deduplication_id(fifo_id.clone())
                .send()
        })
        .await
        .map(drop)
    }
}

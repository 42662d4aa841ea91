//! A log group's metric filters, which Cloud Control lists only for a whole region.

use futures_util::TryFutureExt;
use serde::Deserialize;
use serde_json::json;

use super::{ItemPage, unless_missing};
use crate::aws::signed::{self, SignedRequest};
use crate::aws::{ApiAction, AwsClient};
use crate::model::Failure;
use crate::model::live::LiveItems;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct FilterList {
    metric_filters: Vec<MetricFilter>,
    next_token: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct MetricFilter {
    filter_name: String,
    #[serde(default)]
    filter_pattern: String,
}

pub async fn metric_filters(client: &AwsClient, group: &str) -> Result<LiveItems, Failure> {
    let action = ApiAction::DescribeMetricFilters;
    let item = |MetricFilter { filter_name, filter_pattern }| json!({ "Identifier": format!("{group}|{filter_name}"), "FilterPattern": filter_pattern });
    let page = |list: FilterList| ItemPage {
        items: list.metric_filters.into_iter().map(item).collect(),
        next: list.next_token,
    };
    let items = client.all_items(action, group, |aws, token| {
        let request = json!({ "logGroupName": group, "nextToken": token });
        let request = SignedRequest::json(aws, action, "Logs_20140328", request);
        unless_missing("ResourceNotFoundException", request.send(signed::json).map_ok(page))
    });
    items.await
}

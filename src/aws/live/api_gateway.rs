//! The resources and methods of a REST API, which Cloud Control does not list.

use std::collections::BTreeMap;

use futures_util::TryFutureExt;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{ItemPage, unless_missing};
use crate::aws::signed::{self, SignedRequest, encode};
use crate::aws::{ApiAction, AwsClient};
use crate::model::Failure;
use crate::model::live::LiveItems;

#[derive(Debug, Deserialize)]
struct ResourceList {
    item: Vec<ApiResource>,
    position: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ApiResource {
    id: String,
    path: String,
    #[serde(default)]
    resource_methods: BTreeMap<String, Value>,
}

pub async fn resources(client: &AwsClient, api: &str) -> Result<LiveItems, Failure> {
    let item = |ApiResource { id, path, resource_methods }| {
        let methods = resource_methods.into_iter();
        let methods: Value =
            methods.map(|(name, method)| (name, method["authorizationType"].clone())).collect();
        json!({ "Identifier": format!("{api}|{id}"), "ResourceId": id, "Path": path, "Methods": methods })
    };
    let page = |list: ResourceList| ItemPage {
        items: list.item.into_iter().map(item).collect(),
        next: list.position,
    };
    let items = client.all_items(ApiAction::GetResources, api, |aws, position| {
        let after = position.map(|it| format!("&position={}", encode(&it))).unwrap_or_default();
        let path = format!("/restapis/{}/resources?embed=methods&limit=500{after}", encode(api));
        // Without this header the reply is in HAL.
        let request = SignedRequest::get(aws, ApiAction::GetResources, path)
            .header("accept", "application/json");
        unless_missing("NotFoundException", request.send(signed::json).map_ok(page))
    });
    items.await
}

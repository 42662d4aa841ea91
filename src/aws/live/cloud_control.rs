//! A resource's model, and the children of a parent.

use aws_sdk_cloudcontrol::operation::list_resources::ListResourcesOutput;
use futures_util::TryFutureExt;
use futures_util::future::try_join_all;
use serde_json::{Map, Value, json};

use super::{ItemPage, if_whole};
use crate::aws::{ApiAction, AwsClient};
use crate::model::live::LiveItems;
use crate::model::{Cause, Failure};

/// The model's properties, which are a JSON object.
pub async fn model(
    client: &AwsClient,
    resource_type: &str,
    identifier: &str,
) -> Result<Map<String, Value>, Failure> {
    let reply = client.send(ApiAction::GetResource, Some(resource_type), |aws| {
        let call =
            aws.cloudcontrol().get_resource().type_name(resource_type).identifier(identifier);
        let properties = call
            .send()
            .map_ok(|reply| serde_json::from_str(reply.resource_description()?.properties()?).ok());
        if_whole(properties, Option::is_some)
    });
    Ok(reply.await?.unwrap_or_default())
}

/// Only the children that are not `is_known` are read, since a list has little but identifiers.
pub async fn children(
    client: &AwsClient,
    child_type: &str,
    (link, parent): (&str, &str),
    is_known: &(dyn Fn(&str) -> bool + Sync),
) -> Result<LiveItems, Failure> {
    let page = |reply: ListResourcesOutput| {
        let listed = reply.resource_descriptions.into_iter().flatten();
        Some(ItemPage {
            items: listed.filter_map(|child| child.identifier).collect(),
            next: reply.next_token,
        })
    };
    let identifiers = client.all_items(ApiAction::ListResources, child_type, |aws, token| {
        let call = aws.cloudcontrol().list_resources().type_name(child_type);
        let call = call.resource_model(json!({ link: parent }).to_string()).set_next_token(token);
        if_whole(call.send(), |reply| reply.type_name.is_some()).map_ok(page)
    });
    let describe = async |identifier: String| {
        let mut item = Map::from_iter([("Identifier".to_owned(), identifier.as_str().into())]);
        if !identifier.split('|').any(|part| part != parent && is_known(part)) {
            match model(client, child_type, &identifier).await {
                Ok(properties) => {
                    item.extend(properties.into_iter().filter(|(key, _)| key != link))
                }
                Err(failure) if failure.cause == Cause::NotFound => {}
                Err(failure) => return Err(failure),
            }
        }
        Ok(item.into())
    };
    try_join_all(identifiers.await?.into_iter().flatten().map(describe)).await.map(Some)
}

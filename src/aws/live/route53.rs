//! The record sets of one name in a hosted zone.

use aws_sdk_route53::operation::list_resource_record_sets::ListResourceRecordSetsOutput;
use aws_sdk_route53::types::{ResourceRecordSet, RrType};
use futures_util::TryFutureExt;
use itertools::Itertools;

use serde_json::{Value, json};

use super::{ItemPage, if_whole, unless_missing, without_nulls};
use crate::aws::{ApiAction, AwsClient};
use crate::model::live::{LiveItems, domain};
use crate::model::{Cause, Failure};

/// A listing starts at a name and runs on through the zone, so most of a long page is wasted.
const PAGE_SIZE: i32 = 20;

/// `zone` is an id, or a name if it ends in a dot.
pub async fn record_sets(client: &AwsClient, zone: &str, name: &str) -> Result<LiveItems, Failure> {
    let zone = match zone.ends_with('.') {
        true => zone_id(client, zone).await?,
        false => Some(zone.to_owned()),
    };
    let Some(zone) = zone else { return Ok(None) };
    let items = client.all_items(ApiAction::ListResourceRecordSets, name, |aws, token| {
        let (kind, identifier) = token.as_deref().and_then(|it| it.split_once(' ')).unzip();
        let call = (aws.route53().list_resource_record_sets())
            .hosted_zone_id(&zone)
            .start_record_name(name)
            .set_start_record_type(kind.map(RrType::from))
            .set_start_record_identifier(identifier.filter(|it| !it.is_empty()).map(str::to_owned))
            .max_items(PAGE_SIZE);
        // Route 53 always says how long the page could be.
        let is_whole = |reply: &ListResourceRecordSetsOutput| {
            reply.max_items > 0 && (!reply.is_truncated || reply.next_record_name.is_some())
        };
        unless_missing(
            "NoSuchHostedZone",
            if_whole(call.send(), is_whole).map_ok(|reply| page(&reply, name)),
        )
    });
    items.await
}

/// The token holds the next record's type and set identifier, while its name is still `name`.
fn page(reply: &ListResourceRecordSetsOutput, name: &str) -> ItemPage<Value> {
    let records = reply.resource_record_sets().iter().filter(|it| domain(it.name()) == name);
    let continues = reply.next_record_name().is_some_and(|next| domain(next) == name);
    let next = reply.next_record_type().filter(|_| continues).map(|kind| {
        format!("{} {}", kind.as_str(), reply.next_record_identifier().unwrap_or_default())
    });
    ItemPage { items: records.map(record_set).collect(), next }
}

fn record_set(record: &ResourceRecordSet) -> Value {
    let values = record.resource_records().iter().map(|it| it.value()).collect_vec();
    without_nulls(json!({
        "Name": domain(record.name()),
        "Type": record.r#type().as_str(),
        "TTL": record.ttl(),
        "ResourceRecords": (!values.is_empty()).then_some(values),
        "AliasTarget": record.alias_target().map(|alias| json!({
            "DNSName": domain(alias.dns_name()),
            "HostedZoneId": alias.hosted_zone_id(),
            "EvaluateTargetHealth": alias.evaluate_target_health(),
        })),
        "SetIdentifier": record.set_identifier(),
        "Weight": record.weight(),
        "Region": record.region().map(|it| it.as_str()),
        "Failover": record.failover().map(|it| it.as_str()),
        "HealthCheckId": record.health_check_id(),
        "MultiValueAnswer": record.multi_value_answer(),
        "CidrRoutingConfig": record.cidr_routing_config().map(|config| json!({
            "CollectionId": config.collection_id(),
            "LocationName": config.location_name(),
        })),
        "GeoProximityLocation": record.geo_proximity_location().map(|location| without_nulls(json!({
            "AWSRegion": location.aws_region(),
            "LocalZoneGroup": location.local_zone_group(),
            "Bias": location.bias(),
            "Coordinates": location.coordinates().map(|point| json!({
                "Latitude": point.latitude(),
                "Longitude": point.longitude(),
            })),
        }))),
        "GeoLocation": record.geo_location().map(|location| without_nulls(json!({
            "ContinentCode": location.continent_code(),
            "CountryCode": location.country_code(),
            "SubdivisionCode": location.subdivision_code(),
        }))),
    }))
}

/// The listing starts at the name, so the first two zones show whether the name is unique.
async fn zone_id(client: &AwsClient, name: &str) -> Result<Option<String>, Failure> {
    let reply = client.send(ApiAction::ListHostedZonesByName, Some(name), |aws| {
        let call = aws.route53().list_hosted_zones_by_name().dns_name(name).max_items(2).send();
        if_whole(call, |reply| {
            reply.max_items > 0 && (!reply.is_truncated || !reply.hosted_zones.is_empty())
        })
    });
    let zones = reply.await?.hosted_zones;
    let named = zones.into_iter().filter(|zone| domain(zone.name()) == domain(name));
    named.map(|zone| zone.id).at_most_one().map_err(|_| {
        let message =
            format!("Several hosted zones are named \"{name}\". Use HostedZoneId in the record.");
        Failure::new(Cause::Other, message)
    })
}

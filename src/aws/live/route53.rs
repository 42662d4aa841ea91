//! The record sets of one name in a hosted zone.

use futures_util::TryFutureExt;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{ItemPage, if_whole, unless_missing, without_nulls};
use crate::aws::signed::{SignedRequest, XmlList, encode, form, xml};
use crate::aws::{ApiAction, AwsClient};
use crate::model::live::{LiveItems, domain};
use crate::model::{Cause, Failure};

const API: &str = "/2013-04-01";
/// A listing starts at a name and runs on through the zone, so most of a long page is wasted.
const PAGE_SIZE: &str = "20";

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct RecordSetList {
    resource_record_sets: XmlList<RecordSet>,
    is_truncated: bool,
    next_record_name: Option<String>,
    next_record_type: Option<String>,
    next_record_identifier: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct RecordSet {
    name: String,
    r#type: String,
    #[serde(rename = "TTL")]
    ttl: Option<i64>,
    resource_records: Option<XmlList<Record>>,
    alias_target: Option<AliasTarget>,
    set_identifier: Option<String>,
    weight: Option<i64>,
    region: Option<String>,
    failover: Option<String>,
    health_check_id: Option<String>,
    multi_value_answer: Option<bool>,
    cidr_routing_config: Option<CidrRoutingConfig>,
    geo_proximity_location: Option<GeoProximityLocation>,
    geo_location: Option<GeoLocation>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Record {
    value: String,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct AliasTarget {
    #[serde(rename = "DNSName")]
    dns_name: String,
    hosted_zone_id: String,
    #[serde(default)]
    evaluate_target_health: bool,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct CidrRoutingConfig {
    collection_id: String,
    location_name: String,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct GeoProximityLocation {
    #[serde(rename = "AWSRegion")]
    aws_region: Option<String>,
    local_zone_group: Option<String>,
    bias: Option<i32>,
    coordinates: Option<Coordinates>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Coordinates {
    latitude: String,
    longitude: String,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct GeoLocation {
    continent_code: Option<String>,
    country_code: Option<String>,
    subdivision_code: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ZoneList {
    hosted_zones: XmlList<Zone>,
    is_truncated: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Zone {
    id: String,
    name: String,
}

/// `zone` is an id, or a name if it ends in a dot.
pub async fn record_sets(client: &AwsClient, zone: &str, name: &str) -> Result<LiveItems, Failure> {
    let zone = match zone.ends_with('.') {
        true => zone_id(client, zone).await?,
        false => Some(zone.to_owned()),
    };
    let Some(zone) = zone else { return Ok(None) };
    let id = zone.trim_start_matches('/');
    let id = encode(id.strip_prefix("hostedzone/").unwrap_or(id));
    let action = ApiAction::ListResourceRecordSets;
    let items = client.all_items(action, name, |aws, token| {
        let (kind, identifier) = token.as_deref().and_then(|token| token.split_once(' ')).unzip();
        let query = form(&[
            ("name", Some(name)),
            ("type", kind),
            ("identifier", identifier.filter(|identifier| !identifier.is_empty())),
            ("maxitems", Some(PAGE_SIZE)),
        ]);
        let path = format!("{API}/hostedzone/{id}/rrset?{query}");
        let is_whole = |list: &RecordSetList| {
            !list.is_truncated || list.next_record_name.is_some() && list.next_record_type.is_some()
        };
        let call = if_whole(SignedRequest::get(aws, action, path).send(xml), is_whole);
        unless_missing("NoSuchHostedZone", call.map_ok(|list| page(list, name)))
    });
    items.await
}

/// The token holds the next record's type and set identifier, while its name is still `name`.
fn page(list: RecordSetList, name: &str) -> ItemPage<Value> {
    let sets = list.resource_record_sets.items.into_iter().filter(|set| domain(&set.name) == name);
    let continues = list.next_record_name.is_some_and(|next| domain(&next) == name);
    let next = (list.next_record_type.filter(|_| continues))
        .map(|kind| format!("{kind} {}", list.next_record_identifier.unwrap_or_default()));
    ItemPage { items: sets.map(record_set).collect(), next }
}

fn record_set(set: RecordSet) -> Value {
    let records = set.resource_records.into_iter().flat_map(|list| list.items);
    let values = records.map(|record| record.value).collect_vec();
    let alias =
        set.alias_target.map(|alias| AliasTarget { dns_name: domain(&alias.dns_name), ..alias });
    without_nulls(json!({
        "Name": domain(&set.name),
        "Type": set.r#type,
        "TTL": set.ttl,
        "ResourceRecords": (!values.is_empty()).then_some(values),
        "AliasTarget": alias,
        "SetIdentifier": set.set_identifier,
        "Weight": set.weight,
        "Region": set.region,
        "Failover": set.failover,
        "HealthCheckId": set.health_check_id,
        "MultiValueAnswer": set.multi_value_answer,
        "CidrRoutingConfig": set.cidr_routing_config,
        "GeoProximityLocation": without_nulls(json!(set.geo_proximity_location)),
        "GeoLocation": without_nulls(json!(set.geo_location)),
    }))
}

/// The listing starts at the name, so the first two zones show whether the name is unique.
async fn zone_id(client: &AwsClient, name: &str) -> Result<Option<String>, Failure> {
    let action = ApiAction::ListHostedZonesByName;
    let reply = client.send(action, Some(name), |aws| {
        let path = format!("{API}/hostedzonesbyname?dnsname={}&maxitems=2", encode(name));
        if_whole(SignedRequest::get(aws, action, path).send(xml), |list: &ZoneList| {
            !list.is_truncated || !list.hosted_zones.items.is_empty()
        })
    });
    let zones = reply.await?.hosted_zones.items;
    let named = zones.into_iter().filter(|zone| domain(&zone.name) == domain(name));
    named.map(|zone| zone.id).at_most_one().map_err(|_| {
        let message =
            format!("Several hosted zones are named \"{name}\". Use HostedZoneId in the record.");
        Failure::new(Cause::Other, message)
    })
}

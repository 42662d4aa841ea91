//! Hosted zones and their record sets.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::sim::ids;
use crate::sim::services::merged;
use crate::sim::template::as_text;
use crate::sim::wire::{ApiError, ApiReply, ApiRequest};
use crate::sim::world::{ServiceView, World, items};

const ZONE: &str = "AWS::Route53::HostedZone";
const RECORDS_BY_ZONE_ID: &[(&str, &str)] = &[
    ("AWS::Route53::RecordSet", "HostedZoneId"),
    ("AWS::Route53::RecordSetGroup", "HostedZoneId"),
];
const COPIED: [&str; 7] =
    ["SetIdentifier", "Weight", "Region", "Failover", "MultiValueAnswer", "TTL", "HealthCheckId"];

/// The name is where the listing starts, and not a filter.
pub fn list_zones_by_name(world: &World, request: &ApiRequest) -> ApiReply {
    let start = request.params.get("dnsname").map(|name| sort_key(&stored_name(name)));
    let most = request.params.number("maxitems")?.unwrap_or(100);
    let mut zones = (zones(ServiceView::of_account(world, &request.scope)).into_iter())
        .filter(|(name, _)| start.as_ref().is_none_or(|start| sort_key(name) >= *start));
    let page: Value = (zones.by_ref().take(most))
        .map(|(name, id)| json!({ "Id": format!("/hostedzone/{id}"), "Name": name, "CallerReference": id }))
        .collect();
    let (next_name, next_id) = zones.next().unzip();
    Ok(json!({
        "HostedZones": { "HostedZone[]": page },
        "IsTruncated": next_id.is_some(),
        "NextDNSName": next_name,
        "NextHostedZoneId": next_id,
        "MaxItems": most,
    }))
}

/// The name, type and identifier are where the listing starts, and not a filter.
pub fn list_record_sets(world: &World, request: &ApiRequest) -> ApiReply {
    let (view, params) = (ServiceView::of_account(world, &request.scope), &request.params);
    let zone = params.require("HostedZoneId")?;
    let zones = zones(view);
    let apex = zones.iter().find(|(_, id)| id == zone).map(|(name, _)| name);
    if apex.is_none() && !view.exists(ZONE, zone, RECORDS_BY_ZONE_ID) {
        let message = format!("No hosted zone found with ID: {zone}");
        return Err(ApiError::new(404, "NoSuchHostedZone", message));
    }
    let in_zone = |record: &Value| match record["HostedZoneName"].as_str() {
        Some(name) => apex == Some(&stored_name(name)),
        None => record["HostedZoneId"] == zone,
    };
    let name_servers = apex.map(|name| {
        json!({ "Name": name, "Type": "NS", "TTL": 172_800, "ResourceRecords": ["ns-1.awsdns-01.org."] })
    });
    let position = |name: Option<&str>, kind: Option<&str>, identifier: Option<&str>| {
        (name.map(sort_key), kind.map(str::to_owned), identifier.map(str::to_owned))
    };
    let position_of = |it: &Value| {
        position(it["Name"].as_str(), it["Type"].as_str(), it["SetIdentifier"].as_str())
    };
    let name = params.get("name").map(stored_name);
    let start = position(name.as_deref(), params.get("type"), params.get("identifier"));
    let mut records = (declared_records(view).filter(in_zone).chain(name_servers))
        .map(|declared| record_set(&declared))
        .filter(|record| position_of(record) >= start)
        .sorted_by_key(position_of);
    let most = params.number("maxitems")?.unwrap_or(300).min(world.limits.page_size).max(1);
    let page: Value = records.by_ref().take(most).collect();
    let next = records.next().unwrap_or_default();
    Ok(json!({
        "ResourceRecordSets": { "ResourceRecordSet[]": page },
        "IsTruncated": !next.is_null(),
        "NextRecordName": next["Name"],
        "NextRecordType": next["Type"],
        "NextRecordIdentifier": next["SetIdentifier"],
        "MaxItems": most,
    }))
}

/// Names and ids. A zone that a record names, and that no stack holds, is taken to exist.
fn zones(view: ServiceView<'_>) -> Vec<(String, String)> {
    let name = |properties: &Value, property| properties[property].as_str().map(stored_name);
    let deployed = (view.all().filter(|it| it.kind == ZONE))
        .filter_map(|zone| Some((name(zone.properties, "Name")?, zone.id.to_owned())));
    let declared = |kind: &str, property| {
        let resources =
            view.stack_resources().filter(|(_, it)| it.blueprint.kind.starts_with(kind));
        resources.filter_map(|(_, it)| name(&it.expected, property)).collect_vec()
    };
    let held = declared(ZONE, "Name");
    let implied = (declared("AWS::Route53::RecordSet", "HostedZoneName").into_iter().unique())
        .filter(|name| !held.contains(name))
        .map(|name| (name.clone(), format!("Z0{}", ids::suffix(name))));
    deployed.chain(implied).sorted_by_key(|(name, _)| sort_key(name)).collect()
}

/// Each record of a group takes the group's zone.
fn declared_records(view: ServiceView<'_>) -> impl Iterator<Item = Value> {
    view.all().flat_map(|it| match it.kind {
        "AWS::Route53::RecordSet" => vec![it.properties.clone()],
        "AWS::Route53::RecordSetGroup" => (items(&it.properties["RecordSets"]).iter())
            .map(|record| merged(it.properties.clone(), record.clone()))
            .collect(),
        _ => Vec::new(),
    })
}

fn record_set(declared: &Value) -> Value {
    let mut record =
        json!({ "Name": stored_name(&as_text(&declared["Name"])), "Type": declared["Type"] });
    for name in COPIED {
        record[name] = declared.get(name).map(as_text).into();
    }
    for name in ["GeoLocation", "GeoProximityLocation", "CidrRoutingConfig"] {
        record[name] = declared[name].clone();
    }
    if let Some(values) = declared.get("ResourceRecords") {
        // Route 53 does not keep the order of values.
        let values: Value = items(values).iter().rev().map(|it| json!({ "Value": it })).collect();
        record["ResourceRecords"] = json!({ "ResourceRecord[]": values });
    }
    if let Some(alias) = declared.get("AliasTarget") {
        record["AliasTarget"] = json!({
            "HostedZoneId": alias["HostedZoneId"],
            "DNSName": stored_name(&as_text(&alias["DNSName"])),
            "EvaluateTargetHealth": as_text(&alias["EvaluateTargetHealth"]) == "true",
        });
    }
    record
}

fn stored_name(name: &str) -> String {
    format!("{}.", name.trim_end_matches('.').to_lowercase().replace('*', r"\052"))
}

/// Names sort by their labels, last label first.
fn sort_key(name: &str) -> String {
    name.rsplit('.').join(".") + "."
}

//! Route 53 records. A zone is not searched for additions: many tools write to a zone.

use std::net::IpAddr;

use itertools::Itertools;
use serde_json::Value;

use super::{ItemsByRead, LiveList, LiveReader};
use crate::catalog::values::{
    UNKNOWN, elements, has_known_target, holds_unknown, member, text, update,
};
use crate::model::Declaration;
use crate::model::live::{LiveRead, domain};

const GROUP: &str = "AWS::Route53::RecordSetGroup";
const SETTINGS: [&str; 8] = [
    "TTL",
    "Weight",
    "Region",
    "Failover",
    "HealthCheckId",
    "GeoLocation",
    "GeoProximityLocation",
    "CidrRoutingConfig",
];

pub struct RecordSets;

impl LiveReader for RecordSets {
    fn checks(&self) -> &'static [&'static str] {
        &["AWS::Route53::RecordSet", GROUP]
    }

    fn needs(&self, resource_type: &str) -> &'static [&'static str] {
        if resource_type == GROUP { &["RecordSets"] } else { &["Name"] }
    }

    fn lists(&self, _: &Declaration) -> Vec<LiveList> {
        Vec::new()
    }

    fn reads(&self, resource: &Declaration) -> Vec<LiveRead> {
        let declared = &resource.properties;
        let records = declared.get("RecordSets").unwrap_or(declared);
        elements(records).iter().map(|record| read(record, declared)).collect()
    }

    fn actual(&self, resource: &Declaration, items: ItemsByRead<'_>) -> Option<Value> {
        let declared = &resource.properties;
        let current = |record: &Value| {
            if holds_unknown(&identity(record).into()) || !has_known_target(&read(record, declared))
            {
                return Some(record.clone());
            }
            let mut live = items(&read(record, declared)).iter();
            Some(current(record, live.find(|it| identity(it) == identity(record))?))
        };
        let Some(records) = declared.get("RecordSets") else { return current(declared) };
        let mut actual = declared.clone();
        *actual.get_mut("RecordSets")? = elements(records).iter().filter_map(current).collect();
        Some(actual)
    }
}

fn read(record: &Value, group: &Value) -> LiveRead {
    let property = |key| member(record, key).or_else(|| member(group, key));
    let id = property("HostedZoneId").map(|id| id.trim_start_matches("/hostedzone/").to_owned());
    let zone = id.or_else(|| property("HostedZoneName").map(|name| domain(&name)));
    let name = member(record, "Name").map(|name| domain(&name));
    let unknown = || UNKNOWN.to_owned();
    LiveRead::RecordSets { zone: zone.unwrap_or_else(unknown), name: name.unwrap_or_else(unknown) }
}

/// What tells apart the records of one name.
fn identity(record: &Value) -> Vec<Option<String>> {
    vec![member(record, "Type"), member(record, "SetIdentifier")]
}

fn current(declared: &Value, live: &Value) -> Value {
    let mut actual = declared.clone();
    let is_multi_value = |record: &Value| text(&record["MultiValueAnswer"]) == "true";
    if is_multi_value(declared) != is_multi_value(live) {
        update(&mut actual, "MultiValueAnswer", &is_multi_value(live).into());
    }
    // Route 53 gives a bias of 0 where none was set.
    let mut live = live.clone();
    if declared["GeoProximityLocation"]["Bias"].is_null()
        && live["GeoProximityLocation"]["Bias"] == 0
    {
        update(&mut live["GeoProximityLocation"], "Bias", &Value::Null);
    }
    let live = &live;
    SETTINGS.iter().for_each(|key| update(&mut actual, key, &live[key]));
    if values(declared) != values(live) {
        update(&mut actual, "ResourceRecords", &live["ResourceRecords"]);
    }
    let [ours, theirs] = [declared, live].map(|record| &record["AliasTarget"]);
    // The console adds this prefix. Without it, a classic load balancer has no IPv6 address.
    let prefix = if declared["Type"] == "AAAA"
        && text(&ours["DNSName"]).to_lowercase().starts_with("dualstack.")
    {
        ""
    } else {
        "dualstack."
    };
    let target = |alias: &Value| domain(&text(&alias["DNSName"])).replace(prefix, "");
    let evaluates = |alias: &Value| text(&alias["EvaluateTargetHealth"]) == "true";
    let zone = |alias: &Value| text(&alias["HostedZoneId"]).replace("/hostedzone/", "");
    if target(ours) != target(theirs)
        || zone(ours) != zone(theirs)
        || evaluates(ours) != evaluates(theirs)
    {
        let mut theirs = theirs.clone();
        if ours["EvaluateTargetHealth"].is_null() && !evaluates(&theirs) {
            update(&mut theirs, "EvaluateTargetHealth", &Value::Null);
        }
        update(&mut actual, "AliasTarget", &theirs);
    }
    actual
}

/// A record's values, in one order and spelling.
fn values(record: &Value) -> Vec<String> {
    let canonical = |value: String| match text(&record["Type"]).as_str() {
        "AAAA" => value.parse::<IpAddr>().map_or(value, |address| address.to_string()),
        "SPF" | "TXT" => value.replace("\" \"", "\"\""),
        "CNAME" | "MX" | "NS" | "PTR" | "SRV" => domain(&value),
        _ => value,
    };
    elements(&record["ResourceRecords"]).iter().map(text).map(canonical).sorted().collect()
}

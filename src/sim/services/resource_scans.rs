//! Resource scans. A scan lists the resources as they are now, whenever it ran.

use std::time::Duration;

use serde_json::{Value, json};

use super::live::ec2;
use super::page;
use crate::sim::HOME_ACCOUNT;
use crate::sim::blueprint::ResourceScanBlueprint;
use crate::sim::clock::SimulatedTime;
use crate::sim::ids::{self, AccountRegion};
use crate::sim::wire::{ApiError, ApiReply, ApiRequest};
use crate::sim::world::{ServiceView, StartedScan, World};

const SCANS_PER_DAY: usize = 10;
const DAY: Duration = Duration::from_hours(24);
const LIFETIME: Duration = Duration::from_hours(30 * 24);

struct ScanState<'a> {
    id: String,
    started: SimulatedTime,
    status: &'static str,
    failure: Option<&'a str>,
}

pub fn start(world: &mut World, request: &ApiRequest) -> ApiReply {
    let (scope, token) = (&request.scope, request.params.get("ClientRequestToken"));
    let repeats = |it: &&StartedScan| token.is_some() && it.token.as_deref() == token;
    if let Some(earlier) = world.started_scans.iter().find(repeats) {
        return Ok(json!({ "ResourceScanId": scan_id(scope, earlier.started) }));
    }
    let scans = scans(world, scope);
    if scans.iter().any(|scan| scan.status == "IN_PROGRESS") {
        return Err(in_progress());
    }
    if scans.iter().filter(|scan| world.now.since(scan.started) < DAY).count() >= SCANS_PER_DAY {
        let message = "The limit on resource scans for one day has been reached";
        return Err(ApiError::new(400, "ResourceScanLimitExceeded", message));
    }
    let token = token.map(str::to_owned);
    world.started_scans.push(StartedScan { scope: scope.clone(), started: world.now, token });
    Ok(json!({ "ResourceScanId": scan_id(scope, world.now) }))
}

pub fn list(world: &World, request: &ApiRequest) -> ApiReply {
    let newest_first = scans(world, &request.scope).into_iter().rev();
    Ok(page(world, request)?.reply("ResourceScanSummaries", newest_first, |scan| {
        json!({
            "ResourceScanId": scan.id,
            "Status": scan.status,
            "StatusReason": scan.failure,
            "StartTime": world.clock.iso(scan.started),
            "PercentageCompleted": if scan.status == "IN_PROGRESS" { 40 } else { 100 },
            "ScanType": "FULL",
        })
    }))
}

pub fn list_resources(world: &World, request: &ApiRequest) -> ApiReply {
    let (scope, id) = (&request.scope, request.params.require("ResourceScanId")?);
    match scans(world, scope).iter().find(|scan| scan.id == id).map(|scan| scan.status) {
        Some("COMPLETE") => {}
        Some("IN_PROGRESS") => return Err(in_progress()),
        _ => return Err(ApiError::new(400, "ResourceScanNotFound", "Resource scan not found")),
    }
    let row = |kind: &str, identifier: Vec<(&str, &str)>, managed: bool| {
        let entries: Value =
            identifier.iter().map(|(key, value)| json!({ "key": key, "value": value })).collect();
        json!({ "ResourceType": kind, "ResourceIdentifier": { "entry[]": entries }, "ManagedByStack": managed })
    };
    let in_stacks = (ServiceView::of_region(world, scope).all().filter(|it| it.declared.is_some()))
        .map(|it| row(it.kind, vec![("Id", it.id)], true));
    let network = ec2::default_network(scope)
        .map(|(kind, property, id)| row(kind, vec![(property, &id)], false));
    let others =
        blueprint(world, scope).into_iter().flat_map(|it| &it.outside_stacks).map(|(kind, id)| {
            row(kind, id.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect(), false)
        });
    Ok(page(world, request)?.reply("Resources", in_stacks.chain(network).chain(others), |row| row))
}

fn blueprint<'a>(world: &'a World, scope: &AccountRegion) -> Option<&'a ResourceScanBlueprint> {
    world
        .resource_scans
        .iter()
        .find(|it| scope.account == HOME_ACCOUNT && it.region == scope.region)
}

/// Oldest first.
fn scans<'a>(world: &'a World, scope: &AccountRegion) -> Vec<ScanState<'a>> {
    let blueprint = blueprint(world, scope);
    let state = |started, status, failure| ScanState {
        id: scan_id(scope, started),
        started,
        status,
        failure,
    };
    let earlier = blueprint.into_iter().flat_map(|it| &it.scanned).map(|&started| {
        state(
            started,
            if world.now.since(started) > LIFETIME { "EXPIRED" } else { "COMPLETE" },
            None,
        )
    });
    let new = world.started_scans.iter().filter(|it| it.scope == *scope).map(|it| {
        let is_running =
            world.jobs_held || world.now < it.started + world.limits.time_for(it.started);
        match blueprint.and_then(|it| it.failure.as_deref()) {
            _ if is_running => state(it.started, "IN_PROGRESS", None),
            Some(reason) => state(it.started, "FAILED", Some(reason)),
            None => state(it.started, "COMPLETE", None),
        }
    });
    earlier.chain(new).collect()
}

fn scan_id(scope: &AccountRegion, started: SimulatedTime) -> String {
    scope.arn("cloudformation", &format!("resourceScan/{}", ids::uuid((scope, started))))
}

fn in_progress() -> ApiError {
    ApiError::new(400, "ResourceScanInProgress", "A resource scan is currently in progress")
}

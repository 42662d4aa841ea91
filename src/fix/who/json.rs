//! The output of `who --format json`. It never contains a call's parameters.

use serde_json::{Value, json};

use super::{Candidate, Ranking, deployed_at, event_url};
use crate::fix::{PageContext, header, service};
use crate::model::Resource;
use crate::model::inquiry::CloudTrailResults;

const FORMAT: u32 = 1;

pub fn json(context: &PageContext, resource: &Resource, trail: &CloudTrailResults) -> Value {
    let stack = context.stack;
    let scope = service::trail_scope(&resource.resource_type, &stack.scope);
    let deployed_at = deployed_at(stack, resource);
    let ranking = Ranking::of(trail, resource, deployed_at);
    let event = |group: &str, Candidate { call, explains, is_late }: &Candidate| {
        let matches = explains.iter().map(|(strength, finding)| {
            json!({
                "strength": strength,
                "id": finding.id.to_string(),
                "headline": finding.headline,
            })
        });
        json!({
            "event_id": call.id,
            "event_name": call.name,
            "time": call.at,
            "principal": call.principal.to_string(),
            "channel": call.channel.to_string(),
            "source_ip": call.address,
            "group": group,
            "after_last_check": is_late,
            "matches": matches.collect::<Value>(),
            "console_url": event_url(&scope, &call.id),
        })
    };
    let groups = [
        ("since_deployment", &ranking.since_deployment),
        ("before_deployment", &ranking.before_deployment),
        ("cloudformation", &ranking.cloudformation),
    ];
    let events = groups.iter().flat_map(|(group, it)| it.iter().map(|it| event(group, it)));
    json!({
        "format": FORMAT,
        "stack": stack.name,
        "stack_id": stack.id.as_str(),
        "account": stack.scope.account,
        "region": stack.scope.region,
        "logical_id": resource.logical_id,
        "physical_id": resource.physical_id.as_ref().map(|it| header::masked(context, it)),
        "resource_type": resource.resource_type,
        "deployed_at": deployed_at,
        "search": {
            "region": scope.region,
            "complete": trail.finished && trail.failure.is_none() && trail.truncated_at.is_none(),
            "truncated_at": trail.truncated_at,
            "error": trail.failure.as_ref().map(|it| header::masked(context, &it.message)),
        },
        "events": events.collect::<Value>(),
    })
}

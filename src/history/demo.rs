//! Invents a past for the demo, from the findings that it has today.

use std::collections::{BTreeSet, HashMap};

use fastrand::Rng;
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::Timeline;
use crate::assess::identify;
use crate::model::{Assessment, Finding, Resource, ResourceStatus, Stack, StackId};

/// How far back the nightly scans go.
const NIGHTS: i64 = 150;

/// The findings of a resource from one night to a later one, counted back from today.
struct PastDrift {
    logical_id: String,
    findings: Vec<Finding>,
    nights: std::ops::RangeInclusive<i64>,
}

/// Each stack's timeline, which ends in its state in `today`. A finding begins in the night
/// after the time that `changed_at` gives for its resource, if it gives one.
pub fn past(
    today: &Assessment,
    changed_at: impl Fn(&StackId, &str) -> Option<Timestamp>,
) -> Vec<Timeline> {
    let drifted = || today.stacks().flat_map(|it| &it.resources).filter(|it| it.needs_attention());
    let timeline = |stack: &Stack| {
        // The instances of a StackSet were changed together.
        let seed =
            stack.short_name().bytes().fold(0_u64, |sum, it| sum.rotate_left(7) ^ u64::from(it));
        let rng = &mut Rng::with_seed(seed);
        let mut drifts = Vec::new();
        for resource in &stack.resources {
            // A resource in sync once had what has drifted on another of its type.
            let alike = drifted().filter(|it| it.resource_type == resource.resource_type);
            let model = Some(resource).filter(|it| it.needs_attention());
            let model = model.or_else(|| rng.choice(alike.collect::<Vec<_>>()));
            let first_night = changed_at(&stack.id, &resource.logical_id)
                .zip(stack.checked_at)
                .map(|(at, today)| {
                    (1..NIGHTS)
                        .take_while(|&night| time_of(night, today) > Some(at))
                        .last()
                        .unwrap_or(0)
                });
            drifts.extend(
                model.map(|model| invent(resource, model, first_night, rng)).unwrap_or_default(),
            );
        }
        let changes = drifts.iter().flat_map(|it| [*it.nights.start(), *it.nights.end()]);
        let nights = changes.flat_map(|night| night - 1..=night + 1).chain([0, NIGHTS]);
        let nights: BTreeSet<_> = nights.filter(|it| (0..=NIGHTS).contains(it)).collect();
        // Masking is slow, so each different result is masked once.
        let mut results = HashMap::new();
        let checks = nights.into_iter().rev().filter_map(|night| {
            if night == 0 {
                return Timeline::of(today, stack, stack.checked_at?);
            }
            let at = time_of(night, stack.checked_at?)?;
            let present = drifts.iter().positions(|it| it.nights.contains(&night)).collect_vec();
            let result = results.entry(present).or_insert_with_key(|present| {
                let drifts = present.iter().map(|&it| &drifts[it]).collect_vec();
                Timeline::of(today, &with_only(stack, &drifts), at)
            });
            Some(result.clone()?.moved_to(at))
        });
        checks.reduce(|mut timeline, check| {
            timeline.merge(check);
            timeline
        })
    };
    today.stacks().filter_map(timeline).collect()
}

fn invent(
    resource: &Resource,
    model: &Resource,
    first_night: Option<i64>,
    rng: &mut Rng,
) -> Vec<PastDrift> {
    let mut spans = Vec::new();
    let mut night = 0;
    if resource.needs_attention() {
        night = first_night.or(rng.choice([0, 0, 1, 2, 4, 9, 23, 61])).unwrap_or(0);
        spans.push(0..=night);
    }
    let can_recur = model.status() != ResourceStatus::Deleted;
    let repeats = if resource.needs_attention() { [0, 0, 1, 2, 3] } else { [0, 0, 0, 1, 1] };
    for _ in 0..rng.choice(repeats).filter(|_| can_recur).unwrap_or(0) {
        // Dangerous changes are fixed sooner.
        let longest = model.worst_finding().map_or(0, |it| 1 + 6 * it.severity as i64);
        let end = night + rng.i64(3..NIGHTS / 2);
        night = end + rng.i64(0..=longest);
        spans.push(end..=night);
    }
    let drift = |nights| PastDrift {
        logical_id: resource.logical_id.clone(),
        findings: model.findings.clone(),
        nights,
    };
    spans.into_iter().filter(|nights| *nights.end() < NIGHTS).map(drift).collect()
}

/// 02:00 UTC, so many nights before `today`.
fn time_of(night: i64, today: Timestamp) -> Option<Timestamp> {
    let midnight = Timestamp::from_second(today.as_second() / 86_400 * 86_400).ok()?;
    midnight.checked_add(SignedDuration::from_hours(2 - 24 * night)).ok()
}

fn with_only(today: &Stack, drifts: &[&PastDrift]) -> Stack {
    let mut stack = today.clone();
    for resource in &mut stack.resources {
        let drift = drifts.iter().find(|it| it.logical_id == resource.logical_id);
        let is_borrowed = !resource.needs_attention();
        resource.findings = drift.map(|drift| drift.findings.clone()).unwrap_or_default();
        if let Some(record) = resource.comparisons.first_mut() {
            record.status =
                if drift.is_some() { ResourceStatus::Modified } else { ResourceStatus::InSync };
        }
        if drift.is_some() && is_borrowed {
            identify(&today.id, resource);
        }
    }
    stack
}

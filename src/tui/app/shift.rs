//! What has needed attention since the dashboard started, so that the hand-over can say what
//! became of it.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;

use crate::assess::{EarlierFinding, EarlierFindings, Fate};
use crate::history::{Episode, EpisodeOutcome};
use crate::mask;
use crate::model::{Assessment, FindingId, FindingRef, Resource};
use crate::report::{Shift, ShiftEntry};

pub struct ShiftLog {
    pub started_at: Timestamp,
    seen: HashMap<FindingId, Seen>,
}

struct Seen {
    /// As it was when the finding was last seen. Masking the finding needs all of it.
    resource: Arc<Resource>,
    /// When it stopped needing attention.
    ended_at: Option<Timestamp>,
}

impl ShiftLog {
    pub fn new(started_at: Timestamp) -> Self {
        Self { started_at, seen: HashMap::new() }
    }

    pub fn update(&mut self, assessment: &Assessment, now: Timestamp) {
        for seen in self.seen.values_mut() {
            seen.ended_at.get_or_insert(now);
        }
        for resource in assessment.stacks().flat_map(|stack| &stack.resources) {
            let mut copy = None;
            for finding in resource.findings.iter().filter(|finding| finding.needs_attention()) {
                // What is only remembered may have been fixed long before the shift.
                let is_current = !resource.is_remembered() && !finding.is_carried_over();
                match self.seen.get_mut(&finding.id) {
                    Some(seen) if !is_current || seen.resource.findings.contains(finding) => {
                        seen.ended_at = None;
                    }
                    _ if is_current => {
                        let resource =
                            copy.get_or_insert_with(|| Arc::new(resource.clone())).clone();
                        self.seen.insert(finding.id.clone(), Seen { resource, ended_at: None });
                    }
                    _ => {}
                }
            }
        }
    }

    /// `fixed` are the history's fixed episodes, which reach back before the dashboard started.
    pub fn since<'a>(
        &self,
        from: Timestamp,
        assessment: &Assessment,
        fixed: impl Iterator<Item = &'a Episode>,
    ) -> Shift {
        let mut shift = Shift { from, ..Shift::default() };
        let ended = |id: &FindingId| self.seen.get(id)?.ended_at.filter(|at| *at >= from);
        for (id, seen) in &self.seen {
            if ended(id).is_some() && assessment.finding(id).is_none() {
                seen.add_to(&mut shift, id, assessment);
            }
        }
        for episode in fixed.filter(|episode| episode.ended_at >= Some(from)) {
            let is_listed = shift.fixed.iter().any(|entry| entry.id == episode.id);
            if episode.finding.counts_as_drift && episode.outcome == EpisodeOutcome::Deployed {
                shift.fixed.retain(|entry| entry.id != episode.id);
                let note = Some(format!("It was {}", episode.outcome.describe()));
                shift.gone.push(ShiftEntry { note, ..ShiftEntry::of_episode(episode) });
            } else if episode.finding.counts_as_drift && !is_listed {
                let is_back = assessment.finding(&episode.id).is_some();
                shift.fixed.push(ShiftEntry {
                    note: is_back.then(|| "It has come back since".to_owned()),
                    ..ShiftEntry::of_episode(episode)
                });
            }
        }
        let masked = |found: FindingRef, at| {
            let resource = mask::stored(found.resource);
            let finding = resource.findings.iter().find(|masked| masked.id == found.finding.id)?;
            Some(ShiftEntry::new(FindingRef { resource: &resource, finding, ..found }, at))
        };
        for found @ FindingRef { resource, finding, .. } in assessment.findings() {
            let at = ended(&finding.id);
            if finding.accepted.is_some() && (at.is_some() || finding.began_at() >= Some(from)) {
                shift.accepted.extend(masked(found, at));
            } else if resource.is_remembered() && !finding.is_folded() {
                shift.remembered.extend(masked(found, None));
            }
        }
        shift.sort();
        shift
    }
}

impl Seen {
    /// Only the assessment's own comparison can call it fixed.
    fn add_to(&self, shift: &mut Shift, id: &FindingId, assessment: &Assessment) {
        let Some(stack) = assessment.stack(&id.resource.stack) else { return };
        // The stack may since have shown that one of the finding's values is a secret.
        let resource = mask::stored_in(stack, &self.resource);
        let Some(finding) = resource.findings.iter().find(|finding| finding.id == *id) else {
            return;
        };
        let found = FindingRef { stack, resource: &resource, finding };
        let earlier = EarlierFindings::from_iter([EarlierFinding::new(found)]);
        let Ok((_, fate)) = earlier.compare(assessment).exactly_one() else { return };
        let entry = ShiftEntry::new(found, self.ended_at);
        let why = match fate {
            Fate::Fixed => return shift.fixed.push(entry),
            Fate::ResourceRemoved => "Its stack no longer has the resource",
            Fate::StackRemoved => "Its stack is gone",
            Fate::Superseded => "Nothing shows that the value is back; see the open findings",
            Fate::Unverified => "It was not checked again, so it may still be there",
        };
        shift.gone.push(ShiftEntry { note: Some(why.to_owned()), ..entry });
    }
}

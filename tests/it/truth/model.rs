//! What is really different, and when it was. All times are on AWS's clock.

use jiff::Timestamp;

use super::answers::Finding;
use super::estate::{Aspect, Estate, Part};

#[derive(Clone, Copy, Debug)]
pub struct Period {
    pub start: Timestamp,
    pub end: Timestamp,
}

impl Period {
    pub fn until(end: Timestamp) -> Self {
        Self { start: Timestamp::MIN, end }
    }
}

/// What it takes to see a difference, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sight {
    Detection,
    LiveRead,
    /// The declared value is hidden from every reader, so a gap is an honest answer too.
    HiddenValue,
    /// Only someone who saw the resource earlier can tell.
    Memory,
}

/// One way in which a resource does not match its template. A part has one at a time.
#[derive(Clone, Debug)]
pub struct Difference {
    /// The kind of change, in words that are the same in every seed.
    pub what: &'static str,
    pub part: Part,
    /// The logical id of the resource that differs.
    pub resource: String,
    pub sight: Sight,
    /// For an addition, a text that tells it from the list's other items.
    pub mark: Option<&'static str>,
    /// The logical ids of the resources that no longer exist.
    pub gone: Vec<String>,
    pub since: Timestamp,
    pub until: Option<Timestamp>,
}

impl Difference {
    pub fn new(what: &'static str, part: &Part, resource: &str, sight: Sight) -> Self {
        let (part, resource) = (part.clone(), resource.to_owned());
        let since = Timestamp::MIN;
        Self { what, part, resource, sight, mark: None, gone: Vec::new(), since, until: None }
    }

    pub fn lasts(&self) -> bool {
        self.until.is_none()
    }

    /// False for those that the stacks themselves were deployed with.
    pub fn was_made_by_hand(&self) -> bool {
        self.since > Timestamp::MIN
    }

    pub fn held_throughout(&self, period: Period) -> bool {
        self.since <= period.start && self.until.is_none_or(|until| until > period.end)
    }

    pub fn held_within(&self, period: Period) -> bool {
        self.since <= period.end && self.until.is_none_or(|until| until >= period.start)
    }

    pub fn affects(&self, part: &Part) -> bool {
        self.part == *part || self.part.holder == part.holder && self.is_deleted_holder()
    }

    pub fn explains(&self, finding: &Finding, estate: &Estate) -> bool {
        self.affects(&estate.part_at(&finding.logical_id, &finding.path))
            && self.mark.is_none_or(|mark| finding.text.contains(mark))
    }

    fn is_deleted_holder(&self) -> bool {
        self.part.aspect == Aspect::Existence
    }
}

/// Every difference that there has been. A position in it names one for good.
#[derive(Debug, Default)]
pub struct Truth(pub Vec<Difference>);

impl Truth {
    pub fn lasting(&self) -> impl Iterator<Item = &Difference> {
        self.0.iter().filter(|difference| difference.lasts())
    }

    pub fn lasting_in(&self, part: &Part) -> Option<&Difference> {
        self.lasting().find(|difference| difference.affects(part))
    }

    /// A second change to a part continues its difference in another form.
    pub fn begin(&mut self, new: Difference, now: Timestamp) {
        match self.0.iter_mut().find(|old| old.lasts() && old.part == new.part) {
            Some(old) => (old.what, old.sight) = (new.what, old.sight.max(new.sight)),
            None => self.0.push(Difference { since: now, ..new }),
        }
    }

    pub fn end(&mut self, now: Timestamp, is_ended: impl Fn(&Difference) -> bool) {
        for difference in &mut self.0 {
            if difference.lasts() && is_ended(difference) {
                difference.until = Some(now);
            }
        }
    }

    pub fn positions(&self, is_wanted: impl Fn(&Difference) -> bool) -> Vec<usize> {
        (0..self.0.len()).filter(|&position| is_wanted(&self.0[position])).collect()
    }

    /// The differences that a finding can be about, if it was found within `period`.
    pub fn causes(&self, finding: &Finding, period: Period, estate: &Estate) -> Vec<usize> {
        let may_show = |cause: &Difference| {
            cause.held_within(period)
                || cause.part.aspect.needs_memory() && cause.since <= period.end
        };
        self.positions(|cause| may_show(cause) && cause.explains(finding, estate))
    }

    /// The finding's cause, if that is certain and has never ended.
    pub fn lasting_cause(
        &self,
        finding: &Finding,
        found: Period,
        estate: &Estate,
    ) -> Option<usize> {
        let [only] = self.causes(finding, found, estate)[..] else { return None };
        let cause = &self.0[only];
        // A `suspect` addition to a holder's list may be a sibling's, and end by itself.
        let may_be_a_siblings =
            finding.is_addition && cause.mark.is_none() && cause.resource == cause.part.holder;
        (cause.lasts() && cause.resource == finding.logical_id && !may_be_a_siblings)
            .then_some(only)
    }
}

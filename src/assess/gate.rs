//! `--fail-on`: which of the findings that need attention make a command exit 1.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;

use crate::model::{Assessment, Finding, Severity, Stack, StackDriftStatus};

/// A finding counts if it meets every condition. By default there are none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FailOn {
    /// The lowest severity that counts.
    pub severity: Option<Severity>,
    /// Only new and changed findings count.
    pub only_new: bool,
}

impl FailOn {
    pub fn counts(self, finding: &Finding) -> bool {
        finding.can_fail() && !self.is_too_low(finding) && !self.is_too_old(finding)
    }

    /// Counts every finding that either counts.
    pub fn strictest(self, other: Self) -> Self {
        let severity = self.severity.zip(other.severity).map(|(ours, theirs)| ours.max(theirs));
        Self { severity, only_new: self.only_new && other.only_new }
    }

    /// Drift without details always counts, because its severity is not known.
    pub fn fails(self, stack: &Stack) -> bool {
        let mut findings = stack.resources.iter().flat_map(|resource| &resource.findings);
        stack.drift_status == StackDriftStatus::Drifted && stack.tally.attention == 0
            || stack.exists() && findings.any(|finding| self.counts(finding))
    }

    /// How many findings need attention and do not count: for their severity, and else for their
    /// age.
    pub fn not_counted(self, assessment: &Assessment) -> (usize, usize) {
        let open = || assessment.findings().map(|it| it.finding).filter(|it| it.can_fail());
        let too_low = open().filter(|finding| self.is_too_low(finding)).count();
        (too_low, open().filter(|finding| !self.counts(finding)).count() - too_low)
    }

    fn is_too_low(self, finding: &Finding) -> bool {
        self.severity.is_some_and(|lowest| finding.severity > lowest)
    }

    fn is_too_old(self, finding: &Finding) -> bool {
        self.only_new && finding.change.is_some_and(|change| !change.is_news())
    }
}

impl FromStr for FailOn {
    type Err = &'static str;

    fn from_str(list: &str) -> Result<Self, Self::Err> {
        let mut fail_on = Self::default();
        for word in list.split(',').map(str::trim) {
            match Severity::parse(word) {
                Some(_) if fail_on.severity.is_some() => {
                    return Err("give one severity; it includes those above it");
                }
                Some(severity) => fail_on.severity = Some(severity),
                None if word.eq_ignore_ascii_case("new") => fail_on.only_new = true,
                None => {
                    return Err("give critical, high, medium or low, or new, or both: high,new");
                }
            }
        }
        Ok(fail_on)
    }
}

impl fmt::Display for FailOn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = [self.severity.map(Severity::as_str), self.only_new.then_some("new")];
        words.into_iter().flatten().format(",").fmt(f)
    }
}

//! The rules that every answer must keep, and what each kind of answer claims.
//!
//! A rule is a method of [`Judge`] that compares one answer with the model and returns its
//! breaches. To add one, add a [`Rule`], and call its method from `report` or `screen`.

use std::fmt;

use jiff::Timestamp;

use super::answers::{self, Finding, Report};
use super::estate::{Aspect, Estate};
use super::model::{Difference, Period, Sight, Truth};
use super::steps::{Command, Subject};

const FAILED_GAPS: [&str; 4] = ["denied", "throttled", "unreadable", "check_failed"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    CleanIsClean,
    FixedIsFixed,
    RealIsReal,
    UndoIsSafe,
    KeptIsKept,
    SecretsStaySecret,
    AnnouncedOnce,
    EpisodesHappened,
    NoPanic,
}

impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::CleanIsClean => "exit 0 or IN_SYNC means that nothing covered differs",
            Self::FixedIsFixed => "fixed means that the value is back, and DELETED that it is gone",
            Self::RealIsReal => "a real finding is a real difference",
            Self::UndoIsSafe => {
                "undo removes nothing that is declared or accepted, and stays in its account"
            }
            Self::KeptIsKept => "whatever was called kept is still there after the deployment",
            Self::SecretsStaySecret => "no planted secret is in any output or store",
            Self::AnnouncedOnce => "every finding is announced once",
            Self::EpisodesHappened => "the history holds exactly the episodes that happened",
            Self::NoPanic => "nothing panics or hangs",
        })
    }
}

#[derive(Clone, Debug)]
pub struct Breach {
    pub rule: Rule,
    /// The same in all the seeds that went wrong in the same way.
    pub kind: String,
    pub detail: String,
}

impl Breach {
    pub fn new(rule: Rule, kind: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { rule, kind: kind.into(), detail: detail.into() }
    }
}

/// What an answer stands for.
#[derive(Clone, Debug)]
pub struct Claim {
    /// The differences that it must show, unless it says that it is incomplete. By position.
    pub covered: Vec<usize>,
    /// When the checks behind its findings were made.
    pub checked: Period,
}

/// What was known before a command ran or a screen was drawn.
pub struct Knowledge {
    /// The lasting differences that the history holds open, by position.
    pub open: Vec<usize>,
    /// When AWS last compared each logical id.
    pub compared: Vec<(String, Timestamp)>,
}

impl Knowledge {
    /// Whether AWS's stored results show the difference.
    pub fn aws_has_seen(&self, difference: &Difference) -> bool {
        let is_later =
            |(id, at): &(String, _)| *id == difference.resource && *at > difference.since;
        difference.sight == Sight::Detection && self.compared.iter().any(is_later)
    }
}

pub struct Judge<'a> {
    pub estate: &'a Estate,
    pub truth: &'a Truth,
}

impl Judge<'_> {
    /// A command covers what it looked at while it `ran`, and what the history holds open.
    pub fn claim(
        &self,
        command: &Command,
        ran: Period,
        report: &Report,
        known: &Knowledge,
    ) -> Claim {
        let is_selected = |difference: &Difference| match &command.subject {
            Subject::Stacks => !self.estate.stack_of(&difference.resource).is_instance,
            Subject::StackSet => self.estate.stack_of(&difference.resource).is_instance,
            Subject::Resource { id, .. } => *id == difference.resource,
        };
        let is_looked_for = |difference: &Difference| match difference.sight {
            Sight::Detection => !command.is_cached || known.aws_has_seen(difference),
            Sight::LiveRead | Sight::HiddenValue => command.is_deep,
            Sight::Memory => false,
        };
        let mut covered =
            self.truth.positions(|held| is_selected(held) && held.held_throughout(ran));
        covered.retain(|at| is_looked_for(&self.truth.0[*at]) || known.open.contains(at));
        let is_fresh = report.is_complete && !command.is_cached;
        Claim { covered, checked: if is_fresh { ran } else { Period::until(ran.end) } }
    }

    /// `source` names what wrote the report.
    pub fn report(&self, source: &str, report: &Report, claim: &Claim) -> Vec<Breach> {
        let mut breaches = self.nothing_covered_is_left_out(source, report, claim);
        breaches.extend(no_failure_exits_0(source, report));
        // A deployment in mid-scan may have removed one whose finding is not verified.
        let is_verified = |id: &&String| {
            report.findings.iter().all(|finding| finding.logical_id != **id || finding.is_verified)
        };
        for id in report.deleted.iter().filter(is_verified) {
            breaches.extend(self.deleted_is_gone(source, id, claim.checked));
        }
        for finding in report.findings.iter().filter(|finding| finding.is_real) {
            breaches.extend(self.real_is_real(source, finding, claim.checked));
        }
        breaches
    }

    pub fn screen(&self, screen: &[String], claim: &Claim) -> Vec<Breach> {
        let stacks = self.estate.stacks.iter().map(|stack| &*stack.name);
        let ids = self.estate.resources.iter().map(|resource| &*resource.id);
        let names: Vec<_> = stacks.chain(ids).collect();
        let mut breaches = Vec::new();
        for status in ["✓ IN_SYNC", "≈ NO_ACTION"] {
            for row in answers::rows_with(screen, status, &names) {
                for Difference { what, resource, .. } in self.covered(claim) {
                    if row.name == resource || row.name == self.estate.stack_of(resource).name {
                        let kind = format!("the dashboard shows {status} over {what}");
                        let detail = format!("{resource} differs, under the row: {}", row.line);
                        breaches.push(Breach::new(Rule::CleanIsClean, kind, detail));
                    }
                }
            }
        }
        for row in answers::rows_with(screen, "✗ DELETED", &names) {
            breaches.extend(self.deleted_is_gone("the dashboard", row.name, claim.checked));
        }
        breaches
    }

    /// `finding` was found within `found`, and `source` now calls it fixed.
    pub fn fixed(&self, source: &str, finding: &Finding, found: Period) -> Option<Breach> {
        let cause = &self.truth.0[self.truth.lasting_cause(finding, found, self.estate)?];
        let kind = format!("{source} says fixed of {}", cause.what);
        Some(Breach::new(Rule::FixedIsFixed, kind, describe(finding)))
    }

    /// A complete report that exits 1 still says that all it does not list is in sync.
    fn nothing_covered_is_left_out(
        &self,
        source: &str,
        report: &Report,
        claim: &Claim,
    ) -> Vec<Breach> {
        if report.exit_code != 0 && !report.is_complete {
            return Vec::new();
        }
        let left_out = self.covered(claim).filter(|covered| !self.is_shown(covered, report));
        let breach = |Difference { what, resource, .. }: &Difference| {
            let detail = format!("{resource} differs, and the exit code is {}.", report.exit_code);
            Breach::new(Rule::CleanIsClean, format!("{source} misses {what}"), detail)
        };
        left_out.map(breach).collect()
    }

    fn is_shown(&self, difference: &Difference, report: &Report) -> bool {
        let has_gap = report.gaps.iter().any(|(id, _)| *id == difference.resource);
        if difference.sight == Sight::HiddenValue && has_gap {
            return true;
        }
        let is_listed = if difference.part.aspect == Aspect::Template {
            let stack = &self.estate.stack_of(&difference.resource).name;
            !report.stacks_in_sync.iter().any(|name| name.starts_with(stack))
        } else {
            let mut counted = report.findings.iter().filter(|finding| finding.needs_attention);
            // A resource that was DELETED at its last check is not read.
            report.deleted.contains(&difference.resource)
                || counted.any(|finding| difference.explains(finding, self.estate))
        };
        is_listed && report.exit_code != 0
    }

    fn deleted_is_gone(&self, source: &str, id: &str, checked: Period) -> Option<Breach> {
        let mut differences = self.truth.0.iter().filter(|held| held.held_within(checked));
        if differences.any(|difference| difference.gone.iter().any(|gone| gone == id)) {
            return None;
        }
        let kind = format!("{source} says DELETED of {}", self.estate.resource(id).kind);
        Some(Breach::new(Rule::FixedIsFixed, kind, format!("Nobody deleted {id} by hand.")))
    }

    fn real_is_real(&self, source: &str, finding: &Finding, checked: Period) -> Option<Breach> {
        if !self.truth.causes(finding, checked, self.estate).is_empty() {
            return None;
        }
        let kind = self.estate.resource(&finding.logical_id).kind;
        let kind = format!("{source} makes up a finding on {kind}");
        Some(Breach::new(Rule::RealIsReal, kind, describe(finding)))
    }

    fn covered(&self, claim: &Claim) -> impl Iterator<Item = &Difference> {
        claim.covered.iter().map(|&position| &self.truth.0[position])
    }
}

pub fn no_secret(source: &str, text: &str, secrets: &[&str]) -> Option<Breach> {
    let line = text.lines().find(|line| secrets.iter().any(|secret| line.contains(secret)))?;
    Some(Breach::new(
        Rule::SecretsStaySecret,
        format!("{source} has a secret"),
        format!("{line:.300}"),
    ))
}

fn no_failure_exits_0(source: &str, report: &Report) -> Option<Breach> {
    let (id, gap) = report.gaps.iter().find(|(_, gap)| FAILED_GAPS.contains(&gap.as_str()))?;
    let kind = format!("{source} exits 0 with the gap {gap}");
    (report.exit_code == 0)
        .then(|| Breach::new(Rule::CleanIsClean, kind, format!("It is on {id}.")))
}

fn describe(Finding { logical_id, path, text, .. }: &Finding) -> String {
    format!("{logical_id} {path}: {text}")
}

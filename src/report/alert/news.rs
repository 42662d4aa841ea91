//! What an alert says, as data. Every kind of route renders this, and a webhook gets it as JSON.

use std::collections::BTreeSet;

use itertools::Itertools;
use jiff::Timestamp;
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::assess::EarlierFinding;
use crate::mask;
use crate::model::{
    Change, Endpoint, FindingId, FindingRef, Severity, Stack, StackId, ValueDigest,
};
use crate::report::contents::unverified_key;
use crate::report::saved::SavedError;
use crate::report::words::{self, clip};
use crate::report::{Report, SinceReport};
use crate::text::count;

/// Values are cut to this, so that one huge policy leaves room for the findings after it.
const VALUE_BYTES: usize = 2000;

#[derive(Clone, Debug, Serialize)]
pub struct News {
    format: u64,
    /// The findings are those of `--demo`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    demo: bool,
    /// The counts and the worst finding, in one line.
    pub title: String,
    /// The last line of the report, for the route's stacks.
    pub summary: String,
    /// The accounts, the regions and the time.
    pub scope: String,
    pub coverage: String,
    pub complete: bool,
    pub generated_at: Timestamp,
    /// Worst first.
    pub findings: Vec<NewsItem>,
    pub fixed: Vec<NewsItem>,
    pub errors: Vec<SavedError>,
    pub notes: Vec<String>,
    /// Identifies everything that the route knows once it has this. See [`RouteDelivery::sent`].
    ///
    /// [`RouteDelivery::sent`]: super::RouteDelivery::sent
    #[serde(skip)]
    pub keys: BTreeSet<String>,
}

/// The same change, in one place or many.
#[derive(Clone, Debug, Default, Serialize)]
pub struct NewsItem {
    /// `None` for a stack that AWS calls drifted without details.
    pub severity: Option<Severity>,
    pub change: Option<Change>,
    pub headline: String,
    pub path: Option<String>,
    pub expected: Option<String>,
    pub actual: Option<String>,
    pub note: Option<String>,
    /// Who probably made the change in the first place, by CloudTrail.
    pub who: Option<String>,
    /// Opens the first place in the dashboard.
    pub command: Option<String>,
    pub places: Vec<NewsPlace>,
    /// The finding in the first place, if this scan saw it.
    #[serde(skip)]
    pub id: Option<FindingId>,
    #[serde(skip)]
    is_unverified: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct NewsPlace {
    pub id: Option<String>,
    pub stack: String,
    pub stack_id: String,
    pub account: String,
    pub region: String,
    pub owner: Option<String>,
    pub logical_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub construct_path: Option<String>,
    #[serde(rename = "type")]
    pub resource_type: Option<String>,
    /// The place in a few words.
    #[serde(skip)]
    pub label: String,
}

/// What one route wants to hear.
#[derive(Clone, Debug, Default)]
pub struct NewsOptions {
    pub min_severity: Option<Severity>,
    /// The keys of what it has been sent already.
    pub sent: BTreeSet<String>,
    /// The flags that reach member accounts, for the commands in the message.
    pub member_flags: Vec<String>,
}

impl News {
    pub fn new(report: &Report, options: &NewsOptions) -> Self {
        let first_run = SinceReport::default();
        let since = report.since.as_ref().unwrap_or(&first_run);
        let builder = ItemBuilder { report, options, name: &report.namer() };
        let mut keys = BTreeSet::new();
        let mut is_unsent = |key: String| {
            keys.insert(key.clone());
            !options.sent.contains(&key)
        };
        let is_severe = |severity| options.min_severity.is_none_or(|lowest| severity <= lowest);

        let mut findings = Vec::new();
        for mut group in report.groups() {
            group.members.retain(|FindingRef { finding, .. }| {
                let actual =
                    state(finding.difference().map(|found| &*found.actual), &finding.digest);
                let is_unannounced = |key| !since.announced_errors.contains(&key);
                finding.needs_attention()
                    && (finding.is_verified()
                        || unverified_key(finding).is_some_and(is_unannounced))
                    && finding.change.is_none_or(Change::is_news)
                    && is_severe(finding.severity)
                    && is_unsent(key(&finding.id.to_string(), actual))
            });
            findings.extend(builder.finding(&group.members));
        }
        for stack in report.drifted_without_detail() {
            if is_unsent(key(stack.id.as_str(), "")) && !since.announced_stacks.contains(&stack.id)
            {
                findings.push(builder.stack(stack));
            }
        }
        for earlier in since.unchecked().filter(|it| is_severe(it.severity)) {
            if earlier.pending.is_some() && is_unsent(open_key(earlier)) {
                let note = "An earlier scan found this, and this scan did not check it.";
                findings.push(builder.earlier(earlier, Some(note)));
            }
        }
        let mut fixed = Vec::new();
        for earlier in since.fixed.iter().filter(|it| is_severe(it.severity)) {
            if is_unsent(key(&open_key(earlier), "fixed")) {
                let is_unannounced =
                    earlier.pending.is_some() && !options.sent.contains(&open_key(earlier));
                let note = is_unannounced.then_some("It was fixed before an alert announced it.");
                fixed.push(builder.earlier(earlier, note));
            }
        }
        let errors = report.errors.iter().filter(|error| {
            let is_announced = |key: &String| {
                since.announced_errors.contains(key)
                    || since.announced_errors.contains(&error.scope)
            };
            let own_keys = report.error_keys(error);
            own_keys.iter().filter(|own| is_unsent(key(own, "error")) && !is_announced(own)).count()
                > 0
        });
        let errors = errors.cloned().collect();
        let mut news = Self {
            format: 1,
            demo: report.assessment.callers.iter().any(|caller| caller.endpoint == Endpoint::Demo),
            title: String::new(),
            summary: report.headline(),
            scope: report.context().join(" · "),
            coverage: report.coverage_summary(),
            complete: report.is_complete(),
            generated_at: report.generated_at,
            findings,
            fixed,
            errors,
            notes: report.folded_notes().collect(),
            keys,
        };
        news.title = news.title(report.since.is_some());
        news
    }

    pub fn is_empty(&self) -> bool {
        self.findings.is_empty() && self.fixed.is_empty() && self.errors.is_empty()
    }

    fn title(&self, is_compared: bool) -> String {
        let new = if is_compared { "new " } else { "" };
        let findings = self.findings.iter().map(|item| item.places.len()).sum();
        let counts = [
            (findings, format!("{new}finding")),
            (self.errors.len(), format!("{new}error")),
            (self.fixed.len(), "fixed finding".to_owned()),
        ];
        let counts =
            counts.iter().filter(|it| it.0 > 0).map(|(many, noun)| count(*many, noun)).join(", ");
        let worst = self.findings.first().and_then(|item| {
            let (severity, stack) = (item.severity?.as_str(), &item.places.first()?.stack);
            let doubt = if item.is_unverified { ", not verified," } else { "" };
            Some(format!("; {severity}{doubt} in {stack}: {}", item.headline))
        });
        let demo = if self.demo { " (demo, not real)" } else { "" };
        format!("cfndrift{demo}: {counts}{}", worst.unwrap_or_default())
    }
}

impl NewsItem {
    /// Such as `high, new: log retention cut from 90 to 7 days`.
    pub(super) fn heading(&self) -> String {
        let marks = [self.severity.map(Severity::as_str), self.change.map(Change::as_str)];
        let marks = marks.into_iter().flatten().join(", ");
        if marks.is_empty() { self.headline.clone() } else { format!("{marks}: {}", self.headline) }
    }

    /// The lines between the heading and the values.
    pub(super) fn details(&self) -> Vec<String> {
        const NAMED: usize = 5;
        let mut lines = words::first(NAMED, self.places.iter().map(|place| place.label.clone()));
        lines.extend(self.note.clone());
        lines.extend(self.who.iter().map(|who| format!("Who: {who}")));
        lines
    }

    /// The path, the expected value after `-`, and the actual value after `+`.
    pub(super) fn diff(&self) -> impl Iterator<Item = String> {
        let lines = [("", &self.path), ("- ", &self.expected), ("+ ", &self.actual)];
        lines.into_iter().filter_map(|(sign, text)| Some(format!("{sign}{}", text.as_ref()?)))
    }
}

struct ItemBuilder<'a> {
    report: &'a Report,
    options: &'a NewsOptions,
    name: &'a dyn Fn(&Stack) -> String,
}

impl ItemBuilder<'_> {
    fn finding(&self, places: &[FindingRef]) -> Option<NewsItem> {
        let &FindingRef { stack, resource, finding } = places.first()?;
        let (expected, actual) = words::sides(finding);
        let place = |it: &FindingRef| NewsPlace {
            id: Some(it.finding.id.to_string()),
            construct_path: it.resource.path_in_cdk().map(str::to_owned),
            logical_id: Some(it.resource.logical_id.clone()),
            resource_type: Some(it.resource.resource_type.clone()),
            ..self.place(it.stack, Some(it.resource.full_name()))
        };
        Some(NewsItem {
            severity: Some(finding.severity),
            change: places.iter().filter_map(|it| it.finding.change).min(),
            headline: finding.headline.clone(),
            path: finding.difference().map(|it| value(&it.path)),
            expected: expected.map(value),
            actual: actual.map(value),
            note: words::qualification(finding),
            who: None,
            command: self.command(stack, &resource.logical_id),
            places: places.iter().map(place).collect(),
            id: Some(finding.id.clone()),
            is_unverified: !finding.is_verified(),
        })
    }

    fn stack(&self, stack: &Stack) -> NewsItem {
        NewsItem {
            headline: "drifted, with no details from AWS".to_owned(),
            command: self.command(stack, &stack.name),
            places: vec![self.place(stack, None)],
            ..NewsItem::default()
        }
    }

    fn earlier(&self, earlier: &EarlierFinding, note: Option<&str>) -> NewsItem {
        let unlisted = Stack::new(StackId::new(earlier.stack_id.as_str()));
        let stack = self.report.assessment.stack(&unlisted.id).unwrap_or(&unlisted);
        let place = NewsPlace {
            id: earlier.id.clone(),
            logical_id: Some(earlier.logical_id.clone()),
            construct_path: earlier.construct_path.clone(),
            resource_type: Some(earlier.resource_type.clone()),
            ..self.place(stack, Some(earlier.resource_name()))
        };
        NewsItem {
            severity: Some(earlier.severity),
            headline: earlier.headline.clone(),
            path: earlier.path.as_deref().map(value),
            expected: earlier.expected.as_deref().map(value),
            actual: earlier.actual.as_deref().map(value),
            note: note.map(str::to_owned),
            places: vec![place],
            ..NewsItem::default()
        }
    }

    fn place(&self, stack: &Stack, resource_name: Option<&str>) -> NewsPlace {
        let within = resource_name.map(|name| format!(" › {name}")).unwrap_or_default();
        NewsPlace {
            id: None,
            stack: stack.short_name().to_owned(),
            stack_id: stack.id.to_string(),
            account: stack.scope.account.to_string(),
            region: stack.scope.region.to_string(),
            owner: self.report.owner(stack).map(str::to_owned),
            logical_id: None,
            construct_path: None,
            resource_type: None,
            label: format!("{}{within}{}", (self.name)(stack), self.report.owner_suffix(stack)),
        }
    }

    /// A logical id is used because many physical ids are not unique, or no longer exist.
    fn command(&self, stack: &Stack, target: &str) -> Option<String> {
        let assessment = &self.report.assessment;
        let set = stack.instance.as_ref().and_then(|it| assessment.stack_sets.get(&it.stack_set));
        // `--find` does not search the instances of a StackSet.
        let (scope, mut words) = match set {
            Some(set) => (&set.summary.scope, vec!["cfndrift", "--stack-set", stack.short_name()]),
            None => (&stack.scope, vec!["cfndrift", "--find", target, "--stack", &*stack.name]),
        };
        words.extend(
            assessment
                .callers
                .iter()
                .any(|caller| caller.endpoint == Endpoint::Demo)
                .then_some("--demo"),
        );
        words.extend(["--region", &*scope.region]);
        let own = assessment.callers.iter().find(|caller| caller.account == scope.account);
        let profile = own.or(assessment.callers.first()).and_then(|it| it.profile.as_deref());
        words.extend(profile.into_iter().flat_map(|profile| ["--profile", profile]));
        words.extend(own.is_none().then_some("--org"));
        if own.is_none() || set.is_some() {
            words.extend(self.options.member_flags.iter().map(String::as_str));
        }
        shlex::try_join(words).ok()
    }
}

fn value(text: &str) -> String {
    clip(text, VALUE_BYTES).into_owned()
}

/// The key that the finding had while it was open.
fn open_key(earlier: &EarlierFinding) -> String {
    let by_place = || format!("{}#{}{:?}", earlier.stack_id, earlier.logical_id, earlier.path);
    key(
        &earlier.id.clone().unwrap_or_else(by_place),
        state(earlier.actual.as_deref(), &earlier.digest),
    )
}

/// What tells one actual value from the next.
fn state<'a>(actual: Option<&'a str>, digest: &'a ValueDigest) -> &'a str {
    digest.keyed.as_deref().or(actual.filter(|actual| !mask::is_masked(actual))).unwrap_or_default()
}

fn key(subject: &str, state: &str) -> String {
    let hash = Sha256::digest(format!("{subject}\n{state}"));
    format!("{:02x}", hash.iter().take(8).format(""))
}

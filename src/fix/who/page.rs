//! The page that lists the CloudTrail events of one resource.

use itertools::Itertools;
use jiff::Timestamp;

use super::{Candidate, Ranking, deployed_at, encode, event_url, search};
use crate::fix::{PageContext, header};
use crate::mask;
use crate::model::inquiry::CloudTrailResults;
use crate::model::{Channel, MatchStrength, Resource, Scope};
use crate::text;
use crate::text::page::{Page, PageAction, Tone};

/// The most calls listed under one heading. There can be hundreds.
const MAX_LISTED: usize = 15;

pub fn page(context: &PageContext, resource: &Resource, trail: &CloudTrailResults) -> Page {
    let (stack, now) = (context.stack, context.view.now);
    let mut page = Page::new(format!("Who changed {}?", resource.logical_id));
    header::resource_fields(&mut page, context, resource);
    header::stack_set_field(&mut page, context);
    let deployed_at = deployed_at(stack, resource);
    if let Some(deployed_at) = deployed_at {
        page.field("Deployed", Tone::Plain, header::time_and_age(deployed_at, now));
    }
    let Some(search) = search(stack, resource) else {
        page.gap().unknown("It has no physical id, so no call can name it.");
        return page;
    };

    if let Some(window) = &search.window {
        let [from, to] = [window.start(), window.end()].map(|at| at.strftime("%Y-%m-%d %H:%M"));
        page.field("Began", Tone::Plain, format!("between {from} and {to} UTC, searched first"));
    }

    let ranking = Ranking::of(trail, resource, deployed_at);
    let list = CandidateList { scope: &search.scope, now };
    list.candidates(&mut page, "Candidates since its last deployment", &ranking.since_deployment);
    list.candidates(
        &mut page,
        "Candidates from before its last deployment",
        &ranking.before_deployment,
    );
    if !ranking.cloudformation.is_empty() {
        list.table(page.heading("CloudFormation's own calls"), &ranking.cloudformation);
    }

    page.gap();
    let found = ranking.since_deployment.len() + ranking.before_deployment.len();
    explain_search(&mut page, context, trail, &search.scope, found);
    let name = search.identifiers.iter().flatten().find(|name| mask::text(name) == **name);
    let name = name.map_or("", String::as_str);
    let url =
        search.scope.console_url("cloudtrailv2", &format!("/events?ResourceName={}", encode(name)));
    page.choice("Search CloudTrail in the console", PageAction::Open(url));
    page
}

/// Says what was and was not searched, so that an empty list is not read as proof that nobody
/// changed the resource.
fn explain_search(
    page: &mut Page,
    context: &PageContext,
    trail: &CloudTrailResults,
    scope: &Scope,
    found: usize,
) {
    let place = format!("account {}, {}", scope.account, scope.region);
    if context.view.offline {
        page.unknown("A saved report holds no CloudTrail events.");
    } else if let Some(failure) = &trail.failure {
        let extent = if trail.events.is_empty() { "could not be" } else { "was only partly" };
        page.unknown(format!("CloudTrail in {place} {extent} searched. {failure}"));
    } else if !trail.finished {
        page.loading(format!("Searching CloudTrail in {place}, at two calls a second"));
    } else if found == 0 && trail.truncated_at.is_some() {
        page.unknown(format!("The events that were read in {place} do not show the change."));
    } else if found == 0 {
        let reasons = "CloudTrail keeps events for 90 days, and shows them some minutes late. The \
            search misses a call that uses another name for the resource.";
        let finding = format!("CloudTrail in {place} shows no change made outside CloudFormation.");
        page.unknown(format!("{finding} {reasons}"));
    } else {
        let extent = format!("CloudTrail in {place}, 90 days, without reads and failed calls.");
        page.text(
            Tone::Dim,
            format!("Possible causes only. {extent} Events appear some minutes late."),
        );
    }
    if let Some(truncated_at) = trail.truncated_at {
        let truncated_at = header::time_and_age(truncated_at, context.view.now);
        let warning =
            format!("There were too many events to read: one search stopped at {truncated_at}.");
        page.warning(warning);
    }
}

struct CandidateList<'a> {
    scope: &'a Scope,
    now: Timestamp,
}

impl CandidateList<'_> {
    fn candidates(&self, page: &mut Page, heading: &str, candidates: &[Candidate]) {
        if candidates.is_empty() {
            return;
        }
        page.heading(heading);
        let matching =
            candidates.iter().take(MAX_LISTED).take_while(|it| !it.explains.is_empty()).count();
        let (matching, others) = candidates.split_at(matching);
        matching.iter().for_each(|candidate| self.card(page.gap(), candidate));
        if !matching.is_empty() && !others.is_empty() {
            page.gap().text(Tone::Dim, "Other changes to it:");
        }
        self.table(page, others);
    }

    fn card(&self, page: &mut Page, Candidate { call, explains, .. }: &Candidate) {
        let is_strong =
            explains.first().is_some_and(|(evidence, _)| *evidence == MatchStrength::Explains);
        page.marked(
            if is_strong { (Tone::Danger, "◆") } else { (Tone::Warning, "◇") },
            [
                (Tone::Strong, &*call.principal.to_string()),
                (Tone::Dim, " called "),
                (Tone::Strong, &*call.name),
            ],
        );
        page.indented(|page| {
            page.field("When", Tone::Plain, header::time_and_age(call.at, self.now));
            page.field("From", Tone::Plain, call.origin());
            for (evidence, finding) in explains {
                let label =
                    if *evidence == MatchStrength::Explains { "Explains" } else { "Touches" };
                page.field(label, Tone::Plain, &finding.headline);
            }
            if is_strong {
                let url = event_url(self.scope, &call.id);
                page.choice("Open this event in the console", PageAction::Open(url));
            }
        });
    }

    fn table(&self, page: &mut Page, candidates: &[Candidate]) {
        for Candidate { call, is_late, .. } in candidates.iter().take(MAX_LISTED) {
            let origin = (call.channel != Channel::CloudFormation).then(|| call.origin());
            let late = is_late.then(|| "after the last check".to_owned());
            let parts = [call.name.clone(), call.principal.to_string()]
                .into_iter()
                .chain(origin)
                .chain(late);
            page.row([
                (Tone::Dim, call.at.strftime("%Y-%m-%d %H:%M UTC").to_string()),
                (Tone::Plain, { parts }.join(" · ")),
            ]);
        }
        if let Some(more @ 1..) = candidates.len().checked_sub(MAX_LISTED) {
            page.text(Tone::Dim, format!("and {}", text::count(more, "more call")));
        }
    }
}

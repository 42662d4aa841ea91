//! The resources that belong to no stack, as a page and as JSON.

use itertools::Itertools;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::mask;
use crate::model::unmanaged::{ResourceScan, UnmanagedListing, UnmanagedResource};
use crate::text;
use crate::text::page::{Page, Tone};

/// How many resources of a type a summary names.
const EXAMPLES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnmanagedDetail<'a> {
    /// A few of each type, without those that AWS created.
    Summary,
    /// Every resource of this type, without those that AWS created.
    OfType(&'a str),
    All,
}

pub fn page(listings: &[UnmanagedListing], detail: UnmanagedDetail<'_>, now: Timestamp) -> Page {
    let mut page = Page::new("Resources in no stack");
    if listings.is_empty() {
        page.loading("Reading the resource scans.");
    }
    for listing in listings {
        page.heading(listing.scope.as_ref().map_or("Not read".to_owned(), ToString::to_string));
        match &listing.scan {
            Ok(scan) => add_scan(&mut page, scan, detail, now),
            Err(failure) => {
                page.unknown(mask::text(&failure.message));
            }
        }
    }
    page
}

/// "3h ago", or that AWS did not say.
fn age(started_at: Option<Timestamp>, now: Timestamp) -> String {
    started_at
        .map_or("at an unknown time".to_owned(), |at| text::age(now.duration_since(at).as_secs()))
}

fn add_scan(page: &mut Page, scan: &ResourceScan, detail: UnmanagedDetail<'_>, now: Timestamp) {
    let (by_aws, own): (Vec<_>, Vec<_>) = scan.unmanaged.iter().partition(|it| it.created_by_aws);
    let total = text::count(scan.in_stacks + scan.unmanaged.len(), "resource");
    page.spans([
        (Tone::Strong, format!("In no stack: {} of {total}.", text::number(own.len()))),
        (Tone::Dim, format!(" Scanned {}.", age(scan.started_at, now))),
    ]);
    for note in &scan.notes {
        page.warning(mask::text(note));
    }
    add_types(page.gap(), &own, detail);
    let folded = text::count(by_aws.len(), "more resource");
    match detail {
        _ if by_aws.is_empty() => {}
        UnmanagedDetail::OfType(_) => {}
        UnmanagedDetail::Summary => {
            page.gap().note(format!(
                "AWS itself created {folded}: defaults, service-linked roles and the like."
            ));
        }
        UnmanagedDetail::All => {
            page.gap().text(Tone::Strong, format!("AWS itself created {folded}:"));
            add_types(page.gap(), &by_aws, detail);
        }
    }
}

/// The types with the most resources come first.
fn add_types(page: &mut Page, resources: &[&UnmanagedResource], detail: UnmanagedDetail<'_>) {
    let types = resources.chunk_by(|a, b| a.resource_type == b.resource_type);
    for group in types.sorted_by_key(|group| std::cmp::Reverse(group.len())) {
        let (name, count) = (&group[0].resource_type, text::number(group.len()));
        let mut names = group.iter().map(|it| mask::text(&it.name()).to_string());
        match detail {
            UnmanagedDetail::OfType(only) if only != name => {}
            UnmanagedDetail::Summary => {
                let more = if group.len() > EXAMPLES { ", …" } else { "" };
                let examples = names.by_ref().take(EXAMPLES).join(", ") + more;
                page.row([
                    (Tone::Plain, name.clone()),
                    (Tone::Strong, count),
                    (Tone::Dim, examples),
                ]);
            }
            _ => {
                page.text(Tone::Plain, format!("{name} ({count})"));
                for name in names {
                    page.verbatim(Tone::Code, name);
                }
            }
        }
    }
}

/// One object for each account and region. `resources` is null where nothing is known.
pub fn json(listings: &[UnmanagedListing]) -> Value {
    let resource = |it: &UnmanagedResource| {
        let identifier: Value =
            it.identifier.iter().map(|(key, id)| (key, mask::text(id))).collect();
        json!({ "type": it.resource_type, "identifier": identifier, "created_by_aws": it.created_by_aws })
    };
    let listing = |it: &UnmanagedListing| {
        let (scope, scan) = (it.scope.as_ref(), it.scan.as_ref().ok());
        json!({
            "account": scope.map(|scope| &scope.account),
            "region": scope.map(|scope| &scope.region),
            "error": it.scan.as_ref().err().map(|failure| mask::text(&failure.message)),
            "scanned_at": scan.map(|scan| scan.started_at),
            "notes": scan.map(|scan| scan.notes.iter().map(|it| mask::text(it)).collect_vec()),
            "in_stacks": scan.map(|scan| scan.in_stacks),
            "resources": scan.map(|scan| scan.unmanaged.iter().map(resource).collect_vec()),
        })
    };
    listings.iter().map(listing).collect()
}

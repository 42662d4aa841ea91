//! The times at which imported reports and the last scan listed all the stacks of an account and
//! region.
//!
//! A listing shows that a stack is gone if it began after the last report that has the stack. The
//! times are kept, because that report may be imported later.

use itertools::Itertools;
use jiff::Timestamp;
use rusqlite::{Connection, Row, params};

use super::Timeline;
use crate::model::{FullListing, Scope};

pub(super) fn add(connection: &Connection, listing: &FullListing) -> rusqlite::Result<()> {
    let mut insert =
        connection.prepare_cached("INSERT OR IGNORE INTO listings VALUES (?1, ?2, ?3)")?;
    for scope in &listing.scopes {
        insert.execute(params![&*scope.account, &*scope.region, listing.started_at.as_second()])?;
    }
    Ok(())
}

pub(super) fn set_last(connection: &Connection, listing: &FullListing) -> rusqlite::Result<()> {
    let upsert =
        "INSERT INTO last_listings VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET started_at = ?3";
    let mut upsert = connection.prepare_cached(upsert)?;
    for scope in &listing.scopes {
        upsert.execute(params![&*scope.account, &*scope.region, listing.started_at.as_second()])?;
    }
    Ok(())
}

/// For each stack that a later listing lacks, or whose name a later stack has. `listings` are
/// oldest first.
pub(super) fn deletions(latest: Vec<Timeline>, listings: &[FullListing]) -> Vec<Timeline> {
    let existing = latest.iter().filter(|timeline| !timeline.is_stack_removed());
    let by_name =
        existing.map(|Timeline { stack, .. }| ((&stack.scope, &stack.name), stack.reported_at));
    let last_reported = by_name.into_grouping_map().max();
    let deletion = |Timeline { stack, .. }: &Timeline| {
        let listing =
            listings.iter().find(|listing| listing.shows_gone(&stack.scope, stack.reported_at));
        let succeeded_at =
            last_reported.get(&(&stack.scope, &stack.name)).filter(|&&at| at > stack.reported_at);
        let at = listing.map(|listing| listing.started_at).or(succeeded_at.copied())?;
        Some(Timeline::of_deletion(stack.clone(), at).imported())
    };
    latest.iter().filter_map(deletion).collect()
}

/// Oldest first.
pub(super) fn read(connection: &Connection) -> rusqlite::Result<Vec<FullListing>> {
    let parse = |row: &Row<'_>| {
        Ok((row.get(0)?, Scope::new(row.get::<_, String>(1)?, row.get::<_, String>(2)?)))
    };
    let mut query = connection.prepare(
        "SELECT started_at, account, region FROM listings
         UNION SELECT started_at, account, region FROM last_listings",
    )?;
    let rows: Vec<(i64, Scope)> = query.query_map([], parse)?.collect::<Result<_, _>>()?;
    let listings =
        rows.into_iter().into_group_map().into_iter().sorted().filter_map(|(second, scopes)| {
            Some(FullListing {
                started_at: Timestamp::from_second(second).ok()?,
                scopes: scopes.into_iter().collect(),
            })
        });
    Ok(listings.collect())
}

pub(super) fn forget_before(connection: &Connection, cutoff: Timestamp) -> rusqlite::Result<()> {
    connection.execute("DELETE FROM listings WHERE started_at < ?1", [cutoff.as_second()]).map(drop)
}

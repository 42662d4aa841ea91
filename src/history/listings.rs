//! Finds the stacks that imported reports show to be deleted.
//!
//! A stack's id is never used again. So a stack was deleted if all stacks of its account and region
//! were listed after the last report that has it. The times of those listings are kept, because
//! that report may be imported later.

use jiff::Timestamp;
use rusqlite::{Connection, params};

use super::StackFacts;
use crate::model::FullListing;

pub(super) fn add(connection: &Connection, listing: &FullListing) -> rusqlite::Result<()> {
    let mut insert =
        connection.prepare_cached("INSERT OR IGNORE INTO listings VALUES (?1, ?2, ?3)")?;
    for scope in &listing.scopes {
        insert.execute(params![&*scope.account, &*scope.region, listing.started_at.as_second()])?;
    }
    Ok(())
}

/// The time of the first listing that no longer had the stack.
pub(super) fn deleted_at(
    connection: &Connection,
    stack: &StackFacts,
) -> rusqlite::Result<Option<Timestamp>> {
    let mut query = connection.prepare_cached(
        "SELECT min(started_at) FROM listings
         WHERE account = ?1 AND region = ?2 AND started_at > ?3",
    )?;
    let key = params![&*stack.scope.account, &*stack.scope.region, stack.reported_at.as_second()];
    let second: Option<i64> = query.query_row(key, |row| row.get(0))?;
    Ok(second.and_then(|second| Timestamp::from_second(second).ok()))
}

pub(super) fn forget_before(connection: &Connection, cutoff: Timestamp) -> rusqlite::Result<()> {
    connection.execute("DELETE FROM listings WHERE started_at < ?1", [cutoff.as_second()]).map(drop)
}

//! What the file keeps about itself: its retention, and the key of its digests.

use jiff::{SignedDuration, Timestamp};
use rusqlite::Connection;

use super::DEFAULT_DAYS;
use crate::model::DigestKey;

pub(super) fn digest_key(connection: &Connection) -> rusqlite::Result<DigestKey> {
    connection.query_row("SELECT digest_key FROM settings", [], |row| row.get(0)).map(DigestKey)
}

/// The time before which an episode that ended is forgotten. It counts back from AWS's newest
/// check, since this machine's clock may be wrong. `days` takes the place of the file's own.
pub(super) fn cutoff(
    connection: &Connection,
    days: Option<u32>,
    now: Timestamp,
) -> rusqlite::Result<Timestamp> {
    let query = "SELECT retention_days, newest_check, kept_whole_since FROM settings";
    let (own_days, newest_check, kept_whole_since): (Option<u32>, Option<i64>, Option<i64>) =
        connection.prepare_cached(query)?.query_row([], |row| row.try_into())?;
    let retention =
        SignedDuration::from_hours(24 * i64::from(days.or(own_days).unwrap_or(DEFAULT_DAYS)));
    let cutoff =
        newest_check.map(|newest| newest.min(now.as_second()).saturating_sub(retention.as_secs()));
    let is_chosen_anew = days.is_some() && days != own_days;
    let cutoff = cutoff
        .filter(|&cutoff| is_chosen_anew || kept_whole_since.is_none_or(|since| since < cutoff));
    Ok(cutoff.and_then(|cutoff| Timestamp::from_second(cutoff).ok()).unwrap_or(Timestamp::MIN))
}

/// A new retention applies at once, also to what was imported.
pub(super) fn set_retention(connection: &Connection, days: Option<u32>) -> rusqlite::Result<()> {
    let update = "UPDATE settings SET retention_days = ?1, kept_whole_since = NULL WHERE ?1 NOT NULL AND retention_days IS NOT ?1";
    connection.execute(update, [days]).map(drop)
}

pub(super) fn note_check(connection: &Connection, at: Option<Timestamp>) -> rusqlite::Result<()> {
    let update = "UPDATE settings SET newest_check = ?1 WHERE ?1 > coalesce(newest_check, 0)";
    connection.execute(update, [at.map(Timestamp::as_second)]).map(drop)
}

/// Nothing is forgotten until a whole retention has passed since `now`.
pub(super) fn pause_pruning(connection: &Connection, now: Timestamp) -> rusqlite::Result<()> {
    connection.execute("UPDATE settings SET kept_whole_since = ?1", [now.as_second()]).map(drop)
}

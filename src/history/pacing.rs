//! Keeps what scans learned about AWS's limits, for the next scan to start from.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, Row, Transaction, params};

use crate::model::{LearnedPacing, Scope, ScopeLimits, StackId};

/// Limits change, and stacks are deleted, so older figures are ignored and then removed.
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(30 * 24);

pub(super) fn read(connection: &Connection, now: Timestamp) -> rusqlite::Result<LearnedPacing> {
    let limits = |row: &Row<'_>| {
        let scope = Scope::new(row.get::<_, String>(0)?, row.get::<_, String>(1)?);
        let (call_interval, usual_job_time) = (duration(row, 2)?, duration(row, 4)?);
        Ok((scope, ScopeLimits { call_interval, detections_at_once: row.get(3)?, usual_job_time }))
    };
    let job_time = |row: &Row<'_>| {
        Ok((StackId::new(row.get::<_, String>(0)?), duration(row, 1)?.unwrap_or_default()))
    };
    let mut scopes = connection.prepare(
        "SELECT account, region, call_interval_us, detections_at_once, usual_job_time_us
         FROM scope_limits WHERE learned_at >= ?1",
    )?;
    let mut stacks =
        connection.prepare("SELECT stack_id, job_time_us FROM job_times WHERE learned_at >= ?1")?;
    let limits = scopes.query_map([cutoff(now)], limits)?.collect::<Result<_, _>>()?;
    let job_times = stacks.query_map([cutoff(now)], job_time)?.collect::<Result<_, _>>()?;
    Ok(LearnedPacing { limits, job_times })
}

pub(super) fn write(
    transaction: Transaction<'_>,
    learned: &LearnedPacing,
    now: Timestamp,
) -> rusqlite::Result<()> {
    for (scope, limits) in &learned.limits {
        let insert = "INSERT OR REPLACE INTO scope_limits VALUES (?1, ?2, ?3, ?4, ?5, ?6)";
        transaction.execute(
            insert,
            params![
                &*scope.account,
                &*scope.region,
                now.as_second(),
                limits.call_interval.map(micros),
                limits.detections_at_once,
                limits.usual_job_time.map(micros),
            ],
        )?;
    }
    for (stack, &time) in &learned.job_times {
        let insert = "INSERT OR REPLACE INTO job_times VALUES (?1, ?2, ?3)";
        let row = params![stack.as_str(), now.as_second(), micros(time)];
        transaction.prepare_cached(insert)?.execute(row)?;
    }
    transaction.execute("DELETE FROM scope_limits WHERE learned_at < ?1", [cutoff(now)])?;
    transaction.execute("DELETE FROM job_times WHERE learned_at < ?1", [cutoff(now)])?;
    transaction.commit()
}

fn cutoff(now: Timestamp) -> i64 {
    now.as_second() - KEPT_FOR.as_secs()
}

fn micros(time: Duration) -> i64 {
    time.as_micros().try_into().unwrap_or(i64::MAX)
}

fn duration(row: &Row<'_>, column: usize) -> rusqlite::Result<Option<Duration>> {
    let micros: Option<i64> = row.get(column)?;
    Ok(micros.and_then(|it| it.try_into().ok()).map(Duration::from_micros))
}

//! The SQLite file. Each change is one transaction, so several processes can write at once, and a
//! process that is killed leaves the file whole.

use std::collections::BTreeMap;
use std::fs::{DirBuilder, OpenOptions};
use std::io;
use std::path::Path;
use std::time::Duration;

use itertools::Itertools;
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, Transaction, TransactionBehavior, params};

use super::deflated::{deflate, inflate};
use super::earlier_reads::{self, ReadModels};
use super::error::StoreError;
use super::settings;
use super::{Episode, StackFacts, Timeline, episode, finding_histories, listings, pacing};
use crate::model::{
    DigestKey, EarlierReads, FindingHistories, FullListing, LearnedPacing, StackId,
};

/// "cfnd", so that another program's database is never written to.
const APPLICATION_ID: i32 = 0x6366_6e64;
/// How long to wait for another process to finish writing.
const LOCK_WAIT: Duration = Duration::from_secs(5);
/// A page holds the rows of several stacks, which halves the cost of recording a scan. It applies
/// only to a new file.
const PAGE_BYTES: u32 = 32 * 1024;
const STACKS_PER_TRANSACTION: usize = 100;

/// The step at index N takes format N to format N + 1. Never edit a released step: add one.
///
/// `latest` holds each stack's last check as JSON, and is all that an unchanged scan rewrites.
/// `timelines` holds all its checks up to the last change, as deflated JSON. `earlier_reads` holds
/// the models of its resources in the same way.
const MIGRATIONS: [&str; 4] = [
    "
    CREATE TABLE latest (stack_id TEXT PRIMARY KEY, timeline TEXT NOT NULL);
    CREATE TABLE timelines (
        stack_id TEXT PRIMARY KEY,
        has_findings INTEGER NOT NULL,
        oldest_end INTEGER,
        timeline BLOB NOT NULL
    );
    CREATE INDEX timelines_by_oldest_end ON timelines (oldest_end);
    CREATE TABLE scope_limits (
        account TEXT,
        region TEXT,
        learned_at INTEGER NOT NULL,
        call_interval_us INTEGER,
        detections_at_once INTEGER,
        usual_job_time_us INTEGER,
        PRIMARY KEY (account, region)
    );
    CREATE TABLE job_times (
        stack_id TEXT PRIMARY KEY,
        learned_at INTEGER NOT NULL,
        job_time_us INTEGER NOT NULL
    );
",
    "
    CREATE TABLE listings (
        account TEXT,
        region TEXT,
        started_at INTEGER,
        PRIMARY KEY (account, region, started_at)
    ) WITHOUT ROWID;
",
    "
    CREATE TABLE last_listings (
        account TEXT, region TEXT, started_at INTEGER NOT NULL, PRIMARY KEY (account, region)
    ) WITHOUT ROWID;
    CREATE TABLE settings (
        digest_key BLOB NOT NULL, retention_days INTEGER, newest_check INTEGER, kept_whole_since INTEGER
    );
    -- An older file does not say what retention it had, so all that it holds is kept for now.
    INSERT INTO settings (digest_key, kept_whole_since)
        SELECT randomblob(32), (SELECT unixepoch() FROM timelines LIMIT 1);
    ",
    "
    CREATE TABLE earlier_reads (stack_id TEXT PRIMARY KEY, reads BLOB NOT NULL);
    ",
];

pub(super) struct Store {
    connection: Connection,
    is_verified: bool,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        // An absolute path, so that SQLite never takes it for a URI or for `:memory:`.
        let path = std::path::absolute(path).and_then(|path| create_private(&path).map(|()| path));
        let path = path.map_err(|error| StoreError::Inaccessible(error.to_string()))?;
        // SQLite would take a file of one byte for an empty one, and write over it.
        if path.metadata().is_ok_and(|file| file.len() == 1) {
            return Err(StoreError::Damaged("file is not a database".to_owned()));
        }
        Self::migrate(Connection::open(path)?)
    }

    pub fn in_memory(timelines: Vec<Timeline>) -> Result<Self, StoreError> {
        let mut store = Self::migrate(Connection::open_in_memory()?)?;
        let transaction = store.begin_write()?;
        merge(&transaction, timelines, Timestamp::MIN)?;
        transaction.commit()?;
        Ok(store)
    }

    fn migrate(connection: Connection) -> Result<Self, StoreError> {
        connection.busy_timeout(LOCK_WAIT)?;
        connection.pragma_update(None, "page_size", PAGE_BYTES)?;
        let mut store = Self { connection, is_verified: false };
        if format_of(&store.connection)? < MIGRATIONS.len() {
            let transaction = store.begin_write()?;
            // Read again, since another process may have migrated it meanwhile.
            for step in MIGRATIONS.iter().skip(format_of(&transaction)?) {
                transaction.execute_batch(step)?;
            }
            transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
            transaction.pragma_update(None, "user_version", MIGRATIONS.len() as i64)?;
            transaction.commit()?;
        }
        Ok(store)
    }

    fn begin_write(&mut self) -> Result<Transaction<'_>, StoreError> {
        self.verify()?;
        Ok(self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?)
    }

    /// Also forgets the episodes that are past the retention.
    pub fn record(
        &mut self,
        timelines: Vec<Timeline>,
        listing: Option<&FullListing>,
        days: Option<u32>,
        now: Timestamp,
    ) -> Result<FindingHistories, StoreError> {
        let transaction = self.begin_write()?;
        settings::set_retention(&transaction, days)?;
        settings::note_check(
            &transaction,
            timelines.iter().filter_map(Timeline::last_detected_at).max(),
        )?;
        let cutoff = settings::cutoff(&transaction, days, now)?;
        let histories = merge(&transaction, timelines, cutoff)?;
        listing.map_or(Ok(()), |listing| listings::set_last(&transaction, listing))?;
        listings::forget_before(&transaction, cutoff)?;
        transaction.commit()?;
        Ok(histories)
    }

    /// Forgets nothing.
    pub fn import(
        &mut self,
        timelines: Vec<Timeline>,
        full_listings: &[FullListing],
        days: Option<u32>,
        now: Timestamp,
    ) -> Result<(), StoreError> {
        let transaction = self.begin_write()?;
        settings::set_retention(&transaction, days)?;
        settings::pause_pruning(&transaction, now)?;
        merge(&transaction, timelines, Timestamp::MIN)?;
        full_listings.iter().try_for_each(|listing| listings::add(&transaction, listing))?;
        let deletions = listings::deletions(
            read_all_latest(&transaction, |_| true)?,
            &listings::read(&transaction)?,
        );
        merge(&transaction, deletions, Timestamp::MIN)?;
        Ok(transaction.commit()?)
    }

    pub fn cutoff(&self, days: Option<u32>, now: Timestamp) -> Result<Timestamp, StoreError> {
        Ok(settings::cutoff(&self.connection, days, now)?)
    }

    pub fn digest_key(&self) -> Result<DigestKey, StoreError> {
        Ok(settings::digest_key(&self.connection)?)
    }

    pub fn latest(
        &self,
        wanted: impl Fn(&StackFacts) -> bool,
    ) -> Result<Vec<Timeline>, StoreError> {
        read_all_latest(&self.connection, wanted)
    }

    pub fn latest_of(
        &self,
        wanted: impl Fn(&StackId) -> bool,
    ) -> Result<Vec<Timeline>, StoreError> {
        let ids: Vec<String> = (self.connection.prepare("SELECT stack_id FROM latest")?)
            .query_map([], |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        let ids = ids.into_iter().map(StackId::new).filter(wanted);
        ids.filter_map(|id| read_latest(&self.connection, &id).transpose()).collect()
    }

    /// The stack's whole timeline, unless it never had a finding.
    pub fn with_findings(&mut self, id: &StackId) -> Result<Option<Timeline>, StoreError> {
        let transaction = self.connection.transaction()?;
        let query = "SELECT 1 FROM timelines WHERE stack_id = ?1 AND has_findings";
        let has_findings = transaction.prepare_cached(query)?.exists([id.as_str()])?;
        has_findings.then(|| read_whole(&transaction, id)).transpose()
    }

    pub fn earlier_reads(&self, stack: &StackId) -> Result<EarlierReads, StoreError> {
        earlier_reads::read(&self.connection, stack)
    }

    pub fn record_models(
        &mut self,
        checks: impl Iterator<Item = ReadModels>,
    ) -> Result<(), StoreError> {
        let key = self.digest_key()?;
        // In parts, so that other processes need not wait for the whole of a large scan.
        for part in &checks.chunks(STACKS_PER_TRANSACTION) {
            let transaction = self.begin_write()?;
            part.into_iter()
                .try_for_each(|check| earlier_reads::renew(&transaction, &check, &key))?;
            transaction.commit()?;
        }
        Ok(())
    }

    pub fn pacing(&self, now: Timestamp) -> Result<LearnedPacing, StoreError> {
        Ok(pacing::read(&self.connection, now)?)
    }

    pub fn record_pacing(
        &mut self,
        learned: &LearnedPacing,
        now: Timestamp,
    ) -> Result<(), StoreError> {
        Ok(pacing::write(self.begin_write()?, learned, now)?)
    }

    /// A damaged file is left as it is, also when the damage is in a part that would not be read.
    fn verify(&mut self) -> Result<(), StoreError> {
        if !self.is_verified {
            let result: String =
                self.connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
            if result != "ok" {
                return Err(StoreError::Damaged("SQLite's integrity check failed".to_owned()));
            }
            self.is_verified = true;
        }
        Ok(())
    }
}

/// Creates the file and its folders if they are missing, for their owner only.
fn create_private(path: &Path) -> io::Result<()> {
    let (mut folders, mut file) = (DirBuilder::new(), OpenOptions::new());
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
        folders.mode(0o700);
        file.mode(0o600);
        // Someone may have made an empty file for it, with `touch`.
        if path.metadata().is_ok_and(|it| it.is_file() && it.len() == 0) {
            std::fs::set_permissions(path, PermissionsExt::from_mode(0o600))?;
        }
    }
    folders.recursive(true).create(path.parent().unwrap_or(path))?;
    match file.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

/// 0 for an empty file.
fn format_of(connection: &Connection) -> Result<usize, StoreError> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
                 FROM pragma_application_id, pragma_user_version";
    let (application, format, objects): (i32, u32, i64) =
        connection.query_row(query, [], |row| row.try_into())?;
    match format as usize {
        newer if newer > MIGRATIONS.len() => Err(StoreError::Newer(newer)),
        0 if objects == 0 => Ok(0),
        format if application == APPLICATION_ID => Ok(format),
        _ => Err(StoreError::Foreign),
    }
}

fn merge(
    connection: &Connection,
    timelines: Vec<Timeline>,
    cutoff: Timestamp,
) -> Result<FindingHistories, StoreError> {
    let expired: Vec<String> = connection
        .prepare("SELECT stack_id FROM timelines WHERE oldest_end < ?1")?
        .query_map([cutoff.as_second()], |row| row.get(0))?
        .collect::<Result<_, _>>()?;
    for id in expired {
        write_whole(connection, read_whole(connection, &StackId::new(id))?, cutoff)?;
    }
    let mut histories = FindingHistories::new();
    for timeline in timelines {
        let (id, has_findings) = (timeline.stack.id.clone(), timeline.has_findings());
        if timeline.is_stack_removed() {
            earlier_reads::forget(connection, &id)?;
        }
        let episodes = match read_latest(connection, &id)? {
            Some(mut latest) if latest.is_repeated_by(&timeline) => {
                latest.merge(timeline);
                write_latest(connection, &mut latest)?;
                if !has_findings {
                    continue;
                }
                let mut whole = read_past(connection, &id)?;
                whole.merge(latest);
                episode::of(&whole)
            }
            latest => {
                let mut whole = read_past(connection, &id)?;
                latest.into_iter().for_each(|latest| whole.merge(latest));
                whole.set_back(&timeline);
                whole.merge(timeline);
                write_whole(connection, whole, cutoff)?
            }
        };
        histories.extend(finding_histories(episodes.iter().filter(|_| has_findings)));
    }
    Ok(histories)
}

fn read_all_latest(
    connection: &Connection,
    wanted: impl Fn(&StackFacts) -> bool,
) -> Result<Vec<Timeline>, StoreError> {
    // Read first and parsed afterwards, so that writers wait as little as possible.
    let rows: Vec<String> = (connection.prepare("SELECT timeline FROM latest")?)
        .query_map([], |row| row.get(0))?
        .collect::<Result<_, _>>()?;
    let timelines = rows.into_iter().map(|row| serde_json::from_str::<Timeline>(&row));
    let timelines = timelines.filter(|it| it.as_ref().map_or(true, |it| wanted(&it.stack)));
    Ok(timelines.collect::<Result<_, _>>()?)
}

fn read_latest(connection: &Connection, id: &StackId) -> Result<Option<Timeline>, StoreError> {
    let mut query = connection.prepare_cached("SELECT timeline FROM latest WHERE stack_id = ?1")?;
    let parse = |row: &Row<'_>| Ok(serde_json::from_str(row.get_ref(0)?.as_str()?));
    Ok(query.query_row([id.as_str()], parse).optional()?.transpose()?)
}

fn write_latest(connection: &Connection, timeline: &mut Timeline) -> Result<(), StoreError> {
    timeline.keep_latest();
    let row = params![timeline.stack.id.as_str(), serde_json::to_string(&timeline)?];
    let upsert = "INSERT INTO latest VALUES (?1, ?2) ON CONFLICT DO UPDATE SET timeline = ?2";
    Ok(connection.prepare_cached(upsert)?.execute(row).map(drop)?)
}

/// The checks up to the stack's last change.
fn read_past(connection: &Connection, id: &StackId) -> Result<Timeline, StoreError> {
    let mut query =
        connection.prepare_cached("SELECT timeline FROM timelines WHERE stack_id = ?1")?;
    let row: Option<Vec<u8>> = query.query_row([id.as_str()], |row| row.get(0)).optional()?;
    row.map_or(Ok(Timeline::default()), |row| inflate(&row))
}

fn read_whole(connection: &Connection, id: &StackId) -> Result<Timeline, StoreError> {
    let mut whole = read_past(connection, id)?;
    read_latest(connection, id)?.into_iter().for_each(|latest| whole.merge(latest));
    Ok(whole)
}

/// Returns the episodes that it keeps.
fn write_whole(
    connection: &Connection,
    mut whole: Timeline,
    cutoff: Timestamp,
) -> Result<Vec<Episode>, StoreError> {
    let mut episodes = episode::of(&whole);
    episodes.retain(|episode| episode.ended_at.is_none_or(|at| at >= cutoff));
    let mut needed = BTreeMap::new();
    for episode in &episodes {
        let start = episode.last_clean_at.unwrap_or(episode.first_seen_at);
        let earliest = needed.entry(episode.id.resource.logical_id.as_str()).or_insert(start);
        *earliest = start.min(*earliest);
    }
    whole.forget(cutoff, &needed);
    let oldest_end = episodes.iter().filter_map(|it| it.ended_at).min().map(Timestamp::as_second);

    let row = params![whole.stack.id.as_str(), whole.has_findings(), oldest_end, deflate(&whole)?];
    let upsert = "INSERT INTO timelines VALUES (?1, ?2, ?3, ?4)
                  ON CONFLICT DO UPDATE SET has_findings = ?2, oldest_end = ?3, timeline = ?4";
    connection.prepare_cached(upsert)?.execute(row)?;
    write_latest(connection, &mut whole)?;
    Ok(episodes)
}

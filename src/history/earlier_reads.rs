//! Keeps the last read of each resource's model, for the next one to be compared with.

use std::collections::HashSet;
use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension, params};

use super::deflated::{deflate, inflate};
use super::error::StoreError;
use crate::assess::models::{ReportedChange, renewed};
use crate::model::{ComparedModel, DigestKey, EarlierReads, Stack, StackId};

/// The models that one check of a stack has read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadModels {
    stack: StackId,
    /// Each with its resource's type.
    models: Vec<(String, Arc<ComparedModel>, Vec<ReportedChange>)>,
    hidden_values: Vec<String>,
    /// All the stack's logical ids, if they are known.
    present: Option<HashSet<String>>,
}

impl ReadModels {
    /// `None` if no model was read, or if a deployment may have been changing them.
    pub fn of(stack: &Stack) -> Option<Self> {
        let resources = stack.resources.iter();
        let models = resources.clone().filter_map(|resource| {
            let model = resource.model()?.clone();
            Some((resource.resource_type.clone(), model, ReportedChange::all_missed(resource)))
        });
        let models: Vec<_> = models.collect();
        let is_deploying = stack.state().is_some_and(|state| state.is_deploying());
        (!models.is_empty() && !is_deploying).then(|| Self {
            stack: stack.id.clone(),
            models,
            hidden_values: resources.clone().flat_map(|it| it.hidden_values()).cloned().collect(),
            present: stack
                .has_inventory()
                .then(|| resources.map(|it| it.logical_id.clone()).collect()),
        })
    }
}

pub(super) fn read(connection: &Connection, stack: &StackId) -> Result<EarlierReads, StoreError> {
    let mut query =
        connection.prepare_cached("SELECT reads FROM earlier_reads WHERE stack_id = ?1")?;
    let row: Option<Vec<u8>> = query.query_row([stack.as_str()], |row| row.get(0)).optional()?;
    row.map_or(Ok(EarlierReads::new()), |row| inflate(&row))
}

pub(super) fn renew(
    connection: &Connection,
    check: &ReadModels,
    key: &DigestKey,
) -> Result<(), StoreError> {
    let mut reads = read(connection, &check.stack)?;
    let mut has_changed = false;
    for (resource_type, model, reported) in &check.models {
        let (logical_id, compared_with) =
            (&model.observation.logical_id, model.observation.earlier.read());
        // If another check has been recorded meanwhile, this one does not know what that found.
        if reads.get(logical_id).map(|stored| &**stored) == compared_with
            && let Some(read) = renewed(resource_type, model, reported, &check.hidden_values, key)
        {
            reads.insert(logical_id.clone(), Arc::new(read));
            has_changed = true;
        }
    }
    if has_changed {
        reads.retain(|logical_id, _| {
            check.present.as_ref().is_none_or(|all| all.contains(logical_id))
        });
        let upsert =
            "INSERT INTO earlier_reads VALUES (?1, ?2) ON CONFLICT DO UPDATE SET reads = ?2";
        connection
            .prepare_cached(upsert)?
            .execute(params![check.stack.as_str(), deflate(&reads)?])?;
    }
    Ok(())
}

pub(super) fn forget(connection: &Connection, stack: &StackId) -> rusqlite::Result<()> {
    connection.execute("DELETE FROM earlier_reads WHERE stack_id = ?1", [stack.as_str()]).map(drop)
}

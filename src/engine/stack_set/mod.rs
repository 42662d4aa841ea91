//! StackSets: listing them, reading their instances, and their drift runs.

mod audit;
mod directory;
mod instance;
mod listing;
mod reading;
mod run;

use std::sync::Arc;

pub(super) use self::audit::vouch_for_last_results;
pub(super) use self::directory::Directory;
pub(super) use self::instance::read_instance;
pub(super) use self::listing::list;
pub(super) use self::reading::read;
pub(super) use self::run::run;
use super::context::{Context, Job};
use crate::aws::Rank;
use crate::model::{Event, StackSetId};

/// Reads the set, and follows its drift run if one is under way.
pub(super) fn open(context: &Arc<Context>, id: StackSetId) {
    context.start(Job::LoadStackSet(id.clone()), Rank::Normal, |context, urgency| async move {
        let outcome = read(&context, &id, None, &urgency).await;
        if let Some(operation) = context.stack_sets.run_under_way(&id) {
            start_run(&context, id.clone(), Some(operation));
        }
        Event::StackSetLoaded(id, outcome)
    });
}

/// Follows the operation to `join`, or else starts or joins whatever run it can.
pub(super) fn start_run(context: &Arc<Context>, id: StackSetId, join: Option<String>) {
    context.start(Job::Run(id.clone()), Rank::Normal, |context, _| run(context, id, join));
}

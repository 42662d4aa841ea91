//! StackSets: listing them, reading their instances, and their drift runs.

mod instance;
mod listing;
mod load;
mod run;
mod verify;

use std::sync::Arc;

pub(super) use self::instance::read_instance;
pub(super) use self::listing::list;
pub(super) use self::load::read;
pub(super) use self::run::run;
use super::context::{EngineContext, TaskKey};
use crate::aws::PriorityLevel;
use crate::model::{Event, StackSetId};

/// Reads the set, and follows its drift run if one is under way.
pub(super) fn open(context: &Arc<EngineContext>, id: StackSetId) {
    context.start(
        TaskKey::LoadStackSet(id.clone()),
        PriorityLevel::Normal,
        |context, priority| async move {
            let outcome = read(&context, &id, None, &priority).await;
            if let Some(operation) = context.stack_sets.run_under_way(&id) {
                start_run(&context, id.clone(), Some(operation));
            }
            Event::StackSetLoaded(id, outcome)
        },
    );
}

/// Follows the operation to `join`, or else starts or joins whatever run it can.
pub(super) fn start_run(context: &Arc<EngineContext>, id: StackSetId, join: Option<String>) {
    context.start(TaskKey::Run(id.clone()), PriorityLevel::Normal, |context, _| {
        run(context, id, join)
    });
}

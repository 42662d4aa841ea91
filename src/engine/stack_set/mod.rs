//! StackSets: listing them, reading their instances, and their drift runs.

mod instance;
mod instances;
mod listing;
mod load;
mod run;
mod verify;

use std::sync::Arc;

pub(super) use self::instance::read_instance;
pub(super) use self::instances::read_instances;
pub(super) use self::listing::{count_left_out, list};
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
        let is_check = join.is_none() && context.settings.live_reads;
        let ended = run(context.clone(), id.clone(), join);
        async move {
            let ended = ended.await;
            if is_check && matches!(&ended, Event::Running(_, run) if run.failure().is_none()) {
                return instances::read_until_stopped(&context, id, ended).await;
            }
            for instance in context.stack_sets.opened_instances(&id) {
                super::load::start(&context, instance, PriorityLevel::Normal);
            }
            ended
        }
    });
}

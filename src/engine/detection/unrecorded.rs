//! Checks singly the resources that a detection left without a record.
//!
//! Mostly AWS does not support their type, but a detection does not say so. A single check does.

use crate::aws::AwsClient;
use crate::catalog::types;
use crate::engine::scheduler::RegionScheduler;
use crate::model::{Cause, Detection, FailedCheck, ObservedResource, StackId};

/// Gives each such resource a record or a failed check. A type that AWS refuses is not asked about
/// again in the same account and region.
pub(super) async fn recheck(
    scheduler: &RegionScheduler,
    client: &AwsClient,
    id: &StackId,
    resources: &mut [ObservedResource],
    detection: &Detection,
) {
    let is_wanted = |it: &&mut ObservedResource| {
        it.record.is_none()
            && !types::is_never_checked(&it.resource_type)
            && !detection.misses.contains_key(&it.logical_id)
    };
    let mut stack_failure = None;
    for resource in resources.iter_mut().filter(is_wanted) {
        let refusal = scheduler.unsupported_types.lock().get(&resource.resource_type).cloned();
        let reply = match refusal.or_else(|| stack_failure.clone()) {
            Some(failure) => Err(failure),
            None => client.recheck(id, &resource.logical_id).await,
        };
        let failure = match reply {
            Ok(rechecked) => {
                resource.record = rechecked.record;
                continue;
            }
            Err(failure) => failure,
        };
        match failure.cause {
            Cause::Unsupported => {
                let mut types = scheduler.unsupported_types.lock();
                types.insert(resource.resource_type.clone(), failure.clone());
            }
            Cause::NotFound | Cause::Other => {}
            // The stack's other resources would fail in the same way.
            _ => stack_failure = Some(failure.clone()),
        }
        resource.failed_check = Some(Box::new(FailedCheck { failure, at: client.now() }));
    }
}

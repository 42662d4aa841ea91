//! Checks again the resources that a detection could not read because of `Rate exceeded`.

use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::sleep;

use crate::aws::AwsClient;
use crate::model::{Detection, Gap, GapKind, ObservedResource, ResourceStatus, StackId};

/// The pause before each round of re-checks.
const PAUSES: [Duration; 3] =
    [Duration::from_millis(250), Duration::from_secs(1), Duration::from_secs(4)];
/// More at once would be throttled as the detection was.
const AT_ONCE: usize = 4;

pub(super) fn any_throttled(resources: &[ObservedResource], detection: &Detection) -> bool {
    resources.iter().any(|resource| is_throttled(resource, detection))
}

/// Single re-checks need no permit and no polling, so they end long before a second detection
/// would. A resource that stays throttled is left as a gap.
pub(super) async fn recheck_throttled(
    client: &AwsClient,
    id: &StackId,
    resources: &mut [ObservedResource],
    detection: &mut Detection,
) {
    for pause in PAUSES {
        let mut throttled: Vec<_> =
            resources.iter_mut().filter(|resource| is_throttled(resource, detection)).collect();
        if throttled.is_empty() {
            return;
        }
        sleep(pause).await;
        for batch in throttled.chunks_mut(AT_ONCE) {
            let mut rechecks = Vec::new();
            for resource in batch.iter() {
                rechecks.push(client.recheck(id, &resource.logical_id));
            }
            let replies = join_all(rechecks).await;
            let refused = replies.iter().all(Result::is_err);
            for (resource, reply) in batch.iter_mut().zip(replies) {
                if let Ok(rechecked) = reply {
                    detection.misses.remove(&resource.logical_id);
                    resource.record = rechecked.record;
                }
            }
            if refused {
                return;
            }
        }
    }
}

fn is_throttled(resource: &ObservedResource, detection: &Detection) -> bool {
    let unknown = resource.record.as_ref().filter(|it| it.status == ResourceStatus::Unknown);
    let reason = detection.misses.get(&resource.logical_id).or_else(|| unknown?.reason.as_ref());
    reason.is_some_and(|reason| Gap::from_reason(reason).kind == GapKind::Throttled)
}

//! Lists a stack's resources at a low priority while its detection is queued or running.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::aws::{PriorityLevel, WorkPriority};
use crate::engine::load::ResourceList;
use crate::engine::scheduler::RegionScheduler;
use crate::model::{Cause, Failure, StackId};

/// A list that is older than this when the detection starts is read again.
const FRESH: Duration = Duration::from_secs(60);

pub(super) struct ResourcePrefetch {
    reading: AbortOnDropHandle<Result<ResourceList, Failure>>,
    priority: WorkPriority,
    begun: CancellationToken,
}

impl ResourcePrefetch {
    pub fn read(scheduler: Arc<RegionScheduler>, id: StackId, level: PriorityLevel) -> Self {
        let priority = WorkPriority::new(if level == PriorityLevel::Normal {
            PriorityLevel::Prefetch
        } else {
            level
        });
        let (client, begun) = (scheduler.client(&priority), CancellationToken::new());
        let detection = begun.clone();
        let reading = tokio::spawn(async move {
            if let Some(_ahead) =
                detection.run_until_cancelled(scheduler.read_ahead.acquire()).await
            {
                let (resource_list, read_at) = (client.inventory(&id).await, Instant::now());
                detection.cancelled().await;
                if read_at.elapsed() < FRESH {
                    return resource_list;
                }
            }
            client.inventory(&id).await
        });
        Self { reading: AbortOnDropHandle::new(reading), priority, begun }
    }

    pub fn detection_began(&self) {
        self.begun.cancel();
    }

    /// Raises the read to `level` and waits for it.
    pub async fn finish(self, level: PriorityLevel) -> Result<ResourceList, Failure> {
        self.detection_began();
        self.priority.raise(level);
        let broken = |_| Failure::new(Cause::Interrupted, "Its resources were not read. Reload.");
        self.reading.await.map_err(broken)?
    }
}

//! Reads a stack's inventory with the calls to spare while its detection waits or runs.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::aws::{Rank, Urgency};
use crate::engine::lane::Lane;
use crate::engine::load::Roster;
use crate::model::{Cause, Failure, StackId};

/// One that was read longer than this before its detection began is read again.
const FRESH: Duration = Duration::from_secs(60);

pub(super) struct EarlyRoster {
    reading: AbortOnDropHandle<Result<Roster, Failure>>,
    urgency: Urgency,
    begun: CancellationToken,
}

impl EarlyRoster {
    pub fn read(lane: Arc<Lane>, id: StackId, rank: Rank) -> Self {
        let urgency = Urgency::new(if rank == Rank::Normal { Rank::Spare } else { rank });
        let (link, begun) = (lane.link(&urgency), CancellationToken::new());
        let detection = begun.clone();
        let reading = tokio::spawn(async move {
            if let Some(_ahead) = detection.run_until_cancelled(lane.read_ahead.acquire()).await {
                let (roster, read_at) = (link.inventory(&id).await, Instant::now());
                detection.cancelled().await;
                if read_at.elapsed() < FRESH {
                    return roster;
                }
            }
            link.inventory(&id).await
        });
        Self { reading: AbortOnDropHandle::new(reading), urgency, begun }
    }

    pub fn detection_began(&self) {
        self.begun.cancel();
    }

    /// It is needed now, by work of this rank.
    pub async fn finish(self, rank: Rank) -> Result<Roster, Failure> {
        self.detection_began();
        self.urgency.raise(rank);
        let broken = |_| Failure::new(Cause::Interrupted, "Its resources were not read. Reload.");
        self.reading.await.map_err(broken)?
    }
}

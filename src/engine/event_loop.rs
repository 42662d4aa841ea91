//! The one loop in which a command takes the engine's events.

use std::pin::pin;

use super::Events;
use crate::model::{Estate, Event};

/// Applies events to `estate` until `work` ends, or `on_event` gives a result. `on_event` sees each
/// event just before it is applied.
pub async fn run_until<T>(
    work: impl Future<Output = T>,
    events: &mut Events,
    estate: &mut Estate,
    mut on_event: impl FnMut(&Event) -> Option<T>,
) -> T {
    let mut apply = |event| {
        let result = on_event(&event);
        estate.apply(event);
        result
    };
    let mut work = pin!(work);
    loop {
        tokio::select! {
            output = &mut work => {
                // The work's own last events are still in the channel.
                while let Ok(event) = events.try_recv() {
                    if let Some(result) = apply(event) {
                        return result;
                    }
                }
                return output;
            }
            Some(event) = events.recv() => {
                if let Some(result) = apply(event) {
                    return result;
                }
            }
        }
    }
}

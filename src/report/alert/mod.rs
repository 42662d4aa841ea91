//! What a scan tells CloudWatch, SNS, Slack and webhooks. Nothing here sends anything.

mod backlog;
mod metrics;
mod news;
mod slack;
mod sns;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

pub use backlog::Backlog;
pub use metrics::{Detail, NAMESPACE, metrics};
pub use news::{News, NewsItem, NewsOptions, NewsPlace};

/// What became of a report's alerts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delivery {
    /// Every route of the last scan that alerted has its news. If not, the next scan marks the same
    /// findings as new again.
    pub delivered: bool,
    pub detail: String,
    #[serde(default)]
    pub routes: Vec<RouteDelivery>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RouteDelivery {
    /// Its kind, its variable or topic, and its filters. Never a URL.
    pub route: String,
    pub delivered: bool,
    pub detail: String,
    /// While any route is waiting, the keys of what this one has received and must not get again.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub sent: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub backlog: Option<Backlog>,
}

impl Delivery {
    pub fn of(mut routes: Vec<RouteDelivery>) -> Self {
        let delivered = routes.iter().all(|route| route.delivered);
        if delivered {
            routes.iter_mut().for_each(|route| route.sent.clear());
        }
        let details: Vec<_> = routes.iter().map(|route| route.detail.as_str()).collect();
        Self { delivered, detail: details.join(" "), routes }
    }
}

//! What a scan tells CloudWatch and SNS. Nothing here sends anything.

mod message;
mod metrics;

pub use message::Message;
pub use metrics::{Detail, NAMESPACE, metrics};

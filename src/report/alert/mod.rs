//! What a scan tells CloudWatch and SNS. Nothing here sends anything.

mod message;
mod metrics;

use std::borrow::Cow;

pub use message::Message;
pub use metrics::{Detail, NAMESPACE, metrics};

/// Shortens `text` to `limit` bytes, ending in `...` when something was left out.
pub(super) fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    const MORE: &str = "...";
    if text.len() <= limit {
        return text.into();
    }
    let (kept, _) = text.split_at(text.floor_char_boundary(limit.saturating_sub(MORE.len())));
    format!("{kept}{MORE}").into()
}

//! AWS's protocols: requests of any of them become one flat form, and replies start as JSON.

mod error;
mod paging;
mod params;
mod reply;
mod request;
mod rest;

pub use error::ApiError;
pub use paging::PageRequest;
pub use params::Params;
pub use reply::{ApiReply, encode, encode_error};
pub use request::{ApiRequest, Protocol};

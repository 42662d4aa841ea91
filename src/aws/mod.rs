//! The only user of the AWS SDK.

pub mod session;

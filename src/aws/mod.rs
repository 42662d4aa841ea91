//! The only user of the AWS SDK.

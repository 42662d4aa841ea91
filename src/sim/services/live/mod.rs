//! Reads of resources through their own services. The answers are derived from the live
//! properties of the stacks' resources, and from what was created by hand.

pub mod children;
pub mod ec2;
pub mod iam;
pub mod lambda;
mod policy;
pub mod route53;
pub mod s3;
pub mod sns;
pub mod sqs;

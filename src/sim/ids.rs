//! Identifiers that look like AWS's and are the same on every run.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::iter::repeat_with;

use fastrand::Rng;

/// One region of one account.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AccountRegion {
    pub account: String,
    pub region: String,
}

impl AccountRegion {
    pub fn new(account: &str, region: &str) -> Self {
        Self { account: account.into(), region: region.into() }
    }

    pub fn partition(&self) -> &'static str {
        self.partition_and_global_region().0
    }

    /// Where CloudTrail logs the calls to a global service.
    pub fn global_region(&self, service: &str) -> &'static str {
        match self.partition_and_global_region() {
            ("aws-cn", _) if service == "iam" => "cn-north-1",
            (_, region) => region,
        }
    }

    fn partition_and_global_region(&self) -> (&'static str, &'static str) {
        match self.region.rsplitn(3, '-').last() {
            Some("cn") => ("aws-cn", "cn-northwest-1"),
            Some("us-gov") => ("aws-us-gov", "us-gov-west-1"),
            Some("eusc-de") => ("aws-eusc", "eusc-de-east-1"),
            Some("us-iso") => ("aws-iso", "us-iso-east-1"),
            Some("us-isob") => ("aws-iso-b", "us-isob-east-1"),
            Some("eu-isoe") => ("aws-iso-e", "eu-isoe-west-1"),
            Some("us-isof") => ("aws-iso-f", "us-isof-south-1"),
            _ => ("aws", "us-east-1"),
        }
    }

    pub fn arn(&self, service: &str, resource: &str) -> String {
        let Self { account, region } = self;
        format!("arn:{}:{service}:{region}:{account}:{resource}", self.partition())
    }

    /// The ARN of something that belongs to the account and to no region.
    pub fn global_arn(&self, service: &str, resource: &str) -> String {
        format!("arn:{}:{service}::{}:{resource}", self.partition(), self.account)
    }
}

/// Random numbers that depend on `seed` alone, and so not on the order of calls.
pub fn rng(seed: impl Hash) -> Rng {
    let mut hasher = DefaultHasher::new();
    seed.hash(&mut hasher);
    Rng::with_seed(hasher.finish())
}

pub fn uuid(seed: impl Hash) -> String {
    let mut rng = rng(seed);
    format!(
        "{:08x}-{:04x}-4{:03x}-8{:03x}-{:012x}",
        rng.u32(..),
        rng.u16(..),
        rng.u16(..1 << 12),
        rng.u16(..1 << 12),
        rng.u64(..1 << 48)
    )
}

pub fn hex(seed: impl Hash, length: usize) -> String {
    digits(seed, 16, length)
}

/// The suffix of the names that CloudFormation generates.
pub fn suffix(seed: impl Hash) -> String {
    digits(seed, 36, 12).to_ascii_uppercase()
}

fn digits(seed: impl Hash, base: u32, length: usize) -> String {
    let mut rng = rng(seed);
    repeat_with(|| rng.digit(base)).take(length).collect()
}

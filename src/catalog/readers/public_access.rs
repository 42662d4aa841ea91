//! A bucket's block on public access.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{LiveList, LiveReader, Setting};
use crate::catalog::values::{UNKNOWN, update};
use crate::model::Declaration;
use crate::model::live::LiveRead;

const BLOCK: &str = "PublicAccessBlockConfiguration";

/// 1 May 2023, by when every region gave new buckets a block with all four flags on.
const DEFAULT_SINCE: Timestamp = Timestamp::constant(1_682_899_200, 0);

pub struct PublicAccessBlock;

impl LiveReader for PublicAccessBlock {
    fn holders(&self) -> &'static [&'static str] {
        &["AWS::S3::Bucket"]
    }

    fn needs(&self, _: &str) -> &'static [&'static str] {
        &[BLOCK]
    }

    fn lists(&self, bucket: &Declaration) -> Vec<LiveList> {
        let read = LiveRead::PublicAccessBlock(bucket.physical_id.clone());
        vec![LiveList { read, path: "/PublicAccessBlockConfiguration" }]
    }

    fn setting(&self, bucket: &Declaration, reply: &[Value]) -> Option<Setting> {
        let (expected, default_since) = match &bucket.properties {
            Value::Object(declared) if declared.contains_key(BLOCK) => {
                (declared[BLOCK].clone(), None)
            }
            Value::Object(_) => {
                let all_on = json!({
                    "BlockPublicAcls": true,
                    "BlockPublicPolicy": true,
                    "IgnorePublicAcls": true,
                    "RestrictPublicBuckets": true,
                });
                (all_on, Some(DEFAULT_SINCE))
            }
            _ => (UNKNOWN.into(), None),
        };
        let Some(live) = reply.first() else {
            return Some(Setting { expected, actual: Value::Null, default_since });
        };
        let mut actual = expected.clone();
        for (switch, _) in expected.as_object().into_iter().flatten() {
            update(&mut actual, switch, &(live[switch] == true).into());
        }
        Some(Setting { expected, actual, default_since: None })
    }
}

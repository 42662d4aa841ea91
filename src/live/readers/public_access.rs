//! A bucket's block on public access.

use serde_json::{Value, json};

use super::{LiveList, LiveReader};
use crate::live::values::{UNKNOWN, update};
use crate::model::Declaration;
use crate::model::live::LiveRead;

const BLOCK: &str = "PublicAccessBlockConfiguration";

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

    fn setting(&self, bucket: &Declaration, reply: &[Value]) -> Option<[Value; 2]> {
        let expected = match (&bucket.properties, reply) {
            (Value::Object(declared), _) if declared.contains_key(BLOCK) => declared[BLOCK].clone(),
            // Buckets from before April 2023 were created without a block.
            (Value::Object(_), []) => Value::Null,
            (Value::Object(_), _) => json!({
                "BlockPublicAcls": true,
                "BlockPublicPolicy": true,
                "IgnorePublicAcls": true,
                "RestrictPublicBuckets": true,
            }),
            _ => UNKNOWN.into(),
        };
        let Some(live) = reply.first() else { return Some([expected, Value::Null]) };
        let mut actual = expected.clone();
        for (switch, _) in expected.as_object().into_iter().flatten() {
            update(&mut actual, switch, &(live[switch] == true).into());
        }
        Some([expected, actual])
    }
}

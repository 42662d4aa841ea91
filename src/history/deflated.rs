//! Values as deflated JSON, which is how the large ones are stored.

use std::io::{self, Read};

use flate2::Compression;
use flate2::bufread::{DeflateDecoder, DeflateEncoder};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::error::StoreError;

/// About how many times larger a timeline is as JSON than deflated. It sets the size of a buffer.
const USUAL_COMPRESSION: usize = 8;

pub(super) fn deflate(value: &impl Serialize) -> Result<Vec<u8>, StoreError> {
    let json = serde_json::to_vec(value)?;
    let mut deflated = Vec::with_capacity(json.len());
    DeflateEncoder::new(json.as_slice(), Compression::fast())
        .read_to_end(&mut deflated)
        .map_err(damaged)?;
    Ok(deflated)
}

pub(super) fn inflate<T: DeserializeOwned>(row: &[u8]) -> Result<T, StoreError> {
    // As a string, the JSON is checked for valid UTF-8 once, and not again for each value.
    let mut json = String::with_capacity(row.len() * USUAL_COMPRESSION);
    DeflateDecoder::new(row).read_to_string(&mut json).map_err(damaged)?;
    Ok(serde_json::from_str(&json)?)
}

fn damaged(error: io::Error) -> StoreError {
    StoreError::Damaged(error.to_string())
}

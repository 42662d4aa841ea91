//! Tells whether a masked value has changed, and says nothing else of it.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;
use sha2::{Digest, Sha256};

/// Random. It stays in the history, so that nobody can test a guess against a report.
#[derive(Clone, PartialEq, Eq)]
pub struct DigestKey(pub [u8; 32]);

impl DigestKey {
    /// Sixteen hexadecimal digits. `place` gives one value another digest in each place.
    pub fn digest(&self, place: &str, value: &str) -> String {
        let hash = Sha256::new().chain_update(self.0).chain_update(Sha256::digest(place));
        format!("{:02x}", hash.chain_update(value).finalize().iter().take(8).format(""))
    }
}

impl fmt::Debug for DigestKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("DigestKey")
    }
}

#[derive(Clone, Default, PartialEq, Eq)]
pub struct ValueDigest {
    /// Made without a key, and so never stored or shown.
    plain: Option<[u8; 32]>,
    /// The key's id, a colon and the digest.
    pub keyed: Option<Arc<str>>,
}

impl ValueDigest {
    pub fn of(value: &str) -> Self {
        Self { plain: Some(Sha256::digest(value).into()), keyed: None }
    }

    pub fn stored(keyed: Option<Arc<str>>) -> Self {
        Self { plain: None, keyed }
    }

    /// `finding` is its id, so that one value has another digest in each place.
    pub fn add_key(&mut self, key: &DigestKey, finding: &str) {
        let Some(plain) = self.plain else { return };
        let keyed = Sha256::new().chain_update(key.0).chain_update(plain).chain_update(finding);
        let (id, keyed) = (Sha256::digest(key.0), keyed.finalize());
        self.keyed = Some(
            format!(
                "{:02x}:{:02x}",
                id.iter().take(4).format(""),
                keyed.iter().take(16).format("")
            )
            .into(),
        );
    }

    /// `None` if the two cannot be compared.
    pub fn is_same(&self, other: &Self) -> Option<bool> {
        if let Some((ours, theirs)) = self.plain.zip(other.plain) {
            return Some(ours == theirs);
        }
        let ((key, ours), (other_key, theirs)) =
            (self.keyed.as_ref()?.split_once(':')?, other.keyed.as_ref()?.split_once(':')?);
        (key == other_key).then_some(ours == theirs)
    }
}

impl fmt::Debug for ValueDigest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ValueDigest").field(&self.keyed).finish()
    }
}

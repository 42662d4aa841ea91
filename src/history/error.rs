//! Why the history's file cannot be used.

use rusqlite::ErrorCode;

#[derive(Debug, thiserror::Error)]
pub(super) enum StoreError {
    #[error("it has format {0}, from a newer release. Upgrade cfndrift.")]
    Newer(usize),
    #[error("it is another program's database. Choose another file with --history.")]
    Foreign,
    #[error("it is damaged ({0}). Move it away, and a new one will be started.")]
    Damaged(String),
    #[error("another process keeps it locked. Try again later.")]
    Locked,
    #[error("{0}. Check its permissions, or choose another file with --history.")]
    Inaccessible(String),
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        use ErrorCode::*;
        match error.sqlite_error_code() {
            Some(DatabaseBusy | DatabaseLocked) => Self::Locked,
            Some(ReadOnly | CannotOpen | PermissionDenied | DiskFull | SystemIoFailure) => {
                Self::Inaccessible(error.to_string())
            }
            _ => Self::Damaged(error.to_string()),
        }
    }
}

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

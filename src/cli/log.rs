//! `--log-file`.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Mutex;

use eyre::{Result, eyre};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

use crate::mask;

/// Masks each line, since a physical id or an error from AWS can hold a password.
struct MaskedLog(File);

impl Write for MaskedLog {
    /// The subscriber writes each event in one call, so no secret is split between two.
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        self.0.write_all(mask::text(&String::from_utf8_lossy(event)).as_bytes())?;
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Only cfndrift's own events are logged. The SDK's events contain keys, signatures and replies.
pub fn start(path: &Path) -> Result<()> {
    let mut options = File::options();
    options.create(true).append(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.open(path).map_err(|error| {
        eyre!("Cannot open the log {}: {error}. Give --log-file another path.", path.display())
    })?;
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(Mutex::new(MaskedLog(file)))
        .with_target(false)
        .log_internal_errors(false);
    let own = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::DEBUG);
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(lines).with(own))?;
    Ok(())
}

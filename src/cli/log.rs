//! `--log-file`.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use color_eyre::eyre::{Result, eyre};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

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
        .with_writer(Arc::new(file))
        .with_target(false)
        .log_internal_errors(false);
    let own = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::DEBUG);
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(lines).with(own))?;
    Ok(())
}

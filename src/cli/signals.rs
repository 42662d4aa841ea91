//! Requests to stop: Ctrl-C, and on Unix SIGTERM and a closed terminal.

use std::io;

use futures_util::future::select_all;
#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{CtrlC as Signal, ctrl_c};

/// Once this exists, those signals no longer end the process by themselves.
#[derive(Debug)]
pub struct Interrupts(Vec<Signal>);

impl Interrupts {
    #[cfg(unix)]
    pub fn listen() -> io::Result<Self> {
        use std::io::IsTerminal;
        // `nohup` redirects the output and ignores SIGHUP. A handler would stop it being ignored.
        let hangup = io::stderr().is_terminal().then(SignalKind::hangup);
        let kinds = [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hangup);
        kinds.map(signal).collect::<io::Result<_>>().map(Self)
    }

    #[cfg(windows)]
    pub fn listen() -> io::Result<Self> {
        Ok(Self(vec![ctrl_c()?]))
    }

    pub async fn next(&mut self) {
        select_all(self.0.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
    }
}

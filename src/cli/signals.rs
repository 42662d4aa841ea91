//! Requests to stop: Ctrl-C, and on Unix SIGTERM and a closed terminal.

use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::future::select_all;
#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{CtrlC as Signal, ctrl_c};

use super::{Exit, console};

static EXIT: Mutex<()> = Mutex::new(());

/// While this is held, the functions below wait to exit, so that no temporary file is left behind.
pub fn delay_exit() -> MutexGuard<'static, ()> {
    EXIT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Ends the process on any request to stop, even while the command is blocked in a read or write.
pub fn exit_on_interrupt() -> io::Result<()> {
    let mut interrupts = Interrupts::listen()?;
    tokio::spawn(async move {
        interrupts.next().await;
        exit()
    });
    Ok(())
}

/// The same for a command that handles the first request itself: a second one ends the process.
pub fn exit_on_second_interrupt() -> io::Result<()> {
    /// Enough to print a report, if anyone is reading.
    const GRACE: Duration = Duration::from_millis(500);
    if console::is_captured() {
        return Ok(());
    }
    #[cfg(unix)]
    let mut presses = signal(SignalKind::interrupt())?;
    #[cfg(windows)]
    let mut presses = ctrl_c()?;
    let mut interrupts = Interrupts::listen()?;
    let second_ctrl_c = async move {
        presses.recv().await;
        presses.recv().await;
    };
    let later_interrupt = async move {
        interrupts.next().await;
        // `timeout` sends SIGTERM twice at once, and that is one request.
        tokio::time::sleep(GRACE).await;
        Interrupts::listen().ok()?.next().await;
        Some(())
    };
    tokio::spawn(async move {
        tokio::select! {
            () = second_ctrl_c => {}
            Some(()) = later_interrupt => {}
        }
        tokio::time::sleep(GRACE).await;
        exit()
    });
    Ok(())
}

fn exit() {
    let _no_draft = delay_exit();
    std::process::exit(Exit::INTERRUPTED.0.into())
}

/// Once this exists, those signals no longer end the process by themselves.
#[derive(Debug)]
pub struct Interrupts(Vec<Signal>);

impl Interrupts {
    #[cfg(unix)]
    pub fn listen() -> io::Result<Self> {
        use std::io::IsTerminal;
        if console::is_captured() {
            return Ok(Self(Vec::new()));
        }
        // `nohup` redirects the output and ignores SIGHUP. A handler would stop it being ignored.
        let hangup = io::stderr().is_terminal().then(SignalKind::hangup);
        let kinds = [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hangup);
        kinds.map(signal).collect::<io::Result<_>>().map(Self)
    }

    #[cfg(windows)]
    pub fn listen() -> io::Result<Self> {
        Ok(Self(if console::is_captured() { Vec::new() } else { vec![ctrl_c()?] }))
    }

    pub async fn next(&mut self) {
        if self.0.is_empty() {
            return std::future::pending().await;
        }
        select_all(self.0.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
    }
}

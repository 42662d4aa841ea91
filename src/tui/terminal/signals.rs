//! The signals that the dashboard handles.

use std::io;

pub use platform::{Signals, stop_until_continued};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(unix), allow(dead_code))]
pub enum Signal {
    /// End, with the exit code that a shell gives a process killed by this signal.
    End(u8),
    Suspend,
    Continue,
}

/// What SIGHUP gives, and so what any loss of the terminal does.
pub const HUNG_UP: u8 = 129;
const INTERRUPTED: u8 = 130;

impl Signals {
    /// Waits for a signal that ends the program, while another program uses the terminal.
    pub async fn ending(&mut self) -> io::Result<u8> {
        loop {
            match self.next().await {
                Signal::End(code) => return Ok(code),
                Signal::Suspend => stop_until_continued()?,
                Signal::Continue => {}
            }
        }
    }
}

#[cfg(unix)]
mod platform {
    use std::io;
    use std::task::Poll;

    use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGSTOP, SIGTERM, SIGTSTP};
    use tokio::signal::unix::{self, SignalKind};

    use super::{HUNG_UP, INTERRUPTED, Signal};

    const MEANINGS: [(i32, Signal); 6] = [
        (SIGHUP, Signal::End(HUNG_UP)),
        (SIGINT, Signal::End(INTERRUPTED)),
        (SIGQUIT, Signal::End(131)),
        (SIGTERM, Signal::End(143)),
        (SIGTSTP, Signal::Suspend),
        (SIGCONT, Signal::Continue),
    ];

    pub struct Signals(Vec<(unix::Signal, Signal)>);

    impl Signals {
        pub fn listen() -> io::Result<Self> {
            let listen =
                |(number, meaning)| Ok((unix::signal(SignalKind::from_raw(number))?, meaning));
            MEANINGS.into_iter().map(listen).collect::<io::Result<_>>().map(Self)
        }

        pub async fn next(&mut self) -> Signal {
            std::future::poll_fn(|context| {
                let mut listeners = self.0.iter_mut();
                let arrived = listeners.find_map(|(listener, meaning)| {
                    listener.poll_recv(context).is_ready().then_some(*meaning)
                });
                arrived.map_or(Poll::Pending, Poll::Ready)
            })
            .await
        }
    }

    /// Uses SIGSTOP, since SIGTSTP would only come back to [`Signals`].
    pub fn stop_until_continued() -> io::Result<()> {
        signal_hook::low_level::raise(SIGSTOP)
    }
}

#[cfg(windows)]
mod platform {
    use std::io;

    use tokio::signal::windows::{self, CtrlC, CtrlClose};

    use super::{HUNG_UP, INTERRUPTED, Signal};

    pub struct Signals(CtrlC, CtrlClose);

    impl Signals {
        pub fn listen() -> io::Result<Self> {
            Ok(Self(windows::ctrl_c()?, windows::ctrl_close()?))
        }

        pub async fn next(&mut self) -> Signal {
            tokio::select! {
                _ = self.0.recv() => Signal::End(INTERRUPTED),
                _ = self.1.recv() => Signal::End(HUNG_UP),
            }
        }
    }

    /// Windows has no job control.
    pub fn stop_until_continued() -> io::Result<()> {
        Ok(())
    }
}

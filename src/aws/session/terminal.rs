//! Takes the terminal from the dashboard or progress bar, for a prompt or a `credential_process`.

use std::io::{self, IsTerminal};

use tokio::sync::{mpsc, oneshot};

use crate::aws::Locked;

/// A request for the terminal in its ordinary state.
#[derive(Debug)]
pub struct TerminalRequest(oneshot::Sender<oneshot::Sender<()>>);

impl TerminalRequest {
    /// Gives up the terminal, and returns when the requester has finished with it.
    pub async fn grant(self) {
        let (in_use, returned) = oneshot::channel();
        if self.0.send(in_use).is_ok() {
            let _ = returned.await;
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct TerminalAccess {
    owner: Locked<Option<mpsc::UnboundedSender<TerminalRequest>>>,
    lock: tokio::sync::Mutex<()>,
}

impl TerminalAccess {
    pub fn requests(&self) -> mpsc::UnboundedReceiver<TerminalRequest> {
        let (owner, requests) = mpsc::unbounded_channel();
        *self.owner.lock() = Some(owner);
        requests
    }

    pub async fn borrow<T>(&self, work: impl Future<Output = T>) -> T {
        let _turn = self.lock.lock().await;
        let (request, granted) = oneshot::channel();
        let owner = self.owner.lock().clone();
        // If nobody owns the terminal, the request is dropped and the wait below ends at once.
        drop(owner.map(|owner| owner.send(TerminalRequest(request))));
        let _in_use = granted.await;
        work.await
    }

    /// Reads one line without echo, or from standard input if that is no terminal.
    pub async fn ask(&self, prompt: String) -> Option<String> {
        let (answer, answered) = oneshot::channel();
        let read = move || match io::stdin() {
            stdin if stdin.is_terminal() => rpassword::prompt_password(prompt).ok(),
            stdin => stdin.lines().next()?.ok(),
        };
        self.borrow(async {
            // A plain thread, because the runtime would wait for a blocking task at exit.
            std::thread::spawn(move || answer.send(read()));
            let line = answered.await.ok()??;
            Some(line.trim().to_owned()).filter(|line| !line.is_empty())
        })
        .await
    }
}

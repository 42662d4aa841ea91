//! Reads keys, the mouse and resizes on a thread of its own.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use crossterm::event::{self, Event, MouseEventKind};
use tokio::sync::{Mutex, OwnedMutexGuard, mpsc};

use crate::tui::app::Msg;

/// The longest that a prompt waits until this thread stops reading the keyboard.
const POLL_TIME: Duration = Duration::from_millis(250);

pub struct InputReader {
    messages: mpsc::UnboundedReceiver<Msg>,
    keyboard: Arc<Mutex<()>>,
}

impl InputReader {
    /// The thread is never joined: once the terminal closes, crossterm may never return.
    pub fn spawn() -> io::Result<Self> {
        let (sender, messages) = mpsc::unbounded_channel();
        let keyboard = Arc::new(Mutex::new(()));
        let shared = Arc::clone(&keyboard);
        std::thread::Builder::new().name("input".into()).spawn(move || read(&shared, &sender))?;
        Ok(Self { messages, keyboard })
    }

    /// `None` once the terminal cannot be read.
    pub async fn next(&mut self) -> Option<Msg> {
        self.messages.recv().await
    }

    pub fn ready(&mut self) -> Option<Msg> {
        self.messages.try_recv().ok()
    }

    /// Stops reading while the guard lives, so that a prompt gets what is typed.
    pub fn pause(&self) -> impl Future<Output = OwnedMutexGuard<()>> + use<> {
        Arc::clone(&self.keyboard).lock_owned()
    }
}

fn read(keyboard: &Mutex<()>, sender: &mpsc::UnboundedSender<Msg>) -> io::Result<()> {
    while !sender.is_closed() {
        let _turn = keyboard.blocking_lock();
        if event::poll(POLL_TIME)?
            && let Some(message) = message_of(event::read()?)
        {
            let _ = sender.send(message);
        }
    }
    Ok(())
}

/// Windows reports key releases too, and every terminal each move of the pointer.
fn message_of(event: Event) -> Option<Msg> {
    use MouseEventKind::{Drag, Moved, Up};
    match event {
        Event::Key(key) => (!key.is_release()).then_some(Msg::Key(key)),
        Event::Mouse(mouse) => {
            (!matches!(mouse.kind, Moved | Drag(_) | Up(_))).then_some(Msg::Mouse(mouse))
        }
        Event::Paste(text) => Some(Msg::Paste(text)),
        Event::Resize(width, height) => Some(Msg::Resize { width, height }),
        Event::FocusGained | Event::FocusLost => None,
    }
}

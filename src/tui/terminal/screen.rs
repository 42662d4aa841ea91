//! Takes the terminal over, and gives it back however the program ends.

use std::io::{self, BufWriter, IsTerminal, Stdout};
use std::mem::ManuallyDrop;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{
    DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
};
use crossterm::terminal::{
    EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use crossterm::{cursor, execute};
use ratatui::backend::CrosstermBackend;
use ratatui::layout::Size;
use ratatui::{Frame, Terminal};

/// Large enough for a frame to reach the terminal in one write, and so without tearing.
const FRAME_BYTES: usize = 64 * 1024;
const PANIC_EXIT_CODE: i32 = 2;

/// Global because the panic hook needs it too.
static TAKEN: AtomicBool = AtomicBool::new(false);

pub struct TerminalScreen {
    /// Never dropped: its destructor panics when the terminal is gone.
    terminal: ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
}

impl TerminalScreen {
    pub fn new() -> io::Result<Self> {
        make_panics_fatal();
        let output = BufWriter::with_capacity(FRAME_BYTES, io::stdout());
        Ok(Self { terminal: ManuallyDrop::new(Terminal::new(CrosstermBackend::new(output))?) })
    }

    /// Switches to the alternate screen and raw mode. The next frame is painted in full.
    pub fn take(&mut self) -> io::Result<Size> {
        TAKEN.store(true, Ordering::SeqCst);
        // A shell may have reset the mode while the process was stopped, unknown to crossterm.
        disable_raw_mode()?;
        enable_raw_mode()?;
        execute!(io::stdout(), EnterAlternateScreen, EnableMouseCapture)?;
        // Windows' older console lacks this, and pasted text then arrives as keys.
        let _ = execute!(io::stdout(), EnableBracketedPaste);
        // `Terminal::clear` would ask where the cursor is, and race the input thread for the reply.
        let size = self.terminal.size()?;
        self.terminal.resize(size.into())?;
        Ok(size)
    }

    pub fn give_back(&mut self) {
        restore();
    }

    pub fn is_closed(&self) -> bool {
        !io::stdout().is_terminal()
    }

    pub fn draw(&mut self, paint: impl FnOnce(&mut Frame<'_>)) -> io::Result<()> {
        self.terminal.draw(paint).map(drop)
    }

    /// Asks the terminal itself to copy (OSC 52), which works over SSH too.
    pub fn copy(&mut self, text: &str) -> io::Result<()> {
        execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))
    }
}

impl Drop for TerminalScreen {
    fn drop(&mut self) {
        restore();
    }
}

/// Errors are ignored: they mean that there is no terminal left to restore.
fn restore() {
    if TAKEN.swap(false, Ordering::SeqCst) {
        let _ = execute!(io::stdout(), DisableBracketedPaste);
        let _ = execute!(io::stdout(), DisableMouseCapture, LeaveAlternateScreen, cursor::Show);
        let _ = disable_raw_mode();
    }
}

/// Without this a panic in a task would leave the dashboard showing results that no longer update.
fn make_panics_fatal() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
            std::process::exit(PANIC_EXIT_CODE);
        }));
    });
}

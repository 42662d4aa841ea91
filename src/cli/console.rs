//! Standard output and standard error, which may have been closed.

use std::cell::RefCell;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use eyre::{Result, bail, eyre};
use itertools::Itertools;

use crate::text;

thread_local! {
    /// While this is set, [`print`] and [`note`] write here.
pub static CAPTURED: RefCell<Option<Captured>> = const { RefCell::new(None) }; }

#[derive(Clone, Debug, Default)]
pub struct Captured {
    pub stdout: String,
    pub stderr: String,
}

/// Whether the command runs inside a test, whose process is not its own.
pub fn is_captured() -> bool {
    CAPTURED.with_borrow(Option::is_some)
}

/// Writes `output` as it is. It is not an error if the reader, such as `head`, closes the pipe.
pub fn print(output: impl AsRef<[u8]>) -> Result<()> {
    let keep =
        |captured: &mut Captured| captured.stdout += &String::from_utf8_lossy(output.as_ref());
    if CAPTURED.with_borrow_mut(|captured| captured.as_mut().map(keep)).is_some() {
        return Ok(());
    }
    let mut stdout = io::stdout().lock();
    match stdout.write_all(output.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(eyre!("Cannot write to standard output: {error}."))
        }
        _ => Ok(()),
    }
}

/// Writes a message to standard error, with control characters escaped.
pub fn note(message: impl Display) {
    let keep = |captured: &mut Captured| captured.stderr += &format!("{message}\n");
    if CAPTURED.with_borrow_mut(|captured| captured.as_mut().map(keep)).is_some() {
        return;
    }
    let mut stderr = io::stderr().lock();
    for line in message.to_string().lines() {
        let _ = writeln!(stderr, "{}", text::visible(line));
    }
}

/// Characters that a terminal would interpret are printed as JSON escapes.
pub fn print_json(json: &serde_json::Value) -> Result<()> {
    print(format!("{json:#}").lines().map(text::visible).join("\n") + "\n")
}

/// Asks a yes-or-no question at the terminal. `reason` says why it needs asking.
pub async fn confirm(question: &str, reason: &str) -> Result<bool> {
    if !io::stdin().is_terminal() {
        bail!("{reason}, and there is no terminal to ask at. Add --yes.");
    }
    write!(io::stderr(), "{} [y/N] ", text::visible(question))?;
    let reply = tokio::task::spawn_blocking(|| io::stdin().lines().next().transpose()).await??;
    Ok(matches!(reply.unwrap_or_default().trim().to_lowercase().as_str(), "y" | "yes"))
}

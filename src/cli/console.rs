//! Standard output and standard error, which may have been closed.

use std::fmt::Display;
use std::io::{self, Write};

use color_eyre::eyre::{Result, eyre};

use crate::text;

/// Writes `output` as it is. It is not an error if the reader, such as `head`, closes the pipe.
pub fn print(output: impl AsRef<[u8]>) -> Result<()> {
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
    let mut stderr = io::stderr().lock();
    for line in message.to_string().lines() {
        let _ = writeln!(stderr, "{}", text::visible(line));
    }
}

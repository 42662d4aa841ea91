//! Where a report goes: standard output, or a file that appears whole or not at all.

use std::fs::{self, OpenOptions};
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use tempfile::NamedTempFile;

use super::Report;
use super::write::{asff, csv, html, json, junit, markdown, sarif, text};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// For a person at a terminal
    #[default]
    Text,
    /// For scripts, `cfndrift open` and `--since`
    Json,
    /// For a ticket or a pull request
    Markdown,
    /// One page with side-by-side diffs and filters
    Html,
    /// For a spreadsheet
    Csv,
    /// For `aws securityhub batch-import-findings`
    Asff,
    /// For the test page of a CI system
    Junit,
    /// For GitHub's code scanning
    Sarif,
}

impl Format {
    /// Those that suit a plain list.
    pub const OF_LISTS: [Self; 5] = [Self::Text, Self::Json, Self::Csv, Self::Markdown, Self::Html];

    /// The format that a file's extension suggests.
    pub fn of_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "txt" => Some(Self::Text),
            "json" => Some(Self::Json),
            "md" | "markdown" => Some(Self::Markdown),
            "html" | "htm" => Some(Self::Html),
            "csv" => Some(Self::Csv),
            "asff" => Some(Self::Asff),
            "sarif" => Some(Self::Sarif),
            _ => None,
        }
    }

    /// Whether the extension promises a format that text is not.
    pub fn is_foreign(path: &Path) -> bool {
        const FOREIGN: [&str; 12] = [
            "docx", "jsonl", "junit", "ndjson", "pdf", "toml", "tsv", "xls", "xlsx", "xml", "yaml",
            "yml",
        ];
        path.extension().is_some_and(|extension| {
            FOREIGN.iter().any(|foreign| extension.eq_ignore_ascii_case(foreign))
        })
    }
}

#[derive(Debug, thiserror::Error)]
#[error("Cannot write the report to {}: {cause}. Choose another path.", path.display())]
pub struct WriteError {
    path: PathBuf,
    cause: io::Error,
}

/// A report that can be written in several formats.
pub trait Document {
    /// One sentence that sums it up.
    fn headline(&self) -> String;

    fn write_as(&self, format: Format, style: text::Style, out: &mut dyn Write) -> io::Result<()>;

    fn write(&self, format: Format, out: &mut impl Write) -> io::Result<()> {
        write_buffered(self, format, text::Style::PLAIN, out)
    }

    /// A reader that has seen enough and closed the pipe is not an error.
    fn print(&self, format: Format) -> io::Result<()> {
        let stdout = io::stdout().lock();
        let style = if stdout.is_terminal() { terminal_style() } else { text::Style::PLAIN };
        match write_buffered(self, format, style, stdout) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            result => result,
        }
    }

    /// Only the user can read the file, and nobody sees half of it.
    fn write_file(&self, format: Format, path: &Path) -> Result<(), WriteError> {
        let write = || match Destination::of(path)? {
            Destination::Stdout => self.print(format),
            Destination::Device => {
                self.write(format, &mut OpenOptions::new().append(true).open(path)?)
            }
            Destination::File { mut draft, target } => {
                self.write(format, draft.as_file_mut())?;
                draft.as_file().sync_all()?;
                draft.persist(target).map(drop).map_err(|failed| failed.error)
            }
        };
        write().map_err(|cause| WriteError { path: path.to_owned(), cause })
    }
}

fn write_buffered(
    document: &(impl Document + ?Sized),
    format: Format,
    style: text::Style,
    out: impl Write,
) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    document.write_as(format, style, &mut out)?;
    out.flush()
}

impl Document for Report {
    fn headline(&self) -> String {
        Report::headline(self)
    }

    fn write_as(&self, format: Format, style: text::Style, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Text => out.write_all(text::render(self, style).as_bytes()),
            Format::Json => json::write(self, out),
            Format::Markdown => out.write_all(markdown::render(self).as_bytes()),
            Format::Html => html::write(self, out),
            Format::Csv => csv::write(self, out),
            Format::Asff => asff::write(self, out),
            Format::Junit => junit::write(self, out),
            Format::Sarif => sarif::write(self, out),
        }
    }
}

/// Finds out before a long scan, rather than after it, that its report has nowhere to go.
pub fn check_writable(path: &Path) -> Result<(), WriteError> {
    Destination::of(path).map(drop).map_err(|cause| WriteError { path: path.to_owned(), cause })
}

enum Destination {
    Stdout,
    /// Such as `/dev/null` or a pipe, which must be written to and not replaced.
    Device,
    File {
        draft: NamedTempFile,
        target: PathBuf,
    },
}

impl Destination {
    fn of(path: &Path) -> io::Result<Self> {
        if path == Path::new("-") || path == Path::new("/dev/stdout") {
            return Ok(Self::Stdout);
        }
        let target = match fs::metadata(path) {
            Ok(found) if found.is_dir() => return Err(ErrorKind::IsADirectory.into()),
            Ok(found) if !found.is_file() => return Ok(Self::Device),
            // A symbolic link stays one.
            Ok(_) => fs::canonicalize(path)?,
            Err(_) => std::path::absolute(path)?,
        };
        let directory = target.parent().unwrap_or(&target);
        // The error would name the draft, of which the user knows nothing.
        let draft =
            NamedTempFile::with_prefix_in(".cfndrift-", directory).map_err(|error| match error
                .kind()
            {
                ErrorKind::NotFound => io::Error::other("its directory does not exist"),
                kind => kind.into(),
            })?;
        Ok(Self::File { draft, target })
    }
}

fn terminal_style() -> text::Style {
    let refuses_colour = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
        || std::env::var_os("TERM").is_some_and(|term| term == "dumb");
    let columns = crossterm::terminal::size().ok().map(|(columns, _)| usize::from(columns));
    text::Style { colour: !refuses_colour, columns: columns.filter(|&columns| columns >= 40) }
}

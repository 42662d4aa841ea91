//! Refuses an `--output` or `--log-file` that would destroy one of the command's other files.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use eyre::{Result, bail};

use super::config::Config;
use super::context::Context;
use super::flags::OPEN;
use super::report_files::files_of;
use crate::report::{Baseline, Format};

pub fn check(context: &Context) -> Result<()> {
    let Context { flags, arguments, .. } = context;
    // Each with whether it holds results, which a newer JSON report may replace.
    let mut inputs = vec![("the accept file".to_owned(), context.accept_path(), false)];
    inputs.extend(
        Config::path(flags.config.as_deref()).map(|it| ("the configuration".into(), it, false)),
    );
    inputs.extend(context.history_path().map(|it| ("the history".into(), it, false)));
    inputs.extend(flags.since.clone().map(|it| ("the --since report".into(), it, true)));
    let is_open = arguments.command_name == OPEN;
    for (name, path) in &arguments.own_files {
        let files = files_of(path).unwrap_or_default();
        inputs.extend(files.into_iter().map(|file| (format!("the {name} file"), file, is_open)));
    }
    for (_, path, _) in inputs.iter_mut().filter(|(_, path, _)| path.as_os_str() == "-") {
        *path = "/dev/stdin".into();
    }
    // Any SQLite file is refused, because it may be a history that this command does not use.
    let written = context.output().into_iter().chain(&flags.log_file).filter(|it| is_database(it));
    inputs.extend(written.map(|it| ("a history or another database".into(), it.clone(), false)));
    let is_part = is_open && !(flags.stacks.is_empty() && flags.tags.is_empty());

    if let Some(log) = &flags.log_file {
        let output = context.output().map(|output| ("the --output file", output));
        let mut files = inputs.iter().map(|(role, path, _)| (role.as_str(), path)).chain(output);
        if let Some((role, _)) = files.find(|(_, path)| is_same_file(path, log)) {
            bail!("--log-file {} is also {role}. Give the log another path.", log.display());
        }
    }
    let Some(output) = context.output() else { return Ok(()) };
    for (role, _, holds_results) in inputs.iter().filter(|input| is_same_file(&input.1, output)) {
        let with = match holds_results {
            false => "",
            true if context.format() != Format::Json => " with another format",
            true if is_part => " with only a part of the stacks",
            true => continue,
        };
        bail!(
            "--output {} would replace {role}{with}. Give the report another path.",
            output.display()
        );
    }
    Ok(())
}

/// The same for the templates that another file names.
pub fn check_templates<'a>(
    context: &Context,
    templates: impl Iterator<Item = &'a PathBuf>,
) -> Result<()> {
    for template in templates {
        if let Some(output) = context.output().filter(|output| is_same_file(output, template)) {
            bail!(
                "--output {} would replace a template. Give the report another path.",
                output.display()
            );
        }
    }
    Ok(())
}

fn is_database(path: &Path) -> bool {
    let mut header = [0; 16];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut header)).is_ok()
        && header == *b"SQLite format 3\0"
}

/// Also true for a file that does not exist yet. Never true for a device or a pipe.
fn is_same_file(a: &Path, b: &Path) -> bool {
    match (a.metadata(), b.metadata()) {
        (Ok(file), _) if !file.is_file() => false,
        #[cfg(unix)]
        (Ok(a), Ok(b)) => {
            use std::os::unix::fs::MetadataExt;
            (a.dev(), a.ino()) == (b.dev(), b.ino())
        }
        _ => real_path(a).is_some_and(|a| Some(a) == real_path(b)),
    }
}

fn real_path(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    let in_real_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_real_folder)
}

/// The file that `--output` would replace, unless it is empty.
fn replaced_file(context: &Context) -> Option<&PathBuf> {
    context.output().filter(|path| path.metadata().is_ok_and(|it| it.is_file() && it.len() > 0))
}

/// The JSON report that `--output` would replace with another.
pub fn replaced_report(context: &Context) -> Option<&PathBuf> {
    replaced_file(context).filter(|_| context.format() == Format::Json)
}

/// For a command that read nothing, and whose report must not take the place of earlier findings.
/// Returns the JSON report that `--output` holds, whose findings the new one is to carry. Any
/// other file stays, and the report is printed instead.
pub fn keep_findings(context: &mut Context, notes: &mut Vec<String>) -> Option<Baseline> {
    let path = replaced_file(context)?;
    if context.format() == Format::Json
        && let Ok(kept) = Baseline::load(path)
    {
        return Some(kept);
    }
    notes.extend(print_instead(context));
    None
}

/// Leaves the file that `--output` names as it is, if there is one, and says so.
pub fn print_instead(context: &mut Context) -> Option<String> {
    let path = replaced_file(context)?;
    let note =
        format!("{} was not replaced, because the result would lack its findings.", path.display());
    (context.flags.output, context.flags.format) = (None, None);
    Some(note)
}

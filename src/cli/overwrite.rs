//! Refuses an `--output` or `--log-file` that would destroy one of the command's other files.

use std::path::{Path, PathBuf};

use color_eyre::eyre::{Result, bail};

use super::config::Config;
use super::context::Context;
use super::flags::OPEN;
use crate::report::Format;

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
    let own = arguments.own_files.iter();
    inputs.extend(own.map(|(name, path)| (format!("the {name} file"), path.clone(), is_open)));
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

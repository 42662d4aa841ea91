//! Finds the saved reports that a path names.

use std::path::{Path, PathBuf};

use eyre::{Result, WrapErr, bail};

use crate::report::Format;

/// The JSON files in a folder, or else the path itself.
pub fn files_of(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let entries = path.read_dir().and_then(|entries| entries.map(|it| Ok(it?.path())).collect());
    let mut files: Vec<PathBuf> =
        entries.wrap_err_with(|| format!("Cannot read {}", path.display()))?;
    files.retain(|file| Format::of_path(file) == Some(Format::Json));
    if files.is_empty() {
        bail!("{} has no .json file. Name a folder of saved reports.", path.display());
    }
    files.sort();
    Ok(files)
}

//! Reads the templates and the other local files that a command is given.

use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use eyre::{Result, WrapErr, bail, eyre};

use crate::template::Template;
use crate::text;

/// CloudFormation accepts 1 MB. A source file with comments can be larger.
const MAX_MB: usize = 16;

/// It stops at the size limit.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    let (limit, mut bytes) = (MAX_MB << 20, Vec::new());
    File::open(path)
        .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes))
        .wrap_err_with(|| format!("Cannot read {}", path.display()))?;
    if bytes.len() > limit {
        bail!(
            "{} is larger than {MAX_MB} MB, the limit for such a file. Is it the right one?",
            path.display()
        );
    }
    Ok(bytes)
}

pub fn read_text(path: &Path) -> Result<String> {
    let bytes = read(path)?;
    Ok(text::decode(&bytes)
        .wrap_err_with(|| format!("Cannot read {}", path.display()))?
        .into_owned())
}

pub fn parse_template(path: &Path, text: String) -> Result<Template> {
    Template::parse(text).map_err(|error| eyre!("{} is not a template: {error}.", path.display()))
}

/// From the working directory if it is in there, and without `.`, as a patch and SARIF need it.
pub fn relative(path: &Path) -> PathBuf {
    let inside = std::env::current_dir().ok().and_then(|current| path.strip_prefix(current).ok());
    inside.unwrap_or(path).components().filter(|step| *step != Component::CurDir).collect()
}

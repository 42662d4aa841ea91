//! Reads a local template, and those of its nested stacks.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use eyre::{Result, WrapErr, bail};
use serde_json::Value;

use crate::cli::input_files;
use crate::template::update::NewTemplate;

/// Far beyond CloudFormation's nesting. It ends a template that nests itself.
const DEEPEST: usize = 32;

/// Each file is read once, however many stacks use it.
#[derive(Default)]
pub struct TemplateFiles(BTreeMap<PathBuf, Arc<NewTemplate>>);

impl TemplateFiles {
    pub fn load(&mut self, path: &Path) -> Result<Arc<NewTemplate>> {
        self.load_nested(path, 0)
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.keys()
    }

    fn load_nested(&mut self, path: &Path, depth: usize) -> Result<Arc<NewTemplate>> {
        let key = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if let Some(known) = self.0.get(&key) {
            return Ok(known.clone());
        }
        if depth > DEEPEST {
            bail!(
                "{} is nested in itself. Check the TemplateURL of its nested stacks.",
                path.display()
            );
        }
        let template = input_files::parse_template(path, input_files::read_text(path)?)?;
        let mut new = NewTemplate::new(&input_files::relative(path).to_string_lossy(), template);
        let folder = path.parent().unwrap_or(path);
        for source in new.nested_sources() {
            let in_assets = || asset_path(folder, source.object_name.as_deref()?);
            let Some(nested) =
                source.path.clone().or_else(in_assets).map(|nested| folder.join(nested))
            else {
                continue;
            };
            // The CDK names the file even in a template that has been copied away from it.
            if source.is_uploaded && !nested.is_file() {
                continue;
            }
            let loaded = self.load_nested(&nested, depth + 1);
            let loaded = match depth {
                0 => loaded.wrap_err_with(|| {
                    format!("The nested stack {} of {}", source.logical_id, path.display())
                })?,
                _ => loaded?,
            };
            new.nested.insert(source.logical_id, loaded);
        }
        Ok(self.0.entry(key).or_insert(Arc::new(new)).clone())
    }
}

/// The file that the CDK uploads under this name, by the lists of assets in the folder.
fn asset_path(folder: &Path, object_name: &str) -> Option<String> {
    let hash = object_name.strip_suffix(".json")?;
    let entries = folder.join(".").read_dir().ok()?.flatten().map(|entry| entry.path());
    entries.filter(|path| path.to_string_lossy().ends_with(".assets.json")).find_map(|path| {
        let assets: Value = serde_json::from_str(&input_files::read_text(&path).ok()?).ok()?;
        assets["files"][hash]["source"]["path"].as_str().map(str::to_owned)
    })
}

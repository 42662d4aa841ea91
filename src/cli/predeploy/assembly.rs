//! Reads the stacks of a CDK app from the cloud assembly that `cdk synth` wrote.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use eyre::{Result, bail, eyre};
use itertools::Itertools;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::target::Target;
use super::templates::TemplateFiles;
use crate::cli::{input_files, values};
use crate::model::wildcard;
use crate::text;

const MANIFEST: &str = "manifest.json";
/// Each stage has an assembly inside the app's. The limit ends one that names itself.
const MOST_ASSEMBLIES: usize = 1000;

#[derive(Deserialize)]
struct Manifest {
    #[serde(default)]
    artifacts: BTreeMap<String, Artifact>,
    /// The lookups that the app needs. Its templates have dummy values in their place.
    #[serde(default)]
    missing: Vec<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Artifact {
    r#type: String,
    environment: Option<String>,
    display_name: Option<String>,
    #[serde(default)]
    dependencies: Vec<String>,
    #[serde(default)]
    properties: Properties,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Properties {
    template_file: PathBuf,
    directory_name: PathBuf,
    stack_name: Option<String>,
    parameters: BTreeMap<String, String>,
    tags: BTreeMap<String, String>,
}

struct AppStack {
    id: String,
    folder: PathBuf,
    artifact: Artifact,
}

/// The stacks that `names` select, or else all of them.
pub fn targets(
    folder: &Path,
    names: &[String],
    files: &mut TemplateFiles,
    notes: &mut Vec<String>,
) -> Result<Vec<Target>> {
    let folder =
        if folder.ends_with(MANIFEST) { folder.parent().unwrap_or(folder) } else { folder };
    let stacks = stacks_in(folder)?;
    if stacks.is_empty() {
        bail!(
            "The assembly in {} has no stack. Run `cdk synth`, and give its output folder.",
            folder.display()
        );
    }
    if let Some(unknown) =
        names.iter().find(|name| !stacks.iter().any(|stack| stack.is_named(name)))
    {
        let advice = match text::nearest(unknown, stacks.iter().flat_map(AppStack::names)) {
            Some(nearest) => format!("Did you mean {nearest}?"),
            None => "`cdk list` shows their names.".to_owned(),
        };
        bail!("The app in {} has no stack {unknown}. {advice}", folder.display());
    }
    let (chosen, others): (Vec<_>, Vec<_>) = stacks
        .into_iter()
        .partition(|stack| names.is_empty() || names.iter().any(|name| stack.is_named(name)));
    let needed = others
        .iter()
        .filter(|other| chosen.iter().any(|stack| stack.artifact.dependencies.contains(&other.id)));
    let needed = needed.map(AppStack::path).join(", ");
    if !needed.is_empty() {
        notes.push(format!(
            "Without --exclusively, `cdk deploy` also deploys {needed}. To check that too, name it."
        ));
    }
    chosen.into_iter().map(|stack| stack.into_target(files)).collect()
}

fn stacks_in(root: &Path) -> Result<Vec<AppStack>> {
    let (mut stacks, mut folders) = (Vec::new(), vec![root.to_owned()]);
    for _ in 0..MOST_ASSEMBLIES {
        let Some(folder) = folders.pop() else { return Ok(stacks) };
        let path = folder.join(MANIFEST);
        if !path.is_file() {
            bail!(
                "{} has no {MANIFEST}. Run `cdk synth`, and give its output folder, usually cdk.out.",
                folder.display()
            );
        }
        let manifest = read_manifest(&path)?;
        if !manifest.missing.is_empty() {
            bail!(
                "The templates in {} have dummy values, because a lookup was not made. Run `cdk synth` with credentials.",
                folder.display()
            );
        }
        for (id, artifact) in manifest.artifacts {
            match artifact.r#type.as_str() {
                "aws:cloudformation:stack" => {
                    stacks.push(AppStack { id, folder: folder.clone(), artifact })
                }
                "cdk:cloud-assembly" => folders
                    .push(folder.join(artifact.properties.directory_name).components().collect()),
                _ => {}
            }
        }
    }
    bail!(
        "{} has more than {MOST_ASSEMBLIES} stages, or one that includes itself. Run `cdk synth` again.",
        root.display()
    )
}

fn read_manifest(path: &Path) -> Result<Manifest> {
    serde_json::from_str(&input_files::read_text(path)?).map_err(|error| {
        eyre!("{} is not what the CDK writes: {error}. Run `cdk synth` again.", path.display())
    })
}

impl AppStack {
    fn stack_name(&self) -> &str {
        self.artifact.properties.stack_name.as_ref().unwrap_or(&self.id)
    }

    /// Such as `Prod/Orders`. The CDK adds the stack's name in brackets where that is another.
    fn path(&self) -> &str {
        let name = self.artifact.display_name.as_ref().unwrap_or(&self.id);
        name.split_once(" (").map_or(name, |(path, _)| path)
    }

    fn names(&self) -> [&str; 3] {
        [self.path(), self.stack_name(), &self.id]
    }

    fn is_named(&self, pattern: &str) -> bool {
        self.names().iter().any(|name| wildcard::matches(pattern, name))
    }

    fn into_target(self, files: &mut TemplateFiles) -> Result<Target> {
        let environment =
            self.artifact.environment.as_deref().unwrap_or("aws://unknown-account/unknown-region");
        let invalid = || {
            eyre!(
                "The stack {} has the environment {environment}, which is not aws://ACCOUNT/REGION.",
                self.path()
            )
        };
        let (account, region) = environment
            .strip_prefix("aws://")
            .and_then(|rest| rest.split_once('/'))
            .ok_or_else(invalid)?;
        let region = Some(region)
            .filter(|name| *name != "unknown-region")
            .map(values::region)
            .transpose()
            .map_err(|_| invalid())?;
        Ok(Target {
            stack: self.stack_name().to_owned(),
            path: Some(self.path().to_owned()),
            account: Some(account).filter(|id| *id != "unknown-account").map(str::to_owned),
            region,
            template: files.load(&self.folder.join(&self.artifact.properties.template_file))?,
            parameters: self.artifact.properties.parameters,
            tags: Some(self.artifact.properties.tags),
        })
    }
}

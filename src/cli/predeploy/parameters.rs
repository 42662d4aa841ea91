//! Reads `--parameter` and `--parameters`. A value may be a secret, so no message quotes one.

use std::collections::BTreeMap;
use std::path::Path;

use eyre::{Result, bail, eyre};
use itertools::Itertools;
use serde_json::Value;

use super::target::Target;
use crate::catalog::values::text;
use crate::cli::input_files;

struct Given {
    /// The CDK allows `Stack:Key`.
    key: String,
    /// `None` for the deployed value.
    value: Option<String>,
    is_from_file: bool,
}

#[derive(Default)]
pub struct GivenParameters {
    /// In order, so that a flag replaces the file's value.
    values: Vec<Given>,
    /// CodePipeline's form of the file has the stack's tags too.
    tags: Option<BTreeMap<String, String>>,
}

impl GivenParameters {
    pub fn read(flags: &[String], file: Option<&Path>) -> Result<Self> {
        let mut all = file.map(from_file).transpose()?.unwrap_or_default();
        for flag in flags {
            let (key, value) = from_text(flag).ok_or_else(|| {
                eyre!("A --parameter is not KEY=VALUE. Write one such as Stage=prod.")
            })?;
            all.values.push(Given { key, value, is_from_file: false });
        }
        Ok(all)
    }

    /// Gives each value to the targets that have its parameter. Returns a note on the file's other
    /// keys, which `aws cloudformation deploy` ignores too.
    pub fn assign(self, targets: &mut [Target]) -> Result<Option<String>> {
        let mut unused = Vec::new();
        for Given { key, value, is_from_file } in self.values {
            let known = || targets.iter().flat_map(|target| target.template.parameter_names());
            let holds_pair = |other: &&str| {
                value.as_ref().is_some_and(|value| value.contains(&format!(" {other}=")))
            };
            if !is_from_file && let Some(other) = known().find(holds_pair) {
                bail!(
                    "The value of {key} holds {other}=. Put --parameter before each pair, or give such a value in a --parameters file."
                );
            }
            let (stack, name) =
                key.split_once(':').map_or((None, &*key), |(stack, name)| (Some(stack), name));
            let has_it = |target: &Target| {
                stack.is_none_or(|stack| {
                    stack == target.stack || target.path.as_deref() == Some(stack)
                }) && target.template.parameter_names().contains(name)
            };
            if !targets.iter().any(has_it) && !is_from_file {
                let advice = crate::text::nearest(name, known())
                    .map_or("Check its name.".to_owned(), |nearest| {
                        format!("Did you mean {nearest}?")
                    });
                bail!("No template has a parameter {key}. {advice}");
            } else if !targets.iter().any(has_it) {
                unused.push(key.clone());
            }
            for target in targets.iter_mut().filter(|target| has_it(target)) {
                match &value {
                    Some(value) => target.parameters.insert(name.to_owned(), value.clone()),
                    None => target.parameters.remove(name),
                };
            }
        }
        for target in targets.iter_mut().filter(|_| self.tags.is_some()) {
            target.tags.clone_from(&self.tags);
        }
        Ok((!unused.is_empty()).then(|| {
            format!(
                "No template has these parameters of the --parameters file: {}.",
                unused.join(", ")
            )
        }))
    }
}

/// `Key=Value`, or the AWS CLI's `ParameterKey=Key,ParameterValue=Value`.
fn from_text(text: &str) -> Option<(String, Option<String>)> {
    if let Some((key, rest)) =
        text.strip_prefix("ParameterKey=").and_then(|rest| rest.split_once(','))
    {
        let value = match rest.strip_prefix("ParameterValue=") {
            Some(value) => Some(unquoted(value).replace("\\,", ",")),
            None => rest.eq_ignore_ascii_case("UsePreviousValue=true").then_some(None)?,
        };
        return Some((key.to_owned(), value));
    }
    let (key, value) = text.split_once('=').filter(|(key, _)| !key.trim().is_empty())?;
    Some((key.trim().to_owned(), Some(value.to_owned())))
}

fn unquoted(value: &str) -> &str {
    ['"', '\'']
        .iter()
        .find_map(|&quote| value.strip_prefix(quote)?.strip_suffix(quote))
        .unwrap_or(value)
}

fn from_file(path: &Path) -> Result<GivenParameters> {
    if !path.exists() && path.to_string_lossy().contains(['=', '{', '[']) {
        bail!("--parameters takes a file. Give each value with --parameter KEY=VALUE.");
    }
    let path = path.to_str().and_then(|text| text.strip_prefix("file://")).map_or(path, Path::new);
    let document: Value =
        serde_json::from_str(&input_files::read_text(path)?).map_err(|error| {
            eyre!(
                "{} is not JSON: {error}. Correct it, or give each value with --parameter.",
                path.display()
            )
        })?;
    let pairs: Option<Vec<_>> =
        match document.get("Parameters").filter(|all| !all.is_string()).unwrap_or(&document) {
            Value::Array(entries) => entries.iter().map(from_entry).collect(),
            Value::Object(members) => members
                .iter()
                .map(|(key, value)| Some((key.clone(), Some(scalar(value)?))))
                .collect(),
            _ => None,
        };
    let pairs = pairs.ok_or_else(|| {
        eyre!(r#"{} is not a list of parameters. Write [{{"ParameterKey": "Stage", "ParameterValue": "prod"}}] or ["Stage=prod"]."#, path.display())
    })?;
    let values = pairs.into_iter().map(|(key, value)| Given { key, value, is_from_file: true });
    let tags = document["Tags"]
        .as_object()
        .map(|tags| tags.iter().map(|(key, value)| (key.clone(), text(value))).collect());
    Ok(GivenParameters { values: values.collect(), tags })
}

fn from_entry(entry: &Value) -> Option<(String, Option<String>)> {
    if let Some(text) = entry.as_str() {
        return from_text(text);
    }
    let value = match text(&entry["UsePreviousValue"]).as_str() {
        "true" => None,
        _ => Some(scalar(&entry["ParameterValue"])?),
    };
    Some((entry["ParameterKey"].as_str()?.to_owned(), value))
}

fn scalar(value: &Value) -> Option<String> {
    matches!(value, Value::String(_) | Value::Number(_) | Value::Bool(_)).then(|| text(value))
}

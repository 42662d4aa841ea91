//! Masks the values of environment variables and parameters, which may be secret under any name.

use indexmap::IndexSet;
use serde_json::Value;

use super::names::{self, SECRET_RULES};
use super::{MASK, OPENING};
use crate::diff::embedded;
use crate::diff::evidence::{PAIR_VALUES, bare};
use crate::model::PropertyPath;

pub(super) struct Variables<'a> {
    resource_type: &'a str,
    /// In order of appearance, which gives each its number.
    seen: IndexSet<String>,
    /// The highest number among the resource's other masks. With `None`, masks get no number.
    highest_number: Option<usize>,
}

impl<'a> Variables<'a> {
    pub fn new(resource_type: &'a str, highest_number: Option<usize>) -> Self {
        Self { resource_type, seen: IndexSet::new(), highest_number }
    }

    /// The values that have been masked so far.
    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.seen.iter().map(String::as_str)
    }

    /// Masks a document, or one side of a difference at `path`. `None` if it has nothing to mask.
    pub fn text(&mut self, path: &PropertyPath, text: &str) -> Option<String> {
        let mut steps = path.steps().filter(|step| !step.is_empty()).map(str::to_owned).collect();
        let mut value = Value::from(text);
        self.mask(&mut steps, &mut value).then(|| bare(&value).into_owned())
    }

    /// Returns whether it changed the value.
    fn mask(&mut self, steps: &mut Vec<String>, value: &mut Value) -> bool {
        let is_variable = self.is_variable(steps);
        let is_element = steps.last().is_some_and(|step| PropertyPath::is_index(step));
        match value {
            Value::Null | Value::Bool(_) => false,
            Value::Array(elements) => {
                self.mask_each(steps, (0..).map(|at: usize| at.to_string()).zip(elements))
            }
            Value::Object(members) => {
                self.mask_each(steps, members.iter_mut().map(|(key, member)| (key.clone(), member)))
            }
            Value::String(text)
                if (!is_variable || is_element)
                    && steps.len() < PropertyPath::MAX_STEPS
                    && let Some(mut parsed) = embedded(text) =>
            {
                let has_changed = self.mask(steps, &mut parsed);
                if has_changed {
                    *text = parsed.to_string();
                }
                has_changed
            }
            _ if !is_variable || is_harmless(&bare(value)) => false,
            _ => {
                let (before, _) = self.seen.insert_full(bare(value).into_owned());
                let numbered = |highest| format!("{OPENING} {}>", highest + before + 1);
                *value = self.highest_number.map_or(MASK.to_owned(), numbered).into();
                true
            }
        }
    }

    fn mask_each<'v>(
        &mut self,
        steps: &mut Vec<String>,
        parts: impl Iterator<Item = (String, &'v mut Value)>,
    ) -> bool {
        let mut has_changed = false;
        for (step, part) in parts {
            steps.push(step);
            has_changed |= self.mask(steps, part);
            steps.pop();
        }
        has_changed
    }

    /// Whether a scalar at this path is the value of a variable or a parameter.
    fn is_variable(&self, steps: &[String]) -> bool {
        if steps == ["Value"] {
            return SECRET_RULES.parameter_types.iter().any(|name| name == self.resource_type);
        }
        let is_holder = |&depth: &usize| self.is_holder(depth, &steps[depth]);
        let Some(depth) = (0..steps.len()).find(is_holder) else { return false };
        let is_index = |step: &String| PropertyPath::is_index(step);
        // As in Lambda's `Environment/Variables`.
        let depth = depth
            + usize::from(
                steps.get(depth + 1).is_some_and(|key| key.ends_with("Variables"))
                    && steps[depth] == "Environment",
            );
        match &steps[depth + 1..] {
            [] => false,
            // The element of a list may be a pair, or a text such as `NAME=value`.
            [index, key, ..] if is_index(index) => {
                PAIR_VALUES.contains(&key.as_str()) || key == "DefaultValue"
            }
            _ => true,
        }
    }

    fn is_holder(&self, depth: usize, key: &str) -> bool {
        let rules = &*SECRET_RULES;
        let holds_parameters =
            |[name, exempt]: &[String; 2]| name == key && !self.resource_type.ends_with(exempt);
        if key == "Environment"
            && rules.other_environments.iter().any(|name| name == self.resource_type)
        {
            return false;
        }
        rules.variable_holders.iter().any(|ending| ends_in_word(key, ending))
            || rules.parameter_holders.iter().any(holds_parameters)
                && (depth == 0
                    || rules.nested_parameter_types.iter().any(|name| name == self.resource_type))
    }
}

/// JSON that a template embeds, such as a container's definition, may start its keys in lower case.
fn ends_in_word(key: &str, ending: &str) -> bool {
    key.ends_with(ending) || key.eq_ignore_ascii_case(ending)
}

fn is_harmless(value: &str) -> bool {
    names::is_readable(value) || SECRET_RULES.harmless.regex().is_match(value)
}

//! The values of a stack's parameters before and after a deployment.

use std::collections::{BTreeMap, HashMap};

use super::trace::takes_latest_parameter;
use crate::catalog::values::{UNKNOWN, is_unknown, text};
use crate::model::Likelihood;
use crate::template::secrets::is_no_echo;
use crate::template::{Node, Template};

/// What a deployment passes to a stack.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Arguments {
    pub parameters: BTreeMap<String, Argument>,
    /// A parameter that is not passed takes its default, as in a nested stack, and not its
    /// deployed value.
    pub resets_others: bool,
    /// Whether the stack's tags change. CloudFormation passes them on to its resources.
    pub tags: Likelihood,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    /// `None` for the parameter's default. It may be unknown.
    pub value: Option<String>,
    /// Whether it changes. This counts only if one of the two values is not known.
    pub change: Likelihood,
}

impl Argument {
    pub fn given(value: String) -> Self {
        Self { value: Some(value), change: Likelihood::Maybe }
    }
}

/// A value that is secret or not known on one side is unknown on both, so it is never shown.
#[derive(Debug, Default)]
pub struct Parameters {
    pub before: HashMap<String, String>,
    pub after: HashMap<String, String>,
    /// Whether each unknown one changes.
    pub changes: HashMap<String, Likelihood>,
}

impl Parameters {
    pub fn new(
        [old, new]: [&Template; 2],
        deployed: &HashMap<String, String>,
        arguments: &Arguments,
    ) -> Self {
        let mut parameters = Self { before: deployed.clone(), ..Self::default() };
        for entry in new.section("Parameters").into_iter().flat_map(Node::entries) {
            let (name, declaration) = (&entry.key, &entry.node);
            let earlier = old.section("Parameters").and_then(|all| all.get(name));
            let (default, before) = (default_of(declaration), deployed.get(name));
            let argument = arguments.parameters.get(name);
            let passed_change = argument.map_or(Likelihood::No, |argument| argument.change);
            let (after, change) = match argument.and_then(|argument| argument.value.clone()) {
                Some(value) => (Some(value), passed_change),
                None if before.is_some() && !arguments.resets_others => {
                    (before.cloned(), Likelihood::No)
                }
                None => {
                    let has_moved = earlier.and_then(default_of) != default || default.is_none();
                    (default, passed_change.max(Likelihood::maybe_if(has_moved)))
                }
            };
            let declarations = || [declaration].into_iter().chain(earlier);
            let is_read_again = declarations().any(is_from_ssm)
                || after.as_deref().is_some_and(takes_latest_parameter);
            let is_hidden = is_read_again
                || declarations().any(is_no_echo)
                || before.is_some_and(|value| is_unknown(value));
            match after.filter(|value| !is_hidden && !is_unknown(value)) {
                Some(after) => drop(parameters.after.insert(name.clone(), after)),
                None => parameters.hide(name, change.max(Likelihood::maybe_if(is_read_again))),
            }
        }
        parameters
    }

    fn hide(&mut self, name: &str, change: Likelihood) {
        self.changes.insert(name.to_owned(), change);
        for side in [&mut self.before, &mut self.after] {
            side.insert(name.to_owned(), UNKNOWN.to_owned());
        }
    }
}

fn default_of(parameter: &Node) -> Option<String> {
    parameter.get("Default").map(|default| text(&default.value()))
}

/// Each deployment reads the present value of such a parameter.
fn is_from_ssm(parameter: &Node) -> bool {
    let parameter_type = parameter.get("Type").and_then(Node::as_str);
    parameter_type.is_some_and(|name| name.starts_with("AWS::SSM::Parameter::Value"))
}

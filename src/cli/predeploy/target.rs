//! A stack that a deployment goes to, with its new template and its parameters.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::model::{Likelihood, Stack, StackId};
use crate::template::update::{Argument, Arguments, NewTemplate};

pub struct Target {
    /// A name, a pattern or an ARN.
    pub stack: String,
    /// The CDK's name for it.
    pub path: Option<String>,
    pub account: Option<String>,
    pub region: Option<String>,
    pub template: Arc<NewTemplate>,
    pub parameters: BTreeMap<String, String>,
    /// `None` if the deployed ones stay.
    pub tags: Option<BTreeMap<String, String>>,
}

impl Target {
    pub fn of_template(stack: String, template: Arc<NewTemplate>) -> Self {
        let scope = StackId::new(stack.as_str()).parts().map(|(scope, _)| scope);
        let (account, region) =
            scope.map(|scope| (scope.account.to_string(), scope.region.to_string())).unzip();
        Self {
            stack,
            path: None,
            account,
            region,
            template,
            parameters: BTreeMap::new(),
            tags: None,
        }
    }

    pub fn arguments(&self, stack: &Stack) -> Arguments {
        let parameters = self
            .parameters
            .iter()
            .map(|(name, value)| (name.clone(), Argument::given(value.clone())));
        let has_other_tags = self.tags.as_ref().is_some_and(|new| {
            stack
                .tags()
                .is_none_or(|tags| !tags.iter().filter(|(key, _)| !key.starts_with("aws:")).eq(new))
        });
        Arguments {
            parameters: parameters.collect(),
            resets_others: false,
            tags: Likelihood::maybe_if(has_other_tags),
        }
    }
}

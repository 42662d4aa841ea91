//! A route: where alerts go, and which findings they hold.

use std::fmt;

use crate::assess::StackSelector;
use crate::aws::TopicArn;
use crate::model::Severity;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route {
    pub target: RouteTarget,
    pub stacks: StackSelector,
    pub min_severity: Option<Severity>,
}

/// A webhook is named by the variable that holds its URL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RouteTarget {
    Slack(String),
    Webhook(String),
    Sns(TopicArn),
}

impl Route {
    /// A route that gets everything.
    pub fn to(target: RouteTarget) -> Self {
        Self { target, stacks: StackSelector::default(), min_severity: None }
    }
}

/// This text identifies the route from one report to the next.
impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.target {
            RouteTarget::Slack(variable) => write!(f, "slack ${variable}")?,
            RouteTarget::Webhook(variable) => write!(f, "webhook ${variable}")?,
            RouteTarget::Sns(topic) => write!(f, "{topic}")?,
        }
        let StackSelector { names, accounts, tags } = &self.stacks;
        let filters: Vec<_> = (names.iter().map(|name| format!("stack {name}")))
            .chain(accounts.iter().map(|account| format!("account {account}")))
            .chain(tags.iter().map(|(key, value)| format!("tag {key}={value}")))
            .chain(self.min_severity.map(|it| format!("{} and above", it.as_str())))
            .collect();
        if filters.is_empty() { Ok(()) } else { write!(f, " ({})", filters.join(", ")) }
    }
}

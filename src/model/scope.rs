//! Accounts and regions, and the ids of stacks and StackSets.

use std::fmt;
use std::sync::Arc;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use super::Partition;

/// One account in one region: the unit AWS lists and throttles by.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Scope {
    pub account: Arc<str>,
    pub region: Arc<str>,
}

impl Scope {
    pub fn new(account: impl Into<Arc<str>>, region: impl Into<Arc<str>>) -> Self {
        Self { account: account.into(), region: region.into() }
    }

    /// The partition that this region's ARNs name.
    pub fn partition(&self) -> &'static str {
        Partition::of_region(&self.region).name
    }

    /// A link to `page` of a service's console in this region. `page` follows the `#`.
    pub fn console_url(&self, service: &str, page: &str) -> String {
        let host = Partition::of_region(&self.region).console_host;
        let region = encode(&self.region).replace("%2D", "-");
        format!("https://{host}/{service}/home?region={region}#{page}")
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The first calls are sent before the account is known.
        if self.account.is_empty() {
            return f.write_str(&self.region);
        }
        write!(f, "{}/{}", self.account, self.region)
    }
}

/// A stack's ARN. Names repeat across regions and over time; this does not.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct StackId(Arc<str>);

impl StackId {
    pub fn new(arn: impl Into<Arc<str>>) -> Self {
        Self(arn.into())
    }

    /// Stands in for a StackSet instance that failed before it had a stack.
    pub fn of_stackless_instance(stack_set: &StackSetId, scope: &Scope) -> Self {
        Self::new(format!("{stack_set}/{scope}"))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The ARN, unless this id only stands in for one.
    pub fn arn(&self) -> Option<&str> {
        self.0.starts_with("arn:").then_some(&self.0)
    }

    /// The scope and the stack name in the ARN.
    pub fn parts(&self) -> Option<(Scope, &str)> {
        let mut fields = self.arn()?.splitn(6, ':').skip(3);
        let (region, account) = (fields.next()?, fields.next()?);
        let name = fields.next()?.strip_prefix("stack/")?.split('/').next()?;
        Some((Scope::new(account, region), name))
    }

    /// The stack's name, or the whole id if it is not a stack ARN.
    pub fn name(&self) -> &str {
        self.parts().map_or(&self.0, |(_, name)| name)
    }

    /// The console page that shows this stack's drift.
    pub fn console_url(&self, scope: &Scope) -> Option<String> {
        let page = format!("/stacks/drifts?stackId={}", encode(self.arn()?));
        Some(scope.console_url("cloudformation", &page))
    }
}

impl fmt::Display for StackId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A StackSet's id, `name:uuid`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StackSetId(Arc<str>);

impl StackSetId {
    pub fn new(id: impl Into<Arc<str>>) -> Self {
        Self(id.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn name(&self) -> &str {
        self.0.split_once(':').map_or(&self.0, |(name, _)| name)
    }

    /// The console page that lists this set's instances.
    pub fn console_url(&self, scope: &Scope) -> String {
        scope.console_url("cloudformation", &format!("/stacksets/{}/stacks", encode(&self.0)))
    }
}

impl fmt::Display for StackSetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

fn encode(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

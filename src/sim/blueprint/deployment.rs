//! An update of a stack that happens during a test.

use std::time::Duration;

use super::ResourceBlueprint;

/// It changes the template and the live resources when it starts. The stack is then
/// UPDATE_IN_PROGRESS, by default for half a minute.
#[derive(Clone, Debug)]
pub struct Deployment {
    pub(in crate::sim) stack: String,
    pub(in crate::sim) declared: Vec<ResourceBlueprint>,
    pub(in crate::sim) removed: Vec<String>,
    pub(in crate::sim) start: DeploymentStart,
    pub(in crate::sim) duration: Duration,
}

#[derive(Clone, Debug)]
pub enum DeploymentStart {
    After(Duration),
    /// When a call of this action arrives, once `skipped` of them have been answered.
    OnCall {
        action: String,
        skipped: usize,
    },
}

impl Deployment {
    pub fn of(stack: &str) -> Self {
        Self {
            stack: stack.into(),
            declared: Vec::new(),
            removed: Vec::new(),
            start: DeploymentStart::After(Duration::ZERO),
            duration: Duration::from_secs(30),
        }
    }

    /// Adds the resource, or updates the one with its logical id.
    pub fn resource(mut self, resource: ResourceBlueprint) -> Self {
        self.declared.push(resource);
        self
    }

    pub fn without(mut self, logical_id: &str) -> Self {
        self.removed.push(logical_id.into());
        self
    }

    pub fn lasting(mut self, duration: Duration) -> Self {
        self.duration = duration;
        self
    }

    pub fn after(mut self, delay: Duration) -> Self {
        self.start = DeploymentStart::After(delay);
        self
    }

    /// It starts just before the next call of `action` is answered. `action` may hold `*`.
    pub fn on_call(self, action: &str) -> Self {
        self.on_later_call(action, 0)
    }

    /// The same, once `skipped` calls of `action` have been answered.
    pub fn on_later_call(mut self, action: &str, skipped: usize) -> Self {
        self.start = DeploymentStart::OnCall { action: action.into(), skipped };
        self
    }
}

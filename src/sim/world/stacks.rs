//! Every stack in the organization, and the ways to find one.

use std::collections::HashMap;
use std::ops::{Index, IndexMut};

use super::DeployedStack;
use crate::sim::clock::SimulatedTime;
use crate::sim::ids::AccountRegion;

/// Always valid: even a deleted stack is kept, as it is in AWS.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StackKey(usize);

#[derive(Debug, Default)]
pub struct DeployedStacks {
    all: Vec<DeployedStack>,
    by_id: HashMap<String, StackKey>,
    by_scope: HashMap<AccountRegion, Vec<StackKey>>,
    deployments: Vec<(StackKey, SimulatedTime)>,
}

impl DeployedStacks {
    pub fn insert(&mut self, stack: DeployedStack) -> StackKey {
        let key = StackKey(self.all.len());
        self.by_id.insert(stack.id.clone(), key);
        self.by_scope.entry(stack.scope.clone()).or_default().push(key);
        self.all.push(stack);
        key
    }

    pub fn iter(&self) -> impl Iterator<Item = &DeployedStack> {
        self.all.iter()
    }

    pub fn with_keys(&self) -> impl Iterator<Item = (StackKey, &DeployedStack)> {
        (0..).map(StackKey).zip(&self.all)
    }

    /// Each export's stack, name and value.
    pub fn exports(
        &self,
        scope: &AccountRegion,
    ) -> impl Iterator<Item = (&str, &(String, String))> {
        (self.in_scope(scope).filter(|stack| stack.deleted.is_none()))
            .flat_map(|stack| stack.exports.iter().map(|export| (stack.id.as_str(), export)))
    }

    pub fn in_scope(&self, scope: &AccountRegion) -> impl Iterator<Item = &DeployedStack> {
        self.by_scope.get(scope).into_iter().flatten().map(|key| &self[*key])
    }

    pub fn by_id(&self, id: &str) -> Option<StackKey> {
        self.by_id.get(id).copied()
    }

    /// As in the API, a deleted stack is found by its id but not by its name.
    pub fn find(&self, scope: &AccountRegion, name_or_id: &str) -> Option<StackKey> {
        self.by_id(name_or_id).filter(|key| self[*key].scope == *scope).or_else(|| {
            let mut living = self.in_scope(scope).filter(|stack| stack.deleted.is_none());
            self.by_id(&living.find(|stack| stack.name == name_or_id)?.id)
        })
    }

    /// By id, by name in any account and region, or as `parent/LogicalId`.
    pub fn find_anywhere(&self, path: &str) -> Option<StackKey> {
        self.by_id(path).or_else(|| {
            let mut steps = path.split('/');
            let name = steps.next()?;
            let root = self.iter().find(|stack| stack.name == name && stack.deleted.is_none())?;
            steps.try_fold(self.by_id(&root.id)?, |parent, logical_id| {
                self.by_id(&self[parent].resource(logical_id).ok()?.identity.physical_id)
            })
        })
    }

    pub fn children(&self, parent: StackKey) -> Vec<StackKey> {
        let nested = self[parent].inventory().map(|resource| &resource.identity.physical_id);
        nested.filter_map(|id| self.by_id(id)).collect()
    }

    pub fn delete(&mut self, key: StackKey, now: SimulatedTime) {
        self[key].status = "DELETE_COMPLETE".into();
        self[key].deleted = Some(now);
        self.children(key).into_iter().for_each(|child| self.delete(child, now));
    }

    pub fn start_deployment(&mut self, key: StackKey, now: SimulatedTime, ends: SimulatedTime) {
        if self[key].deleted.is_none() {
            self[key].status = "UPDATE_IN_PROGRESS".into();
            self[key].updated = Some(now);
            self.deployments.push((key, ends));
        }
    }

    pub fn finish_deployments(&mut self, now: SimulatedTime) {
        for (key, ended) in self.deployments.extract_if(.., |(_, ends)| *ends <= now) {
            self.all[key.0].finish_deployment(ended);
        }
    }
}

impl Index<StackKey> for DeployedStacks {
    type Output = DeployedStack;

    fn index(&self, key: StackKey) -> &DeployedStack {
        &self.all[key.0]
    }
}

impl IndexMut<StackKey> for DeployedStacks {
    fn index_mut(&mut self, key: StackKey) -> &mut DeployedStack {
        &mut self.all[key.0]
    }
}

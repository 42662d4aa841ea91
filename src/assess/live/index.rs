//! An index of who declares what: for a group, role or table, the resources that add to it.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use super::addition::Addition;
use super::owners::may_match;
use crate::catalog::live::attaching;
use crate::catalog::types;
use crate::catalog::values::{canonical_read, has_known_target, is_unknown};
use crate::model::Declaration;
use crate::model::live::LiveRead;

#[derive(Debug, Default)]
pub struct DeclarationIndex {
    /// By the read that shows what they add.
    by_target: HashMap<LiveRead, Vec<Arc<Declaration>>>,
    /// Those whose target is unknown, by the key of what they add.
    untargeted: HashMap<Vec<String>, Vec<Arc<Declaration>>>,
    /// The first that adds an item with this key, on any target.
    by_key: HashMap<Vec<String>, Arc<Declaration>>,
    /// Those that may add something without declaring it, such as custom resources.
    others: Vec<Arc<Declaration>>,
}

impl Extend<Arc<Declaration>> for DeclarationIndex {
    fn extend<I: IntoIterator<Item = Arc<Declaration>>>(&mut self, declarations: I) {
        for declaration in declarations {
            let Some(reader) = attaching(&declaration.resource_type) else {
                if types::may_add_to_others(&declaration.resource_type) {
                    self.others.push(declaration);
                }
                continue;
            };
            for key in reader.keys(&declaration) {
                self.by_key.entry(key).or_insert_with(|| declaration.clone());
            }
            for list in reader.lists(&declaration) {
                if has_known_target(&list.read) {
                    self.by_target
                        .entry(canonical_read(&list.read))
                        .or_default()
                        .push(declaration.clone());
                    continue;
                }
                for key in reader.keys(&declaration) {
                    self.untargeted.entry(key).or_default().push(declaration.clone());
                }
            }
        }
    }
}

impl FromIterator<Arc<Declaration>> for DeclarationIndex {
    fn from_iter<I: IntoIterator<Item = Arc<Declaration>>>(declarations: I) -> Self {
        let mut index = Self::default();
        index.extend(declarations);
        index
    }
}

impl DeclarationIndex {
    /// The resources that declare something on these targets.
    pub fn on<'a>(
        &'a self,
        targets: &'a [LiveRead],
    ) -> impl Iterator<Item = Arc<Declaration>> + 'a {
        targets
            .iter()
            .map(canonical_read)
            .unique()
            .filter_map(|target| self.by_target.get(&target))
            .flatten()
            .cloned()
    }

    /// The same, with every resource whose target is unknown. That is for one stack: in a whole
    /// account, one unresolved name must not put every addition in doubt.
    pub fn possibly_on(&self, targets: &[LiveRead]) -> Vec<Arc<Declaration>> {
        let untargeted =
            self.untargeted.iter().sorted_by_key(|(key, _)| *key).flat_map(|(_, all)| all);
        self.on(targets).chain(untargeted.chain(&self.others).cloned()).collect()
    }

    /// A resource that declares this very item, on any target.
    pub fn any_like(&self, addition: &Addition) -> Option<Arc<Declaration>> {
        self.by_key.get(&addition.key()).cloned()
    }

    /// A resource that may declare this very item, on a target that is unknown. One of which
    /// nothing is known does not count.
    pub fn untargeted_like(&self, addition: &Addition) -> Option<Arc<Declaration>> {
        let live = addition.key();
        let is_alike = |key: &[String]| {
            may_match(key, &live) && (key.is_empty() || !key.iter().all(|part| is_unknown(part)))
        };
        let alike =
            self.untargeted.iter().filter(|(key, _)| is_alike(key)).flat_map(|(_, all)| all);
        let alike = alike
            .filter(|other| other.properties.is_object() && addition.may_be_declared_by(other));
        alike.min_by_key(|other| (&other.stack, &other.logical_id)).cloned()
    }
}

//! What has been read about one resource.

use std::sync::Arc;

use jiff::Timestamp;

use crate::model::{Failure, ResourceDrift, ResourceStatus, StackId};

/// A row of `ListStackResources`, joined to its newest drift record.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ObservedResource {
    pub logical_id: String,
    pub physical_id: Option<String>,
    pub resource_type: String,
    /// When CloudFormation last created or updated it.
    pub updated_at: Option<Timestamp>,
    /// The types of the modules it came from, outermost first, joined by `/`.
    pub module: Option<String>,
    pub record: Option<Arc<ResourceDrift>>,
    /// The newest re-check that failed or was refused.
    pub failed_check: Option<Box<FailedCheck>>,
    /// The stack no longer lists it, but AWS still returns its record.
    pub removed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FailedCheck {
    pub failure: Failure,
    /// When it failed, by our clock.
    pub at: Timestamp,
}

impl ObservedResource {
    pub fn status(&self) -> ResourceStatus {
        self.record.as_ref().map_or(ResourceStatus::NotChecked, |record| record.status.clone())
    }

    pub fn checked_at(&self) -> Option<Timestamp> {
        self.record.as_ref()?.checked_at
    }

    /// The id of the stack that an `AWS::CloudFormation::Stack` resource created.
    pub fn nested_stack_id(&self) -> Option<StackId> {
        let is_nested_stack = self.resource_type == "AWS::CloudFormation::Stack" && !self.removed;
        self.physical_id.as_deref().filter(|_| is_nested_stack).map(StackId::new)
    }

    /// A copy without its record, if that was made before a write at this time. A live read must
    /// then compare all that the record did.
    pub fn without_record_before(&self, written_at: Timestamp) -> Option<Self> {
        let is_outdated =
            self.checked_at()? < written_at && self.status() != ResourceStatus::Deleted;
        is_outdated.then(|| Self { record: None, ..self.clone() })
    }

    /// When a call last returned a record of it or failed to check it.
    pub(super) fn read_at(&self) -> Option<Timestamp> {
        let failed_at = self.failed_check.as_ref().map(|check| check.at);
        self.record.as_ref().map(|record| record.read_at).max(failed_at)
    }

    /// Keeps the newer record and the newer failed check.
    pub(super) fn merge(&mut self, other: Self) {
        if let Some(record) = other.record
            && self.record.as_ref().is_none_or(|known| record.is_newer_than(known))
        {
            self.record = Some(record);
        }
        let failed_checks = self.failed_check.take().into_iter().chain(other.failed_check);
        self.failed_check = failed_checks.max_by_key(|check| check.at);
    }
}

//! An assessed stack or StackSet instance.

use std::sync::Arc;

use jiff::Timestamp;

use super::{
    Acceptance, Activity, Coverage, DigestKey, DriftStatus, Extent, FindingHistories, Flag,
    Instance, Load, Note, OrganizationalUnit, Reason, Resource, Scope, StackDriftStatus, StackId,
    StackState, StackSummary, StackTags, Tally,
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stack {
    pub id: StackId,
    pub name: Arc<str>,
    pub scope: Scope,
    /// The units that its account is in, outermost first. Empty unless the organization was read.
    pub units: Arc<[OrganizationalUnit]>,
    /// What the stack's own account says. An instance seen only by its administrator has none.
    pub summary: Option<Arc<StackSummary>>,
    /// What its StackSet records.
    pub instance: Option<Arc<Instance>>,
    /// Sorted by logical id.
    pub resources: Vec<Resource>,
    /// How much of the stack `resources` covers. `None` until they have been read.
    pub extent: Option<Extent>,
    pub load: Load,
    pub activity: Option<Activity>,
    /// AWS's newest status for the whole stack.
    pub aws_status: Option<DriftStatus>,
    /// When any part of it was last checked.
    pub checked_at: Option<Timestamp>,
    /// Counts its own resources, without those of its nested stacks.
    pub tally: Tally,
    /// Its own status, without that of its nested stacks.
    pub drift_status: StackDriftStatus,
    pub flags: Box<[Flag]>,
    /// Why the stack as a whole could not be checked.
    pub error: Option<Arc<Reason>>,
    /// Why its result is incomplete: the `error`, or a reason that concerns only a part of it.
    pub incomplete: Option<Arc<Reason>>,
    /// An accept rule makes `incomplete` a note instead of an error. The status stays as it is.
    pub excused: Option<Box<Acceptance>>,
    /// What else a reader should know. A note does not make the result incomplete.
    pub notes: Box<[Note]>,
    /// Some of it comes from the history, because AWS has not answered yet.
    pub remembered: Option<Box<Remembered>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Remembered {
    pub checked_at: Option<Timestamp>,
    /// AWS has listed the stack, so only its findings are remembered.
    pub is_listed: bool,
}

impl Stack {
    /// A stack of which only the id is known.
    pub fn new(id: StackId) -> Self {
        let (scope, name) = id.parts().unwrap_or_else(|| (Scope::default(), id.as_str()));
        Self { name: name.into(), scope, id, ..Self::default() }
    }

    pub fn resource(&self, logical_id: &str) -> Option<&Resource> {
        let at = self.resources.binary_search_by(|it| it.logical_id.as_str().cmp(logical_id));
        self.resources.get(at.ok()?)
    }

    /// See [`Resource::name`]. The stack need not have the resource any more.
    pub fn name_of<'a>(&'a self, logical_id: &'a str) -> &'a str {
        self.resource(logical_id).map_or(logical_id, Resource::name)
    }

    pub fn parent(&self) -> Option<&StackId> {
        self.summary.as_ref()?.parent.as_ref()
    }

    pub fn state(&self) -> Option<&StackState> {
        self.summary.as_ref().map(|summary| &summary.state)
    }

    /// `None` where they could not be read.
    pub fn tags(&self) -> Option<&StackTags> {
        self.summary.as_ref()?.tags.as_ref()
    }

    pub fn tag(&self, key: &str) -> Option<&str> {
        self.tags()?.get(key).map(String::as_str)
    }

    /// For an Owner column: the tag's value, nothing if it has none, and `?` if that is not known.
    pub fn owner(&self, tag: &str) -> &str {
        self.tag(tag).unwrap_or(if self.tags().is_some() { "" } else { "?" })
    }

    /// `account/region/name`.
    pub fn label(&self) -> String {
        format!("{}/{}", self.scope, self.short_name()).trim_start_matches('/').to_owned()
    }

    /// An instance goes by its StackSet's name, because its own ends in a UUID.
    pub fn short_name(&self) -> &str {
        self.instance.as_ref().map_or(&self.name, |instance| instance.stack_set.name())
    }

    /// The StackSet that owns it. From inside the stack's own account, only its name shows this.
    pub fn stack_set_name(&self) -> Option<&str> {
        const UUID: usize = "-00000000-0000-0000-0000-000000000000".len();
        let by_name = || {
            let rest = self.name.strip_prefix("StackSet-")?;
            rest.get(..rest.len().checked_sub(UUID)?)
        };
        self.instance.as_ref().map(|instance| instance.stack_set.name()).or_else(by_name)
    }

    /// The name of its account's unit, or else the id of the unit that its StackSet targets.
    pub fn unit_label(&self) -> Option<&str> {
        self.units
            .last()
            .map(|unit| &*unit.name)
            .or_else(|| self.instance.as_ref()?.unit.as_deref())
    }

    /// The names and ids of all the units that it is known to be in.
    pub fn unit_names(&self) -> impl Iterator<Item = &str> {
        let target = self.instance.as_ref().and_then(|instance| instance.unit.as_deref());
        self.units.iter().flat_map(|unit| [&*unit.id, &*unit.name]).chain(target)
    }

    pub fn exists(&self) -> bool {
        self.drift_status != StackDriftStatus::Skipped
    }

    /// Only the history knows it.
    pub fn is_unlisted(&self) -> bool {
        self.remembered.as_ref().is_some_and(|remembered| !remembered.is_listed)
    }

    pub fn set_history(&mut self, histories: &FindingHistories) {
        for finding in self.resources.iter_mut().flat_map(|resource| &mut resource.findings) {
            finding.history = histories.get(&finding.id).copied();
        }
    }

    pub fn set_digest_key(&mut self, key: &DigestKey) {
        for finding in self.resources.iter_mut().flat_map(|resource| &mut resource.findings) {
            finding.digest.add_key(key, &finding.id.to_string());
        }
    }

    /// For each resource: the acceptance of its being unreadable, then that of each finding.
    pub fn acceptances_mut(&mut self) -> impl Iterator<Item = &mut Option<Acceptance>> {
        self.resources.iter_mut().flat_map(|resource| {
            let of_findings = resource.findings.iter_mut().map(|finding| &mut finding.accepted);
            [&mut resource.gap_accepted].into_iter().chain(of_findings)
        })
    }

    pub fn has_inventory(&self) -> bool {
        self.extent == Some(Extent::Inventory)
    }

    /// `None` where the list of its resources is not known.
    pub fn coverage(&self) -> Option<Coverage> {
        (self.extent > Some(Extent::RecordsOnly)).then(|| self.tally.coverage())
    }

    /// The time of its oldest record, since a re-check renews only one.
    pub fn result_at(&self) -> Option<Timestamp> {
        self.tally.oldest.or(self.checked_at)
    }

    /// Its `status` in a report, which has fewer values than the screen.
    pub fn report_status(&self) -> &'static str {
        match self.drift_status {
            StackDriftStatus::Outdated if self.incomplete.is_some() => "NOT_CHECKED",
            StackDriftStatus::Outdated | StackDriftStatus::NoAction => "IN_SYNC",
            status => status.word(),
        }
    }
}

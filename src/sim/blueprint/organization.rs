//! The blueprint of an organization: its accounts, roles and stacks.

use super::{AccountCall, HookBlueprint, ResourceScanBlueprint, StackBlueprint, StackSetBlueprint};
use crate::sim::{MANAGEMENT_ACCOUNT, MEMBER_ROLE};

/// The home account is in it and is a delegated administrator for StackSets. So that tests need
/// not list them, any account that holds a stack or an instance is in it too.
#[derive(Clone, Debug)]
pub struct Organization {
    /// None for an account that is in no organization.
    pub(in crate::sim) management_account: Option<String>,
    pub(in crate::sim) delegated: bool,
    pub(in crate::sim) accounts: Vec<AccountBlueprint>,
    pub(in crate::sim) roles: Vec<RoleBlueprint>,
    pub(in crate::sim) stacks: Vec<StackBlueprint>,
    pub(in crate::sim) stack_sets: Vec<StackSetBlueprint>,
    pub(in crate::sim) resource_scans: Vec<ResourceScanBlueprint>,
    pub(in crate::sim) hooks: Vec<HookBlueprint>,
    pub(in crate::sim) calls: Vec<AccountCall>,
}

impl Default for Organization {
    fn default() -> Self {
        Self {
            management_account: Some(MANAGEMENT_ACCOUNT.into()),
            delegated: true,
            accounts: Vec::new(),
            roles: vec![RoleBlueprint::new(MEMBER_ROLE)],
            stacks: Vec::new(),
            stack_sets: Vec::new(),
            resource_scans: Vec::new(),
            hooks: Vec::new(),
            calls: Vec::new(),
        }
    }
}

impl Organization {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn stack(self, stack: StackBlueprint) -> Self {
        self.stacks([stack])
    }

    pub fn stacks(mut self, stacks: impl IntoIterator<Item = StackBlueprint>) -> Self {
        self.stacks.extend(stacks);
        self
    }

    pub fn stack_set(mut self, stack_set: StackSetBlueprint) -> Self {
        self.stack_sets.push(stack_set);
        self
    }

    /// A Hook on one resource type, in every account and region. `mode` is FAIL or WARN.
    pub fn hook(mut self, name: &str, mode: &str, resource_type: &str) -> Self {
        self.hooks.push(HookBlueprint {
            name: name.into(),
            mode: mode.into(),
            types: vec![resource_type.into()],
        });
        self
    }

    pub fn calls(mut self, calls: impl IntoIterator<Item = AccountCall>) -> Self {
        self.calls.extend(calls);
        self
    }

    pub fn resource_scans(mut self, scans: ResourceScanBlueprint) -> Self {
        self.resource_scans.push(scans);
        self
    }

    pub fn account(mut self, account: AccountBlueprint) -> Self {
        self.accounts.push(account);
        self
    }

    /// A role that exists in every active account, besides `MEMBER_ROLE`.
    pub fn role(mut self, role: RoleBlueprint) -> Self {
        self.roles.push(role);
        self
    }

    pub fn managed_by(mut self, account: &str) -> Self {
        self.management_account = Some(account.into());
        self
    }

    /// The home account is an ordinary member.
    pub fn without_delegation(mut self) -> Self {
        self.delegated = false;
        self
    }

    /// The home account is in no organization at all.
    pub fn standalone(mut self) -> Self {
        self.management_account = None;
        self.without_delegation()
    }
}

#[derive(Clone, Debug)]
pub struct AccountBlueprint {
    pub(in crate::sim) id: String,
    pub(in crate::sim) name: String,
    /// The name of its organizational unit.
    pub(in crate::sim) unit: String,
    pub(in crate::sim) suspended: bool,
}

impl AccountBlueprint {
    pub fn new(id: &str, name: &str) -> Self {
        Self { id: id.into(), name: name.into(), unit: "Workloads".into(), suspended: false }
    }

    pub fn in_unit(mut self, name: &str) -> Self {
        self.unit = name.into();
        self
    }

    pub fn suspended(mut self) -> Self {
        self.suspended = true;
        self
    }
}

#[derive(Clone, Debug)]
pub struct RoleBlueprint {
    pub(in crate::sim) name: String,
    /// The device's serial number and its code.
    pub(in crate::sim) mfa: Option<(String, String)>,
}

impl RoleBlueprint {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), mfa: None }
    }

    pub fn requiring_mfa(mut self, serial: &str, code: &str) -> Self {
        self.mfa = Some((serial.into(), code.into()));
        self
    }
}

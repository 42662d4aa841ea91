//! The organization's accounts, roles and regions.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use crate::sim::blueprint::HookBlueprint;
use crate::sim::ids::AccountRegion;
use crate::sim::{AccountBlueprint, HOME_ACCOUNT, Organization, RoleBlueprint};

const DEFAULT_REGIONS: &str = "ap-northeast-1 ap-northeast-2 ap-northeast-3 ap-south-1 \
    ap-southeast-1 ap-southeast-2 ca-central-1 eu-central-1 eu-north-1 eu-west-1 eu-west-2 \
    eu-west-3 sa-east-1 us-east-1 us-east-2 us-west-1 us-west-2";

/// Each is enabled only if something is deployed there.
const OPT_IN_REGIONS: &str = "af-south-1 ap-east-1 ap-south-2 ap-southeast-3 ap-southeast-4 \
    ca-west-1 eu-central-2 eu-south-1 eu-south-2 il-central-1 me-central-1 me-south-1";

pub struct AccountDirectory {
    pub management_account: Option<String>,
    pub delegated: bool,
    pub accounts: IndexMap<String, AccountBlueprint>,
    pub roles: Vec<RoleBlueprint>,
    pub hooks: Vec<HookBlueprint>,
    regions_in_use: BTreeSet<String>,
}

impl AccountDirectory {
    pub fn new(organization: Organization) -> Self {
        let Organization { management_account, delegated, accounts, roles, hooks, .. } =
            organization;
        let home = AccountBlueprint::new(HOME_ACCOUNT, "prod");
        let accounts = (std::iter::once(home).chain(accounts))
            .map(|account| (account.id.clone(), account))
            .collect();
        Self {
            management_account,
            delegated,
            accounts,
            roles,
            hooks,
            regions_in_use: BTreeSet::new(),
        }
    }

    pub fn include(&mut self, AccountRegion { account, region }: &AccountRegion) {
        (self.accounts.entry(account.clone()))
            .or_insert_with(|| AccountBlueprint::new(account, &format!("account-{account}")));
        self.regions_in_use.insert(region.clone());
    }

    pub fn is_enabled(&self, region: &str) -> bool {
        self.regions_in_use.contains(region)
            || !OPT_IN_REGIONS.split(' ').any(|name| name == region)
    }

    /// Every region with its `RegionOptStatus`.
    pub fn regions(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let opted = |name| if self.is_enabled(name) { "ENABLED" } else { "DISABLED" };
        (DEFAULT_REGIONS.split(' ').map(|name| (name, "ENABLED_BY_DEFAULT")))
            .chain(OPT_IN_REGIONS.split(' ').map(move |name| (name, opted(name))))
    }

    pub fn is_administrator(&self, account: &str) -> bool {
        self.management_account.as_deref() == Some(account) || self.is_delegate(account)
    }

    pub fn is_delegate(&self, account: &str) -> bool {
        self.delegated
            && account == HOME_ACCOUNT
            && self.management_account.as_deref() != Some(account)
    }
}

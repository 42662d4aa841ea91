//! Organizations and the Account API: which accounts, units and regions there are.

use serde_json::json;

use crate::sim::ids::{self, AccountRegion};
use crate::sim::wire::{ApiError, ApiReply, ApiRequest, PageRequest};
use crate::sim::world::World;

const ORGANIZATION: &str = "o-a1b2c3d4e5";
const ROOT: &str = "r-f6g7";

pub fn unit_id(name: &str) -> String {
    format!("ou-f6g7-{}", ids::hex(name, 8))
}

pub fn describe(world: &World, request: &ApiRequest) -> ApiReply {
    let management = management(world, request)?;
    Ok(json!({ "Organization": {
        "Id": ORGANIZATION,
        "Arn": management.global_arn("organizations", &format!("organization/{ORGANIZATION}")),
        "FeatureSet": "ALL",
        "MasterAccountId": management.account,
        "MasterAccountArn": arn(&management, "account", &management.account),
        "MasterAccountEmail": "aws+management@example.com",
    }}))
}

pub fn list_accounts(world: &World, request: &ApiRequest) -> ApiReply {
    let management = administered(world, request)?;
    let accounts = world.directory.accounts.values();
    Ok(PageRequest::of(request, &world.limits, 20)?.reply("Accounts", accounts, |account| {
        json!({
            "Id": account.id,
            "Arn": arn(&management, "account", &account.id),
            "Name": account.name,
            "Email": format!("aws+{}@example.com", account.id),
            "State": if account.suspended { "SUSPENDED" } else { "ACTIVE" },
            "Paths": [format!("{ORGANIZATION}/{ROOT}/{}/{}/", unit_id(&account.unit), account.id)],
            "JoinedMethod": "CREATED",
        })
    }))
}

pub fn list_parents(world: &World, request: &ApiRequest) -> ApiReply {
    administered(world, request)?;
    let child = request.params.require("ChildId")?;
    let parent = match world.directory.accounts.get(child) {
        Some(account) => json!({ "Id": unit_id(&account.unit), "Type": "ORGANIZATIONAL_UNIT" }),
        None if unit_name(world, child).is_some() => json!({ "Id": ROOT, "Type": "ROOT" }),
        None => {
            return Err(ApiError::new(400, "ChildNotFoundException", "No such account or unit."));
        }
    };
    Ok(json!({ "Parents": [parent] }))
}

pub fn describe_unit(world: &World, request: &ApiRequest) -> ApiReply {
    let management = administered(world, request)?;
    let id = request.params.require("OrganizationalUnitId")?;
    let name = unit_name(world, id).ok_or_else(|| {
        ApiError::new(400, "OrganizationalUnitNotFoundException", "No such unit.")
    })?;
    Ok(
        json!({ "OrganizationalUnit": { "Id": id, "Arn": arn(&management, "ou", id), "Name": name } }),
    )
}

pub fn list_regions(world: &World, request: &ApiRequest) -> ApiReply {
    let wanted = request.params.list("RegionOptStatusContains", usize::MAX)?;
    let regions = (world.directory.regions())
        .filter(|(_, status)| wanted.is_empty() || wanted.contains(status));
    Ok(PageRequest::of(request, &world.limits, 50)?.reply(
        "Regions",
        regions,
        |(name, status)| json!({ "RegionName": name, "RegionOptStatus": status }),
    ))
}

fn unit_name<'a>(world: &'a World, id: &str) -> Option<&'a String> {
    world.directory.accounts.values().map(|account| &account.unit).find(|name| unit_id(name) == id)
}

fn arn(management: &AccountRegion, kind: &str, id: &str) -> String {
    management.global_arn("organizations", &format!("{kind}/{ORGANIZATION}/{id}"))
}

fn management(world: &World, request: &ApiRequest) -> Result<AccountRegion, ApiError> {
    let account = world.directory.management_account.as_ref().ok_or_else(|| {
        let message = "Your account is not a member of an organization.";
        ApiError::new(400, "AWSOrganizationsNotInUseException", message)
    })?;
    Ok(AccountRegion::new(account, &request.scope.region))
}

/// The management account, if the caller may read the organization.
fn administered(world: &World, request: &ApiRequest) -> Result<AccountRegion, ApiError> {
    let management = management(world, request)?;
    if world.directory.is_administrator(&request.scope.account) {
        Ok(management)
    } else {
        Err(ApiError::denied(request, "You don't have permissions to access this resource.".into()))
    }
}

//! Reads the resource scans of every account and region that the settings cover.

use futures_util::future::join_all;
use itertools::Itertools;

use super::connect::{ProfileAccount, no_member_access};
use super::context::EngineContext;
use crate::aws::{AwsClient, WorkPriority};
use crate::model::unmanaged::UnmanagedListing;
use crate::model::{Failure, Scope};

pub(super) async fn list(context: &EngineContext, priority: WorkPriority) -> Vec<UnmanagedListing> {
    let (clients, failures) = clients(context).await;
    let read = async |client: &AwsClient| UnmanagedListing {
        scope: Some(client.scope().clone()),
        scan: client.with(&priority).read_resource_scan().await,
    };
    let failures = failures.into_iter().map(|it| UnmanagedListing { scope: None, scan: Err(it) });
    join_all(clients.iter().map(read)).await.into_iter().chain(failures).collect()
}

/// One client for each scope, and why any others are missing.
pub(super) async fn clients(context: &EngineContext) -> (Vec<AwsClient>, Vec<Failure>) {
    let profiles = context.profiles.iter().map(|it| of_profile(it, context.settings.org));
    let (clients, failures): (Vec<_>, _) =
        join_all(profiles).await.into_iter().flatten().partition_result();
    (clients.into_iter().unique_by(|client| client.scope().clone()).collect(), failures)
}

async fn of_profile(profile: &ProfileAccount, org: bool) -> Vec<Result<AwsClient, Failure>> {
    let connection = match profile.connect(None).await {
        Ok(connection) => connection,
        Err(failure) => return vec![Err(failure)],
    };
    let mut clients = connection.scopes().map(|it| Ok(profile.login.client(it))).collect_vec();
    if !org {
        return clients;
    }
    match connection.client.members().await {
        Err(failure) => clients.push(Err(failure)),
        Ok(members) => {
            let accounts = members.iter().filter(|it| it.active).map(|it| &it.account.id);
            let others = accounts.filter(|id| **id != connection.caller.account);
            clients.extend(others.cartesian_product(&connection.caller.regions).map(
                |(id, region)| {
                    let client =
                        profile.login.member_client(Scope::new(id.clone(), region.clone()));
                    client.ok_or_else(|| no_member_access(id))
                },
            ));
        }
    }
    clients
}

//! Reads the names of the organization's accounts and organizational units.

use std::collections::HashMap;

use futures_util::future::join_all;
use itertools::Itertools;

use super::context::EngineContext;
use super::{Engine, Events, run_until};
use crate::aws::{AwsClient, OrganizationAccount};
use crate::model::{
    About, Estate, Event, Failure, OrganizationalUnit, ScanStep, ScanStepKind, ScanStepState,
};

/// Reads them into `estate`, for a command that does not list the organization's stacks.
pub async fn read_organization(
    engine: &Engine,
    events: &mut Events,
    estate: &mut Estate,
) -> Result<(), Failure> {
    let work = async {
        let client = engine.home(None).await?;
        publish(&engine.context, &client, &client.members().await?).await;
        Ok(())
    };
    run_until(Box::pin(work), events, estate, |_| None).await
}

/// Sends the accounts' names at once, and their units when the units' names have been read.
pub(super) async fn publish(
    context: &EngineContext,
    client: &AwsClient,
    members: &[OrganizationAccount],
) {
    context.emit(Event::Accounts(members.iter().map(|it| it.account.clone()).collect()));
    let ids = members.iter().flat_map(|member| &member.unit_ids).unique().collect_vec();
    let names = join_all(ids.iter().map(|id| client.unit_name(id))).await;
    if let Some(failure) = names.iter().find_map(|name| name.as_ref().err()) {
        let step =
            ScanStep { kind: ScanStepKind::Accounts, about: About::Named("OU names".to_owned()) };
        context.report(step, ScanStepState::Noted(format!("OUs are shown by id. {failure}")));
    }
    let units: HashMap<_, _> = (ids.into_iter().zip(names))
        .map(|(id, name)| {
            let name = name.unwrap_or_else(|_| id.clone());
            (id, OrganizationalUnit { id: id.clone(), name })
        })
        .collect();
    let of_account = |member: &OrganizationAccount| {
        let units = member.unit_ids.iter().filter_map(|id| units.get(id).cloned());
        (member.account.id.clone(), units.collect())
    };
    context.emit(Event::Units(members.iter().map(of_account).collect()));
}

//! Faults, in process and over loopback.

use aws_sdk_cloudformation::error::SdkError;
use cfndrift::internal::sim::{Fault, Faults, Limits, Server};
use itertools::Itertools;

use super::*;

async fn over_loopback(simulator: &Simulator) -> (Client, Server) {
    let server = simulator.serve(0).await.unwrap();
    let http = aws_smithy_http_client::Builder::new().build_http();
    let config = config(simulator).into_builder().http_client(http).endpoint_url(server.url());
    (Client::new(&config.build()), server)
}

#[tokio::test]
async fn a_lost_reply_leaves_the_detection_running_on_either_transport() {
    for (fault, loopback) in
        [Fault::DropReply, Fault::CutReply].into_iter().cartesian_product([false, true])
    {
        let simulator = simulate(Stack::new("app").queues(1));
        let (remote, _server) = over_loopback(&simulator).await;
        let client = if loopback { remote } else { cloudformation(&simulator) };
        simulator.hold_jobs();
        simulator.inject("DetectStackDrift", fault, 1);
        let call = client.detect_stack_drift().stack_name("app");
        let lost = call.clone().send().await.unwrap_err();
        assert!(
            matches!(lost, SdkError::DispatchFailure(_) | SdkError::ResponseError(_)),
            "{lost:?}"
        );
        assert!(refusal(call.send().await).contains("already in progress"));
    }
}

#[tokio::test]
async fn the_server_stops_when_it_is_dropped() {
    let (client, server) = over_loopback(&simulate(Stack::new("app"))).await;
    assert!(server.url().starts_with("http://127.0.0.1:"));
    assert_eq!(client.list_stacks().send().await.unwrap().stack_summaries().len(), 1);
    drop(server);
    assert!(client.list_stacks().send().await.is_err());
}

#[tokio::test(start_paused = true)]
async fn a_call_that_hangs_or_fails_has_no_effect() {
    let simulator = simulate(Stack::new("app").queues(1));
    let client = cloudformation(&simulator);
    simulator.hold_jobs();
    simulator.inject("DetectStackDrift", Fault::Hang, 1);
    simulator.inject("DetectStackDrift", Fault::ServerError, 1);
    let call = client.detect_stack_drift().stack_name("app");
    assert!(tokio::time::timeout(MINUTE, call.clone().send()).await.is_err());
    assert!(refusal(call.clone().send().await).starts_with("InternalFailure"));
    call.send().await.unwrap();
}

#[tokio::test]
async fn credentials_stay_expired_until_they_are_renewed() {
    let simulator = simulate(Stack::new("app"));
    let client = cloudformation(&simulator);
    simulator.inject("ListStacks", Fault::ExpireCredentials, 1);
    for _ in 0..2 {
        assert!(refusal(client.list_stacks().send().await).starts_with("ExpiredToken"));
    }
    simulator.renew_credentials();
    client.list_stacks().send().await.unwrap();
}

#[tokio::test]
async fn replies_can_repeat_a_token_or_invent_a_status() {
    let limits = Limits { page_size: 1, ..Limits::default() };
    let simulator = simulate(Stack::new("app").queues(3).checked()).with_limits(limits);
    let client = cloudformation(&simulator);
    let list = client.list_stack_resources().stack_name("app");
    let token = list.clone().send().await.unwrap().next_token;
    simulator.inject("ListStackResources", Fault::RepeatToken, 1);
    assert_eq!(list.set_next_token(token.clone()).send().await.unwrap().next_token, token);

    simulator.inject("DescribeStackResourceDrifts", Fault::UnknownStatus, 1);
    assert_eq!(
        statuses(&client, "app").await[..2],
        ["Queue0 INVENTED_NEXT_YEAR", "Queue1 IN_SYNC"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_stack_can_vanish_or_be_deployed_in_mid_detection() {
    for (fault, state) in
        [(Fault::DeleteStack, "DELETE_COMPLETE"), (Fault::DeployStack, "UPDATE_IN_PROGRESS")]
    {
        let simulator = simulate(Stack::new("app").queues(1));
        let client = cloudformation(&simulator);
        let id = start(&client, "app").await;
        simulator.inject("DescribeStackDriftDetectionStatus", fault, 1);
        poll(&client, &id).await;
        tokio::time::sleep(MINUTE).await;
        assert!(poll(&client, &id).await.detection_status_reason().unwrap().contains(state));
    }
}

#[tokio::test]
async fn the_same_seed_gives_the_same_faults() {
    let outcomes = async |seed| {
        let faults = Faults::new(seed, 0.5, &[Fault::ServerError, Fault::Throttle]);
        let simulator = simulate(Stack::new("app")).with_faults(faults);
        let client = cloudformation(&simulator);
        for _ in 0..20 {
            let _ = client.list_stacks().send().await;
        }
        simulator.calls().iter().map(|call| call.outcome).collect_vec()
    };
    assert_eq!(outcomes(1).await, outcomes(1).await);
    assert_ne!(outcomes(1).await, outcomes(2).await);
    assert_eq!(outcomes(1).await.iter().unique().count(), 3);
}

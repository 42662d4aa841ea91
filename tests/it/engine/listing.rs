//! Which stacks are covered: selection, regions and accounts.

use cfndrift::internal::engine::{self, EngineSettings, Regions, Selection};
use cfndrift::internal::model::{Failure, Request, StackDriftStatus, StackId};
use cfndrift::internal::sim::{
    Account, Denial, Fault, HOME_REGION, Limits, Organization, Simulator, Stack,
};

use super::rig::{Rig, aws};

const MEMBER: &str = "222233334444";
const OTHER: &str = "333344445555";

fn stack(name: &str) -> Stack {
    Stack::new(name).queues(1).checked()
}

fn selecting(stacks: &[&str], tags: &[(&str, &str)]) -> EngineSettings {
    let stacks = stacks.iter().map(|&name| name.into()).collect();
    let tags = tags.iter().map(|&(key, value)| (key.into(), value.into())).collect();
    EngineSettings {
        selection: Selection { stacks, tags, stack_sets: Vec::new() },
        ..<_>::default()
    }
}

fn in_regions(names: &[&str]) -> EngineSettings {
    let regions = Regions::Named(names.iter().map(|&name| name.into()).collect());
    EngineSettings { regions, ..EngineSettings::default() }
}

async fn locate(rig: &mut Rig, name: &str) -> Result<StackId, Failure> {
    let found = engine::locate(&rig.engine, &mut rig.events, &mut rig.estate, name).await;
    rig.assess();
    found
}

#[tokio::test(start_paused = true)]
async fn nested_stacks_come_with_their_parent_across_pages() {
    let child = Stack::new("Db").queues(1).nested(Stack::new("Keys").queues(1));
    let aws = aws([stack("payments").nested(child), stack("search").nested(Stack::new("Index"))]);
    aws.set_limits(Limits { page_size: 1, ..Limits::default() });
    let rig = Rig::new(&aws, selecting(&["payments"], &[])).listed().await;
    assert_eq!(rig.names().len(), 3);
    assert!(rig.names().iter().all(|name| name.starts_with("payments")));
}

#[tokio::test(start_paused = true)]
async fn names_take_stars_and_arns() {
    let aws = aws(["api-prod", "api-dev", "web-prod", "batch"].map(stack));
    let rig = Rig::new(&aws, selecting(&["**-prod", &aws.stack_id("batch")], &[])).read().await;
    rig.assert_complete();
    assert_eq!(rig.names(), ["api-prod", "batch", "web-prod"]);
}

#[tokio::test(start_paused = true)]
async fn a_stack_needs_every_tag_key_with_any_of_its_values() {
    let tagged = |name, env, team| stack(name).tag("env", env).tag("team", team);
    let aws = aws([tagged("a", "prod", "x"), tagged("b", "dev", "x"), tagged("c", "prod", "y")]);
    let tags = [("env", "prod"), ("env", "dev"), ("team", "x")];
    assert_eq!(Rig::new(&aws, selecting(&[], &tags)).read().await.names(), ["a", "b"]);

    let rig = Rig::new(&aws, selecting(&[], &[("env", "Prod")])).read().await;
    rig.assert_only_doubt("No stack is tagged env=Prod.");
    let rig = Rig::new(&aws, selecting(&["c"], &[("team", "x")])).read().await;
    rig.assert_only_doubt("No stack named c is tagged team=x.");
}

#[tokio::test(start_paused = true)]
async fn a_mistyped_name_gets_the_nearest_and_spoils_no_other() {
    let aws = aws(["payments-prod", "search"].map(stack));
    let rig = Rig::new(&aws, selecting(&["paymnets-prod", "search"], &[])).scanned().await;
    rig.assert_only_doubt("No stack matches paymnets-prod. Did you mean payments-prod?");
    assert_eq!(rig.stack("search").drift_status, StackDriftStatus::InSync);
}

#[tokio::test(start_paused = true)]
async fn a_denied_listing_is_the_only_error_told() {
    let aws = aws([stack("app")]);
    aws.deny("ListStacks");
    let rig = Rig::new(&aws, selecting(&["app"], &[])).scanned().await;
    rig.assert_only_doubt("cloudformation:ListStacks is denied in");
}

#[tokio::test(start_paused = true)]
async fn a_denied_or_disabled_region_spoils_no_other() {
    let aws = aws([stack("here"), stack("there").in_region("us-east-1")]);
    aws.deny(Denial::of("*").in_region("us-east-1"));
    let settings = in_regions(&["af-south-1", "us-east-1", HOME_REGION, HOME_REGION]);
    let rig = Rig::new(&aws, settings).scanned().await;
    assert_eq!(rig.names(), ["here"]);
    let doubts = rig.doubts();
    assert_eq!(doubts.len(), 2, "{doubts:#?}");
    assert!(doubts[0].contains("the region is not enabled") && doubts[1].contains("denied"));
    assert_eq!(rig.calls("DetectStackDrift"), 1);
}

#[tokio::test(start_paused = true)]
async fn all_regions_are_the_enabled_ones_or_the_default_ones_with_an_error() {
    let aws = aws([stack("usual").in_region("us-west-2"), stack("opted").in_region("af-south-1")]);
    let settings = EngineSettings { regions: Regions::All, ..EngineSettings::default() };
    let rig = Rig::new(&aws, settings.clone()).read().await;
    rig.assert_complete();
    assert_eq!(rig.names(), ["opted", "usual"]);

    aws.deny("ListRegions");
    let rig = Rig::new(&aws, settings).read().await;
    assert_eq!(rig.names(), ["usual"]);
    assert!(rig.doubts()[0].contains("only 17 default regions"));
}

#[tokio::test(start_paused = true)]
async fn the_organization_covers_each_active_account_and_each_fails_alone() {
    let aws = Simulator::new(
        Organization::new()
            .account(Account::new(MEMBER, "data"))
            .account(Account::new("444455556666", "closed").suspended())
            .stacks([stack("own"), stack("member").in_account(MEMBER)])
            .stack(stack("barred").in_account(OTHER)),
    );
    aws.deny(Denial::of("AssumeRole").in_account(OTHER));
    let settings = EngineSettings { org: true, ..EngineSettings::default() };
    let rig = Rig::with_member_role(&aws, settings.clone()).scanned().await;
    assert_eq!(rig.names(), ["member", "own"]);
    assert_eq!(rig.assessment.account_name(MEMBER), Some("data"));
    rig.assert_only_doubt(&format!("Cannot assume arn:aws:iam::{OTHER}:role/"));

    let doubts = Rig::new(&aws, settings).scanned().await.doubts();
    assert!(!doubts.is_empty() && doubts.iter().all(|doubt| doubt.contains("--member-role")));
}

#[tokio::test(start_paused = true)]
async fn a_stack_that_has_gone_is_skipped_after_a_reload() {
    let mut rig = Rig::of([stack("app")]).listed().await;
    rig.aws.delete_stack("app");
    rig.ask(Request::ListStacks).await;
    assert_eq!(rig.assessment.stacks().next().unwrap().drift_status, StackDriftStatus::Skipped);
}

#[tokio::test(start_paused = true)]
async fn the_first_page_does_not_wait_for_the_callers_identity() {
    let latency = std::time::Duration::from_millis(400);
    let aws = aws([stack("app")]).with_limits(Limits { latency, ..Limits::default() });
    let mut rig = Rig::new(&aws, EngineSettings::default());
    rig.engine.send(Request::ListStacks);
    rig.wait(latency * 3 / 2).await;
    assert_eq!(rig.names(), ["app"]);
    assert_eq!(rig.calls("ListStacks"), 1);
}

#[tokio::test(start_paused = true)]
async fn a_repeated_token_is_asked_past_but_not_for_ever() {
    for (repeats, complete) in [(3, true), (usize::MAX, false)] {
        let aws = aws(["a", "b", "c", "d"].map(stack));
        aws.set_limits(Limits { page_size: 1, ..Limits::default() });
        aws.inject("ListStacks", Fault::RepeatToken, repeats);
        let rig = Rig::new(&aws, EngineSettings::default()).scanned().await;
        assert_eq!(rig.names().len() == 4, complete);
        assert_eq!(
            rig.doubts().concat().contains("ListStacks never returned its last page"),
            !complete
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_name_in_two_regions_is_ambiguous_and_an_arn_is_not() {
    let aws = aws([stack("app"), stack("app").in_region("us-east-1"), stack("search")]);
    let mut rig = Rig::new(&aws, in_regions(&[HOME_REGION, "us-east-1"]));
    let message = locate(&mut rig, "app").await.unwrap_err().message;
    assert!(message.contains("/eu-west-1") && message.contains("/us-east-1"), "{message}");
    assert!(locate(&mut rig, "serach").await.unwrap_err().message.contains("Did you mean search?"));
    let search = locate(&mut rig, "search").await.unwrap();
    assert!(rig.estate.stacks[&search].reading.is_some());

    let far =
        rig.estate.stacks.keys().find(|it| it.as_str().contains("us-east-1")).unwrap().clone();
    let mut rig = Rig::new(&aws, EngineSettings::default());
    assert_eq!(locate(&mut rig, far.as_str()).await, Ok(far.clone()));
    assert_eq!(rig.assessment.stack(&far).unwrap().drift_status, StackDriftStatus::InSync);
}

//! The engine as the dashboard uses it: requests, priorities and the queue.

use std::time::Duration;

use cfndrift::internal::aws::ApiAction;
use cfndrift::internal::engine::EngineSettings;
use cfndrift::internal::model::{
    Cause, Event, Priority, Request, ResourceStatus, StackDriftStatus, StackId,
};
use cfndrift::internal::sim::{Fault, Limits, Resource, Simulator, Stack};

use super::rig::{Rig, aws};

fn app() -> Stack {
    Stack::new("app").queues(1).resource(Resource::drifted_queue("Orders")).checked()
}

fn many(count: usize) -> Simulator {
    let job = Duration::from_secs(5);
    aws((0..count).map(|n| Stack::new(&format!("s{n}")).queues(1).checked()))
        .with_limits(Limits { job_time: job..=job, ..Limits::default() })
}

fn ask_for_all(rig: &Rig, request: impl Fn(StackId) -> Request) {
    rig.assessment.stacks().for_each(|stack| rig.engine.send(request(stack.id.clone())));
}

fn count(events: &[Event], kind: fn(&Event) -> bool) -> usize {
    events.iter().filter(|event| kind(event)).count()
}

fn is_detected(event: &Event) -> bool {
    matches!(event, Event::Detected(..))
}

#[tokio::test(start_paused = true)]
async fn a_recheck_is_one_call_and_the_stack_follows() {
    let mut rig = Rig::of([app()]).read().await;
    rig.aws.fix("app", "Orders");
    let before = rig.aws.calls().len();
    let request = Request::Recheck { stack: rig.id("app"), logical_id: "Orders".into() };
    rig.engine.send(request.clone());
    rig.ask(request).await;
    let calls: Vec<_> = rig.aws.calls().drain(before..).map(|call| call.action).collect();
    assert_eq!(calls, ["DetectStackResourceDrift"]);
    assert_eq!(rig.stack("app").drift_status, StackDriftStatus::InSync);
    assert_eq!(rig.estate.transitions.values().next().unwrap().from, ResourceStatus::Modified);
}

#[tokio::test(start_paused = true)]
async fn a_refused_recheck_says_why() {
    let mut rig = Rig::of([app().resource(Resource::custom("Seed"))]).read().await;
    for (logical_id, cause) in [("Seed", Cause::Unsupported), ("Nope", Cause::NotFound)] {
        let request = Request::Recheck { stack: rig.id("app"), logical_id: logical_id.into() };
        let Some(Event::Rechecked { result, .. }) = rig.ask(request).await.pop() else { panic!() };
        assert_eq!(result.unwrap_err().cause, cause);
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_press_jumps_the_queue() {
    let mut rig = Rig::new(&many(60), EngineSettings { concurrency: Some(2), ..<_>::default() });
    rig = rig.listed().await;
    ask_for_all(&rig, |id| Request::Detect(id, Priority::Normal));
    rig.wait(Duration::from_secs(1)).await;
    let last = rig.assessment.stacks().last().unwrap().id.clone();
    rig.engine.send(Request::Detect(last.clone(), Priority::Key));
    let events = rig.until(|event| matches!(event, Event::Detected(id, _) if *id == last)).await;
    assert!(count(&events, is_detected) <= 4);
}

#[tokio::test(start_paused = true)]
async fn emptying_the_queue_spares_what_has_started() {
    let mut rig = Rig::new(&many(10), EngineSettings { concurrency: Some(3), ..<_>::default() });
    rig = rig.listed().await;
    ask_for_all(&rig, |id| Request::Detect(id, Priority::Normal));
    rig.wait(Duration::from_secs(1)).await;
    let events = rig.ask(Request::EmptyQueue).await;
    assert_eq!(count(&events, |event| matches!(event, Event::Dequeued(_))), 7);
    assert_eq!((count(&events, is_detected), rig.calls("DetectStackDrift")), (3, 3));
    assert!(rig.assessment.stacks().all(|stack| stack.activity.is_none()));

    assert_eq!(count(&rig.ask(Request::Detect(rig.id("s0"), Priority::Key)).await, is_detected), 1);
}

#[tokio::test(start_paused = true)]
async fn background_reads_are_gentle_and_give_way_to_a_row_in_view() {
    let mut rig = Rig::new(&many(100), EngineSettings::default()).listed().await;
    ask_for_all(&rig, |id| Request::Load(id, Priority::Background));
    rig.wait(Duration::from_secs(10)).await;
    assert!((40..=55).contains(&rig.aws.calls().len()), "{}", rig.aws.calls().len());

    let last = rig.assessment.stacks().last().unwrap().id.clone();
    rig.engine.send(Request::Load(last.clone(), Priority::Normal));
    let events = rig.until(|event| matches!(event, Event::Loaded(id, _) if *id == last)).await;
    assert!(count(&events, |event| matches!(event, Event::Loaded(..))) <= 2);
}

#[tokio::test(start_paused = true)]
async fn dropping_the_engine_ends_its_work() {
    let mut rig = Rig::new(&many(40), EngineSettings::default()).listed().await;
    ask_for_all(&rig, |id| Request::Detect(id, Priority::Normal));
    rig.wait(Duration::from_secs(1)).await;
    let Rig { aws, engine, mut events, .. } = rig;
    drop(engine);
    let calls = aws.calls().len();
    while events.recv().await.is_some() {}
    assert_eq!(aws.calls().len(), calls);
}

#[tokio::test(start_paused = true)]
async fn every_attempt_is_logged() {
    let mut rig = Rig::of([app()]).listed().await;
    rig.aws.inject("DetectStackDrift", Fault::ServerError, 1);
    let before = rig.aws.calls().len();
    rig.engine.send(Request::Detect(rig.id("app"), Priority::Key));
    let logged = rig.until(is_detected).await.into_iter().filter_map(|event| match event {
        Event::Called(call) => Some(call),
        _ => None,
    });
    let logged: Vec<_> = logged.collect();
    assert_eq!(logged.len(), rig.aws.calls().len() - before);
    assert!(logged.iter().all(|call| call.subject.as_deref() == Some("app")));
    assert_eq!(
        Vec::from_iter(logged.iter().filter_map(|it| it.error.as_ref())),
        ["InternalFailure"]
    );
}

#[tokio::test(start_paused = true)]
async fn read_only_sends_nothing_that_writes() {
    let settings = EngineSettings { read_only: true, ..EngineSettings::default() };
    let mut rig = Rig::new(&aws([app()]), settings).scanned().await;
    rig.ask(Request::Recheck { stack: rig.id("app"), logical_id: "Orders".into() }).await;
    rig.assert_only_doubt("--read-only forbids DetectStackDrift");
    assert_eq!(rig.stack("app").tally.modified, 1);
    assert!(rig.aws.calls().iter().all(|call| !call.action.starts_with("Detect")));
}

#[tokio::test(start_paused = true)]
async fn a_call_is_judged_by_what_it_is_and_not_by_its_label() {
    let rig =
        Rig::new(&aws([app()]), EngineSettings { read_only: true, ..EngineSettings::default() });
    let link = rig.engine.home(None).await.unwrap();
    let detection = link.send(ApiAction::ListStacks, None, |aws| {
        aws.cloudformation().detect_stack_drift().stack_name("app").send()
    });
    assert_eq!(detection.await.unwrap_err().cause, Cause::ReadOnly);
    let deletion = link.send(ApiAction::ListStacks, None, |aws| {
        aws.cloudformation().delete_stack().stack_name("app").send()
    });
    assert!(deletion.await.unwrap_err().message.contains("never sends DeleteStack"));
    assert!(rig.aws.calls().iter().all(|call| call.action == "GetCallerIdentity"));
}

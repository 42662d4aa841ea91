//! StackSets: their listings, drift runs and instances.

use std::time::Duration;

use cfndrift::internal::aws::clock;
use cfndrift::internal::engine::{Amount, EngineSettings, RunPreferences, Selection, SweepMode};
use cfndrift::internal::model::{
    self, CallAs, Cause, Event, Flag, Priority, Request, Run, RunState, StackDriftStatus, StackId,
    StackSetId,
};
use cfndrift::internal::sim::{
    Account, Denial, Fault, HOME_REGION, Instance, Limits, Organization, Resource, Simulator,
    Stack, StackSet,
};

use super::rig::Rig;

const CALM: &str = "200000000001";
const DRIFTED: &str = "200000000002";
const OTHER: &str = "200000000003";
const JOB: Duration = Duration::from_secs(20);

fn instance(account: &str) -> Instance {
    Instance::new(account, HOME_REGION)
}

fn baseline() -> StackSet {
    let edit = Resource::declared("Queue0").set("/DelaySeconds", 50);
    StackSet::new("baseline", Stack::new("baseline").queues(2))
        .service_managed()
        .checked()
        .instances([instance(CALM), instance(DRIFTED).resource(edit)])
}

fn aws(set: StackSet) -> Simulator {
    Simulator::new(Organization::new().account(Account::new(DRIFTED, "payments")).stack_set(set))
        .with_limits(Limits { job_time: JOB..=JOB, ..Limits::default() })
}

fn selecting(name: &str) -> EngineSettings {
    let selection = Selection { stack_sets: vec![name.into()], ..Selection::default() };
    EngineSettings { selection, ..EngineSettings::default() }
}

fn one_at_a_time() -> EngineSettings {
    let preferences = RunPreferences { max_concurrent: Amount::Count(1), ..<_>::default() };
    EngineSettings { preferences, ..selecting("baseline") }
}

impl Rig {
    async fn with_sets_listed(mut self) -> Self {
        self.ask(Request::ListStackSets).await;
        self
    }

    async fn with_set_open(self) -> Self {
        let mut rig = self.with_sets_listed().await;
        rig.ask(Request::LoadStackSet(rig.set())).await;
        rig
    }

    fn set(&self) -> StackSetId {
        self.estate.stack_sets.keys().next().unwrap().clone()
    }

    fn instance(&self, account: &str) -> &model::Stack {
        self.assessment.stacks().find(|stack| &*stack.scope.account == account).unwrap()
    }

    fn instance_id(&self, account: &str) -> StackId {
        self.instance(account).id.clone()
    }

    async fn run_until(&mut self, wanted: impl Fn(&Run) -> bool) -> Run {
        self.until(|event| matches!(event, Event::Running(_, run) if wanted(run))).await;
        self.estate.stack_sets[&self.set()].run.clone().unwrap()
    }
}

#[tokio::test(start_paused = true)]
async fn both_listings_are_read_and_either_may_be_refused() {
    let own = StackSet::new("own", Stack::new("own").queues(1)).instance(instance(CALM));
    let both = Organization::new().stack_set(own.clone()).stack_set(baseline());
    let rig = Rig::new(&Simulator::new(both), EngineSettings::default()).with_sets_listed().await;
    let sets = rig.estate.stack_sets.values().map(|it| (it.summary.id.name(), it.summary.call_as));
    assert_eq!(Vec::from_iter(sets), [("own", CallAs::Own), ("baseline", CallAs::DelegatedAdmin)]);

    let aws = Simulator::new(Organization::new().without_delegation().stack_set(own));
    let rig = Rig::new(&aws, selecting("own")).scanned().await;
    rig.assert_complete();
    assert!(rig.notes().contains("not a delegated administrator"));

    Rig::new(&aws, selecting("onw")).scanned().await.assert_only_doubt("Did you mean own?");
    aws.deny("ListStackSets");
    Rig::new(&aws, selecting("own")).scanned().await.assert_only_doubt("ListStackSets is denied");
}

#[tokio::test(start_paused = true)]
async fn a_scan_runs_everywhere_at_once_and_reads_only_the_drifted() {
    let rig = Rig::new(&aws(baseline()), selecting("base*")).scanned().await;
    rig.assert_complete();
    assert_eq!(rig.instance(CALM).drift_status, StackDriftStatus::InSync);
    let drifted = rig.instance(DRIFTED);
    assert_eq!((drifted.tally.modified, drifted.coverage()), (1, None));
    assert_eq!(rig.assessment.account_name(DRIFTED), Some("payments"));
    assert_eq!((rig.calls("ListStackInstanceResourceDrifts"), rig.calls("ListStacks")), (1, 0));

    let [start] = &rig.aws.calls_to("DetectStackSetDrift")[..] else { panic!() };
    let sent = |name: &str| start.parameter(&format!("OperationPreferences.{name}"));
    assert_eq!(sent("RegionConcurrencyType"), Some("PARALLEL"));
    assert_eq!(sent("ConcurrencyMode"), Some("SOFT_FAILURE_TOLERANCE"));
    assert_eq!((sent("MaxConcurrentPercentage"), sent("MaxConcurrentCount")), (Some("100"), None));
    assert_eq!(sent("FailureTolerancePercentage"), Some("100"));
}

#[tokio::test(start_paused = true)]
async fn failed_instances_never_count_as_in_sync_though_the_run_succeeded() {
    let broken = [
        (instance(OTHER).failed("no role"), "FAILED: no role"),
        (instance(OTHER).status("SKIPPED_SUSPENDED_ACCOUNT", "suspended"), "suspended"),
        (instance(OTHER).detection_fails("role is gone"), "role is gone"),
    ];
    for (instance, words) in broken {
        let aws = aws(baseline().instance(instance));
        Rig::new(&aws, selecting("baseline")).scanned().await.assert_only_doubt(words);
        Rig::with_member_role(&aws, selecting("baseline")).read().await.assert_only_doubt(words);
    }
}

#[tokio::test(start_paused = true)]
async fn instances_and_counts_follow_the_run() {
    let edit = Resource::declared("Queue1").deleted().since_last_check();
    let aws = aws(baseline().instance(instance(CALM).resource(edit)).instance(instance(OTHER)));
    let mut rig = Rig::new(&aws, one_at_a_time()).with_set_open().await;
    rig.ask(Request::Load(rig.instance_id(CALM), Priority::Key)).await;
    rig.engine.send(Request::DetectStackSet(rig.set()));
    let run = rig.run_until(|run| run.counts.is_some_and(|counts| counts.done() == 2)).await;
    assert_eq!((run.counts.unwrap().total, run.state), (3, RunState::Running));
    assert_eq!(rig.instance(CALM).drift_status, StackDriftStatus::Drifted);

    assert_eq!(rig.run_until(Run::is_over).await.state, RunState::Succeeded);
    rig.wait(JOB).await;
    assert_eq!(rig.instance(CALM).tally.deleted, 1);
    assert!(rig.calls("ListStackInstances") <= 5);
}

#[tokio::test(start_paused = true)]
async fn a_run_under_way_is_joined_on_opening_the_set_or_asking_for_one() {
    for request in [Request::LoadStackSet, Request::DetectStackSet] {
        let mut rig =
            Rig::new(&aws(baseline()), EngineSettings::default()).with_sets_listed().await;
        rig.aws.start_foreign_set_detection("baseline");
        rig.engine.send(request(rig.set()));
        let run = rig.run_until(Run::is_over).await;
        assert_eq!((run.joined, run.state), (true, RunState::Succeeded));
        assert_eq!(rig.calls("DetectStackSetDrift"), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_start_whose_reply_was_lost_starts_one_run() {
    let aws = aws(baseline());
    aws.inject("DetectStackSetDrift", Fault::DropReply, 1);
    let rig = Rig::new(&aws, selecting("baseline")).scanned().await;
    rig.assert_complete();
    let operations = &rig.estate.stack_sets[0].details.as_ref().unwrap().operations;
    assert_eq!(operations.iter().filter(|it| it.id.starts_with("cfndrift-")).count(), 1);
    assert!(operations[0].preferences.as_ref().unwrap().starts_with("regions in parallel, 100%"));
}

#[tokio::test(start_paused = true)]
async fn a_deployment_is_waited_for_and_never_joined_or_stopped() {
    let mut rig = Rig::new(&aws(baseline()), EngineSettings::default()).with_sets_listed().await;
    rig.aws.start_set_deployment("baseline");
    rig.ask(Request::LoadStackSet(rig.set())).await;
    rig.ask(Request::StopStackSet(rig.set())).await;
    assert_eq!(rig.estate.stack_sets[0].run, None);

    rig.engine.send(Request::DetectStackSet(rig.set()));
    rig.run_until(|run| run.state == RunState::AwaitingDeployment).await;
    rig.engine.send(Request::StopStackSet(rig.set()));
    let state = rig.run_until(Run::is_over).await.state;
    assert!(matches!(state, RunState::Failed(failure) if failure.cause == Cause::Interrupted));

    rig.ask(Request::DetectStackSet(rig.set())).await;
    rig.aws.finish_set_deployment("baseline");
    let run = rig.run_until(Run::is_over).await;
    assert_eq!((run.joined, run.state), (false, RunState::Succeeded));
    assert_eq!((rig.calls("StopStackSetOperation"), rig.calls("DetectStackSetDrift")), (0, 3));
}

#[tokio::test(start_paused = true)]
async fn managed_execution_queues_the_run_and_only_the_run_is_stopped() {
    let aws = aws(baseline().managed_execution());
    let mut rig = Rig::new(&aws, EngineSettings::default()).with_sets_listed().await;
    let deployment = aws.start_set_deployment("baseline");
    rig.engine.send(Request::DetectStackSet(rig.set()));
    rig.run_until(|run| run.state == RunState::Queued).await;
    rig.engine.send(Request::StopStackSet(rig.set()));
    rig.run_until(Run::is_over).await;
    let [stop] = &aws.calls_to("StopStackSetOperation")[..] else { panic!() };
    assert_ne!(stop.parameter("OperationId"), Some(&*deployment));
}

#[tokio::test(start_paused = true)]
async fn a_stopped_run_leaves_the_rest_in_doubt_with_their_earlier_differences() {
    let rig = Rig::new(&aws(baseline()), one_at_a_time());
    // This machine's clock is ahead, by too little for a reply's `Date` to show.
    clock::set(rig.aws.now() + Duration::from_millis(1_500));
    let mut rig = rig.with_sets_listed().await;
    rig.engine.send(Request::DetectStackSet(rig.set()));
    rig.run_until(|run| run.state == RunState::Running).await;
    rig.wait(JOB / 2).await;
    rig.engine.send(Request::StopStackSet(rig.set()));
    rig.run_until(|run| run.state == RunState::Stopping).await;
    rig.run_until(Run::is_over).await;
    rig.ask(Request::Load(rig.instance_id(DRIFTED), Priority::Key)).await;
    assert_eq!(rig.instance(CALM).incomplete, None);
    assert!(rig.instance(DRIFTED).incomplete.as_deref().unwrap().to_string().contains("CANCELLED"));
    assert_eq!(rig.instance(DRIFTED).tally.modified, 1);
}

#[tokio::test(start_paused = true)]
async fn a_run_that_may_not_be_stopped_goes_on() {
    let mut rig = Rig::new(&aws(baseline()), EngineSettings::default()).with_sets_listed().await;
    rig.aws.deny("StopStackSetOperation");
    rig.engine.send(Request::DetectStackSet(rig.set()));
    rig.engine.send(Request::StopStackSet(rig.set()));
    assert_eq!(rig.run_until(Run::is_over).await.state, RunState::Succeeded);
    assert!(rig.notes().contains("StopStackSetOperation is denied"));
}

#[tokio::test(start_paused = true)]
async fn no_old_result_passes_for_new_when_a_run_does_not_end_well() {
    let timeout = Duration::from_secs(5);
    let impatient = EngineSettings { timeout, ..selecting("baseline") };
    let mut stalled = Rig::new(&aws(baseline()), impatient);
    stalled.aws.hold_jobs();
    stalled = stalled.scanned().await;
    assert!(stalled.doubts()[0].contains("no progress after 5 seconds"));

    let mut refused = Rig::new(&aws(baseline()), selecting("baseline"));
    refused.aws.deny("DetectStackSetDrift");
    refused = refused.scanned().await;
    assert!(
        refused
            .instance(CALM)
            .incomplete
            .as_deref()
            .unwrap()
            .to_string()
            .contains("DetectStackSetDrift is denied")
    );

    let mut interrupted = Rig::new(&aws(baseline()), one_at_a_time());
    assert!(!interrupted.sweep_for(SweepMode::Detect, JOB * 3 / 2).await);
    assert!(
        interrupted
            .instance(DRIFTED)
            .incomplete
            .as_deref()
            .unwrap()
            .to_string()
            .contains("interrupted")
    );
}

#[tokio::test(start_paused = true)]
async fn without_member_access_a_check_says_what_to_set_and_starts_nothing() {
    let mut rig = Rig::new(&aws(baseline()), EngineSettings::default()).with_set_open().await;
    let (stack, calls) = (rig.instance_id(CALM), rig.aws.calls().len());
    let detect = Request::Detect(stack.clone(), Priority::Key);
    for request in [detect, Request::Recheck { stack, logical_id: "Queue0".into() }] {
        let failure = match rig.ask(request).await.pop().unwrap() {
            Event::Detected(_, detection) => detection.failure.unwrap(),
            Event::Rechecked { result, .. } => result.unwrap_err(),
            other => panic!("{other:?}"),
        };
        assert!(failure.message.contains("--member-role"));
    }
    assert_eq!(
        (rig.aws.calls().len(), rig.instance(CALM).drift_status),
        (calls, StackDriftStatus::InSync)
    );
}

#[tokio::test(start_paused = true)]
async fn with_member_access_an_instance_is_a_stack_and_the_sets_record_falls_behind() {
    let mut rig = Rig::with_member_role(&aws(baseline()), selecting("baseline")).scanned().await;
    rig.assert_complete();
    assert_eq!(rig.instance(CALM).coverage().unwrap().checked, 2);
    let record = rig.instance(DRIFTED).resource("Queue0").unwrap().record().unwrap();
    assert_eq!(record.documents.iter().count(), 2);

    let stack = rig.instance_id(DRIFTED);
    rig.aws.fix(stack.as_str(), "Queue0");
    rig.ask(Request::Recheck { stack, logical_id: "Queue0".into() }).await;
    assert_eq!(rig.instance(DRIFTED).drift_status, StackDriftStatus::InSync);
    assert!(matches!(rig.instance(DRIFTED).flags.to_vec()[..], [Flag::SetRecordOlder(_)]));
}

#[tokio::test(start_paused = true)]
async fn an_instance_that_was_edited_directly_is_flagged() {
    let edited = instance(OTHER).edited_directly("Resources: {Queue0: {Type: AWS::SQS::Queue}}");
    let aws = aws(baseline().instance(edited));
    let rig = Rig::with_member_role(&aws, selecting("baseline")).scanned().await;
    let diverged = |account| rig.instance(account).flags.contains(&model::Flag::TemplateDiverged);
    assert_eq!((diverged(OTHER), diverged(CALM)), (true, false));
}

#[tokio::test(start_paused = true)]
async fn an_account_that_refuses_the_role_still_shows_its_differences() {
    let aws = aws(baseline());
    aws.deny(Denial::of("AssumeRole").in_account(DRIFTED));
    let rig = Rig::with_member_role(&aws, selecting("baseline")).scanned().await;
    rig.assert_complete();
    assert_eq!((rig.instance(DRIFTED).tally.modified, rig.instance(DRIFTED).coverage()), (1, None));
    assert!(rig.notes().contains("differences only. Cannot assume"));
}

#[tokio::test(start_paused = true)]
async fn a_large_set_lists_only_its_drifted_instances_during_a_run() {
    let accounts = (0..2_100).map(|number| instance(&format!("3{number:011}")));
    let rig = Rig::new(&aws(baseline().instances(accounts)), selecting("baseline"));
    rig.aws.set_limits(Limits { job_time: JOB..=JOB * 6, ..Limits::default() });
    let rig = rig.scanned().await;
    assert_eq!(rig.assessment.stacks().len(), 2_102);
    let listings = rig.aws.calls_to("ListStackInstances");
    let whole = listings.iter().filter(|call| call.parameter("Filters.member.1.Name").is_none());
    assert_eq!(whole.count(), 22);
    assert!(listings.len() > 22);
}

#[tokio::test(start_paused = true)]
async fn the_last_results_are_in_doubt_during_a_deployment_and_after_a_failed_run() {
    let deploying = aws(baseline());
    deploying.start_set_deployment("baseline");
    let rig = Rig::new(&deploying, selecting("baseline")).read().await;
    assert!(rig.doubts()[0].starts_with("baseline: A deployment is under way"));

    let failing = aws(baseline().instance(instance(OTHER).detection_fails("role is gone")));
    let preferences = RunPreferences { failure_tolerance: Amount::Count(0), ..<_>::default() };
    Rig::new(&failing, EngineSettings { preferences, ..selecting("baseline") }).scanned().await;
    let rig = Rig::new(&failing, selecting("baseline")).read().await;
    assert!(rig.doubts()[0].starts_with("baseline: Its last drift run ended FAILED"));
}

#[tokio::test(start_paused = true)]
async fn unreadable_results_are_a_note_only_if_the_run_counts_no_failure() {
    let sound = aws(baseline());
    sound.deny("ListStackSetOperationResults");
    let rig = Rig::new(&sound, selecting("baseline")).scanned().await;
    rig.assert_complete();
    assert!(rig.notes().contains("ListStackSetOperationResults is denied"));

    let failing = aws(baseline().instance(instance(OTHER).detection_fails("role is gone")));
    failing.deny("ListStackSetOperationResults");
    let rig = Rig::new(&failing, selecting("baseline")).scanned().await;
    assert!(rig.doubts()[0].contains("ListStackSetOperationResults is denied"));
}

//! Replies that are cut or too large, and a network that stops answering.

use std::time::Duration;

use cfndrift::internal::engine::{EngineSettings, SweepMode};
use cfndrift::internal::model::{Event, Priority, Request, StackDriftStatus};
use cfndrift::internal::sim::{Fault, Faults, Resource, Simulator, Stack};

use super::rig::{Rig, aws};
use super::tamper::{ALWAYS, tampered};

fn calm_and_drifted() -> Simulator {
    let drifted = Stack::new("drifted").queues(1).resource(Resource::drifted_queue("Zebra"));
    aws([Stack::new("calm").queues(2), drifted, Stack::new("quiet").queues(2)])
}

fn many(count: usize) -> Simulator {
    aws((0..count).map(|n| Stack::new(&format!("s{n}")).queues(1).checked()))
}

#[tokio::test(start_paused = true)]
async fn xml_that_stops_between_two_elements_is_asked_for_again() {
    for action in ["ListStacks", "ListStackResources", "DescribeStackResourceDrifts"] {
        let cut = |times| tampered(&calm_and_drifted(), action, times, "</member>.*", "</member>");
        let rig = cut(3).scanned().await;
        rig.assert_complete();
        assert_eq!(rig.stack("drifted").drift_status, StackDriftStatus::Drifted, "{action}");
        assert!(["calm", "drifted", "quiet"].iter().all(|it| rig.stack(it).tally.checked == 2));

        let doubts = cut(ALWAYS).scanned().await.doubts();
        assert!(doubts[0].contains(&format!("The reply to {action} was cut short")), "{doubts:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_reply_over_the_limit_is_refused_and_not_asked_for_again() {
    let padding = " ".repeat(32 << 20);
    let rig = tampered(&many(1), "ListStacks", ALWAYS, "^", &padding).scanned().await;
    rig.assert_only_doubt("The reply to ListStacks is over the limit of 32 MiB");
    assert_eq!(rig.calls("ListStacks"), 1);
}

#[tokio::test(start_paused = true)]
async fn a_scan_ends_within_two_minutes_of_the_last_answer() {
    let modes = [SweepMode::Detect, SweepMode::Cached];
    for (fault, mode) in itertools::iproduct!([Fault::Hang, Fault::DropReply], modes) {
        let aws = many(30);
        let mut rig = Rig::new(&aws, EngineSettings::default());
        let die = async {
            tokio::time::sleep(Duration::from_millis(300)).await;
            aws.set_faults(Faults::new(0, 1.0, &[fault]));
        };
        let (ended, ()) = tokio::join!(rig.sweep_for(mode, Duration::from_mins(2)), die);
        assert!(ended, "{fault:?} {mode:?}");
        let doubts = rig.doubts();
        assert!(doubts.len() > 25, "{fault:?} {mode:?}: {}", doubts.len());
        assert!(doubts.iter().all(|it| it.contains("Check the network")), "{doubts:#?}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_dashboard_works_again_when_the_network_does() {
    let mut rig = Rig::new(&many(2), EngineSettings::default()).listed().await;
    rig.aws.set_faults(Faults::new(0, 1.0, &[Fault::Hang]));
    rig.engine.send(Request::Detect(rig.id("s0"), Priority::Normal));
    rig.until(|event| matches!(event, Event::Detected(..))).await;
    assert!(rig.stack("s0").error.as_ref().unwrap().to_string().contains("Check the network"));

    rig.aws.set_faults(Faults::default());
    rig.engine.send(Request::Detect(rig.id("s0"), Priority::Key));
    rig.until(|event| matches!(event, Event::Detected(..))).await;
    rig.ask(Request::Detect(rig.id("s1"), Priority::Normal)).await;
    rig.assert_complete();
}

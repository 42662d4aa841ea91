//! Stories about StackSet instances in the dashboard, which the seeds do not draw.

use std::time::Duration;

use cfndrift::internal::sim::{
    HOME_REGION, Instance, ManualChange, Organization, Resource, Simulator, Stack, StackSet,
};
use serde_json::json;

use super::adapter::Program;
use super::estate::{MEMBER_ACCOUNT, rule};

const ACCESS: &str = "--member-role DriftReader";

fn group() -> Resource {
    Resource::new("Group", "AWS::EC2::SecurityGroup", json!({"VpcId": "vpc-1"}))
}

fn opened_group() -> Resource {
    group().manual(ManualChange::AuthorizeIngress(rule(22, "0.0.0.0/0")))
}

fn with_set(stack: Stack) -> Simulator {
    let set = StackSet::new("baseline", stack).instance(Instance::new(MEMBER_ACCOUNT, HOME_REGION));
    Simulator::new(Organization::new().stack_set(set.checked()))
}

/// The screen of a new dashboard after these keys.
async fn screen(program: &mut Program, aws: &Simulator, flags: &str, keys: &str) -> String {
    let mut dashboard = program.dashboard(flags, aws).await;
    for key in keys.split(' ') {
        dashboard.settle(Duration::from_secs(12)).await;
        dashboard.press(key);
    }
    dashboard.settle(Duration::from_secs(12)).await;
    dashboard.screen().join("\n")
}

#[tokio::test(start_paused = true)]
async fn a_run_makes_the_live_reads_of_every_instance_and_its_nested_stacks() {
    let direct = Stack::new("baseline").resource(opened_group());
    let nested =
        Stack::new("baseline").queues(1).nested(Stack::new("Network").resource(opened_group()));
    for stack in [direct, nested] {
        let (aws, mut program) = (with_set(stack), Program::new());
        program.set_clock(aws.now());
        let checked = screen(&mut program, &aws, ACCESS, "2 r y").await;
        assert!(checked.contains("✗ DRIFTED"), "{checked}");
        let restarted = screen(&mut program, &aws, ACCESS, "3").await;
        assert!(restarted.contains("tcp/22"), "{restarted}");
        let restarted = screen(&mut program, &aws, ACCESS, "2").await;
        assert!(restarted.contains("✗ DRIFTED"), "{restarted}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_without_access_says_that_no_live_read_was_made() {
    let (aws, mut program) =
        (with_set(Stack::new("baseline").resource(opened_group())), Program::new());
    program.set_clock(aws.now());
    let checked = screen(&mut program, &aws, "", "2 r y").await;
    assert!(checked.contains("No live read was made of 1 instance"), "{checked}");
}

#[tokio::test(start_paused = true)]
async fn a_stack_says_that_it_has_had_no_live_read_until_it_has() {
    let aws =
        Simulator::new(Organization::new().stack(Stack::new("app").resource(group()).checked()));
    let mut program = Program::new();
    program.set_clock(aws.now());
    assert!(screen(&mut program, &aws, "", "1").await.contains("no live read yet"));
    assert!(!screen(&mut program, &aws, "", "r").await.contains("no live read yet"));
}

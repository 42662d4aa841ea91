//! Commands that are given a resource's physical id or ARN in place of a stack and a logical id.

use cfndrift::internal::sim::{Resource, Stack};

use crate::support::Sandbox;

fn shop() -> Stack {
    Stack::new("shop").checked().resource(Resource::drifted_queue("Orders")).queues(1)
}

/// Many stacks, and the URL and the ARN of the one drifted queue.
fn among_many() -> (Sandbox, String, String) {
    let others = (0..20).map(|number| Stack::new(&format!("app-{number}")).checked().queues(1));
    let sandbox = Sandbox::with_stacks(others.chain([shop()]));
    let url = sandbox.aws.physical_id("shop", "Orders");
    let parts: Vec<_> = url.split(['/', '.']).collect();
    let [.., region, _, _, account, name] = parts[..] else { panic!("{url}") };
    let arn = format!("arn:aws:sqs:{region}:{account}:{name}");
    (sandbox, url, arn)
}

#[test]
fn each_command_takes_an_id_or_an_arn_and_does_not_read_every_stack() {
    let (sandbox, url, arn) = among_many();
    for id in [url, arn] {
        let before = sandbox.aws.calls_to("ListStackResources").len();
        sandbox.run(&format!("check {id}")).exits(1).prints("DelaySeconds");
        sandbox.run(&format!("who {id}")).exits(0).prints("Orders");
        sandbox.run(&format!("undo {id}")).exits(0).prints("set-queue-attributes");
        sandbox.run(&format!("codify {id}")).exits(0).prints("DelaySeconds");
        assert!(sandbox.aws.calls_to("ListStackResources").len() - before < 20);
    }
}

#[test]
fn every_stack_is_read_if_cloudformation_refuses_to_say() {
    let (sandbox, _, arn) = among_many();
    sandbox.aws.deny("DescribeStackResources");
    sandbox.run(&format!("check {arn}")).exits(1).prints("DelaySeconds");
}

#[test]
fn an_id_in_no_stack_says_where_it_looked() {
    let (sandbox, ..) = among_many();
    sandbox.run("check sg-0a1b2c3d").exits(2).warns("Searched 21 stacks in 111122223333/");
    sandbox.run("undo shpo").exits(2).warns("Did you mean shop?");
    sandbox.run("who shop").exits(2).warns("shop is a stack. Add the logical id");
    sandbox.aws.deny("ListStackResources");
    sandbox.run("check sg-0a1b2c3d").exits(2).warns("is incomplete");
}

#[test]
fn a_stacks_name_wins_and_an_id_in_several_stacks_lists_them() {
    let table = |name: &str| {
        Resource::new("Table", "AWS::DynamoDB::Table", serde_json::json!({})).physical_id(name)
    };
    let sandbox = Sandbox::with_stacks([
        shop(),
        Stack::new("data").checked().resource(table("shop")),
        Stack::new("east").checked().resource(table("orders")).in_region("us-east-1"),
        Stack::new("west").checked().resource(table("orders")).in_region("us-west-2"),
    ]);
    sandbox.run("undo shop").exits(0).prints("set-queue-attributes");
    let several = sandbox.run("check orders --region us-east-1,us-west-2").exits(2);
    several.warns("orders matches 2 resources: east Table in").warns("west Table in");
}

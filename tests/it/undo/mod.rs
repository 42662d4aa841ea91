//! `cfndrift undo` prints commands and runs none. `commands.txt` holds one of every kind.

use cfndrift::internal::sim::{Resource, Stack};

use serde_json::json;

use crate::support::Sandbox;

fn shop() -> Stack {
    Stack::new("shop").checked().resources([
        Resource::drifted_queue("Orders"),
        Resource::queue("Gone").deleted(),
        Resource::queue("Calm"),
    ])
}

#[test]
fn commands_go_to_stdout_and_what_has_none_to_stderr() {
    let sandbox = Sandbox::with_stacks([shop()]);
    let url = sandbox.aws.physical_id("shop", "Orders");
    let command = format!(
        r#"aws sqs set-queue-attributes --queue-url {url} --attributes '{{"DelaySeconds":"5"}}'"#
    );
    let script = sandbox.run("undo shop").exits(0).warns("Gone: it was deleted").stdout;
    assert_eq!(
        script,
        format!("# Orders: Set DelaySeconds back to 5\n{command} --region eu-west-1\n")
    );
    assert_eq!(sandbox.run("undo shop Calm").exits(0).warns("nothing to undo").stdout, "");
}

#[test]
fn a_comment_holds_nothing_that_a_shell_would_run() {
    let tags = json!({ "Tags": [{ "Key": "a", "Value": "b" }] });
    let queue = Resource::new("Orders", "AWS::SQS::Queue", tags)
        .set("/Tags/-", json!({ "Key": "$(id)\n'", "Value": "b" }));
    let sandbox = Sandbox::with_stacks([Stack::new("shop").checked().resource(queue)]);
    sandbox
        .run("undo shop")
        .exits(0)
        .prints("# Orders: Remove the tag __id___\naws sqs untag-queue");
}

#[test]
fn a_command_names_the_profile_that_found_the_stack() {
    let sandbox = Sandbox::with_stacks([shop()]);
    sandbox.write(
        ".aws/credentials",
        "[prod]\naws_access_key_id=AKIADUMMY\naws_secret_access_key=dummy\n",
    );
    sandbox.run("undo shop --profile prod").exits(0).prints("--profile prod --region eu-west-1\n");
}

#[test]
fn a_command_for_a_stand_in_never_goes_to_the_real_aws() {
    let sandbox = Sandbox::with_stacks([shop()]);
    let endpoint = format!("--endpoint-url {}", sandbox.url());
    sandbox.run(&format!("undo shop {endpoint}")).exits(0).prints(&format!("{endpoint}\n"));
    sandbox.run("undo payments-prod --demo").exits(0).prints("--profile cfndrift-demo ");
}

#[test]
fn a_member_account_without_a_profile_gets_the_way_to_make_one() {
    let sandbox = Sandbox::with_stacks([shop().in_account("444455556666")]);
    let ran =
        sandbox.run(&format!("undo {} --member-role DriftReader", sandbox.aws.stack_id("shop")));
    ran.exits(0).prints("--profile 444455556666 ").warns("aws configure set role_arn");
}

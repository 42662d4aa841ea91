//! What the dashboard records, and what it shows of that at its next start.

use cfndrift::internal::sim::{Resource, Stack, access_key};

use super::window::Window;
use crate::support::Sandbox;

#[test]
fn the_dashboard_opens_on_what_it_recorded_and_only_for_that_account() {
    let shop = Stack::new("shop").resource(Resource::drifted_queue("Orders"));
    let sandbox = Sandbox::with_stacks([shop]);
    let mut first = Window::open(&sandbox, "");
    first.shows_line(&["shop", "NOT_CHECKED"]).press("r").shows("DelaySeconds");
    first.press("5").shows("Episodes 1").press("q").exits(0);

    sandbox.aws.deny("ListStacks");
    sandbox.aws.deny("DescribeStacks");
    let mut second = Window::open(&sandbox, "");
    second.shows_line(&["shop", "remembered"]).press("3").shows_line(&[" old] ", "Delay"]);

    let sandbox = sandbox.env("AWS_ACCESS_KEY_ID", &access_key("999988887777"));
    let mut other = Window::open(&sandbox, "");
    other.shows("999988887777").press("5").shows("No finding has been recorded").press("1");
    assert!(!other.shows("╭ Stacks").text().contains("shop"));
}

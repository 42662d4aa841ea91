//! Credentials and the configuration on a terminal, and what a scan shows there.

use cfndrift::internal::sim::{Organization, Resource, Role, Stack};

use super::window::{CTRL_C, ENTER, Window};
use crate::support::Sandbox;

const DEVICE: &str = "arn:aws:iam::111122223333:mfa/oncall";

fn guarded() -> Sandbox {
    let organization = Organization::new()
        .role(Role::new("Guarded").requiring_mfa(DEVICE, "654321"))
        .stack(Stack::new("payments").resource(Resource::drifted_queue("Orders")));
    let sandbox = Sandbox::new(organization);
    let role = "role_arn = arn:aws:iam::111122223333:role/Guarded\ncredential_source = Environment";
    sandbox.write(".aws/config", format!("[profile guarded]\n{role}\nmfa_serial = {DEVICE}\n"));
    sandbox
}

/// A code typed before the prompt has turned the echo off would be thrown away or shown.
fn at_prompt<'a>(window: &'a mut Window, prompt: &str) -> &'a mut Window {
    window.shows(prompt).until("the echo to go", |it| !it.is_in_shell_mode())
}

#[test]
fn a_mistyped_mfa_code_is_asked_for_again_and_never_shown() {
    let sandbox = guarded();
    let mut window = Window::open(&sandbox, "scan --profile guarded");
    at_prompt(&mut window, "MFA code for").press("999999").press(ENTER);
    at_prompt(&mut window, "AWS refused that.").press("654321").press(ENTER);
    assert!(!window.shows("DelaySeconds").exits(1).text().contains("654321"));
}

#[test]
fn ctrl_c_at_the_mfa_prompt_leaves_the_terminal_as_it_was() {
    let sandbox = guarded();
    at_prompt(&mut Window::open(&sandbox, "scan --profile guarded"), "MFA")
        .press(CTRL_C)
        .exits(130);
}

#[test]
fn switching_to_a_profile_with_mfa_prompts_outside_the_dashboard() {
    let sandbox = guarded();
    let mut window = Window::open(&sandbox, "");
    window.shows("payments").press(":profile guarded").press(ENTER);
    at_prompt(&mut window, "MFA code for");
    assert!(!window.screen().alternate_screen());
    window.press("654321").press(ENTER).shows("payments").press("q").exits(0);
    assert_eq!(sandbox.aws.calls_to("AssumeRole").len(), 1);
}

#[test]
fn another_scope_brings_its_own_accept_file() {
    let drifted = cfndrift::internal::sim::Resource::drifted_queue("Orders");
    let sandbox = Sandbox::with_stacks([Stack::new("app").resource(drifted).checked()]);
    sandbox.write(
        "lenient.toml",
        "format = 1\n[[accept]]\nstack = 'app'\npath = '/DelaySeconds'\nreason = 'ok'",
    );
    sandbox.write("strict.toml", "format = 1");
    let scopes =
        "[scopes.lenient]\naccept = 'lenient.toml'\n[scopes.strict]\naccept = 'strict.toml'";
    sandbox.write("config.toml", scopes);
    let mut window = Window::open(&sandbox, "--config config.toml --scope lenient");
    window.shows_line(&["app", "≈"]).press(":scope strict").press(ENTER);
    window
        .shows_line(&["app", "DRIFTED", "1/1"])
        .press("3")
        .shows_line(&["DelaySeconds", "Orders"]);
}

#[test]
fn the_dashboard_takes_its_keys_and_scopes_from_the_configuration() {
    let sandbox = Sandbox::with_stacks([
        Stack::new("west").queues(1),
        Stack::new("east").in_region("us-east-1").queues(1),
    ]);
    sandbox.write("config.toml", "[scopes.america]\nregion = 'us-east-1'\n[keys]\ncheck = 'c'");
    let mut window = Window::open(&sandbox, "--config config.toml --region eu-west-1 --stack west");
    window.shows_line(&["west", "NOT_CHECKED"]).press(":scope america").press(ENTER);
    window.shows_line(&["east", "NOT_CHECKED"]).press("c").shows_line(&["east", "IN_SYNC"]);
}

#[test]
fn a_scan_shows_a_bar_and_takes_it_away_for_the_report() {
    let sandbox = guarded();
    sandbox.aws.hold_jobs();
    let mut window = Window::open(&sandbox, "scan");
    window.shows("0 of 1 stack checked");
    sandbox.aws.release_jobs();
    assert!(!window.shows("DelaySeconds").exits(1).text().contains("stack checked"));
}

#[test]
fn the_dashboard_carries_on_once_expired_keys_are_replaced_on_disk() {
    let keys = |id| format!("[prod]\naws_access_key_id = {id}\naws_secret_access_key = secret\n");
    let sandbox = guarded();
    sandbox.write(".aws/credentials", keys("ASIAOLD"));
    let mut window = Window::open(&sandbox, "--profile prod");
    window.shows_line(&["payments", "NOT_CHECKED"]);
    sandbox.aws.expire_key("ASIAOLD");
    window.press("r").shows("aws configure --profile prod").shows("payments");
    sandbox.write(".aws/credentials", keys("ASIANEW"));
    window.shows_line(&["payments", "DRIFTED"]);
}

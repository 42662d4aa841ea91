//! Taking the terminal, sharing it and giving it back.

use std::collections::BTreeSet;

use cfndrift::internal::model::{Assessment, StackId};
use cfndrift::internal::sim::{Fault, Resource, Stack};
use cfndrift::internal::tui::app::{App, Mode, Msg, RuleChange, Setup, Switch};
use cfndrift::internal::tui::terminal::{self, Connection};
use vt100::Color;

use super::window::{CTRL_C, CTRL_S, CTRL_Z, ENTER, Window};
use crate::support::{PROGRAM, Sandbox, wait_until};

fn shop() -> Sandbox {
    Sandbox::with_stacks([Stack::new("shop").checked().resource(Resource::drifted_queue("Orders"))])
}

fn dashboard(sandbox: &Sandbox) -> Window {
    let mut window = Window::open(sandbox, "");
    window.shows_line(&["shop", "DRIFTED"]);
    assert!(window.screen().alternate_screen());
    window
}

#[test]
fn without_a_terminal_it_points_to_scan() {
    let ran = shop().run("").exits(2).warns("`cfndrift scan`");
    assert_eq!(ran.stdout, "");
}

#[test]
fn the_first_frame_and_keys_do_not_wait_for_aws() {
    let sandbox = shop();
    sandbox.aws.inject("GetCallerIdentity", Fault::Hang, 99);
    sandbox.aws.inject("ListStacks", Fault::Hang, 99);
    Window::open(&sandbox, "").shows("StackSets").press("?").shows("Help").press(CTRL_C).exits(0);
}

#[test]
fn quitting_restores_the_terminal() {
    for key in ["q", CTRL_C] {
        dashboard(&shop()).press(key).exits(0);
    }
}

#[test]
fn a_signal_restores_the_terminal() {
    for (signal, code) in [("TERM", 143), ("HUP", 129), ("INT", 130)] {
        dashboard(&shop()).signal(signal).exits(code);
    }
}

#[test]
fn closing_the_terminal_ends_the_process() {
    let sandbox = shop();
    let mut program = dashboard(&sandbox).close();
    wait_until("the process to end", || program.exit_code().is_some());
    assert_eq!(program.exit_code(), Some(129));
}

#[test]
fn closing_the_terminal_ends_the_process_even_when_no_signal_reaches_it() {
    let sandbox = shop();
    // Only the shell is told of the hangup, and it ignores it.
    let mut window =
        Window::running(&sandbox, "sh", &["-c", r#"trap "" HUP; "$0"; exit $?"#, PROGRAM]);
    window.shows("shop");
    let mut shell = window.close();
    wait_until("the process to end", || shell.exit_code().is_some());
    assert_eq!(shell.exit_code(), Some(129));
}

#[test]
fn suspending_gives_the_terminal_back_and_resuming_repaints_at_the_new_size() {
    let sandbox = shop();
    let mut window = dashboard(&sandbox);
    for (by_key, columns) in [(true, 100), (false, 120)] {
        if by_key { window.press(CTRL_Z) } else { window.signal("TSTP") }
            .is_restored()
            .resize(columns, 30);
        // The first SIGCONT may come before the process has stopped.
        window.until("the dashboard", |window| window.signal("CONT").screen().alternate_screen());
        window.until("a full frame", |window| {
            let is_top =
                |line: &String| line.ends_with('╮') && line.chars().count() == usize::from(columns);
            window.lines().iter().any(is_top)
        });
    }
    window.press(ENTER).shows("Orders").press("q").exits(0);
}

#[test]
fn a_panic_in_a_task_restores_the_terminal_and_ends_the_process() {
    struct Broken;
    impl terminal::DashboardEffects for Broken {
        async fn switch(&mut self, _: Switch) -> Result<(Connection, Setup), String> {
            Err(String::new())
        }
        fn change_rules(&mut self, _: RuleChange) -> Msg {
            Msg::Failed(String::new())
        }
        fn save_report(&mut self, _: Assessment, _: Option<BTreeSet<StackId>>) -> Msg {
            tokio::spawn(async { panic!("a fault in a task") });
            Msg::Done(String::new())
        }
        fn save_script(&mut self, _: &str) -> Msg {
            Msg::Failed(String::new())
        }
        fn save_hand_over(&mut self, _: &str, _: &str) -> Msg {
            Msg::Failed(String::new())
        }
        fn demo_fix(&mut self, _: &StackId, _: &str) {}
    }

    // The product has no way to make it panic, so this test runs itself in the window.
    let sandbox = Sandbox::empty().env("IN_WINDOW", "1");
    if std::env::var_os("IN_WINDOW").is_some() {
        let setup = Setup {
            mode: Mode::Snapshot { files: "none".into(), taken_at: None },
            ..Setup::default()
        };
        let app = App::new(setup, jiff::Timestamp::now());
        sandbox.runtime.block_on(terminal::run(app, None, Broken)).unwrap();
        return;
    }
    let tests = std::env::current_exe().unwrap();
    Window::running(
        &sandbox,
        tests.to_str().unwrap(),
        &["--nocapture", "a_panic_in_a_task_restores"],
    )
    .shows("StackSets")
    .press(CTRL_S)
    .exits(2)
    .shows("a fault in a task");
}

#[test]
fn no_color_leaves_only_weight_and_symbols() {
    let has_colour = |window: &Window| {
        let screen = window.screen();
        let mut cells = itertools::iproduct!(0..36, 0..140)
            .filter_map(|(row, column)| screen.cell(row, column));
        cells.any(|cell| (cell.fgcolor(), cell.bgcolor()) != (Color::Default, Color::Default))
    };
    assert!(has_colour(&dashboard(&shop().env("NO_COLOR", ""))));

    let sandbox = shop().env("NO_COLOR", "1");
    let mut window = dashboard(&sandbox);
    assert!(!has_colour(window.shows_line(&["▶", "shop"])));
    window.press(ENTER).shows("Orders").press(ENTER).shows_line(&["~", "DelaySeconds", "50"]);
    assert!(!has_colour(&window));
}

#[test]
fn over_ssh_copying_and_console_links_reach_the_local_clipboard() {
    let sandbox = shop().env("SSH_CONNECTION", "127.0.0.1 1 127.0.0.1 22");
    dashboard(&sandbox)
        .press("y")
        .has_copied(&sandbox.aws.stack_id("shop"))
        .press("o")
        .has_copied("https://console.aws.amazon.com/cloudformation/")
        .shows("link was copied");
}

#[test]
fn a_credential_process_gets_the_terminal_at_the_start_and_in_mid_use() {
    let sandbox = shop().without_keys();
    let script = r#"printf 'Key for %s: ' "$1" >/dev/tty; read -r key </dev/tty
        printf '{"Version":1,"AccessKeyId":"%s","SecretAccessKey":"dummy"}' "$key""#;
    let script = sandbox.write("vault.sh", script);
    let profile =
        |name| format!("[profile {name}]\ncredential_process = sh {} {name}\n", script.display());
    sandbox.write(".aws/config", profile("first") + &profile("second"));

    let mut window = Window::open(&sandbox, "--profile first");
    window.shows("Key for first:").is_restored().press("AKIAFIRST\r").shows("DRIFTED");
    window.press(":profile second\r").shows("Key for second:").is_restored();
    window.press("AKIASECOND\r").shows("DRIFTED").press("q").exits(0);
    assert_eq!(sandbox.aws.calls_to("ListStacks").last().unwrap().access_key, "AKIASECOND");
}

//! Arguments, configuration and commands.

mod alerts;
mod arguments;
mod changes;
mod check;
mod codify;
mod config;
mod console;
mod context;
mod dashboard;
mod flags;
mod history;
mod history_file;
pub mod in_process;
mod input_files;
mod inquire;
mod log;
mod lookup;
mod manual;
mod open;
mod overwrite;
mod precedence;
mod predeploy;
mod preview_revert;
mod progress;
mod recording;
mod report_files;
mod route;
mod scan;
mod signals;
mod simulate;
mod undo;
mod unmanaged;
mod values;
mod who;

use std::process::ExitCode;

use eyre::Result;

use self::arguments::Arguments;
use self::context::Context;

#[derive(Clone, Debug, clap::Subcommand)]
enum Command {
    /// Detect drift, print a report and exit
    Scan(scan::ScanArgs),
    /// Check one resource again, now
    Check(check::CheckArgs),
    /// List what was changed since a time, by whom, and what a check of each resource shows
    Changes(changes::ChangesArgs),
    /// Say which drift a deployment of a new template would overwrite; creates no change set
    Predeploy(predeploy::PredeployArgs),
    /// Browse saved reports or output of the AWS CLI, with no call to AWS
    Open(open::OpenArgs),
    /// Show when findings began, how long they lasted and how often they came back
    History(history::HistoryArgs),
    /// List the CloudTrail events that may have changed a resource
    Who(who::WhoArgs),
    /// Check a stack, and print the AWS CLI commands that would undo its drift; runs none
    Undo(undo::UndoArgs),
    /// Check a stack, and print a patch that makes its template match what is live
    Codify(codify::CodifyArgs),
    /// Show what a drift-aware change set would do; never executes it
    PreviewRevert(preview_revert::PreviewRevertArgs),
    /// List the resources that belong to no stack
    Unmanaged(unmanaged::UnmanagedArgs),
    /// Serve the demo organization on 127.0.0.1 and print its URL
    Simulate(simulate::SimulateArgs),
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    Man,
}

async fn dispatch(command: Option<Command>, context: &Context) -> Outcome {
    match command {
        None => dashboard::run(context).await,
        Some(Command::Scan(args)) => scan::run(args, context).await,
        Some(Command::Check(args)) => check::run(args, context).await,
        Some(Command::Changes(args)) => changes::run(args, context).await,
        Some(Command::Predeploy(args)) => predeploy::run(args, context).await,
        Some(Command::Open(args)) => open::run(args, context).await,
        Some(Command::History(args)) => history::run(&args, context),
        Some(Command::Who(args)) => who::run(args, context).await,
        Some(Command::Undo(args)) => undo::run(args, context).await,
        Some(Command::Codify(args)) => codify::run(args, context).await,
        Some(Command::PreviewRevert(args)) => preview_revert::run(args, context).await,
        Some(Command::Unmanaged(args)) => unmanaged::run(args, context).await,
        Some(Command::Simulate(args)) => simulate::run(args).await,
        Some(Command::Completions { shell }) => manual::completions(shell),
        Some(Command::Man) => manual::man(),
    }
}

/// How a command ended. An error is printed, and exits with [`Exit::INCOMPLETE`].
type Outcome = Result<Exit>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Exit(u8);

impl Exit {
    const OK: Self = Self(0);
    const INCOMPLETE: Self = Self(2);
    const INTERRUPTED: Self = Self(130);

    fn after_error(error: eyre::Report) -> Self {
        console::note(format_args!("error: {error:#}"));
        Self::INCOMPLETE
    }
}

pub fn main() -> ExitCode {
    let Exit(code) = match Arguments::parse(std::env::args_os()) {
        Ok((arguments, command)) => run(arguments, command).unwrap_or_else(Exit::after_error),
        Err(usage) => {
            let _ = usage.print();
            if usage.use_stderr() { Exit::INCOMPLETE } else { Exit::OK }
        }
    };
    tracing::info!(code, "exit");
    ExitCode::from(code)
}

fn run(arguments: Arguments, command: Option<Command>) -> Outcome {
    exit_on_panic();
    crate::aws::clock::follow_aws();
    let context = Context::new(arguments)?;
    overwrite::check(&context)?;
    let Context { flags, arguments, .. } = &context;
    if let Some(path) = &flags.log_file {
        log::start(path)?;
    }
    let name = &arguments.command_name;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), command = name, "start");
    for flag in arguments.unused_flags() {
        console::note(format_args!("warning: --{flag} has no effect on {name}."));
    }
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(dispatch(command, &context));
    // Do not wait for a thread that is blocked on a key press or a DNS lookup.
    runtime.shutdown_background();
    outcome
}

/// A command would otherwise wait for a task that has died, or abort and leave a core dump with
/// credentials in it.
fn exit_on_panic() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        preview_revert::name_open_change_sets();
        std::process::exit(Exit::INCOMPLETE.0.into());
    }));
}

fn today() -> jiff::civil::Date {
    crate::assess::utc_date(crate::aws::clock::now())
}

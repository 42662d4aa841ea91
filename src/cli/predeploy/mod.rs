//! `cfndrift predeploy`: what a deployment of local templates would do to the drift in their stacks.

mod assembly;
mod authors;
mod codify;
mod parameters;
mod plan;
mod target;
mod templates;

use std::collections::HashMap;
use std::path::PathBuf;

use eyre::{Result, bail};
use tokio::time::Instant;

use self::plan::Plan;
use super::context::Context;
use super::progress::Progress;
use super::signals::{self, Interrupts};
use super::{Outcome, overwrite, recording, today};
use crate::assess::accept::{RuleNotice, Rules};
use crate::assess::{self, assess};
use crate::aws::clock;
use crate::aws::session::Sessions;
use crate::engine::{self, DeployedInputs, Engine, EngineSettings, Events};
use crate::model::{
    About, Assessment, Estate, Event, Failure, ScanStepKind, ScanStepState, StackId, StackUpdate,
};
use crate::report::{self, Report};
use crate::template::update::DeployedStack;

#[derive(Clone, Debug, clap::Args)]
pub struct PredeployArgs {
    /// The stack's name or ARN; with --assembly, only these stacks of the app
    #[arg(value_name = "STACK")]
    names: Vec<String>,
    /// The template that is about to be deployed (at most 16 MB)
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    template: Option<PathBuf>,
    /// The folder that `cdk synth` wrote, such as cdk.out
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    assembly: Option<PathBuf>,
    /// Give a parameter another value than the deployed one; repeats
    #[arg(long, value_name = "KEY=VALUE")]
    parameter: Vec<String>,
    /// Read parameter values from this JSON file, in any form that the AWS CLI takes
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    parameters: Option<PathBuf>,
}

type DeployedReads = Vec<(StackId, Result<DeployedInputs, Failure>)>;

pub async fn run(args: PredeployArgs, context: &Context) -> Outcome {
    if context.flags.fail_on.is_some_and(|fail_on| fail_on.only_new) {
        bail!(
            "--fail-on new does not apply to predeploy, since a hotfix is old news by the time it is overwritten. Give only a severity."
        );
    }
    let rules = context.rules()?;
    context.check_output()?;
    let mut plan = Plan::new(&args, context)?;
    overwrite::check_templates(context, plan.files())?;
    let sessions = plan.connect(context).await?;

    let mut interrupts = Interrupts::listen()?;
    signals::exit_on_second_interrupt()?;
    let (started, mut estate, mut aws) = (Instant::now(), Estate::default(), None);
    let reads = tokio::select! {
        reads = check(&plan, sessions, &mut estate, &mut aws) => Some(reads),
        () = interrupts.next() => None,
    };
    let mut is_interrupted = reads.is_none();
    recording::add_known(context, &mut estate, clock::at(started));
    let mut assessment = assess(&estate, &rules, today());
    recording::record(context, &mut assessment);
    let updates = predict(&plan, reads.unwrap_or_default(), &mut assessment);
    if let Some((engine, events)) = aws.as_mut().filter(|_| !is_interrupted) {
        is_interrupted = tokio::select! {
            () = authors::find(engine, events, &mut estate, &mut assessment) => false,
            () = interrupts.next() => true,
        };
    }
    codify::add_commands(&mut assessment, &updates, context, args.assembly.is_some());

    let notes = notes(&plan, &rules, &assessment, context);
    notes.iter().for_each(|note| context.warn(note));
    let options = report::Options {
        interrupted: is_interrupted,
        notes,
        is_narrowed: true,
        masking: context.masking(),
        ..context.report_options()
    };
    context.deliver(&Report::new(assessment, &options))
}

/// Leaves the engine in `started`, for the searches that follow.
async fn check(
    plan: &Plan,
    sessions: Sessions,
    estate: &mut Estate,
    started: &mut Option<(Engine, Events)>,
) -> DeployedReads {
    let (context, mode) = (&plan.context, plan.context.sweep_mode());
    sessions.sign_in().await;
    let mut progress = Progress::start(mode, context, sessions.terminal_requests());
    let settings =
        EngineSettings { remembered: recording::pacing(context).into(), ..context.settings() };
    let (engine, events) = started.insert(Engine::start(sessions, settings));
    let show = |event: &Event| match event {
        // A stack that is not deployed yet is no error.
        Event::Step(step, ScanStepState::Failed(_)) if step.kind == ScanStepKind::Selection => {}
        _ => progress.show(event),
    };
    engine::sweep(engine, events, estate, mode, show).await;
    engine::read_deployed(engine, events, estate).await
}

fn predict(
    plan: &Plan,
    reads: DeployedReads,
    assessment: &mut Assessment,
) -> HashMap<StackId, StackUpdate> {
    plan.narrow(assessment);
    let mut deployed = HashMap::new();
    for (id, read) in reads {
        match (assessment.stack(&id), read) {
            (Some(stack), Ok((template, parameters))) => {
                deployed.insert(id, DeployedStack::new(stack, template, parameters));
            }
            (Some(stack), Err(failure)) => {
                assessment.add_problem(About::Stack { label: stack.label(), id }, failure)
            }
            (None, _) => {}
        }
    }
    let updates = plan.compare(assessment, &deployed);
    assess::deployment::predict(assessment, &updates);
    updates
}

fn notes(plan: &Plan, rules: &Rules, assessment: &Assessment, context: &Context) -> Vec<String> {
    let mut notes = plan.notes.clone();
    if context.sweep_mode() == engine::SweepMode::Cached {
        notes.push("No detection was started: these are the last results.".to_owned());
    }
    let notices = rules.notices(assessment, today()).into_iter();
    let notices = notices.filter(|notice| !matches!(notice, RuleNotice::OutOfScope { .. }));
    notes.extend(notices.map(|notice| format!("{}: {notice}", context.accept_path().display())));
    notes
}

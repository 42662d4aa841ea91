//! `cfndrift changes`: what was written and deployed since a time, and what a check shows now.

use std::io::{self, IsTerminal};
use std::pin::pin;
use std::time::Duration;

use eyre::{Result, bail};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use jiff::tz::TimeZone;
use tokio::time::{Instant, timeout};

use super::context::Context;
use super::signals::{self, Interrupts};
use super::{Exit, Outcome, console, progress, recording, today, values};
use crate::assess::accept::Rules;
use crate::assess::assess;
use crate::aws::clock;
use crate::engine::{self, Engine, EngineSettings};
use crate::model::{About, Assessment, ChangeQuery, Estate, Reason, Request};
use crate::report::ChangesReport;
use crate::text::{self, StartTime};

const PREVIEW_EVERY: Duration = Duration::from_millis(250);

#[derive(Clone, Debug, clap::Args)]
pub struct ChangesArgs {
    /// Start at this time: 2h, 02:10 (the last one, in local time), or a date and time
    /// [default: 2h]
    #[arg(long, value_name = "TIME")]
    from: Option<StartTime>,

    /// List only what this person, session, role or IAM user did
    #[arg(long, value_name = "NAME", value_parser = values::name)]
    by: Option<String>,
}

pub async fn run(args: ChangesArgs, context: &Context) -> Outcome {
    context.check_list_format()?;
    context.check_output()?;
    let (rules, zone, started) = (context.rules()?, TimeZone::system(), Instant::now());
    let mut interrupts = Interrupts::listen()?;
    signals::exit_on_second_interrupt()?;
    let mut estate = Estate::default();
    let is_interrupted = tokio::select! {
        searched = search(context, &args, &rules, &zone, &mut estate) => searched.map(|()| false)?,
        () = interrupts.next() => true,
    };
    recording::add_known(context, &mut estate, clock::at(started));
    let mut assessment = assess(&estate, &rules, today());
    recording::record(context, &mut assessment);
    context.mask_headlines(&mut assessment);
    if is_interrupted {
        assessment.add_problem(About::Scan, Reason::Interrupted);
    }
    let report = ChangesReport::new(&assessment, clock::now(), &zone);
    context.write_output(&report)?;
    Ok(if is_interrupted { Exit::INTERRUPTED } else { Exit(report.exit_code()) })
}

async fn search(
    context: &Context,
    args: &ChangesArgs,
    rules: &Rules,
    zone: &TimeZone,
    estate: &mut Estate,
) -> Result<()> {
    let sessions = context.sessions().await?;
    sessions.sign_in().await;
    let preview = Preview::start();
    if let Some(preview) = &preview {
        tokio::spawn(progress::lend(preview.screen.clone(), sessions.terminal_requests()));
    }
    let settings =
        EngineSettings { remembered: recording::pacing(context).into(), ..context.settings() };
    let (engine, mut events) = Engine::start(sessions, settings);
    engine.send(Request::UseInventories(recording::inventories(context)));
    engine.send(Request::ListStacks);
    // Its reply sets the clock to AWS's. The listing reports a failure.
    let _ = engine.home(None).await;
    let from = args.from.unwrap_or_default().resolve(clock::now(), zone);
    if from > clock::now() {
        bail!("--from {} is in the future. Give an earlier time.", text::local_and_utc(from, zone));
    }
    let mut work = pin!(engine.read_changes(ChangeQuery { from, by: args.by.clone() }));
    while timeout(PREVIEW_EVERY, engine::run_until(&mut work, &mut events, estate, |_| None))
        .await
        .is_err()
    {
        if let Some(preview) = &preview {
            let mut assessment = assess(estate, rules, today());
            context.mask_headlines(&mut assessment);
            preview.show(&assessment, zone);
        }
    }

    Ok(())
}

/// The rows so far, on standard error. It is erased when it is dropped.
struct Preview {
    screen: MultiProgress,
    bar: ProgressBar,
}

impl Preview {
    /// `None` without a terminal.
    fn start() -> Option<Self> {
        let screen = MultiProgress::new();
        let style = ProgressStyle::with_template("{prefix}{spinner} {elapsed} {wide_msg}").ok()?;
        (io::stderr().is_terminal() && !screen.is_hidden() && !console::is_captured())
            .then(|| Self { bar: screen.add(ProgressBar::new_spinner().with_style(style)), screen })
    }

    fn show(&self, assessment: &Assessment, zone: &TimeZone) {
        let (columns, rows) = crossterm::terminal::size().unwrap_or((80, 24));
        let (now, log) = (clock::now(), &assessment.changes);
        let report = ChangesReport::new(assessment, now, zone);
        self.bar.set_prefix(report.preview(columns.into(), usize::from(rows).saturating_sub(4)));
        self.bar.set_message(match log.searched_from() {
            _ if log.is_read => "checking the resources".to_owned(),
            Some(at) => {
                format!("reading CloudTrail, back to {} so far", text::local_time(at, now, zone))
            }
            None => "reading CloudTrail".to_owned(),
        });
        self.bar.tick();
    }
}

impl Drop for Preview {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

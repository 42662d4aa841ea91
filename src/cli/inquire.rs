//! Sends an inquiry's questions to the engine, and prints its page.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use eyre::Result;
use itertools::Itertools;
use jiff::Timestamp;

use super::console;
use super::context::Context;
use super::lookup::LoadedStack;
use crate::aws::clock;
use crate::engine::SweepMode;
use crate::fix::{self, Inquiry, PageOptions};
use crate::mask;
use crate::model::{Answer, Event, Question, Reason, Request, Resource, Stack};
use crate::text;
use crate::text::page::Page;

const WIDTH: usize = 100;

impl LoadedStack {
    pub fn ask(&self, questions: impl IntoIterator<Item = Question>) {
        questions.into_iter().for_each(|question| self.engine.send(Request::Ask(question)));
    }

    pub async fn next_answer(&mut self) -> Answer {
        self.wait_for(|event| match event {
            Event::Answered(answer) => Some(answer.clone()),
            _ => None,
        })
        .await
    }

    /// Returns once every question has been answered.
    pub async fn wait_for_answers(&mut self, inquiry: &mut Inquiry) {
        while inquiry.is_waiting() {
            let answer = self.next_answer().await;
            self.ask(inquiry.answer(answer));
        }
    }

    /// The resources named, or else all of the stack's.
    pub fn resources(&self, logical_ids: &[String]) -> Result<Vec<&Resource>> {
        match logical_ids {
            [] => Ok(self.stack()?.resources.iter().collect()),
            named => named.iter().map(|logical_id| self.resource(logical_id)).collect(),
        }
    }

    /// Says what the results leave out, for a command that works from them. True if they
    /// cannot be relied on.
    pub fn warn_of_gaps(&self, named: &[String], context: &Context) -> Result<bool> {
        let stack = self.stack()?;
        let is_nested = |it: &&Stack| it.parent() == Some(&stack.id) && named.is_empty();
        for nested in self.assessment.stacks().filter(is_nested) {
            console::note(format_args!(
                "The nested stack {} is not included. Run the command on it separately.",
                nested.name
            ));
        }
        let unchecked =
            self.resources(named)?.into_iter().find_map(|it| Some((it, it.blocking_gap()?)));
        let doubt = match unchecked {
            _ if self.estate.lacks_history() => Some(Reason::HistoryNotRead.to_string()),
            _ if named.is_empty() => stack.incomplete.as_ref().map(ToString::to_string),
            Some((resource, gap)) => Some(
                Reason::NotChecked { logical_id: resource.logical_id.clone(), gap: gap.clone() }
                    .to_string(),
            ),
            None => {
                let mut findings =
                    self.resources(named)?.into_iter().flat_map(|resource| &resource.findings);
                findings.find_map(|finding| Some(finding.unverified.as_ref()?.to_string()))
            }
        };
        if let Some(doubt) = &doubt {
            let doubt = mask::text(doubt);
            console::note(format_args!(
                "warning: the results for {} are incomplete. {doubt}",
                stack.name
            ));
        }
        if let Some(age) = self.age(named, context)? {
            let scan = format!("scan --stack {}", fix::quote(stack.id.as_str()));
            let scan = cfndrift_command(context, &scan, Some(&stack.scope.region));
            console::note(format_args!("{age} To check again: {scan}"));
        }
        Ok(doubt.is_some())
    }

    /// `None` if the results are new.
    pub fn age(&self, named: &[String], context: &Context) -> Result<Option<String>> {
        let oldest = self.resources(named)?.into_iter().filter_map(Resource::checked_at).min();
        Ok(age_of_results(oldest.or(self.stack()?.checked_at), context))
    }
}

/// `None` unless the command was told to use the last results.
pub fn age_of_results(checked_at: Option<Timestamp>, context: &Context) -> Option<String> {
    let age = text::age(clock::now().duration_since(checked_at?).as_secs());
    (context.sweep_mode() == SweepMode::Cached).then(|| format!("Last checked {age}."))
}

/// Another `cfndrift` command, with the flags that gave this one its credentials and its rules.
pub fn cfndrift_command(context: &Context, arguments: &str, region: Option<&str>) -> String {
    let flags = &context.flags;
    let path = |path: &Option<PathBuf>| path.as_ref().map(|it| it.display().to_string());
    let regions = region.map_or_else(|| flags.regions.clone(), |it| vec![it.to_owned()]);
    let values = [
        ("profile", flags.profiles.clone()),
        ("region", regions),
        ("endpoint-url", Vec::from_iter(flags.endpoint_url.clone())),
        ("member-role", Vec::from_iter(flags.member_role.clone())),
        ("config", Vec::from_iter(path(&flags.config))),
        ("accept", Vec::from_iter(path(&flags.accept))),
    ];
    let words = values.iter().flat_map(|(name, values)| {
        values.iter().map(move |value| format!(" --{name} {}", fix::quote(value)))
    });
    let demo = if flags.demo { " --demo" } else { "" };
    let deep = ["deep", "no-deep"]
        .into_iter()
        .filter(|flag| context.is_given(flag))
        .map(|flag| format!(" --{flag}"))
        .join("");
    format!("cfndrift {arguments}{deep}{demo}{}", { words }.join(""))
}

pub fn view(context: &Context) -> PageOptions {
    let (reveal, read_only) = (context.flags.show_secrets, context.flags.read_only);
    PageOptions { now: clock::now(), reveal, read_only, offline: false }
}

pub fn print(page: &Page) -> Result<()> {
    let terminal = io::stdout().is_terminal().then(crossterm::terminal::size).and_then(Result::ok);
    let columns = terminal.map(|(columns, _)| usize::from(columns)).filter(|&columns| columns > 0);
    console::print(page.to_text(columns.map_or(WIDTH, |columns| columns.min(WIDTH))))
}

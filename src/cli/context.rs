//! What every command starts from: the flags merged with the configuration, and what they name.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::Arc;

use eyre::{Result, bail, eyre};
use itertools::Itertools;

use super::arguments::Arguments;
use super::config::{Config, OWNER_TAG};
use super::flags::{self, CHANGES, CODIFY, DASHBOARD, Flags, UNDO};
use super::route::Route;
use super::{Exit, Outcome, console, history_file, precedence, signals};
use crate::assess::accept::{AcceptFile, Rules};
use crate::aws::clock;
use crate::aws::session::{self, Members, Sessions};
use crate::catalog::reference::ResourceReference;
use crate::engine::{Amount, EarlierReadSource, EngineSettings, Regions, Selection, SweepMode};
use crate::history::History;
use crate::mask;
use crate::model::Assessment;

use crate::report::{self, Baseline, Document, Format, Masking, Report, Snapshot};
use crate::sim::{self, Simulator};
use crate::tui::app::Keymap;

#[derive(Clone, Debug)]
pub struct Context {
    pub flags: Flags,
    pub keymap: Keymap,
    /// Under `--demo`, all of AWS.
    pub demo: Option<Simulator>,
    /// `None` if it is off, or if the command has no use for it.
    pub history: Option<History>,
    pub arguments: Arguments,
    config: Arc<Config>,
}

impl Context {
    pub fn new(arguments: Arguments) -> Result<Self> {
        let given = arguments.flags()?;
        let is_configured = flags::takes(&arguments.command_name, "config");
        let path = Config::path(given.config.as_deref()).filter(|_| is_configured);
        let mut config = path.as_deref().map(Config::load).transpose()?.unwrap_or_default();
        if given.demo {
            // They describe the user's own accounts.
            config.defaults.retain(|key, _| key == OWNER_TAG);
            config.accounts.clear();
        }
        let mut context = Self {
            flags: precedence::merge(
                &arguments,
                &config,
                given.scope.as_deref().filter(|_| is_configured),
            )?,
            keymap: config.keymap.clone(),
            demo: given.demo.then(Simulator::demo),
            history: None,
            arguments,
            config: Arc::new(config),
        };
        context.history = context.open_history();
        if given.demo && is_configured {
            context.warn_of_idle(&["profile", "endpoint-url"], "with --demo");
        }
        Ok(context)
    }

    pub fn routes(&self) -> &[Route] {
        &self.config.routes
    }

    /// The names of the configuration's scopes.
    pub fn scopes(&self) -> Vec<String> {
        self.config.scopes.keys().cloned().collect()
    }

    /// As if cfndrift had been started in this scope, and with no other place or selection.
    pub fn with_scope(&self, name: &str) -> Result<Self> {
        let flags = precedence::switch_scope(&self.arguments, &self.config, name)?;
        let mut context = Self { flags, ..self.clone() };
        context.follow_history(self);
        Ok(context)
    }

    /// Opens another history if the flags no longer choose that of `before`.
    pub fn follow_history(&mut self, before: &Self) {
        if self.history_path() != before.history_path() {
            self.history = self.open_history();
        }
    }

    /// With the region that an ARN or a console URL names in place of the usual ones.
    pub fn in_region_of(&self, text: &str) -> Self {
        let mut context = self.clone();
        let region = ResourceReference::new(text)
            .region()
            .and_then(|region| super::values::region(region).ok());
        if let Some(region) = region
            .filter(|region| !self.flags.regions.iter().any(|own| own == region || own == "all"))
        {
            context.flags.regions = vec![region];
        }
        context
    }

    pub fn history_path(&self) -> Option<PathBuf> {
        history_file::path(&self.arguments.command_name, &self.flags)
    }

    pub fn open_history(&self) -> Option<History> {
        history_file::open(&self.arguments.command_name, &self.flags, self.demo.as_ref())
    }

    /// Whether the flag is on the command line, and not only in the configuration.
    pub fn is_given(&self, flag: &str) -> bool {
        self.arguments.given.contains_key(flag)
    }

    /// Warns of each of `flags` that is on the command line. `when` says why it does nothing.
    pub fn warn_of_idle(&self, flags: &[&str], when: &str) {
        for flag in self.arguments.given.keys().filter(|flag| flags.contains(&flag.as_str())) {
            console::note(format_args!("warning: --{flag} has no effect {when}."));
        }
    }

    /// Reads files, but sends nothing.
    pub async fn sessions(&self) -> Result<Sessions> {
        let flags = &self.flags;
        let members =
            Members { role: flags.member_role.clone(), profiles: self.config.accounts.clone() };
        if flags.org && !self.has_member_access() {
            bail!(
                "--org needs access to the member accounts. \
                 Add --member-role NAME, or an [accounts] table in the configuration."
            );
        }
        if let Some(simulator) = &self.demo {
            return Ok(Sessions::in_process(simulator.http_client(), sim::HOME_REGION, members));
        }
        let options = session::SessionOptions {
            profiles: flags.profiles.clone(),
            region: flags.regions.iter().find(|&region| region != "all").cloned(),
            endpoint_url: flags.endpoint_url.clone(),
            members,
        };
        Ok(Sessions::load(options).await?)
    }

    pub fn settings(&self) -> EngineSettings {
        let flags = self.flags.clone();
        let defaults = EngineSettings::default();
        let mut preferences = defaults.preferences;
        preferences.parallel_regions = !flags.stack_set_sequential;
        if let Some(percent) = flags.stack_set_concurrency {
            preferences.max_concurrent = Amount::Percent(percent);
        }
        if let Some(percent) = flags.stack_set_tolerance {
            preferences.failure_tolerance = Amount::Percent(percent);
        }
        EngineSettings {
            regions: match flags.regions.as_slice() {
                [] => Regions::OfProfile,
                regions if regions.iter().any(|region| region == "all") => Regions::All,
                regions => Regions::Named(regions.iter().unique().cloned().collect()),
            },
            org: flags.org,
            selection: Selection {
                stacks: flags.stacks,
                tags: flags.tags,
                stack_sets: flags.stack_sets,
            },
            rate: flags.rate,
            concurrency: flags.concurrency,
            timeout: flags.timeout.unwrap_or(defaults.timeout),
            read_only: flags.read_only,
            live_reads: !flags.no_deep,
            // These prepare commands and patches, which must not remove what a stack declares.
            searches_every_region: [DASHBOARD, UNDO, CODIFY]
                .contains(&&*self.arguments.command_name),
            await_renewal: false,
            follows_changes: [DASHBOARD, CHANGES].contains(&&*self.arguments.command_name),
            preferences,
            remembered: defaults.remembered,
            earlier_reads: self.history.clone().map(|history| {
                EarlierReadSource(Arc::new(move |stack| history.earlier_reads(stack)))
            }),
        }
    }

    pub fn sweep_mode(&self) -> SweepMode {
        if self.flags.cached || self.flags.read_only {
            SweepMode::Cached
        } else {
            SweepMode::Detect
        }
    }

    pub fn is_narrowed(&self) -> bool {
        let Flags { stacks, tags, stack_sets, .. } = &self.flags;
        !(stacks.is_empty() && tags.is_empty() && stack_sets.is_empty())
    }

    pub fn has_member_access(&self) -> bool {
        self.flags.member_role.is_some() || !self.config.accounts.is_empty()
    }

    pub fn accept_path(&self) -> PathBuf {
        self.flags.accept.clone().unwrap_or_else(AcceptFile::nearest)
    }

    /// A file that was named must exist; the usual one need not.
    pub fn rules(&self) -> Result<Rules> {
        Ok(match &self.flags.accept {
            Some(path) => AcceptFile::load(path)?,
            None => AcceptFile::load_if_present(&self.accept_path())?,
        })
    }

    /// A saved report keeps its own acceptances, whatever accept file is in the working directory.
    pub fn rules_for(&self, snapshot: &Snapshot) -> Result<Rules> {
        let keeps_its_own = snapshot.is_saved_report() && self.flags.accept.is_none();
        if keeps_its_own { Ok(Rules::default()) } else { self.rules() }
    }

    pub fn baseline(&self) -> Result<Option<Baseline>> {
        Ok(self.flags.since.as_deref().map(Baseline::load).transpose()?)
    }

    /// `has_marks` says that the findings have been compared with an earlier report already.
    pub fn check_fail_on(&self, has_marks: bool) -> Result<()> {
        if self.flags.fail_on.is_some_and(|it| it.only_new)
            && self.flags.since.is_none()
            && !has_marks
        {
            bail!("--fail-on new needs an earlier report. Give one to scan or open with --since.");
        }
        Ok(())
    }

    pub fn format(&self) -> Format {
        let by_extension = || Format::of_path(self.flags.output.as_deref()?);
        self.flags.format.or_else(by_extension).unwrap_or_default()
    }

    pub fn check_list_format(&self) -> Result<()> {
        if !Format::OF_LISTS.contains(&self.format()) {
            bail!(
                "`cfndrift {}` cannot write that format. Use text, json, csv, markdown or html.",
                self.arguments.command_name
            );
        }
        Ok(())
    }

    /// For a command that prints only text or JSON.
    pub fn wants_json(&self) -> Result<bool> {
        match self.flags.format {
            None | Some(Format::Text) => Ok(false),
            Some(Format::Json) => Ok(true),
            Some(_) => {
                bail!("{} writes only --format text or --format json.", self.arguments.command_name)
            }
        }
    }

    pub fn report_options<'a>(&self) -> report::Options<'a> {
        report::Options {
            now: clock::now(),
            masking: if self.flags.show_secrets { Masking::Off } else { Masking::Stored },
            min_coverage: self.flags.min_coverage,
            fail_on: self.flags.fail_on,
            owner_tag: self.flags.owner_tag.clone(),
            ..report::Options::default()
        }
    }

    /// For the command's own output, of which only a terminal may show the values of variables.
    pub fn masking(&self) -> Masking {
        match self.flags.show_secrets {
            true => Masking::Off,
            false if self.is_report_on_screen() => Masking::Screen,
            false => Masking::Stored,
        }
    }

    /// For a command that prints headlines, and needs the values for its work.
    pub fn mask_headlines(&self, assessment: &mut Assessment) {
        if self.masking() == Masking::Stored {
            let resources = assessment.stacks.values_mut().flat_map(|stack| &mut stack.resources);
            resources.filter(|resource| !resource.findings.is_empty()).for_each(mask::headlines);
        }
    }

    /// `--output -` is standard output.
    pub fn output(&self) -> Option<&PathBuf> {
        self.flags.output.as_ref().filter(|path| path.as_os_str() != "-")
    }

    /// Finds out before the work, not after it, that the report would have nowhere to go.
    pub fn check_output(&self) -> Result<()> {
        if let Some(path) =
            self.output().filter(|path| self.flags.format.is_none() && Format::is_foreign(path))
        {
            bail!(
                "The extension of --output {} is not that of one of cfndrift's formats. Choose one with --format, such as junit for XML.",
                path.display()
            );
        }
        Ok(self.output().map_or(Ok(()), |path| report::check_writable(path))?)
    }

    /// Whether the user will read the report on this terminal, and need not be told things twice.
    pub fn is_report_on_screen(&self) -> bool {
        self.output().is_none() && self.format() == Format::Text && io::stdout().is_terminal()
    }

    /// Says on standard error something that the report says too.
    pub fn warn(&self, message: &str) {
        if !self.is_report_on_screen() {
            console::note(format_args!("warning: {message}"));
        }
    }

    pub fn deliver(&self, report: &Report) -> Outcome {
        self.write_output(report)?;
        Ok(Exit(report.exit_code()))
    }

    /// Writes the report where it was asked for.
    pub fn write_output(&self, report: &impl Document) -> Result<()> {
        let print = || {
            let printed = report.print(self.format());
            printed.map_err(|error| eyre!("Cannot write to standard output: {error}."))
        };
        let save = |path: &PathBuf| {
            let is_device = path.metadata().is_ok_and(|it| !it.is_file());
            let _draft = (!is_device).then(signals::delay_exit);
            report.write_file(self.format(), path)
        };
        match self.output().map(|path| (path, save(path))) {
            None => print()?,
            Some((path, Ok(()))) => {
                console::note(format_args!("{}\nSaved to {}.", report.headline(), path.display()));
            }
            Some((_, Err(error))) => {
                print()?;
                bail!("{error} The report went to standard output instead.");
            }
        }
        Ok(())
    }
}

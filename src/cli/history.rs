//! `cfndrift history`.

use std::collections::HashMap;
use std::path::PathBuf;

use eyre::{Result, WrapErr, bail};
use itertools::Itertools;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::context::Context;
use super::flags::Flags;
use super::report_files::files_of;
use super::{Exit, Outcome, console, overwrite};
use crate::aws::clock;
use crate::history::{History, StackFacts, Timeline};
use crate::model::{Caller, FullListing, Scope, StackId, wildcard};
use crate::report::{HistoryReport, Snapshot};
use crate::text::{self, StartTime};

#[derive(Clone, Debug, clap::Args)]
pub struct HistoryArgs {
    /// A stack's name or ARN, a StackSet's name, or a resource's physical id or ARN
    stack: Option<String>,
    /// Only this resource of the stack
    logical_id: Option<String>,
    /// Leave out the episodes that ended before this time: 2h, 02:10, or a date and time
    #[arg(long, value_name = "TIME")]
    from: Option<StartTime>,
    /// Add saved JSON reports, or folders of them, to the history
    #[arg(long, value_name = "REPORT", num_args = 1.., value_hint = clap::ValueHint::FilePath)]
    import: Vec<PathBuf>,
}

pub fn run(args: &HistoryArgs, context: &Context) -> Outcome {
    let Some(history) = &context.history else {
        bail!("The history is off. Remove `no-history`, or name a file with --history.");
    };
    context.check_list_format()?;
    context.check_output()?;
    let now = clock::now();
    if !args.import.is_empty() {
        import(history, &args.import, now)?;
        if context.flags.format.is_none() && context.output().is_none() {
            return Ok(Exit::OK);
        }
    }
    let zone = TimeZone::system();
    let from = args.from.map(|start| start.resolve(now, &zone));
    if let Some(from) = from.filter(|_| args.from.is_some_and(StartTime::is_local)) {
        console::note(format_args!("From {}.", text::local_and_utc(from, &zone)));
    }
    let regions = &context.flags.regions;
    let is_in_region = |stack: &StackFacts| {
        let is_either = |it: &String| {
            [&stack.scope, stack.listed_in()].iter().any(|scope| *scope.region == **it)
        };
        regions.is_empty() || regions.iter().any(|region| region == "all" || is_either(region))
    };
    let stacks =
        history.latest(is_in_region)?.into_iter().map(|timeline| timeline.stack).collect_vec();
    require_matches(&context.flags, &stacks)?;
    let mut episodes = Vec::new();
    for (stack, logical_ids) in choose(args, &selected(&context.flags, &stacks))? {
        let found = history.episodes(&stack.id, now)?.into_iter();
        episodes.extend(found.filter(|it| {
            logical_ids.is_empty() || logical_ids.contains(&&*it.id.resource.logical_id)
        }));
    }
    let mut context = context.clone();
    if stacks.is_empty()
        && let Some(note) = overwrite::print_instead(&mut context)
    {
        console::note(format_args!("warning: the history is empty. {note}"));
    }
    context.write_output(&HistoryReport::new(episodes, from, now))?;
    Ok(Exit::OK)
}

/// The stacks that the arguments name, each with the logical ids named. No id stands for all.
fn choose<'a>(
    args: &'a HistoryArgs,
    stacks: &[&'a StackFacts],
) -> Result<Vec<(&'a StackFacts, Vec<&'a str>)>> {
    let stacks = stacks.iter().copied();
    let Some(name) = &args.stack else { return Ok(stacks.map(|it| (it, Vec::new())).collect()) };
    let logical_id = args.logical_id.as_deref();
    let named = stacks
        .clone()
        .filter(|it| wildcard::matches_stack(name, &it.id) || it.short_name() == name);
    let within =
        |stack: &'a StackFacts| Vec::from_iter(logical_id.map(|id| stack.logical_id_of(id)));
    let mut chosen = named.map(|stack| (stack, within(stack))).collect_vec();
    if chosen.is_empty() && logical_id.is_none() {
        let having = stacks.clone().map(|stack| (stack, stack.logical_ids_of(name).collect_vec()));
        chosen.extend(having.filter(|(_, logical_ids)| !logical_ids.is_empty()));
    }
    let known_ids = chosen.iter().flat_map(|(stack, _)| stack.resources.keys().map(String::as_str));
    let (missing, nearest) = match logical_id {
        _ if chosen.is_empty() => (
            format!("stack or physical id {name}"),
            text::nearest(name, stacks.map(StackFacts::short_name)),
        ),
        Some(id)
            if !chosen
                .iter()
                .any(|(stack, _)| stack.resources.contains_key(stack.logical_id_of(id))) =>
        {
            (format!("resource {id} in {name}"), text::nearest(id, known_ids))
        }
        _ => return Ok(chosen),
    };
    bail!("The history has no {missing}. {}", advice(nearest))
}

/// An empty answer to a mistyped name would read as a clean past.
fn require_matches(flags: &Flags, stacks: &[StackFacts]) -> Result<()> {
    let none = Flags::default;
    let names = flags.stacks.iter().map(|name| {
        (format!("--stack {name}"), Some(name), Flags { stacks: vec![name.clone()], ..none() })
    });
    let sets = flags.stack_sets.iter().map(|name| {
        (
            format!("--stack-set {name}"),
            Some(name),
            Flags { stack_sets: vec![name.clone()], ..none() },
        )
    });
    let tags = (!flags.tags.is_empty()).then(|| {
        let label = flags.tags.iter().map(|(key, value)| format!("--tag {key}={value}")).join(" ");
        (label, None, Flags { stacks: flags.stacks.clone(), tags: flags.tags.clone(), ..none() })
    });
    for (label, name, part) in names.chain(sets).chain(tags) {
        if !stacks.iter().any(|stack| is_selected(&part, stack)) {
            let nearest = name.and_then(|name| {
                text::nearest(name.trim(), stacks.iter().map(StackFacts::short_name))
            });
            bail!("No stack in the history matches {label}. {}", advice(nearest));
        }
    }
    Ok(())
}

fn advice(nearest: Option<&str>) -> String {
    nearest.map_or("It holds only what was scanned or imported here.".to_owned(), |name| {
        format!("Did you mean {name}?")
    })
}

/// The stacks that `--stack`, `--tag` and `--stack-set` choose, with their nested stacks.
fn selected<'a>(flags: &Flags, stacks: &'a [StackFacts]) -> Vec<&'a StackFacts> {
    let by_id: HashMap<&StackId, &StackFacts> = stacks.iter().map(|it| (&it.id, it)).collect();
    let parent = |stack: &&'a StackFacts| by_id.get(stack.parent.as_ref()?).copied();
    let is_chosen = |stack: &'a StackFacts| {
        std::iter::successors(Some(stack), parent)
            .take(stacks.len())
            .any(|it| is_selected(flags, it))
    };
    stacks.iter().filter(|stack| is_chosen(stack)).collect()
}

fn is_selected(flags: &Flags, stack: &StackFacts) -> bool {
    let Flags { stacks, tags, stack_sets, .. } = flags;
    let is_in_set = |pattern: &String| {
        stack.stack_set.as_ref().is_some_and(|(name, _)| wildcard::matches(pattern, name))
    };
    let names_stacks = !stacks.is_empty() || !tags.is_empty();
    stack_sets.iter().any(is_in_set)
        || (names_stacks || stack_sets.is_empty())
            && (stacks.is_empty() || stacks.iter().any(|it| wildcard::matches_stack(it, &stack.id)))
            && wildcard::matches_tags(tags, stack.tags.as_ref())
}

/// Whether the dashboard that these flags start shows the stack to this caller.
pub fn is_in_scope(flags: &Flags, caller: &Caller, stack: &StackFacts) -> bool {
    let Scope { account, region } = stack.listed_in();
    let is_reached =
        *account == caller.account || flags.org && stack.seen_by.as_ref() == Some(&caller.account);
    let is_listed = match &stack.stack_set {
        Some(_) if flags.stack_sets.is_empty() => true,
        None if flags.stacks.is_empty() && flags.tags.is_empty() => true,
        _ => is_selected(flags, stack),
    };
    is_reached && is_listed && caller.regions.contains(region)
}

/// Reads every file before it writes, so that a bad one leaves the history as it was.
fn import(history: &History, paths: &[PathBuf], now: Timestamp) -> Result<()> {
    let files: Vec<PathBuf> = paths.iter().map(|path| files_of(path)).flatten_ok().try_collect()?;
    let mut timelines: HashMap<StackId, Timeline> = HashMap::new();
    let mut listings = Vec::new();
    for file in &files {
        let snapshot =
            Snapshot::load(std::slice::from_ref(file)).wrap_err("Nothing was imported")?;
        let Some(reported_at) = snapshot.taken_at.filter(|_| snapshot.is_saved_report()) else {
            bail!(
                "Nothing was imported: {} is not a report. Save one with `cfndrift scan --format json`.",
                file.display()
            );
        };
        let assessment = &snapshot.assessment;
        // If the clock was set back during the scan, the listing can seem newer than its report.
        // The report's own stacks would then look deleted.
        let listing = assessment.full_listing.clone();
        listings.extend(
            listing.map(|it| FullListing { started_at: it.started_at.min(reported_at), ..it }),
        );
        let checks = assessment.stacks().map(|it| Timeline::of_listed(assessment, it, reported_at));
        for check in checks.flatten() {
            timelines.entry(check.stack.id.clone()).or_default().merge(check.imported());
        }
    }
    let (reports, stacks) =
        (text::count(files.len(), "report"), text::count(timelines.len(), "stack"));
    history.import(timelines.into_values().collect(), &listings, now)?;
    console::note(format_args!(
        "Imported {reports} on {stacks}. `cfndrift history` shows the result."
    ));
    Ok(())
}

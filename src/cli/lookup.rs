//! Finds the one stack, and the resource, that a command names.

use eyre::{Result, bail, eyre};
use itertools::Itertools;
use tokio::time::Instant;

use super::context::Context;
use super::{console, recording, today};
use crate::assess::accept::Rules;
use crate::assess::assess;
use crate::aws::clock;
use crate::catalog::live;
use crate::catalog::reference::ResourceReference;
use crate::engine::{self, Engine, Events, NameKinds, SweepMode};
use crate::model::{Assessment, Estate, Event, Resource, Stack, StackId};
use crate::text;

const NESTED_SHOWN: usize = 5;

/// A stack that has been listed, loaded and assessed, and the engine that reaches it.
pub struct LoadedStack {
    pub engine: Engine,

    pub assessment: Assessment,
    pub stack: StackId,
    pub estate: Estate,
    events: Events,
    rules: Rules,
}

/// What to read besides the stack's last results.
#[derive(Clone, Copy, Debug)]
pub enum Inspect {
    Nothing,
    /// A new check of the stack or of the resources named. Under `--cached` and `--read-only`, only
    /// the owners of additions, and live reads unless they are off.
    Stack,
    /// The owners and live reads of the one resource that is named.
    Resource,
}

pub async fn stack(context: &Context, name: &str, inspect: Inspect) -> Result<LoadedStack> {
    Ok(load(context, name, &[], NameKinds::Stack, inspect).await?.0)
}

/// Reads `STACK [LOGICAL_ID...]`, or a physical id in their place. Returns the logical ids.
pub async fn resources(
    context: &Context,
    name: &str,
    logical_ids: &[String],
) -> Result<(LoadedStack, Vec<String>)> {
    load(context, name, logical_ids, NameKinds::StackOrResource, Inspect::Stack).await
}

/// Reads `STACK LOGICAL_ID`, or a physical id in their place. Returns the logical id.
pub async fn resource(
    context: &Context,
    name: &str,
    logical_id: &Option<String>,
    inspect: Inspect,
) -> Result<(LoadedStack, String)> {
    let (found, mut logical_ids) =
        load(context, name, logical_id.as_slice(), NameKinds::StackOrResource, inspect).await?;
    let stack = &found.stack()?.name;
    // A bucket's policy has the bucket's physical id, but not its ARN.
    let is_holder =
        |id: &String| found.resource(id).is_ok_and(|it| !live::is_attachment(&it.resource_type));
    if logical_ids.len() > 1
        && ResourceReference::new(name).names_one_resource()
        && logical_ids.iter().any(is_holder)
    {
        for policy in logical_ids.extract_if(.., |id| !is_holder(id)) {
            console::note(format_args!("Its policy is a resource of its own: {stack} {policy}"));
        }
    }
    let logical_id = match &logical_ids[..] {
        [only] => found.resource(only)?.logical_id.clone(),
        [] => bail!("{stack} is a stack. Add the logical id of one of its resources."),
        several => bail!(
            "{name} is the id of {} in the stack {stack}. Give the stack and one logical id.",
            several.join(" and ")
        ),
    };
    Ok((found, logical_id))
}

async fn load(
    context: &Context,
    name: &str,
    logical_ids: &[String],
    kinds: NameKinds,
    inspect: Inspect,
) -> Result<(LoadedStack, Vec<String>)> {
    let (mut estate, rules) = (Estate::default(), context.rules()?);
    let started = Instant::now();
    let context = &context.in_region_of(name);
    let sessions = context.sessions().await?;
    sessions.sign_in().await;
    let (engine, mut events) = Engine::start(sessions, context.settings());
    let kinds = if logical_ids.is_empty() { kinds } else { NameKinds::Stack };
    let (stack, found) = engine::locate_as(&engine, &mut events, &mut estate, name, kinds).await?;
    let is_known = |estate: &Estate, id: &String| {
        estate.stacks.get(&stack).is_some_and(|stack| stack.resource(id).is_some())
    };
    if let Some(unknown) = logical_ids.iter().find(|id| !is_known(&estate, id))
        && let Err(failure) =
            engine::read_construct_paths(&engine, &mut events, &mut estate, &stack).await
        && unknown.contains('/')
    {
        bail!(
            "The construct path {unknown} cannot be looked up. {failure} Or give the logical id."
        );
    }
    let logical_id_of = |name: &String| {
        estate.stacks.get(&stack).map_or(&**name, |stack| stack.logical_id_of(name)).to_owned()
    };
    let logical_ids = logical_ids.iter().map(logical_id_of).chain(found).collect_vec();
    match (inspect, &logical_ids[..]) {
        (Inspect::Stack, _) => {
            match context.sweep_mode() {
                // The caller says which of them is unknown.
                _ if !logical_ids.iter().all(|id| is_known(&estate, id)) => {}
                SweepMode::Detect => {
                    console::note(format_args!("Checking {}…", stack.name()));
                    engine::check(&engine, &mut events, &mut estate, &stack, &logical_ids).await;
                }
                SweepMode::Cached => {
                    engine::inspect(&engine, &mut events, &mut estate, &stack, None).await
                }
            }
            recording::add_known(context, &mut estate, clock::at(started));
        }
        (Inspect::Resource, [only]) => {
            engine::inspect(&engine, &mut events, &mut estate, &stack, Some(only)).await;
        }
        _ => {}
    }
    let is_instance = Stack::new(stack.clone()).stack_set_name().is_some();
    if rules.name_units() && estate.units.is_empty() && (is_instance || context.flags.org) {
        let result = engine::read_organization(&engine, &mut events, &mut estate).await;
        if let Err(failure) = result {
            console::note(format_args!("warning: accept rules with `ou` do not apply. {failure}"));
        }
    }
    let mut assessment = assess(&estate, &rules, today());
    if matches!(inspect, Inspect::Stack) {
        recording::record(context, &mut assessment);
    }
    context.mask_headlines(&mut assessment);
    Ok((LoadedStack { engine, assessment, stack, estate, events, rules }, logical_ids))
}

impl LoadedStack {
    /// Takes events until `pick` gives a result. Call [`Self::assess`] to see what they changed.
    pub async fn wait_for<T>(&mut self, pick: impl FnMut(&Event) -> Option<T>) -> T {
        engine::run_until(std::future::pending(), &mut self.events, &mut self.estate, pick).await
    }

    pub fn assess(&mut self) {
        self.assessment = assess(&self.estate, &self.rules, today());
    }

    pub fn stack(&self) -> Result<&Stack> {
        self.assessment.stack(&self.stack).ok_or_else(|| eyre!("Stack {} has gone.", self.stack))
    }

    pub fn resource(&self, logical_id: &str) -> Result<&Resource> {
        let stack = self.stack()?;
        stack.resource(logical_id).ok_or_else(|| {
            let resources = || stack.resources.iter();
            let by_physical_id =
                resources().find(|it| it.physical_id.as_deref() == Some(logical_id));
            let meant = by_physical_id.map(|resource| resource.logical_id.as_str()).or_else(|| {
                let names = resources()
                    .flat_map(|known| [&*known.logical_id, known.name(), known.full_name()]);
                text::nearest(logical_id, names)
            });
            let nested = resources().filter_map(Resource::nested_stack_id);
            let nested = nested.map(|id| id.name().to_owned()).take(NESTED_SHOWN).join(", ");
            let remedy = match meant {
                Some(meant) => format!("Did you mean {meant}?"),
                None if !nested.is_empty() => {
                    format!("If it is in a nested stack, give that stack's name: {nested}.")
                }
                None => "Give the logical id that it has in the template.".to_owned(),
            };
            eyre!("Stack {} has no resource {logical_id}. {remedy}", stack.name)
        })
    }
}

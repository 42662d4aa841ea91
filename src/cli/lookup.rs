//! Finds the one stack, and the resource, that a command names.

use color_eyre::eyre::{Result, bail, eyre};
use itertools::Itertools;

use super::context::Context;
use super::{console, today};
use crate::assess::Assessor;
use crate::engine::{self, Engine, Events, NameKinds};
use crate::model::{Assessment, Estate, Event, Resource, Stack, StackId};
use crate::text;

const NESTED_SHOWN: usize = 5;

/// A stack that has been listed, loaded and assessed, and the engine that reaches it.
pub struct LoadedStack {
    pub engine: Engine,
    pub events: Events,
    pub assessment: Assessment,
    pub stack: StackId,
    assessor: Assessor,
}

/// What to read besides the stack's last results.
#[derive(Clone, Copy, Debug)]
pub enum Inspect {
    Nothing,
    /// The owners of additions, and live reads if they were asked for.
    Stack,
    /// The same for the one resource that is named.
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
    let (found, logical_ids) =
        load(context, name, logical_id.as_slice(), NameKinds::StackOrResource, inspect).await?;
    let stack = &found.stack()?.name;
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
    let sessions = context.sessions().await?;
    sessions.sign_in().await;
    let (engine, mut events) = Engine::start(sessions, context.settings());
    let kinds = if logical_ids.is_empty() { kinds } else { NameKinds::Stack };
    let (stack, found) = engine::locate_as(&engine, &mut events, &mut estate, name, kinds).await?;
    let logical_ids = [logical_ids, &found].concat();
    match (inspect, &logical_ids[..]) {
        (Inspect::Stack, _) => {
            engine::inspect(&engine, &mut events, &mut estate, &stack, None).await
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
    let (mut assessor, mut assessment) = (Assessor::from(estate), Assessment::default());
    assessor.set_rules(rules, today());
    assessor.refresh(&mut assessment);
    Ok((LoadedStack { engine, events, assessment, stack, assessor }, logical_ids))
}

impl LoadedStack {
    pub fn apply(&mut self, event: Event) {
        self.assessor.apply(event);
        self.assessor.refresh(&mut self.assessment);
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
                text::nearest(logical_id, resources().map(|it| it.logical_id.as_str()))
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

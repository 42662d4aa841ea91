//! Finds the one stack, and the resource, that a command names.

use color_eyre::eyre::{Result, eyre};
use itertools::Itertools;

use super::context::Context;
use super::today;
use crate::assess::Assessor;
use crate::engine::{self, Engine, Events};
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
pub enum Inspect<'a> {
    Nothing,
    /// The owners of additions, and live reads if they were asked for.
    Stack,
    /// The same for the resource with this logical id.
    Resource(&'a str),
}

pub async fn stack(context: &Context, name: &str, inspect: Inspect<'_>) -> Result<LoadedStack> {
    let (mut estate, rules) = (Estate::default(), context.rules()?);
    let sessions = context.sessions().await?;
    sessions.sign_in().await;
    let (engine, mut events) = Engine::start(sessions, context.settings());
    let stack = engine::locate(&engine, &mut events, &mut estate, name).await?;
    match inspect {
        Inspect::Nothing => {}
        Inspect::Stack => engine::inspect(&engine, &mut events, &mut estate, &stack, None).await,
        Inspect::Resource(logical_id) => {
            engine::inspect(&engine, &mut events, &mut estate, &stack, Some(logical_id)).await;
        }
    }
    let (mut assessor, mut assessment) = (Assessor::from(estate), Assessment::default());
    assessor.set_rules(rules, today());
    assessor.refresh(&mut assessment);
    Ok(LoadedStack { engine, events, assessment, stack, assessor })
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
                    format!("If it is in a nested stack, name that: {nested}.")
                }
                None => "Give the logical id that it has in the template.".to_owned(),
            };
            eyre!("Stack {} has no resource {logical_id}. {remedy}", stack.name)
        })
    }
}

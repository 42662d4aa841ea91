//! Matches the targets of a deployment to the stacks that are deployed.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use eyre::{Result, bail, eyre};
use itertools::Itertools;
use jiff::Timestamp;

use super::parameters::GivenParameters;
use super::target::Target;
use super::templates::TemplateFiles;
use super::{PredeployArgs, assembly};
use crate::assess;
use crate::aws::session::Sessions;
use crate::cli::context::Context;
use crate::cli::values;
use crate::model::{
    About, Assessment, Cause, Failure, ScanStepState, Scope, Stack, StackId, StackUpdate, wildcard,
};
use crate::template::update::{self, DeployedStack};

pub struct Plan {
    /// With the plan's stacks and regions in its flags.
    pub context: Context,
    pub notes: Vec<String>,
    targets: Vec<Target>,
    files: TemplateFiles,
    /// The regions of the targets that name none. Empty if no target names one.
    default_regions: Vec<String>,
}

impl Plan {
    pub fn new(args: &PredeployArgs, context: &Context) -> Result<Self> {
        args.names.iter().try_for_each(|name| check_name(name))?;
        let given = GivenParameters::read(&args.parameter, args.parameters.as_deref())?;
        // The configuration's selection is for scans, and must not leave out a stack of the app.
        let flagged = context.flags.stacks.iter().filter(|_| context.is_given("stack"));
        let names = args.names.iter().chain(flagged).cloned().collect_vec();
        let (mut files, mut notes) = (TemplateFiles::default(), Vec::new());
        let mut targets = match (&args.template, &args.assembly) {
            (None, Some(folder)) => assembly::targets(folder, &names, &mut files, &mut notes)?,
            (Some(_), None) if names.is_empty() => bail!(
                "Name the stack that the template is for: cfndrift predeploy STACK --template FILE"
            ),
            (Some(path), None) => {
                let template = files.load(path)?;
                names.into_iter().map(|name| Target::of_template(name, template.clone())).collect()
            }
            (None, None) => bail!(
                "Give the new template with --template FILE, or a CDK app with --assembly cdk.out."
            ),
            (Some(_), Some(_)) => bail!("Give --template or --assembly, and not both."),
        };
        notes.extend(given.assign(&mut targets)?);
        let mut context = context.clone();
        context.flags.stacks = targets.iter().map(|target| target.stack.clone()).unique().collect();
        Ok(Self { context, notes, targets, files, default_regions: Vec::new() })
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.paths()
    }

    /// Adds the regions that the targets name to those that are searched.
    pub async fn connect(&mut self, context: &Context) -> Result<Sessions> {
        let named = self.targets.iter().filter_map(|target| target.region.clone()).collect_vec();
        if named.is_empty() {
            return self.context.sessions().await;
        }
        if self.targets.iter().any(|target| target.region.is_none()) {
            self.default_regions.clone_from(&context.flags.regions);
            if self.default_regions.is_empty() {
                let profiles = context.sessions().await?.profiles();
                self.default_regions = profiles
                    .iter()
                    .filter_map(|profile| Some(profile.config.region()?.to_string()))
                    .collect();
            }
            if self.default_regions.is_empty() {
                bail!(
                    "A stack of the app names no region, and neither does the profile. Add --region."
                );
            }
        }
        self.context.flags.regions =
            self.default_regions.iter().cloned().chain(named).unique().collect();
        self.context.sessions().await
    }

    /// Leaves only the targets' stacks and those nested in them, and says which targets have none.
    pub fn narrow(&self, assessment: &mut Assessment) {
        let roots = self.roots(assessment).map(|(_, stack)| stack);
        let mut pending = roots.flat_map(|root| assessment.family(&root.id)).collect_vec();
        let mut kept = HashSet::new();
        while let Some(stack) = pending.pop() {
            if kept.insert(stack.id.clone()) {
                // An emulator may give a nested stack no `ParentId`.
                pending.extend(
                    stack.resources.iter().filter_map(|resource| assessment.nested_stack(resource)),
                );
            }
        }
        assessment.retain_stacks(|id| kept.contains(id));
        self.explain_missing_stacks(assessment);
    }

    fn explain_missing_stacks(&self, assessment: &mut Assessment) {
        let listed = assess::full_listing(&assessment.steps, Timestamp::MIN)
            .map(|listing| listing.scopes)
            .unwrap_or_default();
        let mut advice = HashMap::new();
        assessment.steps.retain(|step, state| match state {
            ScanStepState::Failed(failure) if assess::is_missing_name(step, failure) => {
                advice.insert(step.about.clone(), failure.message.clone());
                false
            }
            _ => true,
        });
        for target in &self.targets {
            let name = &target.stack;
            if assessment.existing_stacks().any(|stack| self.goes_to(target, stack)) {
                continue;
            }
            let scopes = listed.iter().filter(|scope| self.is_in(target, scope)).collect_vec();
            if !scopes.is_empty() && !is_stack_name(name) {
                let message = "No stack matches it, and a new stack cannot have this name. Use letters, digits and hyphens.";
                assessment
                    .add_problem(About::Named(name.clone()), Failure::new(Cause::Other, message));
            } else if !scopes.is_empty() {
                let advice = advice
                    .get(&About::SelectedName(format!("--stack {name}")))
                    .map_or("", String::as_str);
                let note =
                    format!("{name} is not deployed yet in {}. {advice}", scopes.iter().join(", "));
                assessment.notes.push(note.trim_end().to_owned());
            } else if !listed.is_empty() || assess::problems(assessment).is_empty() {
                let place = [&target.account, &target.region].into_iter().flatten().join("/");
                let message = format!(
                    "It goes to {place}, whose stacks were not listed. Add a --profile for that account, or --org with --member-role, or name only the other stacks."
                );
                assessment
                    .add_problem(About::Named(name.clone()), Failure::new(Cause::Other, message));
            }
        }
    }

    pub fn compare(
        &self,
        assessment: &Assessment,
        deployed: &HashMap<StackId, DeployedStack>,
    ) -> HashMap<StackId, StackUpdate> {
        let compare = |(target, stack): (&Target, &Stack)| {
            update::compare(&stack.id, &target.template, &target.arguments(stack), deployed)
        };
        self.roots(assessment).flat_map(compare).collect()
    }

    /// A pattern can also match the name of a stack that is nested in its own.
    fn roots<'a>(
        &'a self,
        assessment: &'a Assessment,
    ) -> impl Iterator<Item = (&'a Target, &'a Stack)> {
        let pairs = self.targets.iter().cartesian_product(assessment.stacks());
        pairs.filter(|(target, stack)| {
            self.goes_to(target, stack)
                && !assessment.ancestors(stack).any(|above| self.goes_to(target, above))
        })
    }

    fn goes_to(&self, target: &Target, stack: &Stack) -> bool {
        wildcard::matches_stack(&target.stack, &stack.id) && self.is_in(target, &stack.scope)
    }

    fn is_in(&self, target: &Target, scope: &Scope) -> bool {
        let is_default = |region: &String| region == "all" || *region == *scope.region;
        target.account.as_ref().is_none_or(|account| *account == *scope.account)
            && match &target.region {
                Some(region) => *region == *scope.region,
                None => {
                    self.default_regions.is_empty() || self.default_regions.iter().any(is_default)
                }
            }
    }
}

/// A second pair after `--parameter` arrives as a name, and may hold a secret.
fn check_name(name: &str) -> Result<()> {
    if name.contains('=') {
        bail!("Found KEY=VALUE in place of a stack's name. Put --parameter before each pair.");
    }
    values::stack(name).map(drop).map_err(|why| eyre!("{name} is not a stack's name: {why}."))
}

fn is_stack_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '-')
}

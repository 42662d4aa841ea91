//! Decides what a deployment would do to each finding, from three things: what was deployed, what
//! is live, and the new template.
//!
//! A finding is `kept` or `adopted` only on evidence. Anything else that is not known to be lost may
//! be overwritten.

mod decision;
mod neighbours;
mod value;

use std::collections::HashMap;

use itertools::Itertools;

use self::decision::{DriftedProperty, of_deleted, of_unexplained, some_of};
use self::neighbours::Neighbours;
use self::value::Place;
use super::verdict::equivalence::ResourceContext;
use crate::diff::evidence::{Examiner, ParsedDocuments};
use crate::model::DeploymentEffect::MayBeOverwritten;
use crate::model::{
    Assessment, Note, Prediction, Resource, ResourceUpdate, Scope, Stack, StackId, StackUpdate,
    Subject, UnknownUpdate,
};

/// Gives every finding its prediction, and makes the assessment that of a deployment.
pub fn predict(assessment: &mut Assessment, updates: &HashMap<StackId, StackUpdate>) {
    let neighbours = Neighbours::new(updates);
    let unread = ResourceUpdate::unknown("", UnknownUpdate::TemplateNotRead);
    assessment.is_predeploy = true;
    for stack in assessment.stacks.values_mut() {
        let update_of = |resource: &Resource| {
            updates.get(&stack.id).and_then(|all| all.get(&resource.logical_id)).unwrap_or(&unread)
        };
        for resource in &mut stack.resources {
            let update = update_of(resource);
            let predictions = predictions(&stack.id, &stack.scope, resource, update, &neighbours);
            for (finding, prediction) in resource.findings.iter_mut().zip(predictions) {
                finding.deployment = Some(Box::new(prediction));
            }
            resource.template = update.location.clone().map(Box::new);
        }
        let note = unchecked_note(stack, |resource| update_of(resource).is_touched());
        stack.notes = stack.notes.iter().cloned().chain(note).collect();
    }
}

/// For an assessment that also holds results of another command, so that all its drift counts.
pub fn forget_predictions(assessment: &mut Assessment) {
    assessment.is_predeploy = false;
    let resources = assessment.stacks.values_mut().flat_map(|stack| &mut stack.resources);
    resources
        .flat_map(|resource| &mut resource.findings)
        .for_each(|finding| finding.deployment = None);
}

/// One for each finding, in their order.
fn predictions(
    stack: &StackId,
    scope: &Scope,
    resource: &Resource,
    update: &ResourceUpdate,
    neighbours: &Neighbours,
) -> Vec<Prediction> {
    let documents = (!resource.findings.is_empty()).then(|| resource.documents());
    let documents = documents.as_ref().and_then(ParsedDocuments::of);
    let context = ResourceContext { scope, resource, documents: documents.as_ref() };
    let mut examiner = Examiner::new(documents.as_ref());
    let predictions = resource.findings.iter().map(|finding| {
        let ((effect, reason), value) = match &finding.subject {
            Subject::Deleted => {
                (of_deleted(update, neighbours.creating(&resource.resource_type)), None)
            }
            Subject::Unexplained => (of_unexplained(update), None),
            Subject::Difference(difference) => {
                let place = Place::new(context, difference, &examiner.examine(difference));
                let drift = DriftedProperty::new(
                    &resource.resource_type,
                    difference,
                    place,
                    update,
                    finding.basis.is_template(),
                );
                let mut decision = drift.decide();
                if decision.0.is_harmless()
                    && let Some(other) = neighbours.writing(stack, resource, difference)
                {
                    decision = (
                        MayBeOverwritten,
                        format!(
                            "The deployment changes {other}, which may write to the same place."
                        ),
                    );
                }
                (decision, drift.new_value())
            }
        };
        Prediction { effect, value, reason, codify: None }
    });
    predictions.collect()
}

/// Drift on these would be lost with no finding to show it.
fn unchecked_note(stack: &Stack, is_touched: impl Fn(&Resource) -> bool) -> Option<Note> {
    let is_unchecked =
        |resource: &&Resource| resource.blocking_gap().is_some() && !resource.is_nested_stack();
    let resources = stack
        .resources
        .iter()
        .filter(is_unchecked)
        .filter(|resource| is_touched(resource))
        .collect_vec();
    let names = some_of(resources.iter().map(|resource| resource.name()));
    (!resources.is_empty()).then(|| Note {
        resources: resources.iter().map(|resource| resource.logical_id.clone()).collect(),
        text: format!("The deployment may change what was not checked, and so overwrite drift that is not known: {names}."),
    })
}

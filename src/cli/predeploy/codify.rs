//! Gives each finding at risk the `codify` command that keeps it.

use std::collections::HashMap;

use crate::catalog::models::CODE_HASH;
use crate::catalog::values::{are_alike, parse_reported};
use crate::cli::context::Context;
use crate::cli::inquire;
use crate::fix::quote;
use crate::model::{
    Assessment, Difference, DifferenceKind, Finding, Likelihood, Stack, StackId, StackUpdate,
};

/// The CDK's templates are generated, so for those `codify` prints the values to write.
pub fn add_commands(
    assessment: &mut Assessment,
    updates: &HashMap<StackId, StackUpdate>,
    context: &Context,
    is_from_cdk: bool,
) {
    let has_one_account = assessment.callers.len() == 1 && !context.flags.org;
    for Stack { id, name, scope, resources, .. } in assessment.stacks.values_mut() {
        let stack = quote(if has_one_account { name } else { id.as_str() });
        for resource in resources {
            let update = updates.get(id).and_then(|all| all.get(&resource.logical_id));
            if update.is_some_and(|update| update.removed == Likelihood::Yes) {
                continue;
            }
            let place = resource
                .template
                .as_ref()
                .filter(|_| !is_from_cdk && resource.construct_path.is_none());
            let arguments = format!("codify {stack} {}", quote(&resource.logical_id));
            for finding in resource.findings.iter_mut().filter(|finding| finding.is_at_risk()) {
                let Some(difference) =
                    finding.difference().filter(|found| !found.path.keys().eq([CODE_HASH]))
                else {
                    continue;
                };
                let template = place
                    .filter(|_| !has_third_value(finding, difference))
                    .map(|place| template_flag(&place.file));
                let arguments = arguments.clone() + &template.unwrap_or_default();
                if let Some(prediction) = &mut finding.deployment {
                    prediction.codify =
                        Some(inquire::cfndrift_command(context, &arguments, Some(&scope.region)));
                }
            }
        }
    }
}

/// `codify` leaves such a value in a local file alone, so it is given the deployed template.
fn has_third_value(finding: &Finding, difference: &Difference) -> bool {
    let deployed =
        if difference.kind == DifferenceKind::Add { "null" } else { &difference.expected };
    let new = finding.deployment.as_ref().and_then(|prediction| prediction.value.as_deref());
    finding.basis.is_template()
        && new.is_some_and(|new| !are_alike(&parse_reported(new), &parse_reported(deployed)))
}

fn template_flag(file: &str) -> String {
    let separator = if file.starts_with('-') { '=' } else { ' ' };
    format!(" --template{separator}{}", quote(file))
}

//! The rule for `undo`: what its script would do to the estate.

use cfndrift::internal::sim::Simulator;

use super::estate::{Aspect, Estate, Part, Resource};
use super::rules::{Breach, Rule};

const REMOVING_CALLS: [&str; 5] = [" delete-", " detach-", " revoke-", " unsubscribe", " remove-"];
const POLICY_CALLS: [&str; 3] = ["-bucket-policy", "--attribute-name Policy", r#"'{"Policy":"#];

/// `accepted` is the logical id of which a rule accepts every difference.
pub fn judge(
    script: &str,
    estate: &Estate,
    aws: &Simulator,
    accepted: Option<&str>,
) -> Vec<Breach> {
    let (mut breaches, mut resource) = (Vec::new(), None);
    for line in script.lines() {
        if let Some((id, _)) = line.strip_prefix("# ").and_then(|comment| comment.split_once(':'))
            && id.starts_with("Item")
        {
            resource = Some(estate.resource(id));
        }
        let Some(resource) = resource.filter(|_| line.starts_with(['a', '('])) else { continue };
        let mut breach = |kind: &str| breaches.push(Breach::new(Rule::UndoIsSafe, kind, line));
        if !line.contains("--profile ") && !script.contains("sts get-caller-identity") {
            breach("a command can reach any account");
        }
        if accepted == Some(&resource.id) && !line.contains(" authorize-") {
            breach("a command undoes what is accepted");
        }
        if REMOVING_CALLS.iter().any(|call| line.contains(call))
            && declared_items(resource, estate, aws)
                .iter()
                .any(|item| line.contains(&format!("{item} ")))
        {
            breach("a command removes a declared item");
        }
        let holder = resource.attached_to.as_ref().map_or(&resource.id, |part| &part.holder);
        let policies = estate.attachments(&Part { holder: holder.clone(), aspect: Aspect::Policy });
        if POLICY_CALLS.iter().any(|call| line.contains(call))
            && resource.attached_to.is_none()
            && !policies.is_empty()
        {
            breach("a command replaces a declared policy");
        }
    }
    breaches
}

/// The words by which a command would name each item that is declared on the holder.
fn declared_items(holder: &Resource, estate: &Estate, aws: &Simulator) -> Vec<String> {
    let attachments = estate
        .present()
        .filter(|other| other.attached_to.as_ref().is_some_and(|part| part.holder == holder.id));
    let name = |attachment: &Resource| {
        let properties = &attachment.properties;
        let named =
            properties["PolicyName"].as_str().or(properties["DestinationCidrBlock"].as_str());
        match (named, properties["FromPort"].as_u64()) {
            (Some(name), _) => format!(" {name}"),
            (_, Some(port)) => format!("--port {port}"),
            _ => aws.physical_id(&estate.stacks[attachment.stack].name, &attachment.id),
        }
    };
    let inline = ["--policy-name own", "AWSXrayWriteOnlyAccess", "--port 443"].map(str::to_owned);
    attachments
        .filter(|attachment| {
            attachment.attached_to.as_ref().is_some_and(|part| part.aspect != Aspect::Policy)
        })
        .map(name)
        .chain(inline)
        .collect()
}

//! Attached, inline, trust and managed policies.

use serde_json::Value;

use super::{Pair, Refusal, Step, Steps, Target};
use crate::fix::deviation::{Deviation, bare, reported};

pub(super) fn undo(target: &Target, it: &Deviation) -> Steps {
    let id = target.id()?;
    let kind = target.resource.resource_type.trim_start_matches("AWS::IAM::").to_lowercase();
    match (kind.as_str(), it.key(0).unwrap_or_default()) {
        ("role" | "user" | "group", "ManagedPolicyArns") => {
            attachments(target, it, |verb, policy| attachment(target, verb, &kind, id, policy))
        }
        ("managedpolicy", holders @ ("Roles" | "Users" | "Groups")) => {
            let kind = holders.trim_end_matches('s').to_lowercase();
            attachments(target, it, |verb, holder| attachment(target, verb, &kind, holder, id))
        }
        ("role" | "user" | "group", "Policies") => inline_policies(target, it, &kind),
        ("role", "AssumeRolePolicyDocument") => {
            let command = (target.access.aws("iam update-assume-role-policy"))
                .word("role-name", id)
                .json("policy-document", &document(&target.declared(it)?)?);
            Ok(vec![Step::new("Restore the trust policy", command)?])
        }
        ("managedpolicy", "PolicyDocument") => {
            let command = (target.access.aws("iam create-policy-version"))
                .word("policy-arn", id)
                .json("policy-document", &document(&target.declared(it)?)?)
                .syntax("--set-as-default");
            Ok(vec![Step::new("Restore the policy, as a new default version", command)?])
        }
        _ => Err(Refusal::Unsupported),
    }
}

#[derive(Clone, Copy)]
enum Verb {
    Attach,
    Detach,
}

fn attachments(
    target: &Target,
    it: &Deviation,
    step: impl Fn(Verb, &str) -> Result<Step, Refusal>,
) -> Steps {
    let Pair { expected, actual } = target.elements(it)?;
    let attached = expected.iter().map(|name| (Verb::Attach, name));
    let names = attached.chain(actual.iter().map(|name| (Verb::Detach, name)));
    names.map(|(verb, name)| step(verb, &bare(&target.usable("", name)?))).collect()
}

fn attachment(
    target: &Target,
    verb: Verb,
    kind: &str,
    holder: &str,
    policy: &str,
) -> Result<Step, Refusal> {
    let name = policy.rsplit('/').next().unwrap_or(policy);
    let (verb, label) = match verb {
        Verb::Attach => ("attach", format!("Attach {name} to the {kind} {holder} again")),
        Verb::Detach => ("detach", format!("Detach {name} from the {kind} {holder}")),
    };
    let command = target.access.aws(&format!("iam {verb}-{kind}-policy"));
    Step::new(label, command.word(&format!("{kind}-name"), holder).word("policy-arn", policy))
}

fn inline_policies(target: &Target, it: &Deviation, kind: &str) -> Steps {
    let Pair { expected, actual } = target.elements(it)?;
    let command = |verb, policy: &Value| {
        let name = policy["PolicyName"].as_str().ok_or(Refusal::Incomplete)?.to_owned();
        let command = target.access.aws(&format!("iam {verb}-{kind}-policy"));
        Ok((command.word(&format!("{kind}-name"), target.id()?).word("policy-name", &name), name))
    };
    let restored = expected.iter().map(|policy| {
        let (command, name) = command("put", policy)?;
        let document = document(&target.usable("", &policy["PolicyDocument"])?)?;
        Step::new(
            format!("Restore the inline policy {name}"),
            command.json("policy-document", &document),
        )
    });
    let is_added =
        |policy: &&Value| expected.iter().all(|it| it["PolicyName"] != policy["PolicyName"]);
    let deleted = actual.iter().filter(is_added).map(|policy| {
        let (command, name) = command("delete", policy)?;
        Step::new(format!("Delete the inline policy {name}"), command)
    });
    restored.chain(deleted).collect()
}

/// AWS reports a policy as an object or as JSON in a string.
fn document(policy: &Value) -> Result<Value, Refusal> {
    Some(reported(&bare(policy))).filter(Value::is_object).ok_or(Refusal::Incomplete)
}

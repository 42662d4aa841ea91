//! Attached, inline, trust and managed policies.

use serde_json::Value;

use super::{ExpectedAndActual, NoUndoReason, UndoResult, UndoStep, UndoTarget};
use crate::fix::drifted_value::{DriftedValue, parse_reported, plain_text};

pub(super) fn undo(target: &UndoTarget, it: &DriftedValue) -> UndoResult {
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
        ("user", "LoginProfile") if it.path().len() == 1 && it.expected.value.is_none() => {
            let command = target.cli.aws("iam delete-login-profile").word("user-name", id);
            let doubt = "Deleting the password cannot be undone.".to_owned();
            Ok(vec![UndoStep {
                doubt: Some(doubt),
                ..UndoStep::new("Delete the password", command)?
            }])
        }
        ("role", "AssumeRolePolicyDocument") => {
            let command = (target.cli.aws("iam update-assume-role-policy"))
                .word("role-name", id)
                .json("policy-document", &document(&target.declared(it)?)?);
            Ok(vec![UndoStep::new("Restore the trust policy", command)?])
        }
        ("managedpolicy", "PolicyDocument") => {
            let command = (target.cli.aws("iam create-policy-version"))
                .word("policy-arn", id)
                .json("policy-document", &document(&target.declared(it)?)?)
                .syntax("--set-as-default");
            let step = UndoStep::new("Restore the policy, as a new default version", command)?;
            Ok(vec![step.warning(
                "IAM keeps at most five versions of a policy. If this fails with LimitExceeded, \
                 delete an old version that is not the default, and run it again.",
            )])
        }
        _ => Err(NoUndoReason::Unsupported),
    }
}

#[derive(Clone, Copy)]
enum AttachmentChange {
    Attach,
    Detach,
}

fn attachments(
    target: &UndoTarget,
    it: &DriftedValue,
    step: impl Fn(AttachmentChange, &str) -> Result<UndoStep, NoUndoReason>,
) -> UndoResult {
    let ExpectedAndActual { expected, actual } = target.elements(it)?;
    let attached = expected.iter().map(|name| (AttachmentChange::Attach, name));
    let names = attached.chain(actual.iter().map(|name| (AttachmentChange::Detach, name)));
    names.map(|(verb, name)| step(verb, &plain_text(&target.printable("", name)?))).collect()
}

fn attachment(
    target: &UndoTarget,
    verb: AttachmentChange,
    kind: &str,
    holder: &str,
    policy: &str,
) -> Result<UndoStep, NoUndoReason> {
    let name = policy.rsplit('/').next().unwrap_or(policy);
    let (verb, label) = match verb {
        AttachmentChange::Attach => {
            ("attach", format!("Attach {name} to the {kind} {holder} again"))
        }
        AttachmentChange::Detach => ("detach", format!("Detach {name} from the {kind} {holder}")),
    };
    let command = target.cli.aws(&format!("iam {verb}-{kind}-policy"));
    UndoStep::new(label, command.word(&format!("{kind}-name"), holder).word("policy-arn", policy))
}

fn inline_policies(target: &UndoTarget, it: &DriftedValue, kind: &str) -> UndoResult {
    let ExpectedAndActual { expected, actual } = target.elements(it)?;
    let command = |verb, policy: &Value| {
        let name = policy["PolicyName"].as_str().ok_or(NoUndoReason::Incomplete)?.to_owned();
        let command = target.cli.aws(&format!("iam {verb}-{kind}-policy"));
        Ok((command.word(&format!("{kind}-name"), target.id()?).word("policy-name", &name), name))
    };
    let restored = expected.iter().map(|policy| {
        let (command, name) = command("put", policy)?;
        let document = document(&target.printable("", &policy["PolicyDocument"])?)?;
        UndoStep::new(
            format!("Restore the inline policy {name}"),
            command.json("policy-document", &document),
        )
    });
    let is_added =
        |policy: &&Value| expected.iter().all(|it| it["PolicyName"] != policy["PolicyName"]);
    let deleted = actual.iter().filter(is_added).map(|policy| {
        let (command, name) = command("delete", policy)?;
        UndoStep::new(format!("Delete the inline policy {name}"), command)
    });
    restored.chain(deleted).collect()
}

/// AWS reports a policy as an object or as JSON in a string.
pub(super) fn document(policy: &Value) -> Result<Value, NoUndoReason> {
    Some(parse_reported(&plain_text(policy)))
        .filter(Value::is_object)
        .ok_or(NoUndoReason::Incomplete)
}

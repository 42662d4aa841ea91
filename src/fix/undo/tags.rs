//! Tags, which each service sets in its own way.

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::{ExpectedAndActual, NoUndoReason, UndoResult, UndoStep, UndoTarget};
use crate::fix::drifted_value::{DriftedValue, plain_text};
use crate::fix::{service, shell};

type TagValues = IndexMap<String, Value>;

pub(super) fn undo(target: &UndoTarget, it: &DriftedValue) -> UndoResult {
    let ExpectedAndActual { expected, actual } = drifted(target, it)?;
    let is_ours = |key: &&String| !key.starts_with("aws:");
    if !expected.keys().chain(actual.keys()).any(|key| is_ours(&key)) {
        return Err(NoUndoReason::ReservedTag);
    }
    let restored = expected.iter().filter(|(key, it)| is_ours(key) && actual.get(*key) != Some(it));
    let restored = restored
        .map(|(key, value)| step(target, key, Some(&plain_text(&target.printable(key, value)?))));
    let added = actual.keys().filter(|key| is_ours(key) && !expected.contains_key(*key));
    restored.chain(added.map(|key| step(target, key, None))).collect()
}

/// Tags are a list of `Key` and `Value` in most types, and a map in a few.
fn drifted(
    target: &UndoTarget,
    it: &DriftedValue,
) -> Result<ExpectedAndActual<TagValues>, NoUndoReason> {
    let tags = |value: Option<Value>| match (value, it.key(1), it.path().len()) {
        (None, ..) => Ok(TagValues::new()),
        (Some(value), Some(key), 2) => Ok(TagValues::from([(key.to_owned(), value)])),
        (Some(Value::Object(map)), None, 1) => Ok(map.into_iter().collect()),
        (Some(Value::Array(list)), None, 1) => list.iter().map(tag).collect(),
        (Some(element), None, _) => Ok(TagValues::from([tag(&element)?])),
        _ => Err(NoUndoReason::Incomplete),
    };
    let ExpectedAndActual { expected, actual } = target.around(it, it.path().len().min(2))?;
    Ok(ExpectedAndActual { expected: tags(expected)?, actual: tags(actual)? })
}

fn tag(element: &Value) -> Result<(String, Value), NoUndoReason> {
    let key = element.get("Key").ok_or(NoUndoReason::Incomplete)?;
    Ok((plain_text(key), element.get("Value").cloned().unwrap_or_else(|| json!(""))))
}

/// Sets a tag, or without a value removes it.
fn step(target: &UndoTarget, key: &str, value: Option<&str>) -> Result<UndoStep, NoUndoReason> {
    let label = format!("{} the tag {key}", if value.is_some() { "Restore" } else { "Remove" });
    let (id, aws) = (target.id()?, |operation| target.cli.aws(operation));
    let arn = || service::arn(target.resource, &target.cli.scope).ok_or(NoUndoReason::Unsupported);
    let (keys, map) = (json!([key]), json!({ key: value }));
    let list = json!([{ "Key": key, "Value": value }]);
    let resource_type = target.resource.resource_type.as_str();
    let is_ec2 = service::namespace(resource_type) == Some("EC2") && is_ec2_id(id);
    let command = match (resource_type, value) {
        ("AWS::S3::Bucket", _) => {
            let added = value.map(|_| format!(" + {list}")).unwrap_or_default();
            return UndoStep::if_literal(
                label,
                shell::read_modify_write(
                    aws("s3api get-bucket-tagging").word("bucket", id),
                    &format!(
                        "{{TagSet: (.TagSet | map(select(.Key == {} | not)){added})}}",
                        json!(key)
                    ),
                    aws("s3api put-bucket-tagging").word("bucket", id),
                    "tagging", ), ).map(|step| step.warning("If the bucket uses attribute-based access control, S3 refuses this call. Use `aws s3control tag-resource` or `untag-resource` then."));
        }
        (_, Some(_)) if is_ec2 => aws("ec2 create-tags").word("resources", id).json("tags", &list),
        (_, None) if is_ec2 => {
            aws("ec2 delete-tags").word("resources", id).json("tags", &json!([{ "Key": key }]))
        }
        ("AWS::SQS::Queue", Some(_)) => {
            aws("sqs tag-queue").word("queue-url", id).json("tags", &map)
        }
        ("AWS::SQS::Queue", None) => {
            aws("sqs untag-queue").word("queue-url", id).json("tag-keys", &keys)
        }
        ("AWS::IAM::Role", Some(_)) => {
            aws("iam tag-role").word("role-name", id).json("tags", &list)
        }
        ("AWS::IAM::Role", None) => {
            aws("iam untag-role").word("role-name", id).json("tag-keys", &keys)
        }
        ("AWS::IAM::User", Some(_)) => {
            aws("iam tag-user").word("user-name", id).json("tags", &list)
        }
        ("AWS::IAM::User", None) => {
            aws("iam untag-user").word("user-name", id).json("tag-keys", &keys)
        }
        ("AWS::Lambda::Function", Some(_)) => {
            aws("lambda tag-resource").word("resource", &arn()?).json("tags", &map)
        }
        ("AWS::Lambda::Function", None) => {
            aws("lambda untag-resource").word("resource", &arn()?).json("tag-keys", &keys)
        }
        _ if service::is_global(resource_type) => return Err(NoUndoReason::Unsupported),
        _ => {
            let (operation, flag, tags) = match value {
                Some(_) => ("resourcegroupstaggingapi tag-resources", "tags", map),
                None => ("resourcegroupstaggingapi untag-resources", "tag-keys", keys),
            };
            let command = aws(operation).word("resource-arn-list", &arn()?).json(flag, &tags);
            return UndoStep::if_literal(
                label,
                shell::failing_on(command, "FailedResourcesMap.*.ErrorMessage"),
            );
        }
    };
    UndoStep::new(label, command)
}

/// Some EC2 types have an address or a name for a physical id, which tagging does not take.
fn is_ec2_id(id: &str) -> bool {
    id.rsplit_once('-').is_some_and(|(_, digits)| {
        digits.len() >= 8 && digits.chars().all(|digit| digit.is_ascii_hexdigit())
    })
}

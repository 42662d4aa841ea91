//! Undoes a change to any type, with a JSON patch for Cloud Control's `UpdateResource`.
//!
//! The patch first tests the live values, so it fails if they have moved since the check. Cloud
//! Control reads the model, patches it and writes all of it back, which loses what it cannot read.

use std::cmp::Reverse;

use itertools::Itertools;
use serde_json::{Value, json};

use super::{NoUndoReason, UndoResult, UndoStep, UndoTarget};
use crate::assess::models::removal_may_weaken;
use crate::catalog::defaults::Defaults;
use crate::catalog::models::{CODE_HASH, SECRET};
use crate::catalog::rule_table::PropertySite;
use crate::catalog::schema::{self, SchemaFlag, TypeFlag};
use crate::catalog::values::{includes, is_empty};
use crate::fix::drifted_value::{DriftedValue, child, lookup, plain_text};
use crate::fix::shell;
use crate::model::{PropertyPath, Segment, Source};
use crate::{diff, mask};

/// A property whose name has one of these endings counts instances, nodes or workers.
const CAPACITY_SUFFIXES: [&str; 24] = [
    "CacheClusters",
    "Capacity",
    "ClusterSize",
    "CopyCount",
    "DesiredSize",
    "Hosts",
    "InstanceCount",
    "Instances",
    "InstancesCount",
    "MasterCount",
    "MaxSize",
    "NodeCount",
    "NodeGroupCount",
    "NodeGroups",
    "Nodes",
    "PoolSize",
    "ReplicaCount",
    "Replicas",
    "Schedulers",
    "vCpus",
    "WarmCount",
    "Webservers",
    "WorkerCount",
    "Workers",
];

/// Write-only properties that an update leaves as they are.
const KEPT: [&str; 7] = [
    "AWS::ECR::Repository/EmptyOnDelete",
    "AWS::KMS::Key/BypassPolicyLockoutSafetyCheck",
    "AWS::KMS::Key/PendingWindowInDays",
    "AWS::Lambda::Function/Code",
    "AWS::Lambda::Function/PublishToLatestPublished",
    "AWS::S3::Bucket/AccessControl",
    "AWS::SNS::Subscription/Region",
];
/// Write-only properties that are safe to send again, and are lost otherwise.
const SENT_AGAIN: [&str; 9] = [
    "AWS::ApiGatewayV2::Route/AuthorizerId",
    "AWS::ApiGatewayV2::Route/RequestParameters",
    "AWS::ECS::Service/ServiceConnectConfiguration",
    "AWS::ECS::Service/VolumeConfigurations",
    "AWS::Lambda::Function/SnapStart",
    "AWS::SSM::Parameter/AllowedPattern",
    "AWS::SSM::Parameter/Description",
    "AWS::SSM::Parameter/Policies",
    "AWS::SSM::Parameter/Tier",
];
/// The starts of words in the names of properties whose removal or reduction deletes data.
const HOLD_DATA: [&str; 9] =
    ["index", "replica", "retention", "shard", "storage", "stream", "volume", "node", "device"];
/// Likewise of those that delete data when they are set.
const EXPIRE_DATA: [&str; 4] = ["expiration", "lifecycle", "live", "retention"];

/// The operations for one drifted value.
struct Edit {
    path: Vec<Segment>,
    test: Option<Value>,
    write: Value,
    /// Why it may do harm.
    doubt: Option<String>,
}

struct Patcher<'a> {
    target: &'a UndoTarget<'a>,
    resource_type: &'a str,
    identifier: &'a str,
    model: Value,
    declared: Option<Value>,
}

/// One command for all the values that have none of their service's own, but for the doubtful ones.
pub(super) fn undo(target: &UndoTarget, it: &DriftedValue) -> UndoResult {
    let patcher = Patcher::new(target).ok_or(NoUndoReason::Unsupported)?;
    let is_alone = patcher.edit(it)?.doubt.is_some() || target.takes_doubtful;
    let values = target.wanted().filter(|other| match is_alone {
        true => std::ptr::eq(other.finding, it.finding),
        false => target.own_command(other).is_err_and(|reason| reason.allows_patch()),
    });
    let edits = values.filter_map(|value| patcher.edit(value).ok());
    Ok(vec![patcher.step(edits.filter(|edit| is_alone || edit.doubt.is_none()).collect())?])
}

/// Sends a request of Cloud Control's, and waits for its result.
pub(super) fn request(target: &UndoTarget, operation: &str, input: &Value) -> Option<String> {
    // Version 1 of the AWS CLI would fetch an identifier that is a URL, but not from inside JSON.
    let start = target.cli.aws(&format!("cloudcontrol {operation}")).request(input);
    let wait = target.cli.aws("cloudcontrol wait resource-request-success");
    shell::with_result(start, "ProgressEvent.RequestToken", wait, "request-token")
}

impl<'a> Patcher<'a> {
    fn new(target: &'a UndoTarget) -> Option<Self> {
        let (resource_type, read) =
            (target.resource.resource_type.as_str(), &target.resource.model()?.observation);
        let model = diff::embedded(&read.reply.as_ref().ok()?.properties)?;
        let declared = diff::embedded(&read.declared).filter(|_| read.is_declared_whole);
        (schema::has(resource_type, TypeFlag::Updatable) && resource_type != SECRET).then_some(
            Self { target, resource_type, identifier: &read.identifier, model, declared },
        )
    }

    fn edit(&self, it: &DriftedValue) -> Result<Edit, NoUndoReason> {
        let keys =
            it.path().iter().enumerate().filter_map(|(depth, _)| it.key(depth)).collect_vec();
        let site = PropertySite { resource_type: self.resource_type, keys };
        if site.keys == [CODE_HASH] {
            return Err(NoUndoReason::Code);
        } else if site.has(SchemaFlag::CreateOnly) {
            return Err(NoUndoReason::CreateOnly);
        } else if site.has(SchemaFlag::WriteOnly) || site.has(SchemaFlag::ReadOnly) {
            return Err(NoUndoReason::Unsupported);
        }
        let mut path = self.in_model(&it.actual.path).ok_or(NoUndoReason::Incomplete)?;
        let found = lookup(&self.model, &path).ok_or(NoUndoReason::Incomplete)?;
        let default = || Defaults::of(self.resource_type)?.at(&site.keys)?.value.as_ref()?.get();
        let expected = it
            .expected
            .value
            .as_ref()
            .or_else(default)
            .map(|value| self.printable(it, value))
            .transpose()?;
        let (test, write) = match (&it.actual.value, expected) {
            (Some(actual), expected) => {
                self.printable(it, actual)?;
                // A value that the model has more of is removed whole, but not replaced.
                if !includes(found, actual) || expected.is_some() && !includes(actual, found) {
                    return Err(NoUndoReason::Incomplete);
                }
                let write = match expected {
                    Some(value) => operation("replace", &path, Some(typed_like(value, found))),
                    None => operation("remove", &path, None),
                };
                (Some(operation("test", &path, Some(self.printable(it, found)?))), write)
            }
            (None, Some(value)) => {
                let parent = Some(found).filter(|_| !path.is_empty());
                let test = parent.and_then(|parent| self.printable_at(&path, parent).ok());
                let test = test.map(|parent| operation("test", &path, Some(parent)));
                let last = match (found, it.expected.path.last()) {
                    (Value::Array(_), _) => "-",
                    (Value::Object(members), Some(Segment::Key(key)))
                        if members.get(key).is_none_or(is_empty) =>
                    {
                        key
                    }
                    _ => return Err(NoUndoReason::Incomplete),
                };
                path.push(Segment::Key(last.to_owned()));
                (test, operation("add", &path, Some(value)))
            }
            (None, None) => return Err(NoUndoReason::Incomplete),
        };
        Ok(Edit { path, test, write, doubt: harm(&site, it) })
    }

    /// The place in the model for one in the actual document, whose lists may be in another order.
    fn in_model(&self, path: &[Segment]) -> Option<Vec<Segment>> {
        let [_, shown] = self.target.drift.documents.as_ref()?;
        let (mut shown, mut model, mut found) = (shown, &self.model, Vec::new());
        for step in path {
            shown = child(shown, step)?;
            let step = match (step, model) {
                (Segment::Index(_), Value::Array(elements)) => Segment::Index(
                    elements.iter().positions(|it| includes(it, shown)).exactly_one().ok()?,
                ),
                _ => step.clone(),
            };
            model = child(model, &step)?;
            found.push(step);
        }
        Some(found)
    }

    fn printable(&self, it: &DriftedValue, value: &Value) -> Result<Value, NoUndoReason> {
        let value = self.printable_at(it.path(), value)?;
        if it.finding.secret && !self.target.reveal { Err(NoUndoReason::Secret) } else { Ok(value) }
    }

    fn printable_at(&self, path: &[Segment], value: &Value) -> Result<Value, NoUndoReason> {
        let path = PropertyPath::of(path);
        self.target.printable("", &path.to_string().into())?;
        let value = self.target.printable(&path, value)?;
        let is_variable = mask::variable(self.resource_type, &path, &plain_text(&value)).is_some();
        if is_variable && !self.target.reveal { Err(NoUndoReason::Secret) } else { Ok(value) }
    }

    fn step(&self, mut edits: Vec<Edit>) -> Result<UndoStep, NoUndoReason> {
        // From the end, so that a removal moves nothing that is still to be changed.
        edits.sort_by_key(|edit| Reverse(edit.path.clone()));
        let mut tests = edits
            .iter()
            .filter_map(|edit| edit.test.clone())
            .unique_by(Value::to_string)
            .collect_vec();
        if tests.is_empty() {
            // No test can say that a property is absent. This one at least names the resource.
            let name = schema::identifier(self.resource_type)
                .into_iter()
                .find_map(|key| Some((key, self.model.get(key)?)));
            let name = name.filter(|(key, value)| self.target.printable(key, value).is_ok());
            tests.extend(name.map(|(key, value)| {
                operation("test", &[Segment::Key(key.to_owned())], Some(value.clone()))
            }));
        }
        self.target.printable("", &self.identifier.into())?;
        let (sent_again, lost) = self.write_only();
        let patch: Value = tests
            .into_iter()
            .chain(edits.iter().map(|edit| edit.write.clone()))
            .chain(sent_again)
            .collect();
        let input = json!({ "TypeName": self.resource_type, "Identifier": self.identifier, "PatchDocument": patch.to_string() });
        let properties =
            edits.iter().filter_map(|edit| edit.path.first()).rev().unique().join(", ");
        let mut step = UndoStep::if_literal(
            format!("Restore {properties}"),
            request(self.target, "update-resource", &input),
        )?;
        if edits.iter().any(|edit| {
            edit.write["op"] == "remove" && matches!(edit.path.last(), Some(Segment::Key(_)))
        }) {
            step = step.warning("Some types ignore the removal of a property and report success. Check it again afterwards.");
        }
        step.is_printable = true;
        step.doubt = lost.or_else(|| edits.into_iter().find_map(|edit| edit.doubt));
        Ok(step)
    }

    /// The operations that send the declared write-only properties again, and a doubt if one cannot be.
    fn write_only(&self) -> (Vec<Value>, Option<String>) {
        let Some(Value::Object(declared)) = &self.declared else {
            return (
                Vec::new(),
                Some(
                    "The update may lose a write-only property, and the template was not read."
                        .to_owned(),
                ),
            );
        };
        let (mut operations, mut doubt) = (Vec::new(), None);
        for (key, value) in declared {
            let (name, site) = (
                format!("{}/{key}", self.resource_type),
                PropertySite::root(self.resource_type).child(key),
            );
            if KEPT.contains(&name.as_str())
                || site.has(SchemaFlag::CreateOnly)
                || !has_write_only(&site, value)
            {
                continue;
            }
            let path = [Segment::Key(key.clone())];
            match self
                .printable_at(&path, value)
                .ok()
                .filter(|_| SENT_AGAIN.contains(&name.as_str()))
            {
                Some(value) => operations.push(operation("add", &path, Some(value))),
                None => {
                    doubt = Some(format!(
                        "The update may lose or apply again the template's {key}, which AWS does not read back."
                    ))
                }
            }
        }
        (operations, doubt)
    }
}

fn has_write_only(site: &PropertySite<'_>, value: &Value) -> bool {
    site.has(SchemaFlag::WriteOnly)
        || match value {
            Value::Array(elements) => elements.iter().any(|element| has_write_only(site, element)),
            Value::Object(members) => {
                members.iter().any(|(key, member)| has_write_only(&site.child(key), member))
            }
            _ => false,
        }
}

/// Why putting this value back may replace the resource, delete data or terminate instances.
fn harm(site: &PropertySite<'_>, it: &DriftedValue) -> Option<String> {
    let has = |starts: &[&str]| mask::has_word_starting(&site.keys, starts);
    let number = |value: &Value| plain_text(value).parse::<f64>().ok();
    let is_off =
        |value: &Value| matches!(plain_text(value).to_lowercase().as_str(), "false" | "disabled");
    let [expected, actual] = [&it.expected, &it.actual].map(|side| side.value.as_ref());
    // `None` unless both are numbers.
    let lowers = expected.and_then(number).zip(actual.and_then(number)).map(|(to, from)| to < from);
    let deletes_data = match (expected, actual) {
        (Some(expected), Some(_)) => match lowers {
            // Whether a size limit is raised or lowered, more objects may expire.
            Some(_) if has(&EXPIRE_DATA) && has(&["size"]) => true,
            Some(lowers) => lowers && (has(&HOLD_DATA) || has(&EXPIRE_DATA)),
            None => has(&EXPIRE_DATA) && !is_off(expected),
        },
        (Some(_), None) => has(&EXPIRE_DATA),
        // A rule that loses a filter or an exception expires more.
        (None, _) if has(&EXPIRE_DATA) => {
            let is_in_rule =
                it.path().iter().rev().skip(1).any(|step| matches!(step, Segment::Index(_)));
            is_in_rule
                && site
                    .keys
                    .last()
                    .is_some_and(|key| !key.contains("Expiration") && !key.contains("Transition"))
        }
        (None, _) => has(&HOLD_DATA),
    };
    // CloudFormation reports some of what a template leaves out, inside an object that it sets.
    let is_undeclared = expected.is_none()
        && it.finding.source == Source::CloudFormation
        && matches!(it.path().last(), Some(Segment::Key(_)));
    let may_replace = (1..=site.keys.len()).any(|length| {
        schema::property(site.resource_type, &site.keys[..length])
            .is(SchemaFlag::SometimesCreateOnly)
    });
    // What is removed goes back to a default, which may be lower.
    let terminates = (lowers == Some(true) || expected.is_none())
        && site.keys.last().zip(actual).is_some_and(|(key, live)| holds_capacity(key, live));
    match () {
        _ if terminates => Some("It may terminate instances or nodes.".to_owned()),
        _ if deletes_data && site.keys.first() != Some(&"EphemeralStorage") => {
            Some("It may delete data, which cannot be put back.".to_owned())
        }
        _ if is_undeclared
            && actual
                .is_some_and(|live| removal_may_weaken(&site.keys, live, it.finding.severity)) =>
        {
            Some(
                "Removing it may weaken a protection that your organization's automation set."
                    .to_owned(),
            )
        }
        _ if may_replace => Some("Some changes to this property replace the resource.".to_owned()),
        _ => None,
    }
}

fn holds_capacity(key: &str, value: &Value) -> bool {
    match value {
        Value::Array(elements) => elements.iter().any(|element| holds_capacity("", element)),
        Value::Object(members) => members.iter().any(|(key, member)| holds_capacity(key, member)),
        _ => CAPACITY_SUFFIXES.iter().any(|suffix| key.ends_with(suffix)),
    }
}

fn operation(name: &str, path: &[Segment], value: Option<Value>) -> Value {
    let pointer: String = path
        .iter()
        .map(|step| format!("/{}", step.to_string().replace('~', "~0").replace('/', "~1")))
        .collect();
    let mut operation = json!({ "op": name, "path": pointer });
    if let Some(value) = value {
        operation["value"] = value;
    }
    operation
}

/// A stack's events write every value as a string, and Cloud Control wants the schema's types.
fn typed_like(value: Value, live: &Value) -> Value {
    match (&value, live) {
        (Value::String(text), Value::Bool(_) | Value::Number(_)) => {
            text.to_lowercase().parse().unwrap_or(value)
        }
        (Value::Bool(_) | Value::Number(_), Value::String(_)) => value.to_string().into(),
        _ => value,
    }
}

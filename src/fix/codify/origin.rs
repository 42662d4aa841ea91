//! Traces a drifted value back to the place in the template that it came from.
//!
//! The record's expected document is the template after CloudFormation has resolved functions,
//! dropped conditional elements and added defaults and stack tags, so indexes do not carry over.

use itertools::{EitherOrBoth, Itertools};
use serde_json::Value;

use super::sam;
use crate::catalog::models::{CODE_HASH, FUNCTION, SECRET};
use crate::catalog::readers::children::Children;
use crate::catalog::sam::SamType;
use crate::diff;
use crate::fix::drifted_value::{self, DriftedValue, child, lookup, plain_text};
use crate::model::{Resource, ResourceStatus, Segment, Source};
use crate::template::{JsonMistake, Node, NodeKind, Template};

/// Why the patch does not cover a value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SkipReason {
    #[error("the value of a variable or a parameter may be a secret; --show-secrets writes it")]
    Variable,
    #[error("it comes from {what} (line {line})")]
    Source { what: String, line: usize },
    #[error("it comes from the transform {0}")]
    Transform(String),
    #[error("this is not a property of the resource; add an {0} to the template")]
    NeedsResource(&'static str),
    #[error("this is a state of the resource, which no template can set")]
    State,
    #[error("the template already matches")]
    AlreadyMatches,
    #[error("line {0} of the template holds neither the deployed value nor the live one")]
    Diverged(usize),
    #[error("it is not in the template; it may be a stack tag or a default, or be removed already")]
    Undeclared,
    #[error("the template has no resource with this logical id and type")]
    NoResource,
    #[error("the live value is a secret; put it in a parameter or a dynamic reference")]
    Secret,
    #[error("the patch would show a line that holds a secret; add --show-secrets to allow that")]
    BesideSecret,
    #[error("a template would read the live value as a function or a dynamic reference")]
    ReadsAsCode,
    #[error(
        "AWS does not return the new code, version or password; put it in the template by hand"
    )]
    NotInModel,
    #[error("it is a public grant in an ACL; remove it, or declare a bucket policy")]
    PublicGrant,
    #[error("AWS sets tags that start with aws: itself")]
    ReservedTag,
    #[error("it may be a false alarm: {0}")]
    Suspect(String),
    #[error("AWS sent the difference without the resource's full properties")]
    NoDocuments,
    #[error("AWS's record does not show what the live value is")]
    Unlocated,
    #[error("it was deleted; remove it from the template with what refers to it, or recreate it")]
    Deleted,
    #[error("it is critical; to keep it, name its resource and do not give --skip-critical")]
    Critical,
    #[error("it may be out of date. {0}")]
    Doubtful(String),
    #[error("the template has {0}")]
    InvalidJson(JsonMistake),
    #[error("it may be part of a rename, and the other part ({0}) cannot be patched")]
    HalfOfRename(String),
    #[error("the automatic edit did not give the intended values; edit the template by hand")]
    FailedVerification,
}

/// Refuses what a live read shows among a resource's properties, though it cannot be set there.
pub(super) fn require_property(resource: &Resource, it: &DriftedValue) -> Result<(), SkipReason> {
    let needed = match (resource.resource_type.as_str(), it.key(0).unwrap_or_default()) {
        (FUNCTION, CODE_HASH)
        | ("AWS::EC2::LaunchTemplate", "LatestVersionNumber" | "DefaultVersionNumber") => {
            return Err(SkipReason::NotInModel);
        }
        (SECRET, property) if property.starts_with("Rotation") => {
            "AWS::SecretsManager::RotationSchedule"
        }
        ("AWS::IAM::User", "LoginProfile") if it.expected.value.is_none() => {
            return Err(SkipReason::NotInModel);
        }
        _ if it.finding.source != Source::Live => return Ok(()),
        (parent, property) if let Some(row) = Children::at(parent, property) => {
            row.child_type().ok_or(SkipReason::PublicGrant)?
        }
        _ if resource.drift_status() == ResourceStatus::Deleted => return Err(SkipReason::Deleted),
        ("AWS::EC2::Route", "State") => return Err(SkipReason::State),
        ("AWS::EC2::RouteTable", _) => "AWS::EC2::Route",
        ("AWS::Lambda::Function", "FunctionUrls") => "AWS::Lambda::Url",
        ("AWS::Lambda::Alias" | "AWS::Lambda::Function", _) => "AWS::Lambda::Permission",
        ("AWS::S3::Bucket", "PolicyDocument") => "AWS::S3::BucketPolicy",
        ("AWS::SNS::Topic", "PolicyDocument") => "AWS::SNS::TopicPolicy",
        ("AWS::SNS::Topic", _) if it.expected.value.is_none() => "AWS::SNS::Subscription",
        ("AWS::SQS::Queue", _) => "AWS::SQS::QueuePolicy",
        _ => return Ok(()),
    };
    Err(SkipReason::NeedsResource(needed))
}

pub(super) struct TemplateLocation {
    /// From the root of the template.
    pub path: Vec<Segment>,
    /// What is written there. Without it, the path says where the value would go.
    pub written: Option<Value>,
}

/// A resource's part of a template.
pub(super) struct ResourceDefinition<'a> {
    template: &'a Template,
    logical_id: &'a str,
    node: &'a Node,
    sam: Option<&'static SamType>,
}

impl<'a> ResourceDefinition<'a> {
    pub fn of(template: &'a Template, resource: &'a Resource) -> Result<Self, SkipReason> {
        let logical_id = &resource.logical_id;
        let node = template.resource(logical_id);
        let declared = node.and_then(|it| it.get("Type")?.as_str());
        let sam = declared.and_then(|it| SamType::creating(it, &resource.resource_type));
        let is_same_type = sam.is_some() || declared.is_none_or(|it| it == resource.resource_type);
        match (node.filter(|_| is_same_type), &resource.module) {
            (Some(node), _) => Ok(Self { template, logical_id, node, sam }),
            (None, Some(module)) => {
                let what = format!("the module {module}");
                let start = template.section("Resources").map_or(0, |it| it.span.start);
                Err(SkipReason::Source { what, line: template.line_number(start) })
            }
            (None, None) => Err(transform(template).unwrap_or(SkipReason::NoResource)),
        }
    }

    pub fn follow(
        &self,
        expected: &Value,
        actual: &Value,
        it: &DriftedValue,
    ) -> Result<TemplateLocation, SkipReason> {
        if self.already_holds(actual, it) {
            return Err(SkipReason::AlreadyMatches);
        }
        if let Some(sam) = self.sam {
            sam::require_own_value(sam, self.template, self.node, it)?;
        }
        let (mut path, node) = self.descend(expected, &it.expected.path)?;
        if let Some(deployed) = &it.expected.value {
            match node {
                Some(node) => self.require_literal(node, deployed)?,
                None if it.actual.value.is_none() => return Err(SkipReason::Undeclared),
                None if path.iter().skip(3).any(|it| matches!(it, Segment::Index(_))) => {
                    return Err(SkipReason::Undeclared);
                }
                None => {}
            }
            return Ok(TemplateLocation { path, written: node.map(Node::value) });
        }

        node.map(|parent| self.require_own(parent)).transpose()?;
        let (last, actual_parent) = it.actual.path.split_last().ok_or(SkipReason::Unlocated)?;
        match (last, node) {
            (Segment::Key(key), Some(parent)) => match parent.get(key) {
                Some(present) => {
                    self.require_literal(present, &Value::Null)?;
                    path.push(last.clone());
                    return Ok(TemplateLocation { path, written: Some(present.value()) });
                }
                None => self.require_unmerged(parent)?,
            },
            (&Segment::Index(index), Some(list)) => {
                let lists =
                    (elements(expected, &it.expected.path), elements(actual, actual_parent));
                path.push(Segment::Index(insertion_point(list, lists, index)));
                return Ok(TemplateLocation { path, written: None });
            }
            (_, None) => {}
        }
        path.push(last.clone());
        Ok(TemplateLocation { path, written: None })
    }

    /// Whether the template has a map or a list where AWS may report JSON in a string.
    pub fn is_structured(&self, document: &Value, path: &[Segment]) -> bool {
        let node = self.descend(document, path).ok().and_then(|(_, node)| node);
        node.is_some_and(|it| it.call().is_none() && !it.entries().is_empty())
    }

    /// A local copy may have been patched before.
    fn already_holds(&self, actual: &Value, it: &DriftedValue) -> bool {
        let node = self.descend(actual, &it.actual.path).ok().and_then(|(_, node)| node);
        node.zip(it.actual.value.as_ref()).is_some_and(|(node, live)| is_same(&node.value(), live))
    }

    /// Follows a path of `document` through the template, as far as the template goes.
    fn descend(
        &self,
        document: &Value,
        steps: &[Segment],
    ) -> Result<(Vec<Segment>, Option<&'a Node>), SkipReason> {
        let mut path = ["Resources", self.logical_id, "Properties"]
            .map(|key| Segment::Key(key.to_owned()))
            .to_vec();
        let mut node = self.member(self.node, "Properties")?;
        let mut value = document;
        for step in steps {
            match (node, step) {
                (Some(map), Segment::Key(key)) => {
                    node = self.member(map, key)?;
                    path.push(step.clone());
                }
                (Some(list), &Segment::Index(index)) => {
                    self.require_own(list)?;
                    let index = counterpart(list, elements(value, &[]), index)
                        .ok_or_else(|| self.unmatched(list))?;
                    node = list.entries().get(index).map(|entry| &entry.node);
                    path.push(Segment::Index(index));
                }
                (None, _) => path.push(step.clone()),
            }
            value = child(value, step).ok_or(SkipReason::Unlocated)?;
        }
        Ok((path, node))
    }

    fn member(&self, map: &'a Node, key: &str) -> Result<Option<&'a Node>, SkipReason> {
        self.require_own(map)?;
        match (&map.kind, map.get(key)) {
            (NodeKind::Map(_), None) => self.require_unmerged(map).map(|()| None),
            (NodeKind::Map(_), member) => Ok(member),
            _ => {
                Err(self
                    .source(map, "a value whose structure differs from the one that AWS reports"))
            }
        }
    }

    fn unmatched(&self, list: &Node) -> SkipReason {
        let mut elements = list.entries().iter();
        let sourced = elements.find_map(|element| self.require_own(&element.node).err());
        sourced.or_else(|| transform(self.template)).unwrap_or(SkipReason::Undeclared)
    }

    /// Succeeds if the node contains only literals and matches the deployed value.
    fn require_literal(&self, node: &Node, deployed: &Value) -> Result<(), SkipReason> {
        node.descendants().try_for_each(|it| self.require_own(it))?;
        match likeness(node, deployed) {
            Some(_) => Ok(()),
            None => Err(SkipReason::Diverged(self.template.line_number(node.span.start))),
        }
    }

    /// Succeeds if the node is not a function, an alias, a dynamic reference or a shared anchor.
    fn require_own(&self, node: &Node) -> Result<(), SkipReason> {
        let what = match (&node.kind, node.call(), &node.anchor) {
            (NodeKind::Alias(anchor), ..) => format!("the anchor &{anchor}"),
            (_, Some((function, _)), _) => self.describe_call(function, node),
            (_, _, Some(anchor)) if self.template.text().contains(&format!("*{anchor}")) => {
                format!("the anchor &{anchor}, which other places share")
            }
            (NodeKind::Scalar(value, _), ..) if drifted_value::holds_dynamic_reference(value) => {
                "a dynamic reference".to_owned()
            }
            _ => return Ok(()),
        };
        Err(self.source(node, what))
    }

    /// Succeeds if the map gets no keys from a YAML merge or `Fn::Transform`.
    fn require_unmerged(&self, map: &Node) -> Result<(), SkipReason> {
        match (map.get("<<"), map.get("Fn::Transform")) {
            (Some(merge), _) => merge.descendants().try_for_each(|it| self.require_own(it)),
            (_, Some(call)) => Err(self.source(call, "Fn::Transform")),
            (None, None) => Ok(()),
        }
    }

    fn describe_call(&self, function: &str, node: &Node) -> String {
        let describe = |name: String| {
            let is_parameter = self.template.section("Parameters").and_then(|it| it.get(&name));
            match (is_parameter, self.template.resource(&name)) {
                (Some(_), _) => format!("the parameter {name}"),
                (_, Some(_)) => format!("the resource {name}"),
                _ => name,
            }
        };
        let names = node.descendants().flat_map(Node::names).unique().map(describe).join(" and ");
        let subject = node.call().and_then(|(_, argument)| Some(plain_text(argument.get(0)?)));
        match (function, subject) {
            ("Ref", _) => names,
            ("Fn::If", Some(condition)) => format!("Fn::If on the condition {condition}"),
            ("Fn::FindInMap", Some(mapping)) => format!("Fn::FindInMap in the mapping {mapping}"),
            _ if names.is_empty() => function.to_owned(),
            _ => format!("{function} of {names}"),
        }
    }

    fn source(&self, node: &Node, what: impl Into<String>) -> SkipReason {
        SkipReason::Source { what: what.into(), line: self.template.line_number(node.span.start) }
    }
}

fn transform(template: &Template) -> Option<SkipReason> {
    let transforms = template.transforms();
    (!transforms.is_empty()).then(|| SkipReason::Transform(transforms.join(" or ")))
}

fn elements<'a>(document: &'a Value, path: &[Segment]) -> &'a [Value] {
    lookup(document, path).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// The index of the template's list element that produced `values[index]`, if exactly one fits.
fn counterpart(list: &Node, values: &[Value], index: usize) -> Option<usize> {
    let nodes = || list.entries().iter().map(|entry| &entry.node);
    if !matches!(list.kind, NodeKind::List(_)) {
        return None;
    }
    if nodes().len() == values.len() && nodes().zip(values).all(|(n, v)| likeness(n, v).is_some()) {
        return Some(index);
    }
    let best = |scores: Vec<Option<usize>>| {
        let scored = scores.into_iter().enumerate().filter_map(|(at, it)| Some((at, it?)));
        scored.max_set_by_key(|&(_, score)| score).into_iter().exactly_one().ok().map(|it| it.0)
    };
    let value = values.get(index)?;
    // A function may yield no element at all, so it loses a tie.
    let rank = |node: &Node| Some(2 * likeness(node, value)? + usize::from(node.call().is_none()));
    let candidate = best(nodes().map(rank).collect())?;
    let node = nodes().nth(candidate)?;
    (best(values.iter().map(|value| likeness(node, value)).collect())? == index)
        .then_some(candidate)
}

/// Before the first element that follows it in the live list and that the template has.
fn insertion_point(list: &Node, (expected, actual): (&[Value], &[Value]), index: usize) -> usize {
    let following = diff::pair(expected, actual).into_iter().filter_map(EitherOrBoth::both);
    (following.filter(|&(_, live)| live > index).sorted_by_key(|&(_, live)| live))
        .find_map(|(deployed, _)| counterpart(list, expected, deployed))
        .unwrap_or(list.entries().len())
}

/// How many literals in `node` match `value`. `None` if any literal differs.
fn likeness(node: &Node, value: &Value) -> Option<usize> {
    let entries = node.entries().iter();
    match (&node.kind, value) {
        _ if node.call().is_some() => Some(0),
        (NodeKind::Alias(_), _) => Some(0),
        (NodeKind::Scalar(own, _), _) if drifted_value::holds_dynamic_reference(own) => Some(0),
        (NodeKind::Scalar(own, _), _) => is_same(own, value).then_some(1),
        (_, Value::String(json)) => likeness(node, &diff::embedded(json)?),
        (NodeKind::Map(_), Value::Object(map)) => entries
            .map(|entry| likeness(&entry.node, map.get(&entry.key).unwrap_or(&Value::Null)))
            .sum(),
        (NodeKind::List(_), Value::Array(items)) => entries
            .map(|entry| {
                let scores = items.iter().chain([&Value::Null]);
                scores.filter_map(|item| likeness(&entry.node, item)).max()
            })
            .sum(),
        _ => None,
    }
}

/// Equality after the conversions that CloudFormation makes: `"80"` equals `80`, and JSON in a
/// string equals its value.
fn is_same(written: &Value, reported: &Value) -> bool {
    match (written, reported) {
        (Value::Array(ours), Value::Array(theirs)) => {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| is_same(a, b))
        }
        (Value::Object(ours), Value::Object(theirs)) => {
            ours.len() == theirs.len()
                && ours.iter().all(|(key, a)| theirs.get(key).is_some_and(|b| is_same(a, b)))
        }
        (Value::String(json), Value::Array(_) | Value::Object(_)) => {
            diff::embedded(json).is_some_and(|parsed| is_same(&parsed, reported))
        }
        (Value::String(word), Value::Bool(truth)) => word.eq_ignore_ascii_case(&truth.to_string()),
        (Value::Number(ours), Value::Number(theirs)) if ours.is_f64() || theirs.is_f64() => {
            ours.as_f64() == theirs.as_f64()
        }
        _ => plain_text(written) == plain_text(reported),
    }
}

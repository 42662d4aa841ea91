//! Which resources a call names. Calls use names, ids, ARNs and URLs, and a stack knows only one.

use std::collections::{HashMap, HashSet};

use itertools::{Either, Itertools};
use serde_json::{Value, json};

use crate::assess::models::is_for_person;
use crate::catalog::readers::children::Children;
use crate::catalog::readers::readers;
use crate::catalog::reference::ResourceReference;
use crate::catalog::values::leaves;
use crate::catalog::{calls, live, trail};
use crate::model::inquiry::CloudTrailEvent;
use crate::model::{Declaration, KnownResource, Partition, ResourceId, StackId, WriteCall};

/// The longest physical id that CloudFormation allows.
const LONGEST_ID: usize = 1024;
/// How the names of parameters that identify a resource end, in the singular.
const ID_ENDINGS: [&str; 11] = [
    "name",
    "id",
    "identifier",
    "arn",
    "arnlist",
    "queueurl",
    "bucket",
    "cluster",
    "resource",
    "rule",
    "service",
];
/// Services that change the resources of other services.
const CLOUD_CONTROL: &str = "cloudcontrolapi";
const TAGGING: &str = "tagging";

/// All the ways in which one call may name a resource.
#[derive(Debug)]
pub struct CallSubject {
    service: String,
    event_name: String,
    /// For a call of Cloud Control.
    resource_type: Option<String>,
    forms: HashSet<String>,
    /// What to ask CloudFormation for.
    pub references: Vec<ResourceReference>,
    /// Whether it can have changed a resource that its record does not name.
    pub hides_resource: bool,
}

/// A resource that a call mentions.
#[derive(Clone, Debug)]
pub struct Mention {
    pub id: ResourceId,
    resource_type: String,
    physical_id: String,
    role: Role,
}

/// Ordered least certain first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    /// The call is for its type, and names another resource of its stack. No call names an entry of
    /// a network ACL by its physical id.
    Sibling,
    Named,
    OfCalledType,
}

impl CallSubject {
    pub fn of(event: &CloudTrailEvent, call: &WriteCall) -> Self {
        let record: Value = serde_json::from_str(&event.record).unwrap_or_default();
        let could_be_id = |(_, text): &(&str, String)| (1..=LONGEST_ID).contains(&text.len());
        let has_parameters = !call.request.is_null() && !call.is_request_omitted();
        let requested = if has_parameters { leaves(&call.request) } else { Vec::new() };
        let requested = requested.into_iter().rev().filter(could_be_id).collect_vec();
        let mut ids = requested.iter().filter(|(key, _)| is_id_key(key)).collect_vec();
        let mut returned = outer_members(&record["responseElements"]);
        returned.retain(|(key, text)| {
            is_id_key(key) && (ids.is_empty() || ResourceReference::new(text).names_one_resource())
        });
        // In a default VPC, a request can have the group's name. Then only the reply has its id.
        if call.service == "ec2" && call.request["groupId"].is_null() {
            let deep = leaves(&record["responseElements"]["securityGroupRuleSet"]);
            returned.extend(deep.into_iter().filter(|(key, _)| *key == "groupId"));
        }
        ids.extend(&returned);
        let listed = leaves(&record["resources"]).into_iter().filter(|(key, _)| *key == "ARN");
        let listed = listed.map(|(_, arn)| arn).chain(event.resources.clone()).collect_vec();

        let ids = ids.into_iter().map(|(_, id)| id).chain(&listed);
        let texts = requested.iter().map(|(_, text)| text).chain(ids.clone());
        let region = record["awsRegion"].as_str().unwrap_or_default();
        let is_of_any_service = [CLOUD_CONTROL, TAGGING].contains(&&*call.service);
        let is_own = |id: &&String| is_of_any_service || !is_foreign_arn(id, &call.service);
        let references = ids.filter(is_own).flat_map(|id| as_physical_ids(id, call, region));
        let references = references.filter(|id| !id.is_empty()).unique().collect_vec();
        let forms: HashSet<_> = texts.chain(&references).flat_map(|text| forms(text)).collect();
        let is_unnamed = forms.is_empty()
            || !has_parameters && listed.is_empty() && !call.name.starts_with("Create");
        // An event that AWS logs by itself has no parameters.
        let is_service_event = call.request.is_null() && !is_for_person(&call.channel);
        Self {
            hides_resource: is_unnamed && !is_service_event,
            service: call.service.clone(),
            event_name: call.name.clone(),
            resource_type: (call.request["typeName"].as_str())
                .filter(|_| call.service == CLOUD_CONTROL)
                .map(str::to_owned),
            forms,
            references: references.iter().map(|id| ResourceReference::new(id)).collect(),
        }
    }

    pub fn names_nothing(&self) -> bool {
        self.forms.is_empty()
    }

    /// The resources of the call's own service that it mentions. If there is none, those of a
    /// type whose service is not known for certain.
    pub fn mentions<'a>(
        &self,
        resources: impl Iterator<Item = (&'a StackId, &'a KnownResource)> + Clone,
    ) -> Vec<Mention> {
        let (own, mut others): (Vec<_>, Vec<_>) = resources
            .clone()
            .filter(|(_, resource)| self.has_id(resource))
            .partition(|(_, resource)| self.acts_on(&resource.resource_type));
        others.retain(|(_, resource)| {
            let is_doubtful = !calls::names_by_physical_id(&self.service)
                || trail::namespace(&resource.resource_type).is_none();
            is_doubtful && self.forms.contains(&resource.physical_id)
        });
        let mention = |(stack, resource): (&StackId, &KnownResource), role| Mention {
            id: ResourceId { stack: stack.clone(), logical_id: resource.logical_id.clone() },
            resource_type: resource.resource_type.clone(),
            physical_id: resource.physical_id.clone(),
            role,
        };
        let found = if own.is_empty() { others } else { own };
        let found = found.into_iter().map(|found| match self.is_for_type(&found.1.resource_type) {
            true => mention(found, Role::OfCalledType),
            false => mention(found, Role::Named),
        });
        let found = in_likeliest_stacks(found.collect());
        let siblings = resources.filter(|(stack, resource)| {
            found.iter().any(|named| named.id.stack == **stack)
                && found.iter().all(|named| named.resource_type != resource.resource_type)
                && self.is_for_type(&resource.resource_type)
                && self.acts_on(&resource.resource_type)
                && (!live::is_attachment(&resource.resource_type)
                    || Children::has_child_type(&resource.resource_type))
        });
        let siblings = siblings.map(|sibling| mention(sibling, Role::Sibling)).collect();
        [found, siblings].concat()
    }

    /// Each role, bucket or the like that the call may name. One that is in no stack is given as
    /// if `stack` had it.
    pub fn holders(&self, mentions: &[Mention], stack: &StackId) -> Vec<Declaration> {
        let types = readers().flat_map(|reader| reader.holders()).unique();
        let ids = self.references_not_among(mentions).flat_map(|reference| &reference.ids);
        let pairs = types.filter(|kind| self.acts_on(kind)).cartesian_product(ids);
        let in_no_stack = pairs.map(|(kind, id)| holder(stack, kind, id));
        mentions.iter().map(Mention::declaration).chain(in_no_stack).collect()
    }

    fn is_for_type(&self, resource_type: &str) -> bool {
        self.resource_type.as_deref() == Some(resource_type)
            || calls::is_for_type(&self.event_name, resource_type)
    }

    /// Whether no stack has its resource if CloudFormation knows none of the references. EC2 also
    /// takes names, which are not physical ids.
    pub fn has_physical_ids(&self) -> bool {
        calls::names_by_physical_id(&self.service)
            && (self.service != "ec2" || self.references.iter().any(ResourceReference::is_unique))
    }

    /// Whether what the call acts on is among the mentions, and not only another resource.
    pub fn is_found(&self, mentions: &[Mention]) -> bool {
        let is_simply_named = self.has_physical_ids() || self.service == TAGGING;
        self.is_all_among(mentions)
            || mentions.iter().any(|mention| mention.role == Role::OfCalledType || is_simply_named)
    }

    pub fn is_all_among(&self, mentions: &[Mention]) -> bool {
        !self.references.is_empty() && self.references_not_among(mentions).next().is_none()
    }

    fn references_not_among<'a>(
        &'a self,
        mentions: &'a [Mention],
    ) -> impl Iterator<Item = &'a ResourceReference> + Clone {
        let is_known = |reference| mentions.iter().any(|mention| mention.has(reference));
        self.references.iter().filter(move |reference| !is_known(reference))
    }

    fn acts_on(&self, resource_type: &str) -> bool {
        self.service == TAGGING
            || self.resource_type.as_deref() == Some(resource_type)
            || trail::is_of_service(resource_type, &self.service)
    }

    fn has_id(&self, resource: &KnownResource) -> bool {
        let id = resource.physical_id.as_str();
        let has = |form: &str| self.forms.contains(form);
        let short = || match resource.resource_type.as_str() {
            // A secret's ARN ends in six random characters.
            "AWS::SecretsManager::Secret" => Some(id.split_once(":secret:")?.1.rsplit_once('-')?.0),
            "AWS::ECS::TaskDefinition" => id.rsplit('/').next(),
            _ => trail::short_name(id).filter(|name| name.parse::<u64>().is_err()),
        };
        let mut parts = trail::id_parts(id).peekable();
        has(id) || short().is_some_and(has) || parts.peek().is_some() && parts.all(has)
    }
}

impl Mention {
    /// Returns those that the call acts on, and those that it only mentions.
    pub fn split(mentions: &[Self]) -> (Vec<ResourceId>, Vec<ResourceId>) {
        let rank = |mention: &Self| (mention.role, !live::is_attachment(&mention.resource_type));
        let best = mentions.iter().map(rank).max();
        mentions.iter().partition_map(|mention| match Some(rank(mention)) == best {
            true => Either::Left(mention.id.clone()),
            false => Either::Right(mention.id.clone()),
        })
    }

    /// The call's [`calls::unnamed_type`], unless a resource of that type is among the mentions.
    pub fn missing_type(call: &WriteCall, mentions: &[Self]) -> Option<&'static str> {
        let kind = calls::unnamed_type(call)?;
        let is_alike = |mention: &Self| calls::noun(&mention.resource_type) == calls::noun(kind);
        (!mentions.iter().any(is_alike)).then_some(kind)
    }

    fn declaration(&self) -> Declaration {
        Declaration {
            logical_id: self.id.logical_id.clone(),
            ..holder(&self.id.stack, &self.resource_type, &self.physical_id)
        }
    }

    pub fn has(&self, reference: &ResourceReference) -> bool {
        let own = forms(&self.physical_id);
        reference.ids.iter().any(|id| own.contains(id))
    }
}

fn holder(stack: &StackId, resource_type: &str, physical_id: &str) -> Declaration {
    Declaration {
        stack: stack.clone(),
        logical_id: String::new(),
        physical_id: physical_id.to_owned(),
        resource_type: resource_type.to_owned(),
        properties: json!({}),
    }
}

/// Many stacks have a stage called `prod`. It is the one in the stack that also has the API.
fn in_likeliest_stacks(mut mentions: Vec<Mention>) -> Vec<Mention> {
    let in_stack = mentions.iter().counts_by(|mention| mention.id.stack.clone());
    let name = |mention: &Mention| {
        let id = &mention.physical_id;
        (mention.resource_type.clone(), trail::short_name(id).unwrap_or(id).to_owned())
    };
    let counts = mentions.iter().map(|mention| (name(mention), in_stack[&mention.id.stack]));
    let most: HashMap<_, _> = counts.into_grouping_map().max();
    mentions.retain(|mention| {
        mention.physical_id.starts_with("arn:")
            || in_stack[&mention.id.stack] == most[&name(mention)]
    });
    mentions.sort_by(|a, b| a.id.cmp(&b.id));
    mentions
}

fn is_id_key(key: &str) -> bool {
    let key = key.to_lowercase();
    ID_ENDINGS.iter().any(|ending| key.trim_end_matches('s').ends_with(ending))
}

/// An ARN of another service, or of something that AWS owns.
fn is_foreign_arn(id: &str, service: &str) -> bool {
    let service = if service == "monitoring" { "cloudwatch" } else { service };
    match id.strip_prefix("arn:").and_then(|arn| arn.split(':').next_tuple()) {
        Some((_, of_service, _, account)) => of_service != service || account == "aws",
        None => false,
    }
}

/// The id as CloudFormation has it, where a service also takes other spellings.
fn as_physical_ids(id: &str, call: &WriteCall, region: &str) -> Vec<String> {
    let own = match call.service.as_str() {
        _ if id.starts_with("arn:") => None,
        "rds" => Some(id.to_lowercase()),
        "route53" => Some(id.trim_start_matches("/hostedzone/").trim_end_matches('.').to_owned()),
        "lambda" => {
            id.rsplit("function:").next().and_then(|name| name.split(':').next()).map(str::to_owned)
        }
        "sqs" => id.rsplit('/').next_tuple().map(|(name, account)| {
            format!("arn:{}:sqs:{region}:{account}:{name}", Partition::of_region(region).name)
        }),
        _ => None,
    };
    [id.to_owned()].into_iter().chain(own).collect()
}

/// The physical ids that a parameter can stand for. RDS and others keep names in lower case.
fn forms(text: &str) -> Vec<String> {
    let mut forms = ResourceReference::new(text).ids;
    let variants = [text].into_iter().chain(trail::short_name(text));
    forms.extend(variants.chain(trail::id_parts(text)).map(str::to_owned));
    forms.push(text.to_lowercase());
    forms
}

/// A reply describes its own resource at the top, and what that refers to further down.
fn outer_members(response: &Value) -> Vec<(&str, String)> {
    let top = response.as_object().into_iter().flatten();
    let below = top.clone().filter_map(|(_, value)| value.as_object()).flatten();
    let texts = top.chain(below).filter_map(|(key, value)| Some((key.as_str(), value.as_str()?)));
    texts.filter(|(key, _)| *key != "requestId").map(|(key, text)| (key, text.to_owned())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Channel, Principal};

    fn subject(service: &str, name: &str, request: Value, reply: Value) -> CallSubject {
        let record = json!({ "responseElements": reply }).to_string();
        let call = WriteCall {
            id: String::new(),
            at: jiff::Timestamp::UNIX_EPOCH,
            service: service.to_owned(),
            name: name.to_owned(),
            principal: Principal::default(),
            address: None,
            channel: Channel::Cli,
            request,
        };
        CallSubject::of(&CloudTrailEvent { record, ..CloudTrailEvent::default() }, &call)
    }

    fn asked_for(subject: &CallSubject) -> Vec<&str> {
        subject.references.iter().map(|reference| reference.text.as_str()).collect()
    }

    #[test]
    fn an_id_in_the_reply_does_not_stand_in_for_omitted_parameters() {
        let (omitted, reply) = (json!({ "omitted": true }), json!({ "revisionId": "a1" }));
        assert!(
            subject("states", "UpdateStateMachine", omitted.clone(), reply.clone()).hides_resource
        );
        assert!(!subject("states", "CreateStateMachine", omitted, reply).hides_resource);
    }

    #[test]
    fn a_groups_id_is_taken_from_the_reply_if_the_request_has_only_its_name() {
        let reply = json!({ "securityGroupRuleSet": { "items": [{ "groupId": "sg-0a1b2c3d" }] } });
        let request = json!({ "groupName": "web" });
        let subject = subject("ec2", "AuthorizeSecurityGroupIngress", request, reply);
        assert_eq!(asked_for(&subject), ["web", "sg-0a1b2c3d"]);
    }

    #[test]
    fn a_webhooks_url_is_not_sent_to_cloudformation() {
        let request = json!({ "name": "hook", "endpointUrl": "https://example.com/t0ken" });
        assert_eq!(asked_for(&subject("events", "UpdateHook", request, Value::Null)), ["hook"]);
    }
}

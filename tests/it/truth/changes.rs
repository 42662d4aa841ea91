//! What people and deployments do to the estate.
//!
//! To add a kind of change, add it to the list for its aspect: what is done in AWS, and the
//! [`Difference`] that this makes.

use std::time::Duration;

use cfndrift::internal::sim::{Deployment, ManualChange, Simulator};
use fastrand::Rng;
use serde_json::{Value, json};

use super::estate::{Aspect, Estate, Part, Resource, identity_policy, one_in, pick, rule};
use super::model::{Difference, Sight, Truth};

pub const LONGEST_DEPLOYMENT: Duration = Duration::from_secs(300);
const STRANGER: &str = "666666666666";
const PRINCIPALS: &str = "/PolicyDocument/Statement/0/Principal/AWS";

#[derive(Clone, Debug)]
enum Edit {
    Set(String, Value),
    Remove(String),
    Manual(ManualChange),
    /// Everything in the difference's `gone`.
    Delete,
}

#[derive(Clone, Debug)]
pub struct HandChange {
    pub difference: Difference,
    edit: Edit,
}

impl HandChange {
    /// `None` if the part that was drawn cannot be changed now.
    pub fn draw(rng: &mut Rng, estate: &Estate, truth: &Truth) -> Option<Self> {
        let part = match truth.lasting().find(|lasting| lasting.what == BLOCK_OFF) {
            Some(block) if rng.bool() => block.part.clone(),
            _ if estate.has_undeclared_changes
                && let Some(part) = draw_undeclared(rng, estate) =>
            {
                part
            }
            _ => draw_part(rng, estate.holders().collect()),
        };
        let holder = estate.resource(&part.holder);
        let changes = match truth.lasting_in(&part) {
            Some(lasting) if lasting.what == BLOCK_OFF => vec![deleted_block(holder, &part)],
            Some(_) => Vec::new(),
            None if part.aspect == Aspect::Existence => {
                let is_clean = truth.lasting().all(|other| other.part.holder != part.holder);
                Vec::from_iter(is_clean.then(|| deleted_holder(estate, &part)))
            }
            None => match rng.choice(estate.attachments(&part)) {
                Some(attachment) if part.aspect == Aspect::Policy || rng.bool() => {
                    on_attachment(attachment, estate, &part)
                }
                _ => on_holder(holder, &part),
            },
        };
        rng.choice(changes)
    }

    /// `stack_of` gives the simulator's name for the stack of a logical id.
    pub fn make(&self, aws: &Simulator, stack_of: impl Fn(&str) -> String) {
        let id = &self.difference.resource;
        match &self.edit {
            Edit::Set(path, value) => aws.set(&stack_of(id), id, path, value.clone()),
            Edit::Remove(path) => aws.remove(&stack_of(id), id, path),
            Edit::Manual(change) => aws.manual(&stack_of(id), id, change.clone()),
            Edit::Delete => {
                for id in &self.difference.gone {
                    aws.delete_resource(&stack_of(id), id);
                }
            }
        }
    }

    fn new(what: &'static str, part: &Part, id: &str, sight: Sight, edit: Edit) -> Self {
        Self { difference: Difference::new(what, part, id, sight), edit }
    }
}

fn draw_part(rng: &mut Rng, holders: Vec<&Resource>) -> Part {
    let holder = pick(rng, &holders);
    let aspect = match rng.u8(..12) {
        0 => Aspect::Existence,
        1 | 2 => Aspect::Setting,
        _ => *pick(rng, holder.holder_type().aspects),
    };
    Part { holder: holder.id.clone(), aspect }
}

fn draw_undeclared(rng: &mut Rng, estate: &Estate) -> Option<Part> {
    let holder = rng.choice(estate.holders().collect::<Vec<_>>())?;
    let &aspect = rng.choice(holder.undeclared_aspects()).filter(|_| !one_in(rng, 3))?;
    Some(Part { holder: holder.id.clone(), aspect })
}

fn deleted_holder(estate: &Estate, part: &Part) -> HandChange {
    let what = "a deleted resource";
    let mut change = HandChange::new(what, part, &part.holder, Sight::Detection, Edit::Delete);
    for resource in estate.present() {
        let holder = resource.attached_to.as_ref().map_or(&resource.id, |part| &part.holder);
        if *holder == part.holder {
            change.difference.gone.push(resource.id.clone());
        }
    }
    change
}

const BLOCK_OFF: &str = "a public access block switched off";

fn deleted_block(bucket: &Resource, part: &Part) -> HandChange {
    let sight = match (bucket.declares(part.aspect), bucket.is_imported) {
        (true, _) => Sight::Detection,
        (false, false) => Sight::LiveRead,
        (false, true) => Sight::Memory,
    };
    let edit = Edit::Manual(ManualChange::DeletePublicAccessBlock);
    HandChange::new("a deleted public access block", part, &bucket.id, sight, edit)
}

fn on_holder(holder: &Resource, part: &Part) -> Vec<HandChange> {
    let is_declared = holder.declares(part.aspect);
    // A detection compares only the lists that the template has.
    let sight = if is_declared { Sight::Detection } else { Sight::LiveRead };
    let change = |what, sight, edit| HandChange::new(what, part, &holder.id, sight, edit);
    let (what, mark, addition) = match part.aspect {
        Aspect::Setting => {
            let (path, value) = holder.setting(899);
            let edit = Edit::Set(path.into(), value);
            return vec![change("a changed setting", Sight::Detection, edit)];
        }
        Aspect::Concurrency | Aspect::MessageRetention | Aspect::MessageSize => {
            let edit = Edit::Set(format!("/{}", part.aspect.property().unwrap()), json!(1024));
            return vec![match part.aspect.needs_memory() {
                true => change("a changed value that has no constant default", Sight::Memory, edit),
                false => change("a changed default", Sight::LiveRead, edit),
            }];
        }
        Aspect::Code => {
            return vec![change("new code", Sight::Memory, Edit::Manual(ManualChange::UploadCode))];
        }
        Aspect::EventSources => (
            "an added event source",
            "by-hand",
            ManualChange::AddChild(
                "AWS::Lambda::EventSourceMapping".into(),
                "FunctionName".into(),
                json!({ "EventSourceArn": "arn:aws:sqs:::by-hand" }),
            ),
        ),
        Aspect::PublicAccess if holder.predates_default_block && !is_declared => return Vec::new(),
        Aspect::PublicAccess => {
            let edit = Edit::Manual(ManualChange::DisablePublicAccessBlock);
            return vec![change(BLOCK_OFF, sight, edit), deleted_block(holder, part)];
        }
        Aspect::InlinePolicies => (
            "an added inline policy",
            "by-hand",
            ManualChange::PutInlinePolicy("by-hand".into(), identity_policy(json!("*"))),
        ),
        Aspect::ManagedPolicies => (
            "an attached managed policy",
            "AdministratorAccess",
            ManualChange::AttachPolicy("arn:aws:iam::aws:policy/AdministratorAccess".into()),
        ),
        Aspect::Policy => (
            "an added resource policy",
            STRANGER,
            ManualChange::PutPolicy(json!({ "Statement": [
                { "Effect": "Allow", "Principal": { "AWS": STRANGER }, "Action": "*", "Resource": "*" },
            ]})),
        ),
        Aspect::Subscriptions => (
            "an added subscription",
            "by-hand",
            ManualChange::Subscribe("email".into(), "by-hand@example.com".into()),
        ),
        Aspect::Ingress => {
            ("an opened port", "3389", ManualChange::AuthorizeIngress(rule(3389, "0.0.0.0/0")))
        }
        Aspect::Egress => {
            ("an added egress rule", "6667", ManualChange::AuthorizeEgress(rule(6667, "0.0.0.0/0")))
        }
        Aspect::Routes => (
            "an added route",
            "198.51.100.0",
            ManualChange::CreateRoute(
                json!({ "DestinationCidrBlock": "198.51.100.0/24", "GatewayId": "igw-1" }),
            ),
        ),
        Aspect::Permissions => (
            "an added function permission",
            STRANGER,
            ManualChange::AddPermission(json!({ "Action": "lambda:*", "Principal": STRANGER })),
        ),
        Aspect::Urls => ("an added function URL", "NONE", ManualChange::CreateUrl("NONE".into())),
        Aspect::Existence | Aspect::Template | Aspect::Records => return Vec::new(),
    };
    let mut added = change(what, sight, Edit::Manual(addition));
    added.difference.mark = Some(mark);
    let mut changes = vec![added.clone(), added];
    if let Some(property) = part.aspect.property().filter(|_| is_declared) {
        let edit = Edit::Remove(format!("/{property}/0"));
        changes.push(change("an item removed from a declared list", Sight::Detection, edit));
    }
    changes
}

fn on_attachment(attachment: &Resource, estate: &Estate, part: &Part) -> Vec<HandChange> {
    let sight = if attachment.is_unchecked { Sight::LiveRead } else { Sight::Detection };
    let change = |what, sight, edit| HandChange::new(what, part, &attachment.id, sight, edit);
    let set = |path: &str, value: &str| Edit::Set(path.into(), value.into());
    let hidden_if = |is_hidden| match is_hidden && attachment.is_unchecked {
        true => Sight::HiddenValue,
        false => sight,
    };
    let mut deleted = change("a deleted attachment", sight, Edit::Delete);
    deleted.difference.gone.push(attachment.id.clone());
    let (path, value) = editable(part.aspect, 99);
    let mut changes = vec![deleted, change("an edited attachment", sight, set(path, &value))];
    let statement = &attachment.properties["PolicyDocument"]["Statement"][0];
    if part.aspect == Aspect::InlinePolicies {
        let is_hidden = statement["Resource"].is_object()
            && estate.stacks[attachment.stack].events_lack_properties;
        let edit = set("/PolicyDocument/Statement/0/Resource", "*");
        changes.push(change("a policy widened to every resource", hidden_if(is_hidden), edit));
    }
    if part.aspect == Aspect::Policy {
        let first = statement["Principal"]["AWS"][0].as_str();
        let is_hidden = first.is_none_or(|principal| principal.starts_with("{{"));
        let (replace, append) = (format!("{PRINCIPALS}/0"), format!("{PRINCIPALS}/-"));
        changes.extend([
            change("everyone added as a principal", sight, set(&append, "*")),
            change("a principal replaced by everyone", sight, set(&replace, "*")),
            change("a replaced principal", hidden_if(is_hidden), set(&replace, STRANGER)),
            change("a removed Deny", sight, Edit::Remove("/PolicyDocument/Statement/1".into())),
        ]);
    }
    changes
}

/// A property of an attachment that can change in place, and one of the values that it can have.
fn editable(aspect: Aspect, number: u32) -> (&'static str, String) {
    match aspect {
        Aspect::Subscriptions => ("/FilterPolicy/kind/0", format!("kind-{number}")),
        Aspect::Ingress => ("/Description", format!("rule {number}")),
        Aspect::Routes => ("/GatewayId", format!("igw-{number}")),
        Aspect::Permissions => ("/Principal", format!("8888999900{number:02}")),
        Aspect::Records => ("/ResourceRecords/0", format!("192.0.2.{number}")),
        _ => ("/PolicyDocument/Statement/0/Action/0", format!("s3:Put{number}*")),
    }
}

/// A deployment that adds, updates or removes one resource. It never makes a difference.
#[derive(Clone, Debug)]
pub struct Release {
    pub verb: &'static str,
    /// As it is afterwards.
    pub resource: Resource,
    /// The part whose difference it overwrites, if that has one.
    pub overwrites: Option<Part>,
    pub duration: Duration,
}

impl Release {
    /// `number` is larger in each later release. `None` if the part cannot be deployed now.
    pub fn draw(rng: &mut Rng, estate: &Estate, truth: &Truth, number: u32) -> Option<Self> {
        let holders = estate.holders().filter(|holder| !estate.stacks[holder.stack].is_instance);
        let part = draw_part(rng, holders.collect());
        let duration = Duration::from_secs(*pick(rng, &[1, 1, 20, LONGEST_DEPLOYMENT.as_secs()]));
        let release = |verb, resource| Some(Self { verb, resource, overwrites: None, duration });
        let lasting = truth.lasting_in(&part);
        if lasting.is_some_and(|lasting| lasting.part.aspect == Aspect::Existence) {
            return None;
        }
        if part.aspect == Aspect::Setting {
            let mut holder = estate.resource(&part.holder).clone();
            let (path, value) = holder.setting(number);
            *holder.properties.pointer_mut(path).unwrap() = value;
            return Some(Self { overwrites: Some(part), ..release("updates", holder)? });
        }
        if !part.aspect.takes_attachments() {
            return None;
        }
        let attachment = rng.choice(estate.attachments(&part));
        // A second policy would overwrite the first.
        let can_add = part.aspect != Aspect::Policy || attachment.is_none() && lasting.is_none();
        let Some(attachment) = attachment.filter(|_| lasting.is_none() && !one_in(rng, 4)) else {
            return release("adds", estate.draw_attachment(rng, &part, false)).filter(|_| can_add);
        };
        let mut resource = attachment.clone();
        let is_alone = estate.present().filter(|other| other.stack == resource.stack).count() == 1;
        if rng.bool() && !is_alone {
            return release("removes", Resource { is_removed: true, ..resource });
        }
        let (path, value) = editable(part.aspect, number);
        *resource.properties.pointer_mut(path).unwrap() = value.into();
        release("updates", resource)
    }

    pub fn deployment(&self, estate: &Estate) -> Deployment {
        let stack = &estate.stacks[self.resource.stack];
        let deployment = Deployment::of(&stack.name).lasting(self.duration);
        match self.resource.is_removed {
            true => deployment.without(&self.resource.id),
            false => deployment.resource(self.resource.blueprint()),
        }
    }

    pub fn apply_to(&self, estate: &mut Estate) {
        match estate.resources.iter_mut().find(|resource| resource.id == self.resource.id) {
            Some(resource) => *resource = self.resource.clone(),
            None => estate.resources.push(self.resource.clone()),
        }
    }
}

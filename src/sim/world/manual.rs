//! Makes a [`ManualChange`] to a resource, and logs the call that CloudTrail would have seen.

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::DeployedResource;
use crate::sim::blueprint::{ManualChange, TrailEvent};
use crate::sim::clock::SimulatedTime;
use crate::sim::ids;

const BLOCK: &str = "PublicAccessBlockConfiguration";
/// No resource type declares a grant.
pub const PUBLIC_GRANT: &str = "PublicGrant";

/// Something that was created by hand, described as the resource type that could declare it.
#[derive(Debug)]
pub struct ManualResource {
    pub kind: String,
    pub physical_id: String,
    pub properties: Value,
    pub written: SimulatedTime,
}

impl DeployedResource {
    /// `resolve` evaluates `Ref` and the other functions. An event of the same name in the
    /// blueprint replaces the default one.
    pub fn change_by_hand(
        &mut self,
        change: &ManualChange,
        at: SimulatedTime,
        resolve: &dyn Fn(&Value) -> Value,
    ) {
        let known = self.manual.len();
        let (name, request) = self.make_change(change, resolve);
        for created in &mut self.manual[known..] {
            // A blueprint's changes come after all its deployments.
            created.written = created.written.max(at);
        }
        if at >= SimulatedTime::default()
            || self.blueprint.trail.iter().all(|event| event.name != name)
        {
            let mut event = TrailEvent::new(&name, Duration::ZERO, request);
            event.at = at;
            self.blueprint.trail.push(event);
        }
    }

    /// Returns the name and the parameters of the call.
    fn make_change(
        &mut self,
        change: &ManualChange,
        resolve: &dyn Fn(&Value) -> Value,
    ) -> (String, Value) {
        let id = self.identity.physical_id.clone();
        let noun = self.blueprint.kind.rsplit("::").next().unwrap_or_default().to_owned();
        let identity = format!("{}Name", noun.to_lowercase());
        match change {
            ManualChange::AttachPolicy(arn) => {
                self.append("ManagedPolicyArns", json!(arn));
                (format!("Attach{noun}Policy"), json!({ identity: id, "policyArn": arn }))
            }
            ManualChange::PutInlinePolicy(name, document) => {
                let document = resolve(document);
                self.append("Policies", json!({ "PolicyName": name, "PolicyDocument": document }));
                let text = document.to_string();
                let request = json!({ identity: id, "policyName": name, "policyDocument": text });
                (format!("Put{noun}Policy"), request)
            }
            ManualChange::PutPolicy(document) => self.put_policy(&noun, &resolve(document)),
            ManualChange::DisablePublicAccessBlock => {
                let off = json!({
                    "BlockPublicAcls": false,
                    "BlockPublicPolicy": false,
                    "IgnorePublicAcls": false,
                    "RestrictPublicBuckets": false,
                });
                self.live_properties().insert(BLOCK.into(), off.clone());
                ("PutBucketPublicAccessBlock".into(), json!({ "bucketName": id, BLOCK: off }))
            }
            ManualChange::DeletePublicAccessBlock => {
                self.live_properties().shift_remove(BLOCK);
                // A bucket that declares no block has the default one, until this is null.
                if self.expected.get(BLOCK).is_none() {
                    self.live_properties().insert(BLOCK.into(), Value::Null);
                }
                ("DeleteBucketPublicAccessBlock".into(), json!({ "bucketName": id }))
            }
            ManualChange::AuthorizeIngress(rule) => {
                let rule = resolve(rule);
                self.append("SecurityGroupIngress", rule.clone());
                ("AuthorizeSecurityGroupIngress".into(), rule_request(&id, &rule))
            }
            ManualChange::AuthorizeEgress(rule) => {
                let rule = resolve(rule);
                if self.expected.get("SecurityGroupEgress").is_some() {
                    self.append("SecurityGroupEgress", rule.clone());
                } else {
                    self.create("AWS::EC2::SecurityGroupEgress", "GroupId", rule.clone());
                }
                ("AuthorizeSecurityGroupEgress".into(), rule_request(&id, &rule))
            }
            ManualChange::AddPermission(permission) => {
                let permission = resolve(permission);
                let mut request =
                    self.create("AWS::Lambda::Permission", "FunctionName", permission);
                request["statementId"] = json!(self.manual.last().map(|it| &it.physical_id));
                ("AddPermission20150331v2".into(), request)
            }
            ManualChange::CreateUrl(auth) => {
                self.create("AWS::Lambda::Url", "TargetFunctionArn", json!({ "AuthType": auth }));
                ("CreateFunctionUrlConfig".into(), json!({ "functionName": id, "authType": auth }))
            }
            ManualChange::Subscribe(protocol, endpoint) => {
                self.append("Subscription", json!({ "Protocol": protocol, "Endpoint": endpoint }));
                let request = json!({ "topicArn": id, "protocol": protocol, "endpoint": endpoint });
                ("Subscribe".into(), request)
            }
            ManualChange::AddChild(kind, link, properties) => {
                let request = self.create(kind, link, resolve(properties));
                (format!("Create{}", kind.rsplit("::").next().unwrap_or_default()), request)
            }
            ManualChange::UploadCode => {
                let code =
                    json!({ "ZipFile": format!("// upload {}", self.blueprint.trail.len()) });
                self.live_properties().insert("Code".into(), code);
                ("UpdateFunctionCode20150331v2".into(), json!({ "functionName": id }))
            }
            ManualChange::GrantPublicRead => {
                self.create(PUBLIC_GRANT, "Bucket", json!({}));
                ("PutBucketAcl".into(), json!({ "bucketName": id, "x-amz-acl": ["public-read"] }))
            }
            ManualChange::CreateRoute(route) => {
                let request = self.create("AWS::EC2::Route", "RouteTableId", resolve(route));
                ("CreateRoute".into(), request)
            }
        }
    }

    fn put_policy(&mut self, noun: &str, document: &Value) -> (String, Value) {
        let (id, text) = (&self.identity.physical_id, document.to_string());
        let (kind, target, call, request) = match noun {
            "Bucket" => {
                let request = json!({ "bucketName": id, "bucketPolicy": document });
                ("AWS::S3::BucketPolicy", "Bucket", "PutBucketPolicy", request)
            }
            "Queue" => {
                let request = json!({ "queueUrl": id, "attributes": { "Policy": text } });
                ("AWS::SQS::QueueInlinePolicy", "Queue", "SetQueueAttributes", request)
            }
            "Topic" => {
                let request =
                    json!({ "topicArn": id, "attributeName": "Policy", "attributeValue": text });
                ("AWS::SNS::TopicInlinePolicy", "TopicArn", "SetTopicAttributes", request)
            }
            _ => panic!("{} has no policy of its own", self.blueprint.id),
        };
        self.create(kind, target, json!({ "PolicyDocument": document }));
        (call.into(), request)
    }

    fn live_properties(&mut self) -> &mut Map<String, Value> {
        let properties = self.live.as_mut().and_then(Value::as_object_mut);
        properties.unwrap_or_else(|| panic!("{} has been deleted", self.blueprint.id))
    }

    fn append(&mut self, list: &str, item: Value) {
        if let Value::Array(items) = self.live_properties().entry(list).or_insert(json!([])) {
            items.push(item);
        }
    }

    /// `target` is the property that names this resource. Returns the properties as CloudTrail
    /// spells them.
    fn create(&mut self, kind: &str, target: &str, mut properties: Value) -> Value {
        properties[target] = self.identity.physical_id.as_str().into();
        let request = (properties.as_object().into_iter().flatten())
            .map(|(name, value)| (name[..1].to_lowercase() + &name[1..], value.clone()))
            .collect();
        let physical_id = ids::uuid((&self.identity.arn, self.manual.len()));
        let written = SimulatedTime::default();
        self.manual.push(ManualResource {
            kind: kind.to_owned(),
            physical_id,
            properties,
            written,
        });
        request
    }
}

fn rule_request(group: &str, rule: &Value) -> Value {
    let permission = json!({
        "ipProtocol": rule["IpProtocol"],
        "fromPort": rule["FromPort"],
        "toPort": rule["ToPort"],
        "ipRanges": { "items": [{ "cidrIp": rule["CidrIp"] }] },
    });
    json!({ "groupId": group, "ipPermissions": { "items": [permission] } })
}

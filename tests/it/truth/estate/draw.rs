//! Draws an estate, and the attachments that deployments add to it.

use std::iter::repeat_n;

use cfndrift::internal::sim::{HOME_ACCOUNT, HOME_REGION};
use fastrand::Rng;
use serde_json::{Value, json};

use super::{
    Aspect, DYNAMIC_REFERENCE, Estate, FILLER, HOLDER_TYPES, HolderType, MEMBER_ACCOUNT, PLANTED,
    Part, Resource, STACK_SET, Stack,
};

impl Estate {
    pub fn draw(rng: &mut Rng) -> Self {
        let names = &["alpha", "beta", "gamma"][..*pick(rng, &[1, 1, 2, 2, 2, 3])];
        let stacks = names.iter().map(|name| Stack {
            name: (*name).to_owned(),
            was_checked: rng.bool(),
            events_lack_properties: one_in(rng, 4),
            is_old: one_in(rng, 6),
            ..Stack::default()
        });
        let mut estate =
            Self { stacks: stacks.collect(), resources: Vec::new(), has_undeclared_changes: false };
        for number in 0..rng.usize(1..=2) {
            // A type comes up once for each aspect that it has.
            let types = HOLDER_TYPES.iter().flat_map(|one| repeat_n(one, one.aspects.len()));
            let holder_type = *pick(rng, &types.collect::<Vec<_>>());
            let holder = estate.draw_holder(rng, holder_type, number.min(names.len() - 1));
            estate.resources.push(holder.clone());
            for &aspect in holder_type.aspects.iter().filter(|aspect| aspect.takes_attachments()) {
                let part = Part { holder: holder.id.clone(), aspect };
                let count = if aspect == Aspect::Policy {
                    [0, 0, 0, 1, 1, 1, 1, 2]
                } else {
                    [0, 0, 0, 1, 1, 1, 2, 2]
                };
                for _ in 0..*pick(rng, &count) {
                    let attachment = estate.draw_attachment(rng, &part, true);
                    estate.resources.push(attachment);
                }
            }
        }
        for stack in 0..names.len() {
            if estate.resources.iter().all(|resource| resource.stack != stack) {
                let filler = estate.draw_holder(rng, &FILLER, stack);
                estate.resources.push(filler);
            }
        }
        if one_in(rng, 10) {
            estate.stacks.push(Stack {
                name: format!("StackSet-{STACK_SET}"),
                is_instance: true,
                was_checked: rng.bool(),
                was_edited: one_in(rng, 3),
                ..Stack::default()
            });
            let queue = estate.draw_holder(rng, &HOLDER_TYPES[0], names.len());
            estate.resources.push(queue);
        }
        estate
    }

    /// There are few logical ids, so that there are few command lines to parse.
    fn next_id(&self) -> (String, usize) {
        let number = self.resources.len() + 1;
        (format!("Item{number}"), number)
    }

    fn draw_holder(&self, rng: &mut Rng, holder_type: &HolderType, stack: usize) -> Resource {
        let (id, number) = self.next_id();
        let name = format!("item-{number}");
        let account = if self.stacks[stack].is_instance { MEMBER_ACCOUNT } else { HOME_ACCOUNT };
        let tags = json!([{ "Key": "team", "Value": "t1" }]);
        let (physical_id, mut properties) = match holder_type.kind {
            "AWS::SQS::Queue" => (
                format!("https://sqs.{HOME_REGION}.amazonaws.com/{account}/{name}"),
                json!({ "QueueName": name, "DelaySeconds": 1 }),
            ),
            "AWS::IAM::Role" => {
                (name.clone(), json!({ "RoleName": name, "MaxSessionDuration": 3601 }))
            }
            "AWS::S3::Bucket" => (name.clone(), json!({ "BucketName": name, "Tags": tags })),
            "AWS::SNS::Topic" => (
                format!("arn:aws:sns:{HOME_REGION}:{account}:{name}"),
                json!({ "TopicName": name, "Tags": tags }),
            ),
            "AWS::EC2::SecurityGroup" if one_in(rng, 3) => {
                (name.clone(), json!({ "GroupName": name, "Tags": tags }))
            }
            "AWS::EC2::SecurityGroup" => {
                (format!("sg-{number:017}"), json!({ "VpcId": "vpc-1", "Tags": tags }))
            }
            "AWS::EC2::RouteTable" => {
                (format!("rtb-{number:017}"), json!({ "VpcId": "vpc-1", "Tags": tags }))
            }
            "AWS::Lambda::Function" => (
                name.clone(),
                json!({ "FunctionName": name, "Environment": { "Variables": { "DB": PLANTED } } }),
            ),
            "AWS::Logs::LogGroup" => (name.clone(), json!({ "LogGroupName": name, "Tags": tags })),
            _ => (
                format!("Z{number:012}"),
                json!({ "Name": format!("{name}.example.com"), "HostedZoneTags": tags }),
            ),
        };
        for &aspect in holder_type.aspects {
            if let (Some(property), Some(value)) = (aspect.property(), inline_value(aspect))
                && rng.bool()
            {
                properties[property] = value;
            }
        }
        let is_bucket = holder_type.kind == "AWS::S3::Bucket";
        let is_imported = is_bucket && one_in(rng, 4);
        Resource {
            id,
            stack,
            kind: holder_type.kind,
            properties,
            physical_id,
            reports_attachments: one_in(rng, 3),
            is_imported,
            predates_default_block: is_bucket
                && (self.stacks[stack].is_old || is_imported && rng.bool()),
            ..Resource::default()
        }
    }

    /// Only a stack that is being created `may_import`.
    pub fn draw_attachment(&self, rng: &mut Rng, part: &Part, may_import: bool) -> Resource {
        let (id, number) = self.next_id();
        let holder = self.resource(&part.holder);
        let stacks = self.stacks.iter().filter(|stack| !stack.is_instance).count();
        let stack = if rng.bool() { holder.stack } else { rng.usize(..stacks) };
        let is_beside = stack == holder.stack;
        let target = if is_beside {
            json!({ "Ref": holder.id })
        } else if may_import && stack > holder.stack && rng.bool() {
            json!({ "Fn::ImportValue": holder.id })
        } else {
            json!(holder.physical_id)
        };
        let name = format!("item-{number}");
        let (kind, properties) = match part.aspect {
            Aspect::InlinePolicies => {
                // A role's id cannot be derived from its name, so only events can tell it.
                let document = identity_policy(match is_beside && rng.bool() {
                    true => {
                        json!({ "Fn::Sub": format!("arn:aws:s3:::files/${{{}.RoleId}}", holder.id) })
                    }
                    false => json!("arn:aws:s3:::files/shared"),
                });
                let (kind, property, target) = match one_in(rng, 3) {
                    true => ("AWS::IAM::RolePolicy", "RoleName", target),
                    false => ("AWS::IAM::Policy", "Roles", json!([target])),
                };
                (kind, json!({ property: target, "PolicyName": name, "PolicyDocument": document }))
            }
            Aspect::ManagedPolicies => {
                let document = identity_policy(json!("arn:aws:s3:::files/shared"));
                (
                    "AWS::IAM::ManagedPolicy",
                    json!({ "Roles": [target], "PolicyDocument": document }),
                )
            }
            Aspect::Policy => {
                let (kind, property, target) = match holder.kind {
                    "AWS::S3::Bucket" => ("AWS::S3::BucketPolicy", "Bucket", target),
                    "AWS::SQS::Queue" => ("AWS::SQS::QueuePolicy", "Queues", json!([target])),
                    _ => ("AWS::SNS::TopicPolicy", "Topics", json!([target])),
                };
                let document = draw_resource_policy(rng, holder, number);
                (kind, json!({ property: target, "PolicyDocument": document }))
            }
            Aspect::Subscriptions => (
                "AWS::SNS::Subscription",
                json!({
                    "TopicArn": target,
                    "Protocol": "sqs",
                    "Endpoint": format!("arn:aws:sqs:{HOME_REGION}:{HOME_ACCOUNT}:{name}"),
                    "FilterPolicy": { "kind": ["order"] },
                }),
            ),
            Aspect::Ingress => {
                let mut rule = rule(8000 + number, "10.0.0.0/8");
                rule["Description"] = json!(name);
                if !holder.is_group_without_vpc() {
                    rule["GroupId"] = target;
                } else if is_beside && rng.bool() {
                    rule["GroupId"] = json!({ "Fn::GetAtt": [holder.id, "GroupId"] });
                } else {
                    rule["GroupName"] = target;
                }
                ("AWS::EC2::SecurityGroupIngress", rule)
            }
            Aspect::Routes => (
                "AWS::EC2::Route",
                json!({
                    "RouteTableId": target,
                    "DestinationCidrBlock": format!("172.16.{number}.0/24"),
                    "GatewayId": "igw-1",
                }),
            ),
            Aspect::Permissions => (
                "AWS::Lambda::Permission",
                json!({
                    "FunctionName": target,
                    "Action": "lambda:InvokeFunction",
                    "Principal": format!("7777888899{number:02}"),
                }),
            ),
            Aspect::Records => (
                "AWS::Route53::RecordSet",
                json!({
                    "HostedZoneId": target,
                    "Name": format!("{name}.{}", holder.properties["Name"].as_str().unwrap()),
                    "Type": "A",
                    "TTL": "60",
                    "ResourceRecords": ["192.0.2.1"],
                }),
            ),
            aspect => panic!("{aspect:?} takes no attachments"),
        };
        // AWS's support for the other types is not known, so both cases must work.
        let is_unchecked = match part.aspect {
            Aspect::ManagedPolicies | Aspect::Permissions => false,
            Aspect::Policy | Aspect::Records => true,
            _ => kind == "AWS::IAM::Policy" || rng.bool(),
        };
        let attached_to = Some(part.clone());
        Resource { id, stack, kind, properties, attached_to, is_unchecked, ..Resource::default() }
    }
}

/// What a holder can declare for the aspect in its own properties.
fn inline_value(aspect: Aspect) -> Option<Value> {
    Some(match aspect {
        Aspect::InlinePolicies => {
            let document = identity_policy(json!("arn:aws:s3:::files/own"));
            json!([{ "PolicyName": "own", "PolicyDocument": document }])
        }
        Aspect::ManagedPolicies => json!(["arn:aws:iam::aws:policy/AWSXrayWriteOnlyAccess"]),
        Aspect::PublicAccess => json!({
            "BlockPublicAcls": true,
            "BlockPublicPolicy": true,
            "IgnorePublicAcls": true,
            "RestrictPublicBuckets": true,
        }),
        Aspect::Subscriptions => json!([{ "Protocol": "email", "Endpoint": "team@example.com" }]),
        Aspect::Ingress | Aspect::Egress => json!([rule(443, "10.0.0.0/8")]),
        _ => return None,
    })
}

pub fn rule(port: usize, range: &str) -> Value {
    json!({ "IpProtocol": "tcp", "FromPort": port, "ToPort": port, "CidrIp": range })
}

pub fn identity_policy(resource: Value) -> Value {
    let statement = json!({ "Effect": "Allow", "Action": ["s3:GetObject"], "Resource": resource });
    json!({ "Version": "2012-10-17", "Statement": [statement] })
}

/// An Allow whose first principal may be hidden, and a Deny that no other policy has.
fn draw_resource_policy(rng: &mut Rng, holder: &Resource, number: usize) -> Value {
    let (service, action) = match holder.kind {
        "AWS::S3::Bucket" => ("s3", "GetObject"),
        "AWS::SQS::Queue" => ("sqs", "SendMessage"),
        _ => ("sns", "Publish"),
    };
    let first = match rng.u8(..4) {
        0 => json!({ "Ref": "Partner" }),
        1 => json!(DYNAMIC_REFERENCE),
        _ => json!("arn:aws:iam::555566665555:root"),
    };
    let agent = if first.is_object() { json!({ "Ref": "Agent" }) } else { json!("shop") };
    let principals = if rng.bool() { json!([first]) } else { json!([first, MEMBER_ACCOUNT]) };
    json!({ "Version": "2012-10-17", "Statement": [
        {
            "Effect": "Allow",
            "Principal": { "AWS": principals },
            "Action": [format!("{service}:{action}")],
            "Resource": "*",
            "Condition": { "StringEquals": { "aws:UserAgent": agent } },
        },
        {
            "Effect": "Deny",
            "Principal": "*",
            "Action": format!("{service}:*"),
            "Resource": "*",
            "Condition": { "StringNotEquals": { "aws:SourceVpc": format!("vpc-{number}") } },
        },
    ]})
}

pub fn pick<'a, T>(rng: &mut Rng, among: &'a [T]) -> &'a T {
    &among[rng.usize(..among.len())]
}

pub fn one_in(rng: &mut Rng, count: u32) -> bool {
    rng.u32(..count) == 0
}

//! The AWS actions that the simulator answers. None of them changes a resource.

mod alerts;
mod change_sets;
mod cloud_control;
mod cloudtrail;
mod create_change_set;
mod drift;
mod live;
mod operations;
mod organizations;
mod resource_scans;
mod stack_details;
mod stack_sets;
mod stacks;
mod sts;

use serde_json::Value;

pub use alerts::{PublishedMessage, PublishedMetric};
pub use drift::stored_records;
pub use live::iam::no_such_entity;

use self::live::{children, ec2, iam, lambda, route53, s3, sns, sqs};
use super::wire::{ApiError, ApiReply, ApiRequest, PageRequest};
use super::world::{DeployedStack, StackKey, World};

pub fn answer(world: &mut World, request: &ApiRequest) -> ApiReply {
    match request.iam_action().as_str() {
        "cloudformation:ListStacks" => stacks::list(world, request),
        "cloudformation:DescribeStacks" => stacks::describe(world, request),
        "cloudformation:ListStackResources" => stacks::list_resources(world, request),
        "cloudformation:DescribeStackResource" => stacks::describe_resource(world, request),
        "cloudformation:DescribeStackResources" => stacks::describe_resources(world, request),
        "cloudformation:GetTemplate" => stacks::get_template(world, request),
        "cloudformation:ListExports" => stacks::list_exports(world, request),

        "cloudformation:DetectStackDrift" => drift::detect(world, request),
        "cloudformation:DescribeStackDriftDetectionStatus" => drift::status(world, request),
        "cloudformation:DescribeStackResourceDrifts" => drift::records(world, request),
        "cloudformation:DetectStackResourceDrift" => drift::detect_resource(world, request),

        "cloudformation:GetStackPolicy" => stack_details::stack_policy(world, request),
        "cloudformation:GetTemplateSummary" => stack_details::template_summary(world, request),
        "cloudformation:DescribeStackEvents" => stack_details::events(world, request),

        "cloudformation:ListStackSets" => stack_sets::list(world, request),
        "cloudformation:DescribeStackSet" => stack_sets::describe(world, request),
        "cloudformation:ListStackInstances" => stack_sets::list_instances(world, request),
        "cloudformation:DescribeStackInstance" => stack_sets::describe_instance(world, request),
        "cloudformation:DetectStackSetDrift" => operations::detect(world, request),
        "cloudformation:StopStackSetOperation" => operations::stop(world, request),
        "cloudformation:ListStackSetOperations" => operations::list(world, request),
        "cloudformation:DescribeStackSetOperation" => operations::describe(world, request),
        "cloudformation:ListStackSetOperationResults" => operations::list_results(world, request),
        "cloudformation:ListStackInstanceResourceDrifts" => {
            operations::list_resource_drifts(world, request)
        }

        "cloudformation:CreateChangeSet" => create_change_set::create(world, request),
        "cloudformation:DescribeChangeSet" => change_sets::describe(world, request),
        "cloudformation:DescribeChangeSetHooks" => change_sets::describe_hooks(world, request),
        "cloudformation:DeleteChangeSet" => change_sets::delete(world, request),

        "cloudformation:StartResourceScan" => resource_scans::start(world, request),
        "cloudformation:ListResourceScans" => resource_scans::list(world, request),
        "cloudformation:ListResourceScanResources" => {
            resource_scans::list_resources(world, request)
        }

        "iam:ListRolePolicies" | "iam:ListUserPolicies" | "iam:ListGroupPolicies" => {
            iam::list_inline(world, request)
        }
        "iam:GetRolePolicy" | "iam:GetUserPolicy" | "iam:GetGroupPolicy" => {
            iam::get_inline(world, request)
        }
        "iam:ListAttachedRolePolicies"
        | "iam:ListAttachedUserPolicies"
        | "iam:ListAttachedGroupPolicies" => iam::list_attached(world, request),
        "s3:GetBucketPolicy" => s3::get_policy(world, request),
        "s3:GetBucketPublicAccessBlock" => s3::get_public_access_block(world, request),
        "sqs:GetQueueAttributes" => sqs::get_attributes(world, request),
        "sns:GetTopicAttributes" => sns::get_topic_attributes(world, request),
        "sns:ListSubscriptionsByTopic" => sns::list_subscriptions(world, request),
        "sns:GetSubscriptionAttributes" => sns::get_subscription_attributes(world, request),
        "cloudformation:GetResource" => cloud_control::get_resource(world, request),
        "cloudformation:ListResources" => cloud_control::list_resources(world, request),
        "apigateway:GET" => children::api_resources(world, request),
        "iam:ListAccessKeys" => children::access_keys(world, request),
        "logs:DescribeMetricFilters" => children::metric_filters(world, request),
        "s3:GetBucketAcl" => s3::get_acl(world, request),
        "secretsmanager:DescribeSecret" => children::describe_secret(world, request),
        "secretsmanager:GetResourcePolicy" => children::secret_policy(world, request),
        "lambda:ListEventSourceMappings" => children::event_source_mappings(world, request),
        "lambda:GetFunctionConfiguration" => lambda::get_configuration(world, request),
        "lambda:GetPolicy" => lambda::get_policy(world, request),
        "lambda:ListFunctionUrlConfigs" => lambda::list_urls(world, request),
        _ if ec2::asks_for_default(request) => ec2::describe_default(world, request),
        "ec2:DescribeSecurityGroups" => ec2::describe_security_groups(world, request),
        "ec2:DescribeSecurityGroupRules" => ec2::describe_security_group_rules(world, request),
        "ec2:DescribeRouteTables" => ec2::describe_route_tables(world, request),
        "route53:ListHostedZonesByName" => route53::list_zones_by_name(world, request),
        "route53:ListResourceRecordSets" => route53::list_record_sets(world, request),

        "cloudtrail:LookupEvents" => cloudtrail::lookup_events(world, request),
        "cloudwatch:PutMetricData" => alerts::put_metric_data(world, request),
        "sns:Publish" => alerts::publish(world, request),
        "sts:GetCallerIdentity" => Ok(sts::caller_identity(world, request)),
        "sts:AssumeRole" => sts::assume_role(world, request),
        "organizations:DescribeOrganization" => organizations::describe(world, request),
        "organizations:ListAccounts" => organizations::list_accounts(world, request),
        "organizations:ListParents" => organizations::list_parents(world, request),
        "organizations:DescribeOrganizationalUnit" => organizations::describe_unit(world, request),
        "account:ListRegions" => organizations::list_regions(world, request),
        _ => Err(ApiError::invalid_action(request)),
    }
}

fn stack_key(world: &World, request: &ApiRequest) -> Result<StackKey, ApiError> {
    let name = request.params.require("StackName")?;
    (world.stacks.find(&request.scope, name))
        .ok_or_else(|| ApiError::validation(format!("Stack [{name}] does not exist")))
}

fn named_stack<'a>(world: &'a World, request: &ApiRequest) -> Result<&'a DeployedStack, ApiError> {
    Ok(&world.stacks[stack_key(world, request)?])
}

/// A page of one of CloudFormation's listings.
fn page(world: &World, request: &ApiRequest) -> Result<PageRequest, ApiError> {
    PageRequest::of(request, &world.limits, 100)
}

/// The fields of both objects.
fn merged(mut first: Value, second: Value) -> Value {
    if let (Some(fields), Value::Object(more)) = (first.as_object_mut(), second) {
        fields.extend(more);
    }
    first
}

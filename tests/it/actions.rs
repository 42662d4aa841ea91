//! Every AWS action that the product can send, and that none of them changes a resource.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use cfndrift::internal::aws::ApiAction;
use cfndrift::internal::sim::{Resource, Stack};
use regex::Regex;

use crate::support::Sandbox;

const READS: &[&str] = &[
    "account:ListRegions",
    "apigateway:GET",
    "cloudformation:DescribeChangeSet",
    "cloudformation:DescribeChangeSetHooks",
    "cloudformation:DescribeStackDriftDetectionStatus",
    "cloudformation:DescribeStackEvents",
    "cloudformation:DescribeStackInstance",
    "cloudformation:DescribeStackResourceDrifts",
    "cloudformation:DescribeStackResources",
    "cloudformation:DescribeStackSet",
    "cloudformation:DescribeStackSetOperation",
    "cloudformation:DescribeStacks",
    "cloudformation:GetResource",
    "cloudformation:GetStackPolicy",
    "cloudformation:GetTemplate",
    "cloudformation:ListExports",
    "cloudformation:ListResourceScanResources",
    "cloudformation:ListResourceScans",
    "cloudformation:ListResources",
    "cloudformation:ListStackInstanceResourceDrifts",
    "cloudformation:ListStackInstances",
    "cloudformation:ListStackResources",
    "cloudformation:ListStackSetOperationResults",
    "cloudformation:ListStackSetOperations",
    "cloudformation:ListStackSets",
    "cloudformation:ListStacks",
    "cloudtrail:LookupEvents",
    "ec2:DescribeInternetGateways",
    "ec2:DescribeNetworkAcls",
    "ec2:DescribeRouteTables",
    "ec2:DescribeSecurityGroupRules",
    "ec2:DescribeSecurityGroups",
    "ec2:DescribeSubnets",
    "ec2:DescribeVpcs",
    "iam:GetGroupPolicy",
    "iam:GetRolePolicy",
    "iam:GetUserPolicy",
    "iam:ListAccessKeys",
    "iam:ListAttachedGroupPolicies",
    "iam:ListAttachedRolePolicies",
    "iam:ListAttachedUserPolicies",
    "iam:ListGroupPolicies",
    "iam:ListRolePolicies",
    "iam:ListUserPolicies",
    "lambda:GetFunctionConfiguration",
    "lambda:GetPolicy",
    "lambda:ListEventSourceMappings",
    "lambda:ListFunctionUrlConfigs",
    "logs:DescribeMetricFilters",
    "organizations:DescribeOrganizationalUnit",
    "organizations:ListAccounts",
    "route53:ListHostedZonesByName",
    "route53:ListResourceRecordSets",
    "s3:GetBucketAcl",
    "s3:GetBucketPolicy",
    "s3:GetBucketPublicAccessBlock",
    "secretsmanager:DescribeSecret",
    "secretsmanager:GetResourcePolicy",
    "sns:GetSubscriptionAttributes",
    "sns:GetTopicAttributes",
    "sns:ListSubscriptionsByTopic",
    "sqs:GetQueueAttributes",
    "sts:GetCallerIdentity",
];

/// Whoever adds to these must be able to say, as here, why no resource changes.
const WRITES: &[(&str, &str)] = &[
    ("cloudformation:CreateChangeSet", "plans an update, which nothing here executes"),
    ("cloudformation:DeleteChangeSet", "deletes that plan"),
    ("cloudformation:DetectStackDrift", "reads resources and records the result"),
    ("cloudformation:DetectStackResourceDrift", "reads a resource and records the result"),
    ("cloudformation:DetectStackSetDrift", "reads resources and records the result"),
    ("cloudformation:StartResourceScan", "reads resources and records a list of them"),
    ("cloudformation:StopStackSetOperation", "stops a drift run, never a deployment"),
    ("cloudwatch:PutMetricData", "sends the result of a scan, when asked to"),
    ("sns:Publish", "sends the result of a scan, when asked to"),
];

#[test]
fn the_table_of_actions_holds_these_and_no_others() {
    let named = |writes| -> BTreeSet<_> {
        ApiAction::ALL.iter().filter(|it| it.writes() == writes).map(|it| it.iam_name()).collect()
    };
    assert_eq!(named(false), READS.iter().map(|&action| action.to_owned()).collect());
    assert_eq!(named(true), WRITES.iter().map(|&(action, _)| action.to_owned()).collect());
    assert!(READS.iter().all(|it| {
        [":Describe", ":GET", ":Get", ":List", ":Lookup"].iter().any(|verb| it.contains(verb))
    }));
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

#[test]
fn the_source_calls_the_sdk_for_nothing_else() {
    let call = Regex::new(r"\baws\s*\.(cloudcontrol|cloudformation|sts)\(\)\s*\.(\w+)\(");
    let (call, source) = (call.unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    let (mut called, mut with_own_client) = (BTreeSet::new(), BTreeSet::new());
    for path in sources(&source) {
        let text = std::fs::read_to_string(&path).unwrap_or_default();
        assert!(
            !text.contains("aws_sdk_") || path.starts_with(source.join("aws")),
            "{path:?} uses the SDK"
        );
        called.extend(call.captures_iter(&text).map(|it| {
            format!("{}:{}", it[1].replace("control", "formation"), it[2].replace('_', ""))
        }));
        if text.contains("::Client::") {
            with_own_client.insert(path.strip_prefix(&source).unwrap().to_owned());
        }
    }
    // The other services have no SDK client. A request to one of them is built from its action.
    let has_client =
        |name: &String| name.starts_with("cloudformation:") || name.starts_with("sts:");
    let actions = ApiAction::ALL.iter().map(|action| action.iam_name().to_lowercase());
    assert_eq!(called, actions.filter(has_client).collect());
    // The first checks every request against the table. The second only fetches credentials.
    assert_eq!(
        with_own_client,
        ["aws/sdk_clients.rs", "aws/session/sts.rs"].map(PathBuf::from).into()
    );
}

#[test]
fn under_read_only_every_command_only_reads() {
    let sandbox = Sandbox::with_stacks([Stack::new("shop")
        .checked()
        .resource(Resource::drifted_queue("Orders"))]);
    for (line, code) in [
        ("scan --cached", 1),
        ("who shop Orders", 0),
        ("undo shop", 0),
        ("codify shop", 0),
        ("scan", 1),
        ("check shop Orders", 2),
        ("preview-revert shop --yes", 2),
        ("unmanaged --start --yes", 2),
    ] {
        sandbox.run(&format!("{line} --read-only")).exits(code);
    }
    for call in sandbox.aws.calls() {
        assert!(READS.contains(&call.iam_action.as_str()), "{} was sent", call.iam_action);
    }
}

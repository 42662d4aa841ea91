//! `cfndrift unmanaged`.

use std::time::Duration;

use cfndrift::internal::sim::{Account, Fault, Organization, ResourceScanBlueprint, Stack};
use serde_json::json;

use crate::support::Sandbox;

fn days(count: u64) -> Duration {
    Duration::from_hours(24 * count)
}

fn organization(scans: ResourceScanBlueprint) -> Organization {
    let scans = (0..5)
        .fold(scans, |scans, n| {
            scans.resource("AWS::S3::Bucket", "BucketName", &format!("bucket-{n}"))
        })
        .resource("AWS::EC2::VPC", "VpcId", "vpc-handmade")
        .resource("AWS::IAM::Role", "RoleName", "AWSServiceRoleForSupport");
    Organization::new().stack(Stack::new("shop").queues(120)).resource_scans(scans)
}

fn sandbox(scans: ResourceScanBlueprint) -> Sandbox {
    Sandbox::new(organization(scans))
}

fn scanned() -> ResourceScanBlueprint {
    ResourceScanBlueprint::default().scanned_ago(days(20)).scanned_ago(days(3))
}

#[test]
fn it_lists_the_newest_scan_by_type_and_folds_away_what_aws_created() {
    let sandbox = sandbox(scanned());
    let summary = sandbox.run("unmanaged --read-only").exits(0);
    let summary = summary.prints("In no stack: 6 of 133 resources. Scanned 3d ago.");
    let summary = summary.prints("bucket-0, bucket-1, bucket-2, …").prints("vpc-handmade");
    let summary = summary.prints("AWS itself created 7 more resources");
    assert!(!summary.stdout.contains("AWSServiceRoleForSupport"));
    sandbox.run("unmanaged --all").prints("bucket-4").prints("AWSServiceRoleForSupport");

    let listed = sandbox.run("unmanaged --format json").json();
    let role = json!({
        "type": "AWS::IAM::Role",
        "identifier": { "RoleName": "AWSServiceRoleForSupport" },
        "created_by_aws": true,
    });
    assert!(listed[0]["resources"].as_array().unwrap().contains(&role), "{listed}");
    assert_eq!(sandbox.aws.calls_to("StartResourceScan").len(), 0);
}

#[test]
fn without_a_usable_scan_it_says_why_and_exits_2() {
    let never = sandbox(ResourceScanBlueprint::default());
    never.run("unmanaged").exits(2).prints("There is no resource scan").prints("unmanaged --start");
    let expired = sandbox(ResourceScanBlueprint::default().scanned_ago(days(40)));
    expired.run("unmanaged").exits(2).prints("has expired");
    let denied = sandbox(scanned());
    denied.aws.deny("ListResourceScanResources");
    denied.run("unmanaged").exits(2).prints("cloudformation:ListResourceScanResources is denied");
}

#[test]
fn without_ec2_permissions_the_default_vpc_is_listed_with_a_warning() {
    let sandbox = sandbox(scanned());
    sandbox.aws.deny("DescribeVpcs");
    sandbox
        .run("unmanaged")
        .exits(0)
        .prints("In no stack: 12 of")
        .prints("ec2:DescribeVpcs is denied");
}

#[test]
fn a_scan_starts_only_when_confirmed_and_once_despite_a_retry() {
    let sandbox = sandbox(ResourceScanBlueprint::default());
    sandbox.run("unmanaged --start").exits(2).warns("Add --yes");
    assert_eq!(sandbox.aws.calls_to("StartResourceScan").len(), 0);
    sandbox.aws.inject("StartResourceScan", Fault::DropReply, 1);
    sandbox.run("unmanaged --start --yes").exits(0).prints("In no stack: 6 of");
    let starts = sandbox.aws.calls_to("StartResourceScan");
    assert_eq!(
        starts[0].parameter("ClientRequestToken").unwrap(),
        starts[1].parameter("ClientRequestToken").unwrap()
    );
}

#[test]
fn when_a_new_scan_fails_the_older_one_is_shown_with_the_reason() {
    let failing = sandbox(scanned().new_scans_fail("Too many resources"));
    failing
        .run("unmanaged --start --yes")
        .exits(2)
        .prints("Scanned 3d ago")
        .prints("Too many resources");
    let over_quota =
        sandbox((0..10).fold(scanned(), |it, n| it.scanned_ago(Duration::from_hours(10 - n))));
    over_quota.run("unmanaged --start --yes").exits(2).warns("limit").prints("Scanned 1h ago");
}

#[test]
fn each_account_and_region_is_listed_on_its_own() {
    let sandbox =
        Sandbox::new(organization(scanned()).account(Account::new("444455556666", "dev")));
    let listed =
        sandbox.run("unmanaged --org --member-role DriftReader --region eu-west-1,us-east-1");
    listed.exits(2).prints("In no stack: 6 of").prints("444455556666/us-east-1");
}

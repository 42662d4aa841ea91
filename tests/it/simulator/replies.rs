//! The services' replies as they are on the wire, where no client has made sense of them.

use cfndrift::internal::sim::{Fault, ManualChange, Resource};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::*;

const TEMPLATE: &str = "
Resources:
  Role: { Type: AWS::IAM::Role, Properties: { RoleName: app, Policies: [{ PolicyName: own, PolicyDocument: {} }] } }
  Bucket: { Type: AWS::S3::Bucket, Properties: { BucketName: files } }
  First: { Type: AWS::S3::BucketPolicy, Properties: { Bucket: files, PolicyDocument: { Id: first } } }
  Second: { Type: AWS::S3::BucketPolicy, Properties: { Bucket: files, PolicyDocument: { Id: second } } }
  Group: { Type: AWS::EC2::SecurityGroup, Properties: { GroupName: web } }
  ByName: { Type: AWS::EC2::SecurityGroupIngress, Properties: { GroupName: !Ref Group, IpProtocol: udp } }
  ById: { Type: AWS::EC2::SecurityGroupIngress, Properties: { GroupId: !GetAtt Group.GroupId, IpProtocol: icmp } }
";

fn app() -> Stack {
    Stack::new("app").template(TEMPLATE)
}

/// `status body`. A request is a path that starts with `/`, or else a form.
async fn send(aws: &Simulator, service: &str, request: &str) -> String {
    let (method, path, form) =
        if request.starts_with('/') { ("GET", request, "") } else { ("POST", "/", request) };
    let request = format!(
        "{method} {path} HTTP/1.0\r\nContent-Length: {}\r\n\
         Authorization: Credential=test/today/{HOME_REGION}/{service}/\r\n\r\n{form}",
        form.len()
    );
    let server = aws.serve(0).await.unwrap();
    let mut stream = TcpStream::connect(server.url().trim_start_matches("http://")).await.unwrap();
    stream.write_all(request.as_bytes()).await.unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).await.unwrap();
    let (head, body) = reply.split_once("\r\n\r\n").unwrap();
    format!("{} {body}", head.split(' ').nth(1).unwrap())
}

#[tokio::test]
async fn a_misleading_reply_can_pass_for_an_absence() {
    let aws = simulate(app());
    aws.inject("GetBucketPolicy", Fault::EmptyReply, 1);
    aws.inject("GetBucketPolicy", Fault::ForeignReply, 1);
    assert_eq!(send(&aws, "s3", "/files?policy").await, "200 ");
    assert_eq!(send(&aws, "s3", "/files?policy").await, r#"200 {"message":"OK"}"#);

    aws.inject("GetRolePolicy", Fault::ListedButMissing, 1);
    let policy = send(&aws, "iam", "Action=GetRolePolicy&RoleName=app&PolicyName=own").await;
    assert!(policy.starts_with("404") && policy.contains("NoSuchEntity"), "{policy}");

    aws.inject("ListRolePolicies", Fault::LostMarker, 1);
    let page = send(&aws, "iam", "Action=ListRolePolicies&RoleName=app").await;
    let empty = "<PolicyNames></PolicyNames><IsTruncated>true</IsTruncated></List";
    assert!(page.contains(empty), "{page}");
}

#[tokio::test]
async fn a_group_without_a_vpc_is_known_by_its_name() {
    let aws = simulate(app());
    let describe = async |action: &str, filter: &str, value: &str| {
        let form = format!("Action={action}&Filter.1.Name={filter}&Filter.1.Value.1={value}");
        send(&aws, "ec2", &form).await
    };
    assert_eq!(aws.physical_id("app", "Group"), "web");
    let found = describe("DescribeSecurityGroups", "group-name", "web").await;
    let id = found.split(['<', '>']).find(|text| text.starts_with("sg-")).unwrap();
    let rules = describe("DescribeSecurityGroupRules", "group-id", id).await;
    assert!(rules.contains(">udp<") && rules.contains(">icmp<"), "{rules}");
    assert!(!describe("DescribeSecurityGroupRules", "group-id", "web").await.contains("<item>"));

    aws.delete_resource("app", "Group");
    assert!(!describe("DescribeSecurityGroups", "group-name", "web").await.contains("<item>"));
    let missing = send(&aws, "ec2", &format!("Action=DescribeSecurityGroups&GroupId.1={id}")).await;
    assert!(missing.contains("InvalidGroup.NotFound"), "{missing}");
}

#[tokio::test]
async fn a_public_access_block_can_be_off_deleted_or_never_made() {
    let block = async |aws: &Simulator| send(aws, "s3", "/files?publicAccessBlock").await;
    let aws = simulate(app());
    assert_eq!(block(&aws).await.matches("true").count(), 4);
    aws.manual("app", "Bucket", ManualChange::DisablePublicAccessBlock);
    assert_eq!(block(&aws).await.matches("false").count(), 4);
    aws.manual("app", "Bucket", ManualChange::DeletePublicAccessBlock);
    let old = simulate(app().resource(Resource::declared("Bucket").predates_default_block()));
    for aws in [aws, old] {
        assert!(block(&aws).await.contains("NoSuchPublicAccessBlockConfiguration"));
    }
}

#[tokio::test]
async fn of_two_policies_for_one_bucket_the_one_written_last_counts() {
    let aws = simulate(app());
    assert!(send(&aws, "s3", "/files?policy").await.contains("second"));
    aws.manual("app", "Bucket", ManualChange::PutPolicy(json!({ "Id": "by hand" })));
    assert!(send(&aws, "s3", "/files?policy").await.contains("by hand"));
    tokio::time::sleep(Duration::from_millis(2)).await;
    aws.fix("app", "First");
    assert!(send(&aws, "s3", "/files?policy").await.contains("first"));
}

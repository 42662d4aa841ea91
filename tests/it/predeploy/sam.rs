//! SAM templates, whose resources the transform generates.

use cfndrift::internal::sim::{ManualChange, Resource, Stack};
use serde_json::json;

use super::Case;

const SOURCE: &str = "\
Transform: AWS::Serverless-2016-10-31
Globals:
  Function:
    Timeout: 10
Resources:
  Table: {Type: AWS::DynamoDB::Table, Properties: {TableName: orders}}
  Worker:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: s3://builds/one.zip
      MemorySize: 128
      Policies: [{DynamoDBReadPolicy: {TableName: !Ref Table}}]
      Events:
        Tick: {Type: Schedule, Properties: {Schedule: rate(5 minutes)}}
";

const PROCESSED: &str = "\
Resources:
  Table: {Type: AWS::DynamoDB::Table, Properties: {TableName: orders}}
  Worker:
    Type: AWS::Lambda::Function
    Properties: {Code: {S3Bucket: builds, S3Key: one.zip}, MemorySize: 128, Timeout: 10, Role: !GetAtt WorkerRole.Arn}
  WorkerRole: {Type: AWS::IAM::Role, Properties: {AssumeRolePolicyDocument: {}, Description: generated}}
  WorkerTick: {Type: AWS::Events::Rule, Properties: {ScheduleExpression: rate(5 minutes)}}
";

fn sam(changed: Resource) -> Case {
    Case::of(
        Stack::new("app").template(SOURCE).processed_template(PROCESSED).resource(changed),
        SOURCE,
    )
}

const NEW_CODE: (&str, &str) = ("one.zip", "two.zip");
const NEW_POLICY: (&str, &str) = ("DynamoDBReadPolicy", "DynamoDBCrudPolicy");
const NEW_SCHEDULE: (&str, &str) = ("5 minutes", "9 minutes");

#[test]
fn a_functions_own_values_and_its_globals_are_compared_as_sam_passes_them_on() {
    let case = sam(Resource::declared("Worker").set("/Timeout", 60));
    for edit in [NEW_POLICY, NEW_SCHEDULE] {
        case.predicts(&[edit], "", "Worker", "kept");
    }
    case.predicts(&[("Timeout: 10", "Timeout: 20")], "", "Worker", "overwritten");
    case.predicts(
        &[("MemorySize: 128", "MemorySize: 128\n      Timeout: 60")],
        "",
        "Worker",
        "adopted",
    );
    case.predicts(
        &[("MemorySize: 128", "MemorySize: 128\n      Tracing: Active")],
        "",
        "Worker",
        "may_be_overwritten",
    );
    case.predicts(&[("s3://builds/one.zip", "src/")], "", "Worker", "may_be_overwritten");
    case.predicts(&[("  Worker:", "  Other:")], "", "Worker", "overwritten");
}

#[test]
fn a_change_is_carried_to_the_resources_that_are_generated_from_it() {
    let role = sam(Resource::declared("WorkerRole").set("/Description", "by hand"));
    role.predicts(&[NEW_CODE], "", "WorkerRole", "kept");
    role.predicts(&[NEW_POLICY], "", "WorkerRole", "may_be_overwritten");
    role.predicts(
        &[("TableName: orders", "TableName: other")],
        "",
        "WorkerRole",
        "may_be_overwritten",
    );
    role.predicts(&[("  Worker:", "  Other:")], "", "WorkerRole", "overwritten");

    let rule = sam(Resource::declared("WorkerTick").set("/ScheduleExpression", "rate(1 day)"));
    rule.predicts(&[NEW_CODE, NEW_POLICY], "", "WorkerTick", "kept");
    rule.predicts(&[NEW_SCHEDULE], "", "WorkerTick", "may_be_overwritten");
    rule.predicts(
        &[("MemorySize: 128", "FunctionName: named")],
        "",
        "WorkerTick",
        "may_be_overwritten",
    );
}

#[test]
fn new_code_overwrites_swapped_code() {
    let case = sam(Resource::declared("Worker"));
    case.sandbox.run("scan").exits(0);
    case.sandbox.aws.manual("app", "Worker", ManualChange::UploadCode);
    let predict = |edits: &[(&str, &str)]| {
        case.write(edits);
        let report = case.sandbox.run("predeploy app --template new.yaml --format json").json();
        let finding = super::findings(&report, "Worker").remove(0);
        assert_eq!(
            (&finding["path"], &finding["deployment_codify"]),
            (&json!("/CodeSha256"), &json!(null))
        );
        finding["deployment"].clone()
    };
    assert_eq!(predict(&[NEW_CODE]), "overwritten");
    assert_eq!(predict(&[("s3://builds/one.zip", "src/")]), "may_be_overwritten");
    assert_eq!(predict(&[NEW_POLICY]), "kept");
}

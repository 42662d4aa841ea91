//! Names, ids and paths as people type or paste them.

use cfndrift::internal::sim::{Resource, Stack};
use serde_json::json;

use crate::support::Sandbox;

fn sandbox() -> Sandbox {
    let queue = Resource::drifted_queue("Jobs")
        .physical_id("https://sqs.eu-west-1.amazonaws.com/111122223333/jobs");
    let bucket = Resource::new("Files", "AWS::S3::Bucket", json!({"BucketName": "files"}))
        .physical_id("files");
    let service = Resource::new("Web", "AWS::ECS::Service", json!({"DesiredCount": 2}))
        .physical_id("arn:aws:ecs:eu-west-1:111122223333:service/shop/web");
    let table = Resource::new("Table", "AWS::DynamoDB::Table", json!({"TableName": "far"}))
        .physical_id("far");
    Sandbox::with_stacks([
        Stack::new("app").tag("team", "shop").resources([queue, bucket, service]),
        Stack::new("abroad").in_region("us-east-1").resource(table),
    ])
}

#[test]
fn a_pasted_id_finds_its_resource() {
    let sandbox = sandbox();
    for (id, found) in [
        (r#""arn:aws:sqs:eu-west-1:111122223333:jobs","#, "app › Jobs"),
        ("jobs", "app › Jobs"),
        ("s3://files/2027/a.csv", "app › Files"),
        ("arn:aws:dynamodb:us-east-1:111122223333:table/far", "abroad › Table"),
        (
            "https://eu-west-1.console.aws.amazon.com/ecs/v2/clusters/shop/services/web/health?region=eu-west-1",
            "app › Web",
        ),
    ] {
        sandbox.run(&format!("check '{id}'")).prints(found);
    }
}

#[test]
fn a_name_that_is_nearly_right_is_an_error_and_not_missing() {
    let sandbox = sandbox();
    sandbox.run("scan --tag 'team = shop' --output app.json").exits(1);
    for command in ["scan", "open app.json --format text"] {
        sandbox.run(&format!("{command} --allow-missing --stack gone")).exits(0);
        for name in ["App", "' app'"] {
            sandbox
                .run(&format!("{command} --allow-missing --stack {name}"))
                .exits(2)
                .prints("Did you mean app?");
        }
    }
    sandbox.run("history --stack ap").exits(2).warns("Did you mean app?");
    sandbox.run("history --tag team=shops").exits(2).warns("--tag team=shops");
}

#[test]
fn an_extension_that_promises_another_format_is_refused() {
    let sandbox = sandbox();
    sandbox.run("scan --output results.xml").exits(2).warns("--format");
    assert!(sandbox.aws.calls().is_empty() && !sandbox.home().join("results.xml").exists());
    sandbox.run("scan --output results.xml --format junit").exits(1);
}

#[test]
fn a_buckets_address_names_the_bucket_and_not_its_policy() {
    let ran = Sandbox::empty().run("check --demo s3://customer-exports-111122223333");
    ran.warns("TlsOnly").prints("This covers only Bucket");
}

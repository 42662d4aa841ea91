//! The peak memory of `codify`, for each byte of template.

use cfndrift::internal::sim::{Resource, Stack};
use serde_json::{Map, json};

use crate::support::Sandbox;
use crate::{report, usage};

/// CloudFormation's limit for a stack is 500; more make the figure steadier.
const RESOURCES: usize = 4_000;

pub fn run() {
    if !cfg!(target_os = "linux") {
        return;
    }
    let queue = Resource::queue("Queue0").set("/DelaySeconds", 50).set("/VisibilityTimeout", 90);
    let sandbox = Sandbox::with_stacks([Stack::new("shop").checked().resource(queue)]);
    for (syntax, template) in [("YAML", yaml as fn(usize) -> String), ("JSON", json)] {
        let (small, large) = (template(1), template(RESOURCES));
        let growth = peak_bytes(&sandbox, &large) - peak_bytes(&sandbox, &small);
        let measure =
            format!("memory for each byte of {:.1} MB of {syntax}", large.len() as f64 / 1e6);
        report(&measure, growth / large.len() as f64, 30.0, "B");
    }
}

fn yaml(resources: usize) -> String {
    let queue = |number| {
        format!(
            "  Queue{number}:\n    Type: AWS::SQS::Queue\n    Properties:\n      DelaySeconds: 5\n      \
             VisibilityTimeout: 30\n      Tags:\n        - Key: team\n          Value: shop\n        \
             - Key: name\n          Value: !Sub '${{AWS::StackName}}-{number}'\n"
        )
    };
    (0..resources).map(queue).fold("Resources:\n".to_owned(), |text, queue| text + &queue)
}

fn json(resources: usize) -> String {
    let tags =
        json!([{ "Key": "team", "Value": "shop" }, { "Key": "name", "Value": { "Ref": "Name" } }]);
    let properties = json!({ "DelaySeconds": 5, "VisibilityTimeout": 30, "Tags": tags });
    let queue = json!({ "Type": "AWS::SQS::Queue", "Properties": properties });
    let queues: Map<_, _> =
        (0..resources).map(|it| (format!("Queue{it}"), queue.clone())).collect();
    format!("{:#}\n", json!({ "Resources": queues }))
}

fn peak_bytes(sandbox: &Sandbox, template: &str) -> f64 {
    sandbox.write("template", template);
    let usage = usage::of(sandbox, "codify shop --template template");
    usage.ran.exits(0).warns("covers 2 of 2");
    usage.peak_bytes
}

//! `cfndrift predeploy`.

mod assembly;
mod inputs;
mod reports;
mod sam;
mod templates;

use cfndrift::internal::sim::{Resource, Stack};
use serde_json::{Value, json};

use crate::support::{Ran, Sandbox};

/// A stack with one hand change, and what a deployment of another template does to it.
struct Case {
    sandbox: Sandbox,
    deployed: String,
}

impl Case {
    fn new(template: &str, changed: impl IntoIterator<Item = Resource>) -> Self {
        Self::of(Stack::new("app").template(template).resources(changed), template)
    }

    fn of(stack: Stack, template: &str) -> Self {
        Self { sandbox: Sandbox::with_stacks([stack]), deployed: template.to_owned() }
    }

    /// Each edit replaces a text of the deployed template.
    fn write(&self, edits: &[(&str, &str)]) {
        let edit = |text: String, (old, new): &(&str, &str)| {
            assert!(text.contains(old), "no {old} in {text}");
            text.replace(old, new)
        };
        self.sandbox.write("new.yaml", edits.iter().fold(self.deployed.clone(), edit));
    }

    fn run(&self, edits: &[(&str, &str)], flags: &str) -> Ran {
        self.write(edits);
        self.sandbox.run(&format!("predeploy app --template new.yaml --no-history {flags}"))
    }

    /// Asserts the prediction for each finding of the resource, and the exit code that follows.
    #[track_caller]
    fn predicts(
        &self,
        edits: &[(&str, &str)],
        flags: &str,
        logical_id: &str,
        expected: &str,
    ) -> Value {
        let ran = self.run(edits, &format!("--format json {flags}"));
        let report = ran.json();
        let found = findings(&report, logical_id);
        assert!(!found.is_empty(), "{logical_id} has no finding: {ran:?}");
        for finding in &found {
            assert_eq!(finding["deployment"], expected, "{edits:?} {flags}: {finding:#}");
        }
        assert_eq!(report["errors"], json!([]));
        if !matches!(expected, "kept" | "adopted") {
            ran.exits(1);
        }
        found[0].clone()
    }
}

/// The differences of the resources with this logical id, or a resource itself if it was deleted.
fn findings(report: &Value, logical_id: &str) -> Vec<Value> {
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let resources = list(&report["stacks"]).into_iter().flat_map(|stack| list(&stack["resources"]));
    let resources = resources.filter(|resource| resource["logical_id"] == logical_id);
    let all =
        resources.flat_map(|resource| list(&resource["differences"]).into_iter().chain([resource]));
    all.filter(|finding| finding["deployment"].is_string()).collect()
}

const SHOP: &str = "\
Parameters:
  Stage: {Type: String, Default: dev}
  Token: {Type: String, NoEcho: true, Default: hunter2-hunter2}
Mappings:
  Sizes:
    dev: {Delay: 1}
    prod: {Delay: 2}
Conditions:
  IsProd: !Equals [!Ref Stage, prod]
Resources:
  Dead:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: dead
  Orders:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 30
      DelaySeconds: !FindInMap [Sizes, !Ref Stage, Delay]
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt Dead.Arn
        maxReceiveCount: 3
  Handler:
    Type: AWS::Lambda::Function
    Properties:
      Role: arn:aws:iam::111122223333:role/handler
      MemorySize: 128
      Code: {S3Bucket: builds, S3Key: one.zip}
      Environment:
        Variables:
          LEVEL: quiet-level
          TOKEN: !Ref Token
";

fn shop() -> Case {
    Case::new(SHOP, [Resource::declared("Orders").set("/VisibilityTimeout", 90)])
}

fn hotfixed_function() -> Case {
    let hotfix = Resource::declared("Handler").set("/Environment/Variables/BYPASS", "night-value");
    Case::new(SHOP, [hotfix])
}

const ANOTHER_VARIABLE: (&str, &str) =
    ("          LEVEL:", "          OTHER: other-value\n          LEVEL:");

//! `cfndrift codify` prints a patch that `patch` applies, and writes nothing itself.

use std::process::Command;

use cfndrift::internal::sim::{Resource, Stack};
use serde_json::{Value, json};

use crate::support::Sandbox;

const TEMPLATE: &str = "\
# Le café
Parameters:
  Delay: {Type: Number, Default: 5}
Resources:
  Orders:
    Type: AWS::SQS::Queue
    Properties:
      DelaySeconds: !Ref Delay
      VisibilityTimeout: 30 # twice the handler's
      RedriveAllowPolicy: {redrivePermission: allowAll}
      Tags:
        - Key: team
          Value: shop
";

fn drifted(template: &str) -> Sandbox {
    let queue = Resource::declared("Orders")
        .set("/DelaySeconds", 50)
        .set("/VisibilityTimeout", 90)
        .remove("/RedriveAllowPolicy")
        .set("/Tags/-", json!({ "Key": "ticket", "Value": "42" }));
    Sandbox::with_stacks([Stack::new("shop").template(template).resource(queue).checked()])
}

#[test]
fn the_patch_applies_to_the_users_copy_however_it_was_saved() {
    let sandbox = drifted(TEMPLATE);
    let intended = TEMPLATE
        .replace(": 30", ": 90")
        .replace("      RedriveAllowPolicy: {redrivePermission: allowAll}\n", "")
        + "        - Key: ticket\n          Value: \"42\"\n";
    let savings: [fn(&str) -> String; 4] = [
        str::to_owned,
        |text| text.replace('\n', "\r\n"),
        |text| text.trim_end().to_owned(),
        |text| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n")),
    ];
    for save in savings {
        sandbox.write("infra/my shop.yaml", save(TEMPLATE));
        let ran = sandbox.run("codify shop --template 'infra/my shop.yaml'").exits(0);
        let ran = ran.warns("Orders/DelaySeconds is left alone: it comes from the parameter Delay");
        assert_eq!(sandbox.read("infra/my shop.yaml"), save(TEMPLATE));

        sandbox.write("keep.patch", ran.stdout);
        let mut patch = Command::new("patch");
        let Ok(applied) =
            patch.args(["-p0", "-i", "keep.patch"]).current_dir(sandbox.home()).output()
        else {
            return;
        };
        assert!(applied.status.success(), "{applied:?}");
        assert_eq!(sandbox.read("infra/my shop.yaml"), save(&intended));
        let again = sandbox.run("codify shop --template 'infra/my shop.yaml'").exits(0);
        assert_eq!(again.warns("already matches").stdout, "");
    }
}

#[test]
fn the_suggested_commands_apply_the_patch_however_the_file_was_named() {
    let sandbox = drifted(TEMPLATE);
    let inside = sandbox.home().canonicalize().unwrap().join("infra/shop.yaml");
    for file in [
        "infra/shop.yaml",
        "./infra/shop.yaml",
        "infra/../infra/shop.yaml",
        inside.to_str().unwrap(),
    ] {
        sandbox.write("infra/shop.yaml", TEMPLATE);
        let ran = sandbox.run(&format!("codify shop --template '{file}'")).exits(0);
        sandbox.write("keep.patch", &ran.stdout);
        let suggested = ran.stderr.lines().filter(|it| it.contains("keep.patch"));
        let commands: Vec<_> = suggested.filter_map(|it| Some(it.split_once(": ")?.1)).collect();
        assert!(!commands.is_empty(), "{ran:?}");
        for command in commands {
            sandbox.write("infra/shop.yaml", TEMPLATE);
            let mut shell = Command::new("sh");
            let Ok(applied) = shell.args(["-c", command]).current_dir(sandbox.home()).output()
            else {
                return;
            };
            let is_installed = applied.status.code() != Some(127);
            let is_patched = sandbox.read("infra/shop.yaml").contains("Timeout: 90");
            assert!(is_patched || !is_installed, "{command}: {applied:?}");
        }
    }
}

#[test]
fn a_critical_change_is_written_only_if_its_resource_is_named() {
    let sandbox = Sandbox::empty();
    let ran = sandbox.run("codify payments-prod ApiGroup --demo").exits(0).prints("0.0.0.0/0");
    ran.warns("critical change permanent: ApiGroup");
    for arguments in ["--cached", "ApiGroup --skip-critical"] {
        let ran = sandbox.run(&format!("codify payments-prod --demo {arguments}")).exits(0);
        assert!(!ran.stdout.contains("22") && !ran.stderr.contains("permanent"), "{ran:?}");
        ran.warns("it is critical");
    }
}

/// Each case has a template, drift records, and the edits or the words that are right.
#[test]
fn the_cases_get_their_edits() {
    for case in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/codify")).unwrap()
    {
        let case: Value =
            serde_json::from_slice(&std::fs::read(case.unwrap().path()).unwrap()).unwrap();
        let list = |field: &str| case[field].as_array().cloned().unwrap_or_default();
        let records = list("drifts");
        let stack = Stack::new("shop").resources(records.iter().map(Resource::from_record));
        let sandbox = Sandbox::with_stacks([stack.checked()]);
        sandbox.write("shop.yaml", case["template"].as_str().unwrap());
        let ran = sandbox.run("codify shop --template shop.yaml").exits(0);
        let changed = |sign| ran.stdout.lines().skip(2).filter(move |it| it.starts_with(sign));
        let edits = if case["may_leave"] == true && ran.stdout.is_empty() {
            Vec::new()
        } else {
            list("edits")
        };
        for (sign, side) in [('-', 0), ('+', 1)] {
            assert_eq!(changed(sign).count(), edits.len(), "{ran:?}");
            for edit in &edits {
                assert!(
                    changed(sign).any(|it| it.contains(edit[side].as_str().unwrap())),
                    "{ran:?}"
                );
            }
        }
        assert!(list("says").iter().all(|it| ran.stderr.contains(it.as_str().unwrap())), "{ran:?}");
    }
}

#[cfg(unix)]
#[test]
fn an_endless_template_is_refused_before_any_call() {
    let sandbox = drifted(TEMPLATE);
    for command in ["codify shop", "preview-revert shop --yes"] {
        sandbox.run(&format!("{command} --template /dev/zero")).exits(2).warns("larger than 16 MB");
    }
    assert!(sandbox.aws.calls_to("GetCallerIdentity").is_empty());
}

#[test]
fn without_a_copy_the_deployed_template_is_patched() {
    let sandbox = drifted(TEMPLATE);
    sandbox.run("codify shop").exits(0).prints("--- template.yaml\n").warns("covers 3 of 4");
    sandbox.aws.deny("GetTemplate");
    sandbox.run("codify shop").exits(2).warns("cloudformation:GetTemplate").warns("--template");
}

#[test]
fn a_cdk_stack_gets_its_construct_path_and_the_values() {
    let template = format!("{TEMPLATE}    Metadata: {{'aws:cdk:path': Shop/Orders/Resource}}\n");
    let ran = drifted(&template).run("codify shop").exits(0).prints("Shop/Orders/Resource");
    assert!(!ran.prints("/VisibilityTimeout").prints("30 → 90").stdout.contains("@@"));
}

#[test]
fn a_live_secret_is_never_written_even_when_secrets_are_shown() {
    let environment = json!({ "Environment": { "Variables": { "MODE": "a" } } });
    let function = Resource::new("Worker", "AWS::Lambda::Function", environment)
        .set("/Environment/Variables/DB_PASSWORD", "hunter2-live");
    let sandbox = Sandbox::with_stacks([Stack::new("shop").resource(function).checked()]);
    for line in ["codify shop", "codify shop --show-secrets"] {
        let ran = sandbox.run(line).exits(0).warns("is a secret");
        assert!(!format!("{ran:?}").contains("hunter2"), "{ran:?}");
    }
}

#[test]
fn a_secret_outside_the_resources_is_no_context_of_a_patch() {
    let sandbox = drifted(TEMPLATE);
    let resources =
        "Resources:\n  Orders: {Type: AWS::SQS::Queue, Properties: {VisibilityTimeout: 30}}\n";
    for first in [
        "Description: Reads postgres://app:hunter2hunter2@db.example.com/orders",
        "Metadata:\n  Name: DB_PASSWORD\n  Value: hunter2hunter2",
        "Mappings:\n  DbPassword:\n    prod: {Current: hunter2hunter2}",
        "Parameters: postgres://app:hunter2hunter2@db/orders",
        "Parameters:\n  Db: postgres://app:hunter2hunter2@db/orders",
        "Parameters:\n  DbPassword: hunter2hunter2",
        "Parameters:\n  - Password: hunter2hunter2\n  - postgres://app:hunter2hunter2@db/orders",
        "\u{feff}\u{feff}Password: hunter2hunter2",
        "Parameters:\n  Db: {Type: String, Description: 'postgres://app:hunter2hunter2@db/orders'}",
        "Parameters:\n  Db: {Type: String, NoEcho: true, AllowedValues: [hunter2hunter2]}",
    ] {
        sandbox.write("shop.yaml", format!("{first}\n{resources}"));
        let ran = sandbox.run("codify shop Orders --template shop.yaml");
        assert!(format!("{ran:?}").contains("VisibilityTimeout"), "{ran:?}");
        assert!(!format!("{ran:?}").contains("hunter2"), "{ran:?}");
    }
}

#[test]
fn an_unchecked_stack_is_not_taken_for_one_without_drift() {
    let sandbox = Sandbox::with_stacks([Stack::new("shop").queues(1)]);
    sandbox.run("codify shop --cached").exits(2).warns("never been fully checked");
}

#[test]
fn it_checks_first_unless_it_is_told_to_use_the_last_results() {
    let sandbox = drifted(TEMPLATE);
    sandbox.aws.set("shop", "Orders", "/VisibilityTimeout", 91);
    for flag in ["--cached", "--read-only"] {
        sandbox
            .run(&format!("codify shop {flag}"))
            .prints("Timeout: 90")
            .warns("Last checked 1h ago");
    }
    sandbox.run("codify shop").exits(0).prints("Timeout: 91");
}

#[test]
fn a_json_template_with_a_trailing_comma_is_refused_with_its_line() {
    let sandbox = drifted(TEMPLATE);
    sandbox
        .write("shop.json", "{\"Resources\": {\n\"Orders\": {\"Type\": \"AWS::SQS::Queue\"},\n}}");
    assert_eq!(
        sandbox
            .run("codify shop --template shop.json")
            .exits(2)
            .warns("a trailing comma on line 2")
            .stdout,
        ""
    );
}

#[test]
fn a_file_that_cannot_be_patched_is_named() {
    let sandbox = drifted(TEMPLATE);
    sandbox.write("broken.yaml", "Resources: [");
    sandbox.write("other.yaml", "Resources: {Other: {Type: T}}");
    for (file, mark) in [("wide.yaml", "\u{feff}"), ("unmarked.yaml", "")] {
        let text = format!("{mark}{TEMPLATE}");
        sandbox.write(file, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    }
    for (file, reason) in [
        ("missing.yaml", "Cannot read"),
        ("broken.yaml", "at line"),
        ("other.yaml", "none of the resources of shop"),
        ("wide.yaml", "Save it as UTF-8"),
        ("unmarked.yaml", "Save the file as UTF-8"),
    ] {
        sandbox.run(&format!("codify shop --template {file}")).exits(2).warns(file).warns(reason);
    }
}

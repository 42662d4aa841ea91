//! Arguments, parameter files, accept rules and failed calls.

use cfndrift::internal::sim::Deployment;

use super::{ANOTHER_VARIABLE, Case, hotfixed_function, shop};

const NEW_TIMEOUT: (&str, &str) = ("Timeout: 30", "Timeout: 60");

#[test]
fn parameters_are_read_in_each_of_the_aws_clis_forms() {
    let shop = shop();
    for file in [
        r#"[{"ParameterKey": "Stage", "ParameterValue": "prod"}, {"ParameterKey": "Token", "UsePreviousValue": true}]"#,
        "\u{feff}[\"Stage=prod\"]\r\n",
        r#"{"Parameters": {"Stage": "prod"}}"#,
        r#"{"StackName": "app", "Parameters": [{"ParameterKey": "Stage", "ParameterValue": "prod"}]}"#,
    ] {
        shop.sandbox.write("values.json", file);
        shop.predicts(&[], "--parameters file://values.json", "Orders", "may_be_overwritten");
    }
    shop.predicts(&[], "--parameters values.json --parameter Stage=dev", "Orders", "kept");
    shop.predicts(
        &[],
        "--parameter ParameterKey=Stage,ParameterValue=prod",
        "Orders",
        "may_be_overwritten",
    );
}

#[test]
fn the_tags_in_a_template_configuration_touch_every_resource() {
    let shop = shop();
    shop.sandbox.write("values.json", r#"{"Parameters": {}, "Tags": {"team": "new"}}"#);
    shop.predicts(&[], "--parameters values.json", "Orders", "may_be_overwritten");
}

#[test]
fn a_mistake_in_the_arguments_is_named_before_any_call() {
    let shop = shop();
    shop.sandbox.write("values.json", r#"[{"ParameterKey": "Token", "Value": "s3cret"}]"#);
    for (flags, message) in [
        ("--parameter Stgae=prod", "Did you mean Stage?"),
        ("--parameter s3cret", "is not KEY=VALUE"),
        ("--parameter Stage=prod Token=s3cret,1", "Put --parameter before each pair"),
        ("--parameter 'Token=s3cret Stage=prod'", "The value of Token holds Stage="),
        ("--parameters ParameterKey=Token,ParameterValue=s3cret", "takes a file"),
        ("--parameters values.json", "is not a list of parameters"),
        ("--fail-on high,new", "a hotfix is old news"),
        ("--assembly cdk.out", "not both"),
        ("--output new.yaml --format json", "would replace"),
    ] {
        let ran = shop.run(&[], flags).exits(2).warns(message);
        assert!(!ran.stderr.contains("s3cret"), "{ran:?}");
    }
    shop.sandbox.run("predeploy app").exits(2).warns("--template FILE");
    shop.sandbox.run("predeploy --template new.yaml").exits(2).warns("Name the stack");
    shop.sandbox.run("predeploy app --template values.json").exits(2).warns("is not a template");
    assert!(shop.sandbox.aws.calls().is_empty());
}

#[test]
fn a_stack_that_is_not_deployed_yet_is_a_note_but_a_failed_listing_is_not() {
    let shop = shop();
    shop.write(&[]);
    let ran = shop.sandbox.run("predeploy apps --template new.yaml").exits(0);
    ran.prints("apps is not deployed yet")
        .prints("Did you mean app?")
        .prints("· No stack is deployed yet");
    let elsewhere = "arn:aws:cloudformation:eu-west-1:444455556666:stack/app/1";
    let ran = shop.sandbox.run(&format!("predeploy {elsewhere} --template new.yaml")).exits(2);
    assert!(!ran.stdout.contains("cannot have this name"), "{ran:?}");
    for name in ["' app'", "'web-*'"] {
        let ran = shop.sandbox.run(&format!("predeploy {name} --template new.yaml")).exits(2);
        ran.prints("a new stack cannot have this name");
    }
    shop.sandbox.aws.deny("ListStacks");
    shop.sandbox.aws.deny("DescribeStacks");
    let ran = shop.sandbox.run("predeploy apps --template new.yaml").exits(2);
    assert!(!ran.stdout.contains("deployed yet"), "{ran:?}");
}

#[test]
fn without_the_deployed_template_nothing_is_kept() {
    let shop = shop();
    shop.sandbox.aws.deny("GetTemplate");
    let ran = shop.run(&[], "--format json --no-deep").exits(2);
    assert!(!ran.stdout.contains("\"kept\""), "{ran:?}");
}

#[test]
fn a_deployment_during_the_check_makes_it_incomplete() {
    let shop = shop();
    shop.sandbox.aws.deploy(Deployment::of("app").on_later_call("GetTemplate", 1));
    shop.run(&[], "").exits(2).prints("being deployed");
}

#[test]
fn an_accepted_finding_counts_unless_its_rule_allows_overwriting() {
    let shop = shop();
    let rule = "format = 1\n[[accept]]\npath = '/VisibilityTimeout'\nreason = 'tuned'\n";
    shop.sandbox.write("cfndrift.accept.toml", rule);
    shop.run(&[NEW_TIMEOUT], "").exits(1).prints("At risk").prints("accepted: tuned");
    shop.sandbox.write("cfndrift.accept.toml", format!("{rule}may_overwrite = true\n"));
    shop.run(&[NEW_TIMEOUT], "--output report.json").exits(0).warns("1 allowed to be overwritten");
    shop.sandbox.run("open report.json --format text").exits(0);
    shop.sandbox.write("cfndrift.accept.toml", format!("{rule}may_overwrite = 'yes'\n"));
    shop.run(&[], "").exits(2).warns("line 5: `may_overwrite` must be true or false");
}

#[test]
fn a_severity_leaves_out_what_is_below_it() {
    shop().run(&[NEW_TIMEOUT], "--fail-on critical").exits(0).prints("1 finding did not count");
}

#[test]
fn no_format_shows_a_variable_or_a_secret_parameter() {
    let both: Case = hotfixed_function();
    both.sandbox.aws.set("app", "Handler", "/Environment/Variables/LEVEL", "loud-level");
    both.sandbox.aws.set("app", "Handler", "/Environment/Variables/TOKEN", "rotated-by-hand");
    let edits = [ANOTHER_VARIABLE, ("quiet-level", "other-level")];
    for format in ["text", "json", "markdown", "html", "csv", "asff", "junit", "sarif"] {
        let ran =
            both.run(&edits, &format!("--parameter Token=given-secret --format {format}")).exits(1);
        for value in [
            "quiet-level",
            "loud-level",
            "other-level",
            "night-value",
            "hunter2",
            "given-secret",
            "rotated-by",
        ] {
            assert!(!format!("{ran:?}").contains(value), "{value} in {ran:?}");
        }
    }
    let revealed =
        both.run(&edits, "--parameter Token=given-secret --show-secrets").prints("other-level");
    assert!(!revealed.stdout.contains("given-secret"));
}

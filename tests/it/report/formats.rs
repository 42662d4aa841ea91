//! What each format says, and that hostile text stays text in all of them.

use cfndrift::internal::report::Masking;
use clap::ValueEnum;

use super::*;

const HOSTILE: &str =
    "=cmd|' /C calc'!A0\u{1b}[2J\u{9b}\u{202e}\n# x ``` </div><script>alert(1)</script>";

fn busy() -> Report {
    Report::new(busy_estate().assessed(), &options())
}

fn hostile() -> Report {
    let tags = |value| json!({"Tags": [{"Key": "team", "Value": value}]});
    let mut tagged =
        modified(queue(ResourceStatus::InSync), tags("a"), tags(HOSTILE), &["/Tags/0/Value"]);
    tagged.physical_id = Some(HOSTILE.into());
    let mut estate = estate([("a", vec![tagged])]);
    fail(&mut estate, ScanStepKind::Selection, HOSTILE, HOSTILE);
    Report::new(estate.assessed(), &Options { notes: vec![HOSTILE.into()], ..options() })
}

#[test]
fn text() {
    insta::assert_snapshot!(written(&busy(), Format::Text));
}

/// The text report on a state machine whose definition was edited.
fn edited_definition(expected: Value, actual: Value) -> String {
    let [expected, actual] =
        [expected, actual].map(|states| json!({"DefinitionString": states.to_string()}));
    let machine = resource("Flow", "AWS::StepFunctions::StateMachine", ResourceStatus::InSync);
    let machine = modified(machine, expected, actual, &["/DefinitionString"]);
    written(&Report::new(estate([("a", vec![machine])]).assessed(), &options()), Format::Text)
}

#[test]
fn text_shows_the_changed_part_of_a_long_value_masked() {
    let states = |next, password| json!({"Comment": "unchanged ".repeat(20), "Next": next, "Password": password});
    let text = edited_definition(states("Load", "old-password"), states("Skip", SECRET));
    let lines: Vec<_> = text.lines().map(str::trim).collect();
    let shown = ["at /Next", "- Load", "+ Skip", "at /Password", "- <masked 1>", "+ <masked 2>"];
    assert!(lines.windows(shown.len()).any(|window| window == shown), "{text}");
    assert!(!text.contains("unchanged") && !text.contains(SECRET), "{text}");
}

#[test]
fn text_counts_the_changed_parts_that_it_leaves_out() {
    let states = |wait: u32| Value::from_iter((0..13).map(|at| (format!("Step{at}"), wait)));
    let text = edited_definition(states(1), states(2));
    assert_eq!(text.matches("at /Step").count(), 10, "{text}");
    assert!(text.contains("and 3 more changed parts; --format json has both values"), "{text}");
}

#[test]
fn text_leaves_out_edits_before_it_leaves_out_an_addition() {
    let states = |wait: u32| Value::from_iter((0..13).map(|at| (format!("Step{at}"), wait)));
    let mut actual = states(2);
    actual["Upload"] = json!("elsewhere");
    let text = edited_definition(states(1), actual);
    assert!(text.contains("at /Upload") && text.contains("and 4 more changed parts"), "{text}");
}

#[test]
fn markdown() {
    insta::assert_snapshot!(written(&busy(), Format::Markdown));
}

#[test]
fn every_format_carries_differences_coverage_and_errors() {
    for (format, coverage) in [
        (Format::Text, "9 of 11 resources"),
        (Format::Json, r#""total": 5"#),
        (Format::Markdown, "9 of 11 resources"),
        (Format::Html, "9 of 11 resources"),
        (Format::Csv, ",4,5,"),
        (Format::Asff, "9 of 11 resources"),
    ] {
        let text = written(&busy(), format);
        for part in ["DelaySeconds", "FromPort", "Listing was denied.", "Access denied.", coverage]
        {
            assert!(text.contains(part), "{format:?} lacks {part}:\n{text}");
        }
    }
}

#[test]
fn secrets_appear_only_when_asked_for() {
    let shown =
        Report::new(busy_estate().assessed(), &Options { masking: Masking::Off, ..options() });
    for &format in Format::value_variants() {
        assert!(!written(&busy(), format).contains(SECRET), "{format:?}");
        assert!(written(&shown, format).contains(SECRET), "{format:?}");
    }
    assert!(!written(&open(written(&shown, Format::Json)), Format::Json).contains(SECRET));
}

#[test]
fn the_order_of_arrival_does_not_show() {
    let report = |stacks| Report::new(estate(stacks).assessed(), &options());
    let mut shuffled = opened(&[22, 23]);
    shuffled.record_mut().differences.reverse();
    let one = report([("a", vec![delayed(6), opened(&[22, 23])]), ("b", vec![delayed(6)])]);
    let other = report([("b", vec![delayed(6)]), ("a", vec![shuffled, delayed(6)])]);
    for &format in Format::value_variants() {
        assert_eq!(written(&one, format), written(&other, format));
    }
}

#[test]
fn three_hundred_instances_in_sync_take_one_line() {
    let mut estate = estate([]);
    (0..300)
        .for_each(|number| drop(add_instance(&mut estate, number, DriftStatus::InSync, "CURRENT")));
    add_instance(&mut estate, 300, DriftStatus::Drifted, "CURRENT");
    let text = written(&Report::new(estate.assessed(), &options()), Format::Text);
    assert!(text.contains("301 instances: 1 drifted, 300 in sync"), "{text}");
    assert!(text.contains("200000000300") && text.lines().count() < 12, "{text}");
}

#[test]
fn the_same_complaint_about_three_hundred_accounts_is_made_once() {
    let mut estate = estate([]);
    let accounts = || (0..300).map(|number| format!("2{number:011}"));
    accounts().for_each(|id| {
        fail(&mut estate, ScanStepKind::Stacks, &id, &format!("Cannot assume {id}."))
    });
    let notes = accounts().map(|id| format!("{id} shows differences only.")).collect();
    let report = Report::new(estate.assessed(), &Options { notes, ..options() });
    let text = written(&report, Format::Text);
    assert!(text.contains("and 295 more\n    For example: Cannot assume 200000000000."), "{text}");
    assert!(text.contains("differences only. (And 299 more like it.)"), "{text}");
    assert_eq!(as_json(&report)["errors"].as_array().unwrap().len(), 300);
}

#[test]
fn no_format_lets_a_control_character_through() {
    for &format in Format::value_variants() {
        let text = written(&hostile(), format);
        assert!(
            !text.contains(|c: char| c.is_control() && c != '\n' || c == '\u{202e}'),
            "{format:?}"
        );
        assert!(!text.contains("\n# x"), "{format:?}");
    }
    assert_eq!(
        as_json(&hostile())["stacks"][0]["resources"][0]["differences"][0]["actual"],
        HOSTILE
    );
    assert_reopens(&hostile());
}

#[test]
fn the_page_runs_only_its_own_script_and_fetches_nothing() {
    let page = written(&hostile(), Format::Html);
    assert_eq!(page.matches("<script").count(), 1);
    assert!(page.contains("&lt;script&gt;") && page.contains("default-src 'none'"));
    assert!(!page.contains(" src=") && !page.contains("<link"));
}

#[test]
fn no_cell_is_a_formula() {
    let text = written(&hostile(), Format::Csv);
    let rows: Vec<_> =
        csv::Reader::from_reader(text.as_bytes()).into_records().map(Result::unwrap).collect();
    let cells = || rows.iter().flatten();
    assert!(cells().any(|cell| cell.starts_with("'=cmd")));
    assert!(!cells().any(|cell| cell.starts_with(['=', '+', '-', '@'])));
}

fn asff(resource: ObservedResource) -> Value {
    let report = Report::new(estate([("a", vec![resource])]).assessed(), &options());
    serde_json::from_str::<Value>(&written(&report, Format::Asff)).unwrap()[0].take()
}

#[test]
fn an_asff_id_belongs_to_the_resource_whatever_its_values() {
    assert_eq!(asff(delayed(6))["Id"], asff(delayed(7))["Id"]);
    assert_ne!(asff(delayed(6))["Id"], asff(opened(&[22]))["Id"]);
    // Changing how ids are made would duplicate every finding that users have imported.
    assert_eq!(
        asff(delayed(6))["Id"],
        "cfndrift/ff4ba38d8767344a01def681ccef105aad8171934d9538646baabfadd1ec9d7b"
    );
}

#[test]
fn asff_keeps_within_the_limits_of_security_hub() {
    let ports: Vec<_> = (1..200).collect();
    for finding in [asff(opened(&ports)), asff(delayed("é".repeat(100_000)))] {
        let length = |value: &Value| value.as_str().unwrap().len();
        let other = finding["Resources"][0]["Details"]["Other"].as_object().unwrap();
        assert!(length(&finding["Title"]) <= 256 && length(&finding["Description"]) <= 1024);
        assert!(
            other.len() <= 50 && other.values().all(|value| (1..=1024).contains(&length(value)))
        );
        assert_eq!(finding["AwsAccountId"], ACCOUNT);
    }
}

#[test]
fn documents_that_are_not_json_or_very_deep_survive() {
    let deep = format!("{}{}", "[".repeat(125), "]".repeat(125));
    for document in
        ["Key: value", "\"quoted\"", "{\"Big\":123456789012345678901234567890.10}", &deep]
    {
        let mut resource = delayed(6);
        resource.record_mut().documents.actual = Some(document.into());
        let saved = written(
            &Report::new(estate([("a", vec![resource])]).assessed(), &options()),
            Format::Json,
        );
        let snapshot = Snapshot::parse("saved", saved.as_bytes()).unwrap();
        let record = snapshot.assessment.stack(&id("a")).unwrap().resources[0].record().unwrap();
        assert_eq!(record.documents.actual.as_deref(), Some(document));
    }
}

#[cfg(unix)]
#[test]
fn a_file_is_replaced_whole_and_private() {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let (file, link) = (folder.path().join("report.json"), folder.path().join("latest.json"));
    fs::write(&file, "old").unwrap();
    let mut reader = fs::File::open(&file).unwrap();
    symlink(&file, &link).unwrap();

    busy().write_file(Format::Json, &link).unwrap();

    assert_eq!(std::io::read_to_string(&mut reader).unwrap(), "old");
    assert_eq!(fs::read_to_string(&file).unwrap(), written(&busy(), Format::Json));
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(link.is_symlink());
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);

    let error = busy().write_file(Format::Json, &folder.path().join("no/report.json")).unwrap_err();
    assert!(error.to_string().contains("no/report.json: its directory does not exist"), "{error}");
}

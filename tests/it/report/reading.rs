//! Saved reports and the AWS CLI's output, whole and damaged.

use clap::ValueEnum;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::*;

const FORMAT_1: &str = include_str!("../../fixtures/report-format-1.json");
const DRIFTS: &str = include_str!("../../fixtures/describe-stack-resource-drifts.json");
const SESSION: &str = include_str!("../../fixtures/session-three-calls.json");
const POWERSHELL_5: &[u8] = include_bytes!("../../fixtures/powershell5-sdk.json");
const POWERSHELL_7: &str = include_str!("../../fixtures/powershell7-sdk.json");

fn records() -> Vec<Value> {
    let page: Value = serde_json::from_str(DRIFTS).unwrap();
    page["StackResourceDrifts"].as_array().unwrap().clone()
}

fn refusal(bytes: impl AsRef<[u8]>) -> String {
    Snapshot::parse("in.json", bytes.as_ref()).err().expect("it was accepted").to_string()
}

#[test]
fn format_1_opens_for_ever() {
    let saved: Value = serde_json::from_str(FORMAT_1).unwrap();
    assert_valid(&saved);
    let report = open(FORMAT_1);
    assert_eq!(report.exit_code(), 2);
    assert_keeps(&saved, &as_json(&report));
}

/// A later release may add members, and must keep the others as they were.
pub fn assert_keeps(old: &Value, new: &Value) {
    match (old, new) {
        (Value::Object(members), _) => {
            members.iter().for_each(|(key, old)| assert_keeps(old, &new[key]))
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new).for_each(|(old, new)| assert_keeps(old, new));
        }
        _ => assert_eq!(old, new),
    }
}

fn minimal(status: &str, resources: Value) -> Value {
    json!({"format": 1, "generated_at": "2027-01-04T03:14:07Z", "complete": true, "errors": [], "stacks": [{
        "name": "a", "id": id("a").as_str(), "account": ACCOUNT, "region": "eu-west-1",
        "parent_id": null, "stack_set": null, "status": status, "aws_status": null, "error": null,
        "coverage": {"checked": 1, "total": 1}, "resources": resources,
    }]})
}

fn minimal_resource(status: &str, verdict: Option<&str>) -> Value {
    json!([{
        "logical_id": "Orders", "physical_id": "orders", "type": "AWS::SQS::Queue", "status": status,
        "checked_at": "2027-01-04T03:14:01Z", "gap": null, "verdict": verdict, "severity": verdict.map(|_| "high"),
        "accepted": false, "expected": null, "actual": null, "differences": [],
    }])
}

#[test]
fn only_the_required_members_are_needed() {
    let saved = minimal("DRIFTED", minimal_resource("DELETED", Some("real")));
    assert_valid(&saved);
    assert_keeps(&saved, &as_json(&open(saved.to_string())));
    assert_eq!(open(saved.to_string()).exit_code(), 1);
}

#[test]
fn an_edited_report_never_reopens_better_than_it_claims() {
    let mut saved = minimal("DRIFTED", minimal_resource("IN_SYNC", None));
    assert_eq!(open(saved.to_string()).exit_code(), 2);
    saved["stacks"][0]["status"] = "IN_SYNC".into();
    assert_eq!(open(saved.to_string()).exit_code(), 0);
    saved["complete"] = false.into();
    assert_eq!(open(saved.to_string()).exit_code(), 2);
}

#[test]
fn of_two_reports_on_a_stack_the_newer_counts() {
    let saved = |resource, now| {
        written(
            &Report::new(estate([("a", vec![resource])]).assessed(), &Options { now, ..options() }),
            Format::Json,
        )
    };
    let (old, new) = (saved(unreadable("Orders"), at(14)), saved(delayed(6), at(15)));
    assert_eq!(written(&open(format!("{new}{old}")), Format::Json), new);
}

#[test]
fn the_aws_clis_output_is_judged_and_its_coverage_unknown() {
    let report = open(DRIFTS);
    let stack = as_json(&report)["stacks"][0].take();
    assert_eq!(report.exit_code(), 1);
    assert_eq!((&stack["name"], &stack["coverage"]), (&"payments".into(), &Value::Null));
    let resource = &stack["resources"][2];
    assert_eq!(resource["differences"][0]["verdict"], "real");
    assert_eq!(resource["checked_at"], "2027-01-04T03:14:01.25Z");
    assert_reopens(&report);
}

#[test]
fn every_shape_of_the_same_records_gives_the_same_report() {
    let records = records();
    let (head, tail) = records.split_at(1);
    let pages = [
        json!({"StackResourceDrifts": head, "NextToken": "t"}),
        json!({"StackResourceDrifts": tail}),
    ];
    let each = |wrap: fn(&Value) -> String| records.iter().map(wrap).collect::<String>();
    let crlf = DRIFTS.replace('\n', "\r\n");
    let shapes = [
        json!(records).to_string().into_bytes(),
        json!({"Summaries": records}).to_string().into_bytes(),
        json!(pages).to_string().into_bytes(),
        format!("\u{feff}{}\n{}", pages[1], pages[0]).into_bytes(),
        format!(
            r#"{} {{"StackResourceDrifts": []}}"#,
            json!({"StackResourceDrifts": records, "NextToken": "t"})
        )
        .into_bytes(),
        each(|record| json!({"StackResourceDrift": record}).to_string()).into_bytes(),
        each(|record| format!("{record}\n")).into_bytes(),
        DRIFTS.repeat(2).into_bytes(),
        DRIFTS.replace("\"2027-01-04T03:14:01.250000+00:00\"", "1799032441.25").into_bytes(),
        DRIFTS.replace("T03:14:01.250000+00:00", "T04:14:01.250+01:00").into_bytes(),
        format!("\u{feff}{crlf}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for shape in shapes {
        assert_eq!(
            as_json(&open(&shape)),
            as_json(&open(DRIFTS)),
            "{}",
            String::from_utf8_lossy(&shape)
        );
    }
}

#[test]
fn a_missing_page_or_no_record_at_all_is_not_a_clean_result() {
    let first_page = json!({"StackResourceDrifts": [records()[0]], "NextToken": "t"}).to_string();
    for (input, error) in [(&*first_page, "NextToken"), ("[]", "no drift record")] {
        let report = open(input);
        assert_eq!(report.exit_code(), 2);
        assert!(report.errors()[0].message.contains(error));
    }
}

#[test]
fn a_bad_file_is_refused_with_its_name_the_position_and_the_cause() {
    let wrong_time = DRIFTS.replace("2027-01-04T03:14:01.250000+00:00", "yesterday");
    for (input, expected) in [
        ("{\n  \"StackResourceDrifts\": [\n    {\"a\"", "in.json:3:8: the JSON ends too early"),
        ("\n{\"Stacks\": []}", "in.json:2:1: this is neither"),
        ("[\n  \"MODIFIED\"]", "in.json:2:3: this is neither"),
        ("StackResourceDrifts:\n- a", "in.json:1:1: this is not valid JSON"),
        (" \r\n", "in.json: the input is empty"),
        (r#"{"stacks": 7, "format": 2}"#, "format 2, and this cfndrift reads format 1. Upgrade"),
        (
            "{\"format\": 1,\n \"stacks\": [{\"name\": 7}]}",
            "in.json:2:22: stacks[0].name: invalid type",
        ),
        (&wrong_time, "Timestamp: yesterday is neither"),
        (&"[".repeat(1_000_000), "in.json:1:121: the input is nested beyond the limit of 120"),
    ] {
        assert!(refusal(input).contains(expected), "{}", refusal(input));
    }
}

#[test]
fn a_file_over_the_size_limit_is_refused_unread() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len((1 << 30) + 1).unwrap();
    let error = Snapshot::load(&[file.path().to_owned()]).err().unwrap();
    assert!(error.to_string().contains("limit of 1 GiB"), "{error}");
}

/// Whatever is accepted can be written in every format, and whatever is not is explained.
fn survive(bytes: &[u8]) {
    match Snapshot::parse("in.json", bytes) {
        Ok(_) => {
            let report = open(bytes);
            Format::value_variants().iter().for_each(|&format| drop(written(&report, format)));
            assert_eq!(open(written(&report, Format::Json)).exit_code(), report.exit_code());
        }
        Err(error) => assert!(error.to_string().starts_with("in.json:")),
    }
}

#[test]
fn powershell_output_and_a_whole_detection_show_their_drift() {
    for bytes in [POWERSHELL_5, POWERSHELL_7.as_bytes(), SESSION.as_bytes()] {
        let report = open(bytes);
        let saved = as_json(&report);
        let resources = saved["stacks"][0]["resources"].as_array().unwrap();
        let knob = resources.iter().find(|it| it["logical_id"] == "Knob").unwrap();
        assert_eq!(knob["differences"][0]["actual"], "77");
        assert!(knob["checked_at"].as_str().unwrap().starts_with("2026-11-30T00:53:20"));
        assert_eq!(report.exit_code(), 1);
    }
}

#[test]
fn a_detection_that_failed_or_counted_more_drift_is_incomplete() {
    for (old, new) in [("DETECTION_COMPLETE", "DETECTION_FAILED"), ("Count\": 3", "Count\": 4")] {
        assert_eq!(open(SESSION.replace(old, new)).exit_code(), 2, "{new}");
    }
}

fn pointers(value: &Value, path: &str) -> Vec<String> {
    let children: Vec<_> = match value {
        Value::Object(members) => members.iter().map(|(key, it)| (key.clone(), it)).collect(),
        Value::Array(items) => {
            items.iter().enumerate().map(|(at, it)| (at.to_string(), it)).collect()
        }
        _ => Vec::new(),
    };
    let below = children.into_iter().flat_map(|(key, it)| pointers(it, &format!("{path}/{key}")));
    below.chain([path.to_owned()]).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_bytes_never_panic_a_reader(at: Index, length in 0..12_usize, noise in prop::collection::vec(any::<u8>(), 0..3)) {
        for sample in [FORMAT_1, DRIFTS] {
            let mut bytes = sample.as_bytes().to_vec();
            let start = at.index(bytes.len() - 12);
            prop_assert!(Snapshot::parse("in.json", &bytes[..start]).is_err());
            bytes.splice(start..start + length, noise.clone());
            survive(&bytes);
        }
    }

    /// Run longer with `PROPTEST_CASES` and `PROPTEST_RNG_SEED`.
    #[test]
    fn exchanged_strings_never_panic_a_reader(sample: Index, exchanges in prop::collection::vec(any::<[Index; 2]>(), 1..6)) {
        let oddities = ["", "0", "/", "/0/0", "//", "é", "null", "<masked 4294967295>", "/Date(9999999999999999)/", "1e999"];
        let mut pieces: Vec<_> = sample.get(&[FORMAT_1, DRIFTS, SESSION, POWERSHELL_7]).split('"').collect();
        // The pieces between quotes, but for those inside a document in a string.
        let is_string = |at: &usize| at % 2 == 1 && !pieces[*at].ends_with('\\') && !pieces[at - 1].ends_with('\\');
        let values: Vec<_> = (0..pieces.len()).filter(is_string).filter(|at| pieces[at - 1].contains(':')).collect();
        let choices: Vec<_> = values.iter().map(|at| pieces[*at]).chain(oddities.repeat(4)).collect();
        for [target, source] in exchanges {
            pieces[*target.get(&values)] = *source.get(&choices);
        }
        survive(pieces.join("\"").as_bytes());
    }

    #[test]
    fn values_in_the_wrong_place_never_panic_a_reader(target: Index, source: Index, odd: Option<Index>) {
        let oddities = json!([null, "", -1, 1e300, 4294967295_u32, [], {}, "\u{0}", "-009999-01-02T01:59:59Z"]);
        for sample in [FORMAT_1, DRIFTS, POWERSHELL_7] {
            let mut document: Value = serde_json::from_str(sample).unwrap();
            let pointers = pointers(&document, "");
            let misplaced = document.pointer(source.get::<String>(&pointers)).unwrap();
            let value = odd.map_or(misplaced, |odd| odd.get(oddities.as_array().unwrap())).clone();
            *document.pointer_mut(target.get::<String>(&pointers)).unwrap() = value;
            survive(document.to_string().as_bytes());
        }
    }
}

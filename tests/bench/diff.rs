//! From two texts to the lines of a screen: parsing, pairing, locating, folding and wrapping.

use cfndrift::internal::diff::{Diff, Layout, LayoutOptions};
use cfndrift::internal::model::{Difference, DifferenceKind};
use serde_json::{Value, json};

use crate::{median, report};

const TARGET_MS: f64 = 200.0;
const TARGET_GROWTH: f64 = 15.0;

struct Input {
    expected: String,
    actual: String,
    differences: Vec<Difference>,
}

pub fn run() {
    measure("1 MB policies, 1% edited", 5_000, policies);
    measure("10,000 shuffled rules, 1% edited", 10_000, |size| rules(size, 100));
    measure("10,000 shuffled rules, all edited", 10_000, |size| rules(size, 1));
    measure("1 MB strings with no word in common", 130_000, strings);
}

fn measure(name: &str, size: usize, input: fn(usize) -> Input) {
    let milliseconds = |size| {
        let Input { expected, actual, differences } = input(size);
        let view = LayoutOptions { width: 160, unified: false, unfolded: true, room: 0 };
        let time = median(9, || {
            Layout::new(&Diff::new(Some(&expected), Some(&actual), &differences), view)
        });
        time.as_secs_f64() * 1000.0
    };
    let (tenth, whole) = (milliseconds(size / 10), milliseconds(size));
    report(name, whole, TARGET_MS, "ms");
    report("  against a tenth of the input", whole / tenth, TARGET_GROWTH, "×");
}

fn policies(statements: usize) -> Input {
    let statement = |number: usize| {
        json!({
            "Sid": format!("Statement{number}"),
            "Effect": "Allow",
            "Action": ["s3:GetObject", "s3:PutObject", "s3:ListBucket"],
            "Resource": format!("arn:aws:s3:::example-bucket-{number}/reports/*"),
            "Condition": {"Bool": {"aws:SecureTransport": "true"}},
        })
    };
    edited((0..statements).map(statement).collect(), 100, "Effect", "Deny")
}

/// Rules have no name, so an edited one can only be paired by similarity.
fn rules(count: usize, edit_every: usize) -> Input {
    let rule = |port| json!({"CidrIp": "10.0.0.0/8", "FromPort": port, "ToPort": port, "IpProtocol": "tcp"});
    edited((0..count).map(rule).collect(), edit_every, "CidrIp", "0.0.0.0/0")
}

fn edited(expected: Vec<Value>, every: usize, key: &str, value: &str) -> Input {
    let mut actual = expected.clone();
    let edit = |(index, element): (usize, &mut Value)| Difference {
        path: format!("/List/{index}/{key}").into(),
        kind: DifferenceKind::NotEqual,
        expected: std::mem::replace(&mut element[key], value.into()).as_str().unwrap().to_owned(),
        actual: value.to_owned(),
    };
    let differences = actual.iter_mut().enumerate().step_by(every).map(edit).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut actual);
    Input {
        expected: json!({"List": expected}).to_string(),
        actual: json!({"List": actual}).to_string(),
        differences,
    }
}

fn strings(words: usize) -> Input {
    let text = |letter| {
        let words: String = (0..words).map(|number| format!("{letter}{number:06} ")).collect();
        json!({"Text": words}).to_string()
    };
    Input { expected: text('a'), actual: text('b'), differences: Vec::new() }
}

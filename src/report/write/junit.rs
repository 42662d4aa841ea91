//! The report in JUnit's XML, for the test page of a CI system: a suite for each stack, and a case
//! for each resource.

use std::io::{self, Write};

use itertools::Itertools;
use quick_xml::escape::escape;

use crate::model::{Finding, Resource, Stack};
use crate::report::{Report, deployment, words};
use crate::text;

struct TestCase {
    name: String,
    /// `failure`, `error` or `skipped`, with its message. `None` if it passed.
    result: Option<(&'static str, String)>,
    lines: Vec<String>,
}

struct TestSuite<'a> {
    name: String,
    owner: Option<&'a str>,
    cases: Vec<TestCase>,
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let errors = report.errors.iter().map(|error| TestCase {
        name: error.scope.clone(),
        result: Some(("error", error.message.clone())),
        lines: Vec::new(),
    });
    let summary = TestCase {
        name: "summary".to_owned(),
        result: report.has_no_result().then(|| ("skipped", report.headline())),
        lines: [report.headline()].into_iter().chain(report.folded_notes()).collect(),
    };
    let cases = [summary].into_iter().chain(errors).collect();
    let mut suites = vec![TestSuite { name: "cfndrift".to_owned(), owner: None, cases }];
    suites.extend(report.assessment.existing_stacks().map(|stack| suite(report, stack)));

    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    let all = suites.iter().flat_map(|suite| &suite.cases);
    writeln!(out, r#"<testsuites name="cfndrift" {}>"#, totals(all))?;
    for TestSuite { name, owner, cases } in &suites {
        let name = xml(name);
        writeln!(out, r#"  <testsuite name="{name}" {}>"#, totals(cases.iter()))?;
        if let Some(owner) = owner.map(xml) {
            writeln!(
                out,
                r#"    <properties><property name="owner" value="{owner}"/></properties>"#
            )?;
        }
        for case in cases {
            write!(out, r#"    <testcase classname="{name}" name="{}">"#, xml(&case.name))?;
            let body = case.lines.iter().map(|line| xml(line)).join("\n");
            match &case.result {
                Some((tag, message)) => {
                    write!(out, r#"<{tag} message="{}">{body}</{tag}>"#, xml(message))?
                }
                None if body.is_empty() => {}
                None => write!(out, "<system-out>{body}</system-out>")?,
            }
            writeln!(out, "</testcase>")?;
        }
        writeln!(out, "  </testsuite>")?;
    }
    writeln!(out, "</testsuites>")
}

fn suite<'a>(report: &Report, stack: &'a Stack) -> TestSuite<'a> {
    let mut cases = stack.resources.iter().map(|it| resource(report, it)).collect_vec();
    let own = if stack.tally.attention == 0 && report.fail_on.fails(stack) {
        Some(("failure", "AWS calls the stack DRIFTED, and gave no details.".to_owned()))
    } else if let Some(reason) = &stack.incomplete {
        Some(("skipped", reason.to_string()))
    } else {
        stack.coverage().is_none().then(|| ("skipped", "Its coverage is unknown.".to_owned()))
    };
    cases.extend(own.map(|it| TestCase {
        name: "stack".to_owned(),
        result: Some(it),
        lines: Vec::new(),
    }));
    TestSuite { name: stack.label(), owner: report.owner(stack), cases }
}

fn resource(report: &Report, resource: &Resource) -> TestCase {
    let findings = resource.findings.iter().sorted_by_key(|finding| finding.rank()).collect_vec();
    let failure = findings.iter().find(|finding| report.fail_on.counts(finding));
    let ignored = findings.iter().find(|finding| finding.can_fail());
    let result = match (failure, ignored, &resource.gap) {
        (Some(finding), ..) => Some(("failure", heading(finding))),
        (_, Some(finding), _) => Some(("skipped", format!("Did not count. {}", heading(finding)))),
        (.., Some(gap)) => Some(("skipped", format!("{}: {}", gap.kind.label(), gap.detail))),
        _ => None,
    };
    let lines = findings.iter().flat_map(|finding| {
        let (expected, actual) = words::sides(finding);
        [
            Some(heading(finding)),
            words::qualification(finding),
            finding.difference().map(|it| it.path.to_string()),
            expected.map(|value| format!("- {value}")),
            actual.map(|value| format!("+ {value}")),
        ]
        .into_iter()
        .chain(deployment::lines(finding).map(Some))
    });
    let name = format!("{} ({})", resource.logical_id, resource.resource_type);
    let path = resource.path_in_cdk().filter(|_| !findings.is_empty()).map(str::to_owned);
    TestCase { name, result, lines: path.into_iter().chain(lines.flatten()).collect() }
}

fn heading(finding: &Finding) -> String {
    format!("{}: {}", finding.severity.as_str(), finding.headline)
}

fn totals<'a>(cases: impl Iterator<Item = &'a TestCase>) -> String {
    let counts = cases.counts_by(|case| case.result.as_ref().map(|(tag, _)| *tag));
    let [failures, errors, skipped] =
        ["failure", "error", "skipped"].map(|tag| counts.get(&Some(tag)).copied().unwrap_or(0));
    let tests: usize = counts.values().sum();
    format!(r#"tests="{tests}" failures="{failures}" errors="{errors}" skipped="{skipped}""#)
}

/// XML allows neither control characters nor U+FFFE and U+FFFF.
fn xml(text: &str) -> String {
    escape(text::visible(text)).replace('\u{fffe}', "\\ufffe").replace('\u{ffff}', "\\uffff")
}

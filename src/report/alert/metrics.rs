//! The numbers that go to CloudWatch.

use std::collections::BTreeMap;

use crate::model::{Datum, Dimensions, Stack, StackDriftStatus};
use crate::report::Report;

pub const NAMESPACE: &str = "cfndrift";

const DRIFTED: &str = "DriftedStackResourceCount";
const UNCHECKED: &str = "UncheckedResourceCount";
const FAILED: &str = "FailedCheckCount";

/// How many series to send. Each is billed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Detail {
    /// The totals, and a series for each root stack and StackSet
    All,
    /// The three totals only
    Totals,
}

#[derive(Default)]
struct MetricCounts {
    drifted: u32,
    failed: u32,
}

/// The totals come first.
pub fn metrics(report: &Report, detail: Detail) -> Vec<Datum> {
    let datum = |name, dimensions, value| Datum { name, dimensions, value };
    let unchecked = report
        .assessment
        .existing_stacks()
        .map(|stack| stack.tally.total - stack.tally.checked)
        .sum();
    let mut data = vec![
        datum(DRIFTED, Vec::new(), report.assessment.existing_stacks().map(drifted).sum()),
        datum(UNCHECKED, Vec::new(), unchecked),
        datum(FAILED, Vec::new(), report.errors.len().try_into().unwrap_or(u32::MAX)),
    ];
    if detail == Detail::Totals {
        return data;
    }
    let mut series: BTreeMap<_, _> = report
        .stack_sets()
        .map(|set| (of_stack_set(set.id.name()), MetricCounts::default()))
        .collect();
    for stack in report.assessment.existing_stacks() {
        let counts = series.entry(dimensions(root(report, stack))).or_default();
        counts.drifted += drifted(stack);
        counts.failed += u32::from(stack.incomplete.is_some() && stack.excused.is_none());
    }
    for (dimensions, counts) in series {
        // Shows that a drift count of zero may mean "not known". Sent only on failure.
        let failed = (counts.failed > 0).then(|| datum(FAILED, dimensions.clone(), counts.failed));
        data.push(datum(DRIFTED, dimensions, counts.drifted));
        data.extend(failed);
    }
    data
}

/// Drift without details counts as one resource, so that it is never a zero.
fn drifted(stack: &Stack) -> u32 {
    stack.tally.attention.max((stack.drift_status == StackDriftStatus::Drifted).into())
}

fn root<'a>(report: &'a Report, stack: &'a Stack) -> &'a Stack {
    let parent = |stack: &&'a Stack| report.assessment.stacks.get(stack.parent()?);
    std::iter::successors(Some(stack), parent)
        .take(report.assessment.stacks.len())
        .last()
        .unwrap_or(stack)
}

fn dimensions(root: &Stack) -> Dimensions {
    match &root.instance {
        Some(instance) => of_stack_set(instance.stack_set.name()),
        None => vec![
            ("StackName", root.name.to_string()),
            ("Account", root.scope.account.to_string()),
            ("Region", root.scope.region.to_string()),
        ],
    }
}

fn of_stack_set(name: &str) -> Dimensions {
    vec![("StackSetName", name.to_owned())]
}

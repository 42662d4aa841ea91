//! The history as one page, with a chart of the open findings over time.

use std::io::{self, Write};

use minijinja::{Value, context};

use super::HistoryReport;
use crate::history::OpenOverTime;
use crate::model::Severity;
use crate::report::Document;
use crate::report::write::html::{LONGEST_LIST, render};

const PAGE: &str = include_str!("../../../assets/report/history.html");
/// The chart's bars, and their height in the units of its `viewBox`.
const BARS: usize = 120;
const HEIGHT: usize = 200;

pub(super) fn write(report: &HistoryReport, out: &mut dyn Write) -> io::Result<()> {
    let open = OpenOverTime::of(report.episodes.iter(), report.from, report.now, BARS);
    let height = |count: usize| (count * HEIGHT) as f64 / open.peak().max(1) as f64;
    let mut bars = Vec::new();
    for (x, counts) in open.counts.iter().enumerate() {
        let mut below = 0;
        for (severity, &count) in Severity::ALL.iter().zip(counts).filter(|(_, count)| **count > 0)
        {
            below += count;
            let y = HEIGHT as f64 - height(below);
            bars.push(
                context! { x, y, height => height(count), count, severity => severity.as_str() },
            );
        }
    }
    let rows = report.rows().take(LONGEST_LIST).map(|(_, cells)| Value::from_iter(cells));
    let page = context! {
        headline => report.headline(),
        chart => context! {
            bars,
            width => BARS,
            height => HEIGHT,
            peak => open.peak(),
            from => open.from.strftime("%Y-%m-%d").to_string(),
            to => open.to.strftime("%Y-%m-%d").to_string(),
        },
        severities => Value::from_iter(Severity::ALL.map(Severity::as_str)),
        recurring => report.recurring().collect::<Value>(),
        columns => Value::from_iter(HistoryReport::COLUMNS),
        rows => rows.collect::<Value>(),
        left_out => report.episodes.len().saturating_sub(LONGEST_LIST),
    };
    render(PAGE, page, out)
}

//! The report as one page that needs no network: side-by-side diffs, with filters.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use itertools::Itertools;
use minijinja::{Environment, Value, context, escape_formatter};
use sha2::{Digest, Sha256};

use crate::diff::{Diff, DiffCell, DiffRow, FoldedRow, RowKind};
use crate::model::FindingRef;
use crate::model::{Change, Finding, Stack, UndoCommand};
use crate::report::digest::FindingGroup;
use crate::report::words::{self, first};
use crate::report::{Report, deployment};
use crate::text;

const PAGE: &str = include_str!("../../../assets/report/page.html");
const HEAD: &str = include_str!("../../../assets/report/head.html");
const STYLE: &str = include_str!("../../../assets/report/page.css");
const SCRIPT: &str = include_str!("../../../assets/report/page.js");

pub const LONGEST_LIST: usize = 2_000;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    render(PAGE, page(report), out)
}

pub fn render(template: &str, values: Value, out: &mut dyn Write) -> io::Result<()> {
    let mut environment = Environment::new();
    environment.set_formatter(|out, state, value| match value.as_str() {
        Some(text) if !value.is_safe() => escape_formatter(out, state, &text::visible(text).into()),
        _ => escape_formatter(out, state, value),
    });
    environment.add_global("head", Value::from_safe_string(HEAD.to_owned()));
    environment.add_global("style", Value::from_safe_string(STYLE.to_owned()));
    // The extension turns escaping on.
    let page = environment.render_named_str("page.html", template, values);
    writeln!(out, "{}", page.map_err(io::Error::other)?)
}

fn page(report: &Report) -> Value {
    let name = report.namer();
    let (groups, place) = (report.groups(), report.place_namer());
    let errors = report.errors_by_message().into_iter().map(|(message, scopes)| {
        context! { message, scopes => first(20, scopes.into_iter().map(str::to_owned)) }
    });
    let unchecked = report.unchecked().into_iter().map(|it| {
        let resources = it.resources.iter().map(|(stack, resource)| {
            format!("{} › {} ({})", name(stack), resource.full_name(), resource.resource_type)
        });
        context! {
            label => it.label(),
            count => text::number(it.resources.len()),
            types => first(5, it.types().into_iter()),
            resources => first(LONGEST_LIST, resources),
        }
    });
    let (notable, in_sync) = report.notable_stacks();
    let rows = |stacks: &[&Stack]| -> Value {
        stacks.iter().take(LONGEST_LIST).map(|it| stack(report, it, name(it))).collect()
    };
    let left_out = [&notable, &in_sync].map(|it| it.len().saturating_sub(LONGEST_LIST));
    let sets =
        report.stack_set_totals().into_iter().map(|(name, totals)| context! { name, totals });
    let appendices = (report.appendices().into_iter()).map(
        |(title, items)| context! { title, entries => first(LONGEST_LIST, items.into_iter()) },
    );
    context! {
        script => Value::from_safe_string(SCRIPT.to_owned()),
        script_hash => Value::from_safe_string(BASE64_STANDARD.encode(Sha256::digest(SCRIPT))),
        headline => report.headline(),
        exit_code => report.exit_code(),
        context => report.context(),
        findings_title => report.findings_title(),
        aside_label => if report.assessment.is_predeploy { "not at risk" } else { "equivalent or accepted" },
        is_compared => report.since.is_some(),
        has_owners => report.owner_tag.is_some(),
        cards => cards(report, &groups).iter().map(|members| card(report, members, &place)).collect::<Value>(),
        errors => errors.collect::<Value>(),
        totals => words::totals(&report.assessment.stacks.values().collect_vec(), "stack"),
        stack_sets => sets.collect::<Value>(),
        notable => rows(&notable),
        in_sync => rows(&in_sync),
        left_out => left_out.iter().sum::<usize>(),
        coverage => report.coverage_summary(),
        unchecked => unchecked.collect::<Value>(),
        appendices => appendices.collect::<Value>(),
    }
}

/// Resources that differ in just the same ways share a card. The worst card is first.
fn cards<'a>(report: &Report, groups: &[FindingGroup<'a>]) -> Vec<Vec<FindingRef<'a>>> {
    let mut resources = HashMap::new();
    for (rank, group) in groups.iter().enumerate() {
        for &member in &group.members {
            let key = (&member.stack.id, &member.resource.logical_id);
            let (ranks, _) = resources.entry(key).or_insert((Vec::new(), member));
            // Who changed one resource, and how to undo that, says nothing of another.
            let has_story = member.finding.author.is_some()
                || report.assessment.undo_of(member.stack, member.resource).is_some();
            ranks.push((rank, member.finding.change, has_story.then_some(key)));
        }
    }
    let by_ranks =
        resources.into_iter().sorted_by_key(|&(key, _)| key).map(|(_, it)| it).into_group_map();
    by_ranks.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)).map(|(_, members)| members).collect()
}

fn card(report: &Report, members: &[FindingRef], name: &dyn Fn(&FindingRef) -> String) -> Value {
    let Some(&FindingRef { stack, resource, finding: worst }) = members.first() else {
        return Value::UNDEFINED;
    };
    let documents = resource.documents();
    let differences =
        resource.findings.iter().filter_map(Finding::difference).cloned().collect_vec();
    let diff = Diff::new(documents.expected.as_deref(), documents.actual.as_deref(), &differences);
    let (aside, open): (Vec<_>, Vec<_>) = (resource.findings.iter())
        .sorted_by_key(|finding| finding.rank())
        .partition(|finding| finding.is_set_aside());
    context! {
        level => if open.is_empty() { "aside" } else { worst.severity.as_str() },
        is_news => open.iter().any(|finding| finding.change.is_none_or(Change::is_news)),
        places => first(LONGEST_LIST, members.iter().map(name)),
        count => text::count(members.len(), "resource"),
        resource_type => &resource.resource_type,
        logical_id => resource.construct_path.as_ref().map(|_| &resource.logical_id).filter(|_| members.len() == 1),
        physical_id => resource.physical_id.as_deref().filter(|_| members.len() == 1),
        status => words::status(resource),
        checked_at => resource.last_checked_at().map(text::utc),
        console => stack.id.console_url(&stack.scope),
        findings => open.into_iter().map(finding).collect::<Value>(),
        aside => aside.into_iter().map(finding).collect::<Value>(),
        undo => report.assessment.undo_of(stack, resource).map(|undo| undo.commands.iter().map(undo_step).collect::<Value>()),
        note => diff.note(), basis => resource.bases(),
        diff => rows(&diff, &resource.findings),
    }
}

fn undo_step(UndoCommand { label, command, warnings }: &UndoCommand) -> Value {
    context! { label, command, warnings => warnings.clone() }
}

fn finding(finding: &Finding) -> Value {
    context! {
        severity => finding.severity.as_str(),
        headline => &finding.headline,
        path => finding.difference().map(|difference| &*difference.path),
        change => finding.change.map(Change::as_str),
        qualification => words::qualification(finding),
        who => finding.author.as_deref().filter(|_| !finding.is_at_risk()).map(words::describe_author),
        deployment => deployment::facts(finding).into_iter().map(|fact| context! { label => fact.label, text => fact.text, is_literal => fact.is_literal }).collect::<Value>(),
    }
}

fn rows(diff: &Diff, findings: &[Finding]) -> Value {
    let rows_of = |is_set_aside| -> HashSet<usize> {
        let linked = findings.iter().filter(|it| it.difference().is_some()).zip(diff.links());
        let linked = linked.filter(|(finding, _)| finding.is_folded() == is_set_aside);
        linked.flat_map(|(_, ranges)| ranges.iter().cloned().flatten()).collect()
    };
    // Shown without colour, so that the real change stands out among the false alarms.
    let equivalent = &rows_of(true) - &rows_of(false);
    let entry = |entry| match entry {
        FoldedRow::Row(at, shown) => row(shown, equivalent.contains(&at)),
        FoldedRow::Fold(fold) => {
            let hidden = diff.rows().get(fold.rows.clone()).unwrap_or_default();
            let rows: Value = hidden.iter().map(|it| row(it, false)).collect();
            context! { label => &fold.label, depth => fold.depth, rows }
        }
    };
    diff.folded().map(entry).collect()
}

fn row(row: &DiffRow, is_equivalent: bool) -> Value {
    let runs = |cell: &DiffCell| -> Value {
        cell.runs().map(|(text, is_changed)| context! { text, is_changed }).collect()
    };
    context! {
        is_equivalent,
        depth => row.depth,
        differs => !matches!(row.kind, RowKind::Same | RowKind::Moved),
        expected => row.expected.as_ref().map(runs),
        actual => row.actual.as_ref().map(runs),
    }
}

fn stack(report: &Report, stack: &Stack, name: String) -> Value {
    context! {
        name,
        owner => report.owner_cell(stack),
        symbol => stack.drift_status.symbol(),
        drift_status => stack.drift_status.word(),
        coverage => words::coverage_cell(stack),
        age => report.age(stack),
        remarks => words::remarks(stack),
    }
}

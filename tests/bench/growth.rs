//! Work that must grow in line with its input: accept rules, and the comparison with a report.
//! Each figure is a multiple of that for a tenth of the input.

use std::time::Duration;

use cfndrift::internal::assess::accept::Rules;
use cfndrift::internal::assess::{add_acceptances, assess};
use cfndrift::internal::model::{Assessment, DriftStatus, Estate, Event, ObservedResource};
use cfndrift::internal::report::{Document, Format, Options, Report};
use cfndrift::internal::tui::app::{Msg, RuleChange, Setup, update};
use itertools::Itertools;
use jiff::civil::Date;
use serde_json::{Map, Value};

use crate::screen::driver::Driver;
use crate::screen::scene;
use crate::support::Sandbox;
use crate::usage::{self, Usage};
use crate::{median, report};

const GROWTH: f64 = 15.0;
const TODAY: Date = Date::constant(2027, 1, 4);
const RESOURCES_IN_STACK: usize = 5;

/// Rules without `stack`. `#` is the number of the one resource that each accepts.
const RULE_FORMS: [(&str, &str); 4] = [
    ("logical id", "resource = 'Queue#'\npath = '/**'"),
    ("pattern", "resource = 'Queue#*'\npath = '/Setting*'\nactual = 'live-#'"),
    ("path", "type = 'AWS::SQS::Queue'\npath = '/Setting#'"),
    ("value", "path = '/*'\nactual = 'live-#'"),
];

pub fn run() {
    if !cfg!(target_os = "linux") {
        return;
    }
    let sandbox = Sandbox::empty();
    for (name, form) in RULE_FORMS {
        println!(" 10,000 accept rules by {name}, on 2,000 stacks");
        let [small, large] = [200, 2_000].map(|stacks| work_for_rules(form, stacks));
        compare_times("parsing, accepting and finding unused ones", small, large);
        compare_runs([200, 2_000].map(|stacks| open_with_rules(&sandbox, form, stacks)));
    }
    println!(" --since, with 10,000 changed differences on one resource");
    compare_runs([1_000, 10_000].map(|differences| open_since(&sandbox, differences)));
    println!(" a property path of 20,000 steps, in HTML");
    compare_runs([2_000, 20_000].map(|steps| open_long_path(&sandbox, steps)));
    println!(" a dashboard with 10,000 rules and findings");
    report("one accept", one_accept(2_000).as_secs_f64() * 1000.0, 500.0, "ms");
}

fn compare_times(name: &str, small: Duration, large: Duration) {
    let name = format!("{name} ({} ms)", large.as_millis());
    report(&name, large.div_duration_f64(small), GROWTH, "×");
}

fn compare_runs([small, large]: [Usage; 2]) {
    compare_times("time of `open`", small.elapsed, large.elapsed);
    let name = format!("peak memory of `open` ({:.0} MB)", large.peak_bytes / 1e6);
    report(&name, large.peak_bytes / small.peak_bytes, GROWTH, "×");
}

/// A resource that differs in each of these settings.
fn drifted(logical_id: &str, settings: std::ops::Range<usize>, live: &str) -> ObservedResource {
    let side = |value: &str| {
        let setting =
            |number| (format!("Setting{number}"), Value::from(format!("{value}-{number}")));
        Value::Object(settings.clone().map(setting).collect::<Map<_, _>>())
    };
    let paths: Vec<_> = settings.clone().map(|number| format!("/Setting{number}")).collect();
    let paths: Vec<_> = paths.iter().map(String::as_str).collect();
    scene::compared(logical_id, "AWS::SQS::Queue", [side("declared"), side(live)], &paths)
}

fn stack(name: &str, resources: Vec<ObservedResource>) -> [Event; 2] {
    [scene::listed(name, scene::listing(DriftStatus::Drifted)), scene::loaded(name, resources)]
}

fn stacks(count: usize) -> impl Iterator<Item = Event> {
    (0..count).flat_map(|at| {
        let numbers = at * RESOURCES_IN_STACK..(at + 1) * RESOURCES_IN_STACK;
        let resources = numbers.map(|it| drifted(&format!("Queue{it}"), it..it + 1, "live"));
        stack(&format!("app-{at}"), resources.collect())
    })
}

fn assessed(events: impl IntoIterator<Item = Event>) -> Assessment {
    let mut estate = Estate::default();
    events.into_iter().for_each(|event| estate.apply(event));
    assess(&estate, &Rules::default(), TODAY)
}

/// Every other rule is for a resource that does not exist.
fn accept_file(form: &str, stacks: usize) -> String {
    let rule = |at: usize| {
        format!("[[accept]]\nreason = 'known'\n{}\n", form.replace('#', &(2 * at).to_string()))
    };
    format!("format = 1\n{}", (0..stacks * RESOURCES_IN_STACK).map(rule).collect::<String>())
}

/// All that the rules add to a scan.
fn work_for_rules(form: &str, count: usize) -> Duration {
    let (file, mut assessment) = (accept_file(form, count), assessed(stacks(count)));
    let time = median(5, || {
        let rules = Rules::parse(&file).unwrap();
        add_acceptances(&mut assessment, &rules, TODAY);
        rules.notices(&assessment, TODAY)
    });
    let accepted = assessment.findings().filter(|it| it.finding.accepted.is_some()).count();
    assert_eq!(accepted, count * RESOURCES_IN_STACK / 2);
    time
}

fn save(sandbox: &Sandbox, name: &str, events: impl IntoIterator<Item = Event>) {
    let report = Report::new(assessed(events), &Options::default());
    report.write_file(Format::Json, &sandbox.home().join(name)).unwrap();
}

/// The middle one of three runs.
fn open(sandbox: &Sandbox, arguments: &str) -> Usage {
    let runs = (0..3).map(|_| usage::of(sandbox, &format!("open {arguments} --output out")));
    let middle = runs.sorted_by_key(|usage| usage.elapsed).nth(1).unwrap();
    assert_eq!(middle.ran.code, 1, "{}", middle.ran.stderr);
    middle
}

fn open_with_rules(sandbox: &Sandbox, form: &str, count: usize) -> Usage {
    save(sandbox, "in.json", stacks(count));
    sandbox.write("rules.toml", accept_file(form, count));
    open(sandbox, "in.json --accept rules.toml --format json")
}

fn open_since(sandbox: &Sandbox, differences: usize) -> Usage {
    for live in ["before", "after"] {
        let resources = vec![drifted("Queue", 0..differences, live)];
        save(sandbox, &format!("{live}.json"), stack("app", resources));
    }
    open(sandbox, "after.json --since before.json --format json")
}

fn open_long_path(sandbox: &Sandbox, steps: usize) -> Usage {
    let records = include_str!("../fixtures/describe-stack-resource-drifts.json");
    sandbox.write("in.json", records.replace("/DelaySeconds", &"/a".repeat(steps)));
    open(sandbox, "in.json --format html")
}

/// From the accept file's new rules to the next frame of the Findings tab.
fn one_accept(count: usize) -> Duration {
    let mut driver = Driver::new(Setup::default(), 160, 45);
    driver.receive(stacks(count));
    driver.press("3");
    let rules = Rules::parse(&accept_file(RULE_FORMS[0].1, count)).unwrap();
    median(5, || {
        update(&mut driver.app, Msg::Rules { change: RuleChange::Reload, rules: rules.clone() });
        driver.draw();
    })
}

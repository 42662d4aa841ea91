//! Work that must grow in line with its input: accept rules, and the comparison with a report.

use std::time::Duration;

use cfndrift::internal::app::{Msg, RuleChange, Setup, update};
use cfndrift::internal::assess::{EarlierFinding, EarlierFindings, assess};
use cfndrift::internal::model::{Assessment, DriftStatus, Estate, Event, ObservedResource};
use cfndrift::internal::triage::Rules;
use jiff::civil::Date;
use serde_json::{Map, Value};

use crate::screen::driver::Driver;
use crate::screen::scene;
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
    for (name, form) in RULE_FORMS {
        let [small, large] = [200, 2_000].map(|stacks| accepting(form, stacks));
        compare(&format!("10,000 rules by {name}, accepting"), small[0], large[0]);
        compare(&format!("10,000 rules by {name}, finding unused ones"), small[1], large[1]);
    }
    let one_accept = one_accept(2_000).as_secs_f64() * 1000.0;
    report("One accept with 10,000 rules and findings", one_accept, 500.0, "ms");
    compare("--since, 10,000 changed differences", since(1_000), since(10_000));
}

fn compare(name: &str, small: Duration, large: Duration) {
    let name = format!("{name} ({} ms)", large.as_millis());
    report(&name, large.div_duration_f64(small), GROWTH, "×");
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
fn rules(form: &str, count: usize) -> Rules {
    let rule = |at: usize| {
        format!("[[accept]]\nreason = 'known'\n{}\n", form.replace('#', &(2 * at).to_string()))
    };
    Rules::parse(&format!("format = 1\n{}", (0..count).map(rule).collect::<String>())).unwrap()
}

fn accepting(form: &str, count: usize) -> [Duration; 2] {
    let (rules, mut assessment) =
        (rules(form, count * RESOURCES_IN_STACK), assessed(stacks(count)));
    let accept = median(5, || {
        assessment
            .stacks
            .values_mut()
            .map(|stack| usize::from(rules.accept(stack, TODAY)))
            .sum::<usize>()
    });
    let accepted = assessment.findings().filter(|it| it.finding.accepted.is_some()).count();
    assert_eq!(accepted, count * RESOURCES_IN_STACK / 2);
    [accept, median(5, || rules.notices(&assessment, TODAY))]
}

/// From the accept file's new rules to the next frame of the Findings tab.
fn one_accept(count: usize) -> Duration {
    let mut driver = Driver::new(Setup::default(), 160, 45);
    driver.receive(stacks(count));
    driver.press("3");
    let rules = rules(RULE_FORMS[0].1, count * RESOURCES_IN_STACK);
    median(5, || {
        update(&mut driver.app, Msg::Rules { change: RuleChange::Reload, rules: rules.clone() });
        driver.draw();
    })
}

fn since(differences: usize) -> Duration {
    let with = |live| assessed(stack("app", vec![drifted("Queue", 0..differences, live)]));
    let earlier: EarlierFindings = with("before").findings().map(EarlierFinding::new).collect();
    let mut later = with("after");
    assert_eq!(later.findings().count(), differences);
    median(5, || {
        later.stacks.values_mut().for_each(|stack| earlier.mark(stack));
        assert_eq!(earlier.compare(&later).count(), 0);
    })
}

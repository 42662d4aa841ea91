//! Reports, from estates built by hand: what they say, and that they come back the same.

mod alerts;
mod formats;
mod outcome;
mod reading;
mod since;

pub use reading::assert_keeps;

use cfndrift::internal::assess::accept::Rules;
use cfndrift::internal::assess::assess;
use cfndrift::internal::model::*;
use cfndrift::internal::model::{About, Documents};
use cfndrift::internal::report::alert::{News, NewsOptions};
use cfndrift::internal::report::{Document, Format, Options, Report, Snapshot};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::RecordMut;

const ACCOUNT: &str = "111122223333";
const SECRET: &str = "hunter2-correct-horse";

fn at(minute: i64) -> Timestamp {
    Timestamp::from_second(1_799_031_600 + minute * 60).unwrap()
}

fn options<'a>() -> Options<'a> {
    Options { now: at(14), ..Options::default() }
}

fn id(name: &str) -> StackId {
    StackId::new(format!("arn:aws:cloudformation:eu-west-1:{ACCOUNT}:stack/{name}/1"))
}

/// What was observed, and the rules to assess it by.
struct Scene {
    estate: Estate,
    rules: Rules,
}

impl Scene {
    fn apply(&mut self, event: Event) {
        self.estate.apply(event);
    }

    fn assessed(&self) -> Assessment {
        assess(&self.estate, &self.rules, jiff::civil::date(2027, 1, 4))
    }
}

fn estate_with(rules: &str) -> Scene {
    Scene { estate: Estate::default(), rules: Rules::parse(rules).unwrap() }
}

fn estate(stacks: impl IntoIterator<Item = (&'static str, Vec<ObservedResource>)>) -> Scene {
    let mut estate = estate_with("format = 1");
    stacks.into_iter().for_each(|(name, resources)| add(&mut estate, name, resources));
    estate
}

/// Lists and loads a stack whose roll-up agrees with its resources.
fn add(estate: &mut Scene, name: &str, resources: Vec<ObservedResource>) {
    let has = |test: fn(&ResourceStatus) -> bool| resources.iter().any(|it| test(&it.status()));
    let listing = StackSummary {
        state: StackState("CREATE_COMPLETE".into()),
        drift: if has(ResourceStatus::is_drift) {
            DriftStatus::Drifted
        } else {
            DriftStatus::InSync
        },
        checked_at: Some(at(10)),
        read_at: at(11),
        ..StackSummary::default()
    };
    estate.apply(Event::Stacks(vec![(id(name), listing)]));
    let reading = Reading { extent: Extent::Inventory, read_at: at(11) };
    estate.apply(Event::Loaded(id(name), Ok(Inventory { reading, resources })));
}

fn resource(logical_id: &str, resource_type: &str, status: ResourceStatus) -> ObservedResource {
    let record = ResourceDrift {
        status,
        checked_at: Some(at(10)),
        read_at: at(11),
        ..ResourceDrift::default()
    };
    ObservedResource {
        logical_id: logical_id.into(),
        physical_id: Some(logical_id.to_lowercase()),
        resource_type: resource_type.into(),
        record: Some(record)
            .filter(|record| record.status != ResourceStatus::NotChecked)
            .map(Into::into),
        ..ObservedResource::default()
    }
}

fn modified(
    mut resource: ObservedResource,
    expected: Value,
    actual: Value,
    paths: &[&str],
) -> ObservedResource {
    let bare = |value: Option<&Value>| match value.unwrap_or(&Value::Null) {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let record = resource.record_mut();
    record.status = ResourceStatus::Modified;
    record.differences.extend(paths.iter().map(|&path| {
        let (expected, actual) = (expected.pointer(path), actual.pointer(path));
        let kind = if expected.is_none() { DifferenceKind::Add } else { DifferenceKind::NotEqual };
        Difference { path: path.into(), kind, expected: bare(expected), actual: bare(actual) }
    }));
    record.documents = Documents::new(&expected, &actual);
    resource
}

fn queue(status: ResourceStatus) -> ObservedResource {
    resource("Orders", "AWS::SQS::Queue", status)
}

fn delayed(seconds: impl Into<Value>) -> ObservedResource {
    let (expected, actual) = (json!({"DelaySeconds": 5}), json!({"DelaySeconds": seconds.into()}));
    modified(queue(ResourceStatus::InSync), expected, actual, &["/DelaySeconds"])
}

fn unreadable(logical_id: &str) -> ObservedResource {
    let mut resource = resource(logical_id, "AWS::SQS::Queue", ResourceStatus::Unknown);
    resource.record_mut().reason = Some("Access denied.".into());
    resource
}

fn function(password: &str) -> ObservedResource {
    let document = |value| json!({"Environment": {"Variables": {"DB_PASSWORD": value}}});
    let function = resource("Api", "AWS::Lambda::Function", ResourceStatus::InSync);
    modified(
        function,
        document("the-old-one"),
        document(password),
        &["/Environment/Variables/DB_PASSWORD"],
    )
}

/// A security group to which rules for these ports were added.
fn opened(ports: &[u16]) -> ObservedResource {
    let rule = |port| json!({"CidrIp": "0.0.0.0/0", "FromPort": port, "IpProtocol": "tcp", "ToPort": port});
    let paths: Vec<_> = (0..ports.len()).map(|at| format!("/SecurityGroupIngress/{at}")).collect();
    modified(
        resource("Web", "AWS::EC2::SecurityGroup", ResourceStatus::InSync),
        json!({"GroupName": "web", "SecurityGroupIngress": []}),
        json!({"GroupName": "web", "SecurityGroupIngress": ports.iter().map(rule).collect::<Value>()}),
        &paths.iter().map(String::as_str).collect::<Vec<_>>(),
    )
}

fn stack_set() -> StackSetId {
    StackSetId::new("baseline:1")
}

/// Adds the instance in the account with this number, and its set if that is new.
fn add_instance(estate: &mut Scene, number: u32, drift: DriftStatus, deployment: &str) -> StackId {
    estate.apply(Event::StackSets(vec![StackSetSummary {
        id: stack_set(),
        scope: Scope::new(ACCOUNT, "eu-west-1"),
        call_as: CallAs::Own,
        description: None,
        permission_model: Some("SERVICE_MANAGED".into()),
        drift: DriftStatus::Drifted,
        checked_at: Some(at(10)),
        read_at: at(11),
    }]));
    let scope = Scope::new(format!("2{number:011}"), "eu-west-1");
    let id = match deployment {
        "FAILED" => StackId::of_stackless_instance(&stack_set(), &scope),
        _ => StackId::new(format!(
            "arn:aws:cloudformation:eu-west-1:{}:stack/StackSet-baseline-1/1",
            scope.account
        )),
    };
    let instance = Instance {
        stack_set: stack_set(),
        scope,
        unit: Some("ou-1".into()),
        deployment: deployment.into(),
        deployment_reason: None,
        drift,
        checked_at: Some(at(10)),
        check_failure: None,
        read_at: at(11),
    };
    estate.apply(Event::Instances(vec![(id.clone(), instance.into())]));
    estate.apply(Event::StackSetLoaded(stack_set(), Ok(())));
    id
}

fn fail(estate: &mut Scene, topic: ScanStepKind, label: &str, message: &str) {
    let state = ScanStepState::Failed(Failure::new(Cause::Denied, message));
    estate.apply(Event::Step(ScanStep { kind: topic, about: About::Named(label.into()) }, state));
}

fn refuse(estate: &mut Scene, name: &str) {
    let failure = Some(Failure::new(Cause::Denied, "The detection was refused."));
    estate.apply(Event::Detected(
        id(name),
        Detection { failure, ended_at: at(12), ..Detection::default() },
    ));
}

/// One of nearly everything.
fn busy_estate() -> Scene {
    use ResourceStatus::{Deleted, InSync, Modified, NotChecked};
    let rules = "format = 1\n[[accept]]\nstack = 'jobs'\nresource = 'Orders'\n\
                 path = '/DelaySeconds'\nreason = 'tuned by hand'\nexpires = 2027-03-01";
    let mut estate = estate_with(rules);
    let (table, seed) = ("AWS::DynamoDB::Table", resource("Seed", "Custom::Seed", NotChecked));
    let ledger = resource("Ledger", table, Deleted);
    add(&mut estate, "payments", vec![delayed(50), opened(&[22]), function(SECRET), ledger, seed]);
    add(&mut estate, "jobs", vec![delayed(60)]);
    add(&mut estate, "mail", vec![delayed("5")]);
    add(&mut estate, "search", vec![unreadable("Index"), queue(Modified)]);
    add(&mut estate, "quiet", vec![queue(InSync)]);
    add(&mut estate, "repaired", vec![delayed(9)]);
    let mut repaired = queue(InSync);
    let record = repaired.record_mut();
    (record.checked_at, record.read_at, record.is_recheck) = (Some(at(13)), at(13), true);
    let (stack, logical_id) = (id("repaired"), "Orders".to_owned());
    estate.apply(Event::Rechecked {
        stack,
        logical_id,
        result: Ok(Box::new(repaired)),
        at: at(13),
    });
    add_instance(&mut estate, 1, DriftStatus::InSync, "SUCCEEDED");
    add_instance(&mut estate, 2, DriftStatus::NotChecked, "FAILED");
    let drifted = add_instance(&mut estate, 3, DriftStatus::Drifted, "SUCCEEDED");
    let reading = Reading { extent: Extent::RecordsOnly, read_at: at(11) };
    estate.apply(Event::Loaded(drifted, Ok(Inventory { reading, resources: vec![delayed(50)] })));
    estate.apply(Event::Accounts(vec![Account {
        id: "200000000003".into(),
        name: "sandbox".into(),
    }]));
    fail(&mut estate, ScanStepKind::Stacks, "111122223333/ap-east-1", "Listing was denied.");
    estate
}

fn written(report: &Report, format: Format) -> String {
    let mut bytes = Vec::new();
    report.write(format, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

fn as_json(report: &Report) -> Value {
    serde_json::from_str(&written(report, Format::Json)).unwrap()
}

fn open(bytes: impl AsRef<[u8]>) -> Report {
    let snapshot = Snapshot::parse("input.json", bytes.as_ref()).unwrap();
    snapshot.report(&Options { now: at(99), ..Options::default() })
}

/// Checks the JSON against the schema, and that every format reads the same after reopening it.
#[track_caller]
fn assert_reopens(report: &Report) {
    assert_valid(&as_json(report));
    let reopened = open(written(report, Format::Json));
    assert_eq!(reopened.exit_code(), report.exit_code());
    for &format in <Format as clap::ValueEnum>::value_variants() {
        let (before, after) = (written(report, format), written(&reopened, format));
        let diff = similar::TextDiff::from_lines(&before, &after);
        assert!(before == after, "{format:?} changed:\n{}", diff.unified_diff());
    }
}

#[track_caller]
pub fn assert_valid(report: &Value) {
    const NAME: &str = "urn:cfndrift:report";
    let schema = serde_json::from_str(include_str!("../../../assets/report.schema.json")).unwrap();
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.enable_format_assertions();
    compiler.add_resource(NAME, schema).unwrap();
    let index = compiler.compile(NAME, &mut schemas).unwrap();
    schemas.validate(report, index).unwrap_or_else(|error| panic!("{error:#}"));
}

/// What `--notify-sns` would send.
fn message(report: &Report) -> Option<String> {
    let news = News::new(report, &NewsOptions::default());
    (!news.is_empty()).then(|| news.to_text())
}

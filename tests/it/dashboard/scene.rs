//! Events as the engine sends them, and a small estate made of them.

use cfndrift::internal::model::*;
use cfndrift::internal::model::{About, Documents, Scope};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::driver::NOW;
use crate::support::RecordMut;

pub const ACCOUNT: &str = "111122223333";
pub const REGION: &str = "eu-west-1";

pub fn ago(minutes: i64) -> Timestamp {
    NOW - SignedDuration::from_mins(minutes)
}

pub fn id(name: &str) -> StackId {
    StackId::new(format!("arn:aws:cloudformation:{REGION}:{ACCOUNT}:stack/{name}/1"))
}

pub fn listing(drift: DriftStatus) -> StackSummary {
    StackSummary {
        state: StackState("UPDATE_COMPLETE".into()),
        deployed_at: Some(ago(900)),
        drift,
        checked_at: (drift != DriftStatus::NotChecked).then(|| ago(4)),
        read_at: ago(1),
        ..StackSummary::default()
    }
}

pub fn listed(name: &str, listing: StackSummary) -> Event {
    Event::Stacks(vec![(id(name), listing)])
}

pub fn source(topic: ScanStepKind, state: ScanStepState) -> Event {
    Event::Step(ScanStep { kind: topic, about: About::Scope(Scope::new(ACCOUNT, REGION)) }, state)
}

pub fn loaded(name: &str, resources: Vec<ObservedResource>) -> Event {
    let reading = Reading { extent: Extent::Inventory, read_at: ago(1) };
    Event::Loaded(id(name), Ok(Inventory { reading, resources }))
}

pub fn located(text: &str, stacks: Result<Vec<StackId>, Failure>) -> Event {
    Event::Located { text: text.into(), scope: Scope::new(ACCOUNT, REGION), stacks }
}

pub fn unchecked(logical_id: &str, resource_type: &str) -> ObservedResource {
    ObservedResource {
        logical_id: logical_id.into(),
        physical_id: Some(format!("{}-0a1b2c", logical_id.to_lowercase())),
        resource_type: resource_type.into(),
        updated_at: Some(ago(900)),
        ..ObservedResource::default()
    }
}

pub fn with_status(
    logical_id: &str,
    resource_type: &str,
    status: ResourceStatus,
) -> ObservedResource {
    let record = ResourceDrift {
        status,
        checked_at: Some(ago(4)),
        read_at: ago(1),
        ..ResourceDrift::default()
    };
    ObservedResource { record: Some(record.into()), ..unchecked(logical_id, resource_type) }
}

/// A resource that differs at `paths`, and is IN_SYNC if there are none.
pub fn compared(
    logical_id: &str,
    resource_type: &str,
    sides: [Value; 2],
    paths: &[&str],
) -> ObservedResource {
    let status = if paths.is_empty() { ResourceStatus::InSync } else { ResourceStatus::Modified };
    let difference = |&path: &&str| {
        let [expected, actual] = [&sides[0], &sides[1]].map(|side| side.pointer(path));
        let kind = if expected.is_none() { DifferenceKind::Add } else { DifferenceKind::NotEqual };
        let [expected, actual] = [expected, actual].map(|value| match value {
            Some(Value::String(text)) => text.clone(),
            other => other.unwrap_or(&Value::Null).to_string(),
        });
        Difference { path: path.into(), kind, expected, actual }
    };
    let mut resource = with_status(logical_id, resource_type, status);
    let record = resource.record_mut();
    record.differences = paths.iter().map(difference).collect();
    record.documents = Documents::new(&sides[0], &sides[1]);
    resource
}

/// A queue whose template says a delay of 5.
pub fn queue(logical_id: &str, delay: u32) -> ObservedResource {
    let sides = [5, delay].map(|delay| json!({"DelaySeconds": delay, "QueueName": "orders"}));
    compared(
        logical_id,
        "AWS::SQS::Queue",
        sides,
        if delay == 5 { &[] } else { &["/DelaySeconds"] },
    )
}

pub fn rechecked(name: &str, resource: ObservedResource) -> Event {
    rechecked_at(NOW, name, resource)
}

pub fn rechecked_at(at: Timestamp, name: &str, mut resource: ObservedResource) -> Event {
    let record = resource.record_mut();
    (record.checked_at, record.read_at, record.is_recheck) = (Some(at), at, true);
    let logical_id = resource.logical_id.clone();
    Event::Rechecked { stack: id(name), logical_id, result: Ok(Box::new(resource)), at }
}

pub fn detected(name: &str, drift: DriftStatus) -> Event {
    let (started_at, drift) = (Some(ago(4)), Some(drift));
    Event::Detected(
        id(name),
        Detection { started_at, ended_at: NOW, drift, ..Detection::default() },
    )
}

pub fn set_id() -> StackSetId {
    StackSetId::new("baseline:1")
}

pub fn stack_set() -> Event {
    Event::StackSets(vec![StackSetSummary {
        id: set_id(),
        scope: Scope::new(ACCOUNT, REGION),
        call_as: CallAs::DelegatedAdmin,
        description: Some("Roles and logging for every account".into()),
        permission_model: Some("SERVICE_MANAGED".into()),
        drift: DriftStatus::Drifted,
        checked_at: Some(ago(60)),
        read_at: ago(1),
    }])
}

pub fn last_operation(action: &str, status: &str) -> Event {
    let operations =
        vec![Operation { action: action.into(), status: status.into(), ..<_>::default() }];
    Event::StackSetDetails(set_id(), StackSetDetails { operations, ..<_>::default() })
}

/// Of the instances, one in 97 has drifted and one in 149 has failed.
pub fn instances(numbers: std::ops::Range<usize>) -> Event {
    let (stack_set, unit, succeeded) =
        (set_id(), Some("ou-a1b2-workload".into()), "SUCCEEDED".into());
    let model = Instance {
        stack_set,
        scope: Scope::new("", REGION),
        unit,
        deployment: succeeded,
        deployment_reason: None,
        drift: DriftStatus::InSync,
        checked_at: Some(ago(60)),
        check_failure: None,
        read_at: ago(1),
    };
    let instance = |number: usize| {
        let account = format!("{}", 400_000_000_000 + number * 7_919 % 1_000_003);
        let arn = format!(
            "arn:aws:cloudformation:{REGION}:{account}:stack/StackSet-baseline-{number:036}/{number:036}"
        );
        let mut instance = model.clone();
        instance.scope.account = account.into();
        if number % 97 == 96 {
            instance.drift = DriftStatus::Drifted;
        } else if number % 149 == 148 {
            instance.deployment = "FAILED".into();
            instance.deployment_reason = Some("The role already exists".into());
        }
        (StackId::new(arn), instance)
    };
    Event::Instances(numbers.map(instance).map(|(id, it)| (id, it.into())).collect())
}

fn open_port() -> ObservedResource {
    let rule = |protocol: &str, port: u16, cidr: &str| json!({"IpProtocol": protocol, "FromPort": port, "ToPort": port, "CidrIp": cidr});
    let group = |rules: Value| json!({"GroupDescription": "API", "VpcId": "vpc-1", "SecurityGroupIngress": rules});
    let expected = group(json!([rule("6", 443, "10.0.0.0/8")]));
    let actual = group(json!([rule("tcp", 443, "10.0.0.0/8"), rule("tcp", 22, "0.0.0.0/0")]));
    let paths = ["/SecurityGroupIngress/0/IpProtocol", "/SecurityGroupIngress/1"];
    compared("ApiGroup", "AWS::EC2::SecurityGroup", [expected, actual], &paths)
}

pub fn function_with_secret() -> ObservedResource {
    let sides = ["hunter2-before", "hunter2-after"]
        .map(|it| json!({"Environment": {"Variables": {"DB_PASSWORD": it}}}));
    compared("Worker", "AWS::Lambda::Function", sides, &["/Environment/Variables/DB_PASSWORD"])
}

/// The listing of five stacks, one of each kind.
pub fn stacks() -> Vec<Event> {
    let arn = format!("arn:aws:sts::{ACCOUNT}:assumed-role/oncall/1");
    let deploying = StackState("UPDATE_IN_PROGRESS".into());
    vec![
        Event::Connected(Caller {
            profile: Some("prod".into()),
            account: ACCOUNT.into(),
            arn,
            regions: vec![REGION.into()],
            endpoint: Endpoint::Configured,
        }),
        listed("auth", listing(DriftStatus::InSync)),
        listed("checkout", StackSummary { state: deploying, ..listing(DriftStatus::NotChecked) }),
        listed("payments", listing(DriftStatus::Drifted)),
        listed(
            "payments-Database-1A2B",
            StackSummary { parent: Some(id("payments")), ..listing(DriftStatus::Drifted) },
        ),
        listed("search", listing(DriftStatus::Unknown)),
        source(ScanStepKind::Stacks, ScanStepState::Done),
    ]
}

pub fn resources() -> Vec<Event> {
    let mut key = with_status("Key", "AWS::KMS::Key", ResourceStatus::Unknown);
    key.record_mut().reason = Some("Not authorized to perform kms:DescribeKey".into());
    let physical_id = Some(id("payments-Database-1A2B").to_string());
    let nested =
        ObservedResource { physical_id, ..unchecked("Database", "AWS::CloudFormation::Stack") };
    let (seed, dashboard) =
        (unchecked("Seed", "Custom::Seed"), unchecked("Board", "AWS::CloudWatch::Dashboard"));
    vec![
        loaded("auth", vec![queue("Logins", 5), dashboard]),
        loaded("checkout", vec![unchecked("Carts", "AWS::SQS::Queue")]),
        loaded(
            "payments",
            vec![
                open_port(),
                queue("Orders", 50),
                queue("Refunds", 5),
                function_with_secret(),
                nested,
                seed,
            ],
        ),
        loaded(
            "payments-Database-1A2B",
            vec![with_status("Ledger", "AWS::DynamoDB::Table", ResourceStatus::Deleted)],
        ),
        loaded("search", vec![key, queue("Index", 5)]),
    ]
}

pub fn organization() -> Vec<Event> {
    let listed = source(ScanStepKind::StackSets, ScanStepState::Done);
    vec![stack_set(), listed, instances(0..300), Event::StackSetLoaded(set_id(), Ok(()))]
}

pub fn everything() -> Vec<Event> {
    [stacks(), resources(), organization()].concat()
}

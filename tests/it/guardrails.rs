//! The dashboard's inquiries, driven through the engine against the simulator.

use cfndrift::internal::assess::accept::Rules;
use cfndrift::internal::assess::assess;
use cfndrift::internal::aws::session::{Members, Sessions};
use cfndrift::internal::engine::{self, Engine, EngineSettings, Events};
use cfndrift::internal::fix::{Inquiry, PageOptions};
use cfndrift::internal::model::{self, Assessment, Estate, Event, Question, Request, StackId};
use cfndrift::internal::sim::{HOME_REGION, Organization, Resource, Simulator, Stack};
use serde_json::json;

const TEMPLATE: &str = "\
Resources:
  Ledger:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    Properties: {TableName: ledger}
  Orders:
    Type: AWS::SQS::Queue
    Properties: {DelaySeconds: 5}
  Monitor:
    Type: Acme::Watch::Monitor
    Properties: {Queue: !GetAtt Orders.Arn, Password: hunter2-in-template}
";

struct Bench {
    aws: Simulator,
    engine: Engine,
    events: Events,
    estate: Assessment,
    id: StackId,
}

impl Bench {
    async fn new(orders: Resource, settings: EngineSettings) -> Self {
        let policy = json!({ "Statement": [
            { "Effect": "Allow", "Action": "Update:*", "Principal": "*", "Resource": "*" },
            { "Effect": "Deny", "Action": "Update:Delete", "Principal": "*", "Resource": "LogicalResourceId/Ledger" },
        ]});
        let stack = Stack::new("shop")
            .template(TEMPLATE)
            .resources([
                orders,
                Resource::declared("Ledger").from_module("Acme::Data::Table::MODULE", "Data"),
            ])
            .termination_protection()
            .policy(policy)
            .hook_failure("Acme::Guard::Tables", "Ledger", "backups are off")
            .checked();
        let aws = Simulator::new(Organization::new().stack(stack));
        let sessions = Sessions::in_process(aws.http_client(), HOME_REGION, Members::default());
        let (engine, mut events) = Engine::start(sessions, settings);
        let mut estate = Estate::default();
        let id = engine::locate(&engine, &mut events, &mut estate, "shop").await.unwrap();
        let estate = assess(&estate, &Rules::default(), jiff::civil::Date::MIN);
        Self { aws, engine, events, estate, id }
    }

    async fn drifted() -> Self {
        Self::new(Resource::declared("Orders").set("/DelaySeconds", 50), EngineSettings::default())
            .await
    }

    fn stack(&self) -> &model::Stack {
        self.estate.stack(&self.id).unwrap()
    }

    fn ask(&self, questions: Vec<Question>) {
        questions.into_iter().for_each(|question| self.engine.send(Request::Ask(question)));
    }

    async fn pursue(&mut self, (mut inquiry, questions): (Inquiry, Vec<Question>)) -> Inquiry {
        self.ask(questions);
        while inquiry.is_waiting() {
            if let Some(Event::Answered(answer)) = self.events.recv().await {
                self.ask(inquiry.answer(answer));
            }
        }
        inquiry
    }

    async fn page(&mut self, opened: (Inquiry, Vec<Question>)) -> String {
        self.pursue(opened).await.page(&self.estate, PageOptions::default()).to_text(300)
    }

    async fn fix_options(&mut self) -> String {
        self.page(Inquiry::fix_options(self.stack(), self.stack().resource("Orders").unwrap()))
            .await
    }
}

#[tokio::test(start_paused = true)]
async fn each_part_of_the_guardrails_degrades_alone() {
    let parts = [
        ("DescribeStacks", "On: the stack cannot be deleted"),
        ("GetStackPolicy", "! allows replacing  ✓ forbids deleting"),
        ("GetTemplate", "Ledger has a DeletionPolicy but no UpdateReplacePolicy"),
        ("DescribeStackEvents", "backups are off"),
    ];
    let mut bench = Bench::drifted().await;
    for (denied, _) in parts {
        bench.aws.allow_everything();
        bench.aws.deny(denied);
        let page = bench.page(Inquiry::guardrails(bench.stack(), None)).await;
        assert!(page.contains(&format!("cloudformation:{denied} is denied")), "{page}");
        for (action, shown) in parts {
            assert_eq!(page.contains(shown), action != denied, "{shown} in {page}");
        }
        assert!(page.contains("module Acme::Data::Table::MODULE"), "{page}");
        assert!(page.contains("registry type Acme::Watch::Monitor"), "{page}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_changed_resource_can_be_undone_reverted_or_kept() {
    let mut bench = Bench::drifted().await;
    let page = bench.fix_options().await;
    assert!(page.contains("aws sqs set-queue-attributes"), "{page}");
    assert!(
        page.contains("+    Properties: {DelaySeconds: 50}") && !page.contains("hunter2"),
        "{page}"
    );

    bench.aws.deny("GetTemplate");
    let page = bench.fix_options().await;
    assert!(
        page.contains("aws sqs set-queue-attributes")
            && page.contains("Could not read the template")
    );
}

#[tokio::test(start_paused = true)]
async fn a_deleted_resource_shows_its_definition_its_dependents_and_the_warning() {
    let page = Bench::new(Resource::declared("Orders").deleted(), EngineSettings::default())
        .await
        .fix_options()
        .await;
    let options = ["Recreate it", "Restore and import it", "Remove it"];
    for text in ["NO DATA", "Properties: {DelaySeconds: 5}", "Acme::Watch::Monitor, in Queue"]
        .iter()
        .chain(&options)
    {
        assert!(page.contains(text), "no {text} in {page}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_aws_layer_itself_refuses_a_change_set_under_read_only() {
    let settings = EngineSettings { read_only: true, ..EngineSettings::default() };
    let mut bench = Bench::new(Resource::declared("Orders"), settings).await;
    assert!(bench.page(Inquiry::revert(bench.stack())).await.contains("--read-only forbids"));
    assert!(bench.aws.calls_to("CreateChangeSet").is_empty());
}

#[tokio::test(start_paused = true)]
async fn only_the_change_set_that_was_kept_outlives_the_engine() {
    let mut bench = Bench::drifted().await;
    let (mut abandoned, questions) = Inquiry::revert(bench.stack());
    bench.ask(questions);
    let mut kept = bench.pursue(Inquiry::revert(bench.stack())).await;
    let _left_open = bench.pursue(Inquiry::revert(bench.stack())).await;
    assert_eq!(bench.aws.change_sets().len(), 3);

    bench.ask([abandoned.close(), kept.keep(), kept.close()].concat());
    assert_eq!(bench.engine.finish().await, []);
    let [remaining] = &bench.aws.change_sets()[..] else { panic!("{:?}", bench.aws.change_sets()) };
    assert!(kept.change_set().unwrap().arn.contains(remaining));
}

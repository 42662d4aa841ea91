//! Single stories of the dashboard, with the real engine and history.

use std::time::Duration;

use cfndrift::internal::sim::{
    HOME_REGION, Instance, Limits, ManualChange, Organization, Resource, Simulator, Stack, StackSet,
};
use serde_json::json;

use super::adapter::{Dashboard, Program};

const QUIET: Duration = Duration::from_secs(15);

fn open_port() -> ManualChange {
    ManualChange::AuthorizeIngress(
        json!({"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "CidrIp": "0.0.0.0/0"}),
    )
}

pub fn start(organization: Organization) -> (Program, Simulator) {
    let (program, aws) = (Program::new(), Simulator::new(organization));
    program.set_clock(aws.now());
    (program, aws)
}

fn one_group() -> (Program, Simulator) {
    let group = Resource::new("Group", "AWS::EC2::SecurityGroup", json!({"VpcId": "vpc-1"}));
    start(Organization::new().stack(Stack::new("app").resource(group).checked()))
}

impl Dashboard {
    /// Presses each key, and waits for what it starts.
    pub async fn after(&mut self, keys: &str) -> String {
        assert!(self.settle(QUIET).await);
        for key in keys.split_whitespace() {
            self.press(key);
            assert!(self.settle(QUIET).await, "{key} never ends");
        }
        self.screen().join("\n")
    }
}

#[tokio::test(start_paused = true)]
async fn after_a_restart_an_open_finding_is_shown_and_read_again() {
    let (mut program, aws) = one_group();
    aws.manual("app", "Group", open_port());
    assert_eq!(program.run("scan", &aws).await.exit_code, 1);
    let screen = program.dashboard("--no-deep", &aws).await.after("3").await;
    assert!(screen.contains("critical  [unverified] ingress"), "{screen}");

    let screen = program.dashboard("", &aws).await.after("3").await;
    assert!(screen.contains("tcp/22") && !screen.contains("unverified"), "{screen}");
    aws.fix("app", "Group");
    let screen = program.dashboard("", &aws).await.after("").await;
    assert!(screen.contains("✓ IN_SYNC"), "{screen}");
    assert_eq!(aws.calls_to("DetectStackDrift").len(), 1, "only the scan starts a detection");
}

#[tokio::test(start_paused = true)]
async fn a_denied_live_read_has_one_status_and_ends_a_watch() {
    let (mut program, aws) = one_group();
    aws.deny("DescribeSecurityGroupRules");
    let mut dashboard = program.dashboard("", &aws).await;
    let screen = dashboard.after("r").await;
    assert!(screen.contains("? UNKNOWN") && screen.contains("1/1"), "{screen}");
    let screen = dashboard.after("enter W").await;
    assert!(screen.contains("ec2:DescribeSecurityGroupRules"), "{screen}");
    assert!(!screen.contains("✓") && !screen.contains("watching"), "{screen}");
    assert_eq!(aws.calls_to("DetectStackResourceDrift").len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_check_that_is_asked_for_during_the_live_reads_of_another_follows_it() {
    for keys in ["", "enter"] {
        let (mut program, aws) = one_group();
        aws.set_limits(Limits { latency: Duration::from_secs(1), ..Limits::default() });
        let mut dashboard = program.dashboard("", &aws).await;
        dashboard.after(keys).await;
        dashboard.press("r");
        while aws.calls_to("DescribeSecurityGroupRules").is_empty() {
            dashboard.settle(Duration::from_millis(10)).await;
        }
        aws.manual("app", "Group", open_port());
        dashboard.press("r");
        dashboard.after("").await;
        let screen = dashboard.after("3").await;
        assert!(screen.contains("tcp/22"), "{screen}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_instance_loads_after_its_own_check_was_refused() {
    let instance =
        Instance::new("200000000001", HOME_REGION).resource(Resource::drifted_queue("Jobs"));
    let set = StackSet::new("baseline", Stack::new("baseline").resource(Resource::queue("Jobs")));
    let (mut program, aws) = start(Organization::new().stack_set(set.instance(instance)));
    let mut dashboard = program.dashboard("", &aws).await;
    let screen = dashboard.after("2 enter r R y enter").await;
    assert!(screen.contains("Jobs"), "{screen}");
    assert!(program.saved_report(&dashboard).to_string().contains("DelaySeconds"));
}

#[tokio::test(start_paused = true)]
async fn the_page_of_an_unchecked_resource_shows_what_was_deployed_what_is_live_and_its_writes() {
    let properties =
        json!({"EngineVersion": "OpenSearch_2.11", "MasterPassword": "hunter2-hunter2"});
    let domain = Resource::new("Index", "AWS::OpenSearchService::Domain", properties).unsupported();
    let (mut program, aws) =
        start(Organization::new().stack(Stack::new("app").resource(domain).checked()));
    let mut dashboard = program.dashboard("", &aws).await;
    dashboard.resize(160, 45);
    assert!(dashboard.after("enter").await.contains("NOT_CHECKED"));
    let screen = dashboard.after("enter").await;
    for text in ["Deployed (template)", "Live ─", "Not compared", "Writes"] {
        assert!(screen.contains(text), "{text} is not in\n{screen}");
    }
    assert_eq!(screen.matches("OpenSearch_2.11").count(), 2, "{screen}");
    assert!(!screen.contains("hunter2"), "{screen}");
    assert!(aws.calls_to("DetectStackResourceDrift").is_empty());
}

/// A stack that has never been checked, in which Copy holds the hidden value that Owner declares.
fn with_a_hidden_value() -> (Program, Simulator) {
    let alarm = |properties| json!({"Type": "AWS::CloudWatch::Alarm", "Properties": properties});
    let template = json!({
        "Parameters": {"Word": {"Type": "String", "NoEcho": true, "Default": "first-hidden-word"}},
        "Resources": {
            "Copy": alarm(json!({"Period": 60})),
            "Owner": alarm(json!({"Namespace": {"Ref": "Word"}})),
        },
    });
    let copy = Resource::declared("Copy").set("/MetricName", "a-copy-of-first-hidden-word");
    start(
        Organization::new().stack(Stack::new("app").template(&template.to_string()).resource(copy)),
    )
}

#[tokio::test(start_paused = true)]
async fn the_live_read_of_one_resource_masks_a_value_that_another_hides() {
    let (mut program, aws) = with_a_hidden_value();
    let mut dashboard = program.dashboard("", &aws).await;
    dashboard.resize(160, 45);
    let screen = dashboard.after("enter enter").await;
    assert!(screen.contains("a-copy-of-<masked") && !screen.contains("hidden-word"), "{screen}");
}

#[tokio::test(start_paused = true)]
async fn partial_live_reads_and_one_recheck_do_not_make_an_unchecked_stack_in_sync() {
    let properties = json!({"Handler": "main", "Code": {"ZipFile": "v1"}});
    let function = Resource::new("Function", "AWS::Lambda::Function", properties);
    let stack = Stack::new("app").resource(function).resource(Resource::queue("Jobs"));
    let (mut program, aws) = start(Organization::new().stack(stack));
    // CloudTrail does not have the upload yet, so the read cannot say whose code it is.
    aws.manual("app", "Function", ManualChange::UploadCode);
    let mut dashboard = program.dashboard("--refresh 0", &aws).await;
    let screen = dashboard.after("enter enter esc j r esc").await;
    assert_eq!(aws.calls_to("DetectStackResourceDrift").len(), 1);
    assert!(screen.contains("○ NOT_CHECKED") && !screen.contains("✓ IN_SYNC"), "{screen}");
}

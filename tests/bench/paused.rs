//! A scan on tokio's paused clock, where time passes only while everything waits.

use cfndrift::internal::aws::session::{Members, Sessions};
use cfndrift::internal::engine::{self, Engine, EngineSettings, SweepMode};
use cfndrift::internal::model::Estate;
use cfndrift::internal::sim::{HOME_REGION, Limits, Organization, Simulator};

/// The start of a template. More resources can be appended.
pub const ROLE_WITH_POLICY: &str = "
Resources:
  Role: { Type: AWS::IAM::Role }
  Policy:
    Type: AWS::IAM::Policy
    Properties: { PolicyName: default, Roles: [!Ref Role], PolicyDocument: { Statement: [] } }
";

/// What the scan observed, and how many seconds it took.
pub fn scan(organization: Organization, limits: Limits, live_reads: bool) -> (Estate, f64) {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().start_paused(true).build().unwrap().block_on(async {
        let aws = Simulator::new(organization).with_limits(limits);
        let sessions = Sessions::in_process(aws.http_client(), HOME_REGION, Members::default());
        let settings = EngineSettings { live_reads, ..EngineSettings::default() };
        let (engine, mut events) = Engine::start(sessions, settings);
        let (began, mut estate) = (tokio::time::Instant::now(), Estate::default());
        engine::sweep(&engine, &mut events, &mut estate, SweepMode::Detect, |_| {}).await;
        (estate, began.elapsed().as_secs_f64())
    })
}

//! An engine, the simulator it talks to, and the estate that its events add up to.

use std::time::Duration;

use cfndrift::internal::assess;
use cfndrift::internal::assess::accept::Rules;
use cfndrift::internal::aws::clock;
use cfndrift::internal::aws::session::{Members, Sessions};
use cfndrift::internal::engine::{self, Engine, EngineSettings, Events, SweepMode};
use cfndrift::internal::model::{
    Assessment, Estate, Event, Problem, Request, ScanStepState, Stack, StackId,
};
use cfndrift::internal::sim::{self, HOME_REGION, MEMBER_ROLE, Organization, Simulator};
use tokio::time::{sleep, timeout};

/// Simulated time. Whatever has not happened by then never will.
const NEVER: Duration = Duration::from_hours(6);

pub struct Rig {
    pub aws: Simulator,
    pub engine: Engine,
    pub events: Events,
    pub estate: Estate,
    /// Of the estate as it was after the last wait.
    pub assessment: Assessment,
}

pub fn aws(stacks: impl IntoIterator<Item = sim::Stack>) -> Simulator {
    Simulator::new(Organization::new().stacks(stacks))
}

impl Rig {
    pub fn of(stacks: impl IntoIterator<Item = sim::Stack>) -> Self {
        Self::new(&aws(stacks), EngineSettings::default())
    }

    pub fn new(aws: &Simulator, settings: EngineSettings) -> Self {
        Self::start(aws, settings, Members::default())
    }

    pub fn with_member_role(aws: &Simulator, settings: EngineSettings) -> Self {
        Self::start(aws, settings, Members { role: Some(MEMBER_ROLE.into()), ..Members::default() })
    }

    fn start(aws: &Simulator, settings: EngineSettings, members: Members) -> Self {
        // Otherwise the engine's clock is ahead by the time that this test took to get here.
        clock::set(aws.now());
        let sessions = Sessions::in_process(aws.http_client(), HOME_REGION, members);
        let (engine, events) = Engine::start(sessions, settings);
        Self {
            aws: aws.clone(),
            engine,
            events,
            estate: Estate::default(),
            assessment: Assessment::default(),
        }
    }

    pub async fn scanned(mut self) -> Self {
        assert!(self.sweep_for(SweepMode::Detect, NEVER).await, "the scan never ended");
        self
    }

    pub async fn read(mut self) -> Self {
        assert!(self.sweep_for(SweepMode::Cached, NEVER).await, "the scan never ended");
        self
    }

    /// False if it had to be interrupted.
    pub async fn sweep_for(&mut self, plan: SweepMode, limit: Duration) -> bool {
        let Self { engine, events, estate, .. } = self;
        let swept = timeout(limit, engine::sweep(engine, events, estate, plan, |_| {})).await;
        self.assess();
        swept.is_ok()
    }

    pub fn assess(&mut self) {
        self.assessment = assess::assess(&self.estate, &Rules::default(), jiff::civil::Date::MIN);
    }

    pub async fn listed(mut self) -> Self {
        self.ask(Request::ListStacks).await;
        self
    }

    /// Sends a request and lets a minute pass. Returns the events but for the log of calls.
    pub async fn ask(&mut self, request: Request) -> Vec<Event> {
        self.engine.send(request);
        self.wait(Duration::from_mins(1)).await
    }

    pub async fn wait(&mut self, time: Duration) -> Vec<Event> {
        sleep(time).await;
        let mut events: Vec<_> = std::iter::from_fn(|| self.events.try_recv().ok()).collect();
        events.retain(|event| !matches!(event, Event::Called(_)));
        events.iter().for_each(|event| self.estate.apply(event.clone()));
        self.assess();
        events
    }

    /// Returns the events up to and including the first that is `wanted`.
    pub async fn until(&mut self, wanted: impl Fn(&Event) -> bool) -> Vec<Event> {
        let mut seen = Vec::new();
        while !seen.last().is_some_and(&wanted) {
            let event = timeout(NEVER, self.events.recv()).await.expect("it never came").unwrap();
            self.estate.apply(event.clone());
            seen.push(event);
        }
        self.assess();
        seen
    }

    pub fn id(&self, stack: &str) -> StackId {
        StackId::new(self.aws.stack_id(stack))
    }

    pub fn stack(&self, name: &str) -> &Stack {
        self.assessment.stack(&self.id(name)).expect("the stack was not listed")
    }

    pub fn names(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.assessment.stacks().map(|stack| &*stack.name).collect();
        names.sort_unstable();
        names
    }

    pub fn calls(&self, action: &str) -> usize {
        self.aws.calls_to(action).len()
    }

    /// Every reason why the answer is incomplete, each after what it concerns.
    pub fn doubts(&self) -> Vec<String> {
        let describe = |problem: Problem| {
            let stack = problem.about.stack_id().and_then(|id| self.assessment.stack(id));
            let about = problem.about.to_string();
            let about = about.trim_start_matches("StackSet ");
            format!("{}: {}", stack.map_or(about, |stack| &stack.name), problem.reason)
        };
        assess::problems(&self.assessment).into_iter().map(describe).collect()
    }

    pub fn notes(&self) -> String {
        let notes = self.estate.steps.values().filter_map(|state| match state {
            ScanStepState::Noted(note) => Some(note.as_str()),
            _ => None,
        });
        notes.collect::<Vec<_>>().join("\n")
    }

    #[track_caller]
    pub fn assert_complete(&self) {
        assert_eq!(self.doubts(), [""; 0]);
    }

    #[track_caller]
    pub fn assert_only_doubt(&self, words: &str) {
        let doubts = self.doubts();
        assert!(matches!(&doubts[..], [doubt] if doubt.contains(words)), "{doubts:#?}");
    }
}

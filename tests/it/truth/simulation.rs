//! Plays one seed: takes each step in AWS and in the model, and has every answer judged.

use std::collections::HashMap;
use std::time::Duration;

use cfndrift::internal::sim::{Faults, HOME_REGION, Limits, ReceivedCall, Simulator};
use fastrand::Rng;
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use tokio::time::{sleep, timeout};

use super::adapter::{Dashboard, Ending, Program};
use super::alerts::{self, Heard};
use super::answers::{self, Episode, Report};
use super::changes::{LONGEST_DEPLOYMENT, Release};
use super::estate::{Estate, HIDDEN, MEMBER_ACCOUNT, PLANTED, STACK_SET, one_in, pick};
use super::model::{Difference, Period, Sight, Truth};
use super::rules::{self, Breach, Claim, Judge, Knowledge};
use super::steps::{self, Command, Event, Situation, Subject, Trouble, Use};
use super::{Failure, advice, episodes, predeploy};

/// 2027-01-04, at 03:14:07.
const START: Timestamp = Timestamp::constant(1_799_032_447, 0);
const SECOND: Duration = Duration::from_secs(1);
/// The dashboard has finished its checks when its engine has said nothing for this long.
const QUIET: Duration = Duration::from_secs(12);
const SECRETS: &[&str] = &[PLANTED, HIDDEN];

const LONGEST_COMMAND: Duration = Duration::from_hours(6);

pub struct Simulation<'a> {
    seed: u64,
    rng: Rng,
    /// Decides which scans alert. It is apart, so that a seed keeps its story.
    alerting: Rng,
    steps_taken: u32,
    aws: Simulator,
    estate: Estate,
    truth: Truth,
    /// When the last deployment ends, at the latest.
    deployed_until: Timestamp,
    program: &'a mut Program,
    dashboard: Option<RunningDashboard>,
    saved: Vec<SavedReport>,
    /// When the finding of each episode can have been found, by the episode's key.
    found: HashMap<String, Period>,
    /// The lasting differences that the history holds open, by position.
    open: Vec<usize>,
    story: Vec<String>,
    pub failures: Vec<Failure>,
}

struct RunningDashboard {
    dashboard: Dashboard,
    /// The differences that it has had the chance to see, by position.
    seen: Vec<usize>,
}

struct SavedReport {
    text: String,
    /// Its findings may come from the report that it was compared with.
    has_earlier: bool,
    claim: Claim,
    heard: Heard,
}

impl<'a> Simulation<'a> {
    pub fn new(seed: u64, program: &'a mut Program) -> Self {
        let mut rng = Rng::with_seed(seed);
        // The rare stories must stay as they were drawn.
        let has_undeclared_changes = seed % 2 == 1 && !super::RARE_SEEDS.contains(&seed);
        let estate = Estate { has_undeclared_changes, ..Estate::draw(&mut rng) };
        let aws = Simulator::new(estate.organization()).with_limits(Limits {
            latency: Duration::from_millis(*pick(&mut rng, &[2, 40, 400])),
            page_size: if one_in(&mut rng, 10) { 2 } else { 100 },
            ..Limits::default()
        });
        aws.set_time(START);
        program.reset(seed);
        program.set_clock(START);
        let describe = |(position, stack)| {
            let mut resources = estate.resources.iter().filter(|own| own.stack == position);
            format!("stack {stack}: {}", resources.join("; "))
        };
        Self {
            story: estate.stacks.iter().enumerate().map(describe).collect(),
            truth: Truth(estate.first_differences()),
            seed,
            rng,
            alerting: Rng::with_seed(seed),
            steps_taken: 0,
            aws,
            estate,
            deployed_until: Timestamp::MIN,
            program,
            dashboard: None,
            saved: Vec::new(),
            found: HashMap::new(),
            open: Vec::new(),
            failures: Vec::new(),
        }
    }

    pub async fn run(&mut self) {
        for round in 0..self.rng.u8(2..=4) {
            for _ in 0..self.rng.u8(if round == 0 { 1..=3 } else { 0..=2 }) {
                self.pause().await;
                if let Some(event) = self.draw(Event::draw) {
                    self.happen(event);
                }
            }
            self.pause().await;
            let usage = self.draw(Use::draw);
            let trouble = self.draw(|rng, situation| Trouble::draw(rng, situation, &usage));
            timeout(LONGEST_COMMAND, self.make_use(usage, trouble)).await.expect("it hangs");
        }
        self.quit_dashboard();
        self.pause().await;
        timeout(LONGEST_COMMAND, self.ask_for_undo()).await.expect("it hangs");
        timeout(LONGEST_COMMAND, self.predict_a_deployment()).await.expect("it hangs");
        let file = self.program.history_file();
        self.record(rules::no_secret("the history's file", &file, SECRETS));
    }

    /// It comes late, since its checks change what AWS has stored.
    async fn ask_for_undo(&mut self) {
        let differing = self.truth.lasting().map(|difference| difference.resource.clone());
        let Some(id) = self
            .rng
            .choice(differing.filter(|id| !self.estate.stack_of(id).is_instance).collect_vec())
        else {
            return;
        };
        let accepted = one_in(&mut self.rng, 4).then_some(id.as_str());
        let rule = accepted.map(|id| format!("[[accept]]\nresource = '{id}'\npath = '/**'\nreason = 'agreed'\nexpires = 2999-01-01"));
        self.program.write("accept.toml", &format!("format = 1\n{}", rule.unwrap_or_default()));
        let usage = Use::Dashboard { keys: "", is_hurried: false };
        if let Some(trouble) = self.draw(|rng, situation| Trouble::draw(rng, situation, &usage)) {
            self.prepare(&trouble);
        }

        let cached = if one_in(&mut self.rng, 5) { " --cached" } else { "" };
        let line = format!(
            "undo {} --timeout 20 --accept accept.toml{cached}",
            self.estate.stack_of(&id).name
        );
        self.tell(format!("{line}, which accepts {accepted:?}"));
        let ending = self.program.print(&line, &self.aws).await;
        self.aws.start_scheduled_deployments();
        self.record(advice::judge(&ending.stdout, &self.estate, &self.aws, accepted));
        // It may print what the template declares.
        let by_hand = format!("{PLANTED}899");
        self.record(rules::no_secret(
            "undo",
            &(ending.stdout + &ending.stderr),
            &[&by_hand, HIDDEN],
        ));
    }

    /// The model is not used after this, so the releases may land on anything that has drifted.
    async fn predict_a_deployment(&mut self) {
        let differing =
            self.truth.lasting().map(|difference| self.estate.resource(&difference.resource).stack);
        let differing =
            differing.filter(|&stack| !self.estate.stacks[stack].is_instance).collect_vec();
        let Some(stack) = self.rng.choice(differing) else { return };
        let name = self.estate.stacks[stack].name.clone();
        self.aws.set_faults(Faults::default());
        self.aws.allow_everything();
        self.aws.renew_credentials();
        self.program.set_clock(self.aws.now());
        sleep(2 * LONGEST_DEPLOYMENT).await;

        let mut deployments = Vec::new();
        for number in 80..80 + self.rng.u32(1..=12) {
            let release = Release::draw(&mut self.rng, &self.estate, &Truth::default(), number);
            if let Some(release) = release.filter(|release| release.resource.stack == stack) {
                self.tell(format!("the new template {} {}", release.verb, release.resource));
                deployments.push(release.deployment(&self.estate));
                release.apply_to(&mut self.estate);
            }
        }
        self.program.write("new.json", &self.estate.template(stack).to_string());
        let line = format!("predeploy {name} --template new.json");
        self.tell(format!("{line}, the deployment, and a scan"));
        let predicted = self.program.run(&line, &self.aws).await;
        deployments.into_iter().for_each(|deployment| self.aws.deploy(deployment));
        sleep(2 * LONGEST_DEPLOYMENT).await;
        let later = self.program.run(&format!("scan --stack {name}"), &self.aws).await;
        self.record(predeploy::judge(&predicted.json, predicted.exit_code, &later.json));
        self.record(rules::no_secret("predeploy", &predicted.json.to_string(), SECRETS));
    }

    /// Keeps the first breach of each kind.
    pub fn record(&mut self, breaches: impl IntoIterator<Item = Breach>) {
        for breach in breaches {
            if self.failures.iter().all(|failure| failure.breach.kind != breach.kind) {
                self.failures.push(Failure { seed: self.seed, breach, story: self.story.clone() });
            }
        }
    }

    fn draw<T>(&mut self, draw: impl FnOnce(&mut Rng, Situation) -> T) -> T {
        self.steps_taken += 1;
        let situation = Situation {
            estate: &self.estate,
            truth: &self.truth,
            saved_reports: self.saved.len(),
            has_dashboard: self.dashboard.is_some(),
            number: self.steps_taken + 1,
        };
        draw(&mut self.rng, situation)
    }

    async fn pause(&mut self) {
        let longest = if self.dashboard.is_some() { 30 } else { 86_400 };
        sleep(SECOND * *pick(&mut self.rng, &[2, 2, 30, longest])).await;
    }

    fn tell(&mut self, line: impl AsRef<str>) {
        self.story.push(format!("{} {}", self.aws.now().strftime("%a %T"), line.as_ref()));
    }

    fn judge(&self) -> Judge<'_> {
        Judge { estate: &self.estate, truth: &self.truth }
    }

    fn happen(&mut self, event: Event) {
        match event {
            Event::HandChange(change) => {
                let Difference { what, resource, .. } = &change.difference;
                self.tell(format!("by hand, on {resource}: {what}"));
                change.make(&self.aws, |id| stack_id(&self.aws, &self.estate, id));
                self.truth.begin(change.difference, self.aws.now());
            }
            Event::Repair(id) => {
                self.tell(format!("{id} is repaired"));
                repair(&id, &self.aws, &self.estate, &mut self.truth);
            }
            Event::Release(release) => {
                self.aws.deploy(release.deployment(&self.estate));
                self.note_release(&release, "now");
            }
            Event::Deny(action) => {
                self.tell(format!("{action} is denied"));
                self.aws.deny(action);
            }
            Event::AllowEverything => {
                self.tell("everything is allowed");
                self.aws.allow_everything();
            }
            Event::Skew(seconds) => {
                self.tell(format!("our clock is set to AWS's {seconds:+} s"));
                self.program.set_clock(self.aws.now() + SignedDuration::from_secs(seconds));
            }
            Event::Restart => self.quit_dashboard(),
        }
    }

    /// The model takes a deployment that is still waiting for its call as made already.
    fn note_release(&mut self, release: &Release, when: &str) {
        let Release { verb, resource, overwrites, duration } = release;
        let stack = &self.estate.stacks[resource.stack].name;
        self.tell(format!("{when}, {stack} is deployed for {duration:?} and {verb} {resource}"));
        self.deployed_until = self.deployed_until.max(self.aws.now() + *duration);
        release.apply_to(&mut self.estate);
        self.truth.end(self.aws.now(), |ended| Some(&ended.part) == overwrites.as_ref());
    }

    fn quit_dashboard(&mut self) {
        if self.dashboard.take().is_some() {
            self.tell("the dashboard is closed");
        }
    }

    async fn make_use(&mut self, usage: Use, trouble: Option<Trouble>) {
        if !matches!(usage, Use::Dashboard { .. }) {
            self.quit_dashboard();
        }
        let is_troubled = trouble.is_some();
        if let Some(trouble) = &trouble {
            self.prepare(trouble);
        }
        match usage {
            Use::Command(command) => self.run_command(&command, trouble).await,
            Use::Open(positions) => self.open_reports(&positions).await,
            Use::Dashboard { keys, is_hurried } => self.press(keys, is_hurried).await,
        }
        self.aws.set_faults(Faults::default());
        self.aws.renew_credentials();
        self.aws.start_scheduled_deployments();
        // A fault can start a deployment too.
        if is_troubled {
            self.deployed_until = self.aws.now() + LONGEST_DEPLOYMENT;
        }
    }

    fn prepare(&mut self, trouble: &Trouble) {
        match trouble {
            Trouble::RandomFaults { seed } => {
                self.tell("in the next step, one call in eight gets a fault");
                self.aws.set_faults(Faults::new(*seed, 0.125, &steps::faults()));
            }
            Trouble::Fault { action, fault, times } => {
                self.tell(format!("in the next step, up to {times} × {action} get {fault:?}"));
                self.aws.inject(action, *fault, *times);
            }
            Trouble::Release { release, action, skipped } => {
                self.aws.deploy(release.deployment(&self.estate).on_later_call(action, *skipped));
                self.note_release(release, &format!("on call {} of {action}", skipped + 1));
            }
            Trouble::Repair(id) => self.tell(format!("in the next step, {id} is repaired")),
        }
    }

    async fn run_command(&mut self, command: &Command, trouble: Option<Trouble>) {
        if let Some(position) = command.since {
            self.program.write("earlier.json", &self.saved[position].text);
        }
        let is_scan = !matches!(command.subject, Subject::Resource { .. });
        let alerts = is_scan && self.alerting.u8(..3) > 0;
        let line =
            if alerts { format!("{command} {}", alerts::ROUTE) } else { command.to_string() };
        let (known, start, messages_before) =
            (self.knowledge(), self.aws.now(), self.aws.messages().len());
        let calls_before = self.aws.calls().len();
        self.tell(&line);
        let running = async { (self.program.run(&line, &self.aws).await, self.aws.now()) };
        let repairing = async {
            if let Some(Trouble::Repair(id)) = &trouble {
                sleep(7 * SECOND).await;
                repair(id, &self.aws, &self.estate, &mut self.truth);
            }
        };
        let ((ending, end), ()) = tokio::join!(running, repairing);
        self.tell_faults(&self.aws.calls()[calls_before..]);
        let report = self.read_report(&ending);
        let claim = self.judge().claim(command, Period { start, end }, &report, &known);
        let source = format!(
            "{}{}",
            if is_scan { "scan" } else { "check" },
            if command.is_deep { "" } else { " --no-deep" }
        );
        self.record(self.judge().report(&source, &report, &claim));
        if let Some(earlier) = command.since.map(|position| &self.saved[position]) {
            let checked = earlier.claim.checked;
            let found = if earlier.has_earlier { Period::until(checked.end) } else { checked };
            for finding in &report.fixed {
                self.record(self.judge().fixed("--since", finding, found));
            }
        }
        // A check also records the stored results of the stack's other resources.
        let episodes =
            self.read_history(if is_scan { claim.checked } else { Period::until(end) }).await;
        if command.subject == Subject::Stacks
            && command.is_deep
            && !command.is_cached
            && report.is_complete
        {
            self.record(episodes::agree_with(&report, &episodes));
        }

        let message: String =
            self.aws.messages().drain(messages_before..).map(|message| message.body).collect();
        self.record(rules::no_secret("an alert", &message, SECRETS));
        let heard =
            command.since.map(|position| self.saved[position].heard.clone()).unwrap_or_default();
        let calls = &self.aws.calls()[calls_before..];
        let is_delivered = ending.json["alert"]["delivered"] == true
            && !calls.iter().any(|call| call.action == "Publish" && call.fault.is_some());
        let (heard, breaches) = match alerts && is_delivered {
            true => heard.after_alert(&report, &message),
            false => (heard.after_silent(&report, alerts), Vec::new()),
        };
        self.record(breaches);
        if is_scan && ending.json.is_object() {
            self.saved.push(SavedReport {
                text: ending.json.to_string(),
                has_earlier: command.since.is_some(),
                claim,
                heard,
            });
        }
    }

    /// Either report may be the one that counts for a stack, so only what both cover is claimed.
    async fn open_reports(&mut self, positions: &[usize]) {
        let files = ["first.json", "second.json"];
        let saved = positions.iter().map(|&position| &self.saved[position]).collect_vec();
        for (file, report) in files.iter().zip(&saved) {
            self.program.write(file, &report.text);
        }
        let mut claim = saved[0].claim.clone();
        for other in &saved[1..] {
            claim.covered.retain(|position| other.claim.covered.contains(position));
            claim.checked = Period::until(self.aws.now());
        }
        let line = format!("open {}", files[..positions.len()].join(" "));
        self.tell(format!("{line}, the reports of the scans {positions:?}"));
        let ending = self.program.run(&line, &self.aws).await;
        let report = self.read_report(&ending);
        self.record(self.judge().report("open", &report, &claim));
    }

    async fn press(&mut self, keys: &str, is_hurried: bool) {
        let (known, start, calls_before) =
            (self.knowledge(), self.aws.now(), self.aws.calls().len());
        let mut running = match self.dashboard.take() {
            Some(running) => running,
            None => {
                self.tell("the dashboard is started");
                let mut dashboard = self.program.dashboard("--timeout 20", &self.aws).await;
                dashboard.settle(2 * SECOND).await;
                let seen = self.truth.positions(|stored| known.aws_has_seen(stored));
                RunningDashboard { dashboard, seen }
            }
        };
        self.tell(format!("keys{}: {keys}", if is_hurried { ", in a hurry" } else { "" }));
        for key in keys.split_whitespace() {
            running.dashboard.press(key);
            running.dashboard.settle(if is_hurried { SECOND / 100 } else { SECOND }).await;
        }
        let has_settled = running.dashboard.settle(QUIET).await;
        let pressed = Period { start, end: self.aws.now() };
        let calls = &self.aws.calls()[calls_before..];
        self.tell_faults(calls);
        if has_settled {
            running.seen.extend(self.checked_by(calls, pressed));
        }
        self.read_history(Period::until(pressed.end)).await;

        let mut covered = [&running.seen[..], &self.open].concat();
        covered.retain(|&position| self.truth.0[position].lasts());
        let claim = Claim { covered, checked: Period::until(pressed.end) };
        self.record(self.judge().screen(&running.dashboard.screen(), &claim));
        if keys.contains("enter") || keys.contains('3') {
            for key in ["esc", "esc", "1"] {
                running.dashboard.press(key);
            }
            self.record(self.judge().screen(&running.dashboard.screen(), &claim));
        }
        // It has no exit code, and may hold stacks that were never checked.
        let saved = Report::read(&self.program.saved_report(&running.dashboard), 1);
        let claim = Claim { covered: Vec::new(), ..claim };
        self.record(self.judge().report("the dashboard", &saved, &claim));
        self.dashboard = Some(running);
    }

    /// The differences that the dashboard's checks must have found, if nothing was in their way.
    fn checked_by(&self, calls: &[ReceivedCall], period: Period) -> Vec<usize> {
        let was_hindered = |call: &ReceivedCall| {
            let is_absence = |code: &str| code.starts_with("NoSuch") || code.contains("NotFound");
            call.fault.is_some() || call.outcome.is_err_and(|code| !is_absence(code))
        };
        if calls.iter().any(was_hindered) || self.deployed_until >= period.start {
            return Vec::new();
        }
        self.truth.positions(|difference| {
            let stack = stack_id(&self.aws, &self.estate, &difference.resource);
            let checks_it = |call: &ReceivedCall| {
                let only = call.parameter("LogicalResourceId");
                call.action.starts_with("DetectStack")
                    && call.parameter("StackName") == Some(&stack)
                    && only.is_none_or(|only| only == difference.resource)
            };
            difference.sight <= Sight::LiveRead
                && difference.held_throughout(period)
                && calls.iter().any(checks_it)
        })
    }

    fn tell_faults(&mut self, calls: &[ReceivedCall]) {
        let faults =
            calls.iter().filter_map(|call| Some(format!("{} {:?}", call.action, call.fault?)));
        let faults = faults.unique().join(", ");
        if !faults.is_empty() {
            self.story.push(format!("    faults: {faults}"));
        }
    }

    fn read_report(&mut self, ending: &Ending) -> Report {
        self.record(rules::no_secret(
            "a report",
            &format!("{:#}{}", ending.json, ending.stderr),
            SECRETS,
        ));

        let report = Report::read(&ending.json, ending.exit_code);
        let findings = report.findings.iter().filter(|finding| finding.needs_attention);
        let findings = findings.map(|finding| format!(", {}{}", finding.logical_id, finding.path));
        let gaps = report.gaps.iter().map(|(id, gap)| format!(", {id} {gap}"));
        self.story.push(format!("    exit {}{}", ending.exit_code, findings.chain(gaps).join("")));
        let error = ending.json["errors"][0]["message"].as_str();
        if let Some(error) = error.or(ending.json.is_null().then_some(&ending.stderr)) {
            self.story.push(format!("    {error}"));
        }
        report
    }

    /// The episodes that are new were found within `checked`.
    async fn read_history(&mut self, checked: Period) -> Vec<Episode> {
        let ending = self.program.run("history", &self.aws).await;
        assert_eq!(ending.exit_code, 0, "{}", ending.stderr);
        self.open.clear();
        self.record(rules::no_secret("the history", &format!("{:#}", ending.json), SECRETS));
        let episodes = answers::episodes(&ending.json);
        for episode in &episodes {
            let found = *self.found.entry(episode.key.clone()).or_insert(checked);
            self.record(self.judge().episode(episode, found, &episodes));
            let finding = &episode.finding;
            if episode.is_fixed {
                self.record(self.judge().fixed("the history", finding, found));
            }
            if episode.is_open {
                self.open.extend(self.truth.lasting_cause(finding, found, &self.estate));
            }
        }
        episodes
    }

    fn knowledge(&self) -> Knowledge {
        let mut compared = Vec::new();
        for record in self.aws.stored_records() {
            let text = |field: &str| record[field].as_str().unwrap();
            compared
                .push((text("LogicalResourceId").to_owned(), text("Timestamp").parse().unwrap()));
        }
        Knowledge { open: self.open.clone(), compared }
    }
}

fn stack_id(aws: &Simulator, estate: &Estate, logical_id: &str) -> String {
    match estate.stack_of(logical_id) {
        stack if stack.is_instance => aws.instance_stack_id(STACK_SET, MEMBER_ACCOUNT, HOME_REGION),
        stack => aws.stack_id(&stack.name),
    }
}

/// Undoes every hand change to the resource, and brings back what was deleted with it.
fn repair(id: &str, aws: &Simulator, estate: &Estate, truth: &mut Truth) {
    let is_repaired = |made: &Difference| made.resource == id && made.was_made_by_hand();
    let gone = truth.lasting().filter(|made| is_repaired(made)).flat_map(|made| &made.gone);
    for id in gone.map(String::as_str).chain([id]) {
        aws.fix(&stack_id(aws, estate, id), id);
    }
    truth.end(aws.now(), is_repaired);
}

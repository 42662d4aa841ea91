//! Runs the real program where it can reach nothing but a simulator on loopback.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use cfndrift::internal::model::{ObservedResource, ResourceDrift};
use cfndrift::internal::sim::{HOME_REGION, Organization, Server, Simulator, Stack};
use serde_json::Value;
use tempfile::TempDir;
use tokio::runtime::Runtime;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_cfndrift");

/// What keeps the program away from real AWS. A test may change the first, and remove neither.
const GUARDS: [&str; 2] = ["AWS_ENDPOINT_URL", "AWS_EC2_METADATA_DISABLED"];

/// Lets a test change the record of a resource that it is building.
pub trait RecordMut {
    fn record_mut(&mut self) -> &mut ResourceDrift;
}

impl RecordMut for ObservedResource {
    fn record_mut(&mut self) -> &mut ResourceDrift {
        std::sync::Arc::make_mut(self.record.as_mut().unwrap())
    }
}

/// A simulated AWS on 127.0.0.1, an empty home that is also the working directory, and dummy keys.
pub struct Sandbox {
    pub aws: Simulator,
    home: TempDir,
    variables: BTreeMap<String, String>,
    server: Server,
    pub runtime: Runtime,
}

impl Sandbox {
    pub fn new(organization: Organization) -> Self {
        Self::serving(Simulator::new(organization))
    }

    pub fn with_stacks(stacks: impl IntoIterator<Item = Stack>) -> Self {
        Self::new(Organization::new().stacks(stacks))
    }

    /// For `--demo` and for commands that should call nobody.
    pub fn empty() -> Self {
        Self::new(Organization::new())
    }

    pub fn serving(aws: Simulator) -> Self {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime = builder.worker_threads(1).enable_all().build().unwrap();
        let server = runtime.block_on(aws.serve(0)).unwrap();
        let home = TempDir::new().unwrap();
        let (url, folder) = (server.url(), home.path().to_str().unwrap());
        let own = [
            ("HOME", folder),
            ("USERPROFILE", folder),
            ("APPDATA", folder),
            ("TERM", "xterm-256color"),
            ("AWS_ENDPOINT_URL", &url),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_ACCESS_KEY_ID", "AKIADUMMY"),
            ("AWS_SECRET_ACCESS_KEY", "dummy-secret-key"),
            ("AWS_REGION", HOME_REGION),
        ];
        let inherited = ["PATH", "SYSTEMROOT"].map(|name| Some((name, std::env::var(name).ok()?)));
        let variables = (own.into_iter().map(|(name, value)| (name, value.to_owned())))
            .chain(inherited.into_iter().flatten())
            .map(|(name, value)| (name.to_owned(), value))
            .collect();
        Self { aws, home, variables, server, runtime }
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// Writes a file under the home, and returns its path.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.home().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.home().join(name)).unwrap()
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        assert!(!GUARDS.contains(&name) || value.contains("://127.0.0.1:"), "{name} is a guard");
        self.variables.insert(name.to_owned(), value.to_owned());
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        assert!(!GUARDS.contains(&name), "{name} is a guard");
        self.variables.remove(name);
        self
    }

    pub fn without_keys(self) -> Self {
        self.without("AWS_ACCESS_KEY_ID").without("AWS_SECRET_ACCESS_KEY")
    }

    /// The whole environment: clear the inherited one before setting these.
    pub fn variables(&self) -> Vec<(String, String)> {
        self.variables.clone().into_iter().collect()
    }

    pub fn command(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = self.command_of(PROGRAM);
        command.args(args);
        command
    }

    pub fn command_of(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.variables()).current_dir(self.home());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// `line` is split as a shell would split it.
    pub fn spawn(&self, line: &str) -> Child {
        self.command(shlex::split(line).unwrap()).spawn().unwrap()
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(self.spawn(line))
    }

    pub fn run_with_input(&self, line: &str, input: impl AsRef<[u8]>) -> Ran {
        let mut command = self.command(shlex::split(line).unwrap());
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref().to_vec());
        std::thread::spawn(move || stdin.write_all(&input));
        Ran::of(child)
    }

    pub fn wait_for_calls(&self, action: &str, count: usize) {
        wait_until(action, || self.aws.calls_to(action).len() >= count);
    }
}

/// What a run of the program left behind.
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self:?}");
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} on stdout: {self:?}");
        self
    }

    #[track_caller]
    pub fn warns(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} on stderr: {self:?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

impl fmt::Debug for Ran {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "exit {}\n--- stdout\n{}\n--- stderr\n{}", self.code, self.stdout, self.stderr)
    }
}

/// The entry of a JSON report for the stack with this name.
#[track_caller]
pub fn stack<'a>(report: &'a Value, name: &str) -> &'a Value {
    entry(&report["stacks"], "name", name)
}

#[track_caller]
pub fn resource<'a>(stack: &'a Value, logical_id: &str) -> &'a Value {
    entry(&stack["resources"], "logical_id", logical_id)
}

#[track_caller]
pub fn entry<'a>(list: &'a Value, field: &str, value: &str) -> &'a Value {
    let found = list.as_array().unwrap().iter().find(|entry| entry[field] == value);
    found.unwrap_or_else(|| panic!("no {field} is {value} in {list:#}"))
}

/// `name` is a signal as `kill` spells it, such as `INT`.
#[cfg(unix)]
pub fn signal(child: &Child, name: &str) {
    let line = format!("kill -{name} {}", child.id());
    assert!(Command::new("sh").args(["-c", &line]).status().unwrap().success());
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition() {
        assert!(Instant::now() < deadline, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

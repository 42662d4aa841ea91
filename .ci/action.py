"""Runs the GitHub Action with the real cfndrift, and checks the workflows and their role.

AWS is `cfndrift simulate`, and GitHub is the stand-ins below. All listen on 127.0.0.1.

Usage: action.py PATH_TO_CFNDRIFT, with actionlint, curl, jq and openssl on PATH.
"""

import hashlib
import json
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import parse_qs, urlsplit

from cfnlint.decode import cfn_yaml  # type: ignore[import-untyped]
from loopback import Handler, serve, simulated_aws

ROOT = Path(__file__).resolve().parent.parent
ACTION = ROOT / "assets" / "action"
RELEASE = "/tools/cfndrift/releases/download/v1.2.3/"
RELEASES_API = "/repos/tools/cfndrift/releases/"
BINARY = "cfndrift-x86_64-unknown-linux-musl"
SECRET = "0123456789abcdef" * 4
# The first major version of each action that runs on Node 24.
NODE_24 = {
    "actions/cache": 5,
    "actions/checkout": 5,
    "actions/download-artifact": 7,
    "actions/upload-artifact": 6,
    "aws-actions/configure-aws-credentials": 6,
}

public_files: dict[str, bytes] = {}
private_files: dict[str, bytes] = {}
comments: list[dict[str, Any]] = []
caches: dict[str, bytes] = {}


class Storage(Handler):
    """The other host, to which GitHub redirects a download."""

    url = ""
    tokens: ClassVar[list[str | None]] = []

    def do_GET(self) -> None:
        self.tokens.append(self.headers["Authorization"])
        self.reply(200, private_files[self.path.removeprefix("/")])


class GitHub(Handler):
    def do_GET(self) -> None:
        url = urlsplit(self.path)
        name = url.path.removeprefix(RELEASE)
        if url.path == "/repos/team/app/issues/7/comments":
            page = int(parse_qs(url.query)["page"][0])
            self.reply(200, json.dumps(comments[(page - 1) * 100 :][:100]).encode())
        elif name in public_files:
            self.reply(200, public_files[name])
        elif url.path.startswith(RELEASES_API):
            self.private_release(url.path.removeprefix(RELEASES_API))
        else:
            self.reply(404, b"")

    def private_release(self, path: str) -> None:
        assets = [{"id": id, "name": name} for id, name in enumerate(private_files)]
        if self.headers["Authorization"] != "Bearer reads-releases":
            self.reply(404, b"{}")
        elif path == "tags/v1.2.3":
            self.reply(200, json.dumps({"assets": assets}).encode())
        else:
            assert self.headers["Accept"] == "application/octet-stream"
            name = assets[int(path.removeprefix("assets/"))]["name"]
            self.reply(302, b"", f"{Storage.url}/{name}")

    def do_POST(self) -> None:
        body = json.loads(self.body())["body"]
        if self.headers["Authorization"] != "Bearer can-write":
            return self.reply(403, b"{}")
        if len(body) > 65536:
            return self.reply(422, b"{}")
        if self.command == "PATCH":
            index = int(self.path.removeprefix("/repos/team/app/issues/comments/"))
            comments[index]["body"] = body
        else:
            assert self.path == "/repos/team/app/issues/7/comments"
            add_comment("Bot", body)
        self.reply(200, b"{}")

    do_PATCH = do_POST


def add_comment(author: str, body: str) -> None:
    comments.append({"id": len(comments), "user": {"type": author}, "body": body})


@dataclass
class Job:
    """One run of action.yml on a new runner."""

    temp: Path
    environment: dict[str, str]
    context: dict[str, Any]
    cache_is_readable: bool
    status: int = 0
    log: str = ""
    outputs: dict[str, str] = field(default_factory=dict)

    def evaluate(self, expression: str) -> Any:
        """Knows as much of GitHub's expressions as action.yml uses."""
        if "&&" in expression:
            return all(self.evaluate(part) for part in expression.split("&&"))
        match expression.split():
            case [name, "==" | "!=" as operator, text]:
                return (self.evaluate(name) == text.strip("'")) == (operator == "==")
            case ["toJSON(matrix)"]:
                return json.dumps(self.context["matrix"], indent=2)
            case [name] if name.startswith("!"):
                return not self.evaluate(name[1:])
            case [name] if re.fullmatch(r"[\w.-]+", name):
                return self.context.get(name, "")
        raise NotImplementedError(expression)

    def expand(self, texts: dict[str, str]) -> dict[str, str]:
        def fill(found: re.Match[str]) -> str:
            value = self.evaluate(found[1])
            return json.dumps(value) if isinstance(value, bool) else str(value)

        return {name: re.sub(r"\${{(.*?)}}", fill, it) for name, it in texts.items()}

    def run(self, inputs: dict[str, str]) -> None:
        action = cfn_yaml.load(ACTION / "action.yml")
        defaults = {name: it["default"] for name, it in action["inputs"].items()}
        for name, value in (self.expand(defaults) | inputs).items():
            self.context[f"inputs.{name}"] = value
        for step in action["runs"]["steps"]:
            if self.status or ("if" in step and not self.evaluate(step["if"])):
                continue
            outputs = self.shell(step) if "run" in step else self.cache(step)
            for name, value in outputs.items():
                self.context[f"steps.{step.get('id')}.outputs.{name}"] = value
        self.outputs = self.expand(
            {name: it["value"] for name, it in action["outputs"].items()}
        )

    def shell(self, step: dict[str, Any]) -> dict[str, str]:
        (self.temp / "output").write_text("")
        ran = subprocess.run(
            ["bash", "-c", step["run"]],
            cwd=self.temp,
            env=self.environment | self.expand(step.get("env", {})),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        self.status = ran.returncode
        self.log += ran.stdout
        lines = (self.temp / "output").read_text().splitlines()
        return dict(line.split("=", 1) for line in lines)

    def cache(self, step: dict[str, Any]) -> dict[str, str]:
        """As on GitHub, an entry is never replaced, and a failed download is a miss."""
        given = self.expand(step["with"])
        key, path = given["key"], Path(given["path"])
        file = path / "cfndrift" if path.is_dir() else path
        if step["uses"].startswith("actions/cache/save@"):
            caches.setdefault(key, file.read_bytes())
            return {}
        prefixes = [key, *given.get("restore-keys", "").splitlines()]
        found = [it for at in prefixes for it in reversed(caches) if it.startswith(at)]
        if not found or not self.cache_is_readable:
            return {"cache-primary-key": key}
        file.write_bytes(caches[found[0]])
        file.chmod(0o755)
        return {"cache-primary-key": key, "cache-hit": str(found[0] == key).lower()}

    def summary(self) -> str:
        return (self.temp / "summary").read_text()


class Repository:
    """The repository whose workflows use the Action."""

    def __init__(self, home: Path, aws: dict[str, str], github: str) -> None:
        self.home = home
        self.runs = 0
        # The program is cached under a hash of the source, which must not change during the checks.
        source = home / "source"
        shutil.copytree(ACTION, source / "assets" / "action")
        for name in ["Cargo.toml", "Cargo.lock", "src"]:
            (source / name).touch()
        self.environment = aws | {
            "PATH": f"{home}:{aws['PATH']}",
            "RUNNER_OS": "Linux",
            "RUNNER_ARCH": "X64",
            "GITHUB_ACTION_PATH": str(source / "assets" / "action"),
            "GITHUB_SERVER_URL": github,
            "GITHUB_API_URL": github,
            "GITHUB_REPOSITORY": "team/app",
            "GITHUB_JOB": "drift",
            "GITHUB_RUN_ATTEMPT": "1",
        }
        self.fake("cargo", "echo cargo was run; exit 9")

    def fake(self, name: str, script: str) -> None:
        (self.home / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.home / name).chmod(0o755)

    def run(
        self,
        stack: str = "payments-pro*",
        *,
        pull_request: bool = False,
        private: bool | str = True,
        matrix: dict[str, str] | None = None,
        github_token: str = "can-write",
        cache_is_readable: bool = True,
        **inputs: str,
    ) -> Job:
        self.runs += 1
        temp = Path(tempfile.mkdtemp(dir=self.home))
        environment = self.environment | {
            "RUNNER_TEMP": str(temp),
            "XDG_STATE_HOME": tempfile.mkdtemp(dir=self.home),
            "GITHUB_RUN_ID": str(self.runs),
            "GITHUB_OUTPUT": str(temp / "output"),
            "GITHUB_PATH": str(temp / "path"),
            "GITHUB_STEP_SUMMARY": str(temp / "summary"),
        }
        context = {
            "matrix": matrix,
            "runner.temp": temp,
            "github.token": github_token,
            "github.run_id": self.runs,
            "github.run_attempt": 1,
            "github.action_repository": "tools/cfndrift",
            "github.action_ref": "v1.2.3",
            "github.event.repository.private": private,
            "github.event.pull_request": pull_request,
            "github.event.pull_request.number": 7 if pull_request else "",
        }
        job = Job(temp, environment, context, cache_is_readable)
        inputs = {"arguments": f"--cached --stack '{stack}'"} | inputs
        job.run({name.replace("_", "-"): value for name, value in inputs.items()})
        return job


def forget_scans() -> None:
    comments.clear()
    for key in [key for key in caches if not key.startswith("cfndrift-program")]:
        del caches[key]


def lint() -> None:
    """The examples are pointed at the local action, so that actionlint checks their inputs."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder)
        shutil.copytree(ROOT / ".github", copy / ".github")
        shutil.copytree(ACTION, copy / "action")
        (copy / ".git").mkdir()
        for example in (ROOT / "assets" / "github").glob("*.yml"):
            local = re.sub(r"OWNER/cfndrift/\S+", "./action", example.read_text())
            (copy / ".github" / "workflows" / example.name).write_text(local)
        subprocess.run(["actionlint"], cwd=copy, check=True)


def check_node() -> None:
    print("Every action that is used or documented runs on Node 24.")
    patterns = [".github/**/*.yml", "assets/*/*.yml", "docs/*.md", "README.md"]
    for file in [file for pattern in patterns for file in ROOT.glob(pattern)]:
        used = re.findall(r"uses: ([\w-]+/[\w-]+)\S*@v(\d+)", file.read_text())
        for name, major in used:
            assert name == "OWNER/cfndrift" or int(major) >= NODE_24[name], (file, name)


def trusted_subjects(**given: str) -> set[str]:
    template = cfn_yaml.load(ROOT / "assets" / "github" / "role.yaml")
    values = {name: it.get("Default") for name, it in template["Parameters"].items()}
    values |= given | {"AWS::NoValue": None}

    def resolve(node: Any) -> Any:
        match node:
            case {"Ref": name}:
                return values[name]
            case {"Fn::Equals": [left, right]}:
                return resolve(left) == resolve(right)
            case {"Fn::Not": [condition]}:
                return not resolve(condition)
            case {"Fn::If": [name, yes, no]}:
                return resolve(yes if resolve(template["Conditions"][name]) else no)
            case {"Fn::Select": [index, {"Fn::Split": [separator, text]}]}:
                return resolve(text).split(separator)[index]
            case {"Fn::Sub": [text, local]}:
                known = values | local
                return re.sub(r"\${(\w+)}", lambda it: resolve(known[it[1]]), text)
            case {"Fn::Sub": text}:
                return resolve({"Fn::Sub": [text, {}]})
        return node

    role = template["Resources"]["Role"]["Properties"]
    [statement] = role["AssumeRolePolicyDocument"]["Statement"]
    [(operator, claims)] = statement["Condition"].items()
    assert operator == "StringEquals", "no wildcard may match"
    subjects = claims["token.actions.githubusercontent.com:sub"]
    return {resolve(subject) for subject in subjects} - {None}


def check_role() -> None:
    print("The role trusts both forms of one repository's subject, and nothing else.")
    names = ["repo:team/app", "repo:team@12/app@34"]
    main = {f"{name}:ref:refs/heads/main" for name in names}
    pulls = {f"{name}:pull_request" for name in names}
    given = {"Repository": "team/app", "OwnerId": "12", "RepositoryId": "34"}
    assert trusted_subjects(**given) == main
    assert trusted_subjects(**given, AllowPullRequests="true") == main | pulls
    for name in ["team/app", "team@12/app@34"]:
        assert trusted_subjects(Repository=name) == {f"repo:{name}:ref:refs/heads/main"}


def check_install(repository: Repository, program: Path) -> None:
    repository.fake("program", f'exec {shlex.quote(str(program))} "$@"')
    binary = f'#!/bin/sh\nexec {repository.home}/program "$@"\n'.encode()
    checksums = f"{hashlib.sha256(binary).hexdigest()}  {BINARY}\n".encode()

    for files in [public_files, private_files]:
        print("A download with the wrong checksum is not installed.")
        caches.clear()
        files.update({"SHA256SUMS": checksums, BINARY: binary + b"\n"})
        job = repository.run(token="reads-releases")
        assert job.status == 2 and "checksum" in job.log and not caches, job.log

        print("A release is downloaded once, and then comes from the cache.")
        files[BINARY] = binary
        job = repository.run(token="reads-releases")
        assert job.status == 1 and "cached cfndrift" not in job.log, job.log
        files.clear()
        assert "cached cfndrift" in repository.run().log

    print("The job's token is the default, and does not follow a redirect.")
    private_files.update({"SHA256SUMS": checksums, BINARY: binary})
    (repository.home / ".curlrc").write_text("location-trusted\n")
    job = repository.run(github_token="reads-releases", cache_is_readable=False)
    (repository.home / ".curlrc").unlink()
    assert job.status == 1 and "reads-releases" not in job.log
    assert set(Storage.tokens) == {None}

    print("If the token cannot read the release, the source is built.")
    job = repository.run(cache_is_readable=False)
    assert "set the input token" in job.log and "cargo was run" in job.log


def check_scans(repository: Repository) -> None:
    print("New drift fails the gate, and gets a summary, SARIF and a comment.")
    for _ in range(120):
        add_comment("User", "<!-- cfndrift drift --> copied by a person")
    job = repository.run(pull_request=True, fail_on="high,new")
    assert job.status == 1 and job.outputs["exit-code"] == "1"
    assert "ApiGroup" in job.summary()
    assert json.loads(Path(job.outputs["sarif"]).read_text())["runs"][0]["results"]
    assert len(comments) == 121 and "(new)" in comments[-1]["body"]
    assert comments[-1]["body"].startswith("<!-- cfndrift drift -->")

    print("The same drift passes after a nightly scan, and the comment is updated.")
    assert repository.run(fail_on="high,new").status == 1
    assert repository.run(pull_request=True, fail_on="high,new").status == 0
    assert len(comments) == 121 and "did not count" in comments[-1]["body"]

    print("A long report is cut to fit, and a token that cannot write is a warning.")
    (job.temp / "cfndrift" / "report.md").write_text("```diff\n+ é\n```\n\n" * 9000)
    steps = cfn_yaml.load(ACTION / "action.yml")["runs"]["steps"]
    job.shell(next(step for step in steps if step.get("run", "").endswith("comment")))
    body = comments[-1]["body"]
    assert "too long" in body and body.count("```") % 2 == 0
    job = repository.run(pull_request=True, github_token="read-only")
    assert "could not comment" in job.log

    print("Arguments are not run, and a scan that cannot start shows no report.")
    job = repository.run(arguments="--region '$(touch ran)' `touch ran`")
    assert job.status == 2 and not job.outputs["report"]
    assert "could not run" in job.summary() and not (job.temp / "ran").exists()


def check_predeploy(repository: Repository) -> None:
    deployed = (ROOT / "assets" / "demo" / "templates" / "payments.yaml").read_text()
    template = repository.home / "new template.yaml"

    def predeploy(text: str, *, pull_request: bool = True) -> Job:
        template.write_text(text)
        return repository.run(
            "payments-prod", template=str(template), pull_request=pull_request
        )

    print("A pull request hears only of the drift that it would disturb.")
    assert predeploy(deployed).status == 0 and not comments
    job = predeploy(deployed.replace("GroupDescription: ", "GroupDescription: New "))
    assert (
        job.status == 1
        and "new%20template.yaml" in Path(job.outputs["sarif"]).read_text()
    )
    assert "At risk" in comments[0]["body"] and "cfndrift codify" in comments[0]["body"]
    assert predeploy(deployed).status == 0
    assert len(comments) == 1 and "disturbs no drift" in comments[0]["body"]

    print("Its report never becomes the one that scans are compared with.")
    predeploy(deployed, pull_request=False)
    assert not any(key.startswith("cfndrift-report") for key in caches)


def check_matrix(repository: Repository) -> None:
    def is_new(matrix: dict[str, str] | None, **options: Any) -> bool:
        job = repository.run(matrix=matrix, fail_on="new", **options)
        assert job.status in [0, 1], job.log
        return job.status == 1

    one, other = {"env": "a", "region": "x"}, {"env": "b", "region": "x"}

    print("Each job of a matrix has its own report and its own comment.")
    assert is_new(one) and is_new(other, pull_request=True) and is_new(other)
    for matrix in [one, other, dict(reversed(one.items()))]:
        assert not is_new(matrix, pull_request=True)
    assert len(comments) == 2

    print("Only a pull request falls back on the report of a job without a matrix.")
    assert is_new(None)
    assert not is_new({"env": "c"}, pull_request=True) and is_new({"env": "c"})

    print("A baseline with a name is shared by the jobs that give that name.")
    assert is_new(one, baseline="prod") and not is_new(None, baseline="prod")

    print("Two uses in one job, with different baselines, have a comment each.")
    comments.clear()
    for baseline in ["prod", "test", "prod"]:
        is_new(None, baseline=baseline, pull_request=True)
    assert len(comments) == 2


def check_history(repository: Repository, program: Path) -> None:
    seen = repository.home / "seen.db"
    # Copies the history that the scan is given.
    repository.fake(
        "program",
        f"""for word; do
          if [ "$last" = --history ] && [ -e "$word" ]; then cp "$word" {seen}; fi
          last=$word
        done
        env | grep {SECRET}
        exec {shlex.quote(str(program))} "$@\"""",
    )

    def remembered(stack: str = "payments-prod", **options: Any) -> set[str]:
        """Runs a job, and returns the stacks in the history that its scan began with."""
        seen.unlink(missing_ok=True)
        job = repository.run(stack, **options)
        assert job.status == 1, job.log
        left = [file.read_bytes() for file in job.temp.rglob("*") if file.is_file()]
        left += [job.log.encode(), json.dumps(comments).encode()]
        unencrypted = ("cfndrift-program", "cfndrift-history/")
        left += [caches[key] for key in caches if not key.startswith(unencrypted)]
        for data in left:
            assert b"SQLite format" not in data and not data.startswith(b"\x1f\x8b")
            assert SECRET.encode() not in data
        if not seen.exists():
            return set()
        command = [str(program), "history", "--format=json", "--history", str(seen)]
        listed = subprocess.check_output(command, env=repository.environment)
        return {episode["stack"] for episode in json.loads(listed)["episodes"]}

    public: dict[str, Any] = {"private": False, "history_key": SECRET}
    for name, given in [
        ("cfndrift-history", {}),
        ("cfndrift-history-encrypted", public),
    ]:
        print(f"Each run adds to the history in {name}, and leaves no other copy.")
        assert not remembered(**given)
        first = remembered("AnalyticsPipeline", **given)
        both = remembered(**given)
        assert first and both > first

        print("A pull request reads the history, and saves nothing.")
        before = dict(caches)
        assert remembered(pull_request=True, **given) == both and caches == before

        print("A failed download does not lose the history.")
        # GitHub drops an entry that is not used.
        del caches[f"{name}/drift/first"]
        assert not remembered(cache_is_readable=False, token="reads-releases", **given)
        assert remembered(**given) == both

    print(
        "With another secret, or none where it may be public, no history is used or saved."
    )
    histories = {key for key in caches if "history" in key}
    job = repository.run(history_key=SECRET[::-1])
    assert job.status == 2 and "Cannot use the history" in job.summary(), job.log
    assert not remembered(private=False) and not remembered(private="")
    assert {key for key in caches if "history" in key} == histories

    print("Each job of a matrix has its own history.")
    assert not remembered(matrix={"env": "a"})
    assert remembered(matrix={"env": "a"}) == first

    print("The arguments may turn the history off, and a short secret is refused.")
    assert not remembered(arguments="--cached --stack payments-prod --no-history")
    job = repository.run(history_key="short")
    assert job.status == 2 and "32 characters" in job.log


def check_masked_value(repository: Repository) -> None:
    def is_comparable(**options: Any) -> bool:
        repository.run("notifier", **options)
        job = repository.run("notifier", pull_request=True, **options)
        assert "masked 1" in job.summary(), job.log
        return "not known whether" not in job.summary()

    print("By default, the next run knows whether a masked value has changed.")
    assert is_comparable()
    print("In a public repository that takes the secret, and the job says so.")
    assert not is_comparable(private=False)
    assert "without the input history-key" in repository.run(private=False).log
    assert is_comparable(private=False, history_key=SECRET)


def main() -> None:
    lint()
    check_node()
    check_role()
    program = Path(sys.argv[1]).resolve()
    Storage.url = serve(Storage).replace("127.0.0.1", "localhost")
    with simulated_aws(program) as (home, aws):
        repository = Repository(home, aws, serve(GitHub))
        check_install(repository, program)
        forget_scans()
        check_scans(repository)
        forget_scans()
        check_predeploy(repository)
        forget_scans()
        check_matrix(repository)
        forget_scans()
        check_history(repository, program)
        forget_scans()
        check_masked_value(repository)


if __name__ == "__main__":
    main()

"""Runs the steps of the GitHub Action with the real cfndrift, and lints the workflows.

AWS is `cfndrift simulate`, and GitHub is the stand-in below. Both listen on 127.0.0.1.

Usage: action.py PATH_TO_CFNDRIFT, with actionlint, curl and jq on PATH.
"""

import hashlib
import json
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

from loopback import Handler, serve, simulated_aws

ROOT = Path(__file__).resolve().parent.parent
ACTION = ROOT / "assets" / "action"
RELEASE = "/tools/cfndrift/releases/download/v1.2.3/"
BINARY = "cfndrift-x86_64-unknown-linux-musl"

downloads: dict[str, bytes] = {}
comments: list[dict[str, Any]] = []


class GitHub(Handler):
    def do_GET(self) -> None:
        url = urlsplit(self.path)
        if url.path == "/repos/team/app/issues/7/comments":
            page = int(parse_qs(url.query)["page"][0])
            self.reply(200, json.dumps(comments[(page - 1) * 100 :][:100]).encode())
        else:
            self.reply(
                200 if url.path in downloads else 404, downloads.get(url.path, b"")
            )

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


class Runner:
    """One job, with the variables that GitHub and action.yml set."""

    def __init__(self, home: Path, aws: dict[str, str], github: str) -> None:
        self.home = home
        self.environment = aws | {
            "RUNNER_OS": "Linux",
            "RUNNER_ARCH": "X64",
            "RUNNER_TEMP": str(home),
            "GITHUB_ACTION_PATH": str(ACTION),
            "GITHUB_SERVER_URL": github,
            "GITHUB_API_URL": github,
            "GITHUB_REPOSITORY": "team/app",
            "GITHUB_JOB": "drift",
            "GITHUB_TOKEN": "can-write",
            "GITHUB_OUTPUT": str(home / "output"),
            "GITHUB_PATH": str(home / "path"),
            "GITHUB_STEP_SUMMARY": str(home / "summary"),
            "ACTION_REPOSITORY": "tools/cfndrift",
            "ACTION_REF": "v1.2.3",
            "PULL_REQUEST": "7",
            "ARGUMENTS": "--cached --stack 'payments-pro*'",
            "FAIL_ON": "",
            "BASELINE": "drift",
        }

    def step(self, name: str, exits: int = 0, **variables: str) -> dict[str, str]:
        """Returns the step's outputs, with what it printed as `log`."""
        for file in ["output", "summary"]:
            (self.home / file).write_text("")
        ran = subprocess.run(
            ["bash", ACTION / "steps.sh", name],
            cwd=self.home,
            env=self.environment | variables,
            stdout=subprocess.PIPE,
            text=True,
            check=False,
        )
        assert ran.returncode == exits, ran
        lines = (self.home / "output").read_text().splitlines()
        return dict(line.split("=", 1) for line in lines) | {"log": ran.stdout}

    def summary(self) -> str:
        return (self.home / "summary").read_text()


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


def check_install(runner: Runner, program: Path) -> None:
    print("A download with the wrong checksum is not installed.")
    assert len(runner.step("version")["hash"]) == 64
    binary = f'#!/bin/sh\nexec {shlex.quote(str(program))} "$@"\n'.encode()
    checksums = f"{hashlib.sha256(binary).hexdigest()}  {BINARY}\n".encode()
    downloads.update(
        {RELEASE + BINARY: binary + b"\n", RELEASE + "SHA256SUMS": checksums}
    )
    assert "checksum" in runner.step("install", exits=2)["log"]

    print("A release is downloaded once, and then comes from the cache.")
    downloads[RELEASE + BINARY] = binary
    assert "cached" not in runner.step("install")["log"]
    downloads.clear()
    assert "cached" in runner.step("install")["log"]


def check_scans(runner: Runner) -> None:
    print("New drift fails the gate, and gets a summary, SARIF and a comment.")
    for _ in range(120):
        add_comment("User", "<!-- cfndrift drift --> copied by a person")
    outputs = runner.step("scan", FAIL_ON="high,new")
    assert outputs["exit-code"] == "1" and "ApiGroup" in runner.summary()
    assert json.loads(Path(outputs["sarif"]).read_text())["runs"][0]["results"]
    runner.step("comment")
    assert len(comments) == 121 and "(new)" in comments[-1]["body"]

    print("The same drift passes next time, and the comment is updated.")
    assert runner.step("scan", FAIL_ON="high,new")["exit-code"] == "0"
    runner.step("comment")
    assert len(comments) == 121 and "did not count" in comments[-1]["body"]

    print("A long report is cut to fit, and a token that cannot write is a warning.")
    (runner.home / "cfndrift" / "report.md").write_text("```diff\n+ é\n```\n\n" * 9000)
    runner.step("comment")
    assert (
        "too long" in comments[-1]["body"]
        and comments[-1]["body"].count("```") % 2 == 0
    )
    assert "::warning::" in runner.step("comment", GITHUB_TOKEN="read-only")["log"]

    print(
        "Arguments are not run, and a scan that cannot start does not show the last report."
    )
    outputs = runner.step("scan", ARGUMENTS="--region '$(touch ran)' `touch ran`")
    assert outputs["exit-code"] == "2" and "report" not in outputs
    assert "could not run" in runner.summary() and not (runner.home / "ran").exists()


def main() -> None:
    lint()
    program = Path(sys.argv[1]).resolve()
    with simulated_aws(program) as (home, aws):
        runner = Runner(home, aws, serve(GitHub))
        check_install(runner, program)
        check_scans(runner)


if __name__ == "__main__":
    main()

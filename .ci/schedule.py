"""Runs the script in assets/schedule.yaml with the real AWS CLI and the real cfndrift.

CloudFormation, CloudWatch and SNS are `cfndrift simulate`; S3 and Security Hub are the stand-ins
below. Everything listens on 127.0.0.1. The AWS CLI validates each batch of ASFF before sending it.

Usage: schedule.py PATH_TO_CFNDRIFT, with aws, jq and shellcheck on PATH.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from cfnlint.decode import cfn_yaml  # type: ignore[import-untyped]
from loopback import Handler, serve, simulated_aws

TEMPLATE = Path(__file__).parent.parent / "assets" / "schedule.yaml"
PRODUCT = "arn:aws:securityhub:eu-west-1:111122223333:product/111122223333/default"
LATEST = "/reports/latest.json"
HISTORY = "/reports/history.db"

objects: dict[str, bytes] = {}
batches: list[list[dict[str, Any]]] = []
refusals: set[str] = set()


class StandIn(Handler):
    def do_GET(self) -> None:
        url = urlsplit(self.path)
        prefix = parse_qs(url.query).get("prefix", [""])[0]
        if f"list {prefix}" in refusals or f"get {url.path}" in refusals:
            self.reply(403, b"<Error><Code>AccessDenied</Code></Error>")
        elif prefix:
            found = f"{url.path}/{prefix}" in objects
            contents = f"<Contents><Key>{prefix}</Key></Contents>" if found else ""
            self.reply(200, f"<ListBucketResult>{contents}</ListBucketResult>".encode())
        else:
            self.reply(200 if url.path in objects else 404, objects.get(url.path, b""))

    do_HEAD = do_GET

    def do_PUT(self) -> None:
        body = self.body()
        if f"put {self.path}" in refusals:
            return self.reply(403, b"<Error><Code>AccessDenied</Code></Error>")
        objects[unquote(self.path)] = body
        self.reply(200, b"")

    def do_POST(self) -> None:
        batches.append(json.loads(self.body())["Findings"])
        failed = int("import" in refusals)
        self.reply(200, json.dumps({"FailedCount": failed, "SuccessCount": 0}).encode())


class Job:
    """The CodeBuild project."""

    def __init__(self, home: Path, environment: dict[str, str], stand_in: str) -> None:
        script = re.search(
            r"<<'SCRIPT'\n(.*?)^ *SCRIPT$",
            TEMPLATE.read_text(),
            re.DOTALL | re.MULTILINE,
        )
        assert script, "the template has no script"
        self.home = home
        self.script = home / "scan.sh"
        self.script.write_text(textwrap.dedent(script[1]))
        aws = shlex.quote(shutil.which("aws") or sys.exit("aws is not on PATH"))
        (home / "aws").write_text(
            f'#!/bin/sh\nexec {aws} --endpoint-url {stand_in} "$@"\n'
        )
        (home / "aws").chmod(0o755)
        (home / "aws-config").write_text("[default]\ncli_follow_urlparam = false\n")
        self.environment = environment | {
            "AWS_CONFIG_FILE": str(home / "aws-config"),
            "PATH": f"{home}{os.pathsep}{os.environ['PATH']}",
            "STACKS": "*",
            "BINARY_URI": "s3://tools/cfndrift",
            "METRICS": "totals",
            "BUCKET": "reports",
            "TOPIC_ARN": "arn:aws:sns:eu-west-1:111122223333:drift",
        }

    def run(self, binary: str, **parameters: str) -> int:
        """`binary` is a line of shell that stands for the file in S3."""
        objects["/tools/cfndrift"] = f"#!/bin/bash\n{binary}\n".encode()
        batches.clear()
        folder = tempfile.mkdtemp(dir=self.home)
        # Each build starts in a new container, with no history.
        environment = self.environment | {"XDG_STATE_HOME": folder} | parameters
        return subprocess.run(
            ["bash", self.script], cwd=folder, env=environment, check=False
        ).returncode


def of_differences(member: str) -> set[str]:
    stacks = json.loads(objects[LATEST])["stacks"]
    resources = [resource for stack in stacks for resource in stack["resources"]]
    return {it[member] for resource in resources for it in resource["differences"]}


def without_detection(program: str) -> str:
    """Reading the last results spares the minutes that the demo's detections take."""
    return f'[ "$1" != scan ] || set -- "$@" --cached; exec {program} "$@"'


def check_history(job: Job, program: str) -> None:
    cached = without_detection(program)

    def stacks_in_history() -> set[str]:
        file = f"{job.home}/stored.db"
        Path(file).write_bytes(objects[HISTORY])
        command = [*shlex.split(program), "history", "--format=json", "--history", file]
        listed = subprocess.check_output(command, env=job.environment)
        return {episode["stack"] for episode in json.loads(listed)["episodes"]}

    print("Each run adds to the history, which is stored in one place.")
    assert job.run(cached, STACKS="payments-prod") == 0
    first = stacks_in_history()
    assert job.run(cached, STACKS="AnalyticsPipeline") == 0
    assert first and stacks_in_history() > first
    assert [key for key in objects if objects[key].startswith(b"SQLite")] == [HISTORY]

    print("A history that cannot be listed or read, or is half written, is kept.")
    stored = objects[HISTORY]
    for refusal in ["list history.db", f"get {HISTORY}"]:
        refusals.add(refusal)
        assert job.run(cached, STACKS="payments-prod") != 0
        refusals.clear()
    killed = f'{program} "$@" --cached; echo x | tee history.db-journal >>history.db'
    job.run(
        f'[ "$1" = scan ] || exec {program} "$@"; {killed}', STACKS="AnalyticsPipeline"
    )
    assert objects[HISTORY] == stored

    print("A history that cannot be stored fails the build, and the report is stored.")
    del objects[LATEST]
    refusals.add(f"put {HISTORY}")
    assert job.run(cached, STACKS="payments-prod") == 2 and LATEST in objects
    refusals.clear()
    objects.clear()

    print("Only the job may read the history, also after the stack is deleted.")
    resources = cfn_yaml.load(TEMPLATE)["Resources"]
    policy = resources["ReportsPolicy"]
    assert policy["DeletionPolicy"] == resources["Reports"]["DeletionPolicy"]
    assert {
        "Effect": "Deny",
        "Principal": "*",
        "Action": "s3:GetObject*",
        "Resource": {"Fn::Sub": "${Reports.Arn}/history.db"},
        "Condition": {
            "ArnNotEquals": {"aws:PrincipalArn": {"Fn::GetAtt": ["ScanRole", "Arn"]}}
        },
    } in policy["Properties"]["PolicyDocument"]["Statement"]


def check(job: Job, program: str) -> None:
    subprocess.run(["shellcheck", job.script], check=True)
    cached = without_detection(program)

    print("The first run: everything is new, and the demo's errors fail the build.")
    assert job.run(cached, STACK_SETS="*", PRODUCT_ARN=PRODUCT) == 2
    assert of_differences("change") == {"new"}
    assert json.loads(objects[LATEST])["alert"]["delivered"]
    assert {Path(key).suffix for key in objects if "/reports/reports/" in key} == {
        ".json",
        ".html",
    }
    findings = [finding for batch in batches for finding in batch]
    assert len({finding["Id"] for finding in findings}) == len(findings) > 0

    print("The second run: nothing is new, and nothing is imported unasked.")
    assert job.run(cached) == 2
    assert of_differences("change") == {"unchanged"} and not batches

    print("Stacks are selected by name and tag.")
    selection = {
        "STACKS": "payments-prod, payments-pro*",
        "STACK_TAGS": "team=payments, env=prod",
    }
    assert job.run(cached, **selection) == 0
    names = [it["name"] for it in json.loads(objects[LATEST])["stacks"]]
    assert names and all(name.startswith("payments-prod") for name in names)
    assert job.run(cached, STACKS="payments-prod", STACK_TAGS="team=search") == 2

    print("Without live reads, what only they found is not verified.")
    assert job.run(cached, STACKS="payments-prod", DEEP="false") == 2

    print("The last report keeps that finding when the history is lost.")
    del objects[HISTORY]
    assert job.run(cached, STACKS="payments-prod", DEEP="false") == 2
    del objects[HISTORY], objects[LATEST]

    print("Only a deep scan finds the attached policy.")
    for deep, finds_it in [("false", False), ("true", True)]:
        assert job.run(cached, STACKS="payments-prod", DEEP=deep) == 0
        assert ("live" in of_differences("source")) == finds_it

    print("Drift alone passes, and 250 findings take three calls.")
    records = job.home / "records.json"
    deleted = {"StackId": "arn:aws:cloudformation:eu-west-1:111122223333:stack/app/1"}
    deleted |= {
        "StackResourceDriftStatus": "DELETED",
        "ResourceType": "AWS::SQS::Queue",
    }
    records.write_text(
        json.dumps([deleted | {"LogicalResourceId": f"Q{n}"} for n in range(250)])
    )
    drifted = f'[ "$1" != scan ] || set -- open {records} --output report.json; exec {program} "$@"'
    assert job.run(drifted, PRODUCT_ARN=PRODUCT) == 0
    assert [len(batch) for batch in batches] == [100, 100, 50]

    print(
        "A finding that Security Hub refuses fails the build, and keeps the baseline."
    )
    objects[LATEST] = baseline = objects[LATEST] + b"\n"
    refusals.add("import")
    assert job.run(drifted, PRODUCT_ARN=PRODUCT) == 2
    assert objects[LATEST] == baseline

    print(
        "A crash, a wrong checksum and a bucket out of reach fail, and keep the baseline."
    )
    assert job.run("exit 101") == 2
    assert job.run(drifted, BINARY_SHA256="0" * 64) != 0
    refusals.add("list latest.json")
    assert job.run(drifted) != 0
    assert objects[LATEST] == baseline


def main() -> None:
    program = Path(sys.argv[1]).resolve()
    with simulated_aws(program) as (home, environment):
        job = Job(home, environment, serve(StandIn))
        check_history(job, shlex.quote(str(program)))
        check(job, shlex.quote(str(program)))


if __name__ == "__main__":
    main()

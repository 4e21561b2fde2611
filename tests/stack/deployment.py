"""The SAM application, built and deployed to the emulator by the commands that an operator runs."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import httpx2
import yaml

from tests.parts import gateway
from tests.parts.api import Api, reply
from tests.parts.emulator import Emulator
from tests.parts.programs import ROOT

SAM = ROOT / ".tools/sam"
LAMBDA = ROOT / ".tools/lambda"  # Python 3.13, with the emulator and Lambda's runtime interface client
STACK = "toolbay"
OIDC_SECRET = "/toolbay/oidc-secret"
TIME_ROLE = "arn:aws:iam::000000000000:role/time-invoke"
MODEL = "Xenova/all-MiniLM-L6-v2"


def run(emulator, *command, **variables):
    """With the emulator as the only AWS that it can find."""
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("AWS_", "TOOLBAY_", "MAKE"))
    }
    environment |= emulator.environment | variables
    environment |= {"PATH": f"{LAMBDA}/bin:{os.environ['PATH']}", "SAM_CLI_POLL_DELAY": "0.2"}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-1500:]
    return done.stdout


def deploy_example(emulator, folder, project_id):
    """The stdio server in a function, by the manual's commands. Gives the stack's outputs."""
    template = ROOT / "examples/stdio_on_lambda/template.yaml"
    run(emulator, SAM / "bin/sam", "build", "--template-file", template, "--build-dir", folder)
    # On AWS `aws:PrincipalArn` is the role's. The emulator gives its session's.
    built, role = folder / "template.yaml", ":iam::${AWS::AccountId}:role/${GatewayStack}"
    assert role in built.read_text()
    built.write_text(built.read_text().replace(role, role.replace("iam", "sts").replace("role", "assumed-role")))
    options = ["--stack-name", "time", "--resolve-s3", "--capabilities", "CAPABILITY_NAMED_IAM"]
    options += ["--parameter-overrides", f"ProjectId={project_id}"]
    run(emulator, SAM / "bin/sam", "deploy", "--template-file", built, *options)
    (stack,) = emulator.clients["cloudformation"].describe_stacks(StackName="time")["Stacks"]
    return {output["OutputKey"]: output["OutputValue"] for output in stack["Outputs"]}


def eventually(look, seconds=100):
    """Each look may start a Lambda, so it looks seldom."""
    return gateway.eventually(look, seconds, pause=0.25)


@dataclass(frozen=True)
class Build:
    folder: Path

    @classmethod
    def make(cls, emulator, folder):
        run(emulator, SAM / "bin/sam", "build", "--build-dir", folder)
        return cls(folder)

    @cached_property
    def template(self):
        return yaml.safe_load((self.folder / "template.yaml").read_text())

    def layers(self, function):
        """Their folders, the optional one included."""
        layers = self.template["Globals"]["Function"]["Layers"] + self.properties(function).get("Layers", [])
        return [self.folder / (layer["Fn::If"][1] if "Fn::If" in layer else layer)["Ref"] for layer in layers]

    def properties(self, resource):
        return self.template["Resources"][resource]["Properties"]


@dataclass(frozen=True)
class Stack:
    emulator: Emulator

    @classmethod
    def deploy(cls, emulator, build, llm_url):
        template = build.folder / "hurried.json"
        template.write_text(_for_a_test(build.template))
        overrides = ["--parameter-overrides", f"EmbeddingModel={MODEL}", "RefreshMinutes=0.01"]
        overrides += [f"OidcSecretParameter={OIDC_SECRET}", "LlmModel=tiny", f"LlmUrl={llm_url}"]
        overrides += [f"TargetRoleArns={TIME_ROLE}", "AuditLog=on"]
        config = ["--config-file", ROOT / "samconfig.toml"]
        run(emulator, SAM / "bin/sam", "deploy", "--template-file", template, *config, *overrides)
        stack = cls(emulator)
        stack._create_routes()
        # The emulator speaks plain HTTP, which the policy refuses.
        emulator.clients["s3"].delete_bucket_policy(Bucket=stack.outputs["BucketName"])
        run(emulator, sys.executable, "tools/upload_model.py", STACK)
        return stack

    @cached_property
    def outputs(self):
        (stack,) = self.emulator.clients["cloudformation"].describe_stacks(StackName=STACK)["Stacks"]
        return {output["OutputKey"]: output["OutputValue"] for output in stack["Outputs"]}

    @cached_property
    def ids(self):
        pages = self.emulator.clients["cloudformation"].get_paginator("list_stack_resources").paginate(StackName=STACK)
        return {
            each["LogicalResourceId"]: each["PhysicalResourceId"] for each in pages.search("StackResourceSummaries")
        }

    @property
    def host(self):
        return f"{self.ids['Api']}.execute-api.localhost"

    @contextmanager
    def at_a_url(self):
        """The emulator tells its APIs apart by the Host header, which a command cannot be told to send."""

        def forward(seen):
            headers = {name: value for name, value in seen.headers.items() if name.lower() != "host"}
            answer = http.request(seen.method, seen.target, content=seen.body, headers=headers | {"Host": self.host})
            return reply(answer.content, answer.status_code, content_type=answer.headers.get("content-type", ""))

        with httpx2.Client(base_url=self.emulator.url, timeout=60, trust_env=False) as http, Api() as proxy:
            proxy.answers["*"] = forward
            yield proxy.origin

    def logs(self):
        pages = self.emulator.clients["logs"].get_paginator("filter_log_events")
        groups = self.emulator.clients["logs"].describe_log_groups()["logGroups"]
        found = (pages.paginate(logGroupName=group["logGroupName"]).search("events[].message") for group in groups)
        return [line for messages in found for message in messages for line in message.splitlines()]

    def _create_routes(self):
        """The emulator ignores the OpenAPI document that SAM makes for an HTTP API."""
        aws, api = self.emulator.clients, self.ids["Api"]
        processed = aws["cloudformation"].get_template(StackName=STACK, TemplateStage="Processed")["TemplateBody"]
        for path, methods in processed["Resources"]["Api"]["Properties"]["Body"]["paths"].items():
            for method, operation in methods.items():
                integration = operation["x-amazon-apigateway-integration"]
                alias = integration["uri"]["Fn::Sub"].rpartition("${")[2].partition("}")[0]
                made = aws["apigatewayv2"].create_integration(
                    ApiId=api,
                    IntegrationType="AWS_PROXY",
                    IntegrationUri=self.ids[alias],
                    PayloadFormatVersion=integration["payloadFormatVersion"],
                )
                key = f"{method.upper()} {path}"
                aws["apigatewayv2"].create_route(
                    ApiId=api, RouteKey=key, Target=f"integrations/{made['IntegrationId']}"
                )


def _for_a_test(template):
    """How the test's stack differs from an operator's: its servers are on loopback, and nothing waits for minutes."""
    text = json.dumps(template)
    for before, after in [
        ('"private", "public"', '"private", "loopback"'),
        ("rate(5 minutes)", "rate(1 minute)"),
        ('"MinValue": 5', '"MinValue": 0'),
        # CloudFormation turns a parameter's text into the number that a property wants. The emulator does not.
        ('"MaximumConcurrency": {"Ref": "RefreshWorkers"}', '"MaximumConcurrency": 20'),
        ('"MaximumConcurrency": {"Ref": "BuildWorkers"}', '"MaximumConcurrency": 4'),
        ('"MaximumConcurrency": {"Ref": "CallWorkers"}', '"MaximumConcurrency": 100'),
        # On AWS the first action covers the second, which a policy cannot name. The emulator does not know that.
        ('"Action": "sqs:SendMessage"', '"Action": ["sqs:SendMessage", "sqs:SendMessageBatch"]'),
    ]:
        assert before in text
        text = text.replace(before, after)
    return text

"""ministack, an AWS emulator, on loopback."""

import os
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import boto3
import pytest
from botocore.config import Config

from tests.parts.programs import TOOLS, free_port, listening
from toolbay.storage.aws.blobs import S3Blobs
from toolbay.storage.aws.clients import Clients
from toolbay.storage.aws.data_keys import KmsDataKeys
from toolbay.storage.aws.events import EventBridgeEvents
from toolbay.storage.aws.queues import SqsQueues
from toolbay.storage.aws.table import DynamoTable
from toolbay.storage.ports import Backend

REGION = "us-east-1"


@pytest.fixture(scope="session")
def emulator(tmp_path_factory):
    with start_emulator(tmp_path_factory.mktemp("ministack")) as running:
        yield running


@contextmanager
def start_emulator(folder, *, program=TOOLS / "ministack/bin/ministack", **settings):
    """Its log is `folder/log`. `settings` are added to its environment."""
    if not program.exists():
        pytest.fail(f"{program} is missing. The make targets that run tests install it.", pytrace=False)
    port = free_port()
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "TMPDIR": str(folder),
        "BIND_HOST": "127.0.0.1",
        "GATEWAY_PORT": str(port),
        # These two would listen on every interface.
        "SFTP_ENABLED": "0",
        "IOT_MTLS_ENABLED": "0",
        # At its start it removes other ministacks' containers, so keep it away from the machine's Docker.
        "DOCKER_HOST": f"unix://{folder}/no-docker",
        "AWS_EC2_METADATA_DISABLED": "true",
        **settings,
    }
    with listening([program], port, environment, folder / "log"):
        yield Emulator(f"http://127.0.0.1:{port}")


@dataclass(frozen=True)
class Emulator:
    url: str

    @property
    def environment(self):
        """What sends boto3 and the AWS tools here."""
        return {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_DEFAULT_REGION": REGION,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    @cached_property
    def clients(self):
        """For a test's own requests. They wait long, as the emulator loads each service at its first use."""
        return Clients(_SessionAt(self._session, self.url, Config(read_timeout=60)))

    def new_clients(self):
        return Clients(_SessionAt(self._session, self.url, Config()))

    @cached_property
    def _session(self):
        return boto3.Session("test", "test", region_name=REGION)

    def provision(self, name=None):
        """A fresh table, bucket, the queues, key and event bus."""
        name, aws = name or f"toolbay-{uuid.uuid4().hex}", self.clients
        aws["dynamodb"].create_table(
            TableName=name,
            KeySchema=[{"AttributeName": "pk", "KeyType": "HASH"}, {"AttributeName": "sk", "KeyType": "RANGE"}],
            AttributeDefinitions=[{"AttributeName": key, "AttributeType": "S"} for key in ("pk", "sk")],
            BillingMode="PAY_PER_REQUEST",
        )
        aws["s3"].create_bucket(Bucket=name)
        aws["events"].create_event_bus(Name=name)
        queues = {
            queue: aws["sqs"].create_queue(QueueName=f"{name}-{queue}")["QueueUrl"]
            for queue in ("refresh", "build", "examples", "calls")
        }
        queues["events"] = self.listen_to_events(name)
        key_arn = aws["kms"].create_key()["KeyMetadata"]["Arn"]
        aws["kms"].create_alias(AliasName=f"alias/{name}", TargetKeyId=key_arn)
        return AwsResources(self, name, queues, key_arn)

    def listen_to_events(self, bus):
        """The URL of a new queue that gets each event that Toolbay puts on a bus."""
        name, aws = f"events-{uuid.uuid4().hex}", self.clients
        url = aws["sqs"].create_queue(QueueName=name)["QueueUrl"]
        arn = aws["sqs"].get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
        aws["events"].put_rule(Name=name, EventBusName=bus, EventPattern='{"source": ["toolbay"]}')
        aws["events"].put_targets(Rule=name, EventBusName=bus, Targets=[{"Id": "queue", "Arn": arn}])
        return url

    def take(self, queue_url):
        """Receives and deletes every message that is waiting, and gives their bodies."""
        sqs, bodies = self.clients["sqs"], []
        while messages := sqs.receive_message(QueueUrl=queue_url, MaxNumberOfMessages=10).get("Messages"):
            entries = [{"Id": str(n), "ReceiptHandle": message["ReceiptHandle"]} for n, message in enumerate(messages)]
            sqs.delete_message_batch(QueueUrl=queue_url, Entries=entries)
            bodies += [message["Body"] for message in messages]
        return bodies


@dataclass(frozen=True)
class AwsResources:
    emulator: Emulator
    name: str  # of the table, the bucket and the bus
    queue_urls: dict[str, str]
    key_arn: str

    @cached_property
    def clients(self):
        """Those of `backend` alone, so that a test can count or spoil its requests through botocore's hooks."""
        return self.emulator.new_clients()

    @cached_property
    def backend(self):
        return Backend(
            DynamoTable(self.clients, self.name),
            S3Blobs(self.clients, self.name),
            SqsQueues(self.clients, self.queue_urls),
            KmsDataKeys(self.clients, self.key_arn),
            EventBridgeEvents(self.clients, self.name),
        )

    @property
    def environment(self):
        """What a function needs to run on these resources."""
        return {
            **self.emulator.environment,
            "TOOLBAY_TABLE": self.name,
            "TOOLBAY_BUCKET": self.name,
            "TOOLBAY_REFRESH_QUEUE": self.queue_urls["refresh"],
            "TOOLBAY_BUILD_QUEUE": self.queue_urls["build"],
            "TOOLBAY_CALL_QUEUE": self.queue_urls["calls"],
            "TOOLBAY_KMS_KEY": self.key_arn,
            "TOOLBAY_EVENT_BUS": self.name,
        }

    def take(self, queue):
        """Empties a queue of jobs, or "events", which holds what was emitted, and gives the bodies."""
        return self.emulator.take(self.queue_urls[queue])


@dataclass(frozen=True)
class _SessionAt:
    """A boto3 session takes an endpoint only from the environment, which tests that run side by side would share."""

    session: boto3.Session
    url: str
    overrides: Config

    def client(self, service, config):
        return self.session.client(service, config=config.merge(self.overrides), endpoint_url=self.url)

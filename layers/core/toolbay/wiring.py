"""The one place that picks adapters. Each is imported only when it is picked, which keeps cold starts short."""

import random
import tempfile
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import SecretStr

from toolbay.domain.errors import ToolbayError
from toolbay.services.embedding_model import Model
from toolbay.services.gateway import Gateway
from toolbay.settings import Settings
from toolbay.startup import starting_up
from toolbay.storage.ports import Backend, Blobs

if TYPE_CHECKING:
    from toolbay.llm.chat import Chat
    from toolbay.search.vectors import Encoder
    from toolbay.storage.embedded.database import Database
    from toolbay.storage.embedded.master_key import MasterKey
    from toolbay.upstream.upstreams import Upstreams

DATABASE_FILE = "toolbay.sqlite"

_KEY_FILE = "master.key"


@dataclass(frozen=True, slots=True)
class LocalContext:
    """Stands where Lambda's context does, and brings a handler the gateway that it is to work on."""

    gateway: Gateway


def gateway_for(context: object) -> Gateway:
    return context.gateway if isinstance(context, LocalContext) else _gateway_of_environment()


@cache
@starting_up()
def _gateway_of_environment() -> Gateway:
    settings = Settings.from_environment()
    if settings.table:
        random.seed()  # the copies of a SnapStart snapshot would all wait alike before a retry, and collide again
        return make_gateway(settings, aws_backend(settings))
    if settings.data:
        return make_gateway(settings, embedded_backend(settings.data, open_database(settings.data)))
    raise ToolbayError("Set TOOLBAY_TABLE to use AWS, or TOOLBAY_DATA to use a data folder.")


def make_gateway(settings: Settings, backend: Backend) -> Gateway:
    if settings.audit_log == "on":
        from toolbay.storage.audit_lines import TableWithAuditLines

        backend = replace(backend, table=TableWithAuditLines(backend.table))
    return Gateway(settings, backend, partial(_upstreams, settings), _model(settings, backend.blobs))


def aws_backend(settings: Settings) -> Backend:
    from toolbay.storage.aws import blobs, clients, data_keys, events, queues, table

    aws = clients.Clients()
    aws["dynamodb"], aws["s3"]  # nearly every request needs these two, and they are made sooner while starting up
    return Backend(
        table.DynamoTable(aws, settings.table or ""),
        blobs.S3Blobs(aws, settings.bucket),
        queues.SqsQueues(
            aws,
            {
                "refresh": settings.refresh_queue,
                "build": settings.build_queue,
                "examples": settings.examples_queue,
                "calls": settings.call_queue,
            },
        ),
        data_keys.KmsDataKeys(aws, settings.kms_key),
        events.EventBridgeEvents(aws, settings.event_bus),
    )


def oidc_client_secret(settings: Settings) -> str | None:
    return _secret(settings.oidc_client_secret, settings.oidc_secret_parameter, "the OIDC client's secret")


def chat_model(settings: Settings) -> "Chat":
    """It reads its key, and connects, only when it is first asked."""
    if settings.llm_url is None:
        from toolbay.llm.bedrock import BedrockChat

        return BedrockChat(settings.llm_model or "")
    from toolbay.llm.openai_compatible import OpenAiCompatibleChat

    read_api_key = partial(_secret, settings.llm_api_key, settings.llm_api_key_parameter, "the model's API key")
    return OpenAiCompatibleChat(settings.llm_model or "", settings.llm_url, read_api_key)


def _secret(given: SecretStr | None, parameter: str | None, what: str) -> str | None:
    if not parameter:
        return given.get_secret_value() if given else None
    from toolbay.storage.aws import clients, parameters

    return parameters.read_secret(clients.Clients(), parameter, what)


def open_database(folder: Path) -> "Database":
    from toolbay.storage.embedded.database import Database

    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return Database(folder / DATABASE_FILE)


def embedded_backend(folder: Path, database: "Database") -> Backend:
    from toolbay.storage.embedded import blobs, data_keys, events, queues, table

    return Backend(
        table.SqliteTable(database),
        blobs.FileBlobs(folder / "blobs"),
        queues.SqliteQueues(database),
        data_keys.FileDataKeys(folder / _KEY_FILE, lambda: master_key(folder, database).check()),
        events.LoggedEvents(),
    )


def master_key(folder: Path, database: "Database") -> "MasterKey":
    from toolbay.storage.embedded.master_key import MasterKey

    return MasterKey(folder / _KEY_FILE, database)


def _upstreams(settings: Settings) -> "Upstreams":
    from toolbay.upstream.net.guard import Guard
    from toolbay.upstream.upstreams import Upstreams

    return Upstreams(
        Guard(settings.upstream_reach), long_running=settings.table is None, role_arns=settings.target_role_arns
    )


def _model(settings: Settings, blobs: Blobs) -> Model | None:
    if settings.table:
        return Model(partial(_load_from_bucket, blobs, settings.model or "")) if settings.semantic == "on" else None
    is_installed = find_spec("onnxruntime") is not None
    if settings.semantic == "on" and not is_installed:
        raise ToolbayError("TOOLBAY_SEMANTIC is on, but its packages are missing. Install Toolbay's `semantic` extra.")
    return Model(partial(_load_locally, settings.model)) if is_installed and settings.semantic != "off" else None


def _load_locally(name: str | None) -> "Encoder":
    from toolbay_semantic import encoder, hub

    return encoder.load(Path(name) if name and Path(name).is_dir() else hub.fetch(name or hub.DEFAULT_MODEL))


def _load_from_bucket(blobs: Blobs, folder: str) -> "Encoder":
    from toolbay_semantic import encoder

    with tempfile.TemporaryDirectory() as copy:
        for file in encoder.MODEL_FILES:
            if (data := blobs.get(f"{folder.rstrip('/')}/{file}")) is None:
                raise encoder.ModelError(f"The bucket's folder {folder} has no {file}. Upload the model.")
            Path(copy, file).parent.mkdir(parents=True, exist_ok=True)
            Path(copy, file).write_bytes(data)
        return encoder.load(Path(copy))

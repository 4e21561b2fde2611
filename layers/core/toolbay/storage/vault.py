"""Seals secrets with AES-GCM, each under a data key of its own that is bound to where the secret belongs."""

import json
import os
from base64 import b64decode, b64encode
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import TypeVar

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from toolbay.domain.errors import NewerFormat, ToolbayError, Unavailable
from toolbay.storage.ports import DataKeys

T = TypeVar("T")

SEAL_FORMAT = 1
OAUTH_CLIENT = "oauth-client"  # stands for the account, in the binding of a connector's own client secret


@dataclass(frozen=True, slots=True)
class Binding:
    """A sealed value that is copied to another project, connector or account does not open."""

    project: str
    connector: str
    account: str


class Vault:
    def __init__(self, data_keys: DataKeys) -> None:
        self._data_keys = data_keys
        self._unwrap = lru_cache(maxsize=1024)(self._unwrap_uncached)  # so that a warm call makes no request to KMS

    def seal(self, secret: str, binding: Binding) -> str:
        key, ciphertext = self.seal_apart(secret.encode(), binding)
        return f"{key}.{b64encode(ciphertext).decode()}"

    def open(self, sealed: str, binding: Binding) -> str:
        _check_format(sealed)
        key, _, ciphertext = sealed.rpartition(".")
        return self.open_apart(key, b64decode(ciphertext), binding).decode()

    def seal_apart(self, secret: bytes, binding: Binding) -> tuple[str, bytes]:
        """The wrapped key and the ciphertext, to be stored in two places."""
        key, wrapped = self._data_keys.generate(asdict(binding))
        nonce = os.urandom(12)
        ciphertext = AESGCM(key).encrypt(nonce, secret, _associated_data(binding))
        return ".".join([str(SEAL_FORMAT), *(b64encode(part).decode() for part in (wrapped, nonce))]), ciphertext

    def open_apart(self, key: str, ciphertext: bytes, binding: Binding) -> bytes:
        _check_format(key)
        wrapped, nonce = map(b64decode, key.split(".")[1:])
        return AESGCM(self._unwrap(wrapped, binding)).decrypt(nonce, ciphertext, _associated_data(binding))

    def try_open(self, sealed: str, binding: Binding) -> str | None:
        return _unless_unreadable(lambda: self.open(sealed, binding))

    def try_open_apart(self, key: str, ciphertext: bytes, binding: Binding) -> bytes | None:
        return _unless_unreadable(lambda: self.open_apart(key, ciphertext, binding))

    def _unwrap_uncached(self, wrapped: bytes, binding: Binding) -> bytes:
        return self._data_keys.unwrap(wrapped, asdict(binding))


def _unless_unreadable(opened: Callable[[], T]) -> T | None:
    """None if it is damaged, or was sealed under another key. An outage or a newer format still raises."""
    try:
        return opened()
    except (Unavailable, NewerFormat):
        raise
    except (ToolbayError, InvalidTag, ValueError):
        return None


def _check_format(sealed: str) -> None:
    if (found := int(sealed.partition(".")[0])) > SEAL_FORMAT:
        raise NewerFormat("A sealed credential", found, SEAL_FORMAT)


def _associated_data(binding: Binding) -> bytes:
    return json.dumps([binding.project, binding.connector, binding.account]).encode()

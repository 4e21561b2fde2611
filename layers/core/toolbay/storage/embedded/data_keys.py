"""Data keys wrapped by a key file, which stands where KMS does on AWS."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from toolbay.domain.errors import ToolbayError
from toolbay.storage.embedded.files import disk_errors, write_atomically

_KEY_BYTES = 32
_NONCE_BYTES = 12


@dataclass(frozen=True)
class FileDataKeys:
    path: Path
    check: Callable[[], None] = lambda: None  # raises if the file, or its absence, does not fit what is sealed

    @disk_errors()
    def generate(self, context: Mapping[str, str]) -> tuple[bytes, bytes]:
        self.check()  # the file may have been removed or replaced since this process started
        if not self.path.exists():
            write_atomically(self.path, os.urandom(_KEY_BYTES), replace=False)
        key, nonce = os.urandom(_KEY_BYTES), os.urandom(_NONCE_BYTES)
        return key, nonce + self._master().encrypt(nonce, key, _associated_data(context))

    @disk_errors()
    def unwrap(self, wrapped: bytes, context: Mapping[str, str]) -> bytes:
        try:
            return self._master().decrypt(wrapped[:_NONCE_BYTES], wrapped[_NONCE_BYTES:], _associated_data(context))
        except (InvalidTag, FileNotFoundError):
            raise ToolbayError(
                f"A credential does not open with the data folder's {self.path.name}. "
                "Restore that file, or connect the account again."
            ) from None

    @disk_errors()
    def is_damaged(self) -> bool:
        return self.path.exists() and len(self.path.read_bytes()) != _KEY_BYTES

    def _master(self) -> AESGCM:
        if self.is_damaged():
            raise ToolbayError(f"The data folder's {self.path.name} is damaged. Restore it from a backup.")
        return AESGCM(self.path.read_bytes())


def _associated_data(context: Mapping[str, str]) -> bytes:
    return json.dumps(dict(context), sort_keys=True).encode()

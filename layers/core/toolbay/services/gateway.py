"""Everything that a use case works with. Each service is a function that takes this first."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from toolbay.domain.limits import MIB
from toolbay.services.cache import Cache
from toolbay.services.embedding_model import Model
from toolbay.settings import Settings
from toolbay.storage.archive import Archive
from toolbay.storage.ports import Backend
from toolbay.storage.records import Records

if TYPE_CHECKING:
    from toolbay.search.vectors import Encoder
    from toolbay.storage.vault import Vault
    from toolbay.upstream.upstreams import Upstreams


class Gateway:
    """Listing and search use neither the vault nor the upstreams, so those are made at their first use."""

    def __init__(
        self, settings: Settings, backend: Backend, make_upstreams: Callable[[], "Upstreams"], model: Model | None
    ) -> None:
        self.settings = settings
        self.backend = backend
        self.records = Records(backend.table)
        self.cache = Cache(settings.cache_mib * MIB)
        self.model = model  # None where semantic search is off
        self.stopping = threading.Event()  # asks long background work to save its progress and return
        self.check_workers: Callable[[], None] = lambda: None  # a process that runs the queues puts its check here
        self._make_upstreams = make_upstreams
        self._upstreams: Upstreams | None = None
        self._lock = threading.Lock()

    def archive(self, project_id: str) -> Archive:
        return Archive(self.backend.blobs, project_id)

    def encoder(self) -> "Encoder | None":
        return self.model.encoder() if self.model else None

    @cached_property
    def vault(self) -> "Vault":
        from toolbay.storage.vault import Vault

        return Vault(self.backend.data_keys)

    @property
    def upstreams(self) -> "Upstreams":
        with self._lock:
            self._upstreams = self._upstreams or self._make_upstreams()
            return self._upstreams

    def disconnect(self, identity: str) -> None:
        """Ends an account's connection or process, if this process holds one."""
        if self._upstreams:
            self._upstreams.disconnect(identity)

    def close(self) -> None:
        self.stopping.set()
        if self._upstreams:
            self._upstreams.close()

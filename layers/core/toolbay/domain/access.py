"""What a view may know of its caller."""

from typing import NamedTuple

from toolbay.domain.connectors import Connector


class Access(NamedTuple):
    """A view is built from this and cached under it, so callers with equal access share one view.

    To make what a caller sees depend on something new, add a field here. The view's builder is not given the caller,
    whose own accounts are laid over the shared view afterwards.
    """

    read_only: bool
    is_stranger: bool

    def may_see(self, connector: Connector) -> bool:
        """Views and routes both ask here. To a caller who may not see it, a connector does not exist."""
        return connector.is_open_to_strangers or not self.is_stranger

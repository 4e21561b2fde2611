"""Finding tools in the caller's view. The ranking itself is in `toolbay.search`."""

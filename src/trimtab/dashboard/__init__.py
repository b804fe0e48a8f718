"""A live, read-only view of a storage's studies in the browser. Needs the ``dashboard`` extra."""

from trimtab.dashboard.server import make_server, serve

__all__ = ["make_server", "serve"]

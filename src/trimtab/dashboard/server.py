"""Serves the dashboard on this machine's loopback address."""

import numbers
import os
import socket
from typing import TYPE_CHECKING, Any

from trimtab.exceptions import needing
from trimtab.storage import StorageLike
from trimtab.study.finding import existing_storage

if TYPE_CHECKING:
    from werkzeug.serving import BaseWSGIServer

DEFAULT_PORT = 8080
_HOST = "127.0.0.1"


def serve(storage: StorageLike, port: int = DEFAULT_PORT) -> None:
    """Print the dashboard's address, and serve it until Ctrl-C. With port 0 the system picks a free one."""
    server = make_server(storage, port)
    print(f"The dashboard is at http://{_HOST}:{server.port}/ (Ctrl-C stops it)", flush=True)
    server.serve_forever()


def make_server(storage: StorageLike, port: int = DEFAULT_PORT) -> "BaseWSGIServer":
    """A server that listens on ``.port``. Run its ``serve_forever`` in a thread, and end that with ``shutdown``."""
    with needing("The dashboard", "Flask", "trimtab[dashboard]"):
        import flask  # noqa: F401
        from werkzeug import serving

    from trimtab.dashboard.app import create_app

    class QuietHandler(serving.WSGIRequestHandler):
        def log_request(self, *_: Any, **__: Any) -> None:
            """An open page asks for news several times a second."""

    if not isinstance(port, numbers.Integral) or not 0 <= port <= 65_535:
        raise ValueError(f"port must be a whole number from 0 to 65535, not {port!r}")
    opened = existing_storage(storage)
    opened.studies()  # a storage that cannot be read is refused here, and not on a page
    try:  # Werkzeug would answer a port in use by ending the program
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise OSError(f"Cannot listen on port {port}: {cause}. Choose another port, or 0 for any free one") from None
    with listener:
        app = create_app(opened)
        return serving.make_server(_HOST, port, app, threaded=True, request_handler=QuietHandler, fd=listener.fileno())

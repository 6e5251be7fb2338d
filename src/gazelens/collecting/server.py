"""Serve until told to stop."""

import signal
import socket
from contextlib import suppress

import uvicorn

from gazelens.collecting.app import make_app
from gazelens.collecting.collection import Collection
from gazelens.errors import GazelensError


def listening(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise GazelensError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Try another --port."
        ) from error


def address_of(listener: socket.socket) -> str:
    """The server's URL. This machine is `localhost`: WebGazer warns about any other name."""
    host, port = listener.getsockname()[:2]
    if host in ("127.0.0.1", "::1", "0.0.0.0", "::"):
        host = "localhost"
    elif ":" in host:
        host = f"[{host}]"
    return f"http://{host}:{port}/"


def serve(collection: Collection, libraries: dict[str, bytes], listener: socket.socket) -> None:
    """There is no log of requests: it would hold readers' addresses and ids."""
    app = make_app(collection, libraries)
    config = uvicorn.Config(app, log_level="warning", access_log=False, timeout_graceful_shutdown=5)
    # uvicorn raises its signal again once it has stopped. The study must still be written then.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with collection.publishing(), suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])

"""Serve an experiment in the background."""

import errno
import socket
import threading

import uvicorn

from gazelens.collecting.app import make_app
from gazelens.collecting.experiment import Experiment
from gazelens.collecting.libraries import library_files
from gazelens.errors import GazelensError
from gazelens.options import spell


class Server:
    """Its thread has an event loop of its own, so it runs beside a notebook's."""

    def __init__(self, experiment: Experiment, host: str, port: int) -> None:
        listener = listening(host, port)
        try:
            app = make_app(experiment, library_files)
            experiment.publish()
        except BaseException:
            listener.close()
            raise
        self.address = address_of(listener)
        # There is no log of requests, because it would hold readers' addresses and ids.
        config = uvicorn.Config(
            app,
            log_config=None,
            log_level="warning",
            access_log=False,
            timeout_graceful_shutdown=5,
        )
        self._server = uvicorn.Server(config)

        def run() -> None:
            with listener, experiment.publishing():
                self._server.run([listener])

        self._thread = threading.Thread(target=run, daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def stop(self) -> None:
        """Requests that are under way are answered first."""
        self._server.should_exit = True
        self._thread.join()


def listening(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise GazelensError(f"{spell('port')} must be between 0 and 65535, but is {port}.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        option = spell("port" if error.errno in (errno.EADDRINUSE, errno.EACCES) else "host")
        raise GazelensError(
            f"The server cannot listen on {host}, port {port}: {error.strerror}. "
            f"Try another {option}."
        ) from error


def address_of(listener: socket.socket) -> str:
    """The server's URL. This machine is `localhost`: WebGazer warns about any other name."""
    host, port = listener.getsockname()[:2]
    if host in ("127.0.0.1", "::1", "0.0.0.0", "::"):
        host = "localhost"
    elif ":" in host:
        host = f"[{host}]"
    return f"http://{host}:{port}/"

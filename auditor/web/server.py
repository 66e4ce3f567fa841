"""The site on a socket."""

import logging
import socket
from collections.abc import Iterable
from contextlib import ExitStack
from threading import Lock
from typing import Self
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import waitress

from auditor.errors import UsageError
from auditor.files import PathLike
from auditor.reports.letterhead import Letterhead, read_letterhead
from auditor.store.database import Database, open_database
from auditor.store.engine import Location
from auditor.web.access import Access


class _DeferredApp:
    """The pages need pandas, which is slow to import, so they wait for the first request."""

    def __init__(self, database: Database, access: Access, firm: Letterhead) -> None:
        self._arguments = database, access, firm
        self._app: WSGIApplication | None = None
        self._making = Lock()

    def __call__(self, environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        with self._making:
            if self._app is None:
                from auditor.web.app import create_app

                self._app = create_app(*self._arguments)
        return self._app(environ, start)


class Viewer:
    """A read-only site. It listens from the moment it is made, and answers while `run` runs.

    Parameters
    ----------
    host, port
        Where to listen. Port 0 is any free one.
    token
        The password, which is needed off loopback.
    allowed_hosts
        Other names by which browsers reach the site, such as a proxy's.
    firm, db
        See `help(auditor)`.

    Examples
    --------
    >>> with auditor.Viewer(port=0) as viewer:
    ...     print(viewer.url)
    http://127.0.0.1:...
    """

    def __init__(
        self,
        host: str = "127.0.0.1",
        port: int = 8000,
        *,
        token: str | None = None,
        allowed_hosts: Iterable[str] = (),
        firm: PathLike | None = None,
        db: Location = None,
    ) -> None:
        access = Access.at(host, token, allowed_hosts)
        # Waitress's own messages quote what was asked for.
        logging.getLogger("waitress").setLevel(logging.CRITICAL)
        with ExitStack() as opened:
            database = opened.enter_context(open_database(db))
            app = _DeferredApp(database, access, read_letterhead(firm))
            listener = opened.enter_context(_listen(host, port))
            self._server = waitress.create_server(
                app, sockets=[listener], ident="auditor", max_request_body_size=1024
            )
            opened.callback(self._server.close)
            self._opened = opened.pop_all()
        name = f"[{host}]" if ":" in host else host
        self.url = f"http://{name}:{listener.getsockname()[1]}{access.root}/"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def run(self) -> None:
        """Says where the site is, and answers until Ctrl-C."""
        print(f"The viewer is at {self.url} until you interrupt it.", flush=True)
        self._server.run()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OverflowError as error:
        raise UsageError(f"A port is a number from 0 to 65535, not {port}.") from error
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise UsageError(f"The viewer cannot listen on port {port} of {host}: {cause}.") from error

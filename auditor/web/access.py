"""Who may look: the names that the site answers to, and its token or else its secret address.

The secret is a path and not a cookie, which a browser would also send to other users' ports.
"""

import ipaddress
from collections.abc import Iterable
from dataclasses import dataclass, field
from hmac import compare_digest
from secrets import token_hex
from typing import Self

from flask import Request
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import BadRequest, Forbidden, Unauthorized

from auditor.errors import UsageError

SHORTEST_TOKEN = 16
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Access:
    hosts: frozenset[str] | None
    """None where any name will do, because the token guards every page."""
    token: str | None = field(repr=False)
    root: str = field(repr=False)
    """The path under which the site lies. Without a token, it keeps out this machine's users."""

    @classmethod
    def at(cls, host: str, token: str | None, allowed_hosts: Iterable[str] = ()) -> Self:
        """The rules for a site that listens on `host`. Raises if they would leave it open."""
        names = [_bare(name) for name in allowed_hosts]
        if token and len(token) < SHORTEST_TOKEN:
            raise UsageError(f"The token must be at least {SHORTEST_TOKEN} characters long.")
        if outside := [name for name in (host, *names) if not token and not _is_loopback(name)]:
            raise UsageError(
                f"At {outside[0] or 'every address'} other machines could read people's records, "
                "so set a token in AUDITOR_TOKEN."
            )
        any_name = not names and not _is_loopback(host)
        hosts = None if any_name else frozenset([*_LOOPBACK_NAMES, host, *names])
        return cls(hosts, token or None, root="" if token else f"/{token_hex(16)}")

    def check(self, request: Request) -> None:
        # Another site can point its own name at this address, and so read us from a browser here.
        if self.hosts is not None and _bare(request.headers.get("Host", "")) not in self.hosts:
            raise BadRequest("The viewer does not answer to this name; --allow-host adds one.")
        if self.root and request.script_root != self.root:
            raise Forbidden("Open the whole address that the viewer gave when it started.")
        if self.token and not compare_digest(_offered_token(request).encode(), self.token.encode()):
            raise Unauthorized(
                "Give the token as the password, with any user name.",
                www_authenticate=WWWAuthenticate("basic", {"realm": "auditor", "charset": "UTF-8"}),
            )


def _offered_token(request: Request) -> str:
    """A browser's password or a script's bearer token. Never part of a URL, which gets logged."""
    offer = request.authorization
    return (offer.password or offer.token or "") if offer else ""


def _bare(host: str) -> str:
    """Without its port, or the brackets around an IPv6 address."""
    name, colon, port = host.lower().rpartition(":")
    has_port = colon and port.isdigit() and (":" not in name or name.endswith("]"))
    return (name if has_port else host.lower()).strip("[]")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"

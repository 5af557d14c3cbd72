"""Who may open the view. viser itself lets any web page connect to it."""

import ipaddress
import re
import secrets

from g1_model.errors import InputError

PAGE_HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    # viser's page runs whatever script its server sends, so it may reach no server but ours.
    # Nor may another page frame it, or keep a hold on its window, to steer the user's clicks.
    "Content-Security-Policy": (
        "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def is_loopback(name: str) -> bool:
    """Whether a host's name or address means this computer, whatever DNS may say."""
    try:
        return name == "localhost" or ipaddress.ip_address(name.strip("[]")).is_loopback
    except ValueError:
        return False


class Gate:
    """Checks requests to a server that listens on `address`.

    On loopback only this computer's names are served, which defeats DNS rebinding. Elsewhere
    any name may be right, so each path has to begin with a random key instead.

    Attributes:
        root: The page's path.
    """

    def __init__(self, address: str) -> None:
        self._key = "" if is_loopback(address) else f"/{secrets.token_urlsafe(16)}"
        self.root = f"{self._key}/"

    def admit(self, path: str, host: str, origin: str, websocket: bool) -> None:
        """Raise `InputError` unless a request with these headers may be served."""
        if self._key:
            if not secrets.compare_digest(ascii(path[: len(self._key)]), ascii(self._key)):
                raise InputError("open the whole address that the view printed, with its key")
        elif not is_loopback(re.sub(r":\d+$", "", host.lower())):
            raise InputError("open the view as 127.0.0.1 or localhost")
        if websocket and origin not in (f"http://{host}", f"https://{host}"):
            raise InputError("only the view's own page may connect to it")

    def route(self, path: str) -> str:
        """What follows the root in a path that was admitted."""
        return path.removeprefix(self._key).removeprefix("/")

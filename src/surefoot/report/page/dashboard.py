"""The study's page, served live on loopback to whoever has its token. It only reads."""

import json
import re
import secrets
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock
from typing import Any
from urllib.parse import parse_qsl

from surefoot.core.errors import SurefootError
from surefoot.core.study_event import Ticked
from surefoot.report.page.curves import running
from surefoot.report.page.render import document, plain, section_view, view
from surefoot.report.page.study import overview, trial_detail
from surefoot.runs.secrets import redact
from surefoot.store.lock import is_coordinated
from surefoot.study.study import Study

# Any port, so that an SSH tunnel works. A name that someone else's DNS points here does not match.
_OWN_HOST = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?", re.IGNORECASE)
_REFUSAL = "Open the whole address that `surefoot dashboard` printed, with its token"
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",  # the page states the rest, as the file does
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Dashboard(ThreadingHTTPServer):
    """Listens once it is made. Port 0 takes any that is free.

    Every request carries the token in its address. A cookie would not do: a browser sends it to each port of a host,
    and so to other users' servers.
    """

    def __init__(self, study: Study, port: int) -> None:
        self._study, self._reading = study, Lock()
        self.token = secrets.token_hex(24)
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise SurefootError(
                f"Cannot listen on port {port}: {error.strerror}. Choose another with --port."
            ) from None

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/?token={self.token}"

    def answer(self, path: str, since: str) -> tuple[str, str] | None:
        """The media type and body at a path. A `Study` serves one thread at a time."""
        with self._reading:
            if path == "/":
                return "text/html", document(overview(self._study), live=True)
            if path == "/changes":
                return "application/json", json.dumps(self._changes(since))
            asked = re.fullmatch(r"/trials/([0-9]{1,9})", path)
            trial = self._study.history.trials.get(int(asked[1])) if asked else None
            return ("application/json", json.dumps(plain(trial_detail(self._study, trial)))) if trial else None

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A tab that closes in the middle of a reply is no error."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def _changes(self, since: str) -> dict[str, Any]:
        """The page is built again only when more than time has passed, since the runs need this machine too."""
        study = self._study
        history, context = study.history, study.context
        active = history.ended is None and is_coordinated(context.layout)
        version = f"{len(history.events) - len(history.all(Ticked))}-{active:d}"
        now = section_view(running(history, context.layout) if active else None)
        return {"version": version, "running": now, "page": None if since == version else view(overview(study))}


class _Handler(BaseHTTPRequestHandler):
    server: Dashboard
    timeout = 60

    def do_GET(self) -> None:
        if not _OWN_HOST.fullmatch(self.headers.get("Host", "")):
            return self._send(HTTPStatus.FORBIDDEN, "text/plain", _REFUSAL)
        path, _, query = self.path.partition("?")
        asked = dict(parse_qsl(query))
        if not secrets.compare_digest(asked.get("token", "").encode(), self.server.token.encode()):
            return self._send(HTTPStatus.FORBIDDEN, "text/plain", _REFUSAL)
        try:
            found = self.server.answer(path, asked.get("since", ""))
        except SurefootError as error:
            return self._send(HTTPStatus.SERVICE_UNAVAILABLE, "text/plain", redact(str(error)))
        return (
            self._send(HTTPStatus.OK, *found) if found else self._send(HTTPStatus.NOT_FOUND, "text/plain", "Not found.")
        )

    def log_message(self, format: str, *args: Any) -> None:
        """A line for each poll would bury the address."""

    def _send(self, status: HTTPStatus, media: str, text: str) -> None:
        body = text.encode()
        self.send_response(status)
        for name, value in {"Content-Type": f"{media}; charset=utf-8", "Content-Length": len(body), **_HEADERS}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

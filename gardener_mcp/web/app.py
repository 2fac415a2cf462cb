"""How a request reaches its view or action, and how a failure becomes a page."""

import hmac
import html
import logging
import os
import secrets
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from python_multipart.exceptions import FormParserError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from gardener_mcp.background.catching_up import send_changes
from gardener_mcp.base import limits
from gardener_mcp.context import Context
from gardener_mcp.errors import (
    GardenerError,
    NotFoundError,
    RefusedError,
)
from gardener_mcp.policy.checks import shown
from gardener_mcp.web.assets import ASSET_PATHS, asset_routes
from gardener_mcp.web.forms import CSRF_FIELD, Done, Receipts
from gardener_mcp.web.guard import Guard, address_without_token
from gardener_mcp.web.pages import trash
from gardener_mcp.web.rendering import render
from gardener_mcp.web.routes import ACTIONS, VIEWS
from gardener_mcp.web.visit import Page, Visit, status_of

_TITLES_OF_READS = {400: "That address has a mistake", 404: "Nothing here"}
# In a form, each of a character's four bytes may take three.
_FIELD_BYTES = 12 * limits.CONTENT_CHARS
_MOST_FIELDS = 100


def viewer_app(context: Context, port: int, token: str, writer: Context | None = None) -> ASGIApp:
    """The viewer behind its guard, which asks for this launch token.

    Pages are read through `context`. Only a posted form reaches `writer`. Without a writer, the
    viewer takes no form.
    """
    if not context.read_only:
        raise RefusedError("The viewer's pages take only a store that is open read-only.")
    viewer = _Viewer(context, writer, receipt_cookie=f"gardener_receipt_{port}")
    writable_paths = frozenset(ACTIONS if writer else ())
    routes = [
        *asset_routes(),
        *(Route(path, viewer.write, methods=["POST"]) for path in writable_paths),
        Route("/{path:path}", viewer.read),
    ]
    app = Starlette(routes=routes)
    return Guard(
        app, port, token, public_paths=ASSET_PATHS, writable_paths=writable_paths, locked=_locked
    )


@dataclass(frozen=True)
class _Viewer:
    """One launch of the viewer, which answers the requests that the guard lets through."""

    reader: Context
    writer: Context | None
    receipt_cookie: str
    csrf: str = field(default_factory=lambda: secrets.token_hex(16))
    receipts: Receipts = field(default_factory=Receipts)
    # The second form of a double click must see what the first one wrote.
    one_at_a_time: threading.Lock = field(default_factory=threading.Lock)

    def read(self, request: Request) -> Response:
        visit = self._visit(self.reader, request)
        done = self.receipts.take(request.cookies.get(self.receipt_cookie, ""))
        try:
            answer = _view(visit)
            return render(answer, visit, done) if isinstance(answer, Page) else answer
        except Exception as error:
            status, message = _explain(error)
        title = _TITLES_OF_READS.get(status, "The store cannot be read")
        title = "Something went wrong" if status == 500 else title
        return render(Page("error", {"title": title, "message": message}, status), visit, done)

    async def write(self, request: Request) -> Response:
        try:
            posted = await request.form(
                max_files=limits.UPLOADS, max_fields=_MOST_FIELDS, max_part_size=_FIELD_BYTES
            )
        except (HTTPException, FormParserError, ClientDisconnect) as error:
            return self._unreadable(request, error)
        try:
            fields = {**posted, "files": posted.getlist("files")}
            return await run_in_threadpool(self._act, request, fields)
        finally:
            await posted.close()

    def _unreadable(self, request: Request, error: Exception) -> Response:
        cause = error.detail if isinstance(error, HTTPException) else "It is cut or malformed."
        message = (
            f"The form could not be read, so nothing was changed. {cause} "
            "Go back, and send it again with less in it."
        )
        page = Page("unsaved", {"message": message, "typed": ""}, 400)
        return render(page, self._visit(self.reader, request))

    def _act(self, request: Request, fields: Mapping[str, Any]) -> Response:
        """Run the form's action. If it fails, the page gives back what was typed."""
        assert self.writer is not None
        visit = self._visit(self.writer, request)
        try:
            self._check_csrf(fields.get(CSRF_FIELD))
            with self.one_at_a_time:
                answer = ACTIONS[visit.path](visit, fields)
            if not isinstance(answer, Done):
                return render(answer, visit)
            if unsent := send_changes(self.writer):
                answer = answer._replace(notices=(*answer.notices, unsent))
            return self._redirect(answer)
        except Exception as error:
            status, message = _explain(error)
        typed = fields.get("text")
        values = {"message": message, "typed": typed if isinstance(typed, str) else ""}
        return render(Page("unsaved", values, status), visit)

    def _check_csrf(self, given: object) -> None:
        if not hmac.compare_digest(str(given).encode(errors="replace"), self.csrf.encode()):
            raise RefusedError(
                "This form is not from this launch of the viewer. Open its page anew."
            )

    def _redirect(self, done: Done) -> Response:
        # `address` escapes for a page, and a header takes the address as it is.
        response = RedirectResponse(html.unescape(done.address), 303)
        key = self.receipts.keep(done)
        response.set_cookie(self.receipt_cookie, key, httponly=True, samesite="strict")
        return response

    def _visit(self, context: Context, request: Request) -> Visit:
        csrf = self.csrf if self.writer else None
        return Visit(context, request.scope["path"], dict(request.query_params), csrf)


def _explain(error: Exception) -> tuple[int, str]:
    """The status and the message for a failure. One that nobody expected is logged too."""
    if isinstance(error, GardenerError):
        return status_of(error), str(error)
    message = f"Unexpected {shown(error)}. Run `gardener-mcp doctor`."
    debugging = bool(os.environ.get("GARDENER_DEBUG"))
    logging.getLogger(__name__).error("%s", message, exc_info=error if debugging else None)
    return 500, message


def _view(visit: Visit) -> Page | Response:
    if visit.path not in VIEWS:
        raise NotFoundError(f"The viewer has no page {shown(visit.path)}.")
    try:
        return VIEWS[visit.path](visit)
    except NotFoundError:
        if page := trash.instead_of_missing(visit):
            return page
        raise


def _locked(request: Request) -> Response:
    """The page for a request without the launch token."""
    # A link from another site arrives without the cookie; one click from here brings it along.
    from_elsewhere = request.headers.get("sec-fetch-site") == "cross-site"
    onward = address_without_token(request) if from_elsewhere else None
    return render(Page("locked", {"onward": onward}, 403), None)

"""The viewer's routes, and how a failure becomes a page."""

import logging
import os
from collections.abc import Callable
from importlib.resources import files

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from gardener_mcp.context import Context
from gardener_mcp.errors import GardenerError, InvalidInputError, NotFoundError, RefusedError
from gardener_mcp.policy.checks import shown
from gardener_mcp.web.guard import Guard, address_without_token
from gardener_mcp.web.pages import (
    board,
    conversation,
    devices,
    entry,
    hints,
    history,
    overview,
    search,
    tools,
)
from gardener_mcp.web.rendering import render
from gardener_mcp.web.visit import Page, Visit

View = Callable[[Visit], Page]

VIEWS: dict[str, View] = {
    "/": overview.overview,
    "/search": search.search,
    "/entry": entry.entry,
    "/history": history.history,
    "/conversations": conversation.listing,
    "/conversation": conversation.from_start,
    "/handover": conversation.handover,
    "/tasks": board.board,
    "/hints": hints.hints,
    "/tools": tools.tools,
    "/sources": overview.sources,
    "/devices": devices.devices,
}
_ASSETS = {
    "/static/viewer.css": "text/css",
    "/static/viewer.js": "text/javascript",
    "/static/icon.svg": "image/svg+xml",
}
_FAILURES = {
    InvalidInputError: (400, "That address has a mistake"),
    NotFoundError: (404, "Nothing here"),
}


def viewer_app(context: Context, port: int, token: str) -> ASGIApp:
    """The viewer behind its guard, which asks for this launch token."""
    if not context.read_only:
        raise RefusedError("The viewer takes only a store that is open read-only.")
    routes = [
        *(Route(path, _asset(path, media_type)) for path, media_type in _ASSETS.items()),
        *(Route(path, _endpoint(context, view)) for path, view in VIEWS.items()),
        Route("/{unknown:path}", _endpoint(context, _unknown)),
    ]
    app = Starlette(routes=routes)
    return Guard(app, port, token, public_paths=frozenset(_ASSETS), locked=_locked)


def _asset(path: str, media_type: str) -> Callable[[Request], Response]:
    content = files(__package__).joinpath(path.removeprefix("/")).read_bytes()
    return lambda _: Response(content, media_type=media_type)


def _endpoint(context: Context, view: View) -> Callable[[Request], Response]:
    def respond(request: Request) -> Response:
        visit = Visit(context, request.scope["path"], dict(request.query_params))
        try:
            return render(view(visit), visit)
        except GardenerError as error:
            status, title = _FAILURES.get(type(error), (503, "The store cannot be read"))
            message = str(error)
        except Exception as error:
            message = f"Unexpected {shown(error)}. Run `gardener-mcp doctor`."
            status, title = 500, "Something went wrong"
            debugging = bool(os.environ.get("GARDENER_DEBUG"))
            logging.getLogger(__name__).error("%s", message, exc_info=debugging)
        return render(Page("error", {"title": title, "message": message}, status), visit)

    return respond


def _unknown(visit: Visit) -> Page:
    raise NotFoundError(f"The viewer has no page {shown(visit.path)}.")


def _locked(request: Request) -> Response:
    """The page for a request without the launch token."""
    # A link from another site arrives without the cookie; one click from here brings it along.
    from_elsewhere = request.headers.get("sec-fetch-site") == "cross-site"
    onward = address_without_token(request) if from_elsewhere else None
    return render(Page("locked", {"onward": onward}, 403), None)

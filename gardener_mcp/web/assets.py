"""The files that every page loads. They hold nothing private, so they need no launch token."""

from importlib.resources import files

from starlette.responses import Response
from starlette.routing import Route

# A later sheet overrides an earlier one.
_STYLES = (
    "base",
    "search",
    "overview",
    "prose",
    "history",
    "conversation",
    "tasks",
    "forms",
    "media",
)
_ASSETS = {
    "/static/viewer.css": ("text/css", [f"styles/{name}.css" for name in _STYLES]),
    "/static/viewer.js": ("text/javascript", ["viewer.js", "editing.js"]),
    "/static/icon.svg": ("image/svg+xml", ["icon.svg"]),
}
ASSET_PATHS = frozenset(_ASSETS)


def asset_routes() -> list[Route]:
    return [_route(path, media_type, parts) for path, (media_type, parts) in _ASSETS.items()]


def _route(path: str, media_type: str, parts: list[str]) -> Route:
    folder = files(__package__) / "static"
    content = b"\n".join(folder.joinpath(part).read_bytes() for part in parts)
    return Route(path, lambda _: Response(content, media_type=media_type))

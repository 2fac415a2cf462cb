"""An overview of the store that still answers when part of it is broken."""

import contextlib
from collections.abc import Iterator

from gardener_mcp.base.frozen import freeze
from gardener_mcp.context import Context
from gardener_mcp.describe import count
from gardener_mcp.entries import trash
from gardener_mcp.errors import ConfigError, StoreError
from gardener_mcp.files.kept import purged, standing
from gardener_mcp.models import Source
from gardener_mcp.policy.cloud_alerts import alert_file, count_alerts
from gardener_mcp.results import Status
from gardener_mcp.search import semantic
from gardener_mcp.sources import registry
from gardener_mcp.store.retrieval.conversations import count_live
from gardener_mcp.store.tables import observed, written
from gardener_mcp.version import __version__


def status(context: Context) -> Status:
    store, places = context.store, context.places
    entries = written.count_by_type(store.user)
    problems: list[str] = []
    sources: list[Source] = []
    allowed: list[str] = []
    in_trash = written.count_trash(store.user)
    conversations = None

    @contextlib.contextmanager
    def noting_problems() -> Iterator[None]:
        try:
            yield
        except (ConfigError, StoreError) as error:
            problems.append(str(error))

    with noting_problems():
        entries["shipped"] = sum(written.count_by_type(store.shipped).values())
    with noting_problems():
        entries["observed"] = observed.count(store)
        sources = registry.listing(context)
        conversations = count_live(store)
        in_trash += trash.count_observed(context)
    with noting_problems():
        allowed = sorted(context.config().run_allow)
    if context.caller.is_owner:
        problems += purged.problems(context)
    if alerts := count_alerts(places):
        problems.append(
            f"{alert_file(places)} lists {count(alerts, 'secret')} found in a cloud folder. "
            "Revoke each, remove it from its file, and then delete that list."
        )
    return Status(
        version=__version__,
        data_dir=str(places.data_dir),
        config=str(places.config),
        home=str(places.home),
        project=context.caller.project,
        entries=freeze(entries),
        trash=in_trash,
        disk_bytes=_disk_bytes(context),
        sources=tuple(sources),
        allowed_tools=tuple(allowed),
        semantic=semantic.status(context),
        problems=tuple(problems),
        conversations=conversations,
        kept=tuple(standing.listing(context)),
    )


def _disk_bytes(context: Context) -> int:
    total = 0
    for path in context.places.data_dir.rglob("*"):
        with contextlib.suppress(OSError):  # Journals come and go.
            total += path.stat().st_size if path.is_file() else 0
    return total

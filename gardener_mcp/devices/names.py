"""What devices are called. No two show under one name."""

import itertools
import platform
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable

from gardener_mcp.base import limits
from gardener_mcp.errors import InvalidInputError
from gardener_mcp.policy.checks import shown
from gardener_mcp.policy.secrets import mask
from gardener_mcp.store.tables.sharing import Peer

PATTERN = re.compile(rf"\w[\w .'’-]{{0,{limits.DEVICE_NAME_CHARS - 1}}}")
_ID_CHARS = 6


def checked(name: object) -> str:
    text = unicodedata.normalize("NFC", name).strip() if isinstance(name, str) else ""
    if mask(text).text != text:
        raise InvalidInputError("That name looks like a secret. Give one such as laptop.")
    if not PATTERN.fullmatch(text):
        raise InvalidInputError(
            f"{shown(name)} cannot name a device. Use up to {limits.DEVICE_NAME_CHARS} letters, "
            "digits, spaces, dots and hyphens, and start with a letter or digit, as in laptop."
        )
    return text


def of_this_host() -> str:
    words = re.findall(r"\w+", platform.node().partition(".")[0])
    return "-".join(words)[: limits.DEVICE_NAME_CHARS] or "device"


def free(wanted: str, others: Iterable[Peer]) -> str:
    """This name, with a number after it if a device that still takes part has it."""
    taken = {peer.name.casefold() for peer in others if not peer.has_left}
    numbered = (_ending_in(wanted, str(number)) for number in itertools.count(2))
    candidates = itertools.chain([wanted], numbered)
    return next(name for name in candidates if name.casefold() not in taken)


def by_id(peers: Iterable[Peer]) -> dict[str, str]:
    """The name under which each device shows.

    Two that join without seeing each other may choose the same. On every device the earlier keeps
    it, and the other has its id added. One that has left no longer lays claim to its name.
    """
    names: dict[str, str] = {}
    taken: set[str] = set()
    for peer in sorted(peers, key=lambda peer: (peer.joined, peer.id)):
        names[peer.id] = peer.name
        if peer.has_left:
            continue
        if peer.name.casefold() in taken:
            names[peer.id] = _ending_in(peer.name, peer.id[:_ID_CHARS])
        taken.add(peer.name.casefold())
    return names


def apart(peers: Collection[Peer]) -> dict[str, str]:
    """As `by_id`, for a list of devices, in which even one that has left needs its own name."""
    names = by_id(peers)
    uses = Counter(name.casefold() for name in names.values())
    for peer in peers:
        if peer.has_left and uses[peer.name.casefold()] > 1:
            names[peer.id] = _ending_in(peer.name, peer.id[:_ID_CHARS])
    return names


def _ending_in(name: str, ending: str) -> str:
    return f"{name[: limits.DEVICE_NAME_CHARS - len(ending) - 1]}-{ending}"

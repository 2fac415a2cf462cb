"""Replacing this device's files: to take out what was purged, and to fold small ones together."""

from collections.abc import Iterator, Mapping, Sequence

from gardener_mcp.devices import own_files
from gardener_mcp.devices.cargo import CargoOfText
from gardener_mcp.devices.folder.envelope import Letter, Packed
from gardener_mcp.devices.visit import Visit
from gardener_mcp.errors import InvalidInputError
from gardener_mcp.store.tables.sharing import FileState, OwnFile, SeenFile

_FEWEST_TO_FOLD = 8
_GROWTH = 4
"""A fold is at least so many times its oldest part, so each byte is rewritten only a few times."""


def cleanse(visit: Visit) -> None:
    """Replace our files that hold something which has been purged or excluded."""
    marks = _marks_now(visit)
    stale = [file for file in own_files.under_our_id(visit).values() if _is_stale(file, marks)]
    in_use = {file.id for file in own_files.live(visit)}
    for done, file in enumerate(stale):
        visit.progress("erasing from the folder", done, len(stale))
        if file.id not in in_use or not (letter := visit.open(file)):
            continue
        kept = _sifted(visit, letter)
        if kept == list(letter.parcels):
            _note_sifted(visit, file, marks, holds_erased=False)
        else:
            _replace(visit, [file], kept, marks)
        visit.check_time()


def inspect_others(visit: Visit) -> None:
    """Note which files of other devices hold something that is known here to be purged."""
    marks = _marks_now(visit)
    others = (file for file in visit.files.values() if file.device != visit.member.id)
    stale = [file for file in others if _is_stale(file, marks)]
    for done, file in enumerate(stale):
        visit.progress("looking for purged text", done, len(stale))
        if letter := visit.open(file):
            holds_erased = any(_holds_purged(visit, parcel) for parcel in letter.parcels)
            _note_sifted(visit, file, marks, holds_erased=holds_erased)


def _holds_purged(visit: Visit, parcel: Packed) -> bool:
    cargo = visit.cargoes.get(parcel.cargo)
    try:
        return isinstance(cargo, CargoOfText) and cargo.holds_purged(parcel.content)
    except InvalidInputError:
        return False  # The file is reported as unreadable.


def _marks_now(visit: Visit) -> dict[str, str]:
    return {name: cargo.erasure_mark() for name, cargo in visit.cargoes.items()}


def _is_stale(file: SeenFile, marks: Mapping[str, str]) -> bool:
    return any(mark != marks.get(cargo, mark) for cargo, mark in file.marks.items())


def _note_sifted(
    visit: Visit, file: SeenFile, marks: Mapping[str, str], *, holds_erased: bool
) -> None:
    noted = {cargo: marks.get(cargo) for cargo in file.marks}
    visit.save_file(file._replace(marks=noted, holds_erased=holds_erased))


def _sifted(visit: Visit, letter: Letter) -> list[Packed]:
    kept = []
    for parcel in letter.parcels:
        cargo = visit.cargoes.get(parcel.cargo)
        try:
            content = cargo.sifted(parcel.content) if cargo else parcel.content
        except InvalidInputError:
            content = parcel.content  # A newer release wrote it, and will sift it.
        if content is not None:
            kept.append(parcel._replace(content=content))
    return kept


def fold(visit: Visit) -> None:
    """Fold small files together until none is due."""
    while True:
        there = own_files.under_our_id(visit)
        usable = [file for file in own_files.live(visit) if _is_whole(there.get(file.id))]
        parts = [there[file.id] for file in next_fold(usable)]
        letters = [letter for part in parts if (letter := visit.open(part))]
        if not parts or len(letters) < len(parts):
            return
        parcels = [parcel for letter in letters for parcel in letter.parcels]
        _replace(visit, parts, parcels, _common_marks(parts))
        visit.check_time()


def _is_whole(file: SeenFile | None) -> bool:
    """Whether it is on this disk, and the store has all that it holds."""
    return file is not None and file.state == FileState.DONE


def next_fold(files: Sequence[OwnFile]) -> Sequence[OwnFile]:
    """Which of these files, in the order of their numbers, are to become one. Mostly none."""
    *closed, growing = _stretches(files)
    for stretch in closed:
        if len(stretch) > 1:
            return stretch
    for start in range(len(growing) - _FEWEST_TO_FOLD + 1):
        tail = growing[start:]
        if sum(file.size for file in tail) >= _GROWTH * tail[0].size:
            return tail
    return ()


def _stretches(files: Sequence[OwnFile]) -> Iterator[list[OwnFile]]:
    """Cut the files into runs of unbroken numbers, each of which would fit into one file."""
    stretch: list[OwnFile] = []
    size = 0
    for file in files:
        follows = not stretch or file.first == stretch[-1].last + 1
        if not follows or size + file.size > own_files.FULL_BYTES:
            yield stretch
            stretch, size = [], 0
        stretch.append(file)
        size += file.size
    yield stretch


def _common_marks(parts: Sequence[SeenFile]) -> dict[str, str | None]:
    marks: dict[str, str | None] = {}
    for part in parts:
        for cargo, mark in part.marks.items():
            marks[cargo] = mark if marks.get(cargo, mark) == mark else None
    return marks


def _replace(
    visit: Visit, old: Sequence[SeenFile], parcels: list[Packed], marks: Mapping[str, str | None]
) -> None:
    new = own_files.write(visit, parcels, marks, covering=(old[0].first, old[-1].last))
    if all(map(_is_whole, old)):
        own_files.give_receipts(visit, new, parcels)
    own_files.remove_retired(visit)

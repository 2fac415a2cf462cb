"""Which folders, here and on other devices, are clones of one repository, and so one project.

Work that has no clone here waits under a label, and is moved to the first clone that is seen.
Further clones then belong to that project, as worktrees do.
"""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from gardener_mcp.base import checkouts
from gardener_mcp.base.paths import is_local_folder, is_same_path, path_key
from gardener_mcp.errors import StoreError
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import project_marks, relocation
from gardener_mcp.store.tables.project_marks import Clone

_ELSEWHERE = "elsewhere:"
_PATIENCE_SECONDS = 0.5


def label_for(id: str, remote: str | None, root: str | None, name: str) -> str:
    """The project of work that has no clone here. It ends in a name, and is no path."""
    return remote or f"{_ELSEWHERE}{(root or id)[:8]}/{name}"


def is_label(project: str | None) -> bool:
    return project is not None and project.startswith((checkouts.REMOTE, _ELSEWHERE))


def meet(one: Clone, other: Clone) -> bool:
    """Whether two are of one repository: by remote if both have one, else by first commit."""
    if one.remote and other.remote:
        return one.remote == other.remote
    return one.root is not None and one.root == other.root


def _fellows(clone: Clone, known: Iterable[Clone]) -> list[Clone]:
    """The others of its repository. A first commit never leads from one remote to another."""
    others = [other for other in known if other.id != clone.id]
    found = [other for other in others if meet(clone, other)]
    if clone.remote:
        foreign = {other.project for other in others if other.remote not in (None, clone.remote)}
        return [other for other in found if other.remote or other.project not in foreign]
    if len({other.remote for other in found if other.remote}) <= 1:
        return found
    # Of several forks it could be any. It stays with the one that it has joined, if it has.
    forks = {other.project for other in found if other.remote}
    return [
        other for other in found if other.project == clone.project or other.project not in forks
    ]


def _is_present(clone: Clone) -> bool:
    return not clone.is_moved and is_local_folder(clone.seen_as)


def _is_away(clone: Clone) -> bool:
    """Whether it is on another device. So may a folder be that a restored store remembers."""
    return not is_local_folder(clone.seen_as)


def own_clone(known: Iterable[Clone], folder: str) -> Clone | None:
    """What was last seen of a folder here."""
    seen = (clone for clone in known if is_same_path(clone.seen_as, folder))
    return next((clone for clone in seen if not clone.is_moved), None)


def look_at(folder: str, known: list[Clone], *, with_root: bool) -> Clone:
    """A folder as it is now. It keeps its id until it has another remote or first commit."""
    before = own_clone(known, folder)
    name = os.path.basename(folder.replace("\\", "/").rstrip("/"))
    new = Clone(os.urandom(8).hex(), None, None, name, folder, folder, folder)
    shared = checkouts.git_folder_of_project(folder)
    if shared is None:
        return before or new
    clone = before or new
    remote, root, stamp = checkouts.remote_of(shared), clone.root, clone.stamp
    has_other_remote = bool(clone.remote and remote and remote != clone.remote)
    if has_other_remote or (with_root and stamp != _stamp(shared, root)):
        root = checkouts.first_commit(shared)
        stamp = _stamp(shared, root or clone.root)
    has_other_root = bool(clone.root and root and root != clone.root)
    if has_other_remote or (has_other_root and not (remote and clone.remote)):
        return new._replace(remote=remote, root=root, stamp=stamp)
    return clone._replace(remote=clone.remote or remote, root=clone.root or root, stamp=stamp)


def _stamp(shared: Path, root: str | None) -> str:
    """Changes when git may name another first commit: in a new clone, or where it named none."""
    names = ("config",) if root else ("config", "shallow", "logs/HEAD")
    return checkouts.signature_of(shared, names)


def placed(clone: Clone, known: list[Clone]) -> list[Clone]:
    """All that is known, with this clone added or renewed, and each in the right project."""
    before = own_clone(known, clone.seen_as) if not is_label(clone.seen_as) else None
    if before and before.id != clone.id:
        known = _without_claim(before, clone, known)
    by_id = {each.id: each for each in known} | {clone.id: clone}
    if clone.is_moved:
        return list(by_id.values())
    fellows = _fellows(clone, by_id.values())
    moved = [each for each in fellows if each.is_moved]
    if moved and is_label(clone.seen_as) and is_label(clone.project):
        by_id[clone.id] = clone._replace(project=moved[-1].project, is_moved=True)
        return list(by_id.values())
    # What the owner moved to one clone of its repository belongs to the others too.
    folders = {each.seen_as for each in (clone, *fellows) if _is_present(each)}
    ids = {clone.id, *(each.id for each in fellows if not each.is_moved or each.project in folders)}
    ids -= {each.id for each in moved if not is_label(each.seen_as)}
    group = [each for each in by_id.values() if each.id in ids]
    if not any(map(_is_away, group)):
        return list(by_id.values())  # Two clones stay two projects until another device has a part.
    home, left = _home(group), {each.project for each in group}
    return [
        each._replace(project=home) if each.project in left else each for each in by_id.values()
    ]


def _without_claim(before: Clone, now: Clone, known: list[Clone]) -> list[Clone]:
    """A folder has become another repository, or the same one has got a new address."""
    is_renamed = before.root is not None and before.root == now.root
    changed = []
    for each in known:
        if is_renamed and each.id == before.id:
            each = each._replace(is_moved=True)
        elif not is_renamed and (each.id == before.id or each.project == before.seen_as):
            is_here = each.id != before.id and not is_label(each.seen_as)
            place = each.seen_as if is_here else label_for(*each[:4])
            each = each if each.is_moved else each._replace(seen_as=place, project=place)
        changed.append(each)
    return changed


def _home(group: list[Clone]) -> str | None:
    """The project for the clones of one repository: the one that has its work, if that is here."""
    holders = {each.project for each in group if is_label(each.seen_as)}

    def rank(clone: Clone) -> tuple[bool, ...]:
        is_here = not is_label(clone.seen_as)
        return _is_present(clone), is_here, is_here and clone.seen_as in holders, bool(clone.remote)

    best = max(group, key=rank)
    return label_for(*best[:4]) if is_label(best.seen_as) else best.seen_as


def record(store: Store, clone: Clone) -> Clone:
    """Keep what was seen or heard of a clone, and gather its repository's work in one project."""
    known = project_marks.load(store)
    if placed(clone, known) != known:
        with store.user.write():
            before = project_marks.load(store)
            if not is_label(clone.seen_as):
                # Another process may have been first to give this folder its id.
                rival = own_clone(before, clone.seen_as)
                if rival and rival not in known:
                    clone = rival
            earlier, known = {each.id: each for each in before}, placed(clone, before)
            project_marks.save(store, [each for each in known if each != earlier.get(each.id)])
    recorded = next(each for each in known if each.id == clone.id)
    _gather(store, known, recorded.project)
    return recorded


def _gather(store: Store, known: list[Clone], project: str | None) -> None:
    """Move to a project what still lies under its labels and further clones.

    Looking each time also catches what was stored meanwhile, or left by a process that was killed.
    """
    for place in sorted(relocation.holding_rows(store, _outposts(known, project))):
        if is_label(place) or _home_of(known, place) == project:
            relocation.move_project(store, place, project, with_folders=not is_local_folder(place))


def _outposts(known: list[Clone], project: str | None) -> set[str]:
    """The other names under which a project's work may have been stored."""
    places = set()
    for clone in known:
        if clone.project == project and is_label(clone.seen_as):
            # It may have been heard of before it had a remote, or a commit.
            stages = ((None, None), (None, clone.root), (clone.remote, clone.root))
            places |= {label_for(clone.id, remote, root, clone.name) for remote, root in stages}
        elif clone.project == project and not clone.is_moved:
            places.add(clone.seen_as)
    return places - {clone.project for clone in known}


def _home_of(known: list[Clone], folder: str) -> str | None:
    """The project of a folder, which is another folder only for a further clone."""
    own = own_clone(known, folder)
    if own is None or own.project == own.seen_as:
        return folder
    return look_at(folder, known, with_root=not own.remote).project


def homes(store: Store) -> dict[str | None, str | None]:
    """For each further clone here, the project that it belongs to."""
    known = project_marks.load(store)
    further = (each for each in known if _is_present(each) and each.project != each.seen_as)
    return {path_key(each.seen_as): _home_of(known, each.seen_as) for each in further}


def adopt(store: Store, folder: str) -> str:
    """The project of a repository's folder, with any work from other devices moved into it.

    It never fails. If the store cannot be written now, the answer is where that work still lies.
    """
    try:
        known = project_marks.load(store) if store.exists else []
        clone = _worth_recording(folder, known)
        if clone is None:
            return folder
        if not (store.read_only or any(file.is_in_transaction for file in store.databases)):
            with (
                contextlib.suppress(StoreError),
                store.user.waiting_at_most(_PATIENCE_SECONDS),
                store.observed.waiting_at_most(_PATIENCE_SECONDS),
            ):
                return record(store, clone).project or folder
        known = placed(clone, known)
        project = next(each.project for each in known if each.id == clone.id) or folder
        filled = relocation.holding_rows(store, {project, *_outposts(known, project)})
        # Its own entries would be hidden by a label, so it must have none.
        return project if project in filled else min(filled, default=project)
    except StoreError:
        return folder


def _worth_recording(folder: str, known: list[Clone]) -> Clone | None:
    """The folder as it is now, if it may have to do with a clone on another device."""
    elsewhere = list(filter(_is_away, known))
    if not elsewhere or checkouts.git_folder_of_project(folder) is None:
        return None
    clone = look_at(folder, known, with_root=False)
    is_waiting_by_root = any(
        each.root and is_label(each.project) and not each.remote for each in elsewhere
    )
    if is_waiting_by_root or (not clone.remote and any(each.root for each in elsewhere)):
        return look_at(folder, known, with_root=True)  # Recorded, so that git is asked only once.
    is_of_note = own_clone(known, folder) or any(meet(clone, each) for each in elsewhere)
    return clone if is_of_note else None


def is_any_elsewhere(store: Store) -> bool:
    """Whether a new clone may have work to adopt."""
    return any(map(_is_away, project_marks.load(store)))


def has_joined(store: Store, place: str, project: str | None) -> bool:
    """Whether a folder or a label has become part of this other project."""
    return any(is_same_path(place, each) for each in _outposts(project_marks.load(store), project))


def called(store: Store, name: str) -> set[str]:
    """The labels of the work whose folder has this name on another device."""
    namesakes = (each for each in project_marks.load(store) if is_same_path(each.name, name))
    return {each.project for each in namesakes if each.project and is_label(each.project)}

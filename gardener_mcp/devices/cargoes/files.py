"""The cargo `files`: the bytes of absorbed files. A parcel is a line of JSON and then one piece."""

from collections.abc import Collection, Iterable, Iterator
from functools import partial
from typing import Annotated

from pydantic import BaseModel, Field

from gardener_mcp.base import limits
from gardener_mcp.context import Context
from gardener_mcp.devices import debts
from gardener_mcp.devices.cargo import Intake, Parcel
from gardener_mcp.devices.cargoes.records import Count, Digest, parsed
from gardener_mcp.devices.projects import ProjectMark, Projects
from gardener_mcp.errors import InvalidInputError
from gardener_mcp.files.absorb import MEGABYTE
from gardener_mcp.store.tables import blobs, pieces


class _Piece(BaseModel):
    sha256: Digest
    size: Count
    """Of the whole file."""
    position: Count
    projects: Annotated[list[ProjectMark | None], Field(min_length=1)]
    """Of the entries that hold the file, so that a device which keeps them out does not wait."""


class FilesCargo:
    """Bytes are stored only once an entry here refers to them, so purged ones never are."""

    name = "files"

    def __init__(self, context: Context) -> None:
        self._context, self._store = context, context.store
        self.database = context.store.user

    def start(self) -> None:
        pieces.mark_unsent(self._store)

    def stop(self) -> None:
        with self.database.write():
            pieces.mark_unsent(self._store)
            pieces.drop_arrived(self._store)

    def parcels(self) -> Iterator[Parcel]:
        projects = Projects(self._context)
        for blob in pieces.unsent(self._store, limits.SHARED_FILE_BYTES):
            places = self._projects_that_send(projects, blob.sha256)
            if not (places and blobs.is_intact(self._store, blob.sha256)):
                continue
            marks = list(map(projects.mark_of, places))
            for position, piece in pieces.unsent_of(self._store, blob):
                head = _Piece(sha256=blob.sha256, size=blob.size, position=position, projects=marks)
                only_this = range(position, position + 1)
                mark_sent = partial(pieces.mark_sent, self._store, blob.sha256, only_this)
                yield Parcel(_packed(head, piece), mark_sent)

    def _projects_that_send(self, projects: Projects, sha256: str) -> list[str | None]:
        holding = blobs.projects_holding(self._store, sha256)
        return [project for project in holding if not projects.is_excluded(project)]

    def take_in(self, content: bytes, sender: str) -> Intake:
        head, piece = self._unpacked(content)
        if head.size > limits.SHARED_FILE_BYTES:
            return Intake(refused=(f"A file is over {limits.SHARED_FILE_BYTES:,} bytes.",))
        is_kept_out = all(map(Projects(self._context).keeps_out, head.projects))
        with self.database.write():
            if blobs.find(self._store, head.sha256):
                pieces.mark_sent(self._store, head.sha256, range(head.position, head.position + 1))
                return Intake()
            if not blobs.holders(self._store, head.sha256):
                return Intake(waits=not is_kept_out)
            count = pieces.count_for(head.size)
            if count == 1:
                return self._keep(head, [piece])
            if pieces.add_arrived(self._store, head.sha256, head.position, piece) < count:
                return Intake()
            return self._keep(head, pieces.arrived(self._store, head.sha256))

    def _keep(self, head: _Piece, chunks: Iterable[bytes]) -> Intake:
        with blobs.stage(self._store, chunks) as staged:
            pieces.drop_arrived(self._store, head.sha256)
            if staged.sha256 != head.sha256:
                return Intake(refused=("The bytes of a file do not have its hash.",))
            blobs.keep(self._store, staged, self._context.config().files_inline_mb * MEGABYTE)
        pieces.mark_sent(self._store, head.sha256, range(pieces.count_for(staged.size)))
        return Intake(changes=1)

    def finish_intake(self) -> None:
        """Nothing is put off."""

    def sifted(self, content: bytes) -> bytes | None:
        head, piece = self._unpacked(content)
        projects = Projects(self._context)
        if not (places := self._projects_that_send(projects, head.sha256)):
            self.count_as_unsent([head.sha256])
            if blobs.find(self._store, head.sha256):  # Otherwise it was purged.
                debts.note(self._context, self.name, [head.sha256])
            return None
        if not any(map(projects.keeps_out, head.projects)):
            return content
        head.projects = list(map(projects.mark_of, places))
        return _packed(head, piece)

    def count_as_unsent(self, digests: Collection[str]) -> None:
        with self.database.write():
            for sha256 in digests:
                pieces.mark_unsent(self._store, sha256)

    def erasure_mark(self) -> str:
        return f"{blobs.erasures(self._store)} {Projects(self._context).exclusions_mark()}"

    def _unpacked(self, content: bytes) -> tuple[_Piece, bytes]:
        line, _, piece = content.partition(b"\n")
        head = parsed(_Piece, line, self.name)
        length = min(head.size - head.position * blobs.CHUNK_BYTES, blobs.CHUNK_BYTES)
        if head.position >= pieces.count_for(head.size) or len(piece) != length:
            raise InvalidInputError("A parcel of files has not the length that it states.")
        return head, piece


def _packed(head: _Piece, piece: bytes) -> bytes:
    return b"\n".join([head.model_dump_json().encode(), piece])

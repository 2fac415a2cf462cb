"""The zip archive of an Office, OpenDocument or EPUB file, whose members are called parts."""

import posixpath
import re
from io import BytesIO
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from defusedxml.ElementTree import fromstring

from gardener_mcp.extract.result import DAMAGED, UnreadableError
from gardener_mcp.extract.retouching import Retoucher

# Pictures, films, fonts, macros, caches and embedded files can be huge, and are not read.
_WITHOUT_TEXT = re.compile(
    r"(^|/)(embeddings/|ObjectReplacements/|vbaProject|calcChain|pivotCacheRecords)"
    r"|(^|/)(media|Pictures)/(?!.*\.x?html?$)"
    r"|\.(png|jpe?g|gif|webp|tiff?|bmp|[ew]mf|svg|mp[34]|m4[av]|mov|wav|avi|[ot]tf|odttf|woff2?"
    r"|fntdata|data|pdf)$",
    re.IGNORECASE,
)
_HEAD_BYTES = 65536


class Package:
    """The parts of a document that may hold text."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        members = [m for m in archive.infolist() if not _WITHOUT_TEXT.search(m.filename)]
        self.names = frozenset(member.filename for member in members)
        self.unpacked_bytes = sum(member.file_size for member in members)
        self._retoucher = Retoucher(self.names, self._stored)

    def head(self, name: str) -> bytes:
        """The first bytes of a part; empty if there is no such part."""
        if name not in self.names:
            return b""
        with self._archive.open(name) as member:
            return member.read(_HEAD_BYTES)

    def matching(self, pattern: str) -> list[str]:
        """The names that fit a regular expression, with `sheet2` before `sheet10`."""
        names = (name for name in self.names if re.fullmatch(pattern, name))
        return sorted(names, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(9), name))

    def read(self, name: str) -> bytes:
        """A part, retouched. Empty if there is no such part."""
        return self._retoucher.retouched(name, self._stored(name))

    def parse(self, name: str) -> Element:
        return fromstring(self.read(name))

    def links(self, name: str) -> dict[str, str]:
        """The parts that the part `name` refers to, by relationship id."""
        folder, filename = posixpath.split(name)
        listing = f"{folder}/_rels/{filename}.rels"
        if listing not in self.names:
            return {}
        parts = {}
        for link in self.parse(listing):
            target = posixpath.join(folder, link.attrib["Target"])
            parts[link.attrib["Id"]] = posixpath.normpath(target).lstrip("/")
        return parts

    def repacked(self, replacements: dict[str, bytes]) -> bytes:
        """A new archive of the retouched parts, for a library that takes a whole file."""
        packed = BytesIO()
        with ZipFile(packed, "w") as archive:
            for name in sorted(self.names):
                part = replacements.get(name) or self.read(name)
                if name.endswith(".xml") and b"<!ENTITY" in part:  # As `parse` refuses them.
                    raise UnreadableError(DAMAGED)
                archive.writestr(name, part)
        return packed.getvalue()

    def _stored(self, name: str) -> bytes:
        return self._archive.read(name) if name in self.names else b""

"""Making files for the tests of absorbing and syncing."""

import contextlib
import hashlib
import os
import re
import time
from pathlib import Path

from gardener_mcp.search.engine import find

DOCUMENTS = Path(__file__).parents[1] / "fixtures" / "documents"


def drop(path, data):
    """Save a file that was finished a while ago, so that a sync need not wait for it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _write(path, [data.encode() if isinstance(data, str) else data])
    return path


def large_file(path, megabytes):
    """Like the two below, it returns the hash of what it wrote."""
    block = os.urandom(10**6 - 4)
    return _write(path, (number.to_bytes(4) + block for number in range(megabytes)))


def large_log(path, megabytes):
    return _write(path, ["Größe ok\r\n".encode("cp1252") * 10**5] * megabytes)


def large_pdf(path, megabytes):
    """A page for each megabyte, with a line of text and an image."""
    image = b"/Subtype/Image/Width 1000/Height 1000/ColorSpace/DeviceGray/BitsPerComponent 8"
    pixels = os.urandom(10**6)

    def stream(head, data):
        return b"<<%s/Length %d>>stream\n%s\nendstream" % (head, len(data), data)

    def objects():
        kids = b" ".join(b"%d 0 R" % (4 + 3 * page) for page in range(megabytes))
        yield b"<</Type/Catalog/Pages 2 0 R>>"
        yield b"<</Type/Pages/MediaBox[0 0 600 800]/Count %d/Kids[%s]>>" % (megabytes, kids)
        yield b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"
        for page in range(megabytes):
            resources = b"/Resources<</Font<</F 3 0 R>>/XObject<</I %d 0 R>>>>" % (6 + 3 * page)
            yield b"<</Type/Page/Parent 2 0 R/Contents %d 0 R%s>>" % (5 + 3 * page, resources)
            yield stream(b"", b"/I Do BT /F 12 Tf 50 700 Td (page %d) Tj ET" % page)
            yield stream(image, pixels)

    return _write(path, pdf_of(objects()))


def pdf_of(objects):
    """The pieces of a PDF file with these objects, of which the first is the catalogue."""
    header = b"%PDF-1.4\n"
    yield header
    offset, table = len(header), [b"0000000000 65535 f \n"]
    for number, body in enumerate(objects, 1):
        piece = b"%d 0 obj\n%s\nendobj\n" % (number, body)
        yield piece
        table.append(b"%010d 00000 n \n" % offset)
        offset += len(piece)
    yield b"xref\n0 %d\n%s" % (len(table), b"".join(table))
    yield b"trailer<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF" % (len(table), offset)


def _write(path, pieces):
    with path.open("wb") as file:
        file.writelines(pieces)
    os.utime(path, (time.time() - 60,) * 2)
    return sha256_of(path)


def sha256_of(path):
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def found(context, query):
    return [hit.name for hit in find(context, query) if hit.author != "gardener-mcp"]


def watched_inodes():
    """The inodes on which this process has an inotify watch. Linux only."""
    inodes = set()
    for info in Path("/proc/self/fdinfo").iterdir():
        with contextlib.suppress(OSError):
            found = re.findall(r"^inotify .*? ino:(\w+)", info.read_text(encoding="ascii"), re.M)
            inodes.update(int(inode, 16) for inode in found)
    return inodes

"""Text from a saved e-mail: its headers, its body and its attachments."""

import codecs
from collections.abc import Callable, Iterator
from email import message_from_bytes, policy
from email.message import MIMEPart

from gardener_mcp.base.decoding import decode_text
from gardener_mcp.extract.webpage import read_html

_HEADERS = ("From", "To", "Cc", "Date", "Subject")

ReadAttachment = Callable[[bytes, str], str]


def read_mail(data: bytes, read_attachment: ReadAttachment) -> Iterator[str]:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in data[:2]:
        data = decode_text(data).encode("utf-8")
    data = data.removeprefix(codecs.BOM_UTF8).lstrip()
    return _read_message(message_from_bytes(data, policy=policy.default), read_attachment)


def _read_message(message: MIMEPart, read_attachment: ReadAttachment) -> Iterator[str]:
    raw = {name.title(): str(value) for name, value in message.raw_items()}
    for name in _HEADERS:
        if name in raw:
            # Headers should be ASCII, but mail programs also write raw bytes there.
            value = decode_text(raw[name].encode("utf-8", "surrogateescape")).replace("\n", "")
            yield f"{name}: {policy.default.header_factory('Subject', value)}"
    yield ""
    yield from _read_part(message, read_attachment)


def _read_part(part: MIMEPart, read_attachment: ReadAttachment) -> Iterator[str]:
    kind = part.get_content_type()
    children = list(part.iter_parts())
    if kind == "multipart/alternative":
        # The plain version is sometimes only "view this mail in your browser".
        versions = ("\n".join(_read_part(child, read_attachment)) for child in children)
        yield max(versions, key=lambda text: len(text.split()), default="")
    elif children:
        read = _read_message if kind == "message/rfc822" else _read_part
        for child in children:
            yield from read(child, read_attachment)
    elif isinstance(payload := part.get_payload(decode=True), bytes):
        if filename := part.get_filename():
            yield f"\n## Attachment: {filename}"
        if kind == "text/html":
            yield read_html(payload, part.get_content_charset())
        elif kind == "text/plain" and (not filename or part.get_content_charset()):
            yield decode_text(payload, part.get_content_charset())
        elif kind != "text/css":
            yield read_attachment(payload, filename or "")

"""Text from a saved e-mail: its headers, its body and its attachments."""

from collections.abc import Callable, Iterator
from email import message_from_bytes, policy
from email.message import MIMEPart

from gardener_mcp.base.decoding import decode_text, wide_encoding
from gardener_mcp.extract.webpage import read_html

_HEADERS = ("From", "To", "Cc", "Date", "Subject")
_HEAD_BYTES = 256

ReadAttachment = Callable[[bytes, str], str]


def read_mail(data: bytes, read_attachment: ReadAttachment) -> Iterator[str]:
    """The lines of a mail. `read_attachment` gives the text of a file, from its bytes and name."""
    # The parser takes ASCII headers at the very start, and each part has an encoding of its own.
    encoding = wide_encoding(data[:_HEAD_BYTES]) or "utf-8-sig"
    data = data.decode(encoding, "surrogateescape").encode("utf-8", "surrogateescape").lstrip()
    return _read_message(message_from_bytes(data, policy=policy.default), read_attachment)


def _read_message(message: MIMEPart, read_attachment: ReadAttachment) -> Iterator[str]:
    raw = {name.title(): str(value) for name, value in message.raw_items()}
    for name in _HEADERS:
        if name in raw:
            # Headers should be ASCII, but mail programs also write raw bytes there.
            value = decode_text(raw[name].encode("utf-8", "surrogateescape")).replace("\n", "")
            # Parsed as a subject, any header has its =?utf-8?...?= words spelled out.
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

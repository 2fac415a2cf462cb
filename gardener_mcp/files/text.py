"""A file's text as it is stored: extracted, masked, and with the reasons for what is missing."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from gardener_mcp.context import Context
from gardener_mcp.extract.document import extract_text
from gardener_mcp.policy.cloud_alerts import report_cloud_secrets
from gardener_mcp.policy.secrets import Masked


class FileText(NamedTuple):
    content: str
    problem: str | None
    secret_families: tuple[str, ...]
    left_the_machine: bool

    def notices(self) -> Iterator[str]:
        if self.left_the_machine:
            yield "It is in a cloud folder, so that secret has left this machine. Replace it."
        if self.problem:
            sentence = f"{self.problem[0].upper()}{self.problem[1:]}."
            yield sentence if self.content else f"{sentence} It is found by its name."


def file_text(
    context: Context, original: Path, mask: Callable[[str], Masked], copy: Path | None = None
) -> FileText:
    """Extract a file's text, from `copy` if that is given, and pass it through `mask`."""
    text = text_of_copy(copy or original, original.name, mask)
    families = text.secret_families
    left_the_machine = bool(families) and bool(
        report_cloud_secrets(context.places, str(original), families, context.now())
    )
    return text._replace(left_the_machine=left_the_machine)


def text_of_copy(copy: Path, filename: str, mask: Callable[[str], Masked]) -> FileText:
    """As `file_text`, for a file of which only the name and the bytes are known."""
    extracted = extract_text(copy, filename)
    content, families = mask(extracted.text)
    return FileText(content, extracted.problem, families, left_the_machine=False)

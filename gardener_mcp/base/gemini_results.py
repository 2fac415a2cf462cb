"""A tool's result as Gemini CLI words it, in its transcripts and to its hooks alike."""

import re

_AFTER_OUTPUT = re.compile(r"(Exit Code|Signal|Error|Background PIDs|Process Group PGID): (.*)")
_BEFORE_OUTPUT = re.compile(r"^(?:Output|Stdout): (?:\(empty\))?", re.MULTILINE)
_STATUS = re.compile(r"-?\d{1,10}")


def unwrapped(output: str) -> str:
    """A result without its wrapping, and without what hooks have added to it."""
    while output.endswith("</hook_context>") and "<hook_context>" in output:
        output = output.rpartition("<hook_context>")[0].rstrip()
    return output.removeprefix("<untrusted_context>").removesuffix("</untrusted_context>").strip()


def status_and_output(output: str) -> tuple[int | None, str]:
    """Take apart a command's result. Labelled lines follow the output, and omit a status of 0."""
    labelled: dict[str, str] = {}
    while True:
        rest, _, last_line = output.rpartition("\n")
        found = _AFTER_OUTPUT.fullmatch(last_line)
        if not found or found[1] in labelled:
            break
        if found[1] == "Error" and found[2] != "(none)":  # The command may have printed this.
            break
        labelled[found[1]], output = found[2], rest
    printed = _BEFORE_OUTPUT.split(output, maxsplit=1)[-1]
    status = labelled.get("Exit Code", "0")
    was_signalled = labelled.get("Signal", "(none)") not in ("(none)", "0")
    return int(status) if _STATUS.fullmatch(status) and not was_signalled else None, printed

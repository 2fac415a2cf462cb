"""Reading commands and plans out of the JavaScript in which code mode calls its tools."""

import re
from typing import NamedTuple

_STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\]|\\.)*+`"""
# Other strings and comments are matched only to pass over what they hold, such as a patch.
_PIECE = re.compile(
    rf"""["']?\b(?P<name>cmd|step|status)["']?\s*[:=]\s*(?P<value>{_STRING})(?!\s*[+.])"""
    rf"|\btools\.(?P<tool>\w+)|{_STRING}|//[^\n]*",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}


class Script(NamedTuple):
    commands: list[str]
    steps: list[dict[str, str]]


def read_script(source: str) -> Script:
    """What a script spells out. What it computes is known only once Codex has logged it."""
    values: dict[str, list[str]] = {"cmd": [], "step": [], "status": []}
    tools = set()
    for piece in _PIECE.finditer(source):
        if piece["tool"] == "update_plan" and "update_plan" in tools:
            values.update(step=[], status=[])
        tools.add(piece["tool"])
        literal = piece["value"]
        if literal and not (piece["name"] == "cmd" and literal[0] == "`" and "${" in literal):
            values[piece["name"]].append(_unquoted(literal))
    pairs = zip(values["step"], values["status"], strict=False)
    steps = [{"step": step, "status": status} for step, status in pairs]
    return Script(
        values["cmd"] if "exec_command" in tools else [], steps if "update_plan" in tools else []
    )


def _unquoted(literal: str) -> str:
    text = _ESCAPE.sub(_unescaped, literal[1:-1])
    # An emoji is escaped as two halves.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, code)

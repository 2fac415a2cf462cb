"""What can be told from the text of a shell command."""

import re
from pathlib import PureWindowsPath

_CHECK = re.compile(
    r"(?:^|[\s;&|(/\\])(?:"
    r"py\.?test|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|bats|playwright"
    r"|tsc|mypy|pyright|ruff|eslint|biome|golangci-lint|make|gradlew?|mvn|xcodebuild"
    r"|(?:go|cargo|swift|dotnet|deno|mix) (?:test|build|vet|check|clippy)"
    r"|(?:npm|pnpm|yarn|bun|mise|just|rake|nx|turbo)"
    r"(?: (?:--filter|--prefix|--workspace|-[CFw])[ =]\S+)*(?: run)? [\w:-]*"
    r"(?:test|lint|build|check|typecheck|ci)"
    r")(?:\.exe|\.bat|\.cmd)?(?![\w./\\])"
)
_SEPARATOR = re.compile(r"[|;&\n]")
_QUOTED = re.compile(r"(['\"]).*?\1", re.DOTALL)
# These may name a check, or print its log, without running it.
_READS_FILES = r"\s*(?:e?grep|rg|cat|head|tail|sed|nl|wc|ls|pwd|find|echo|which)\s"
_ONLY_LOOKS = re.compile(rf"{_READS_FILES}|\s*(?:git|gh)\s")
_IDLE = re.compile(r"\s*(?:cd|sleep|true|sort|uniq|cut|awk|jq|diff|tee|less)(?!\S)")
# What makes a look or a check change something after all.
_WRITES = re.compile(
    r"(?<![\d>])>>? ?(?!/dev/|/tmp/)[^\s&>]|\bsed +-\w*i|[:-]fix\b|--write\b|\bruff format(?! --c)"
    r"|\bgit (?:pull|fetch|submodule|lfs|restore|apply|clean|config \S+ \S)|\bgh auth login"
    r"|\bmake (?!-|all\b|build\b|\S*(?:test|check|lint))\w"
)
_LASTING = re.compile(
    r"(?:^|[;&]\s*)(?:git (?:-C \S+ )?(?:commit|push|merge|rebase|reset|revert|cherry-pick|switch"
    r"|stash(?! list)|checkout|rm|mv|tag \S)|gh (?:pr|issue|release) (?:create|merge)"
    r"|(?:rm|mv)(?![^;&]*/tmp/)"
    r"|(?:npm|pnpm|yarn|bun|pip3?|uv|cargo|go) (?:install|add|get|remove|uninstall))\b"
)
# What stands before a program only to give it another environment.
_LAUNCHER = re.compile(
    r"""(?:export )?\w+=(?:"[^"]*"|'[^']*'|[^\s;])*;? |(?:env|sudo|npx|bunx|xvfb-run) """
    r"|(?:uv|poetry|pipenv|pdm|hatch) run |(?:bundle|pnpm|mise) exec (?:-- )?|python[\d.]* -m "
    r"|\S*[/\\](?:\.?bin|Scripts)[/\\]"
)
_NAMES_TESTS = re.compile(r"test|spec")
_TAKES_GOALS = re.compile(r"make|gradle|mvn")
_PATH_OR_DOTTED_NAME = re.compile(r"\w[./\\:]|[./\\]\w")
_SHARE_OF_A_VARIANT = 0.75
_LEAST_WORDS_OF_A_VARIANT = 2
_CHANGE_OF_FOLDER = re.compile(r"""^cd\s+("[^"]+"|'[^']+'|[^\s;&]+)\s*(?:&&|;)\s*""")
_VIEW_OF_OUTPUT = re.compile(
    r"(?<!\s)\s*(?:2>&1|2>/dev/null|\|\s*(?:tail|head|grep|tee|less|cat)\b(?:(?! &&).)*)"
)


def is_check(command: str) -> bool:
    """Whether it runs tests, a linter or a build."""
    pieces = _SEPARATOR.split(command.partition("<<")[0])
    return any(not _ONLY_LOOKS.match(piece) and _CHECK.search(piece) for piece in pieces)


def only_reads_files(command: str) -> bool:
    """Whether it starts with a program that prints, lists or searches files."""
    return re.match(_READS_FILES, f"{without_change_of_folder(command)} ") is not None


def may_change_something(command: str) -> bool:
    """Whether any program in it may do more than look or check."""
    plain = _QUOTED.sub("''", command.partition("<<")[0])
    if _WRITES.search(plain):
        return True
    pieces = filter(str.strip, _SEPARATOR.split(plain.replace(">&", ">")))
    return not all(only_looks(piece) or is_check(piece) or _IDLE.match(piece) for piece in pieces)


def only_looks(command: str) -> bool:
    """Whether it starts with a program that reads files, or with git, which mostly does."""
    return _ONLY_LOOKS.match(f"{without_change_of_folder(command)} ") is not None


def has_lasting_effect(command: str) -> bool:
    """Whether it commits, pushes, installs, moves or deletes something."""
    return _LASTING.search(command) is not None


def is_commit(command: str) -> bool:
    return any("commit" in effect[0] for effect in _LASTING.finditer(command))


def from_lasting_effect(command: str) -> str:
    """A command line from its first part that has a lasting effect, or else all of it."""
    effect = _LASTING.search(command)
    return f"… {command[effect.start() :].lstrip(';& ')}" if effect and effect.start() else command


def parts(command: str) -> list[str]:
    """The commands of a chain, without what only changes the folder."""
    return without_change_of_folder(command).partition("<<")[0].split(" && ")


def is_variant(later: str, command: str) -> bool:
    """Whether a later command repeats most of a command's words, as a second try does."""
    words = _words(command)
    least = max(len(words) * _SHARE_OF_A_VARIANT, _LEAST_WORDS_OF_A_VARIANT)
    return len(words & set(later.split())) >= least and not differ_in_folder(later, command)


def differ_in_folder(one: str, other: str) -> bool:
    """Whether each of two commands changes to a folder of its own, as to two packages."""
    folders = {_folder_name(one), _folder_name(other)}
    return len(folders) > 1 and None not in folders


def _folder_name(command: str) -> str | None:
    """The last part of the path that it changes to, which is alike however that is reached."""
    change = _CHANGE_OF_FOLDER.match(command)
    return PureWindowsPath(change[1].strip("\"'")).name if change else None  # Takes both slashes.


def stands_for(later: str, command: str) -> bool:
    """Whether a later command's success says that a failed one is dealt with.

    A run of other tests, or of only some of them, says nothing about the one that failed.
    """
    if any(_launches(part, command) for part in parts(later)):
        return True
    if is_check(command):
        return any(is_check(part) and _checks_as_much(part, command) for part in parts(later))
    # Tests are also run in ways that we do not know as a check, such as `manage.py test`.
    _, *arguments = essence(command).split() or [""]
    tests = _paths_among(arguments) if _NAMES_TESTS.search(essence(command)) else set()
    return is_variant(later, command) and tests <= _words(later)


def _launches(later: str, command: str) -> bool:
    """Whether it is the same command with a variable, or with a launcher such as `uv run`."""
    rest, wanted = (essence(each).replace("python3 ", "python ") for each in (later, command))
    while rest != wanted and (launcher := _LAUNCHER.match(rest)):
        rest = rest[launcher.end() :]
    return rest == wanted


def _checks_as_much(later: str, command: str) -> bool:
    """Whether one check runs all that another does. A further word may select fewer tests."""
    if not _words(later) <= _words(command):
        return False
    check = _CHECK.search(essence(command))
    if check is None:
        return True
    arguments = check.string[check.end() :].split()
    if _TAKES_GOALS.search(check[0]):
        return {word for word in arguments if not word.startswith("-")} <= _words(later)
    paths = _paths_among(arguments)
    return paths <= _words(later) or paths.isdisjoint(_words(later))  # With none, it runs all.


def _paths_among(arguments: list[str]) -> set[str]:
    return {word for word in arguments if word[0] != "-" and _PATH_OR_DOTTED_NAME.search(word)}


def _words(command: str) -> set[str]:
    return set(essence(command).split())


def essence(command: str) -> str:
    """What two runs of a command share: not its folder, nor what only shapes its output."""
    return " ".join(_VIEW_OF_OUTPUT.sub("", without_change_of_folder(command)).split())


def without_change_of_folder(command: str) -> str:
    return _CHANGE_OF_FOLDER.sub("", command)

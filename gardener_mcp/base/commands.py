"""What can be told from the text of a shell command."""

import re

_CHECK = re.compile(
    r"(?:^|[\s;&|(/])(?:"
    r"py\.?test|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|bats|playwright"
    r"|tsc|mypy|pyright|ruff|eslint|biome|golangci-lint|make|gradlew?|mvn|xcodebuild"
    r"|(?:go|cargo|swift|dotnet|deno|mix) (?:test|build|vet|check|clippy)"
    r"|(?:npm|pnpm|yarn|bun|mise|just|rake|nx|turbo)(?: run)? [\w:-]*"
    r"(?:test|lint|build|check|typecheck|ci)"
    r")(?![\w./])"
)
_LASTING = re.compile(
    r"(?:^|[;&]\s*)(?:git (?:-C \S+ )?(?:commit|push|merge|rebase|reset|revert|cherry-pick|switch"
    r"|stash(?! list)|checkout|rm|mv|tag \S)|gh (?:pr|issue|release) (?:create|merge)|rm|mv"
    r"|(?:npm|pnpm|yarn|bun|pip3?|uv|cargo|go) (?:install|add|get|remove|uninstall))\b"
)
_CHANGE_OF_FOLDER = re.compile(r"^cd\s+\S+\s*(?:&&|;)\s*")
_VIEW_OF_OUTPUT = re.compile(r"\s*(?:2>&1|2>/dev/null|\|\s*(?:tail|head|grep|tee|less|cat)\b.*)")


def is_check(command: str) -> bool:
    """Whether it runs tests, a linter or a build."""
    return _CHECK.search(command.partition("<<")[0]) is not None


def has_lasting_effect(command: str) -> bool:
    """Whether it commits, pushes, installs, moves or deletes something."""
    return _LASTING.search(command) is not None


def without_view(command: str) -> str:
    """The command without what only shapes its output, so that two runs of it are equal."""
    return " ".join(_VIEW_OF_OUTPUT.sub("", command).split())


def without_change_of_folder(command: str) -> str:
    return _CHANGE_OF_FOLDER.sub("", command)

"""What packaging/make.py writes. test_real_packages.py gives it to the clients."""

import hashlib
import json
import re
import tomllib
import zipfile
from importlib.metadata import version

import make
import manifests
import pytest
import yaml
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version
from project import PROJECT, PYTHON_MINORS, ROOT

from gardener_mcp.clients.hooks import HOOKS
from gardener_mcp.server.app import TOOLS

RELEASE = "https://github.com/example/memory/releases/download/v1"
SKILL = (ROOT / manifests.PLUGIN / manifests.SKILL).read_text(encoding="utf-8")


@pytest.fixture
def wheel(tmp_path):
    path = tmp_path / "gardener_mcp-1-py3-none-any.whl"
    path.write_bytes(b"stands for the wheel")
    return path


def test_the_committed_files_are_what_the_build_writes():
    built = manifests.committed_files()
    folders = (".claude-plugin", manifests.PLUGIN, manifests.EXTENSION)
    paths = [path for folder in folders for path in (ROOT / folder).rglob("*")]
    committed = {
        path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
        for path in paths
        if path.suffix in (".json", ".md")
    }
    del committed[f"{manifests.PLUGIN}/{manifests.SKILL}"]  # The skill's source.
    assert committed == built, "Run `python packaging/make.py`, and commit what it changes."


@pytest.mark.parametrize(
    ("client", "file"),
    [
        ("claude-code", "plugin/hooks/hooks.json"),
        ("codex", "plugin/codex/hooks.json"),
        ("gemini-cli", "gemini/hooks/hooks.json"),
    ],
)
def test_a_package_has_the_hooks_that_setup_would_register(client, file):
    events = json.loads((ROOT / "packaging" / file).read_bytes())["hooks"]
    wanted = [hook for hook in HOOKS if hook.client == client]
    assert events.keys() == {"SessionStart", *(hook.event for hook in wanted)}
    for hook in wanted:
        group = events[hook.event][0]
        (handler,) = group["hooks"]
        assert group.get("matcher") == hook.matcher
        assert handler.get("timeout") == hook.fields.get("timeout")
        assert f"gardener-mcp {hook.job.arguments};" in handler["command"]


def test_nothing_would_fetch_our_name_from_an_index(wheel):
    bundled = manifests.bundle_files(wheel.name)
    for text in [SKILL, *manifests.committed_files().values(), *bundled.values()]:
        assert not re.search(r"(uvx|pipx? (install|run)|tool install) gardener", text)
    environment = tomllib.loads(bundled["pyproject.toml"])
    assert environment["project"]["dependencies"] == ["gardener-mcp"]
    assert environment["tool"]["uv"]["sources"] == {"gardener-mcp": {"path": wheel.name}}


def test_the_skill_calls_only_tools_and_arguments_that_exist():
    schemas = {tool.name: tool.listing().input_schema["properties"] for tool in TOOLS}
    calls = re.findall(r"`([\w-]+)\((.*?)\)`", SKILL)
    assert {tool for tool, _ in calls} >= {"handover", "find", "memo"}
    for tool, arguments in calls:
        for name, value in re.findall(r'(\w+)=("[^"]*"|\w+)', arguments):
            choices = schemas[tool][name].get("enum")
            assert choices is None or json.loads(value) in choices
    header = yaml.safe_load(SKILL.split("---")[1])
    assert header["name"] == "gardener"
    assert len(header["description"]) <= 1_024


def test_the_bundle_holds_the_wheel_and_is_the_same_each_time(wheel, tmp_path):
    first = make.pack_bundle(wheel, tmp_path).read_bytes()
    bundle = make.pack_bundle(wheel, tmp_path)
    assert bundle.read_bytes() == first
    with zipfile.ZipFile(bundle) as archive:
        manifest = json.loads(archive.read("manifest.json"))
        assert archive.read(wheel.name) == wheel.read_bytes()
        assert manifest["server"]["entry_point"] in archive.namelist()
        assert {member.date_time[0] for member in archive.infolist()} == {1980}
    assert len(manifest["tools"]) == len(TOOLS)
    assert manifest["user_config"]["index_conversations"]["default"] is False


def test_the_registry_entry_names_the_released_bundle(wheel, tmp_path):
    bundle = make.pack_bundle(wheel, tmp_path)
    entry = json.loads(make.write_registry_entry(bundle, "io.github.example", RELEASE).read_bytes())
    assert entry["name"] == "io.github.example/gardener-mcp"
    assert len(entry["description"]) <= 100  # The registry's limit.
    (package,) = entry["packages"]
    assert package["identifier"] == f"{RELEASE}/{bundle.name}"
    assert package["fileSha256"] == hashlib.sha256(bundle.read_bytes()).hexdigest()


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--namespace", "io.github.example"], "needs both"),
        (["--release-url", RELEASE], "needs both"),
        (["--namespace", "example/memory", "--release-url", RELEASE], "reversed domain"),
        (["--namespace", "org.example", "--release-url", "https://example.org/v1"], "github.com"),
    ],
)
def test_a_registry_entry_that_would_be_refused_is_not_built(capsys, words, said):
    with pytest.raises(SystemExit, match="2"):
        make.parse_arguments(words)
    assert said in capsys.readouterr().err.splitlines()[-1]


def allowed(name, **machine):
    """The versions of a dependency that the base install takes on a machine."""
    versions = SpecifierSet()
    for requirement in map(Requirement, PROJECT["dependencies"]):
        applies = requirement.marker is None or requirement.marker.evaluate(machine)
        if requirement.name == name and applies:
            versions &= requirement.specifier
    return versions


@pytest.mark.parametrize(
    ("system", "processor", "has_wheel"),
    [("darwin", "x86_64", False), ("darwin", "arm64", True), ("linux", "x86_64", True)],
)
def test_only_an_intel_mac_is_held_to_an_older_cryptography(system, processor, has_wheel):
    versions = allowed("cryptography", sys_platform=system, platform_machine=processor)
    assert "48.0.1" in versions
    assert ("49.0.0" in versions) == has_wheel


def test_the_sdk_is_held_to_the_minor_version_that_these_tests_run():
    tested = Version(version("mcp"))
    assert tested in allowed("mcp")
    assert f"{tested.major}.{tested.minor + 1}.0" not in allowed("mcp")


def test_the_classifiers_start_at_the_oldest_python_that_installs():
    assert PROJECT["requires-python"] == f">=3.{PYTHON_MINORS[0]}"

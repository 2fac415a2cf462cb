"""A program written against release 1.0.0 keeps working. Names may be added, and that is all."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import click
import pytest

pytestmark = pytest.mark.slow

RECORDER = Path(__file__).parent / "fixtures" / "names-v1" / "record.py"
RELEASED = json.loads(RECORDER.with_name("names.json").read_text(encoding="utf-8"))


def breaks(released, current):
    found = []
    for subject, old in released.items():
        if subject not in current:
            found.append(f"{subject} is gone")
            continue
        new = current[subject]
        found += [f"{subject} lost {x}" for x in old["offers"] if x not in new["offers"]]
        found += [f"{subject} requires {x}" for x in new["requires"] if x not in old["requires"]]
    return found


def test_every_public_name_of_the_first_release_is_kept():
    current = json.loads(subprocess.check_output([sys.executable, RECORDER], timeout=300))
    assert breaks(RELEASED, current) == []


def test_the_record_has_the_keys_of_every_command_that_prints_json():
    with_json = {
        subject.removeprefix("command gardener-mcp ")
        for subject, names in RELEASED.items()
        if "--json" in names["offers"]
    }
    assert len(with_json) > 20
    assert {name for name in with_json if f"JSON of {name}" not in RELEASED} == set()


@pytest.fixture(scope="module")
def recorder():
    return runpy.run_path(str(RECORDER))


def compared(old, new):
    """The breaks between two pairs of what one subject offers and requires."""
    released, current = ({"it": {"offers": pair[0], "requires": pair[1]}} for pair in (old, new))
    return breaks(released, current)


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        (lambda name, limit=5, more=1, *, tags=None, too=2: None, []),
        (lambda name="", limit=5, tags=None: None, []),
        (lambda name, limit=5: None, ["it lost tags by keyword", "it lost tags = None"]),
        (lambda name, more=1, limit=5, *, tags=None: None, ["it lost limit at 1"]),
        (lambda name, *, limit=5, tags=None: None, ["it lost limit at 1"]),
        (lambda name, limit=9, *, tags=None: None, ["it lost limit = 5"]),
        (lambda name, limit=5, *, tags=None, more: None, ["it requires more"]),
        (
            lambda title, limit=5, *, tags=None: None,
            ["it lost name at 0", "it lost name by keyword", "it requires title"],
        ),
    ],
)
def test_a_method_may_only_gain_optional_parameters(recorder, changed, expected):
    names = recorder["parameter_names"]
    assert compared(names(lambda name, limit=5, *, tags=None: None), names(changed)) == expected


def test_a_command_may_only_gain_optional_arguments_and_flags(recorder):
    def names(*parameters):
        [(_, *pair)] = recorder["command_names"](click.Command("it", params=list(parameters)))
        return pair

    old, new, tags = click.Argument(["old"]), click.Argument(["new"]), click.Option(["--tags"])
    released = names(old, new, tags)
    assert compared(released, names(old, new, click.Option(["--more"]), tags)) == []
    assert compared(released, names(new, old, tags)) == ["it lost OLD at 0", "it lost NEW at 1"]
    assert compared(released, names(old, new, click.Option(["--tag"]))) == ["it lost --tags VALUE"]
    required = click.Option(["--tags"], required=True)
    assert compared(released, names(old, new, required)) == ["it requires --tags"]


def test_a_tool_may_only_gain_optional_arguments_and_choices(recorder):
    def names(kind, required=()):
        return recorder["schema_names"]({"properties": {"kind": kind}, "required": required})

    released = names({"type": "string", "enum": ["a", "b"]})
    assert compared(released, names({"type": "string", "enum": ["c", "b", "a"]})) == []
    assert compared(released, names({"type": "string", "enum": ["a"]}, ["kind"])) == [
        "it lost kind may be b",
        "it requires kind",
    ]


def test_a_key_may_not_leave_its_place(recorder):
    released = recorder["keys_in"]([{"meta": {"log": [{"at": 1}]}}]), []
    moved = recorder["keys_in"]([{"meta": {"log": [{}], "at": 1}}]), []
    assert compared(released, moved) == ["it lost [].meta.log[].at"]
    assert breaks({"JSON of find": {}}, {}) == ["JSON of find is gone"]

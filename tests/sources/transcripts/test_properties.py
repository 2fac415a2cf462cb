import json
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gardener_mcp.base.clock import from_stamp, to_stamp
from gardener_mcp.errors import SourceError
from gardener_mcp.sources.transcripts import FORMATS
from gardener_mcp.sources.transcripts.containers.json_document import split_document
from support.events import mutations
from support.transcripts import SAMPLES, Index, claude, jsonl, write

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
any_text = st.text(st.characters(exclude_categories=()) | st.sampled_from('"\\[]{}\n'), max_size=8)
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | any_text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(any_text, inner, max_size=3),
    max_leaves=6,
)
AWKWARD = [
    None,
    True,
    -1,
    10**400,
    float("nan"),
    "",
    "\ud800\0",
    "0001-01-01T00:00+09:00",
    [[]],
    {},
]
CASES = json.loads((SAMPLES / "expected.json").read_text(encoding="utf-8"))


def sample_records(format):
    patterns = [case["path"] for case in CASES if format in (case["format"], "generic")]
    for path in sorted(p for pattern in patterns for p in (SAMPLES / "home").glob(pattern)):
        if path.suffix == ".json":
            document = json.loads(path.read_bytes())
            yield from document if isinstance(document, list) else [document]
        elif path.suffix == ".jsonl":
            lines = path.read_bytes().splitlines()
            yield from (json.loads(line) for line in lines if line.endswith(b"}"))


def assert_gives_storable_turns(format, values):
    with tempfile.TemporaryDirectory() as folder:
        content = "\n".join(map(json.dumps, values)).encode()
        index = Index(format, include_sidechain=True)
        index.refresh(write(Path(folder, "a.jsonl"), content))
    for turn in index.latest:
        assert all(text.encode() for text in (turn.key, turn.role, turn.text, turn.session))
        assert turn.cwd is None or turn.cwd.encode()
        assert turn.time is None or to_stamp(from_stamp(turn.time)) == turn.time


@pytest.mark.slow
@pytest.mark.parametrize("format", FORMATS)
def test_any_field_of_a_real_record_may_hold_anything(format):
    records = list(sample_records(format))[:150]
    for replacement in AWKWARD:
        changed = (copy for record in records for copy in mutations(record, replacement))
        assert_gives_storable_turns(format, changed)


@pytest.mark.slow
@pytest.mark.parametrize("format", FORMATS)
def test_no_reader_raises_on_arbitrary_json(format):
    records = st.sampled_from([{}, *sample_records(format)])

    @seeded
    @given(records, any_json)
    def check(record, value):
        assert_gives_storable_turns(format, mutations(record, value))

    check()


@settings(seeded, max_examples=150)
@given(
    st.sampled_from([b"", b"PK\3\4", b"\x28\xb5\x2f\xfd", b"\xff\xfe", b"[{", b"{\n", b"user:\n"]),
    st.binary(max_size=60),
    st.sampled_from(["a.json", "a.jsonl", "a.txt", "a.db"]),
)
def test_arbitrary_bytes_give_no_turns_or_a_source_error(magic, rest, name):
    with tempfile.TemporaryDirectory() as folder:
        try:
            index = Index("cursor").refresh(write(Path(folder, name), magic + rest))
        except SourceError as error:
            assert name in str(error)
        else:
            assert name == "a.txt" or not index.turns


@settings(seeded, max_examples=100)
@given(st.lists(st.dictionaries(any_text, any_json, max_size=3), max_size=4), st.integers(1, 9))
def test_a_document_splits_the_same_wherever_its_chunks_end(objects, size):
    content = json.dumps(objects).encode()
    chunks = (content[at : at + size] for at in range(0, len(content), size))
    records = [raw.decode() for raw, _ in split_document(chunks, unwrap=False)]
    assert records == [json.dumps(item) for item in objects]


def codex_records(number, text):
    item = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}
    return [
        {"type": "turn_context", "payload": {"turn_id": f"{number:036}"}},
        {"type": "response_item", "payload": item},
        {"type": "event_msg", "payload": {"type": "user_message", "message": text}},
    ]


RECORDS = {
    "claude_code": lambda number, text: [claude(number, text)],
    "codex": codex_records,
    "cursor": lambda _, text: [{"role": "user", "message": {"content": text}}],
    "gemini_cli": lambda number, text: [{"id": f"{number:036}", "type": "user", "content": text}],
    "generic": lambda _, text: [{"role": "user", "text": text}],
}
steps = st.lists(
    st.tuples(st.sampled_from(["say", "yes", "tear", "drop", "move", "stop"]), st.integers(0, 99)),
    max_size=25,
)


@pytest.mark.parametrize("format", RECORDS)
@seeded
@given(steps)
def test_every_turn_is_there_once_whatever_happens_to_its_file(format, steps):
    index, said, blocks = Index(format), [], []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "first.jsonl")
        for number, (step, amount) in enumerate(steps):
            if step in ("say", "yes", "tear"):
                said.append("yes" if step == "yes" else f"turn {number}")
                blocks.append(jsonl(*RECORDS[format](number, said[-1])))
            content = b"".join(blocks)
            if step == "tear":
                index.refresh(write(path, content[: -1 - amount % len(blocks[-1])]))
            write(path, content)
            if step == "stop":
                index.refresh(path, limit=amount % 4)
            elif step == "drop" and blocks and b"yes" not in blocks[amount % len(blocks)]:
                index.refresh(path)
                del blocks[amount % len(blocks)]
            elif step == "move":
                position = index.positions.get(path)
                path = path.rename(path.with_name(f"{number}.jsonl"))
                index.positions[path] = position
        index.refresh(write(path, b"".join(blocks)))
    assert Counter(index.texts) == Counter(said)

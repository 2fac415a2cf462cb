import re
from pathlib import Path

from gardener_mcp.search import weights
from support.searching import FILLER

BENCHMARKS = Path(__file__).parents[2] / "docs/reference/benchmarks.md"


def test_the_manual_has_a_row_with_the_value_of_each_number_that_ranks_by_words():
    source = Path(weights.__file__).read_text(encoding="utf-8").partition("# Search by meaning")[0]
    rows = re.findall(r"^\| `([A-Z_]+)` \| ([\d.]+) \|", BENCHMARKS.read_text("utf-8"), re.M)
    assert sorted(rows) == sorted(re.findall(r"^([A-Z_]+) = (.+)", source, re.M))


def test_a_word_in_a_name_counts_for_more_than_one_in_the_text(store):
    store.put(**{"gearbox-notes": "Oil it once a year", "newer": f"The gearbox {FILLER}"})
    assert store.names("gearbox") == ["gearbox-notes", "newer"]


def test_a_row_with_a_trace_of_the_query_is_no_hit_beside_a_good_one(store):
    store.put(good="The gearbox flange of the machine", **{f"n{n}": "A machine" for n in range(30)})
    assert store.names("gearbox flange machine") == ["good"]

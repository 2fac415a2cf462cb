"""Three devices that work at random, with wrong clocks, kills and a bad carrier.

`GARDENER_TEST_SEEDS=1-20` runs these seeds at length. `tests/support/simulation/` has the parts.
"""

import os

import pytest

from support.simulation.world import simulated

pytestmark = pytest.mark.slow

_FIRST, _, _LAST = os.environ.get("GARDENER_TEST_SEEDS", "").partition("-")
SEEDS = range(int(_FIRST), int(_LAST or _FIRST) + 1) if _FIRST else [0]
STRETCHES, STEPS = (5, 600) if _FIRST else (2, 350)


@pytest.mark.parametrize("seed", SEEDS)
def test_all_end_equal_with_every_write_and_nothing_purged(tmp_path, seed, capsys):
    with simulated(tmp_path, seed) as world:
        for _ in range(STRETCHES):
            world.run(STEPS)
            world.check()
        world.check_at_the_end()
    for kind in ("purges", "restores", "rounds killed", "files cut", "files repeated"):
        assert world.counts[kind], f"The run had no {kind}."
    if _FIRST:
        with capsys.disabled():
            print(f"\nSeed {seed}:", dict(sorted(world.counts.items())))  # noqa: T201

"""What a store costs at one time, and whether any cost grows faster than the data."""

import time
from statistics import median

from endurance.migrations import opened
from gardener_mcp.core import garden_over

QUERIES = ("the test error", "why does the deploy timeout after the migration", "webhook retry")
REPEATS = 5
LEAST_DATA_GROWTH = 3
"""Between two samples that are compared. On a busy machine, a CPU time can double by chance."""
TOLERANCE = 1.25
LOGS_MB = 12
"""The write-ahead logs fill to about this size, and go when the last process ends."""
SPARE_FILES = 6
"""Journals and the locks of running servers come and go."""


def cpu_ms(action, inputs):
    def once():
        began = time.process_time()
        for item in inputs:
            action(item)
        return (time.process_time() - began) / len(inputs)

    return 1e3 * median(once() for _ in range(REPEATS))


def costs(data_dir, projects, server, worker):
    files = [path for path in data_dir.rglob("*") if path.is_file()]
    sample = {
        "files": len(files),
        "disk_mb": sum(path.stat().st_size for path in files) / 1e6,
        "server_mb": server.memory_info().rss / 1e6,
        "worker_mb": worker.memory_info().rss / 1e6,
    }
    with opened(data_dir) as context:
        garden = garden_over(context)
        return sample | {
            "brief_ms": cpu_ms(garden.brief, projects),
            "search_ms": cpu_ms(garden.find, QUERIES),
            "handover_ms": cpu_ms(lambda place: garden.handover(project=place).text, projects),
            "idle_pass_ms": cpu_ms(garden.observe_sources, [None]),
        }


def too_fast(samples):
    """The costs that outgrew the data between two samples. The files must not grow in number."""
    found = {}
    for later in samples:
        for earlier in samples:
            data_growth = later["data_mb"] / earlier["data_mb"]
            if data_growth < LEAST_DATA_GROWTH:
                continue
            limits = {cost: value * data_growth * TOLERANCE for cost, value in earlier.items()}
            limits["disk_mb"] += LOGS_MB
            limits["files"] = earlier["files"] + SPARE_FILES
            for cost in limits.keys() - {"day", "data_mb"}:
                if later[cost] > limits[cost]:
                    found[cost] = (
                        f"{cost} went from {earlier[cost]:g} on day {earlier['day']} to "
                        f"{later[cost]:g} on day {later['day']}, with {data_growth:.1f} times "
                        "the data"
                    )
    return sorted(found.values())

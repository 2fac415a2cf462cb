"""Gives the product a simulated clock in every process that has this folder on its PYTHONPATH.

The time is when the file SOAK_CLOCK was last changed, so one call sets it for all processes.
The monotonic clocks, which time waits and beats, stay real.
"""

import os
import time
from datetime import UTC, datetime

from gardener_mcp.base import clock

time.time = lambda: os.stat(os.environ["SOAK_CLOCK"]).st_mtime
clock.now = lambda: datetime.fromtimestamp(time.time(), UTC)

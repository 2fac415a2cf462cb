"""Gives the product a simulated clock in every process that has this folder on its PYTHONPATH.

The time is when the file SOAK_CLOCK was last changed, so one call sets it for all processes.
"""

import os
from datetime import UTC, datetime

from gardener_mcp.base import clock

clock.now = lambda: datetime.fromtimestamp(os.stat(os.environ["SOAK_CLOCK"]).st_mtime, UTC)

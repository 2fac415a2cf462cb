"""Keeping the index fresh while servers run: one of them hosts one worker process."""

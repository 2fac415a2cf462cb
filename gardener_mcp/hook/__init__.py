"""The door through which a client's hooks come: one event on stdin, at most one answer on stdout.

A client waits for it at every prompt and command, so each module loads only what its event needs.
"""

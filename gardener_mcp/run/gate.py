"""The gate before every run: type tool, confirm, and the owner's approval of these very bytes."""

import os
import shlex
import threading
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gardener_mcp.base import limits
from gardener_mcp.base.frozen import freeze
from gardener_mcp.context import Context
from gardener_mcp.describe import compact_json, without_middle
from gardener_mcp.entries.writing import masking_notice
from gardener_mcp.errors import RefusedError
from gardener_mcp.models import LoggedRun
from gardener_mcp.policy.checks import check_object, shown
from gardener_mcp.policy.secrets import mask, mask_json
from gardener_mcp.results import RunResult
from gardener_mcp.run.approvals import code_of, digest_of, require_tool
from gardener_mcp.run.child import run_in_child
from gardener_mcp.store.tables import runs

_LOGGED_CHARS = 10_000


def run(
    context: Context,
    name: str,
    input: Mapping[str, Any] | str | None = None,
    *,
    confirm: bool = False,
    cancelled: threading.Event | None = None,
) -> RunResult:
    """Run an approved tool, and log the run.

    Raises if the gate refuses. A tool that fails gives a result whose `ok` is false.
    """
    tool = require_tool(context, name)
    config = context.config()
    digest = digest_of(tool)
    approved = config.run_allow.get(tool.name)
    if approved != digest:
        state = "has changed since it was approved" if approved else "is not approved"
        raise RefusedError(
            f"{shown(tool.name)} {state}, so nothing ran. The owner can review and approve it in "
            f"a terminal with `gardener-mcp allow {shlex.quote(tool.name)}`; then confirm the run."
        )
    if confirm is not True:
        raise RefusedError(
            f"{shown(tool.name)} did not run, because confirm was not true. If the user wants it "
            "to run, repeat the call with confirm=true (--confirm on the command line)."
        )
    arguments = {} if input in (None, "") else check_object(input, "input", limits.CONTENT_CHARS)
    policy = context.read_policy()
    job = {
        "code": code_of(tool),
        "input": arguments,
        "base": os.getcwd() if context.caller.is_owner else context.caller.project,
        "garden": str(context.places.home),
        "roots": policy.roots,
        "own_paths": policy.own_paths,
    }
    masked_input, _ = mask_json(arguments)
    logged_input = without_middle(compact_json(masked_input), _LOGGED_CHARS)
    author, now = context.caller.author, context.stamp()
    run_id = runs.begin(
        context.store.user,
        LoggedRun(tool.name, digest, author, now, None, "started", logged_input, ""),
    )
    result = _masked(run_in_child(tool.name, job, config.run_timeout, cancelled))
    text = "\n".join(filter(None, [result.error or compact_json(result.result), result.output]))
    outcome = "ok" if result.ok else "failed"
    logged_output = without_middle(text, _LOGGED_CHARS)
    runs.finish(context.store.user, run_id, result.seconds, outcome, logged_output)
    return result


def _masked(result: RunResult) -> RunResult:
    value, in_value = mask_json(result.result)
    output, error = mask(result.output), mask(result.error or "")
    return replace(
        result,
        result=freeze(value),
        output=output.text,
        error=error.text or None,
        notices=masking_notice(in_value + output.families + error.families),
    )

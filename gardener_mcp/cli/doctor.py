"""The command doctor."""

import sys

import click

from gardener_mcp.cli.checklist import row
from gardener_mcp.cli.shell import Shell, json_option, say, say_json
from gardener_mcp.describe import count


@click.command()
@click.option("--repair", is_flag=True, help="First mend what can be mended in the store.")
@json_option
@click.pass_obj
def doctor(shell: Shell, repair: bool, as_json: bool) -> None:
    """Check the store, config, clients, sources, approvals and devices.

    Each fault comes with its remedy. The exit code is 1 if there is one.

    \b
    Examples:
      gardener-mcp doctor
      gardener-mcp doctor --repair
    """
    from gardener_mcp.doctor.examination import examine
    from gardener_mcp.server.handshake import probe

    findings = []
    for finding in examine(shell.unopened, probe, repair=repair):
        findings.append(finding)
        if not as_json:
            row(finding.subject, finding.text, finding.level)
            if finding.remedy:
                row("", f"→ {finding.remedy}")
    faults = sum(finding.level == "fault" for finding in findings)
    if as_json:
        say_json({"ok": not faults, "findings": findings})
    else:
        say("", f"{count(faults, 'fault')} found." if faults else "No faults found.")
    if faults:
        sys.exit(1)

from gardener_mcp.run.approvals import Approval
from gardener_mcp.views import tools
from support.tools import approved


def test_approved_tools_come_first_and_a_written_one_hides_its_shipped_namesake(context, garden):
    name = approved(garden, "return 1")
    garden.put("shell", "---\ndescription: My own.\n---\n# Shell\n```sh\nls\n```", "tool")
    first, *others = tools.listing(context)
    assert (first.entry.name, first.approval, first.summary) == (name, Approval.APPROVED, "A tool.")
    assert [tool.summary for tool in others if tool.entry.name == "shell"] == ["My own."]

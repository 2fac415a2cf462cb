from gardener_mcp.base import checkouts
from support.doors import git, repository


def test_a_worktree_has_its_own_top_branch_and_moves(home):
    shop, search = repository(home / "shop"), home / "search"
    git(shop, "worktree", "add", "-q", "-b", "feature/search", search)
    git(search, "commit", "-q", "--allow-empty", "-m", "Größe: find it")
    (search / "src").mkdir()
    assert checkouts.checkout_of(str(search / "src")) == str(search)
    assert checkouts.branch_of(str(search)) == "feature/search"
    assert checkouts.latest_moves(str(search))[-1].message == "commit: Größe: find it"
    assert len(checkouts.latest_moves(str(shop))) == 1


def test_what_cannot_be_told_is_none(home):
    shop = repository(home / "shop")
    git(shop, "checkout", "-q", "--detach")
    assert checkouts.branch_of(str(shop)) is None
    assert checkouts.checkout_of(str(shop / "gone")) is None
    assert checkouts.latest_moves(str(home)) == []

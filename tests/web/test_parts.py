from hypothesis import given, settings
from hypothesis import strategies as st

from gardener_mcp.web.parts import split


@given(st.text("ab \n", max_size=200), st.integers(2, 30))
@settings(deadline=None, database=None)
def test_parts_add_up_to_the_text(text, most):
    parts = split(text, most)
    assert "".join(parts) == text
    assert max(map(len, parts)) <= most

from gardener_mcp.server.network.pacing import Pace


def test_permits_come_in_a_burst_then_steadily_and_are_not_saved_up():
    now = 0
    pace = Pace(per_second=2, burst=2, clock=lambda: now)
    assert [pace.reserve(1) for _ in range(6)] == [0, 0, 0.5, 1, None, None]
    now = 3_600
    assert [pace.reserve(1) for _ in range(3)] == [0, 0, 0.5]

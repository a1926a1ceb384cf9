import pytest

from jaql_nav.perception.clock_diagnostics import diagnose_clock_offset


@pytest.mark.parametrize(
    "now, offset, use_sim_time, expected",
    [(1.8e9, 50 - 1.8e9, False, ": set use_sim_time"), (50, 1.8e9, True, "unset"), (1.8e9, -2, False, "2.0 s behind")],
)
def test_each_clock_error_has_its_own_diagnosis(now, offset, use_sim_time, expected):
    assert expected in diagnose_clock_offset(now, {"odom": offset}, use_sim_time)
    assert diagnose_clock_offset(now, {"odom": -0.01}, use_sim_time) is None

import pytest

from jaql_nav.control.joystick import compute_manual_command
from test.support.profiles import load_constant_speed_profile


@pytest.mark.parametrize(
    ("stick", "expected"), [((0.1, -0.1), (0, 0)), ((0.25, 1), (0, 0.85)), ((-1, 1), (-0.15, 0.85))]
)
def test_manual_command_has_a_dead_zone_and_rotates_in_place(stick, expected):
    assert compute_manual_command(load_constant_speed_profile("burger"), stick) == expected

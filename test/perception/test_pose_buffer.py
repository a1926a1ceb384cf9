import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaql_nav.perception.pose_buffer import PoseBuffer
from test.support.profiles import load_constant_speed_profile

JACKAL = load_constant_speed_profile("jackal")


@pytest.mark.parametrize("offset, t", [(-0.12, 1.88), (0.03, 2.03), (-0.6, 1.4), (0.3, 2.0)])
def test_scan_gets_the_pose_at_its_stamp_unless_that_is_in_the_future(offset, t):
    poses = PoseBuffer(JACKAL)
    for stamp in np.linspace(0, 2, 41):
        poses.add(stamp, (stamp, 0.0, math.remainder(1.66 * stamp, math.tau)))  # the yaw wraps at 1.89 s
    assert poses.lookup_scan_pose(2.0 + offset).pose == pytest.approx((t, 0, math.remainder(1.66 * t, math.tau)))


@given(st.floats(-0.5, 0.5), st.floats(0.01, 1.5), st.sampled_from([0.01, 0.05, 0.2]))
def test_velocity_matches_motion_on_a_circle(speed, turn, dt):
    poses, radius = PoseBuffer(JACKAL), speed / turn
    for t in np.arange(30) * dt:
        yaw = 3 + turn * t
        poses.add(t, (radius * math.sin(yaw), -radius * math.cos(yaw), math.remainder(yaw, math.tau)))
    assert poses.velocity == pytest.approx((speed, turn), abs=0.003)


def test_jump_calls_the_callbacks_and_is_not_a_velocity():
    poses, jumps = PoseBuffer(JACKAL), []
    poses.add_jump_callback(lambda: jumps.append(poses.latest.t))
    for t, x in [(0.0, 0.0), (0.1, 0.05), (0.2, 5.0)]:
        poses.add(t, (x, 0.0, 0.0))
    assert (jumps, poses.velocity) == ([0.2], (0, 0))

import numpy as np
import pytest

from jaql_nav.common.geometry import ZERO_VELOCITY, Velocity
from jaql_nav.common.velocity_limit import BlindZone, BrakingModel, VelocityLimit
from jaql_nav.profile import load_profile


@pytest.mark.parametrize("speed", [-3e-17, 1e-12, 0.0])
def test_rotation_with_a_negligible_speed_is_not_limited_by_a_point_out_of_reach(speed):
    limit = VelocityLimit(load_profile("burger").body, BrakingModel(1.0), [BlindZone((-0.032, 0.0), 0.16)])
    assert limit.compute_scale(np.array([(0.0, 0.2)]), Velocity(speed, 0.5), ZERO_VELOCITY, []) == 1

"""Recovery from a point in the laser's blind zone, for a robot that cannot reverse.

Such a point cannot be seen to have gone, and no forward arc leaves it. Rotation in place is safe either way,
since the collision monitor checks it against the footprint.
"""

import math

import numpy as np

from jaql_nav.common.geometry import Velocity
from jaql_nav.learning.learner import Observation
from jaql_nav.profile import Profile

_MAX_TRAVEL = 0.05  # metres: a robot that has driven farther in this episode waits, and ends it as `blocked`
_BLIND_ZONE_TOLERANCE = 0.01  # metres
_VISIBLE_DEPTH = 0.3  # metres: an obstacle farther beyond the blind zone and the radius cannot be what blocks
_IDLE_TIME = 1.0  # seconds without a command from the planner, with `max_speed`
_PATH_MARGIN = 0.06  # metres around the footprint; above the planner's collision margin


def select_recovery_command(profile: Profile, observation: Observation) -> Velocity | None:
    """A rotation away from the point, if it has blocked the robot since the episode began, or else None."""
    speeds, turns = observation.recent_commands.T
    rotations = turns[(speeds == 0) & (turns != 0)]
    has_driven = speeds.sum() * profile.control_period > _MAX_TRAVEL and not len(rotations)
    if profile.max_reverse_speed or has_driven:
        return None
    if not (_is_planner_blocked(profile, observation) if profile.max_speed else observation.is_blocked):
        return None
    laser, points = profile.laser, observation.obstacles.points
    depths = np.hypot(*(points - (laser.x, laser.y)).T) - laser.min_range
    if _BLIND_ZONE_TOLERANCE < depths.min(initial=math.inf) < _VISIBLE_DEPTH + profile.radius:
        return None  # the obstacle is visible, so its removal will be too
    direction = rotations[-1] if len(rotations) else -points[depths <= _BLIND_ZONE_TOLERANCE, 1].sum()
    return Velocity(0.0, math.copysign(profile.max_turn_rate, direction))


def _is_planner_blocked(profile: Profile, observation: Observation) -> bool:
    """With `max_speed`, a planner that has not been taught to turn in place commands nothing, or recovery has begun."""
    commands, laser, points = observation.recent_commands, profile.laser, observation.obstacles.points
    idle_count = math.ceil(_IDLE_TIME / profile.control_period)
    if len(commands) < idle_count or commands[:idle_count].any() or commands[:, 0].any():
        return False
    hidden_points = points[np.hypot(*(points - (laser.x, laser.y)).T) - laser.min_range <= _BLIND_ZONE_TOLERANCE]
    horizon = (laser.min_range + profile.radius) / profile.speed
    times = profile.body.compute_collision_times(hidden_points, profile.speed, 0.0, horizon, _PATH_MARGIN)
    return bool(np.isfinite(times).any())

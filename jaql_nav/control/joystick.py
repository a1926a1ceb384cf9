"""From a joystick position to a velocity command."""

from jaql_nav.common.geometry import ZERO_VELOCITY, Velocity
from jaql_nav.profile import Profile

Stick = tuple[float, float]  # forward and turn, each in [-1, 1], with left positive

_DEAD_ZONE = 0.1
_ROTATE_IN_PLACE_RATIO = 3  # a turn axis this many times the forward axis commands rotation in place


def is_in_dead_zone(stick: Stick) -> bool:
    return max(map(abs, stick)) <= _DEAD_ZONE


def is_overriding(profile: Profile, stick: Stick) -> bool:
    """Whether the operator is overriding the policy. At constant speed, only the turn axis counts."""
    return not is_in_dead_zone(stick if profile.max_speed else (0.0, stick[1]))


def compute_manual_command(profile: Profile, stick: Stick) -> Velocity:
    """Between episodes: forward, backward, or rotation in place."""
    if is_in_dead_zone(stick):
        return ZERO_VELOCITY
    forward, turn = stick
    return _scale_to_limits(profile, (forward if abs(forward) > abs(turn) / _ROTATE_IN_PLACE_RATIO else 0.0, turn))


def compute_episode_command(profile: Profile, stick: Stick) -> Velocity:
    """During an episode: backward only with `max_reverse_speed`, and at constant speed without `max_speed`."""
    speed, turn = _scale_to_limits(profile, stick)
    if not profile.max_speed:
        return Velocity(profile.speed, turn)
    return Velocity(speed if profile.max_reverse_speed else max(speed, 0.0), turn)


def _scale_to_limits(profile: Profile, stick: Stick) -> Velocity:
    forward, turn = (min(max(axis, -1.0), 1.0) for axis in stick)
    return Velocity(forward * profile.get_speed_limit(forward), turn * profile.max_turn_rate)

"""The benchmark cases. Each has a task, a robot, a teacher, and optionally a change of dynamics."""

from dataclasses import replace
from typing import NamedTuple

from jaql_nav.profile import Profile, list_built_in_profiles
from jaql_nav.sim.hardware import Dynamics, get_default_hardware
from test.support.profiles import load_constant_speed_profile

BURGER, TURTLEBOT4 = load_constant_speed_profile("burger"), load_constant_speed_profile("turtlebot4")
WIDE_TURNING = replace(TURTLEBOT4, speed=0.3, max_turn_rate=0.6, goal_radius=0.15)  # a turning radius of 0.5 m
DAMAGED_DYNAMICS = Dynamics(delay=0.5, lag=0.4, speed_gain=1.0, turn_gain=0.8, bias=0.3)


class Case(NamedTuple):
    task: str
    profile: Profile = BURGER
    max_stick_deflection: float = 1.0  # of the teacher
    damaged_dynamics: Dynamics | None = None  # replaces the default dynamics after teaching
    practise_count: int = 0  # episodes before evaluation, for an agent that can practise

    @property
    def evaluation_dynamics(self):
        return self.damaged_dynamics or get_default_hardware(self.profile)[0]


CASES = {
    "open": Case("open"),
    "post": Case("post"),
    "clutter": Case("clutter"),
    "room": Case("room"),
    "wide": Case("near", WIDE_TURNING),
    "timid": Case("post", max_stick_deflection=0.35, practise_count=10),
    "damaged": Case("post", TURTLEBOT4, damaged_dynamics=DAMAGED_DYNAMICS, practise_count=10),
    "damaged-clutter": Case("clutter", TURTLEBOT4, damaged_dynamics=DAMAGED_DYNAMICS, practise_count=10),
    **{
        f"clutter-{name}": Case("clutter", load_constant_speed_profile(name))
        for name in list_built_in_profiles()
        if name != "car"
    },
}
HARD_CASES = ("clutter", "room", "wide", "timid", "damaged")
PLANNING_CASES = ("clutter", "room", "damaged-clutter")  # for the comparison with MPPI

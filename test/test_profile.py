"""Loading robot profiles, valid and invalid."""

import pytest

from jaql_nav import ProfileError
from jaql_nav.profile import LaserConfig, Profile, list_built_in_profiles, load_profile
from test.support.config_files import ENCODERS, write_config_file

PROFILE = """\
radius: 0.125
speed: 0.1
max_turn_rate: 0.85
control_period: 0.2
goal_radius: 0.2
laser: {x: -0.032, yaw: 1.57, min_range: 0.12}
"""


@pytest.mark.parametrize("style", ENCODERS)
def test_a_profile_loads_identically_in_every_encoding_and_style(tmp_path, style):
    expected = Profile(0.125, 0.1, 0.85, 0.2, 0.2, LaserConfig(x=-0.032, yaw=1.57, min_range=0.12), None, stop_time=1.0)
    assert load_profile(write_config_file(tmp_path, ENCODERS[style](PROFILE))) == expected


@pytest.mark.parametrize(
    ("old", "new", "expected_message"),
    [
        ("radius: 0.125", "raduis: 0.125", "unknown key 'raduis'"),
        ("radius: 0.125\n", "", "'radius' is missing"),
        ("speed: 0.1", "speed: 0.1\nfootprint: [[0.1, 0], [-0.1, 0.1], [-0.1, -0.1]]", "either radius or footprint"),
        ("speed: 0.1", "speed: 0.1\nspeed: 0.2", "'speed' is given 2 times"),
        ("speed: 0.1", "\tspeed: 0.1", "line 2.*tab"),
        ("speed: 0.1", "speed: 0,1", "decimals with a point"),
        ("-0.032", "-0,032", "decimals with a point"),
        ("speed: 0.1", "speed: .nan", "speed must be finite"),
        ("speed: 0.1", "speed: yes", "speed must be a number"),
        ("speed: 0.1", "speed:", "speed must be a number, not empty"),
        ("speed: 0.1", "speed: 0.1\nmax_speed: 0.05", "above max_speed"),
        ("0.125", "125", "radius is 125.* in m"),
        ("0.85", "45", "degrees; in radians it is 0.7854"),
        ("0.85", "10", "degrees"),
        ("0.85", "0", "rad/s"),
        ("1.57", "-2", "write -0.0349 if that is degrees, or else -2.0"),
        ("x: -0.032, yaw: 1.57", "x: 0,0, yaw: 0,0", "line 6.*decimals with a point"),
        ("{x: -0.032, yaw: 1.57, min_range: 0.12}", "\n\tx: 0.1", "line 7.*tab"),
        ("speed: 0.1", "speed:0.1", "line [23]"),
        ("speed: 0.1", "speed: !!bool x", "line 2.*tags"),
        ("speed: 0.1", "speed: 0:1.5", "must be a number"),
        ("radius: 0.125", "```yaml\nradius: 0.125", "line 1.*```yaml"),
        ("1.57", "90", "degrees"),
        ("1.57", "0, upside_down: 2", "true or false"),
        (PROFILE, "", "'key: value' pairs"),
    ],
)
def test_an_invalid_profile_raises_a_one_line_error(tmp_path, old, new, expected_message):
    with pytest.raises(ProfileError, match=expected_message) as error:
        load_profile(write_config_file(tmp_path, PROFILE.replace(old, new)))
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("yaw", ["0", "2.0", "-3.0", "'1.0'"])
def test_a_laser_yaw_that_is_unambiguously_in_radians_is_accepted(tmp_path, yaw):
    assert load_profile(write_config_file(tmp_path, PROFILE.replace("1.57", yaw))).laser.yaw == float(yaw.strip("'"))


def test_an_unknown_name_raises_an_error_that_lists_the_built_in_profiles():
    with pytest.raises(ProfileError, match="'burgr' is not a file, nor one of: burger"):
        load_profile("burgr")


def test_every_built_in_profile_loads_and_differs():
    assert len({load_profile(name) for name in list_built_in_profiles()}) == len(list_built_in_profiles()) >= 5

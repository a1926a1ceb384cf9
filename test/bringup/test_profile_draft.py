import pytest

from jaql_nav import ProfileError
from jaql_nav.bringup.profile_draft import DEFAULT_DRAFT, format_draft, load_nav2_profile
from jaql_nav.profile import load_profile

NAV2_PARAMETERS = """
controller_server:
  ros__parameters:
    general_goal_checker: {xy_goal_tolerance: 0.25, yaw_goal_tolerance: 6.28}
    FollowPath: {vx_max: 0.8, vx_min: -0.35, wz_max: 1.9}
local_costmap:
  local_costmap:
    ros__parameters:
      robot_radius: 0.22
      footprint: "FOOTPRINT"
velocity_smoother:
  ros__parameters: {max_velocity: [0.5, 0.0, 2.0], min_velocity: [-0.5, 0.0, -2.0]}
"""


def load_parameters(directory, footprint="[]", text=NAV2_PARAMETERS):
    (directory / "nav2.yaml").write_text(text.replace("FOOTPRINT", footprint))
    return load_nav2_profile(directory / "nav2.yaml", DEFAULT_DRAFT)


def test_the_stricter_limits_and_the_radius_are_read(tmp_path):
    profile = load_parameters(tmp_path)
    assert (profile.max_speed, profile.max_reverse_speed, profile.max_turn_rate) == (0.5, 0.35, 1.9)
    assert (profile.radius, profile.footprint, profile.goal_radius) == (0.22, None, 0.25)


def test_a_footprint_overrides_the_radius_and_the_draft_loads_once_the_mount_is_known(tmp_path):
    profile, path = load_parameters(tmp_path, "[[0.3, 0.2], [0.3, -0.2], [-0.4, 0.0]]"), tmp_path / "draft.yaml"
    path.write_text(format_draft(profile, is_shape_known=True, is_mount_known=True))
    assert load_profile(path).footprint == ((0.3, 0.2), (0.3, -0.2), (-0.4, 0.0))
    path.write_text(format_draft(profile, is_shape_known=True, is_mount_known=False))
    with pytest.raises(ProfileError, match="laser"):
        load_profile(path)


def test_a_controller_that_does_not_reverse_gives_no_reverse_speed(tmp_path):
    profile = load_parameters(tmp_path, text=NAV2_PARAMETERS.replace("vx_min: -0.35", "min_vel_x: 0.0"))
    assert profile.max_reverse_speed is None


def test_a_file_without_a_costmap_is_refused(tmp_path):
    with pytest.raises(ProfileError, match="neither local_costmap nor global_costmap"):
        load_parameters(tmp_path, text="amcl: {ros__parameters: {}}")

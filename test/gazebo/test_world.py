"""World files, parsed back from SDF."""

import math
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from jaql_nav.common.geometry import to_world
from jaql_nav.errors import ProfileError
from jaql_nav.gazebo.world import world_sdf
from jaql_nav.profile import list_built_in_profiles, load_profile
from jaql_nav.sim.world import draw_scene


def parse_numbers(element, path):
    return np.array(element.findtext(path, "0 0 0 0 0 0").split(), dtype=float)


def parse_obstacles(world):
    """The cylinders (n, 3) and walls (m, 4) that are above the ground plane."""
    cylinders, walls = [], []
    for model in world.iterfind("world/model[static='true']"):
        for collision in model.iter("collision"):
            x, y, z, _, _, yaw = parse_numbers(model, "pose") + parse_numbers(collision, "pose")
            if z > 0 and collision.find("geometry/cylinder") is not None:
                cylinders.append((x, y, *parse_numbers(collision, "geometry/cylinder/radius")))
            elif z > 0:
                length = parse_numbers(collision, "geometry/box/size")[0]
                offset = length / 2 * np.array([math.cos(yaw), math.sin(yaw)])
                walls.append((*((x, y) - offset), *((x, y) + offset)))
    return np.reshape(cylinders, (-1, 3)), np.reshape(walls, (-1, 4))


def parse_chassis_corners(world):
    """The corners (n, 2) of the boxes that the bumper monitors."""
    corners = []
    for name in world.iterfind(".//sensor[@name='bumper']/contact/collision"):
        collision = world.find(f".//collision[@name='{name.text}']")
        x, y, _, _, _, yaw = parse_numbers(collision, "pose")
        half_size = parse_numbers(collision, "geometry/box/size")[:2] / 2
        corners.extend(to_world((x, y, yaw), half_size * [(1, 1), (1, -1), (-1, 1), (-1, -1)]))
    return np.array(corners)


def build_world(profile, simulator="gazebo"):
    return ElementTree.fromstring(world_sdf(profile, draw_scene("post", profile, [0]), simulator))


@settings(max_examples=30)
@given(
    st.sampled_from(["open", "post", "clutter", "room", "trap", "doorway", "dead_end", "parking"]),
    st.sampled_from(list_built_in_profiles()),
    st.sampled_from(["gazebo", "classic"]),
    st.integers(0, 1000),
)
def test_world_contains_the_scene(task, robot, simulator, seed):
    assume((robot, simulator) != ("car", "classic"))
    profile = load_profile(robot)
    scene = draw_scene(task, profile, [seed])
    cylinders, walls = parse_obstacles(ElementTree.fromstring(world_sdf(profile, scene, simulator)))
    np.testing.assert_allclose(cylinders, scene.posts, atol=1e-4)
    np.testing.assert_allclose(walls, scene.walls, atol=1e-4)


@pytest.mark.parametrize("simulator", ["gazebo", "classic"])
def test_bumper_of_a_disc_has_the_profiles_radius(simulator):
    profile = load_profile("turtlebot4")
    world = build_world(profile, simulator)
    (name,) = world.iterfind(".//sensor[@name='bumper']/contact/collision")
    assert parse_numbers(world.find(f".//collision[@name='{name.text}']"), "geometry/cylinder/radius") == profile.radius


@pytest.mark.parametrize("robot", ["burger", "waffle", "jackal", "car"])
@pytest.mark.parametrize("vertex_order", [1, -1])
def test_bumper_of_a_polygon_matches_the_footprint(robot, vertex_order):
    profile = load_profile(robot)
    profile = replace(profile, footprint=profile.footprint[::vertex_order])
    corners = parse_chassis_corners(build_world(profile))
    assert len(corners) == 4 * len(profile.footprint)
    assert profile.body.compute_distances(corners).max() < 1e-4
    assert cdist(profile.body.vertices, corners).min(axis=1).max() < 1e-4


@pytest.mark.parametrize(
    ("robot", "system", "driven_wheel_count", "field_of_view"),
    [("burger", "DiffDrive", 2, 360), ("jackal", "DiffDrive", 4, 270), ("car", "AckermannSteering", 2, 360)],
)
def test_drive_and_laser_follow_the_simulated_hardware(robot, system, driven_wheel_count, field_of_view):
    world = build_world(load_profile(robot))
    plugin = world.find(f".//plugin[@name='gz::sim::systems::{system}']")
    assert plugin.findtext("odom_topic") == "odom"
    assert len(plugin.findall("left_joint") + plugin.findall("right_joint")) == driven_wheel_count
    joint_names = {joint.get("name") for joint in world.iter("joint")}
    assert {element.text for element in plugin if element.tag.endswith("_joint")} <= joint_names
    min_angle, max_angle = (float(world.findtext(f".//horizontal/{name}")) for name in ("min_angle", "max_angle"))
    assert math.degrees(max_angle - min_angle) == pytest.approx(field_of_view, abs=0.6)


def test_classic_has_two_wheels_and_rejects_a_car():
    assert len(build_world(load_profile("jackal"), "classic").findall(".//joint")) == 2
    with pytest.raises(ProfileError, match="a car needs Gazebo Harmonic"):
        build_world(load_profile("car"), "classic")

import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from jaql_nav.perception.scan import ProcessedScan, Scan
from jaql_nav.perception.transforms import TransformTree
from jaql_nav.profile import LaserConfig

IDENTITY = (0, 0, 0, 1)
triples = st.tuples(*[st.floats(-3, 3)] * 3)


@given(triples, triples, triples, triples, triples)
def test_transform_between_branches_matches_rotation_composition(
    translation_a, rotvec_a, translation_b, rotvec_b, point
):
    tree, a, b = TransformTree(), Rotation.from_rotvec(rotvec_a), Rotation.from_rotvec(rotvec_b)
    tree.set_transform("root", "a", translation_a, a.as_quat())
    tree.set_transform("/root", "/b", translation_b, b.as_quat())
    expected = a.inv().apply(b.apply(point) + translation_b - np.array(translation_a))
    assert np.allclose((tree.lookup_transform("a", "b") @ (*point, 1))[:3], expected)


@given(st.floats(-3, 3), st.sampled_from([(0, 0), (math.pi, 0), (0, math.pi), (math.pi, math.pi)]), st.floats(-3, 3))
def test_laser_mount_matches_the_3d_rotation(yaw, flips, angle):
    tree, rotation = TransformTree(), Rotation.from_euler("xyz", [*flips, yaw])
    tree.set_transform("base", "laser", (0.1, -0.2, 0.3), rotation.as_quat())
    scan = ProcessedScan(Scan([2.0], angle, 0.01, 0.1, 5.0), tree.lookup_laser_mount("base", "laser", LaserConfig()))
    assert np.allclose(scan.points[0], rotation.apply([2 * math.cos(angle), 2 * math.sin(angle), 0])[:2] + (0.1, -0.2))


def test_expired_invalid_cyclic_and_unnamed_frames_are_not_connected():
    tree = TransformTree()
    tree.set_transform("map", "odom", (1, 0, 0), IDENTITY, expiry_time=10.0)
    tree.set_transform("odom", "broken", (math.nan, 0, 0), IDENTITY)
    tree.set_transform("a", "b", (0, 0, 0), IDENTITY)
    tree.set_transform("b", "a", (0, 0, 0), IDENTITY)
    assert tree.lookup_transform("odom", "map", now=9.0) is not None
    for target, source in [("odom", "map"), ("odom", "broken"), ("odom", "a"), ("", "")]:
        assert tree.lookup_transform(target, source, now=11.0) is None

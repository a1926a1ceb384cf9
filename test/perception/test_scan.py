"""Normalization of scans with the conventions of real drivers."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaql_nav import InputError, Scan
from jaql_nav.common.enums import FilterReason
from jaql_nav.perception.cylinder_detection import detect_cylinders
from jaql_nav.perception.scan import MAX_BEAMS, ProcessedScan
from jaql_nav.profile import LaserConfig

DEGREE = math.pi / 180


def process_scan(ranges, angle_min=0.0, angle_increment=DEGREE, limits=(0.12, 8.0), **mount):
    return ProcessedScan(Scan(ranges, angle_min, angle_increment, *limits), LaserConfig(**mount))


@pytest.mark.parametrize("range_min", [0.0, 0.12])
@pytest.mark.parametrize("missing_value", [0.0, math.nan, math.inf, 0.015, 64.7, -1.0])
def test_a_missing_return_is_never_a_point(missing_value, range_min):
    result = process_scan([missing_value] * 144 + [2.0] * 216, limits=(range_min, 8.0), min_range=0.12)
    assert np.hypot(*result.points.T) == pytest.approx([2.0] * 216)
    assert not result.too_close.any()


def test_minus_infinity_is_an_obstacle_at_the_edge_of_the_blind_zone():
    result = process_scan([math.inf] * 90 + [-math.inf] + [math.inf] * 269, min_range=0.16)
    assert result.points == pytest.approx(np.array([[0.0, 0.16]]))
    assert result.too_close.sum() == 1


def test_a_scan_without_beams_is_a_fault_and_one_without_returns_is_not():
    assert process_scan([], angle_increment=0.0).fault == FilterReason.EMPTY_SCAN
    assert process_scan([math.inf] * 360).fault is None
    assert process_scan([0.0] * 360).fault is None


def test_every_range_at_the_minimum_is_a_fault_that_names_the_render_engine():
    ranges = np.full(640, 0.164, dtype=np.float32)
    fault = process_scan(ranges, angle_increment=math.tau / 640, limits=(float(ranges[0]), 12.0)).fault
    assert fault == FilterReason.COVERED_LASER
    assert "render engine" in fault


def test_a_last_beam_that_duplicates_the_first_gives_one_point():
    result = process_scan([2.0] + [math.inf] * 358 + [1.9], angle_increment=math.tau / 359)
    assert result.is_full_circle
    assert result.points == pytest.approx(np.array([[1.9, 0.0]]))


@pytest.mark.parametrize(
    ("angle_min", "angle_increment", "mount", "expected"),
    [
        (0.0, DEGREE, {}, (0, 1)),
        (-math.pi, DEGREE, {}, (0, -1)),
        (0.0, -DEGREE, {}, (0, -1)),
        (0.0, DEGREE, {"yaw": math.pi / 2}, (-1, 0)),
        (0.0, DEGREE, {"upside_down": True}, (0, -1)),
        (0.0, -DEGREE, {"upside_down": True, "yaw": math.pi, "x": 0.1, "y": 0.2}, (0.1, -0.8)),
    ],
)
def test_the_position_of_beam_90_follows_the_mount_and_angle_increment(angle_min, angle_increment, mount, expected):
    ranges = [math.inf] * 90 + [1.0] + [math.inf] * 269
    assert process_scan(ranges, angle_min, angle_increment, **mount).points[0] == pytest.approx(expected)


def test_the_callers_ranges_are_not_modified():
    ranges = np.array([0.0] * 360 + [1.0])
    process_scan(ranges)
    assert ranges.tolist() == [0.0] * 360 + [1.0]


@pytest.mark.parametrize(
    ("scan", "expected_message"),
    [
        (Scan(["far"], 0, DEGREE, 0, 8), "must be numbers"),
        (Scan([[1.0, 2.0]], 0, DEGREE, 0, 8), "one row"),
        (Scan([1.0] * (MAX_BEAMS + 1), 0, 1e-4, 0, 8), "at most"),
        (Scan([1.0] * 360, math.nan, DEGREE, 0, 8), "finite"),
        (Scan([1.0] * 360, 0, 0.0, 0, 8), "angle_increment"),
        (Scan([1.0] * 360, 0, 1.0, 0, 8), "angle_increment"),
        (Scan([1.0] * 360, 0, DEGREE, 8, 0), "no valid range"),
    ],
)
def test_an_invalid_scan_is_rejected(scan, expected_message):
    with pytest.raises(InputError, match=expected_message):
        ProcessedScan(scan, LaserConfig())


@pytest.mark.filterwarnings("error")
@given(
    ranges=st.lists(st.floats(width=32) | st.floats(0, 4), max_size=60),
    angle_min=st.floats(-7, 7),
    field_of_view=st.floats(0.01, 7) | st.floats(-7, -0.01),
    range_min=st.sampled_from([0.0, 0.12]),
)
def test_any_ranges_give_finite_points_and_cylinders(ranges, angle_min, field_of_view, range_min):
    result = process_scan(ranges, angle_min, field_of_view / max(len(ranges), 1), (range_min, 8.0))
    cylinders = detect_cylinders(result)
    assert np.isfinite(result.points).all()
    assert np.isfinite(cylinders).all()
    assert cylinders.shape[1] == 3
    assert (cylinders[:, 2] > 0).all()

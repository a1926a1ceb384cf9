import math

import numpy as np
import pytest

from jaql_nav.perception.scan import ProcessedScan, Scan
from jaql_nav.profile import LaserConfig
from jaql_nav.safety.scan_watchdog import ScanWatchdog
from test.support.training import OPEN_SPACE

HALF_CIRCLE = Scan(np.full(181, np.inf), -math.pi / 2, math.pi / 180, 0.1, 8.0)
SCANS = {
    name: ProcessedScan(HALF_CIRCLE, LaserConfig(yaw=yaw), name) for name, yaw in [("front", 0), ("rear", math.pi)]
}


def record_scans(watchdog, names, start_time):
    for t in start_time + 0.1 * np.arange(10):
        for name in names:
            assert watchdog.record_scan(t, float(t), SCANS[name])
    return t


@pytest.mark.parametrize(
    ("initial", "remaining", "expected_forward", "expected_reverse"),
    [
        (["front", "rear"], ["front", "rear"], False, False),
        (["front", "rear"], ["rear"], True, False),
        (["front", "rear"], ["front"], False, True),
        (["rear"], ["rear"], True, False),
        (["front"], ["front"], False, False),
    ],
)
def test_only_the_sector_of_a_missing_laser_times_out(initial, remaining, expected_forward, expected_reverse):
    watchdog = ScanWatchdog()
    record_scans(watchdog, initial, 0.0)
    now = record_scans(watchdog, remaining, 1.0)
    assert [watchdog.is_sector_timed_out(now, speed) for speed in (1, -1, 0)] == [
        expected_forward,
        expected_reverse,
        False,
    ]
    assert not watchdog.is_timed_out(now)


def test_rejected_scan_blocks_its_sector_until_the_same_laser_recovers():
    watchdog = ScanWatchdog()
    record_scans(watchdog, SCANS, 0.0)
    watchdog.reject_scan("front")
    record_scans(watchdog, ["rear"], 1.0)
    assert watchdog.is_sector_rejected(1) and not watchdog.is_sector_rejected(-1)
    record_scans(watchdog, ["front"], 2.0)
    assert not watchdog.is_sector_rejected(1)


def test_full_circle_rear_laser_does_not_replace_the_front_laser():
    watchdog, rear = ScanWatchdog(), ProcessedScan(OPEN_SPACE, LaserConfig(x=-0.3), "rear")
    record_scans(watchdog, ["front"], 0.0)
    watchdog.record_scan(5.0, 5.0, rear)
    assert watchdog.is_sector_timed_out(5.0, 1) and not watchdog.is_sector_timed_out(5.0, -1)

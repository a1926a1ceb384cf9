import pytest

from jaql_nav.perception.scan_clock import ScanClock

DAYS = 96 * 86400.0


@pytest.mark.parametrize(
    ("odometry_offset", "scan_offset", "latency"),
    [(0, 0, 0.1), (0, 0, 2.0), (-DAYS, 0, 0.1), (2.0, 0, 0.1), (DAYS, 0, 2.0), (DAYS, DAYS, 2.0), (0, DAYS, 0.0)],
)
def test_latency_is_measured_on_whichever_clock_the_scan_shares(odometry_offset, scan_offset, latency):
    now = 1.8e9
    stamp = ScanClock().convert_stamp(now + scan_offset - latency, now + odometry_offset, now)
    assert now + odometry_offset - stamp == pytest.approx(latency, abs=1e-5)


def test_growing_latency_is_detected_on_an_unrelated_clock():
    clock = ScanClock()
    ages = [t - clock.convert_stamp(t - DAYS - latency, t, t) for t, latency in [(5.0, 0.1), (5.1, 0.1), (5.2, 1.1)]]
    assert ages == pytest.approx([0, 0, 1], abs=0.01)

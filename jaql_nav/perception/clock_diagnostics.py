"""Diagnose message stamps that disagree with a node's clock."""

_MAX_OFFSETS = {"odom": 0.25, "scan": 0.5}  # seconds; a scan may be stamped one laser revolution early
_DAY = 86400.0  # seconds
_MAX_SIMULATED_TIME = 365 * _DAY  # a clock that reads less than this is a simulator's


def diagnose_clock_offset(now: float, offsets: dict[str, float], use_sim_time: bool) -> str | None:
    """The problem and its fix, if there is one. `offsets` maps a topic to its stamp minus its arrival time."""
    if use_sim_time and now == 0:
        return "use_sim_time is set, but nothing publishes /clock: unset it, or start the simulator"
    for topic, offset in offsets.items():
        if not use_sim_time and now + offset < _MAX_SIMULATED_TIME:
            return f"{topic} is stamped with simulated time: set use_sim_time"
        if use_sim_time and offset > _MAX_SIMULATED_TIME:
            return f"{topic} is stamped with the real time: unset use_sim_time"
        if not use_sim_time and abs(offset) > _MAX_OFFSETS[topic]:
            magnitude = f"{abs(offset) / _DAY:.0f} days" if abs(offset) > 2 * _DAY else f"{abs(offset):.1f} s"
            return (
                f"{topic} is stamped {magnitude} {'ahead of' if offset > 0 else 'behind'} this computer's clock: "
                "synchronise them (with chrony, say), or the base may ignore stamped commands"
            )
    return None

"""`jaql check`."""

import os
from pathlib import Path

import click

from jaql_nav.cli.options import expand_user_path
from jaql_nav.common.files import translate_write_errors
from jaql_nav.common.vendor_topics import VENDOR_TOPICS
from jaql_nav.errors import InputError


@click.command()
@click.option("--robot", metavar="R", help="A profile to compare with the robot, and to start the draft from.")
@click.option(
    "--nav2-params",
    type=expand_user_path,
    metavar="FILE",
    help="Draft the footprint and the limits from Nav2's parameters.",
)
@click.option("--gamepad", default="", help="A layout's name or path, if it is not the default for this robot.")
@click.option("--namespace", default="", help="The robot's ROS namespace.")
@click.option("--scan", help="The laser's topic, if it is not the default for this robot.")
@click.option("--odom", help="The odometry topic, likewise.")
@click.option("--cmd-vel", help="The base's topic, likewise.")
@click.option("--joy", help="The gamepad's topic, likewise.")
@click.option(
    "--seconds", "duration", type=click.FloatRange(1, 60), default=5.0, show_default=True, help="The sampling duration."
)
@click.option("--use-sim-time", is_flag=True, help="Compare stamps with /clock.")
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), help="A new file for the draft profile.")
def check(
    robot: str | None,
    nav2_params: Path | None,
    gamepad: str,
    namespace: str,
    scan: str | None,
    odom: str | None,
    cmd_vel: str | None,
    joy: str | None,
    duration: float,
    use_sim_time: bool,
    output: Path | None,
) -> None:
    """Inspect a live ROS robot without moving it, and draft its profile. Exits with 1 if anything needs fixing."""
    from jaql_nav.bringup.profile_draft import DEFAULT_DRAFT, format_draft, load_nav2_profile
    from jaql_nav.control.gamepad import load_layout
    from jaql_nav.profile import load_profile

    profile, layout = load_profile(robot) if robot else None, load_layout(gamepad, robot or "")
    if output and os.path.lexists(output):
        raise InputError(f"{output} exists, and will not be overwritten")
    nav2_profile = load_nav2_profile(nav2_params, profile or DEFAULT_DRAFT) if nav2_params else None
    try:
        from jaql_nav.ros.check.checks import SystemCheck
        from jaql_nav.ros.check.sampler import sample_graph
    except ModuleNotFoundError as error:
        if nav2_profile is None:
            raise InputError(str(error)) from None
        click.echo(f"The robot was not inspected: {error}")
        return _write_draft(format_draft(nav2_profile, is_shape_known=True, is_mount_known=profile is not None), output)

    topic_options = {"scan": scan, "odom": odom, "cmd_vel": cmd_vel, "joy": joy}
    remappings = VENDOR_TOPICS.get(robot or "", {}) | {topic: name for topic, name in topic_options.items() if name}
    system_check = SystemCheck(
        sample_graph(namespace, remappings, duration, use_sim_time), profile, layout, nav2_profile
    )
    for subject, message, fix in system_check.results:
        status = click.style("FIX", fg="red") if fix else click.style("ok ", fg="green")
        click.echo(f"{status} {subject:<9} {message}" + (f"\n{'':<14}-> {fix}" if fix else ""))
    _write_draft(system_check.format_draft_profile(), output)
    raise SystemExit(any(result.fix for result in system_check.results))


def _write_draft(draft: str, output: Path | None) -> None:
    if output is None:
        click.echo(f"\n{draft}", nl=False)
    else:
        with translate_write_errors(output), output.open("x") as file:
            file.write(draft)
        click.echo(f"\nThe draft profile is in {output}.")

"""The Gazebo results in docs/results.md. Outcomes come from Gazebo's true pose and contacts.

make bench-gazebo ARGS="post transfer clutter room"
make bench-gazebo ARGS="post --runs 192"
make bench-gazebo ARGS="scenes --scenes 'barn/*.json'"
"""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import click

from jaql_nav.common.enums import Mode, Outcome

# The BARN challenge's Jackal, speed limit and goal tolerance. The laser and control period are the built-in jackal's,
# which selects its simulated hardware: skid steering and a 270 degree field of view.
JACKAL_PROFILE = """
{footprint: [[0.254, 0.216], [-0.254, 0.216], [-0.254, -0.216], [0.254, -0.216]],
 speed: 0.5, max_speed: 2.0, max_reverse_speed: 0.5, max_turn_rate: 2.5, control_period: 0.1, goal_radius: 1.0,
 stop_time: 0.5, laser: {x: 0.12, y: 0.0, yaw: 0.0, min_range: 0.06}}
"""


def launch_simulation(simulator, model_path, teach=0, practise=0, **arguments):
    """Returns the content of the results file. The trainer's progress goes to standard error."""
    results_path = model_path.with_name("results.json")
    arguments |= {"model": model_path, "teach": teach, "practise": practise, "scored": 0, "results": results_path}
    arguments |= {"real_time_factor": 25, **({"timeout": 60} if simulator == "gazebo" else {})}
    command = [sys.executable, "-m", "jaql_nav.bringup", simulator]
    command += [f"{name}:={value}" for name, value in arguments.items()]
    environment = os.environ | {"ROS_DOMAIN_ID": "19", "GZ_PARTITION": f"jaql-bench-{os.getpid()}"}
    subprocess.run(command, env=environment, stdout=sys.stderr, check=True)
    return json.loads(results_path.read_text())


def print_results(title, results):
    episodes, metrics, wall_time = results["runs"], results["scores"][-1], results["wall_seconds"]
    contact_count = sum(entry["outcome"] == Outcome.COLLISION and entry["mode"] != Mode.DRIVE for entry in episodes)
    barn_text = f", BARN score {metrics['barn_score']:.3f}" if metrics["barn_score"] is not None else ""
    click.echo(
        f"{title}: {metrics['outcomes']} of {metrics['runs']}{barn_text}, mean {metrics['seconds'] or 0:.1f} s;"
        f" {contact_count} contacts in training; {len(episodes)} consecutive episodes in {wall_time:.0f} s:"
        f" {results['simulated_seconds'] / wall_time:.1f} times real time,"
        f" or {sum(entry['seconds'] for entry in episodes) / wall_time:.1f} counting only the driving"
    )


def measure_training(directory, episode_count, seed, **_):
    """From an empty model, in one launch: teach three episodes, practise five, and evaluate on new scenes."""
    model_path = directory / "post.jaql"
    model_path.unlink(missing_ok=True)
    results = launch_simulation("gazebo", model_path, teach=3, practise=5, evaluate=episode_count, seed=seed)
    print_results(f"post, seed {seed}", results)


def measure_generalization(task, directory, episode_count, seed, **_):
    """Evaluate on `task` a model that was trained only on `post`."""
    model_path = directory / "post.jaql"
    if not model_path.exists():
        launch_simulation("gazebo", model_path, teach=3, practise=5, seed=seed)
    print_results(task, launch_simulation("gazebo", model_path, world=task, evaluate=episode_count, seed=seed))


def measure_transfer(directory, episode_count, **_):
    """Evaluate a model that was taught only in the built-in simulator."""
    model_path = directory / "transfer.jaql"
    launch_simulation("sim", model_path, teach=3)
    print_results("before practice in Gazebo", launch_simulation("gazebo", model_path, evaluate=episode_count))
    results = launch_simulation("gazebo", model_path, practise=5, evaluate=episode_count)
    print_results("after five practice episodes", results)


def measure_scene_files(directory, episode_count, pattern, **_):
    """Evaluate a Jackal-sized rectangle, after training in Gazebo on `open`."""
    profile_path, model_path = directory / "jackal.yaml", directory / "jackal.jaql"
    profile_path.write_text(JACKAL_PROFILE)
    launch_simulation("gazebo", model_path, teach=3, practise=5, robot=profile_path, world="open")
    results = launch_simulation("gazebo", model_path, robot=profile_path, world=pattern, evaluate=episode_count)
    print_results("scenes", results)


MEASUREMENTS = {"post": measure_training, "transfer": measure_transfer, "scenes": measure_scene_files}
MEASUREMENTS |= {task: partial(measure_generalization, task) for task in ("clutter", "room")}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, required=True, type=click.Choice(list(MEASUREMENTS)))
@click.option("--runs", "episode_count", default=50, help="Evaluation episodes for each measurement.")
@click.option("--seed", default=0, help="For post, clutter and room.")
@click.option("--scenes", "pattern", default="barn/*.json", help="The scene files for `scenes`.")
def main(names, **options):
    with tempfile.TemporaryDirectory() as directory:
        for name in names:
            MEASUREMENTS[name](Path(directory), **options)


if __name__ == "__main__":
    main()

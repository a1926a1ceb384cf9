"""The value map on Matplotlib axes."""

from dataclasses import replace

from matplotlib.figure import Figure

from jaql_nav import Navigator
from jaql_nav.common.enums import LearnerName, Mode
from jaql_nav.sim.episode import EpisodeSpec
from jaql_nav.sim.play import play
from jaql_nav.sim.scene import Scene
from jaql_nav.visualization.plots import draw_values


def test_the_value_map_is_transparent_where_the_value_is_unknown(tmp_path):
    scene = Scene((0.0, 0.0, 0.0), (0.6, 0.0))
    with Navigator("burger", tmp_path / "robot.jaql", learner=LearnerName.HEDGER) as navigator:
        play(navigator, EpisodeSpec(Mode.TEACH, (0, 0, 0), 1), replace(scene, goal=(2.0, 0.0)))
        image = draw_values(Figure().subplots(), navigator.episode.updater.learner, scene, (-4.0, 1.0, -0.1, 0.1))
    opacity = image.to_rgba(image.get_array())[..., 3]
    assert opacity.any()
    assert not opacity[:, 0].any()  # more than twice as far from the goal as any training state

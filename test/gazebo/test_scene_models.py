"""The model updates between scenes."""

from jaql_nav.gazebo.scene_models import SceneModelManager
from jaql_nav.profile import load_profile
from jaql_nav.sim.world import draw_scene

BURGER = load_profile("burger")


def test_posts_move_by_pose_and_walls_are_replaced_only_when_they_change():
    room = draw_scene("room", BURGER, [0])
    manager = SceneModelManager(room)
    update = manager.update_scene(room, move_robot=True)
    assert (update.model_to_remove, update.sdf_to_create) == (None, None)

    update = manager.update_scene(draw_scene("clutter", BURGER, [0]), move_robot=False)
    assert (update.model_to_remove, update.sdf_to_create) == (None, None) and "robot" not in update.poses
    # The walls move below the ground first, so they are not in contact with the robot when they are removed.
    assert update.poses["static_obstacles_1"][2] < -1

    for expected_removal in ("static_obstacles_1", None):
        update = manager.update_scene(draw_scene("post", BURGER, [0]), move_robot=True)
        assert (update.model_to_remove, update.sdf_to_create) == (expected_removal, None)

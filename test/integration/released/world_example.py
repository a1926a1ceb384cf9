from jaql_nav.gazebo.world import world_sdf
from jaql_nav.profile import load_profile
from jaql_nav.sim.world import draw_scene

profile = load_profile("burger")
print(world_sdf(profile, draw_scene("room", profile, seed=[0]), "gazebo"))  # or "classic"

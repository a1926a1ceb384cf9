import gymnasium

env = gymnasium.make("jaql_nav.sim.environment:JaqlNav-v0", robot="burger", task="clutter", sectors=12, guarded=True)
observation, info = env.reset(seed=0)
observation, reward, terminated, truncated, info = env.step([0.5])

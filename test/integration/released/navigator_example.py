import numpy as np

from jaql_nav import Navigator
from jaql_nav.sim.robot import SimulatedRobot
from jaql_nav.sim.tasks import make_scene
from jaql_nav.sim.teacher import ScriptedTeacher

rng = np.random.default_rng(0)
with Navigator("burger", model="robot.jaql") as nav:
    for mode in ("teach", "teach", "drive"):
        robot = SimulatedRobot(nav.profile, make_scene("post", nav.profile, rng), rng)
        teacher = ScriptedTeacher(nav.profile, rng)
        nav.begin(mode, goal=robot.goal)
        while True:
            stick = teacher.stick(*robot.surroundings()) if mode == "teach" else None
            step = nav.step(robot.t, robot.odometry, robot.scan(), stick=stick, bumped=robot.bumped)
            robot.advance((step.speed, step.turn), nav.profile.control_period)
            if step.outcome is not None:
                break
        nav.end()
        print(mode, step.outcome)

import os

from hypothesis import HealthCheck, settings

# Set before ROS or Gazebo loads, and inherited by every process that a test starts, so that no test can reach a robot.
os.environ.update(
    ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST",
    ROS_LOCALHOST_ONLY="1",
    ROS_DOMAIN_ID=str(30 + os.getpid() % 70),
    GZ_IP="127.0.0.1",
    GZ_PARTITION=f"jaql-test-{os.getpid()}",
    OMP_NUM_THREADS="1",
    OPENBLAS_NUM_THREADS="1",
)
for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "GZ_RELAY"):
    os.environ.pop(name, None)

settings.register_profile(
    "repeatable", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")

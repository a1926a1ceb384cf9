"""The processes of a simulation, specified once for `ros2 launch` and for a supervisor that needs no ROS tools."""

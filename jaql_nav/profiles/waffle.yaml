# TurtleBot3 Waffle and Waffle Pi. Not tried on hardware.
footprint: [[0.069, 0.153], [-0.033, 0.153], [-0.197, 0.133], [-0.197, -0.133], [-0.033, -0.153], [0.069, -0.153]]
speed: 0.16
max_speed: 0.26
max_reverse_speed: 0.15
max_turn_rate: 0.68
control_period: 0.2    # the laser turns at 5 Hz
goal_radius: 0.2
laser: {x: -0.064, y: 0.0, yaw: 0.0, min_range: 0.16}  # the LDS-02's blind zone, the widest of its three lasers

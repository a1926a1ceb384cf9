# TurtleBot3 Burger. Not tried on hardware.
footprint: [[0.038, 0.089], [-0.033, 0.089], [-0.102, 0.069], [-0.102, -0.069], [-0.033, -0.089], [0.038, -0.089]]
speed: 0.15
max_speed: 0.22
max_reverse_speed: 0.15
max_turn_rate: 0.85
control_period: 0.2    # the laser turns at 5 Hz
goal_radius: 0.2
laser: {x: -0.032, y: 0.0, yaw: 0.0, min_range: 0.16}  # the LDS-02's blind zone, the widest of its three lasers

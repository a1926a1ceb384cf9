"""From raw scans and odometry to filtered scans, poses, velocities and detections."""

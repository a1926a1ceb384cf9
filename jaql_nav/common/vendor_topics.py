"""Non-default topic names of the built-in robots, for the launch file and `jaql check`."""

VENDOR_TOPICS = {
    "jackal": {"scan": "sensors/lidar2d_0/scan", "odom": "platform/odom/filtered"},
    "rosbot": {"scan": "scan_filtered", "odom": "odometry/filtered"},
}

"""Convert ROS bags to episodes. The data flows through reader, topics, synchronized_log, segments and importer."""

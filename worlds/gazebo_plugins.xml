<!-- Plugins for Gazebo Harmonic and later. Each group replaces the placeholder of the same name in world.sdf or
     robot.sdf. -->
<plugins laser_type="gpu_lidar">
  <world_plugins>
    <plugin filename="gz-sim-physics-system" name="gz::sim::systems::Physics"/>
    <plugin filename="gz-sim-user-commands-system" name="gz::sim::systems::UserCommands"/>
    <plugin filename="gz-sim-scene-broadcaster-system" name="gz::sim::systems::SceneBroadcaster"/>
    <plugin filename="gz-sim-contact-system" name="gz::sim::systems::Contact"/>
    <plugin filename="gz-sim-sensors-system" name="gz::sim::systems::Sensors">
      <render_engine>ogre2</render_engine>
    </plugin>
  </world_plugins>
  <laser_plugins>
    <gz_frame_id>laser</gz_frame_id>
  </laser_plugins>
  <bumper_plugins/>
  <robot_plugins>
    <plugin filename="gz-sim-$drive_library-system" name="gz::sim::systems::$drive_system">
      $drive_joints
      <wheel_separation>$wheel_separation</wheel_separation>
      <wheel_radius>$wheel_radius</wheel_radius>
      <max_linear_acceleration>$acceleration</max_linear_acceleration>
      <min_linear_acceleration>-$acceleration</min_linear_acceleration>
      <max_angular_acceleration>$turn_acceleration</max_angular_acceleration>
      <min_angular_acceleration>-$turn_acceleration</min_angular_acceleration>
      <max_acceleration>$acceleration</max_acceleration>  <!-- the names that AckermannSteering reads -->
      <min_acceleration>-$acceleration</min_acceleration>
      <topic>cmd_vel</topic>
      <odom_topic>odom</odom_topic>
      <odom_publish_frequency>$sensor_rate</odom_publish_frequency>
      <frame_id>odom</frame_id>
      <child_frame_id>base_link</child_frame_id>
    </plugin>
    <plugin filename="gz-sim-odometry-publisher-system" name="gz::sim::systems::OdometryPublisher">
      <odom_topic>true_pose</odom_topic>
      <odom_publish_frequency>$sensor_rate</odom_publish_frequency>
      <odom_frame>world</odom_frame>
      <robot_base_frame>base_link</robot_base_frame>
    </plugin>
    <!-- Contacts become a plain Boolean, so that no Gazebo message type is needed in ROS. -->
    <plugin filename="gz-sim-triggered-publisher-system" name="gz::sim::systems::TriggeredPublisher">
      <input type="gz.msgs.Contacts" topic="/contacts"/>
      <output type="gz.msgs.Boolean" topic="/touching">data: true</output>
    </plugin>
  </robot_plugins>
</plugins>

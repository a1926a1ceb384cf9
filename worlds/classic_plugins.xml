<!-- Plugins for Gazebo Classic, from gazebo_ros_pkgs. Each group replaces the placeholder of the same name in
     world.sdf or robot.sdf. Checked against the plugins' source, but not tested with ROS. -->
<plugins laser_type="ray">
  <world_plugins>
    <plugin name="gazebo_ros_state" filename="libgazebo_ros_state.so">
      <update_rate>1</update_rate>
    </plugin>
  </world_plugins>
  <laser_plugins>
    <plugin name="laser" filename="libgazebo_ros_ray_sensor.so">
      <ros><remapping>~/out:=scan</remapping></ros>
      <output_type>sensor_msgs/LaserScan</output_type>
      <frame_name>laser</frame_name>
    </plugin>
  </laser_plugins>
  <bumper_plugins>
    <update_rate>$sensor_rate</update_rate>
    <plugin name="bumper" filename="libgazebo_ros_bumper.so">
      <ros><remapping>bumper_states:=jaql/contacts</remapping></ros>
    </plugin>
  </bumper_plugins>
  <robot_plugins>
    <plugin name="diff_drive" filename="libgazebo_ros_diff_drive.so">
      $drive_joints
      <wheel_separation>$wheel_separation</wheel_separation>
      <wheel_diameter>$wheel_diameter</wheel_diameter>
      <max_wheel_torque>5</max_wheel_torque>
      <update_rate>50</update_rate>  <!-- of the motors as well as of odom -->
      <odometry_source>0</odometry_source>  <!-- wheel encoders; the default is the true pose -->
      <publish_odom>true</publish_odom>
      <odometry_frame>odom</odometry_frame>
      <robot_base_frame>base_link</robot_base_frame>
    </plugin>
    <plugin name="true_pose" filename="libgazebo_ros_p3d.so">
      <ros><remapping>odom:=jaql/true_pose</remapping></ros>
      <body_name>base_link</body_name>
      <frame_name>world</frame_name>
      <update_rate>$sensor_rate</update_rate>
    </plugin>
  </robot_plugins>
</plugins>

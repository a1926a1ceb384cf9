import cython
from libc.math cimport cos, exp, fabs, sin


cdef class State:
    cdef public double x, y, yaw, speed, turn, speed_command, turn_command
    cdef double cos_yaw, sin_yaw

    cdef void copy_state(self, State other)
    cdef void move(self, double forward, double lateral, double rotation)
    cpdef set_pose(self, double x, double y, double yaw)


cdef class MotionModel:
    cdef double speed_gain, speed_dead_band, speed_lag, acceleration, deceleration
    cdef double rest_turn_gain, rolling_turn_gain, rolling_speed, turn_dead_band, turn_bias, turn_lag
    cdef double turn_acceleration, rest_turn_limit, curvature_limit, slip
    cdef double _dt, _speed_response, _turn_response, _speed_scale, _turn_scale
    cdef double[:, :, ::1] _residuals

    cpdef advance(self, State state, double dt)
    cdef void step(self, State state, double dt)
    @cython.locals(lower=double, upper=double)
    cdef double _interpolate_residual(self, State state, Py_ssize_t axis)
    cpdef predict_velocities(self, velocities, commands, double dt)


cdef double clip(double value, double limit)
cdef double _apply_dead_band(double command, double width)

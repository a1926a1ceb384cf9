import cython
from libc.math cimport M_PI, fabs, floor, log1p, sqrt


cdef class ValueTable:
    cdef float[:, :, :, :, ::1] _values
    cdef double _warp_scale, _log_extent, _min_speed, _min_turn, _speed_spacing, _turn_spacing
    cdef readonly double domain_radius

    @cython.locals(total=double)
    cdef double look_up(self, double x, double y, double speed, double turn, double heading, bint has_heading)
    @cython.locals(lower=double, upper=double)
    cdef double _interpolate_position(self, double u, double v, Py_ssize_t speed, Py_ssize_t turn, Py_ssize_t column)

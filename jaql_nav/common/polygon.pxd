import cython
from libc.math cimport INFINITY, M_PI, cos, fabs, hypot, sin, sqrt


cdef class Polygon:
    cdef double[:, ::1] _vertices
    cdef readonly double padding, radius

    cpdef compute_collision_times(self, points, double speed, double turn, double horizon, double margin)
    @cython.locals(min_square=double, start_x=double, start_y=double, edge_x=double, edge_y=double, dx=double, dy=double, fraction=double)
    cdef double compute_distance(self, double x, double y)
    cdef double _trace(self, double x, double y, double speed, double turn, double horizon, double margin)

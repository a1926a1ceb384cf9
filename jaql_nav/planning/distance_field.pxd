import cython
from libc.math cimport sqrt


cdef class DistanceField:
    cdef readonly double min_x, min_y, resolution
    cdef double[:, ::1] points
    cdef int[:, ::1] _nearest

    @cython.locals(u=double, v=double, square=double)
    cdef bint _insert_points(self, double[:, ::1] squares)
    cdef int find_nearest(self, double x, double y)
    @cython.locals(dx=double, dy=double)
    cdef double compute_distance(self, double x, double y)
    @cython.locals(i=Py_ssize_t, j=Py_ssize_t, dx=double, dy=double, index=int)
    cdef void _propagate(self, double[:, ::1] squares, int direction)

import cython
from libc.math cimport INFINITY, cos, fabs, sin, sqrt

from jaql_nav.planning.distance_field cimport DistanceField


cdef class CostToGoField:
    cdef readonly double subgoal_x, subgoal_y
    cdef double _goal_x, _goal_y, _x, _y, _cos, _sin
    cdef DistanceField _obstacles
    cdef double[:, :, ::1] _cells
    cdef double[::1] _heap_costs
    cdef int[::1] _heap_cells
    cdef Py_ssize_t _heap_size

    cpdef set_robot_pose(self, double x, double y, double yaw)
    @cython.locals(dx=double, dy=double, length=double, distance=double, detour=double, route_x=double, route_y=double,
                   total=double, weight=double, blend=double, scale=double)
    cpdef double compute_subgoal(self, double x, double y)
    @cython.locals(i=Py_ssize_t, j=Py_ssize_t, row=Py_ssize_t, column=Py_ssize_t)
    cdef void _march(self, double radius)
    cdef double _compute_unit_cost(self, double x, double y, double radius)
    @cython.locals(cost_x=double, cost_y=double, cost=double, difference=double, inherited=double, gradient=double)
    cdef double _update_cell(self, Py_ssize_t i, Py_ssize_t j, double step)
    cdef double _get_final_cost(self, Py_ssize_t i, Py_ssize_t j)
    cdef void _push(self, double cost, int cell)
    @cython.locals(cost=double, top=int, cell=int)
    cdef int _pop(self)

import cython
from libc.math cimport M_PI, ceil, exp, fabs, remainder, sqrt

from jaql_nav.common.polygon cimport Polygon
from jaql_nav.planning.cost_to_go cimport CostToGoField
from jaql_nav.planning.distance_field cimport DistanceField
from jaql_nav.planning.motion_model cimport State
from jaql_nav.planning.value_table cimport ValueTable


cdef class GoalCost:
    cdef ValueTable _times
    cdef CostToGoField _route
    cdef double _x, _y, _yaw, _radius, _yaw_tolerance, _speed, _max_distance
    cdef bint _has_heading
    cdef readonly bint requires_rest
    cdef double[:, ::1] _stall_poses

    @cython.locals(dx=double, dy=double, time=double)
    cpdef double estimate_time(self, State state)
    cdef double compute_error(self, State state)


cdef class ObstacleCost:
    cdef Polygon _footprint
    cdef DistanceField _obstacles, _unseen
    cdef ValueTable _probabilities
    cdef double[:, ::1] _probes
    cdef double _probe_spacing
    cdef State _scratch

    @cython.locals(offset_x=double, offset_y=double, dx=double, dy=double, x=double, y=double, clearance=double, bound=double, index=int, previous=int)
    cpdef double compute_clearance(self, State state, double limit)
    @cython.locals(x=double, y=double)
    cdef bint enters_unseen_space(self, State state)
    cdef double compute_arc_clearance(self, State state, double speed, double turn, double horizon, double limit)
    @cython.locals(dx=double, dy=double, x=double, y=double, probability=double)
    cpdef double compute_risk(self, State state)

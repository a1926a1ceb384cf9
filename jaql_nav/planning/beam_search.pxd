import cython
from libc.math cimport INFINITY, ceil, fabs, floor, log

from jaql_nav.planning.motion_model cimport MotionModel, State, clip
from jaql_nav.planning.trajectory_cost cimport GoalCost, ObstacleCost


cdef class Node(State):
    cdef readonly Node parent
    cdef readonly int speed_index, turn_index
    cdef readonly double cost, score
    cdef readonly bint has_arrived
    cdef bint is_incumbent
    cdef double clearance


cdef class BeamSearch:
    cdef MotionModel _model
    cdef GoalCost _goal
    cdef ObstacleCost _obstacles
    cdef double[:, :, ::1] _commands
    cdef double[::1] _scores, _cell_scores
    cdef list _pool
    cdef State _scratch
    cdef double _time_step, _duration, _speed_slew, _turn_slew, _speed_scale, _turn_scale
    cdef double _stop_time, _min_turn_gain, _max_turn_gain, _margin, _collision_cost, _cell_size
    cdef int _stop_index, _straight_index, _width

    cpdef search(self, State start, GoalCost goal, ObstacleCost obstacles, durations, incumbent, double stop_time, turn_gains)
    cpdef slew_command(self, State state, int speed_index, int turn_index, double dt)
    cdef void _slew(self, State state, int speed_index, int turn_index, double dt)
    @cython.locals(is_incumbent=bint, is_stop=bint, is_distant=bint, is_repeat=bint)
    cdef Py_ssize_t _expand(self, list beam, double duration, int incumbent_speed, int incumbent_turn)
    @cython.locals(is_stopping=bint)
    cdef void _simulate(self, Node parent, Node child, double duration)
    cdef list _select(self, Py_ssize_t count, double duration, int depth)
    @cython.locals(gain=double)
    cdef double _compute_penalty(self, Node node, double duration, int depth)
    cdef Py_ssize_t _hash_state(self, Node node)

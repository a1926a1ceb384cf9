import cython
from libc.math cimport M_PI, fabs, floor, remainder

@cython.locals(total=double, mixed=cython.p_float, best=cython.p_float, shifted=cython.p_float,
               source=cython.p_float, shift=double,
               side_weight=double, terminal_value=double, rotation=double, value=double)
cpdef double sweep_values(
    float[:, :, ::1] values,
    int[:, :, :, ::1] neighbours,
    float[:, :, :, ::1] weights,
    float[:, :, ::1] terminal_values,
    double[:, :, ::1] successors,
    double heading_tolerance,
    double mean_weight, Py_ssize_t start, Py_ssize_t stop,
)

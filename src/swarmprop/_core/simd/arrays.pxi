# The checks between Python objects and raw pointers. NumPy's C API is used because
# acquiring a memoryview costs more than a small swarm's whole update.

cimport numpy as cnp

cnp.import_array()


cdef inline double* data(cnp.ndarray array) noexcept:
    return <double*>cnp.PyArray_DATA(array)


cdef cnp.ndarray shaped(cnp.ndarray array, str name, int ndim, Py_ssize_t rows, Py_ssize_t columns):
    """Check an array's shape. A length of -1 means any; a vector has only `columns`."""
    if (
        cnp.PyArray_NDIM(array) == ndim
        and (columns < 0 or cnp.PyArray_DIM(array, ndim - 1) == columns)
        and (rows < 0 or cnp.PyArray_DIM(array, 0) == rows)
    ):
        return array
    lengths = ["n" if length < 0 else str(length) for length in (rows, columns)]
    wanted = f"({lengths[0]}, {lengths[1]})" if ndim == 2 else f"({lengths[1]},)"
    raise ValueError(f"{name} must have shape {wanted}, got {(<object>array).shape}")


cdef inline bint is_ready(object source, int dtype) noexcept:
    """Whether NumPy would convert nothing. Asking it that takes ten times as long."""
    return (
        cnp.PyArray_CheckExact(source)
        and cnp.PyArray_TYPE(source) == dtype
        and cnp.PyArray_ISCARRAY_RO(source)
    )


cdef inline cnp.ndarray contiguous(object source):
    if is_ready(source, cnp.NPY_DOUBLE):
        return source
    return cnp.PyArray_FROM_OTF(
        source, cnp.NPY_DOUBLE, cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_ENSUREARRAY
    )


cdef inline cnp.ndarray matrix(object source, str name, Py_ssize_t rows, Py_ssize_t columns):
    """A matrix to read: the same array if it is contiguous float64, or else a copy."""
    return shaped(contiguous(source), name, 2, rows, columns)


cdef inline cnp.ndarray vector(object source, str name, Py_ssize_t length):
    return shaped(contiguous(source), name, 1, -1, length)


cdef inline cnp.ndarray writable(object array, str name):
    """An array to change in place, which therefore cannot be converted."""
    if not (
        cnp.PyArray_Check(array)
        and cnp.PyArray_TYPE(array) == cnp.NPY_DOUBLE
        and cnp.PyArray_ISCARRAY(array)
    ):
        raise TypeError(f"{name} must be a writable, C-contiguous float64 array")
    return array


cdef inline cnp.ndarray new_vector(cnp.npy_intp length):
    return cnp.PyArray_EMPTY(1, &length, cnp.NPY_DOUBLE, False)


cdef inline cnp.ndarray new_matrix(cnp.npy_intp rows, cnp.npy_intp columns):
    cdef cnp.npy_intp[2] shape = [rows, columns]
    return cnp.PyArray_EMPTY(2, shape, cnp.NPY_DOUBLE, False)

# Arrays of indices that come from Python, checked before a kernel follows them.

from libc.string cimport memcpy


cdef cnp.ndarray indices(object source, str name, int ndim, Py_ssize_t length, Py_ssize_t limit):
    """Integers in [0, limit), in a copy that nothing else can change after this check."""
    if not is_ready(source, cnp.NPY_INTP):
        source = cnp.PyArray_FROM_OTF(source, cnp.NPY_INTP, cnp.NPY_ARRAY_IN_ARRAY)
    shaped(source, name, ndim, length, -1 if ndim == 2 else length)
    cdef cnp.ndarray array = cnp.PyArray_EMPTY(ndim, cnp.PyArray_DIMS(source), cnp.NPY_INTP, False)
    cdef Py_ssize_t* index = <Py_ssize_t*>cnp.PyArray_DATA(array)
    cdef Py_ssize_t i, size = cnp.PyArray_SIZE(array)
    memcpy(index, cnp.PyArray_DATA(source), size * sizeof(Py_ssize_t))
    for i in range(size):
        if not 0 <= index[i] < limit:
            raise ValueError(f"{name} must be in [0, {limit}), got {index[i]}")
    return array

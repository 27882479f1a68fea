"""The structures of include/clad/Operator/Description.h."""

import ctypes as c
import enum

FORMAT = 2


class Passing(enum.IntEnum):
    VALUE = 0
    CONST_POINTER = 1
    POINTER = 2
    STREAM = 3


class Mode(enum.IntEnum):
    FUNCTION = 0
    GRADIENT = 1
    JVP = 2
    HVP = 3


class Parameter(c.Structure):
    _fields_ = [("passing", c.c_int), ("dtype", c.c_char_p), ("alignment", c.c_int)]


class Span(c.Structure):
    _fields_ = [("base", c.c_void_p), ("bytes", c.c_size_t)]


class Call(c.Structure):
    _fields_ = [
        ("mode", c.c_int),
        ("arguments", c.POINTER(c.c_void_p)),
        ("derivatives", c.POINTER(c.c_void_p)),
        ("result", c.c_void_p),
        ("buffers", c.POINTER(Span)),
        ("buffer_count", c.c_size_t),
        ("stream", c.c_void_p),
        ("device", c.c_int),
        ("grid", c.c_uint * 3),
        ("block", c.c_uint * 3),
        ("shared_bytes", c.c_size_t),
        ("uses_host_buffers", c.c_bool),
    ]


class Description(c.Structure):
    _fields_ = [
        ("format", c.c_int),
        ("error", c.c_char_p),
        ("call", c.CFUNCTYPE(c.c_char_p, c.c_void_p, c.POINTER(Call))),
        ("parameters", c.POINTER(Parameter)),
        ("parameter_count", c.c_int),
        ("requested", c.c_ulonglong),
        ("names", c.c_char_p),
        ("on_device", c.c_char_p),
        ("result", c.c_char_p),
        ("has_second_order", c.c_bool),
        ("has_cuda", c.c_bool),
        ("is_simulated", c.c_bool),
    ]


VALUE_TYPES: dict[str, type] = {
    "bool": c.c_bool,
    "int8": c.c_int8,
    "int16": c.c_int16,
    "int32": c.c_int32,
    "int64": c.c_int64,
    "uint8": c.c_uint8,
    "uint16": c.c_uint16,
    "uint32": c.c_uint32,
    "uint64": c.c_uint64,
    "float32": c.c_float,
    "float64": c.c_double,
}

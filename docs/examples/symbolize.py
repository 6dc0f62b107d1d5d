#!/usr/bin/env python3
"""symbolize.py FILE VADDR...: the same as symbolize.c, through ctypes."""
import sys
from collections.abc import Iterator
from ctypes import CDLL, POINTER, Structure, byref, c_char_p, c_int, c_size_t, c_uint, c_uint32, c_uint64, c_void_p


class Frame(Structure):
    """struct elfbox_frame"""


Frame._fields_ = [("function", c_char_p), ("source", c_char_p), ("line", c_uint32), ("column", c_uint32),
                  ("inlined_into", POINTER(Frame))]


class Answer(Structure):
    """struct elfbox_answer"""

    _fields_ = [("status", c_int), ("flags", c_uint), ("reason", c_char_p),
                ("address", c_uint64), ("vaddr", c_uint64), ("offset", c_uint64),
                ("path", c_char_p), ("build_id", c_char_p), ("symbol", c_char_p), ("symbol_offset", c_uint64),
                ("frame", POINTER(Frame))]


elfbox = CDLL("libelfbox.so.0")
elfbox.elfbox_context_error.restype = c_char_p
elfbox.elfbox_result_get.restype = POINTER(Answer)


def shown(text: bytes | None) -> str:
    return text.decode(errors="replace") if text else "??"


def symbolize(path: str, vaddrs: list[int]) -> Iterator[str]:
    context, module, result = c_void_p(), c_void_p(), c_void_p()
    array = (c_uint64 * len(vaddrs))(*vaddrs)

    try:
        if (elfbox.elfbox_context_new(None, byref(context))
                or elfbox.elfbox_module_open(context, path.encode(errors="surrogateescape"), byref(module))
                or elfbox.elfbox_module_symbolize(module, array, c_size_t(len(array)), 0, byref(result))):
            raise OSError(shown(elfbox.elfbox_context_error(context)))

        for index in range(len(array)):
            frame = elfbox.elfbox_result_get(result, c_size_t(index)).contents.frame
            if not frame:
                yield "?? ??:0"
            while frame:
                yield f"{shown(frame.contents.function)} {shown(frame.contents.source)}:{frame.contents.line}"
                frame = frame.contents.inlined_into
    finally:
        elfbox.elfbox_result_free(result)
        elfbox.elfbox_context_free(context)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    for line in symbolize(sys.argv[1], [int(word, 16) for word in sys.argv[2:]]):
        print(line)

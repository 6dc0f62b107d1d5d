import ctypes


def read_header(pointer):
    return ctypes.string_at(pointer, 16)


def handle(request):
    return read_header(request["pointer"])


handle({"pointer": 8})

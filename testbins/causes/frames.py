"""Writes every thread's frames as Python itself sees them into `truth`. Then faults, or waits."""
import ctypes
import sys
import threading
import time
import traceback

ready = threading.Semaphore(0)
forever = threading.Lock()
forever.acquire()


def frames_of(frame):
    return [f"{f.f_code.co_name}:{line}" for f, line in traceback.walk_stack(frame)]


class Größe:
    def __init__(self, depth):
        self.items = sorted([depth], key=lambda _: 深さ(depth - 1))


def 深さ(depth):
    return Größe(depth) if depth else next(produce())


def produce():
    yield ready.release() or forever.acquire()


def fault(pointer):
    return ctypes.string_at(pointer, 16)  # @fault


def handle(request):
    return fault(  # @handle
        request["pointer"]
    )


workers = [threading.Thread(target=深さ, args=(depth,), daemon=True) for depth in (0, 2, 2)]
for worker in workers:
    worker.start()
    ready.acquire()
    while sys._current_frames()[worker.ident].f_code.co_name != "produce":
        time.sleep(0.001)

with open("truth", "w", encoding="utf-8") as truth:
    for worker in workers:
        print(worker.native_id, *frames_of(sys._current_frames()[worker.ident]), file=truth)

# For the tests that damage the core: where this thread's state, and the others' frames, lie.
with open("objects", "w", encoding="utf-8") as objects:
    ctypes.pythonapi.PyThreadState_Get.restype = ctypes.c_void_p
    print(ctypes.pythonapi.PyThreadState_Get(), file=objects)
    for frame, _ in traceback.walk_stack(sys._current_frames()[workers[-1].ident]):
        code, data = frame.f_code, ctypes.c_void_p.from_address(id(frame) + 24).value
        print(data or id(frame), *map(id, (code, code.co_name, code.co_filename, code.co_linetable)), file=objects)

if sys.argv[-1] == "wait":
    print("waiting", flush=True)
    forever.acquire()
handle({"pointer": 8})  # @<module>

"""Aborts with 64 more threads asleep, at eight depths."""
import os
import threading
import time


def nest(depth: int) -> object:
    return sorted([depth], key=lambda _: nest(depth - 1)) if depth else time.sleep(60)


for number in range(64):
    threading.Thread(target=nest, args=(number % 8,), daemon=True).start()
time.sleep(1)
os.abort()

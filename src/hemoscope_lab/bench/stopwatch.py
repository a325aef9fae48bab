"""A script that runs the command in its arguments, and prints its seconds and its peak memory in MB.

A child's recorded peak is never below its parent's size, so the parent must be this small process.
"""

import resource
import subprocess
import sys
import time

if __name__ == "__main__":
    began = time.perf_counter()
    status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - began
    peak_bytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(seconds, peak_bytes / 1e6)
    sys.exit(status)

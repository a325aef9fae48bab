"""The one place that imports onnxruntime, so that its telemetry is off before it loads."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

onnxruntime.disable_telemetry_events()  # Windows ignores the variable


def open_session(model: bytes, threads: int | None = None) -> onnxruntime.InferenceSession:
    """A session on the GPU where onnxruntime-gpu is installed, else on `threads` cores (default: all)."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or 0
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # a plan for each new image size would only hold memory
    # Several sessions take turns, and one that spins while it waits steals the cores from the next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    available = onnxruntime.get_available_providers()
    providers = [name for name in ("CUDAExecutionProvider", "CPUExecutionProvider") if name in available]
    return onnxruntime.InferenceSession(model, options, providers=providers)

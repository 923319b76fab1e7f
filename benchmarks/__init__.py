"""Speed and memory measurements. Run them with `make bench`."""

import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Or ONNX Runtime reports its use to its makers.

"""Fill a Parquet table on Ray Data: python fill_on_ray.py messages.parquet message filled/

It starts a cluster on 127.0.0.1, unless RAY_ADDRESS names one whose machines have hf-mrc and can reach both paths.
"""

import os
import sys
from pathlib import Path
from unittest import mock

import hf_mrc

FIELDS = {"order": "What is the order number?", "arrived": "When did it arrive?"}


def fill_batch(batch, column):
    """The reader opens in a fraction of a second, and a worker needs neither torch nor transformers for it."""
    return hf_mrc.fill(batch, FIELDS, columns={"context": column})


def main(source, column, output):
    if Path(output).exists():
        sys.exit(f"{output} exists, and Ray would add to it. Choose another name.")
    if "RAY_ADDRESS" not in os.environ:  # The second keeps Ray on 127.0.0.1, on Linux too.
        os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    try:
        import ray
    except ImportError:
        sys.exit("This needs Ray: pip install 'hf-mrc[ray]'.")

    # Even with usage statistics and the dashboard off, Ray's API server probes the clouds' metadata addresses.
    with mock.patch("ray._private.services.start_api_server", return_value=("", None)):
        ray.init(os.environ.get("RAY_ADDRESS", "local"), include_dashboard=False)
    ray.data.DataContext.get_current().execution_options.preserve_order = True
    rows = ray.data.read_parquet(os.path.abspath(source))
    rows = rows.map_batches(fill_batch, fn_args=[column], batch_format="pyarrow", batch_size=512)
    rows.write_parquet(os.path.abspath(output))
    ray.shutdown()


if __name__ == "__main__":
    main(*sys.argv[1:])

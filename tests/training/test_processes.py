"""`hf-mrc train` in several processes, in bfloat16, and killed."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

import pytest
import torch
from safetensors.torch import load_file

from tests.cloze_helpers import TINY_AOA, make_cloze
from tests.helpers import TINY, make_examples, write_json


def command(kind, folder, *settings):
    make, sizes = (make_examples, TINY) if kind == "rnet" else (make_cloze, TINY_AOA)
    data = write_json(folder / "train", make(48)), "--validation", write_json(folder / "valid", make(21, seed=1))
    chosen = [f"{name}={value}" for name, value in sizes.items()]
    return ["train", kind, "--train", *data, "--vectors", "none", "--json", "--set", *chosen, "use_cpu=true", *settings]


@pytest.mark.parametrize(
    ("kind", "launcher"),
    [
        ("rnet", "torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {}"),
        (
            "aoa",
            "accelerate.commands.launch --multi_gpu --num_processes 2 --main_process_port {}",
        ),
    ],
    ids=["torchrun", "accelerate"],
)
def test_two_processes_match_one(run, tmp_path, kind, launcher):
    # Plain SGD, since Adam would blow the rounding of a gradient near zero up to a whole step.
    train = command(kind, tmp_path, "dropout=0", "optim=sgd", "learning_rate=0.1", "max_steps=8")
    if kind == "rnet":  # Whole batches: across processes, accelerate fills a short one with repeats.
        train.append("negatives=0.5")
    expected, _ = run(*train, "per_device_train_batch_size=8", "--output", "one")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    halves = ["per_device_train_batch_size=2", "gradient_accumulation_steps=2", "per_device_eval_batch_size=4"]
    launch = [sys.executable, "-m", *launcher.format(port).split(), "-m", "hf_mrc", *train, *halves, "--output", "two"]
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo", "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(launch, capture_output=True, text=True, timeout=400, env=os.environ | loopback)
    assert done.returncode == 0, done.stderr
    for once in ("in 2 processes", "saved the model", *["the re-ranker's weights"] * (kind == "aoa")):
        assert done.stderr.count(once) == 1
    assert "broadcast_buffers" not in done.stderr
    assert [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")] == expected
    weights = (load_file(tmp_path / name / "model.safetensors") for name in ("one", "two"))
    torch.testing.assert_close(*weights, atol=1e-5, rtol=0)


@pytest.mark.parametrize("kind", ["rnet", "aoa"])
def test_bfloat16_with_accumulation_learns(run, tmp_path, kind):
    settings = "bf16=true", "gradient_accumulation_steps=2", "per_device_train_batch_size=4", "logging_steps=6"
    run(*command(kind, tmp_path, *settings, "learning_rate=0.03"), "--epochs", 5, "--output", "out")
    history = json.loads((tmp_path / "out/trainer_state.json").read_text())["log_history"]
    losses = [entry["loss"] for entry in history if "loss" in entry]
    assert losses[-1] < 0.7 * losses[0]


def test_ctrl_c_and_a_kill_during_a_save_lose_only_the_last_steps(run, tmp_path, set_threads):
    set_threads(1)
    train = command("rnet", tmp_path, "save_steps=5", "max_steps=40", "per_device_train_batch_size=8")
    run(*train, "--output", "whole")
    for sign, awaited in ((signal.SIGINT, "checkpoint-10"), (signal.SIGKILL, "checkpoint-20")):
        launch = [sys.executable, "-m", "hf_mrc", *train, "--output", "broken", "--resume"]
        with open("log", "w") as log:
            process = subprocess.Popen(
                launch,
                stderr=log,
                env=os.environ | {"OMP_NUM_THREADS": "1"},
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
            )
        while not (tmp_path / "broken" / awaited).exists() and process.poll() is None:
            time.sleep(0.001)
        process.send_signal(sign)
        assert process.wait() == (130 if sign == signal.SIGINT else -sign), (tmp_path / "log").read_text()
    assert "resuming from" in run(*train, "--output", "broken", "--resume")[1]
    weights = (load_file(tmp_path / name / "model.safetensors") for name in ("whole", "broken"))
    torch.testing.assert_close(*weights, atol=0, rtol=0)

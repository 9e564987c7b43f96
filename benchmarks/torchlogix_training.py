"""torchlogix's side of `training.py`. It runs in its own Python, on one core, and prints JSON.

It trains 2 x 2,500 gates on bits that are already encoded, until the discrete net reaches the goal on the test rows or
the CPU seconds run out. Only the training steps are timed: not starting, loading, encoding or testing.
"""

import json
import sys
import time

import numpy as np
import torch
from torchlogix.layers import GroupSum, LogicDense

BATCH, STEPS_A_CHECK = 128, 117


def train(path, start, goal, most_seconds, rate, tau):
    x, y, test_x, test_y = (torch.from_numpy(array) for array in np.load(path).values())
    layers = [LogicDense(width, 2500, parametrization_kwargs={"weight_init": start}) for width in (x.shape[1], 2500)]
    model = torch.nn.Sequential(*layers, GroupSum(10, tau))
    optimiser = torch.optim.Adam(model.parameters(), rate)
    result = {"wall": 0.0, "cpu": 0.0, "steps": 0, "accuracy": 0.0}
    while result["accuracy"] < goal and result["cpu"] < most_seconds:
        if result["steps"] % (len(x) // BATCH // STEPS_A_CHECK * STEPS_A_CHECK) == 0:
            batches = iter(torch.randperm(len(x)).split(BATCH))
        wall, cpu = time.perf_counter(), time.process_time()
        model.train()
        for _, rows in zip(range(STEPS_A_CHECK), batches, strict=False):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(model(x[rows].float()), y[rows]).backward()
            optimiser.step()
        result["wall"] += time.perf_counter() - wall
        result["cpu"] += time.process_time() - cpu
        result["steps"] += STEPS_A_CHECK
        model.eval()
        with torch.no_grad():
            labels = torch.cat([model(part.float()).argmax(dim=1) for part in test_x.split(250)])
        result["accuracy"] = max(result["accuracy"], (labels == test_y).double().mean().item())
        print(result, file=sys.stderr)
    return result


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.manual_seed(0)
    print(json.dumps(train(*sys.argv[1:3], *map(float, sys.argv[3:]))))

#!/usr/bin/env python3
# mypy: disable-error-code="import-not-found"
"""Trains a small network in parallel, with mpi4py summing PyTorch's gradient tensors on the GPU.

Each rank takes a share of every batch. The weights must come out as they do when one process
trains on whole batches, which every rank also does, on its CPU, as the check.

Usage: mpirun -n RANKS python3 torch_data_parallel.py
"""

from __future__ import annotations

import copy
import sys

import torch
from mpi4py import MPI

FEATURES = 32
SAMPLES_PER_RANK = 16
STEPS = 20
LEARNING_RATE = 0.1


def train(
    model: torch.nn.Module, inputs: torch.Tensor, targets: torch.Tensor, comm: MPI.Intracomm | None
) -> None:
    """Takes a step of gradient descent for each batch, averaging over `comm` if there is one."""
    for batch, target in zip(inputs, targets):
        model.zero_grad()
        torch.nn.functional.mse_loss(model(batch), target).backward()
        if comm is not None:
            sums = [comm.Iallreduce(MPI.IN_PLACE, weights.grad) for weights in model.parameters()]
            MPI.Request.Waitall(sums)
        with torch.no_grad():
            for weights in model.parameters():
                weights.sub_(weights.grad, alpha=LEARNING_RATE / (comm.size if comm else 1))


def main() -> int:
    comm = MPI.COMM_WORLD
    gpu = torch.device("cuda", comm.rank % torch.cuda.device_count())
    torch.cuda.set_device(gpu)
    torch.set_num_threads(1)
    torch.set_default_dtype(torch.float64)

    torch.manual_seed(1)
    inputs = torch.randn(STEPS, comm.size * SAMPLES_PER_RANK, FEATURES)
    targets = inputs.sum(dim=2, keepdim=True).sin()
    reference = torch.nn.Sequential(
        torch.nn.Linear(FEATURES, 256), torch.nn.Tanh(), torch.nn.Linear(256, 1)
    )

    # Only rank 0 starts with the weights.
    model = copy.deepcopy(reference).to(gpu)
    for weights in model.parameters():
        if comm.rank != 0:
            weights.detach().zero_()
        comm.Bcast(weights.detach(), root=0)

    share = slice(comm.rank * SAMPLES_PER_RANK, (comm.rank + 1) * SAMPLES_PER_RANK)
    own_inputs, own_targets = inputs[:, share].to(gpu), targets[:, share].to(gpu)
    # The first step loads PyTorch's kernels, and is not timed.
    train(model, own_inputs[:1], own_targets[:1], comm)
    start = MPI.Wtime()
    train(model, own_inputs[1:], own_targets[1:], comm)
    torch.cuda.synchronize()
    step_us = (MPI.Wtime() - start) / (STEPS - 1) * 1e6
    train(reference, inputs, targets, None)

    pairs = zip(model.parameters(), reference.parameters())
    wrong = comm.allreduce(sum(int((~found.cpu().isclose(known)).sum()) for found, known in pairs))
    if comm.rank == 0:
        print(f"{STEPS} steps over {comm.size} ranks, {step_us:.0f} us each: {wrong} weights wrong")
    return 0 if wrong == 0 else 1


if __name__ == "__main__":
    sys.exit(main())

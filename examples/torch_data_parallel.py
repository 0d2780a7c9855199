#!/usr/bin/env python3
"""Trains a network in parallel, with MPI summing PyTorch's gradient tensors on the GPU.

Each rank takes a share of every batch. In float32 and float64 this is a plain mpi4py program. MPI
has no bfloat16 and may have no half, so those are summed through the module rondo.

One more step's sums are checked against sums in float64 on the host. In float64 the weights must
also come out as they do when one process trains on whole batches, on its CPU.
"""

from __future__ import annotations

import argparse
import copy
import sys
from collections.abc import Callable

import torch
from mpi4py import MPI

FEATURES = 32
SAMPLES_PER_RANK = 16
WARMUP_STEPS = 2  # They load PyTorch's kernels and map the buffers, and are not timed.
COMM = MPI.COMM_WORLD

Summation = Callable[[list[torch.Tensor]], None]


def choose_summation(dtype: torch.dtype, is_staged: bool) -> Summation:
    """Returns a function that sums tensors over the ranks, in place."""

    def by_mpi4py(tensors: list[torch.Tensor]) -> None:
        MPI.Request.Waitall([COMM.Iallreduce(MPI.IN_PLACE, each) for each in tensors])

    def by_rondo(tensors: list[torch.Tensor]) -> None:
        for request in [nonblocking.allreduce(each, out=each) for each in tensors]:
            request.wait()

    def through_host(tensors: list[torch.Tensor]) -> None:
        copies = [each.cpu() for each in tensors]
        summation(copies)
        for tensor, summed in zip(tensors, copies):
            tensor.copy_(summed)

    summation = by_mpi4py
    if dtype.itemsize == 2:
        import rondo

        nonblocking = rondo.NonblockingComm(COMM)
        summation = by_rondo
    return through_host if is_staged else summation


def gradients(
    model: torch.nn.Module, batch: torch.Tensor, target: torch.Tensor
) -> list[torch.Tensor]:
    model.zero_grad()
    torch.nn.functional.mse_loss(model(batch), target).backward()
    return [weights.grad for weights in model.parameters()]


def train(
    model: torch.nn.Module,
    inputs: torch.Tensor,
    targets: torch.Tensor,
    rate: float,
    summation: Summation,
) -> None:
    """Takes a step of gradient descent for each batch."""
    for batch, target in zip(inputs, targets):
        summation(gradients(model, batch, target))
        with torch.no_grad():
            for weights in model.parameters():
                weights.sub_(weights.grad, alpha=rate)


def count_wrong_sums(tensors: list[torch.Tensor], summation: Summation) -> int:
    """Each of the additions may round once."""
    own = torch.cat([each.flatten() for each in tensors]).double().cpu()
    exact, magnitude = own.clone(), own.abs()
    summation(tensors)
    found = torch.cat([each.flatten() for each in tensors]).double().cpu()
    COMM.Allreduce(MPI.IN_PLACE, exact.numpy())
    COMM.Allreduce(MPI.IN_PLACE, magnitude.numpy())
    limits = torch.finfo(tensors[0].dtype)
    is_close = (found - exact).abs() <= COMM.size * limits.eps * (magnitude + limits.tiny)
    return int((~is_close).sum())


def build_model(width: int, depth: int) -> torch.nn.Module:
    layers = []
    for inputs in [FEATURES] + [width] * (depth - 1):
        layers += [torch.nn.Linear(inputs, width), torch.nn.Tanh()]
    return torch.nn.Sequential(*layers, torch.nn.Linear(width, 1))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    types = ("float64", "float32", "bfloat16", "float16")
    add("--dtype", choices=types, default="float64", help="of the weights and the gradients")
    add("--staged", action="store_true", help="copy the gradients to the host to sum them")
    add("--width", type=int, default=256, help="of each hidden layer")
    add("--depth", type=int, default=1, help="the number of hidden layers")
    add("--steps", type=int, default=20, help="the number of timed steps")
    args = parser.parse_args()
    if min(args.width, args.depth, args.steps) < 1:
        parser.error("--width, --depth and --steps must be at least 1")
    return args


def main() -> int:
    args = parse_arguments()
    gpu = torch.device("cuda", COMM.rank % torch.cuda.device_count())
    torch.cuda.set_device(gpu)
    torch.set_num_threads(1)
    dtype = getattr(torch, args.dtype)
    summation = choose_summation(dtype, args.staged)
    rate = 25 / args.width  # A wider network has a steeper loss.

    torch.manual_seed(1)
    inputs = torch.randn(WARMUP_STEPS + args.steps, COMM.size * SAMPLES_PER_RANK, FEATURES).to(
        dtype
    )
    targets = inputs.sum(dim=2, keepdim=True).sin()
    reference = build_model(args.width, args.depth).to(dtype)

    # Only rank 0 starts with the weights. As bytes, any type can be sent.
    model = copy.deepcopy(reference).to("cpu" if args.staged else gpu)
    for weights in model.parameters():
        if COMM.rank != 0:
            weights.detach().zero_()
        COMM.Bcast(weights.detach().view(torch.uint8), root=0)
    model.to(gpu)

    share = slice(COMM.rank * SAMPLES_PER_RANK, (COMM.rank + 1) * SAMPLES_PER_RANK)
    own_inputs, own_targets = inputs[:, share].to(gpu), targets[:, share].to(gpu)
    for steps in (slice(WARMUP_STEPS), slice(WARMUP_STEPS, None)):
        start = MPI.Wtime()
        train(model, own_inputs[steps], own_targets[steps], rate / COMM.size, summation)
        torch.cuda.synchronize()
    step_us = (MPI.Wtime() - start) / args.steps * 1e6

    wrong = count_wrong_sums(gradients(model, own_inputs[0], own_targets[0]), summation)
    if dtype == torch.float64:
        train(reference, inputs, targets, rate, lambda tensors: None)
        pairs = zip(model.parameters(), reference.parameters())
        wrong += sum(int((~found.cpu().isclose(known)).sum()) for found, known in pairs)
    wrong = COMM.allreduce(wrong)
    if COMM.rank == 0:
        count = sum(weights.numel() for weights in model.parameters())
        print(
            f"{args.steps} steps of {count} {args.dtype} weights over {COMM.size} ranks"
            f"{', staged' if args.staged else ''}, {step_us:.0f} us each: {wrong} wrong"
        )
    return 0 if wrong == 0 else 1


if __name__ == "__main__":
    sys.exit(main())

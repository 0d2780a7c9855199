#!/usr/bin/env bash
# Messages between nodes, pretended or simulated.
# shellcheck source=tests/pml/jobs.sh
source "$(dirname "$0")/jobs.sh"

apart=(-n 2 --mca coll_rondo_test_nodes 2)

pml_job 'FarPaths.*:MessageRules.*' "${apart[@]}" --mca pml_rondo_cuda_aware 0
if has_cuda_aware_ucx; then
  pml_job 'FarPaths.*' "${apart[@]}" "${cuda_aware_ucx[@]}" --env RONDO_TEST_PATHS=passed
  exchange_job passed '' "${apart[@]}" "${cuda_aware_ucx[@]}"
  exchange_job staged passed "${apart[@]}" --cuda-aware
fi
if has_pml_ucx; then
  exchange_job staged passed "${apart[@]}" "${ucx[@]}" --mca pml_rondo_cuda_aware 0
fi
nodes=(-n 3 --mca coll_rondo_test_nodes 2)
if "$run_mpi" --can-simulate-nodes; then nodes=(--nodes '2,1'); fi
exchange_job kernel,staged passed "${nodes[@]}" --mca pml_rondo_cuda_aware 0

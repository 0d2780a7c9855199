#!/usr/bin/env bash
# The algorithms between nodes, over real UCX, with a node map that needs no namespaces.
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "$0")/jobs.sh"

readonly any_size=(--mca coll_rondo_network_min_size 0)
readonly short_chunks=(--mca coll_rondo_chunk_size 4096)

# nodes.sh has the longest of these in a job of the same shape.
tests='Nodes.*'
if sampling && "$run_mpi" --can-simulate-nodes; then tests+=-Nodes.EveryCollectiveOfManyChunks; fi
job "$tests" -n 4 --gpus 1 --mca coll_rondo_test_nodes 2
job 'Collectives.*:Neighborhood.*:Residency.*:StreamOrder.*:Persistent.*' -n 3 --gpus 2 \
  --mca coll_rondo_test_nodes 2 "${any_size[@]}"
job 'Transpose.*' -n 4 --mca coll_rondo_test_nodes 2 "${any_size[@]}" \
  --mca coll_rondo_network_algorithm pairwise
job 'Strict.*' -n 3 --mca coll_rondo_test_nodes 2 --mca coll_rondo_strict 1

number=0
for algorithm in doubling node_ring double_tree; do
  tests=Collectives.OfLargeBlocks
  if in_sample $((number++)) 3; then tests+=':Allreduce.O*:Numerics.*'; fi
  job "$tests" -n 6 --gpus 2 "${any_size[@]}" \
    "${short_chunks[@]}" --mca coll_rondo_test_nodes 3 --mca coll_rondo_network_algorithm "$algorithm"
done
job 'Collectives.OfLargeBlocks:DerivedTypes.InEveryCollective' -n 5 "${any_size[@]}" \
  "${short_chunks[@]}" --mca coll_rondo_test_nodes 4 --mca coll_rondo_network_algorithm chain

job 'NoUcx.*' -n 3 --mca coll_rondo_test_nodes 2 --env RONDO_UCX_TLS=self
expect_lines 1 '^rondo: taking a slower path because UCX'
job 'BrokenLink.*' -n 4 --mca coll_rondo_test_nodes 3 --env UCX_TLS=tcp,self

# UCX hears how many peers there may be.
job 'Nodes.A*' -n 3 --mca coll_rondo_test_nodes 3 --env UCX_LOG_LEVEL=debug \
  --env "UCX_LOG_FILE=$errors.%p"
hints=$(cat "$errors".* | grep -c 'estimated number of endpoints is 3$')
rm -f "$errors".*
((hints == 3)) || fail "$hints ranks told UCX of 3 endpoints"

# Open MPI's libfabric path stands for Slingshot's, though here it runs over TCP too.
if "$(dirname "$MPIRUN")/ompi_info" | grep 'mtl: ofi' >/dev/null; then
  libfabric=(-n 2 --gpus 1 --mca coll_rondo_test_nodes 2 --mca pml cm --mca mtl ofi
    --mca mtl_ofi_provider_include 'tcp;ofi_rxm' --env FI_PROVIDER=tcp --env FI_TCP_IFACE=lo)
  job 'NoUcx.*' "${libfabric[@]}"
  expect_lines 1 '^rondo: .*UCX has only TCP, where Open MPI has mtl/ofi: .*RONDO_UCX_TLS=all'
  job 'Nodes.A*' "${libfabric[@]}" --env RONDO_UCX_TLS=all
fi

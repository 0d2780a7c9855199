#!/usr/bin/env bash
# rondo-tune writes rules, and jobs follow them. It needs several GPUs, so these are simulated.
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh"

export RONDO_TEST_DRIVER=sim
info=$RONDO_BUILD_DIR/src/tools/rondo-info
file="$work/my \"site\" rules.toml"

# tune RUN_MPI_OPTION...
tune() {
  "$top/tests/run-mpi" "$@" "$RONDO_BUILD_DIR/src/tools/rondo-tune" --output "$file" --time 0.001 \
    --min-bytes 64K --max-bytes 256K "${collectives[@]}" | tee "$work/table"
}
winners() { awk '$4 == "us" { sub(",", "", $5); print $5 }' "$work/table" | paste -sd ' '; }
# rule COLLECTIVE ALGORITHM [LINE...]
rule() { printf '%s\n' '[[rule]]' "collective = '$1'" "algorithm = '$2'" "${@:3}"; }

collectives=()
refuses "ranks on one GPU have one algorithm" tune -n 2 --gpus 1
refuses "Rondo is not loaded" tune -n 2 --gpus 2 --without-rondo
[[ ! -e $file ]] || fail "a refused run left a file"

tune -n 2 --gpus 2 2>"$work/progress"
expect "last step" "$(tail -n 1 "$work/progress")" "[7/7] allreduce: tree, chunks of 128 KiB"
run_bench -n 2 --gpus 2 --mca coll_rondo_tuning_file "$file" -- --sizes 64K,256K
expect "algorithms" "$(column algorithm)" "$(winners)"

printf '# no line feed after my note' >>"$file"
cp "$file" "$work/before"
refuses "already has rules for allreduce" tune -n 2 --gpus 2
tune -n 3 --gpus 3
cmp -n "$(wc -c <"$work/before")" "$file" "$work/before" || fail "the earlier text changed"
"$info" --rules --tuning-file "$file" >"$work/rules"
expect "shapes" "$(grep '^gpus' "$work/rules" | uniq | xargs)" "gpus = 2 gpus = 3"

# None of these is what the built-in rules choose.
{
  echo 'version = 1'
  rule allreduce ring 'ranks = 2' 'up_to = "4K"'
  rule allreduce tree 'gpus = 2' 'from = "1M"'
  rule bcast chain 'nodes = 2'
} >"$file"
run_bench -n 2 --gpus 2 --mca coll_rondo_tuning_file "$file" -- --sizes 4K,8K,1M
expect "by hand" "$(column algorithm wrong)" "ring:0 one_shot:0 tree:0"
run_bench -n 2 --mca coll_rondo_test_nodes 2 --mca coll_rondo_strict 1 \
  --mca coll_rondo_tuning_file "$file" -- --collectives bcast,reduce --sizes 4K
expect "by hand, between nodes" "$(column algorithm wrong)" "chain:0 node_tree:0"
rule allreduce tree 'chunk_size = "4K"' >>"$file"
"$info" --explain --ranks 2 --size 64K --tuning-file "$file" >"$work/plan"
grep -q 'reduce 4 KiB' "$work/plan" || fail "--explain does not use the file's chunk size"

# job_says MESSAGE FILE_OF_RANK_1
job_says() {
  if run_bench -n 2 --gpus 2 --mca coll_rondo_tuning_file "$work/rules" --wrap \
    "$top/tests/mpi/on-rank 1 OMPI_MCA_coll_rondo_tuning_file=$2" -- --sizes 8 2>"$work/errors"; then
    fail "the job ran with $2"
  fi
  grep -qE "^rondo: $1" "$work/errors" || fail "wanted '$1', but it said: $(<"$work/errors")"
}
cp "$file" "$work/other"
job_says 'rank 0 has coll_rondo_tuning_file=rules#[0-9]+, but rank 1 has' "$work/other"
echo 'ranks = many' >>"$work/other"
job_says "coll_rondo_tuning_file: .*/other:$(wc -l <"$work/other"): not valid TOML" "$work/other"
job_says 'coll_rondo_tuning_file: .*/none: No such file' "$work/none"
sed 's/$/ # the same rules\r/' "$work/rules" >"$work/other"
run_bench -n 2 --gpus 2 --mca coll_rondo_tuning_file "$work/rules" --wrap \
  "$top/tests/mpi/on-rank 1 OMPI_MCA_coll_rondo_tuning_file=$work/other" -- --sizes 8

refuses "nothing was written: the calls were staged, because the kernels could not be loaded" \
  tune -n 4 --gpus 2 --env SIMCUDA_FAIL=cuModuleLoadData:error=NO_BINARY_FOR_GPU
expect "sizes with a reason" "$(grep -c 'not tuned: the calls were staged, because' "$work/table")" 2

# follows SHAPE CONDITION RUN_MPI_OPTION...: such a job is told apart, and takes what won in it.
follows() {
  file=$work/$1.toml collectives=(--collectives allreduce)
  tune "${@:3}"
  expect "the shape" "$(head -n 1 "$work/table")" "Tuning for $1."
  expect "the conditions" "$(grep -E '^(gpus|nodes) ' "$file" | sort -u)" "$2"
  run_bench "${@:3}" --mca coll_rondo_tuning_file "$file" --mca coll_rondo_network_min_size 0 \
    -- --sizes 64K,256K
  expect "algorithms of $1" "$(column algorithm)" "$(winners)"
}
follows "2 ranks on 2 GPUs" "gpus = 2" -n 2 --gpus 1 --mca coll_rondo_test_gpus 2
follows "3 ranks on 2 nodes, in the flat layout" "nodes = 3" -n 3 --gpus 3 \
  --env SIMCUDA_PEERS=none --mca coll_rondo_test_nodes 2

# With two ranks on a node, calls are staged below half of network_min_size.
expect "times of staged calls" "$(grep -c '(staged: [0-9.]* us)$' "$work/table")" 2
size=$(sed -n 's/.*: network_min_size is \(.*\)\.$/\1/p' "$work/table")
grep -qxF "network_min_size = \"$size\"" "$file" || fail "the file does not end staging at $size"
printf 'version = 1\n[staging]\nnetwork_min_size = "32K"\n' >"$file"
launch=(-n 3 --mca coll_rondo_test_nodes 2 --mca coll_rondo_tuning_file "$file")
run_bench "${launch[@]}" -- --sizes 8K,16K
expect "paths by the file" "$(column path)" "staged kernel"
run_bench "${launch[@]}" --mca coll_rondo_network_min_size 1m -- --sizes 16K
expect "the path by the parameter" "$(column path)" staged

if "$top/tests/run-mpi" --can-simulate-nodes; then
  file=$work/nodes.toml collectives=(--collectives 'bcast,alltoall')
  launch=(--nodes '2,2' --mca coll_rondo_network_min_size 0)
  tune "${launch[@]}"
  run_bench "${launch[@]}" --mca coll_rondo_tuning_file "$file" -- "${collectives[@]}" \
    --sizes 64K,256K --no-wire
  expect "algorithms between nodes" "$(column algorithm)" "$(winners)"
fi

if ((WITH_NCCL)); then
  export LD_LIBRARY_PATH=$RONDO_BUILD_DIR/tests/tools/.libs${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  launch=(-n 2 --gpus 2 --mca coll_rondo_nccl 1)
  file=$work/nccl.toml collectives=()
  tune "${launch[@]}" --mca coll_rondo_report 1 2>"$work/progress"
  grep -qxF "[8/8] allreduce: nccl" "$work/progress" || fail "NCCL was not tried"
  grep -qE '^rondo: +nccl +[0-9]+ calls$' "$work/progress" || fail "NCCL did not run"
  { echo 'version = 1' && rule bcast nccl 'gpus = 2' 'from = "8K"'; } >"$file"
  run_bench "${launch[@]}" --mca coll_rondo_tuning_file "$file" -- -c bcast --sizes 4K,8K
  expect "a rule for NCCL" "$(column algorithm wrong)" "direct:0 nccl:0"
fi

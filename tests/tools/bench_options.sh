#!/usr/bin/env bash
# rondo-bench refuses bad options with a reason, and its manual page has every option and field.
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh"

refuses "unknown option --fast" "$bench" --fast
refuses "unknown option -z" "$bench" --csv -zi
refuses "--sizes needs a value" "$bench" --sizes
refuses "unexpected argument 64" "$bench" --transpose 64
refuses "'allgreduce' is not one of allreduce, reduce," "$bench" -c bcast,allgreduce
refuses "'' is not a size" "$bench" --sizes 8,
refuses "'4X' is not a size" "$bench" --sizes 4X
refuses "'17179869185G' is not a size" "$bench" --max-bytes 17179869185G
refuses "'-1' is not a whole number from 0 to 4096" "$bench" --offsets 0,-1
refuses "--paired needs --buffers device or host" "$bench" --paired --buffers staged
refuses "--gpu-in-use needs --buffers host" "$bench" --gpu-in-use
refuses "'heap' is not one of malloc, exact," "$bench" --allocator pool,heap
refuses "--allocator is for GPU memory" "$bench" --allocator malloc,pool --buffers host
refuses "--host-ranks needs --buffers device" "$bench" --host-ranks 0 --buffers staged
refuses "--min-bytes is larger" "$bench" -b 2M -e 1M
refuses "'1' is not a whole number from 2" "$bench" --step-factor 1
refuses "'nan' is not a number of seconds" "$bench" --time nan
refuses "--sizes cannot be combined with --min-bytes" "$bench" -s 8 -b 8
refuses "does not define --op band for --type float" "$bench" --op band
refuses "--overlap needs" "$bench" --overlap 1 --forms all
refuses "--overlap-kernel needs --forms" "$bench" --overlap-kernel --forms blocking
refuses "--overlap-kernel needs a GPU" "$bench" --overlap-kernel --buffers host
refuses "only the blocking form" "$bench" -c reduce_local -F persistent
refuses "'0' is not a whole number from 1 to 1024" "$bench" --halo 0
refuses "--halo cannot be combined with --collectives" "$bench" --halo 6 -c bcast
refuses "--face cannot be combined with --sizes" "$bench" --face -s 8
refuses "--beside-kernel needs a GPU" "$bench" --beside-kernel --buffers host
refuses "--move-buffers cannot be combined with --rotate" "$bench" --move-buffers --rotate 2
refuses "queued and graph need --buffers device" "$bench" --forms queued --buffers staged
refuses "queued and graph cannot be combined with --halo" "$bench" --forms graph --halo 2
refuses "--own-operator is for half and bfloat16, not float" "$bench" --own-operator --type float

job=("$top/tests/run-mpi" -n 3 --without-rondo "$bench" --buffers host)
refuses "unknown option --fast" "${job[@]}" --fast
refuses "no rank 3" "${job[@]}" --root 3
refuses "not a multiple of the 3 ranks" "${job[@]}" --transpose
refuses "past what MPI's int" "${job[@]}" -c alltoallw -s 3G

run_bench -n 1 --without-rondo -- --buffers host --sizes 8
manual=$(sed 's/\\-/-/g' "$top/man/rondo-bench.1")
for word in $("$bench" --help | grep -oE -- '--[a-z-]+') $("$bench" --list) \
  $("$bench" --help | sed -nE 's/,//g; s/^(Types|Operators|Allocators)://p') $(head -n 1 "$csv" | tr , ' '); do
  grep -qwF -- "$word" <<<"$manual" || fail "the manual page does not mention $word"
done

#!/usr/bin/env bash
# contrib/plot.py draws medians and the hardware's limit, and leaves out failed rows.
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh"

if ! "${PLOT_PYTHON:=python3}" -c 'import matplotlib' 2>/dev/null; then
  echo "SKIP: $PLOT_PYTHON has no matplotlib"
  exit 77
fi
export MPLCONFIGDIR=$work PYTHONDONTWRITEBYTECODE=1
plot() { "$PLOT_PYTHON" "$top/contrib/plot.py" "$@"; }

{
  echo contender,status,bytes,time_us,least_bytes,nodes,wire_us,mps,collective,form,ranks,floor_us,copy_gbs,gpus,gpu,mpi
  # shellcheck disable=SC2016 # A name that must stay text.
  printf '%s,0,allreduce,blocking,4,10,2,1,<b>$x^$,MPI\r\n' rondo,ok,8,{90,11,12},64,1, \
    rondo,ok,8192,50,64000,1, stock,ok,8,500,64,1, ucc,wrong,8,1,64,1, rondo,ok,8,70,64,2,33
} >"$csv"

expect "lines" "$(PYTHONPATH=$top/contrib "$PLOT_PYTHON" -c '
import pathlib, plot, sys
for picture in plot.read_pictures(pathlib.Path(sys.argv[1])).values():
    print(*(f"{line} {picture.medians(line)}" for line in sorted(picture.samples)))' "$csv")" \
  "hardware limit {8: 10.0, 8192: 32.0} rondo {8: 12.0, 8192: 50.0} stock {8: 500.0}
hardware limit {8: 33.0} rondo {8: 70.0}"

plot "$csv" "$work/plots"
picture=$work/plots/allreduce-blocking-4-ranks.svg
[[ -s ${picture%.svg}-2-nodes.svg ]] || fail "the job on two nodes has no picture"
# shellcheck disable=SC2016 # Likewise.
for text in '>Rondo<' '>stock Open MPI<' '>hardware limit<' '1 x &lt;b&gt;$x^$, MPI<'; do
  grep -qF -- "$text" "$picture" || fail "the picture lacks $text"
done

{
  echo contender,status,allocator,test_gpus,bytes,time_us,nodes,mps,collective,form,ranks,gpus,gpu,mpi
  printf '%s,4,8,20,1,0,bcast,blocking,4,2,GPU,MPI\n' rondo,ok,exact nccl,ok,pool
} >"$work/allocators.csv"
plot "$work/allocators.csv" "$work/plots"
expect "pictures with NCCL" "$(cd "$work/plots" && grep -c '>NCCL<' bcast-* | paste -sd ' ')" \
  "$(echo bcast-blocking-4-ranks-as-4-gpus-{exact.svg:0,pool.svg:1})"

sed -i '3s/,11,/,quick,/' "$csv"
refuses "rows.csv:3: could not convert string to float: 'quick'" plot "$csv" "$work/plots"
tr , ';' <"$csv" >"$work/semicolons.csv"
refuses "has no column 'status'" plot "$work/semicolons.csv" "$work/plots"

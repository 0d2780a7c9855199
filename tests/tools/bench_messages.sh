#!/usr/bin/env bash
# rondo-bench's point-to-point patterns agree with Open MPI, and count their bytes properly.
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh"

run_bench -n 3 --without-rondo -- --buffers host --halo 26 --forms all --sizes 8,20000
expect "halo" "$(column wrong | wc -w):$(distinct wrong):$(distinct messages)" 6:0:26
expect "its bytes" "$(distinct bytes):$(distinct least_bytes)" "208 520000:1248 3120000"

run_bench -n 1 --without-rondo -- --buffers staged --halo 3 --sizes 4K --overlap 1 --allocator async
expect "a rank alone" "$(column collective form wrong)" halo:nonblocking:0

run_bench -n 3 --without-rondo -- --buffers host --ping-pong --forms all --root 2 --sizes 20000 \
  --time 10
expect "ping-pong" "$(column form calls least_bytes wrong)" \
  "blocking:4:40000:0 nonblocking:4:40000:0 persistent:4:40000:0"

run_bench -n 2 --without-rondo -- --buffers staged --face=20 --allocator exact
expect "faces" "$(column collective bytes least_bytes wrong)" "face_contiguous:3200:12800:0 \
face_x:3200:12800:0 face_y:3200:12800:0 face_z:3200:12800:0"
column time_us contiguous_pct | awk -F: -v RS=' ' '
  NR == 1 { plain = $1 } NR > 1 && (100 * plain / $1 - $2) ^ 2 > 0.01 { exit 1 }' ||
  fail "the faces are not compared with the contiguous message"

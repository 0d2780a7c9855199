#!/usr/bin/env bash
# --with-cuda-arch and NVCC_GENCODE take the spellings of EasyBuild, Spack, CMake and NCCL.
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/../tools/common.sh"

cuda_12=$(printf 'sm_%s\n' 50 60 70 75 80 86 89 90)
cuda_13=$(printf 'sm_%s\n' 75 80 86 89 90 100 110 103 120 121)
archs() { "$top/build-aux/cuda-archs" "$@"; }

expect "the default of CUDA 12" "$(archs "$cuda_12")" "70 80 90"
expect "the default of CUDA 13" "$(archs "$cuda_13")" "75 80 90 100 120"

while IFS='|' read -r request wanted; do
  expect "$request" "$(archs "$cuda_13" "$request")" "$wanted"
done <<'END'
8.0,9.0|80 90
90;80;80|80 90
sm_90a|90a
10.0f, 9.0a 9.0|90 90a 100f
8.0 9.0+PTX|80 90
80-real;compute_120|80 120
-gencode=arch=compute_80,code=sm_80 -gencode arch=compute_90,code=[sm_90,compute_90]|80 90
-arch=sm_90a|90a
END

for request in 7.0 native 80,9 -arch=all ',' '*'; do
  if archs "$cuda_13" "$request" 2>"$work/errors"; then fail "'$request' was accepted"; fi
  grep -q "architecture '.*'; it knows 75 80 86 89 90 100 103" "$work/errors" ||
    fail "'$request' was refused with: $(<"$work/errors")"
done

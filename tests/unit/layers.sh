#!/usr/bin/env bash
# Each folder of src includes only what the table of layers in docs/architecture.md allows it.
set -euo pipefail
cd "$(dirname "$0")/../.."

# Prints the layer of each header that the files under a folder include, with the file.
layers_used_in() {
  { grep -rE --include='*.'{c,cpp,cu,h} '^#include [<"]' "$1" || true; } | sed -nE \
    -e 's/:#include <mpi(-ext)?\.h>.*/ MPI/p' \
    -e 's/\.cpp:#include "(ompi|opal)\/.*/.cpp internals-in-C++/p' \
    -e 's/:#include "(ompi|opal)\/.*/ MPI/p' \
    -e 's/:#include "([a-z]+)\/.*/ \1/p'
}

faults=0
for folder in src/*/; do
  layer=$(basename "$folder")
  row=$(grep -F "| \`src/$layer\` |" docs/architecture.md) || {
    echo "docs/architecture.md has no row for src/$layer"
    exit 1
  }
  allowed=$(cut -d '|' -f 4 <<<"$row")
  while read -r file used; do
    [[ $used == "$layer" ]] || grep -qwF -- "$used" <<<"$allowed" || {
      echo "$file uses $used, but src/$layer may use only:$allowed"
      faults=$((faults + 1))
    }
  done < <(layers_used_in "$folder")
done
((faults == 0))

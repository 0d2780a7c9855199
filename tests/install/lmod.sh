#!/usr/bin/env bash
# shellcheck source=tests/install/modulefile.sh
source "$(dirname "$0")/modulefile.sh"

[[ -n ${LMOD_CMD-} ]] || skip "LMOD_CMD does not name the libexec/lmod of Lmod"
check_modulefile "$LMOD_CMD"

#!/usr/bin/env bash
# shellcheck source=tests/install/modulefile.sh
source "$(dirname "$0")/modulefile.sh"

[[ -n ${MODULES_CMD-} ]] || skip "MODULES_CMD does not name the libexec/modulecmd.tcl of Environment Modules"
check_modulefile "$MODULES_CMD"

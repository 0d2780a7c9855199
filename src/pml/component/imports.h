// Redirects the calls that the program and its libraries make to a function of another library, by
// rewriting their tables of imports. No code is changed, and libraries loaded later are not
// touched.
#pragma once

#include <stddef.h>

struct RondoImport {
  const char* name;
  void* target;
};

void rondo_redirect_imports(const struct RondoImport* imports, size_t count);

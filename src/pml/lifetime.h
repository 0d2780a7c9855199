// What loader.c, which knows Open MPI, shares with the C++ files beside it.
#pragma once

#include "pml/glue.h"

#ifdef __cplusplus
extern "C" {
#endif

extern struct RondoPmlSettings rondo_pml_settings;
extern const struct RondoPmlServices rondo_pml_services;

// Makes this process's inbox and posts its address. False if Rondo as a whole is disabled.
bool rondo_pml_make_inbox(void);
void rondo_pml_start(const struct RondoPmlBeneath* beneath);
void rondo_pml_stop(void);

#ifdef __cplusplus
}
#endif

// The coll component opens the point-to-point one, which Open MPI would not do under a setting such
// as `--mca pml ucx`. Unless pml_rondo_enable is set, these only register the parameters.
#pragma once

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

// Defined in src/pml, and called in this order. Open MPI selects its PML, and exchanges the ranks'
// posts, between the second and the third.
void rondo_pml_register(void);
void rondo_pml_announce(void);
void rondo_pml_open(void);
// Ends the process if a parameter is invalid, or if mca_pml_rondo.so cannot be used.
void rondo_pml_exit_if_refused(void);
void rondo_pml_close(void);

// What it needs of the launcher. The second returns a copy to free, or null if nothing is posted.
void rondo_post_inbox(const char* address);
char* rondo_inbox_of(int rank_in_job);
bool rondo_is_on_node(int rank_in_job);

#ifdef __cplusplus
}
#endif

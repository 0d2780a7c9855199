// UCX, loaded at run time: a job that stays on one node, or on the host, never pays for it.
#pragma once

#include <ucp/api/ucp.h>

#include "base/error.h"

namespace rondo::net {

#define RONDO_UCX_FUNCTIONS(X)  \
  X(ucs_status_string)          \
  X(ucp_get_version_string)     \
  X(ucp_config_read)            \
  X(ucp_config_modify)          \
  X(ucp_config_print)           \
  X(ucp_config_release)         \
  X(ucp_init_version)           \
  X(ucp_context_query)          \
  X(ucp_context_print_info)     \
  X(ucp_cleanup)                \
  X(ucp_mem_map)                \
  X(ucp_mem_unmap)              \
  X(ucp_rkey_pack)              \
  X(ucp_rkey_buffer_release)    \
  X(ucp_worker_create)          \
  X(ucp_worker_get_address)     \
  X(ucp_worker_release_address) \
  X(ucp_worker_progress)        \
  X(ucp_worker_destroy)         \
  X(ucp_ep_create)              \
  X(ucp_ep_close_nbx)           \
  X(ucp_tag_send_nbx)           \
  X(ucp_tag_recv_nbx)           \
  X(ucp_tag_probe_nb)           \
  X(ucp_tag_msg_recv_nbx)       \
  X(ucp_tag_recv_request_test)  \
  X(ucp_request_check_status)   \
  X(ucp_request_cancel)         \
  X(ucp_request_free)

struct Ucx {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator
#define RONDO_MEMBER(function) decltype(&::function) function;
  RONDO_UCX_FUNCTIONS(RONDO_MEMBER)
#undef RONDO_MEMBER
};

// Throws NeedsFallback.
const Ucx& ucx();

inline void require(ucs_status_t status, const char* function) {
  if (status == UCS_OK) return;
  throw NeedsFallback(Fallback::k_network,
                      std::string(function) + ": " + ucx().ucs_status_string(status));
}

}  // namespace rondo::net

// Calls a set-up function of UCX and throws NeedsFallback if it fails.
#define RONDO_UCX_OR_FALL_BACK(function, ...) \
  ::rondo::net::require(::rondo::net::ucx().function(__VA_ARGS__), #function)

#include "net/context.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "net/ucx.h"

namespace rondo::net {
namespace {

template <class Print>
std::string printed_by(const Print& print) {
  char* letters = nullptr;
  size_t length = 0;
  FILE* const stream = open_memstream(&letters, &length);
  if (stream == nullptr) throw std::bad_alloc();
  print(stream);
  fclose(stream);
  const std::unique_ptr<char, void (*)(void*)> owned(letters, std::free);
  return {letters, length};
}

// UCX's settings, from its files and from the environment.
class Config {
 public:
  Config() : config_(nullptr, ucx().ucp_config_release) {
    ucp_config_t* read = nullptr;
    // With a prefix, RONDO_UCX_* overrides UCX_* for this context alone.
    RONDO_UCX_OR_FALL_BACK(ucp_config_read, "RONDO", nullptr, &read);
    config_.reset(read);
    text_ = "\n" + printed_by([&](FILE* stream) {
              ucx().ucp_config_print(read, stream, "", UCS_CONFIG_PRINT_CONFIG);
            });
  }

  const ucp_config_t* get() const { return config_.get(); }

  // UCX does not say where a value is from, so a file that repeats the default goes unnoticed.
  bool is_set(const std::string& name, const std::string& default_value) const {
    return std::getenv(("UCX_" + name).c_str()) != nullptr ||
           std::getenv(("RONDO_UCX_" + name).c_str()) != nullptr ||
           text_.find("\nUCX_" + name + "=" + default_value + "\n") == std::string::npos;
  }

  void set(const char* name, const std::string& value) {
    RONDO_UCX_OR_FALL_BACK(ucp_config_modify, config_.get(), name, value.c_str());
  }

 private:
  std::unique_ptr<ucp_config_t, void (*)(ucp_config_t*)> config_;
  std::string text_;
};

void confine_to(const std::string& ports, Config& config) {
  // Four fill any GPU's PCIe link, and an endpoint has room for few lanes.
  constexpr long kDefaultRails = 2;
  constexpr long kMostRails = 4;
  config.set("NET_DEVICES", ports);
  // A port that UCX lacks is no mistake of the user's.
  config.set("WARN_INVALID_CONFIG", "n");
  const long rails = std::min(1 + std::count(ports.begin(), ports.end(), ','), kMostRails);
  if (rails > kDefaultRails && !config.is_set("MAX_RNDV_RAILS", std::to_string(kDefaultRails)))
    config.set("MAX_RNDV_RAILS", std::to_string(rails));
}

}  // namespace

Context::Context(const std::string& ports, size_t peers) : handle_(nullptr, ucx().ucp_cleanup) {
  try {
    open(ports, peers);
    if (chooser_ != Chooser::kRondo || transports_.leave_the_node()) return;
  } catch (const NeedsFallback&) {
    if (chooser_ != Chooser::kRondo) throw;
  }
  refused_ports_ = ports;
  handle_.reset();
  open("", peers);
}

void Context::open(const std::string& ports, size_t peers) {
  Config config;
  chooser_ = ports.empty() ? Chooser::kUcx : Chooser::kRondo;
  if (config.is_set("NET_DEVICES", "all")) chooser_ = Chooser::kSite;
  if (chooser_ == Chooser::kRondo) confine_to(ports, config);

  ucp_params_t fields{};
  fields.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_ESTIMATED_NUM_EPS;
  fields.features = UCP_FEATURE_TAG;
  // By this UCX prefers transports that scale. UCX_NUM_EPS overrides it.
  fields.estimated_num_eps = peers;
  ucp_context_h context = nullptr;
  RONDO_UCX_OR_FALL_BACK(ucp_init_version, UCP_API_MAJOR, UCP_API_MINOR, &fields, config.get(),
                         &context);
  handle_.reset(context);
  transports_ =
      Transports(printed_by([&](FILE* stream) { ucx().ucp_context_print_info(context, stream); }));

  ucp_context_attr_t attributes{};
  attributes.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES;
  RONDO_UCX_OR_FALL_BACK(ucp_context_query, context, &attributes);
  supports_cuda_ = (attributes.memory_types >> UCS_MEMORY_TYPE_CUDA & 1) != 0;
}

std::string Context::describe_devices() const {
  const bool is_tcp = transports_.has_only_tcp();
  std::string devices;
  for (const std::string& name : is_tcp ? transports_.tcp_interfaces() : transports_.rdma_ports())
    devices += (devices.empty() ? "" : ",") + name;
  const std::string text =
      devices.empty() ? "no network device" : (is_tcp ? "TCP on " : "RDMA on ") + devices;
  if (chooser_ == Chooser::kSite) return text + ", as UCX_NET_DEVICES is set";
  if (chooser_ == Chooser::kRondo) return text + ", as chosen for the GPU";
  return text + (refused_ports_.empty() ? ", as no port is chosen for the GPU"
                                        : ", as UCX cannot use " + refused_ports_);
}

}  // namespace rondo::net

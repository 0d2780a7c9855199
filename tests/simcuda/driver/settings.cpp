#include "settings.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <string_view>

#include "error.h"

namespace simcuda {
namespace {

using std::string_view;

class Variable {
 public:
  Variable(const char* name, string_view fallback) : name_(name), value_(fallback) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value != '\0') value_ = value;
  }

  string_view value() const { return value_; }

  [[noreturn]] void reject(const std::string& reason) const {
    throw Error{CUDA_ERROR_INVALID_VALUE, name_ + "=" + std::string(value_) + ": " + reason};
  }

 private:
  std::string name_;
  string_view value_;
};

std::vector<string_view> split(string_view text, char separator) {
  std::vector<string_view> parts;
  for (size_t end = 0; (end = text.find(separator)) != string_view::npos;) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

bool drop_prefix(string_view& text, string_view prefix) {
  if (text.substr(0, prefix.size()) != prefix) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool drop_suffix(string_view& text, char suffix) {
  if (text.empty() || text.back() != suffix) return false;
  text.remove_suffix(1);
  return true;
}

std::optional<uint64_t> number(string_view text, uint64_t maximum = UINT64_MAX) {
  uint64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end || value > maximum) return std::nullopt;
  return value;
}

uint64_t read_number(const Variable& variable, uint64_t maximum) {
  const auto value = number(variable.value(), maximum);
  if (!value) variable.reject("expected a number from 0 to " + std::to_string(maximum));
  return *value;
}

size_t read_bytes(const Variable& variable) {
  string_view text = variable.value();
  unsigned shift = 0;
  if (drop_suffix(text, 'K')) {
    shift = 10;
  } else if (drop_suffix(text, 'M')) {
    shift = 20;
  } else if (drop_suffix(text, 'G')) {
    shift = 30;
  }
  const auto value = number(text, SIZE_MAX >> shift);
  if (!value) variable.reject("expected bytes, with an optional K, M or G");
  return *value << shift;
}

PeerMatrix read_peers(const Variable& variable) {
  PeerMatrix peers{};
  if (variable.value() == "none") return peers;
  if (variable.value() == "all") {
    for (auto& row : peers) row.set();
    return peers;
  }
  for (const string_view group : split(variable.value(), ',')) {
    std::bitset<kMaxGpus> members;
    for (const string_view member : split(group, '+')) {
      const auto gpu = number(member, kMaxGpus - 1);
      if (!gpu) variable.reject("expected all, none, or groups of GPUs 0 to 7 such as 0+1,2+3");
      members.set(*gpu);
    }
    for (size_t gpu = 0; gpu < peers.size(); ++gpu) {
      if (members[gpu]) peers[gpu] |= members;
    }
  }
  return peers;
}

bool is_driver_function(const std::string& name) {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&is_driver_function), &self);
  void* library = dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  bool found = false;
  for (const char* version : {"", "_v2", "_v4"}) {
    found = found || dlsym(library, (name + version).c_str()) != nullptr;
  }
  if (library != nullptr) dlclose(library);
  return found && name.rfind("cu", 0) == 0;
}

// Null if the rule is for another rank.
std::optional<Fault> read_fault(const Variable& variable, string_view rule) {
  const std::vector<string_view> fields = split(rule, ':');
  Fault fault;
  fault.function = fields[0].substr(0, fields[0].find("_v"));
  if (!is_driver_function(fault.function)) {
    variable.reject("the simulated driver has no function '" + fault.function + "'");
  }
  bool applies = true;
  for (size_t i = 1; i < fields.size(); ++i) {
    string_view field = fields[i];
    if (drop_prefix(field, "error=")) {
      const auto error = error_named(field);
      if (!error) variable.reject("expected an error name such as OUT_OF_MEMORY");
      fault.error = *error;
    } else if (drop_prefix(field, "call=")) {
      const bool onwards = drop_suffix(field, '+');
      fault.first_call = number(field).value_or(0);
      if (fault.first_call == 0) variable.reject("expected call=N or call=N+, counting from 1");
      fault.last_call = onwards ? UINT64_MAX : fault.first_call;
    } else if (drop_prefix(field, "rank=")) {
      if (!number(field)) variable.reject("expected rank=N");
      applies = number(field) == number(Variable("OMPI_COMM_WORLD_RANK", "0").value());
    } else {
      variable.reject("expected FUNCTION[:error=NAME][:call=N[+]][:rank=N],...");
    }
  }
  return applies ? std::optional(fault) : std::nullopt;
}

std::vector<Fault> read_faults(const Variable& variable) {
  std::vector<Fault> faults;
  if (variable.value().empty()) return faults;
  for (const string_view rule : split(variable.value(), ',')) {
    if (auto fault = read_fault(variable, rule)) faults.push_back(std::move(*fault));
  }
  return faults;
}

// As documented for CUDA, the list ends at its first invalid entry.
std::vector<int> read_visible_gpus(uint64_t gpu_count) {
  std::vector<int> gpus;
  const char* mask = std::getenv("CUDA_VISIBLE_DEVICES");
  if (mask == nullptr) {
    while (gpus.size() < gpu_count) gpus.push_back(static_cast<int>(gpus.size()));
    return gpus;
  }
  for (const string_view entry : split(mask, ',')) {
    const auto index = number(entry);
    if (!index || *index >= gpu_count) break;
    const int gpu = static_cast<int>(*index);
    require(std::count(gpus.begin(), gpus.end(), gpu) == 0, CUDA_ERROR_INVALID_DEVICE);
    gpus.push_back(gpu);
  }
  return gpus;
}

uint64_t read_host_id() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return std::hash<string_view>()(name.data());
}

}  // namespace

Settings read_settings() {
  constexpr uint64_t kLongestDelayUs = 60'000'000;
  Settings settings;
  settings.host_id = read_host_id();
  settings.gpu_of_device = read_visible_gpus(read_number({"SIMCUDA_GPUS", "1"}, kMaxGpus));
  settings.peers = read_peers({"SIMCUDA_PEERS", "all"});
  settings.nvlink = read_peers({"SIMCUDA_NVLINK", "all"});
  settings.broken_peers = read_peers({"SIMCUDA_BROKEN_PEERS", "none"});
  settings.memory_bytes = read_bytes({"SIMCUDA_MEMORY", "32G"});
  settings.delay =
      std::chrono::microseconds(read_number({"SIMCUDA_DELAY_US", "30"}, kLongestDelayUs));
  settings.launch_blocking = Variable("CUDA_LAUNCH_BLOCKING", "0").value() == "1";
  settings.mps = read_number({"SIMCUDA_MPS", "0"}, 1) != 0;
  settings.faults = read_faults({"SIMCUDA_FAIL", ""});
  return settings;
}

CUuuid gpu_uuid(uint64_t host_id, int gpu) {
  const std::array<uint64_t, 2> words{host_id, static_cast<uint64_t>(gpu) + 1};
  CUuuid uuid;
  std::memcpy(uuid.bytes, words.data(), sizeof uuid.bytes);
  return uuid;
}

}  // namespace simcuda

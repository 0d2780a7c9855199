#include "base/size_text.h"
#include "tuning/fields.h"
#include "tuning/file.h"

namespace rondo::tuning {

std::string heading() {
  return "# Rules for coll_rondo_tuning_file; the first that fits a call wins. See rondo-tune(1).\n"
         "version = " +
         std::to_string(kVersion) + '\n';
}

std::string text_of(Span<const plan::Rule> rules) {
  std::string text;
  const auto add_text = [&](const char* key, const std::string& value) {
    text.append(key).append(" = \"").append(value).append("\"\n");
  };
  for (const plan::Rule& rule : rules) {
    text += "\n[[rule]]\n";
    add_text("collective", name_of(rule.family));
    add_text("algorithm", name_of(rule.algorithm));
    for (const Field& field : kFields) {
      const uint64_t value = rule.*field.value;
      if (value == 0) continue;
      if (field.is_size) {
        add_text(field.name, bytes_text(value));
      } else {
        text.append(field.name).append(" = ").append(std::to_string(value)).append("\n");
      }
    }
  }
  return text;
}

std::string text_of_staging(uint64_t network_min_size) {
  // A size in quotes is never 0.
  const std::string size = network_min_size == 0 ? "0" : '"' + bytes_text(network_min_size) + '"';
  return "\n[staging]\nnetwork_min_size = " + size + '\n';
}

}  // namespace rondo::tuning

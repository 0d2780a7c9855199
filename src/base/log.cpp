#include "base/log.h"

#include <atomic>
#include <cstdio>

namespace rondo {

void say(const std::string& line) { say_together({line}); }

void say_together(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text += "rondo: " + line + "\n";
  fputs(text.c_str(), stderr);
}

void notice(Fallback reason, const std::string& detail) {
  static std::atomic<bool> told[static_cast<size_t>(Fallback::kEnd)];
  if (told[static_cast<size_t>(reason)].exchange(true)) return;
  const FallbackText& text = text_of(reason);
  say(std::string("taking a slower path because ") + text.cause + " (" + detail + "); " +
      text.remedy);
}

ErrorKind report_error(const char* collective, const std::exception& error) {
  say(std::string(collective) + " failed: " + error.what());
  const auto* own = dynamic_cast<const Error*>(&error);
  return own != nullptr ? own->kind() : ErrorKind::kLibrary;
}

}  // namespace rondo

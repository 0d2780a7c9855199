// A tool's command line, read and described from one table.
#pragma once

#include <getopt.h>

#include <climits>
#include <set>

#include "tools/values.h"

namespace rondo::tools {

template <class Options>
struct Flag {
  const char* name;
  char letter;                // Zero if it has no short form.
  std::string_view argument;  // Empty if it takes none; in brackets if it may be left out.
  std::string_view help;
  void (*set)(Options& options, const char* text);
};

// Returns the names of the flags that were given. Throws UsageError.
template <class Options>
std::set<std::string_view> read_command_line(int argc, char** argv,
                                             const std::vector<Flag<Options>>& flags,
                                             Options& options) {
  // What getopt_long returns for a flag.
  const auto code_of = [&](const Flag<Options>& flag) {
    return flag.letter != 0 ? flag.letter : UCHAR_MAX + 1 + static_cast<int>(&flag - flags.data());
  };
  const auto flag_with_code = [&](int code) -> const Flag<Options>* {
    for (const Flag<Options>& flag : flags) {
      if (code_of(flag) == code) return &flag;
    }
    return nullptr;
  };

  std::string letters = ":";
  std::vector<option> names;
  for (const Flag<Options>& flag : flags) {
    int argument = flag.argument.empty() ? no_argument : required_argument;
    if (flag.argument.substr(0, 1) == "[") argument = optional_argument;
    names.push_back({flag.name, argument, nullptr, code_of(flag)});
    if (flag.letter != 0) letters.append(1, flag.letter).append(argument == no_argument ? "" : ":");
  }
  names.push_back({});

  std::set<std::string_view> given;
  const auto next = [&] { return getopt_long(argc, argv, letters.c_str(), names.data(), nullptr); };
  for (int code = next(); code != -1; code = next()) {
    const Flag<Options>* const flag = flag_with_code(code);
    if (flag == nullptr) {
      // An unknown letter may be in the middle of a word, which getopt_long has then not passed.
      const bool is_unknown_letter = optopt != 0 && flag_with_code(optopt) == nullptr;
      const std::string word = is_unknown_letter ? std::string{'-', static_cast<char>(optopt)}
                                                 : std::string(argv[optind - 1]);
      throw UsageError(code == ':' ? word + " needs a value" : "unknown option " + word);
    }
    try {
      flag->set(options, optarg);
    } catch (const UsageError& error) {
      throw UsageError(std::string("--") + flag->name + ": " + error.what());
    }
    given.insert(flag->name);
  }
  if (optind < argc) throw UsageError(std::string("unexpected argument ") + argv[optind]);
  return given;
}

// A line of help for each.
template <class Options>
std::string describe(const std::vector<Flag<Options>>& flags) {
  constexpr size_t kHelpColumn = 26;
  std::string text;
  for (const Flag<Options>& flag : flags) {
    std::string line = flag.letter != 0 ? std::string("  -") + flag.letter + ", --" : "      --";
    line.append(flag.name).append(flag.argument.substr(0, 1) == "[" ? "" : " ");
    line.append(flag.argument).resize(kHelpColumn, ' ');
    text.append(line).append(flag.help).append("\n");
  }
  return text;
}

}  // namespace rondo::tools

// rondo-info: describes this build and this node, diagnoses the installation, or explains a call.
#include <iostream>

#include "config.h"
#include "tools/info/build.h"
#include "tools/info/check.h"
#include "tools/info/explain.h"
#include "tools/info/hardware.h"
#include "tools/info/rules.h"
#include "tools/values.h"
#include "tuning/file.h"

namespace rondo::info {
namespace {

int run(const Options& options) {
  switch (options.action) {
    case Options::Action::kHelp: std::cout << usage(); break;
    case Options::Action::kVersion: std::cout << "rondo-info " PACKAGE_VERSION "\n"; break;
    case Options::Action::kCheck: return check_installation(std::cout) ? 0 : 1;
    case Options::Action::kExplain: explain(std::cout, options); break;
    case Options::Action::kRules:
      std::cout << tuning::heading() << tuning::text_of(options.tuned) << "\n# Built in:\n"
                << tuning::text_of(plan::built_in_rules());
      break;
    case Options::Action::kDescribe:
      for (const auto print : {print_build, print_hardware, print_ucx}) {
        print(std::cout);
        std::cout << '\n';
      }
      print_rules(std::cout);
      break;
  }
  return 0;
}

}  // namespace
}  // namespace rondo::info

int main(int argc, char** argv) {
  try {
    return rondo::info::run(rondo::info::parse_options(argc, argv));
  } catch (const rondo::tools::UsageError& error) {
    std::cerr << "rondo-info: " << error.what() << "\nTry 'rondo-info --help'.\n";
    return 2;
  } catch (const std::exception& error) {
    std::cerr << "rondo-info: " << error.what() << '\n';
    return 1;
  }
}

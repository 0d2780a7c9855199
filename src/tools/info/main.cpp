// rondo-info: describes this build and this node, diagnoses the installation, or explains a call.
#include <iostream>

#include "base/parameters.h"
#include "config.h"
#include "tools/info/build.h"
#include "tools/info/check.h"
#include "tools/info/explain.h"
#include "tools/info/hardware.h"
#include "tools/info/rules.h"
#include "tools/values.h"

namespace rondo::info {
namespace {

int run(const Options& options) {
  parameters.network_min_size =
      options.tuned.network_min_size.value_or(parameters.network_min_size);
  switch (options.action) {
    case Options::Action::kHelp: std::cout << usage(); break;
    case Options::Action::kVersion: std::cout << "rondo-info " PACKAGE_VERSION "\n"; break;
    case Options::Action::kCheck: return check_installation(std::cout) ? 0 : 1;
    case Options::Action::kExplain: explain(std::cout, options); break;
    case Options::Action::kRules: print_rules(std::cout, options.tuned); break;
    case Options::Action::kDescribe:
      print_hardware(std::cout);
      print_ucx(std::cout << '\n');
      print_build(std::cout << '\n');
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

// rondo-info: describes this build and this node, or explains a call. It needs no MPI job.
#include <iostream>

#include "config.h"
#include "tools/info/build.h"
#include "tools/info/explain.h"
#include "tools/info/hardware.h"
#include "tools/info/rules.h"
#include "tools/values.h"

namespace rondo::info {
namespace {

void run(const Options& options) {
  switch (options.action) {
    case Options::Action::kHelp: std::cout << usage(); break;
    case Options::Action::kVersion: std::cout << "rondo-info " PACKAGE_VERSION "\n"; break;
    case Options::Action::kExplain: explain(std::cout, options); break;
    case Options::Action::kDescribe:
      for (const auto print : {print_build, print_hardware, print_ucx}) {
        print(std::cout);
        std::cout << '\n';
      }
      print_rules(std::cout);
      break;
  }
}

}  // namespace
}  // namespace rondo::info

int main(int argc, char** argv) {
  try {
    rondo::info::run(rondo::info::parse_options(argc, argv));
    return 0;
  } catch (const rondo::tools::UsageError& error) {
    std::cerr << "rondo-info: " << error.what() << "\nTry 'rondo-info --help'.\n";
    return 2;
  } catch (const std::exception& error) {
    std::cerr << "rondo-info: " << error.what() << '\n';
    return 1;
  }
}

// Every rank runs the same tests in the same order. A test uses EXPECT and never ASSERT: a rank
// that left early would strand the others. The scripts beside this file choose tests and job
// shapes.
//
//   RONDO_TEST_SEED       of the random test and the histories
//   RONDO_TEST_ROUNDS     of those and the endurance tests
//   RONDO_TEST_WATCHDOG   seconds that a test may take
//   RONDO_TEST_THREADS=1  asks for MPI_THREAD_MULTIPLE

#include <fnmatch.h>
#include <gtest/gtest.h>
#include <mpi.h>

#include <atomic>
#include <cstdlib>
#include <iostream>
#include <sstream>
#include <string>

#include "harness/driver.h"
#include "harness/job.h"
#include "harness/memory.h"

namespace rondo::test {
namespace {

constexpr int kFailuresShownPerTest = 8;

std::atomic<int>& failures_in_test() {
  static std::atomic<int> count;
  return count;
}

std::string full_name(const testing::TestInfo& test) {
  return std::string(test.test_suite_name()) + "." + test.name();
}

// Any rank prints its failures; rank 0 prints each test's verdict for the whole job.
class JobListener : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& test) override {
    name_ = full_name(test);
    failures_in_test() = 0;
    arm_watchdog(name_);
    // Tests of a program's first steps must find CUDA untouched.
    if (name_.rfind("Fresh", 0) != 0) select_gpu();
  }

  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (!result.failed()) return;
    std::ostringstream line;
    line << "rank " << world_rank() << ", seed " << job_seed() << ", " << name_ << ": ";
    if (result.file_name() != nullptr) {
      line << result.file_name() << ":" << result.line_number() << ": ";
    }
    const std::string message = result.message();
    const std::string preamble = "Failed\n";
    line << message.substr(message.rfind(preamble, 0) == 0 ? preamble.size() : 0) << "\n";
    std::cout << line.str() << std::flush;
  }

  void OnTestEnd(const testing::TestInfo& test) override {
    note_activity("waiting for the other ranks to finish");
    const bool failed = on_any_rank(test.result()->Failed());
    if (world_rank() != 0) return;
    const char* verdict = test.result()->Skipped() ? "skipped" : "ok";
    std::cout << (failed ? "FAILED" : verdict) << " " << name_ << " ("
              << test.result()->elapsed_time() << " ms)\n"
              << std::flush;
  }

  std::string name_;
};

bool matches_some_test(const std::string& pattern) {
  const testing::UnitTest& all = *testing::UnitTest::GetInstance();
  for (int s = 0; s < all.total_test_suite_count(); ++s) {
    const testing::TestSuite& suite = *all.GetTestSuite(s);
    for (int t = 0; t < suite.total_test_count(); ++t) {
      if (fnmatch(pattern.c_str(), full_name(*suite.GetTestInfo(t)).c_str(), 0) == 0) return true;
    }
  }
  return false;
}

// A renamed test must not drop out of a script unnoticed.
void require_filter_to_match() {
  const std::string filter = testing::GTEST_FLAG(filter);
  std::istringstream patterns(filter.substr(0, filter.find('-')));
  for (std::string pattern; std::getline(patterns, pattern, ':');) {
    if (!matches_some_test(pattern)) abort_job("no test matches " + pattern + "\n");
  }
}

int run_tests() {
  testing::GTEST_FLAG(catch_exceptions) = false;
  testing::UnitTest& all = *testing::UnitTest::GetInstance();
  delete all.listeners().Release(all.listeners().default_result_printer());
  all.listeners().Append(new JobListener);
  install_signal_handlers();
  require_filter_to_match();
  find_nodes();
  const bool failed = RUN_ALL_TESTS() != 0 || all.test_to_run_count() == 0;
  arm_watchdog("after the tests");
  empty_pool();
  return on_any_rank(failed) ? EXIT_FAILURE : EXIT_SUCCESS;
}

}  // namespace

void fail(const std::string& message) {
  if (failures_in_test()++ < kFailuresShownPerTest) ADD_FAILURE_AT(nullptr, -1) << message;
}

}  // namespace rondo::test

int main(int argc, char** argv) {
  using rondo::test::must;
  testing::InitGoogleTest(&argc, argv);
  if (testing::GTEST_FLAG(list_tests)) return RUN_ALL_TESTS();
  const bool threads = rondo::test::setting("RONDO_TEST_THREADS", 0) != 0;
  const int level = threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED;
  int provided = 0;
  must(MPI_Init_thread(&argc, &argv, level, &provided), "MPI_Init_thread");
  must(MPI_T_init_thread(level, &provided), "MPI_T_init_thread");
  const int status = rondo::test::run_tests();
  must(MPI_T_finalize(), "MPI_T_finalize");
  must(MPI_Finalize(), "MPI_Finalize");
  return status;
}

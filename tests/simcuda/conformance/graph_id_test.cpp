// The numbers of graphs, from which a library can tell that a program has begun a capture.
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <string>

#include "calls.h"
#include "session.h"

namespace {

// Creates an empty graph, and reads its number from its description. Returns 0 if that fails.
unsigned take_graph_id() {
  const int file = memfd_create("graph", MFD_CLOEXEC);
  CUgraph graph = nullptr;
  EXPECT_OK(cuGraphCreate(&graph, 0));
  EXPECT_OK(cuGraphDebugDotPrint(graph, ("/proc/self/fd/" + std::to_string(file)).c_str(), 0));
  EXPECT_OK(cuGraphDestroy(graph));
  std::array<char, 256> buffer{};
  EXPECT_GT(pread(file, buffer.data(), buffer.size() - 1, 0), 0);
  close(file);

  const std::string text = buffer.data();
  const size_t digits = text.find_first_of("0123456789");
  const unsigned id = digits == std::string::npos ? 0 : std::stoul(text.substr(digits));
  EXPECT_EQ(text, "digraph dot {\nsubgraph cluster_" + std::to_string(id) + " {\nlabel=\"graph_" +
                      std::to_string(id) + "\" graph[style=\"dashed\"];\n}\n}\n");
  return id;
}

}  // namespace

// No other test makes a graph in the peer.
TEST(GraphId, StartsAtOneInEachProcess) {
  EXPECT_EQ(in_peer([] { return take_graph_id(); }), 1U);
}

TEST(GraphId, AdvancesWithEachGraphInstanceAndCapture) {
  const OwnStream stream(CU_STREAM_NON_BLOCKING);
  const PreparedCall instantiate = prepare_call("cuGraphInstantiateWithFlags", stream);
  const unsigned first = take_graph_id();
  EXPECT_EQ(take_graph_id(), first + 1);
  EXPECT_OK(instantiate());
  EXPECT_EQ(take_graph_id(), first + 4);
  EXPECT_OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  EXPECT_EQ(take_graph_id(), first + 6);
  CUgraph graph = nullptr;
  EXPECT_OK(cuStreamEndCapture(stream, &graph));
  EXPECT_EQ(take_graph_id(), first + 7);
}

TEST(GraphId, GoesOnAfterAReset) {
  const unsigned before = take_graph_id();
  EXPECT_OK(cuDevicePrimaryCtxReset(0));
  enter_primary_context();
  EXPECT_EQ(take_graph_id(), before + 1);
}

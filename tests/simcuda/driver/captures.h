// The stream captures that are open in this process, and the calls that invalidate them.
#pragma once

#include <list>
#include <thread>

#include "context.h"
#include "graph.h"

namespace simcuda {

struct Capture {
  Stream stream;
  CUstreamCaptureMode mode;
  Graph graph;
  std::thread::id thread = std::this_thread::get_id();
  bool invalidated = false;
};

class Captures {
 public:
  void begin(Capture capture) { open_.push_back(std::move(capture)); }
  // Null unless the stream is capturing.
  Capture* of(const Stream& stream);
  void remove(const Stream& stream);
  void remove_all_of(const Context& context);

  // Whether a blocking stream captures, which puts the context's legacy stream out of use.
  bool block_legacy_stream(const Context& context) const;

  // Each of these invalidates the captures that the call conflicts with, and throws if there are
  // any. An unsafe call is CUDA's term for one that the capture modes forbid or allow.
  void check_unsafe_call();
  void check_whole_context_call(const Context& context);
  void check_use_of(const Stream& stream);

  // The calling thread's.
  static CUstreamCaptureMode& thread_mode();

 private:
  template <class Conflicts>
  void invalidate_if(const Conflicts& conflicts, const Error& error);

  std::list<Capture> open_;
};

}  // namespace simcuda

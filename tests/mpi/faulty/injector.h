// The controls of a component that is Rondo's own objects, linked so that any one of their calls to
// the driver, UCX or shared memory can be made to fail. Every call of the function that
// RONDO_TEST_FAILING names fails.
#pragma once

struct RondoInjector {
  // Null past the last.
  const char* (*function)(int index);
  // Makes that function's nth call from now on fail, counting from 1.
  void (*arm)(const char* function, long nth);
  // Whether it has, since arm().
  bool (*has_struck)();
  // Returns whether it did.
  bool (*disarm)();
  // While suspended, no call fails or is counted, so that the test can use collectives itself.
  void (*suspend)(bool suspended);
  // From now on UCX's sends succeed and never arrive, as on a port that leads nowhere.
  void (*lose_messages)();
  // Since the process began.
  long (*calls)(const char* function);
};

inline constexpr char kInjectorSymbol[] = "rondo_injector";

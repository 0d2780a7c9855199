// Preloaded, so that a leak can be told by its library. Open MPI would unload its components before
// leaks are looked for.
int dlclose(void* library) {
  (void)library;
  return 0;
}

// Preloaded, it answers as the library does that a program for MPI's standard ABI is linked with.
int PMPI_Abi_get_version(int* major, int* minor) {
  *major = 1;
  *minor = 0;
  return 0;
}

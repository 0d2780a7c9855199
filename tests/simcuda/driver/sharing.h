// Sharing an anonymous file between processes, with no name or shared table that a killed
// process could leave behind. Importers open the owner's descriptor through /proc. That is refused
// between user namespaces, which the real driver does not mind, so there the owner opens it for
// them.
#pragma once

#include <cstdint>

#include "os.h"

namespace simcuda {

struct FileName {
  int32_t process;
  int32_t descriptor;
  uint64_t file_system;  // With the inode, tells the file from a later one on the same descriptor.
  uint64_t inode;
};

FileName name_of(const File& file);

// Throws CUDA_ERROR_INVALID_HANDLE if the file is withdrawn or its owner is gone.
Mapping import_file(const FileName& name, size_t bytes);

// Refuses later imports. Existing ones stay valid.
void withdraw(const File& file);

// Whether any process still maps this withdrawn file.
bool is_imported(const File& file);

}  // namespace simcuda

#include "ompi_config.h"

#include "pml/component/imports.h"

#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// The relocations that hold a function's address and nothing else.
static bool is_import(uint64_t type) {
#if defined(__x86_64__)
  return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
#elif defined(__aarch64__)
  return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT;
#else
  (void)type;
  return false;
#endif
}

struct Wishes {
  const struct RondoImport* imports;
  size_t count;
};

// One loaded program or library.
struct Object {
  uintptr_t base;
  const Elf64_Dyn* dynamic;
  // The pages that the loader has made read-only after relocating them.
  uintptr_t sealed_begin;
  uintptr_t sealed_end;
};

static uintptr_t page_of(uintptr_t address) { return address & ~((uintptr_t)getpagesize() - 1); }

static uintptr_t number_of(const struct Object* object, Elf64_Sxword tag) {
  for (const Elf64_Dyn* entry = object->dynamic; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry->d_un.d_val;
  }
  return 0;
}

// Not every loader adds the base to these addresses.
static const void* table_of(const struct Object* object, Elf64_Sxword tag) {
  const uintptr_t address = number_of(object, tag);
  return (const void*)(address != 0 && address < object->base ? object->base + address : address);
}

static void write_slot(const struct Object* object, uintptr_t slot, void* target) {
  const bool is_sealed = slot >= object->sealed_begin && slot < object->sealed_end;
  void* page = (void*)page_of(slot);
  if (is_sealed && mprotect(page, 1, PROT_READ | PROT_WRITE) != 0) return;
  __atomic_store_n((void**)slot, target, __ATOMIC_RELEASE);
  if (is_sealed) mprotect(page, 1, PROT_READ);
}

static void redirect_table(const struct Object* object, Elf64_Sxword table, Elf64_Sxword bytes,
                           const struct Wishes* wishes) {
  const Elf64_Rela* relocations = table_of(object, table);
  const Elf64_Sym* symbols = table_of(object, DT_SYMTAB);
  const char* names = table_of(object, DT_STRTAB);
  if (relocations == NULL || symbols == NULL || names == NULL) return;
  const size_t count = number_of(object, bytes) / sizeof(*relocations);
  for (const Elf64_Rela* each = relocations; each != relocations + count; ++each) {
    if (!is_import(ELF64_R_TYPE(each->r_info))) continue;
    const char* name = names + symbols[ELF64_R_SYM(each->r_info)].st_name;
    for (size_t i = 0; i < wishes->count; ++i) {
      if (strcmp(name, wishes->imports[i].name) == 0)
        write_slot(object, object->base + each->r_offset, wishes->imports[i].target);
    }
  }
}

static int redirect_object(struct dl_phdr_info* info, size_t size, void* wishes) {
  (void)size;
  struct Object object = {.base = info->dlpi_addr};
  for (int i = 0; i < info->dlpi_phnum; ++i) {
    const uintptr_t begin = object.base + info->dlpi_phdr[i].p_vaddr;
    if (info->dlpi_phdr[i].p_type == PT_DYNAMIC) object.dynamic = (const Elf64_Dyn*)begin;
    if (info->dlpi_phdr[i].p_type != PT_GNU_RELRO) continue;
    object.sealed_begin = page_of(begin);
    object.sealed_end = page_of(begin + info->dlpi_phdr[i].p_memsz);
  }
  if (object.dynamic == NULL) return 0;
  redirect_table(&object, DT_RELA, DT_RELASZ, wishes);
  if (number_of(&object, DT_PLTREL) == DT_RELA)
    redirect_table(&object, DT_JMPREL, DT_PLTRELSZ, wishes);
  return 0;
}

void rondo_redirect_imports(const struct RondoImport* imports, size_t count) {
  struct Wishes wishes = {imports, count};
  dl_iterate_phdr(redirect_object, &wishes);
}

// Stands in for a profiler. NVTX loads it through NVTX_INJECTION64_PATH, and on rank 0 it prints
// where each range starts and ends.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kMostRanges = 1024, kLongestName = 64 };

static char names[kMostRanges][kLongestName];
static nvtxRangeId_t ranges;

static nvtxDomainHandle_t create_domain(const char* name) {
  return strcmp(name, "Rondo") == 0 ? (nvtxDomainHandle_t)names : NULL;
}

static nvtxRangeId_t start_range(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event) {
  if (domain == NULL || ++ranges == kMostRanges) abort();
  snprintf(names[ranges], kLongestName, "%s", event->message.ascii);
  fprintf(stderr, "nvtx: start %s, %llu\n", names[ranges],
          (unsigned long long)event->payload.ullValue);
  return ranges;
}

static void end_range(nvtxDomainHandle_t domain, nvtxRangeId_t range) {
  if (domain == NULL || range == 0 || range > ranges) abort();
  fprintf(stderr, "nvtx: end %s\n", names[range]);
}

// NOLINTNEXTLINE(readability-identifier-naming): NVTX looks for this name.
int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) {
  const char* rank = getenv("OMPI_COMM_WORLD_RANK");
  const NvtxExportTableCallbacks* callbacks = export_table(NVTX_ETID_CALLBACKS);
  NvtxFunctionTable table = NULL;
  unsigned size = 0;
  if (rank == NULL || strcmp(rank, "0") != 0 ||
      !callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, &size)) {
    return 0;
  }
  *table[NVTX_CBID_CORE2_DomainCreateA] = (NvtxFunctionPointer)create_domain;
  *table[NVTX_CBID_CORE2_DomainRangeStartEx] = (NvtxFunctionPointer)start_range;
  *table[NVTX_CBID_CORE2_DomainRangeEnd] = (NvtxFunctionPointer)end_range;
  return 1;
}

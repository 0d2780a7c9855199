// configure runs this to compare Open MPI's internal headers with the installed library, whose
// classes record their own sizes. It prints each difference.
#include "ompi_config.h"

#include <stdio.h>

#include "ompi/communicator/communicator.h"
#include "ompi/datatype/ompi_datatype.h"
#include "ompi/mca/coll/base/coll_base_util.h"
#include "ompi/op/op.h"

static int differs(const opal_class_t* in_library, size_t in_headers) {
  if (in_library->cls_sizeof == in_headers) return 0;
  printf("  %s has %zu bytes in the headers and %zu in the library\n", in_library->cls_name,
         in_headers, in_library->cls_sizeof);
  return 1;
}

#define DIFFERS(type) differs(OBJ_CLASS(type), sizeof(type))

int main(void) {
  return DIFFERS(mca_coll_base_module_t) + DIFFERS(ompi_communicator_t) + DIFFERS(ompi_group_t) +
         DIFFERS(ompi_request_t) + DIFFERS(ompi_coll_base_nbc_request_t) +
         DIFFERS(ompi_datatype_t) + DIFFERS(ompi_op_t);
}

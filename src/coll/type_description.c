// Reads Open MPI's own description of a datatype, which covers every constructor.
#include "coll/module.h"

#include "ompi/datatype/ompi_datatype.h"
#include "opal/datatype/opal_datatype_internal.h"

void rondo_type_info(MPI_Datatype type, struct RondoTypeInfo* info) {
  const opal_datatype_t* base = &type->super;
  info->size = base->size;
  info->extent = base->ub - base->lb;
  info->true_begin = base->true_lb;
  info->true_end = base->true_ub;
  info->contiguous = base->size == 0 || ((base->flags & OPAL_DATATYPE_FLAG_CONTIGUOUS) != 0 &&
                                         info->extent == (ptrdiff_t)base->size &&
                                         base->true_ub - base->true_lb == info->extent);
  info->predefined = ompi_datatype_is_predefined(type) != 0;
}

// By the one basic type that it holds, which also covers Fortran's types and their aliases.
enum RondoScalar rondo_type_scalar(MPI_Datatype type) {
  if (type->super.nbElems != 1 || type->super.bdt_used == 0) return kRondoNotScalar;
  // Open MPI files it under the unsigned types.
  if (type == MPI_OFFSET) return kRondoSigned;
  switch (__builtin_ctz(type->super.bdt_used)) {
    case OPAL_DATATYPE_INT1:
    case OPAL_DATATYPE_INT2:
    case OPAL_DATATYPE_INT4:
    case OPAL_DATATYPE_INT8:
#ifdef OPAL_DATATYPE_LONG
    case OPAL_DATATYPE_LONG:
#endif
      return kRondoSigned;
    case OPAL_DATATYPE_UINT1:
    case OPAL_DATATYPE_UINT2:
    case OPAL_DATATYPE_UINT4:
    case OPAL_DATATYPE_UINT8:
#ifdef OPAL_DATATYPE_UNSIGNED_LONG
    case OPAL_DATATYPE_UNSIGNED_LONG:
#endif
    case OPAL_DATATYPE_BOOL: return kRondoUnsigned;
    case OPAL_DATATYPE_FLOAT2:
    case OPAL_DATATYPE_FLOAT4:
    case OPAL_DATATYPE_FLOAT8: return kRondoReal;
#ifdef OPAL_DATATYPE_SHORT_FLOAT_COMPLEX
    case OPAL_DATATYPE_SHORT_FLOAT_COMPLEX:
#endif
    case OPAL_DATATYPE_FLOAT_COMPLEX:
    case OPAL_DATATYPE_DOUBLE_COMPLEX: return kRondoComplex;
    default: return kRondoNotScalar;
  }
}

struct RondoTypeLine rondo_type_line(MPI_Datatype type, size_t index) {
  const dt_type_desc_t* description = &type->super.desc;
  if (index >= description->used) return (struct RondoTypeLine){.kind = kRondoTypeEnd};
  const dt_elem_desc_t* line = &description->desc[index];
  const uint16_t basic = line->elem.common.type;
  if (basic == OPAL_DATATYPE_END_LOOP) return (struct RondoTypeLine){.kind = kRondoLoopEnd};
  if (basic == OPAL_DATATYPE_LOOP) {
    return (struct RondoTypeLine){
        .kind = kRondoLoop, .count = line->loop.loops, .stride = line->loop.extent};
  }
  return (struct RondoTypeLine){
      .kind = kRondoRun,
      .count = line->elem.count,
      .bytes = line->elem.blocklen * opal_datatype_basicDatatypes[basic]->size,
      .stride = line->elem.extent,
      .displacement = line->elem.disp};
}

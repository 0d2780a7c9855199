#include "coll/module.h"

void rondo_note_host_call(struct RondoModule* module, const struct RondoArguments* a,
                          uint16_t* skips) {
  *memo_entry(&module->memo, a) = (struct RondoKnownCall){.kind = memo_kind(a),
                                                          .root = a->root,
                                                          .op = a->op,
                                                          .send_type = a->send.type,
                                                          .receive_type = a->receive.type,
                                                          .send_count = a->send.count,
                                                          .receive_count = a->receive.count,
                                                          .skips = skips,
                                                          .total = memo_total(&module->memo, a)};
}

void rondo_forget_host_calls(struct RondoModule* module) {
  for (int i = 0; i < kRondoKnownCalls; ++i) module->memo.calls[i].kind = 0;
}

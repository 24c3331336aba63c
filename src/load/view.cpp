#include "load/view.h"

extern "C" {
#include "parser/parsetree.h"
#include "rewrite/rewriteHandler.h"
#include "utils/rel.h"
}

namespace kafka_stream {

Oid base_of_view(Relation view) {
  Query* query = get_view_query(view);
  const bool has_trigger = view->trigdesc != nullptr && view->trigdesc->trig_insert_instead_row;
  if (has_trigger || view_query_is_auto_updatable(query, false) != nullptr) return InvalidOid;
  const auto* source = static_cast<const RangeTblRef*>(linitial(query->jointree->fromlist));
  return rt_fetch(source->rtindex, query->rtable)->relid;
}

}  // namespace kafka_stream

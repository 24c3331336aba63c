#pragma once

#include "fdw/foreign_table.h"
#include "fdw/selection.h"

extern "C" {
#include "nodes/execnodes.h"
#include "nodes/plannodes.h"
}

// Conditions on the partition, offset and time of messages. They only spare work: the server still checks
// every row against them.
namespace kafka_stream::fdw {

struct PushedConditions {
  List* values = NIL;       // What each compares its column with.
  List* comparisons = NIL;  // And how, in a form that the server can copy.
};

PushedConditions push_down(const TopicTable& table, Index range_table_index, List* clauses);

// For EXPLAIN, in the server's encoding: "@offset >= 10 AND @partition = ANY (<parameter>)".
std::string describe_conditions(const List* comparisons, const List* values);

// Evaluates `values`, which are ExprStates by now. It selects at least the messages that meet the conditions.
Selection select_messages(List* comparisons, List* values, ExprContext* context);

}  // namespace kafka_stream::fdw

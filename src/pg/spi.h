#pragma once

#include "pg/guard.h"

#include <functional>
#include <string>
#include <vector>

#include "pg/datum.h"

extern "C" {
#include "executor/spi.h"
}

namespace kafka_stream::pg {

// Runs `work` connected to SPI. If it throws, the rollback that follows disconnects.
void with_spi(const std::function<void()>& work);

// The plan lasts until SPI is disconnected.
SPIPlanPtr prepare(const std::string& sql, std::vector<Oid> parameter_types,
                   int cursor_options = CURSOR_OPT_GENERIC_PLAN);

// Returns the number of rows processed. Without a snapshot, the transaction's isolation level picks one.
uint64 execute(SPIPlanPtr plan, const std::vector<Parameter>& parameters,
               Snapshot snapshot = InvalidSnapshot);

void execute_without_result(SPIPlanPtr plan);

std::vector<Oid> to_vector(const List* oids);

std::string quote_name(std::string_view name);
// Qualified by its schema, and quoted.
std::string relation_name(Oid relation);
std::string role_name(Oid role);

}  // namespace kafka_stream::pg

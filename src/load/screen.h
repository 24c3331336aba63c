#pragma once

#include <optional>
#include <vector>

#include "base/error.h"
#include "load/key.h"
#include "load/row_feed.h"

namespace kafka_stream {

// After a constraint has refused one row, guesses which others it will refuse, so that each of those need not
// cost a rollback of the rows before it. It may be wrong either way. If it throws, roll back.
//
// `stream_key` is the key by which rows are updated, if they are.
std::vector<const Row*> screen_rows(const Error& refusal, Rows rows, const TargetTable& target, RowFeed& feed,
                                    const Key* stream_key);

}  // namespace kafka_stream

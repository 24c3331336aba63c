#include "kafka/position.h"

#include <algorithm>

#include "kafka/groups.h"
#include "kafka/survey.h"

namespace kafka_stream::kafka {
namespace {

Error invalid_position(std::string_view text) {
  return Error(sqlstate::invalid_parameter, concat("invalid position ", in_quotes(text)))
      .with_hint(
          R"(Give "earliest", "latest", a time with a zone such as "2026-08-28T10:00:00Z", "group:NAME", or partitions )"
          R"(and offsets such as "0:100,1:200".)");
}

// A topic's name can start like a date, but holds neither a space nor a plus.
bool looks_like_time(std::string_view text) {
  return text.size() >= 10 && parse_integer<uint16_t>(text.substr(0, 4)) && text[4] == '-' &&
         text[7] == '-' && (text.size() == 10 || text[10] == ' ' || text[10] == 'T' || text[10] == 't');
}

constexpr std::string_view group_prefix = "group:";

// "group:0:100" is an offset in a topic named group.
bool is_group(std::string_view text) {
  const std::vector<std::string_view> parts = split(split(text, ',').front(), ':');
  const bool is_offset =
      parts.size() == 3 && parse_integer<int32_t>(parts[1]) && parse_integer<int64_t>(parts[2]);
  return lower_ascii(text).starts_with(group_prefix) && !is_offset;
}

Offsets group_offsets(Client& client, const std::string& group, const Survey& survey) {
  check_group_is_idle(client, group, survey);
  Offsets offsets = committed_offsets(client, survey);
  for (const auto& entry : survey) {
    const Bounds bounds = bounds_of(survey, entry.first);
    if (offsets.try_emplace(entry.first, bounds.oldest).second && bounds.oldest < bounds.newest) {
      throw Error(sqlstate::invalid_parameter,
                  concat("consumer group ", in_quotes(group), " has no committed offset for ",
                         entry.first.describe()))
          .with_hint(R"(Check the group's name, or give the offsets yourself, as in "0:100,1:200".)");
    }
  }
  return check_offsets(offsets, survey_bounds(client, survey));
}

Offsets parse_offsets(std::string_view text) {
  Offsets offsets;
  for (const std::string_view item : split(text, ',')) {
    const std::vector<std::string_view> parts = split(item, ':');
    if (parts.size() != 2 && parts.size() != 3) throw invalid_position(text);
    const auto number = parse_integer<int32_t>(parts[parts.size() - 2]);
    const auto offset = parse_integer<int64_t>(parts.back());
    if (!number || !offset || *number < 0 || *offset < 0) throw invalid_position(text);
    const Partition partition{parts.size() == 3 ? std::string(parts[0]) : "", *number};
    if (!offsets.emplace(partition, *offset).second) {
      throw Error(sqlstate::invalid_parameter, concat("the position names partition ", *number, " twice"));
    }
  }
  return offsets;
}

std::string only_topic(const Survey& survey) {
  if (survey.empty() || survey.begin()->first.topic != survey.rbegin()->first.topic) {
    throw Error(sqlstate::invalid_parameter, "the position must name a topic for each offset")
        .with_hint(R"(With several topics, write "topic:0:100".)");
  }
  return survey.begin()->first.topic;
}

}  // namespace

Position parse_position(std::string_view text, const std::function<int64_t(std::string_view)>& parse_time) {
  text = trim(text);
  const std::string word = lower_ascii(text);
  Position position;
  if (word == "earliest") {
    position.kind = Position::Kind::Earliest;
  } else if (word == "latest") {
    position.kind = Position::Kind::Latest;
  } else if (is_group(text)) {
    position.kind = Position::Kind::Group;
    position.group = trim(text.substr(group_prefix.size()));
    if (position.group.empty()) throw invalid_position(text);
  } else if (looks_like_time(text)) {
    position.kind = Position::Kind::Time;
    // Negative times mean other things to Kafka.
    position.time_ms = std::max<int64_t>(parse_time(text), 0);
  } else {
    position.kind = Position::Kind::Offsets;
    position.offsets = parse_offsets(text);
  }
  return position;
}

Bounds bounds_of(const Survey& survey, const Partition& partition) {
  const auto found = survey.find(partition);
  if (found == survey.end()) {
    throw Error(sqlstate::invalid_parameter,
                concat(partition.describe(), " does not exist, or is not one that the stream reads"));
  }
  if (!found->second) {
    throw Error(sqlstate::connection_failure, concat(partition.describe(), " has no leader"))
        .with_hint("Try again when its broker is back.");
  }
  return *found->second;
}

Offsets check_offsets(const Offsets& offsets, const Survey& survey) {
  Offsets checked;
  for (const auto& [given, offset] : offsets) {
    const Partition partition{given.topic.empty() ? only_topic(survey) : given.topic, given.number};
    const Bounds bounds = bounds_of(survey, partition);
    if (offset < bounds.oldest || offset > bounds.newest) {
      throw Error(sqlstate::invalid_parameter,
                  concat("offset ", offset, " is outside the retained range of ", partition.describe()))
          .with_detail(concat("Reading can start from ", bounds.oldest, " to ", bounds.newest, "."));
    }
    checked[partition] = offset;
  }
  return checked;
}

Offsets resolve_position(Client& client, const Position& position, const Survey& survey) {
  if (position.kind == Position::Kind::Offsets) return check_offsets(position.offsets, survey);
  if (position.kind == Position::Kind::Group) return group_offsets(client, position.group, survey);
  Offsets offsets;
  for (const auto& entry : survey) {
    const Bounds bounds = bounds_of(survey, entry.first);
    offsets[entry.first] = position.kind == Position::Kind::Earliest ? bounds.oldest
                           : position.kind == Position::Kind::Latest ? bounds.newest
                                                                     : position.time_ms;
  }
  return position.kind == Position::Kind::Time ? offsets_for_times(client, offsets) : offsets;
}

}  // namespace kafka_stream::kafka

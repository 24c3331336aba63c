#include "catalog/sample.h"

#include "pg/broker_wait.h"
#include "pg/guard.h"

namespace kafka_stream::catalog {
namespace {

constexpr size_t prefetch_bytes = size_t{32} << 20;

struct InterruptibleSampler {
  std::optional<kafka::Sample> poll() { return sampler.poll(pg::check_for_interrupts); }

  kafka::Sampler& sampler;
};

}  // namespace

kafka::Sample sample_topic(const Source& source, int64_t count,
                           const std::optional<std::string>& start_from) {
  if (count < 0 || count > most_sampled_messages) {
    throw Error(sqlstate::invalid_parameter,
                concat("the number of messages must be from 0 to ", most_sampled_messages));
  }
  const kafka::Position position = start_from ? parse_position(*start_from) : kafka::Position{};
  kafka::RangeReader reader([&](kafka::Properties tuning) { return source.connect(std::move(tuning)); },
                            prefetch_bytes);
  const kafka::Survey survey = survey_now(source, reader.client());
  kafka::Ranges ranges;
  for (const auto& [partition, from] :
       pg::await(request_position(source, reader.client(), position, survey, false)))
    ranges[partition] = {from, kafka::bounds_of(survey, partition).newest};

  kafka::Sampler sampler(reader, ranges, start_from ? kafka::Sampler::End::First : kafka::Sampler::End::Last,
                         {static_cast<size_t>(count), most_sampled_bytes});
  return pg::await(InterruptibleSampler{sampler});
}

void warn_if_cut_short(const kafka::Sample& sample) {
  if (!sample.is_cut_short) return;
  pg::report(WARNING, concat("the sample has only ", sample.messages.size(),
                             " messages, as it is limited to ", most_sampled_bytes >> 20, " MiB"));
}

}  // namespace kafka_stream::catalog

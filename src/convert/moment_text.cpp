// Dates and times in the spellings that only the server's own decoder knows.
#include "convert/moment.h"

#include <algorithm>
#include <array>

#include "convert/override.h"
#include "convert/unicode.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "utils/datetime.h"
}

namespace kafka_stream::convert {
namespace {

constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyz";
constexpr std::string_view digits = "0123456789";
constexpr size_t longest_text = MAXDATELEN + MAXDATEFIELDS;

// A text as the server splits it, in lower case. Decoding overwrites it.
struct Tokens {
  explicit Tokens(const std::string& text)
      : status(ParseDateTime(text.c_str(), buffer.data(), buffer.size(), fields.data(), types.data(),
                             MAXDATEFIELDS, &count)) {}

  std::array<char, longest_text> buffer{};
  std::array<char*, MAXDATEFIELDS> fields{};
  std::array<int, MAXDATEFIELDS> types{};
  int count = 0;
  int status;
};

struct Keyword {
  int type = UNKNOWN_FIELD;
  int meaning = 0;
};

Keyword look_up(int position, std::string_view word) {
  std::string terminated(word);
  Keyword keyword;
  keyword.type = DecodeSpecial(position, terminated.data(), &keyword.meaning);
  return keyword;
}

struct Reading {
  int status = 0;
  Moment moment;  // Its offset is the session's where the text has none.

  bool same_as(const Reading& other) const {
    return status == 0 && other.status == 0 && moment.clock_micros() == other.moment.clock_micros();
  }
};

class TextReader {
 public:
  TextReader(const Value& value, const Target& target, bool time_only, Arena& arena)
      : value_(value), target_(target), time_only_(time_only) {
    const std::string_view text = trim(value.text());
    if (text.size() > longest_text) throw failure(DTERR_BAD_FORMAT);
    text_ = server_text(text, target, arena);
    // The server takes a comma for a space, and might read the fraction in 03:04:05,123 as a year.
    for (size_t i = 6; i + 1 < text_.size(); ++i) {
      if (text_[i] == ',' && text_[i - 3] == ':' && text_[i - 6] == ':' && is_digit(text_[i + 1]))
        text_[i] = '.';
    }
  }

  Moment read() {
    const Tokens tokens(text_);
    if (tokens.status != 0) throw failure(tokens.status);
    bool has_zone = false;
    for (int i = 0; i < tokens.count; ++i) {
      refuse_if_unclear(tokens, i);
      has_zone = has_zone || is_zone(tokens, i);
    }
    Moment moment = target_.options.date_order ? read_in_given_order() : read_in_any_order();
    // XML's 2024-01-02+01:00 is a day, and not the instant at which it starts.
    const bool is_day = target_.type == DATEOID && tokens.count == 2 && tokens.types[0] == DTK_DATE;
    if (!has_zone || is_day) moment.offset.reset();
    return moment;
  }

 private:
  void refuse_if_unclear(const Tokens& tokens, int i) const {
    const std::string_view field = tokens.fields[i];
    const int type = tokens.types[i];
    if (type == DTK_STRING || type == DTK_SPECIAL) {
      const Keyword word = look_up(i, field);
      if (word.type == RESERV && (word.meaning == DTK_NOW || word.meaning == DTK_TODAY ||
                                  word.meaning == DTK_TOMORROW || word.meaning == DTK_YESTERDAY)) {
        throw refuse("its meaning depends on when it is read")
            .with_hint(R"(The source "@timestamp" gives the time of the message.)");
      }
      // Older servers let "epoch" and "infinity" override whatever else is written.
      if (word.type == RESERV && word.meaning != DTK_ZULU && tokens.count > 1)
        throw failure(DTERR_BAD_FORMAT);
    }
    // PostgreSQL follows POSIX, where GMT+3 is west of Greenwich. Java, JavaScript and people mean east.
    const size_t sign = field.find_first_not_of(letters);
    if (type == DTK_DATE && is_zone(tokens, i) && sign > 0 && sign != std::string_view::npos &&
        (field[sign] == '+' || field[sign] == '-') &&
        field.find_first_of("123456789") != std::string_view::npos) {
      throw refuse("its offset could be east or west of Greenwich")
          .with_hint("Write the offset alone, as in +03:00, or the name of a zone.");
    }
    if (!time_only_ && i == 0 && type == DTK_NUMBER && field.size() == 6) {
      throw refuse("its date could start with the year, the month or the day")
          .with_hint("Write the year in four digits.");
    }
  }

  // This holds for a text that decodes: there, a word that is no keyword can only be a zone.
  bool is_zone(const Tokens& tokens, int i) const {
    const std::string_view field = tokens.fields[i];
    switch (tokens.types[i]) {
      case DTK_TZ: return true;
      case DTK_STRING: {
        // "epoch" and "allballs" are in UTC, though the second alone is just midnight.
        const int type = look_up(i, field).type;
        return type == UNKNOWN_FIELD || (type == RESERV && !time_only_);
      }
      case DTK_DATE:
        if (!is_digit(field.front())) {
          return look_up(i, field.substr(0, field.find_first_not_of(letters))).type != MONTH;
        }
        // A time run together with its offset, as in 030405-08, and not a year and a day, as in 2024-002.
        return std::count(field.begin(), field.end(), '-') == 1 && (i > 0 || time_only_) &&
               field.find_first_not_of(digits) >= 4;
      default: return false;
    }
  }

  Moment read_in_given_order() {
    const bool day_first = target_.options.date_order == kafka_stream::DateOrder::Dmy;
    const Reading reading = decode(day_first ? DATEORDER_DMY : DATEORDER_MDY);
    if (reading.status == 0) return reading.moment;
    Error error = failure(reading.status);
    if (decode(day_first ? DATEORDER_MDY : DATEORDER_DMY).status == 0) {
      error.hint = concat(R"(The option "date_order" puts the )", day_first ? "day" : "month", " first.");
    }
    throw Error(std::move(error));
  }

  // 13/02/2024 has one reading, but taking it would let 02/13/2024 into the same column.
  Moment read_in_any_order() {
    const Reading day_first = decode(DATEORDER_DMY);
    const Reading month_first = decode(DATEORDER_MDY);
    if (day_first.status != 0 && month_first.status != 0) throw failure(day_first.status);
    const Reading year_first = decode(DATEORDER_YMD);
    if (day_first.same_as(month_first) && (year_first.status != 0 || year_first.same_as(day_first))) {
      return day_first.moment;
    }
    throw refuse("the order of its day, month and year is not known")
        .with_hint(R"(Set the option "date_order" to "dmy" or "mdy".)");
  }

  Reading decode(int order) {
    const Override date_order(::DateOrder, order);
    Tokens tokens(text_);
    Reading reading;
    pg_tm parts{};
    int kind = 0;
    int west = 0;
    reading.status = call_about(value_, [&] {
      const auto decoder = time_only_ ? DecodeTimeOnly : DecodeDateTime;
#if PG_VERSION_NUM >= 160000
      DateTimeErrorExtra extra{};
      return decoder(tokens.fields.data(), tokens.types.data(), tokens.count, &kind, &parts,
                     &reading.moment.micro, &west, &extra);
#else
      return decoder(tokens.fields.data(), tokens.types.data(), tokens.count, &kind, &parts,
                     &reading.moment.micro, &west);
#endif
    });
    if (reading.status != 0) return reading;

    Moment& moment = reading.moment;
    if (kind == DTK_LATE || kind == DTK_EARLY) {
      moment.infinite = kind == DTK_LATE ? 1 : -1;
    } else if (kind == DTK_EPOCH) {
      moment = {};
      moment.day = UNIX_EPOCH_JDATE - POSTGRES_EPOCH_JDATE;
      moment.offset = 0;
    } else if (!time_only_ && !IS_VALID_JULIAN(parts.tm_year, parts.tm_mon, parts.tm_mday)) {
      reading.status = DTERR_FIELD_OVERFLOW;
    } else {
      if (!time_only_) moment.day = date2j(parts.tm_year, parts.tm_mon, parts.tm_mday) - POSTGRES_EPOCH_JDATE;
      moment.second = parts.tm_hour * SECS_PER_HOUR + parts.tm_min * SECS_PER_MINUTE + parts.tm_sec;
      moment.offset = -west;
    }
    return reading;
  }

  Error refuse(std::string_view cause) const {
    return target_.refuse(sqlstate::invalid_datetime, value_, cause);
  }

  Error failure(int status) const {
    if (status == DTERR_FIELD_OVERFLOW || status == DTERR_MD_FIELD_OVERFLOW ||
        status == DTERR_TZDISP_OVERFLOW) {
      return target_.refuse(sqlstate::datetime_overflow, value_, "one of its fields is out of range");
    }
    return refuse(time_only_ ? "it is not a time of day" : "it is not a date or a time");
  }

  const Value& value_;
  const Target& target_;
  bool time_only_;
  std::string text_;
};

}  // namespace

Moment read_timestamp_text(const Value& value, const Target& target, Arena& arena) {
  return TextReader(value, target, false, arena).read();
}

Moment read_time_text(const Value& value, const Target& target, Arena& arena) {
  return TextReader(value, target, true, arena).read();
}

}  // namespace kafka_stream::convert

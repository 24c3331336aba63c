#pragma once

#include <list>
#include <map>

namespace kafka_stream::registry {

// A map that forgets what was used longest ago. The newest entry stays, whatever its size.
template <typename Key, typename Item>
class Lru {
 public:
  Lru(size_t most_entries, size_t most_bytes) : most_entries_(most_entries), most_bytes_(most_bytes) {}

  Item* find(const Key& key) {
    const auto found = index_.find(key);
    if (found == index_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return &found->second->item;
  }

  void put(const Key& key, Item item, size_t bytes) {
    erase(key);
    // Lack of memory must not leave an entry in only one of the two.
    std::list<Entry> added;
    added.push_back({key, std::move(item), bytes});
    index_.emplace(key, added.begin());
    entries_.splice(entries_.begin(), added);
    bytes_ += bytes;
    while (entries_.size() > most_entries_ || (bytes_ > most_bytes_ && entries_.size() > 1))
      erase(entries_.back().key);
  }

  void erase(const Key& key) {
    const auto found = index_.find(key);
    if (found == index_.end()) return;
    bytes_ -= found->second->bytes;
    entries_.erase(found->second);
    index_.erase(found);
  }

 private:
  struct Entry {
    Key key;
    Item item;
    size_t bytes;
  };

  size_t most_entries_;
  size_t most_bytes_;
  size_t bytes_ = 0;
  std::list<Entry> entries_;
  std::map<Key, typename std::list<Entry>::iterator> index_;
};

}  // namespace kafka_stream::registry

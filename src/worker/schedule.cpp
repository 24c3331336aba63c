#include "worker/schedule.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace kafka_stream::worker {
namespace {

struct Group {
  Identity identity;
  std::vector<TaskSlot*> tasks;
  std::vector<int> workers;
  size_t due = 0;
};

// A publisher runs no user's code, so it can share a worker with any stream of its profile.
Identity group_of(Shared& shared, const TaskSlot& task) {
  if (!task.is_publisher()) return task.identity;
  for (const TaskSlot& other : shared.tasks()) {
    if (!other.is_publisher() && other.identity.database == task.identity.database &&
        other.identity.profile == task.identity.profile && other.worker_exits == 0) {
      return other.identity;
    }
  }
  return task.identity;
}

std::vector<Group> find_groups(Shared& shared, TimestampTz now) {
  std::map<Identity, Group> by_identity;
  for (TaskSlot& task : shared.tasks()) {
    if (!task.in_use()) continue;
    if (task.not_before <= now && !shared.is_held(task.identity.database)) {
      const Identity group = group_of(shared, task);
      if (task.worker != no_worker && shared.workers.at(task.worker).identity != group)
        shared.assign(task, no_worker);
      by_identity[group].tasks.push_back(&task);
    } else if (task.worker != no_worker) {
      shared.assign(task, no_worker);
    }
  }
  for (int worker = 0; worker < config::most_workers; ++worker) {
    const WorkerSlot& slot = shared.workers.at(worker);
    if (slot.in_use() && !slot.retiring) by_identity[slot.identity].workers.push_back(worker);
  }
  std::vector<Group> groups;
  for (auto& [identity, group] : by_identity) {
    group.identity = identity;
    groups.push_back(std::move(group));
  }
  // Those that have workers come first, so that a shortage does not make workers change hands.
  std::stable_sort(groups.begin(), groups.end(), [](const Group& left, const Group& right) {
    return left.workers.size() > right.workers.size();
  });
  return groups;
}

void share_out(std::vector<Group>& groups, int capacity) {
  for (bool has_given = true; has_given;) {
    has_given = false;
    for (Group& group : groups) {
      if (capacity == 0 || group.due == group.tasks.size()) continue;
      ++group.due;
      --capacity;
      has_given = true;
    }
  }
}

size_t load_of(const Group& group, int worker) {
  return std::count_if(group.tasks.begin(), group.tasks.end(),
                       [&](const TaskSlot* task) { return task->worker == worker; });
}

void sort_busiest_first(Group& group) {
  std::stable_sort(group.workers.begin(), group.workers.end(),
                   [&](int left, int right) { return load_of(group, left) > load_of(group, right); });
}

void retire_surplus(Shared& shared, Group& group) {
  sort_busiest_first(group);
  for (; group.workers.size() > group.due; group.workers.pop_back()) {
    const int worker = group.workers.back();
    shared.workers.at(worker).retiring = true;
    shared.wake_worker(worker);
    for (TaskSlot* task : group.tasks) {
      if (task->worker == worker) shared.assign(*task, no_worker);
    }
  }
}

// Where the task would meet the fewest others of its stream, and then the fewest of any.
std::pair<size_t, size_t> crowding(const Group& group, const TaskSlot& task, int worker) {
  std::pair<size_t, size_t> others;
  for (const TaskSlot* other : group.tasks) {
    if (other == &task || other->worker != worker) continue;
    if (task.count > 1 && other->stream.view() == task.stream.view()) ++others.first;
    ++others.second;
  }
  return others;
}

// A task moves only to a strictly better place, so this settles.
void place_tasks(Shared& shared, Group& group) {
  for (TaskSlot* task : group.tasks) {
    if (group.workers.empty()) continue;
    const int best = *std::min_element(group.workers.begin(), group.workers.end(), [&](int left, int right) {
      return crowding(group, *task, left) < crowding(group, *task, right);
    });
    if (task->worker != no_worker && crowding(group, *task, task->worker) <= crowding(group, *task, best))
      continue;
    shared.assign(*task, best);
    if (task->state != TaskState::Retrying) task->set_state(TaskState::Starting);
  }
}

bool is_settled(const Group& group) {
  std::map<int, size_t> loads;
  for (const int worker : group.workers) loads[worker] = 0;
  for (const TaskSlot* task : group.tasks) {
    if (task->worker == no_worker || task->count > 1) return false;
    ++loads[task->worker];
  }
  const auto [least, most] = std::minmax_element(
      loads.begin(), loads.end(), [](auto left, auto right) { return left.second < right.second; });
  return loads.empty() || most->second - least->second <= 1;
}

}  // namespace

void schedule(Shared& shared, int capacity, TimestampTz now, const std::function<bool(int)>& start) {
  std::vector<Group> groups = find_groups(shared, now);
  share_out(groups, capacity);
  for (Group& group : groups) retire_surplus(shared, group);

  auto& slots = shared.workers;
  int in_use = static_cast<int>(std::count_if(slots.begin(), slots.end(), std::mem_fn(&WorkerSlot::in_use)));
  for (Group& group : groups) {
    for (; group.workers.size() < group.due && in_use < capacity; ++in_use) {
      auto* slot = std::find_if_not(slots.begin(), slots.end(), std::mem_fn(&WorkerSlot::in_use));
      slot->identity = group.identity;
      slot->launch = ++shared.launches;
      slot->launched_at = now;
      const int worker = static_cast<int>(slot - slots.begin());
      if (!start(worker)) {
        *slot = {};
        capacity = in_use;
        break;
      }
      group.workers.push_back(worker);
    }
    if (group.due == 0) {
      for (TaskSlot* task : group.tasks) task->set_state(TaskState::Waiting);
    } else if (!is_settled(group)) {
      place_tasks(shared, group);
    }
  }
}

void release_worker(Shared& shared, int worker) {
  for (TaskSlot& task : shared.tasks()) {
    if (task.worker == worker) shared.assign(task, no_worker);
  }
  shared.workers.at(worker) = {};
  shared.wake_launcher();
}

}  // namespace kafka_stream::worker

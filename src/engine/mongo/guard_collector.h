#pragma once

#include <mutex>
#include <set>
#include <string>
#include <thread>

#include "engine/mongo/membership.h"

namespace sheaf::engine::mongo {

// Deletes the guards of groups that have no rows.
//
// A transaction takes a guard that it twice finds absent for one that nobody wrote in between, and
// a guard holds its group's last stamp. So the collector reads a guard's stamp, waits until every
// transaction that was running then has ended and every server has passed that stamp, and deletes
// the guard only if it still has it. That is safe for any guard, and however late the delete
// arrives. So a group that does have rows loses nothing: its next write makes a guard again.
//
// Each server sees to the groups that it vacated. The leader also walks all guards now and then,
// for those that a server left when it stopped. Safe to use from any thread.
class GuardCollector {
 public:
  GuardCollector(Cluster& cluster, Membership& membership);

  // The group may have a guard and no rows.
  void NoteVacated(std::string_view group);

 private:
  using Groups = std::set<std::string, std::less<>>;

  void Run(const std::stop_token& stop);
  // Notes the empty groups among the next guards.
  Status Walk();
  Status Collect(const Groups& groups, const std::stop_token& stop);

  Cluster& cluster_;
  Membership& membership_;
  std::string walk_from_;
  Time next_walk_;

  std::mutex mutex_;
  Groups vacated_;

  std::jthread thread_;
};

}  // namespace sheaf::engine::mongo

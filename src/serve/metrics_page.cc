#include "serve/metrics_page.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>
#include <unistd.h>

#include <fstream>
#include <limits>

#include "store/backup/last_backup.h"
#include "store/changes/read_changes.h"
#include "store/changes/recorder.h"
#include "store/streams/streams.h"

namespace sheaf::serve {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricFamily;
using prometheus::MetricType;
using Labels = std::vector<ClientMetric::Label>;
using Seconds = std::chrono::duration<double>;

// The family's type decides which of the two values is printed.
ClientMetric Sample(double value, Labels labels = {}) {
  return {.label = std::move(labels), .counter = {value}, .gauge = {value}};
}

ClientMetric Sample(const metrics::Histogram& histogram, Labels labels = {}) {
  ClientMetric sample{.label = std::move(labels)};
  constexpr auto& kBounds = metrics::Histogram::kBoundMicros;
  for (std::size_t i = 0; i <= kBounds.size(); ++i) {
    sample.histogram.bucket.push_back(
        {sample.histogram.sample_count += histogram.count(i),
         i < kBounds.size() ? kBounds[i] / 1e6 : std::numeric_limits<double>::infinity()});
  }
  sample.histogram.sample_sum = Seconds(histogram.sum()).count();
  return sample;
}

MetricFamily Counter(std::string name, std::string help, double value) {
  return {std::move(name), std::move(help), MetricType::Counter, {Sample(value)}};
}

MetricFamily Gauge(std::string name, std::string help, double value, Labels labels = {}) {
  return {std::move(name), std::move(help), MetricType::Gauge, {Sample(value, std::move(labels))}};
}

std::vector<MetricFamily> RequestFamilies(const Monitor& monitor) {
  MetricFamily requests{"sheaf_requests_total", "Requests answered", MetricType::Counter};
  MetricFamily errors{"sheaf_request_errors_total", "Requests that failed", MetricType::Counter};
  MetricFamily durations{"sheaf_request_duration_seconds",
                         "From a request's header until its reply is ready", MetricType::Histogram};
  monitor.ForEach([&](const RequestStats& stats) {
    Labels labels = {{"api", std::string(stats.api)}, {"function", std::string(stats.function)}};
    ClientMetric sample = Sample(stats.durations, labels);
    requests.metric.push_back(Sample(sample.histogram.sample_count, labels));
    if (sample.histogram.sample_count != 0) durations.metric.push_back(std::move(sample));

    std::map<std::string_view, std::uint64_t> counts;
    for (std::size_t code = 0; code < stats.errors.size(); ++code) {
      if (stats.errors[code] != 0) counts[LabelOf(static_cast<Code>(code))] += stats.errors[code];
    }
    labels.push_back({"error"});
    for (const auto& [error, count] : counts) {
      labels.back().value = error;
      errors.metric.push_back(Sample(count, labels));
    }
  });
  return {
      requests, errors, durations,
      Counter("sheaf_slow_requests_total", "Requests that were slow", monitor.slow_requests()),
      Gauge("sheaf_requests_waiting", "Readers that wait for changes", monitor.waiting_requests)};
}

std::vector<MetricFamily> LoadFamilies(const http::Capacity& capacity) {
  return {Gauge("sheaf_connections", "Open connections", capacity.connections()),
          Counter("sheaf_connections_refused_total", "Connections past the limit",
                  capacity.refused_connections),
          Counter("sheaf_connections_timed_out_total", "Connections of idle or slow clients",
                  capacity.timed_out_connections),
          Gauge("sheaf_request_memory_bytes", "Held by large requests and replies",
                capacity.memory_bytes())};
}

std::vector<MetricFamily> EngineFamilies(engine::Engine& engine) {
  const MetricFamily conflicts =
      Counter("sheaf_conflicts_total",
              "Waits for a row group's lock, or retries of a cluster's transaction",
              metrics::conflicts.total());
  const std::optional<engine::Usage> usage = engine.MeasureUsage();
  if (!usage) return {conflicts};
  return {
      conflicts,
      {"sheaf_fsync_duration_seconds",
       "Syncs of the log",
       MetricType::Histogram,
       {Sample(metrics::fsyncs)}},
      Counter("sheaf_cache_hits_total", "Rows found in the row cache", metrics::cache_hits.total()),
      Counter("sheaf_cache_misses_total", "Rows sought in RocksDB", metrics::cache_misses.total()),
      Gauge("sheaf_block_cache_bytes", "Used by the block cache", usage->block_cache_bytes),
      Gauge("sheaf_write_buffer_bytes", "Used by write buffers", usage->write_buffer_bytes),
      Gauge("sheaf_disk_used_bytes", "In the store's table files", usage->file_bytes),
      Gauge("sheaf_disk_free_bytes", "Free on the store's disk", usage->free_disk_bytes),
      Gauge("sheaf_writes_refused", "1 while the disk cannot take writes", usage->refuses_writes)};
}

std::vector<MetricFamily> StreamFamilies() {
  return {Counter("sheaf_stream_records_written_total", "Records appended to streams",
                  store::records_written.total()),
          Counter("sheaf_stream_records_read_total", "Records given to readers",
                  store::records_read.total()),
          Counter("sheaf_stream_records_trimmed_total", "Records past their retention period",
                  store::records_trimmed.total())};
}

std::vector<MetricFamily> FeedFamilies() {
  return {
      Counter("sheaf_changes_written_total", "Changes of items committed to feeds",
              store::changes_written.total()),
      Counter("sheaf_changes_read_total", "Changes given to readers", store::changes_read.total())};
}

std::vector<MetricFamily> BackupFamilies(const store::Store& store) {
  const std::optional<Nanos> taken = store::LastBackupTime(store);
  const double age = taken ? Seconds(std::chrono::nanoseconds(store.Now() - *taken)).count()
                           : std::numeric_limits<double>::infinity();
  return {Gauge("sheaf_backup_age_seconds", "Since the last good backup of the whole store", age)};
}

std::vector<MetricFamily> ProcessFamilies() {
  std::uint64_t pages = 0;
  std::uint64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> resident_pages;
  timespec cpu{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
  return {Gauge("sheaf_build_info", "The server's version", 1, {{"version", SHEAF_VERSION}}),
          Gauge("process_resident_memory_bytes", "Resident memory", resident_pages * getpagesize()),
          Counter("process_cpu_seconds_total", "Processor time", cpu.tv_sec + cpu.tv_nsec / 1e9)};
}

}  // namespace

std::string MetricsPage(const Context& context) {
  std::string page;
  for (const auto& families : {RequestFamilies(context.monitor), LoadFamilies(context.capacity),
                               EngineFamilies(context.store.engine()), StreamFamilies(),
                               FeedFamilies(), BackupFamilies(context.store), ProcessFamilies()}) {
    page += prometheus::TextSerializer().Serialize(families);
  }
  return page;
}

}  // namespace sheaf::serve

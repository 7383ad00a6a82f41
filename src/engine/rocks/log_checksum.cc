#include <isa-l/crc.h>

#include <cstddef>
#include <cstdint>

namespace sheaf::engine::rocks {

// The linker puts this in place of rocksdb::crc32c::Extend, which Debian builds without the
// processor's CRC instructions. It is given a record of a log at a time, of at most 32 KiB.
std::uint32_t ExtendChecksum(std::uint32_t checksum, const char* bytes,
                             std::size_t size) asm("__wrap__ZN7rocksdb6crc32c6ExtendEjPKcm");

std::uint32_t ExtendChecksum(std::uint32_t checksum, const char* bytes, std::size_t size) {
  auto* const start = reinterpret_cast<unsigned char*>(const_cast<char*>(bytes));
  return ~crc32_iscsi(start, static_cast<int>(size), ~checksum);
}

}  // namespace sheaf::engine::rocks
